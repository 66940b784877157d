//! The columns that a book knows by name.

use crate::table::Field;
use crate::table::Kind::*;

/// What is held, and on what.
pub const POSITION: &[Field] = &[
    Field::new("id", Text),
    Field::new("quantity", Number),
    Field::new("assets", Text).or(&["asset"]),
    Field::new("symbol", Text),
    Field::new("volatility", Number),
];

/// A row for each field of a request's `contract`, under its path there.
pub const CONTRACT: &[Field] = &[
    Field::new("right", Right),
    Field::new("on", Name),
    Field::new("weights", Numbers),
    Field::new("strike", Price),
    Field::new("maturity", YearsOr("expiry")),
    Field::new("expiry", Date),
    Field::new("exercise", Name),
    Field::new("exercise_from", YearsOr("exercise_from_date")),
    Field::new("exercise_from_date", Date),
    Field::new("exercise_count", Number),
    Field::new("exercise_times", Numbers),
    Field::new("exercise_dates", Dates),
];
