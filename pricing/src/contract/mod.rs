//! What a contract pays, and who decides.
//!
//! Every value in the engine is that of the party who decides, who makes it as large as possible.

mod allowance;
mod barrier;
mod note;
mod option;
mod payoff;
mod sensitivities;
mod simplify;
mod trade;
mod underlying;
mod vanilla;

use std::fmt::Debug;

pub use allowance::Growths;
use option::PlainOption;
pub use payoff::Payoff;
pub use sensitivities::Sensitivities;
pub use trade::Trade;
pub use underlying::Shape;
pub use vanilla::Vanilla;

use crate::Exercise;
use crate::market::Dynamics;
use crate::simd::Column;

/// A value of the underlying across which what a contract pays jumps.
pub struct Level<'a> {
    pub value: f64,
    /// About the most by which the payments differ across it, however short the life.
    pub jump: f64,
    /// The rising times at which it counts.
    pub times: &'a [f64],
    /// For a barrier: 1 if it is touched from below, and −1 from above. The first column of the state says whether it has been.
    pub barrier: Option<f64>,
}

impl Level<'_> {
    /// An underlying within this share of a level is at it, whatever single precision has made of the two.
    const ROUNDING: f32 = 5e-7;
}

/// The terms of a contract, in its unit of money. The defaults are those of one that pays only when it is stopped.
///
/// A path carries the contract's own state beside the market's. On each date the contract's events come first, and
/// then the decision whether to stop.
pub trait Contract: Debug + Send + Sync {
    /// The call or put that the contract is written on.
    fn payoff(&self) -> &Payoff;

    /// When it may be stopped.
    fn exercise(&self) -> &Exercise;

    /// 1 if the holder decides, and −1 if the issuer does.
    fn holder_sign(&self) -> f64 {
        1.0
    }

    /// No-arbitrage limits of the value, the lower first.
    fn limits(&self, market: &Dynamics) -> (f64, f64);

    /// Whether it pays its payoff when it is stopped, and has no other terms. Only then do closed forms apply.
    /// Any other contract has a state of its own, though it need not have [`levels`](Self::levels).
    fn is_vanilla(&self) -> bool {
        false
    }

    /// The payoff that makes up for exercise that waits up to `wait` years until `end`, if one is proven.
    fn after_waiting(&self, _market: &Dynamics, _end: f64, _wait: f64) -> Option<Growths> {
        None
    }

    /// The rising times at which it observes or pays.
    fn event_times(&self) -> &[f64] {
        &[]
    }

    /// Those of them at which its value jumps, so that a regression must have a date there.
    fn payment_times(&self) -> &[f64] {
        &[]
    }

    /// What the rule and the martingale must see besides the strike.
    fn levels(&self) -> Vec<Level<'_>> {
        vec![]
    }

    /// The column of its state that counts something which they must see too.
    fn counter(&self) -> Option<usize> {
        None
    }

    /// Its own state today, such as whether a barrier has been touched.
    fn initial_state(&self) -> Vec<f32> {
        vec![]
    }

    /// Moves a block's own states through one event, and returns the cash that it pays, not discounted.
    fn apply(&self, _event: usize, _underlying: &Column, _state: &mut [Column]) -> Column {
        Column::ZERO
    }

    /// The paths on which it has ended by itself.
    fn ended(&self, _state: &[Column]) -> u64 {
        0
    }

    /// Turns the discounted payoff into what stopping pays in these states.
    fn on_stopping(&self, _discount: f32, _state: &[Column], _payoff: &mut Column) {}
}
