//! A European option on a basket or spread of a few lognormal assets, by quadrature: Choi (2018), "Sum of all
//! Black–Scholes–Merton models".
//!
//! Only the [`Law`] at the maturity matters. One of its normal [`Factors`] is integrated in closed form, which leaves a
//! smooth function of the others, and those are integrated on a [`SparseGrid`]. Its error estimate is empirical.

mod factors;
mod law;
mod sparse_grid;

use factors::Factors;
use law::Law;
pub use law::Tangent;
use sparse_grid::{MOST_FACTORS, SparseGrid};

use super::Solution;
use crate::contract::{Shape, Vanilla};
use crate::watch::Clock;
use crate::{Exercise, SAME_TIME, State, Stopped};

/// Whatever the width, the error aimed at is within this share of the time value. A far strike's time value is small,
/// and lies in tails that a coarse grid misses altogether.
const SHARE_OF_TIME_VALUE: f64 = 2e-4;
/// Nodes times terms, of about 10 ns each. Past the first, only a width that is narrower than the default goes on.
const USUAL_WORK: usize = 2_000_000;
const MOST_WORK: usize = 30_000_000;
/// The error of the derivatives, as a share of their sizes: the one aimed at, and the most that is accepted.
const GREEKS_AIM: f64 = 3e-4;
const GREEKS_LIMIT: f64 = 1e-2;
const ROUNDING: f64 = 1e-11;

/// The input that keeps this method from an option on several assets.
pub fn obstacle(option: Vanilla) -> Option<&'static str> {
    let Vanilla { market, payoff, .. } = option;
    let pays_cash = || market.assets.iter().flat_map(|asset| &asset.dividends).any(|paid| paid.amount > 0.0);
    match payoff.shape() {
        Shape::Extremum { .. } | Shape::Other => Some("the maximum or minimum of several assets"),
        _ if option.first_exercise() < market.maturity - SAME_TIME => Some("a basket with early exercise"),
        _ if !market.has_exact_steps() => Some("a basket whose volatilities depend on the spots"),
        _ if pays_cash() => Some("a basket with cash dividends"),
        _ if market.assets.len() > MOST_FACTORS => Some("a basket of more than 16 assets"),
        // One factor may then drive both sides of the payoff. `pde` has no trouble with that.
        _ if market.assets.len() == 2 && market.correlations.between(0, 1).abs() > 0.9999 => {
            Some("two assets with a correlation of ±1")
        }
        _ => None,
    }
}

/// Where the value or its Greeks do not settle, the error is as large as the no-arbitrage limits allow.
pub fn solve(
    option: Vanilla,
    width: impl Fn(f64) -> f64,
    greeks: bool,
    clock: Clock,
) -> Result<Solution, Stopped> {
    let law = Law::of(option);
    let mut factors = Factors::new(&law.amounts, &law.covariance);
    let (terms, forward_payoff) = (law.amounts.len(), law.amounts.iter().sum::<f64>().max(0.0));
    let rounding = ROUNDING * law.amounts.iter().map(|amount| amount.abs()).sum::<f64>();

    let mut grid = SparseGrid::new(factors.count(), |levels| factors.product_rule(levels, false));
    grid.refine_until(clock, |means, error, nodes| {
        let (value, work) = (means[0], nodes * terms);
        let is_narrow = 2.0 * (error + rounding) <= width(value) || error <= rounding;
        let has_time_value = error <= SHARE_OF_TIME_VALUE * (value - forward_payoff) + rounding / 100.0;
        let is_promising = !is_narrow && error <= SHARE_OF_TIME_VALUE * value && work < MOST_WORK;
        is_narrow && has_time_value || work > USUAL_WORK && !is_promising
    })?;
    // Since the estimate is no proof, the interval keeps at least a tenth of the width that is allowed.
    let value = grid.means[0].max(forward_payoff);
    let mut solution = Solution::new(value, (grid.error + rounding).max(width(value) / 20.0), None);

    let mut is_settled = factors.is_smooth();
    if greeks && is_settled {
        let mut grid = SparseGrid::new(factors.count(), |levels| factors.product_rule(levels, true));
        let size = |means: &[f64]| means.iter().map(|mean| mean.abs()).sum::<f64>() + rounding;
        grid.refine_until(clock, |means, error, nodes| {
            error <= GREEKS_AIM * size(means) || nodes * terms > USUAL_WORK
        })?;
        let relative_error = grid.error / size(&grid.means);
        if relative_error <= GREEKS_LIMIT {
            let tangent = Tangent::new(law, grid.means);
            (solution.sensitivities, solution.tangent) =
                (Some(tangent.sensitivities(option, relative_error)), Some(tangent));
        }
        is_settled = solution.tangent.is_some() || clock.check().is_err();
    }
    if !is_settled {
        solution.error = value.max(option.cap());
    }
    Ok(solution)
}

/// Nominal seconds and bytes of a price whose width is this share of it. The bytes also serve a method that takes over.
pub fn cost(option: Vanilla, relative_width: f64, greeks: bool) -> (f64, usize) {
    let (assets, digits) = (option.market.assets.len() as f64, (2e-4 / relative_width).log10().max(0.0));
    let seconds = 2e-6 * 2f64.powf(assets) * assets.powf(digits / 2.0);
    (seconds.min(1e-8 * MOST_WORK as f64) * if greeks { 3.0 } else { 1.0 }, 32 << 20)
}

/// For each state, the value of not exercising then, as of that time.
pub fn continuation(option: Vanilla, states: &[State], clock: Clock) -> Result<Vec<f64>, Stopped> {
    let value = |state: &State| {
        if option.market.maturity - state.time <= SAME_TIME {
            return Ok(0.0);
        }
        let market = &option.market.seen_from(state.time, &state.spots);
        let later = Vanilla { market, exercise: &Exercise::European, ..option };
        let value = solve(later, |value| 2e-4 * value + 1e-7, false, clock)?.value;
        clock.check().map(|()| value)
    };
    states.iter().map(value).collect()
}
