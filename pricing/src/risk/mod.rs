//! Greeks and scenarios of a sampled price.

mod contrast;
pub mod greeks;
pub mod scenarios;

use crate::bounds::{BoundedPolicy, Limits};

/// Today's price, and what it rests on.
pub struct Valued<'a> {
    pub bounded: &'a BoundedPolicy,
    pub limits: &'a Limits,
    /// In the trade's unit.
    pub price: f64,
    pub seed: u64,
}
