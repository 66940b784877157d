//! Values without sampling: formulas, and two deterministic engines for an option on one asset.

pub mod formula;
pub mod integral;
pub mod pde;

use crate::contract::{Sensitivities, Shape, Vanilla};
use crate::{State, Stopped, Volatility, Watch};

/// A method that samples nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solver {
    Integral,
    Pde,
}

/// Which derivatives to give.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub greeks: bool,
    /// See [`Sensitivities::yield_rho`].
    pub by_yield: bool,
}

/// In the option's unit. `value ± error` holds the true value.
#[derive(Clone, Debug)]
pub struct Solution {
    pub value: f64,
    pub error: f64,
    /// Where they were asked for.
    pub sensitivities: Option<Sensitivities>,
}

impl Solver {
    /// The input that keeps it from pricing the option.
    pub fn obstacle(self, option: Vanilla) -> Option<&'static str> {
        let [asset] = option.market.assets.as_slice() else {
            return Some("several assets, other than their geometric mean");
        };
        match asset.volatility {
            _ if !matches!(option.payoff.shape(), Shape::Extremum { .. }) => Some("a negative weight"),
            Volatility::Custom(_) => Some("a diffusion of the caller's own"),
            _ if asset.volatility.factors() > 1 => Some(asset.volatility.field()),
            _ if asset.dividends.iter().any(|dividend| dividend.fraction > 0.0) => {
                Some("proportional dividends")
            }
            _ if self == Self::Integral => integral::obstacle(option),
            _ => None,
        }
    }

    /// For each state, the value of not exercising then, as of that time. Spots are the option's.
    pub fn continuation(self, option: Vanilla, states: &[State], watch: &Watch) -> Result<Vec<f64>, Stopped> {
        let states: Vec<_> = states.iter().map(|state| (state.time, state.spots[0])).collect();
        match self {
            Self::Integral => integral::continuation(option, &states, watch),
            Self::Pde => pde::continuation(option, &states, watch),
        }
    }
}
