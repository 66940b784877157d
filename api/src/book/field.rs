//! The columns that a book knows by name.

macro_rules! fields {
    ($($field:ident = $name:literal,)*) => {
        /// A column that is known by its name: a field of the contract, or of the position.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Field { $($field,)* }

        pub const FIELDS: &[(Field, &str)] = &[$((Field::$field, $name),)*];
    };
}

fields! {
    Id = "id",
    Quantity = "quantity",
    Assets = "assets",
    Right = "right",
    On = "on",
    Weights = "weights",
    Strike = "strike",
    Maturity = "maturity",
    Expiry = "expiry",
    Exercise = "exercise",
    ExerciseFrom = "exercise_from",
    ExerciseFromDate = "exercise_from_date",
    ExerciseCount = "exercise_count",
    ExerciseTimes = "exercise_times",
    ExerciseDates = "exercise_dates",
}

impl Field {
    pub fn named(heading: &str) -> Option<Self> {
        let plain = plain(heading);
        match plain.strip_prefix("contract").unwrap_or(&plain) {
            "asset" => Some(Self::Assets),
            heading => {
                FIELDS.iter().find(|(_, name)| name.replace('_', "") == heading).map(|(field, _)| *field)
            }
        }
    }

    pub fn name(self) -> &'static str {
        FIELDS[self as usize].1
    }
}

/// `Exercise From`, `exercise-from` and `exerciseFrom` are one heading.
pub fn plain(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| c.is_whitespace() || "_-.".contains(c), "")
}
