//! Values without sampling.
//!
//! | Method | One factor | Two factors | A few assets |
//! |---|---|---|---|
//! | `integral` | [`integral`], for an American in a flat market | [`fourier`], for a Heston European | [`basket`], for a European |
//! | `pde` | [`pde`] | [`adi`] | |

mod adi;
mod basket;
mod finite_differences;
pub mod formula;
mod fourier;
mod integral;
mod pde;

pub use basket::Tangent;
pub use finite_differences::{Extrapolations, Grid};
pub use pde::{Grids, Reading, Refined};

use crate::contract::{Sensitivities, Shape, Vanilla};
use crate::watch::Clock;
use crate::{Heston, State, Stopped, Volatility};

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
    /// Whether the correlation's, of an option on two assets.
    pub by_pair: bool,
}

/// In the option's unit. `value ± error` holds the true value.
#[derive(Clone, Debug)]
pub struct Solution {
    pub value: f64,
    pub error: f64,
    /// Where they were asked for, and there was time.
    pub sensitivities: Option<Sensitivities>,
    /// With a basket's sensitivities: what any other small move of the market changes.
    pub tangent: Option<Tangent>,
}

impl Solution {
    pub fn new(value: f64, error: f64, sensitivities: Option<Sensitivities>) -> Self {
        Self { value, error, sensitivities, tangent: None }
    }
}

impl Solver {
    /// The input that keeps it from pricing the option.
    pub fn obstacle(self, option: Vanilla) -> Option<&'static str> {
        match (option.market.assets.as_slice(), option.payoff.shape()) {
            (_, Shape::Other) => Some("an underlying of the caller's own"),
            ([_], Shape::Basket { .. }) => Some("a negative weight"),
            ([asset], _) => match asset.volatility {
                Volatility::Custom(_) => Some("a diffusion of the caller's own"),
                Volatility::Heston(_) => fourier::obstacle(option).filter(|_| self == Self::Integral),
                Volatility::Flat(_)
                | Volatility::Curve(_)
                | Volatility::Cev { .. }
                | Volatility::Local(_)
                | Volatility::Implied(_) => {
                    (self == Self::Integral).then(|| integral::obstacle(option)).flatten()
                }
            },
            _ if self == Self::Integral => basket::obstacle(option),
            (assets @ [_, _], _) => {
                let has_skew = assets.iter().any(|asset| !asset.volatility.is_lognormal());
                has_skew.then_some("two assets whose volatility depends on the spot")
            }
            _ => Some("more than two assets, other than their geometric mean"),
        }
    }

    /// Refines until `2 · error ≤ width(value)`, time is out, or more cannot help, and returns its best unless it is
    /// cancelled. `None` where `integral` finds no exercise boundary.
    pub fn solve(
        self,
        option: Vanilla,
        width: impl Fn(f64) -> f64,
        wanted: Wanted,
        clock: Clock,
    ) -> Result<Option<Solution>, Stopped> {
        match (self, heston(option)) {
            (Self::Integral, _) if is_basket(option) => {
                basket::solve(option, width, wanted.greeks, clock).map(Some)
            }
            (Self::Integral, None) => Ok(integral::solve(option, width, wanted.greeks)),
            (Self::Integral, Some(heston)) => Ok(Some(fourier::solve(option, heston, width, wanted.greeks))),
            (Self::Pde, _) if option.market.factors() == 1 => {
                pde::solve(option, width, wanted, clock).map(Some)
            }
            (Self::Pde, _) => adi::solve(option, width, wanted, clock).map(Some),
        }
    }

    /// Nominal seconds and bytes of a price whose width is this share of it.
    pub fn cost(self, option: Vanilla, relative_width: f64, greeks: bool) -> (f64, usize) {
        match (self, option.market.factors()) {
            (Self::Integral, _) if is_basket(option) => basket::cost(option, relative_width, greeks),
            (Self::Integral, 1) => integral::cost(relative_width, greeks),
            (Self::Integral, _) => fourier::COST,
            (Self::Pde, 1) => pde::cost(option, relative_width, greeks),
            (Self::Pde, _) => adi::cost(option, relative_width, greeks),
        }
    }

    /// For each state, the value of not exercising then, as of that time. Spots are the option's.
    pub fn continuation(self, option: Vanilla, states: &[State], clock: Clock) -> Result<Vec<f64>, Stopped> {
        let moments = || states.iter().map(|state| (state.time, state.spots[0])).collect::<Vec<_>>();
        match (self, heston(option)) {
            (Self::Integral, _) if is_basket(option) => basket::continuation(option, states, clock),
            (Self::Integral, None) => integral::continuation(option, &moments(), clock),
            (Self::Integral, Some(heston)) => fourier::continuation(option, heston, states, clock),
            (Self::Pde, _) if option.market.factors() == 1 => pde::continuation(option, &moments(), clock),
            (Self::Pde, _) => adi::continuation(option, states, clock),
        }
    }
}

fn is_basket(option: Vanilla) -> bool {
    option.market.assets.len() > 1
}

fn heston(option: Vanilla) -> Option<Heston> {
    match option.market.assets[0].volatility {
        Volatility::Heston(heston) => Some(heston),
        _ => None,
    }
}

/// With `at_spot`, it need serve today's spots alone.
pub fn grid(option: Vanilla, at_spot: bool, clock: Clock) -> Result<Box<dyn Grid>, Stopped> {
    Ok(match option.market.factors() {
        1 => Box::new(if at_spot { Grids::new(option, clock)?.0 } else { Grids::around_spot(option) }),
        _ => Box::new(adi::Plan::for_today(option)),
    })
}
