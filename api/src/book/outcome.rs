//! What became of each row of a book.

use snell_pricing::Method;

use super::trade::Position;
use crate::wire::reply::{Greeks, PriceReply, ScenarioValue, Sums};
use crate::wire::{ApiError, Code};

/// What became of a row.
pub struct Outcome<'a> {
    pub id: &'a str,
    /// The error names the line and the column.
    pub valued: Result<Valued, String>,
}

/// A position with the price of one option.
pub struct Valued {
    pub(super) position: Position,
    pub(super) price: f64,
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) method: Method,
    pub(super) converged: bool,
    pub(super) warnings: Vec<String>,
    pub(super) greeks: Option<Box<Greeks>>,
    /// The position's value, and its changes in the scenarios.
    pub(super) sums: Sums,
    /// The largest standard error with bias of those changes.
    pub(super) change_error: f64,
    /// Why a scenario has no change, where one has none.
    pub gap: Option<String>,
}

impl Valued {
    pub(super) fn new(position: Position, reply: PriceReply, needs_greeks: bool) -> Result<Self, ApiError> {
        let sums = Sums::of(position.quantity, &reply);
        let PriceReply { price, interval, method, converged, warnings, greeks, scenarios, .. } = reply;
        // Its price would count in the book's value, and its risk in nothing.
        if needs_greeks && greeks.is_none() {
            return Err(ApiError::new(
                Code::OutOfTime,
                "the time limit passed before the Greeks: raise --time-limit-ms",
            ));
        }
        let estimates = greeks.iter().flat_map(Greeks::lists).flatten();
        let numbers = estimates
            .flat_map(|e| [e.value, e.std_error, e.bias])
            .chain([price, interval.low, interval.high])
            .chain(sums.changes.iter().copied());
        if numbers.map(f64::is_finite).any(|finite| !finite) {
            return Err(ApiError::internal("a result is not a finite number"));
        }
        let (low, high, greeks) = (interval.low, interval.high, greeks.map(Box::new));
        let error = |value: &ScenarioValue| Some(value.change.as_ref()?.std_error + value.bias?);
        let change_error = position.quantity.abs() * scenarios.iter().filter_map(error).fold(0.0, f64::max);
        let gap = sums.gaps.first().map(|&first| {
            let cause =
                scenarios[first].error.as_ref().map_or("the time limit passed".into(), ApiError::to_string);
            format!(
                "has no value in {} of the scenarios, the first being number {}: {cause}",
                sums.gaps.len(),
                first + 1
            )
        });
        Ok(Self { position, price, low, high, method, converged, warnings, greeks, sums, change_error, gap })
    }
}
