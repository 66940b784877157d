//! What regression sees of a state and of the next step.
//!
//! A state of any number of assets is summed up in a few bounded *coordinates*. A step is summed up in a few
//! *shocks*, each with mean zero given the state. Values are polynomials of the coordinates, and the
//! martingale is a sum of shocks times such polynomials.

mod basket;
mod conditions;
mod extremum;
mod general;
mod heston;
mod kernels;
mod levels;

pub use conditions::{ConditionTable, Conditions};
#[cfg(test)]
pub use general::General;

use crate::Volatility;
use crate::contract::{Shape, Trade};
use crate::model::Transition;
use crate::simd::*;
use crate::timeline::Timeline;

/// The coordinates and shocks of one kind of trade. It keeps what it has worked out of one block of states, so each
/// thread has a copy of its own.
pub trait Basis: dyn_clone::DynClone + Send + Sync {
    fn layout(&self) -> Layout;

    /// Sets the design from a block of states before the maturity, whose step is prepared.
    fn regressors(
        &mut self,
        at: &Conditions,
        states: &[Column],
        transition: &Transition,
        design: &mut Design,
    );

    /// Sets the shocks, in units of the design's scale, from the noise of a step from those states. No bound is valid
    /// unless each has mean zero given the state.
    fn martingale_terms(
        &mut self,
        at: &Conditions,
        transition: &Transition,
        design: &Design,
        shocks: &mut [Column],
    );
}

dyn_clone::clone_trait_object!(Basis);

/// The basis that is tailored to a trade, or else the general one.
pub fn basis_of(trade: &Trade, timeline: &Timeline) -> Box<dyn Basis> {
    let (market, payoff) = (&trade.market, trade.contract.payoff());
    let has_factors = market.factors() > market.assets.len();
    let of_payoff: Box<dyn Basis> = match (payoff.shape(), &market.assets[0].volatility) {
        (Shape::Extremum { .. }, Volatility::Heston(parameters)) => {
            Box::new(heston::HestonBasis::new(payoff, *parameters, market, timeline))
        }
        (Shape::Extremum { orientation }, _) if !has_factors => {
            Box::new(extremum::Extremum::new(payoff, orientation, market))
        }
        (Shape::Basket { signs }, _) if !has_factors => Box::new(basket::Basket::new(payoff, signs, market)),
        _ => Box::new(general::General::new(payoff, market)),
    };
    if trade.contract.is_vanilla() {
        of_payoff
    } else {
        Box::new(levels::Levels::new(of_payoff, trade, timeline))
    }
}

/// Which coordinates and shocks a basis has.
#[derive(Clone)]
pub struct Layout {
    /// What a power of each coordinate adds to the *cost* of a monomial. A regression takes all up to a budget.
    pub coordinate_costs: Vec<usize>,
    /// What each shock adds to the cost of a term of the martingale.
    pub shock_costs: Vec<usize>,
    /// The three coordinates that say most about whether to stop.
    pub leading: [usize; 3],
    /// Nominal nanoseconds that the coordinates and shocks of one path take.
    pub nanoseconds: f64,
}

/// The regressors of a block of paths at one date. Money is discounted.
#[derive(Clone)]
pub struct Design {
    /// What stopping pays.
    pub payoff: Column,
    /// What exercise at the next exercise date would pay if the assets followed their forwards; it may be
    /// negative. For a convex payoff, holding is worth at least this (Jensen's inequality).
    pub forward: Column,
    /// A smoothed payoff, from which the value differs by a bounded multiple of `scale`.
    pub anchor: Column,
    /// The size of the money at stake. Regression works in this unit, which evens out its noise.
    pub scale: Column,
    /// For a put on a maximum or a call on a minimum: how many deviations of the step the nearest rival is behind the leader.
    pub tie: Column,
    /// Each of order one, and bounded.
    pub coordinates: Vec<Column>,
}

impl Design {
    pub fn new(layout: &Layout) -> Self {
        let (zero, coordinates) = (Column::ZERO, vec![Column::ZERO; layout.coordinate_costs.len()]);
        Self { payoff: zero, forward: zero, anchor: zero, scale: zero, tie: zero, coordinates }
    }

    /// Like assigning a clone, without allocating.
    pub fn copy_from(&mut self, other: &Self) {
        (self.payoff, self.forward, self.anchor, self.scale) =
            (other.payoff, other.forward, other.anchor, other.scale);
        self.coordinates.copy_from_slice(&other.coordinates);
    }
}
