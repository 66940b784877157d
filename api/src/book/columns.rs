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
    Field::new("initial_fixings", Numbers),
    Field::new("notional", Number),
    Field::new("barrier.kind", Name),
    Field::new("barrier.level", Price),
    Field::new("barrier.observation_count", Number).or(&["observation_count"]),
    Field::new("barrier.observation_times", Numbers).or(&["observation_times"]),
    Field::new("barrier.observation_dates", Dates).or(&["observation_dates"]),
    Field::new("barrier.touched", Flag).or(&["touched"]),
    Field::new("note.payment_count", Number).or(&["payment_count"]),
    Field::new("note.payment_times", Numbers).or(&["payment_times"]),
    Field::new("note.payment_dates", Dates).or(&["payment_dates"]),
    Field::new("note.coupon", Number).or(&["coupon"]),
    Field::new("note.coupon_trigger", Price).or(&["coupon_trigger"]),
    Field::new("note.memory", Flag).or(&["memory"]),
    Field::new("note.missed_coupons", Number).or(&["missed_coupons"]),
    Field::new("note.autocall_level", Price).or(&["autocall_level"]),
    Field::new("note.issuer_call", Flag).or(&["issuer_call"]),
    Field::new("note.callable_from", YearsOr("note.callable_from_date")).or(&["callable_from"]),
    Field::new("note.callable_from_date", Date).or(&["callable_from_date"]),
];
