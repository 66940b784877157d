//! Faults of form that need a path or a code of their own.
//!
//! serde_json's errors carry nothing but text, so the kind of the latest such fault travels beside its error, in the
//! reading thread.

use std::cell::Cell;
use std::fmt::{self, Display};

use serde::de::Error;

thread_local!(static LATEST: Cell<Option<Fault>> = const { Cell::new(None) });

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// An object lacks this field.
    Missing(&'static str),
    Repeated(&'static str),
    /// A list is past this limit.
    TooLong(usize),
}

impl Fault {
    pub fn raise<E: Error>(self) -> E {
        LATEST.set(Some(self));
        E::custom(self)
    }

    /// What `read` gives, and the fault that it raised.
    pub fn catch<T>(read: impl FnOnce() -> T) -> (T, Option<Self>) {
        LATEST.set(None);
        (read(), LATEST.take())
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(_) => f.write_str("is required"),
            Self::Repeated(_) => f.write_str("is given twice"),
            Self::TooLong(most) => write!(f, "has more entries than the limit of {most}"),
        }
    }
}
