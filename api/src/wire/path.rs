//! The path of a field in a request, such as `market.assets[1].spot`.

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

/// `field!("market", "assets", 1, "spot")` is `market.assets[1].spot`.
macro_rules! field {
    ($($step:expr),+) => {
        crate::wire::FieldPath(vec![$(crate::wire::Step::from($step)),+])
    };
}
pub(crate) use field;

/// Empty for the request as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldPath(pub Vec<Step>);

/// Into an object by a key, or into a list by an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(Cow<'static, str>),
    Index(usize),
}

impl FieldPath {
    /// The library names fields in text, and its keys hold no dots or brackets.
    pub(super) fn from_library(text: &str) -> Self {
        let step = |piece: &str| match piece.strip_suffix(']').and_then(|index| index.parse().ok()) {
            Some(index) => Step::Index(index),
            None => Step::Key(piece.to_owned().into()),
        };
        Self(text.split(['.', '[']).map(step).collect())
    }

    pub fn join(&self, step: impl Into<Step>) -> Self {
        Self(self.0.iter().cloned().chain([step.into()]).collect())
    }

    /// The steps that follow these keys, if the path starts with them.
    pub fn after(&self, keys: &[&str]) -> Option<&[Step]> {
        let (start, rest) = self.0.split_at_checked(keys.len())?;
        let is_key = |(step, key): (&Step, &&str)| matches!(step, Step::Key(own) if own == key);
        start.iter().zip(keys).all(is_key).then_some(rest)
    }
}

impl From<&'static str> for Step {
    fn from(key: &'static str) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// One key: a field of the request itself, a query parameter or a header.
impl<Key: AsRef<str>> From<Key> for FieldPath {
    fn from(key: Key) -> Self {
        match key.as_ref() {
            "" => Self::default(),
            key => Self(vec![Step::Key(key.to_owned().into())]),
        }
    }
}

impl Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(i, step)| match step {
            Step::Key(key) if i == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
