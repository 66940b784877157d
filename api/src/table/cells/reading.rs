//! A cell's meanings under the conventions that a file may follow.

/// What a cell can mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading<T, Convention> {
    /// The same under every convention.
    Plain(T),
    /// It fits one convention, and so tells of the file's.
    Only(T, Convention),
    Either([(T, Convention); 2]),
}

impl<T: Copy, Convention: Copy + PartialEq> Reading<T, Convention> {
    pub fn under(self, convention: Option<Convention>) -> Option<T> {
        match self {
            Self::Plain(value) => Some(value),
            Self::Only(value, its) => convention.is_none_or(|convention| convention == its).then_some(value),
            Self::Either(both) => {
                both.iter().find(|(_, its)| Some(*its) == convention).map(|(value, _)| *value)
            }
        }
    }
}
