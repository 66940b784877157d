//! What became of each row of a book.

use snell_pricing::Method;

use super::trade::Position;
use crate::wire::reply::{Greeks, PriceReply};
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
}

impl Valued {
    pub(super) fn new(position: Position, reply: PriceReply, needs_greeks: bool) -> Result<Self, ApiError> {
        let PriceReply { price, interval, method, converged, warnings, greeks, .. } = reply;
        // Its price would count in the book's value, and its risk in nothing.
        if needs_greeks && greeks.is_none() {
            return Err(ApiError::new(
                Code::OutOfTime,
                "the time limit passed before the Greeks: raise --time-limit-ms",
            ));
        }
        let estimates = greeks.iter().flat_map(Greeks::lists).flatten();
        let numbers =
            estimates.flat_map(|e| [e.value, e.std_error]).chain([price, interval.low, interval.high]);
        if numbers.map(f64::is_finite).any(|finite| !finite) {
            return Err(ApiError::internal("a result is not a finite number"));
        }
        let (low, high, greeks) = (interval.low, interval.high, greeks.map(Box::new));
        Ok(Self { position, price, low, high, method, converged, warnings, greeks })
    }

    /// Adding 0 turns the −0 of a worthless short position into 0.
    pub(super) fn value(&self) -> f64 {
        self.position.quantity * self.price + 0.0
    }
}
