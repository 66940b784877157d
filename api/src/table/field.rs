//! The columns that a kind of file knows by name.

/// A column that is known by its name. One that is named as `barrier.level` is a field within an object.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
    /// Other headings that mean it.
    aliases: &'static [&'static str],
}

/// What a column's cells hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Text,
    /// One of an enum's names in a request, in any letter case.
    Name,
    /// `call`, `put`, `C` or `P`.
    Right,
    /// `yes`, `no` and the like.
    Flag,
    Number,
    /// A number in price units, so a percentage only where the row has initial fixings.
    Price,
    Numbers,
    Date,
    Dates,
    /// A number of years, or else a date for the field of this name.
    YearsOr(&'static str),
}

impl Field {
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, aliases: &[] }
    }

    pub const fn or(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Takes a [`plain`] heading.
    pub(super) fn is_headed(&self, heading: &str) -> bool {
        self.aliases
            .iter()
            .chain([&self.name])
            .any(|name| name.chars().filter(is_telling).eq(heading.chars()))
    }
}

/// `Exercise From`, `exercise-from` and `exerciseFrom` are one heading.
pub fn plain(heading: &str) -> String {
    heading.to_lowercase().chars().filter(is_telling).collect()
}

fn is_telling(c: &char) -> bool {
    !c.is_whitespace() && !"_-.".contains(*c)
}
