//! Finite differences for an option on one factor: any exercise, curves, dividends, CEV and local volatility.
//!
//! In the drift-free coordinates of a [`Frame`], the discounted value obeys `∂V/∂t + ½σ²y² ∂²V/∂y² = 0` where the option
//! is held. Steps are TR-BDF2, and exercise is solved for by the sweep of Brennan and Schwartz (1977), "The valuation of
//! American put options".
//!
//! The grid of a [`Plan`] is solved again and again, each time twice as fine in space and time, and each result is
//! extrapolated with the one before. The error is estimated from how those differ. That is empirical, and no proof.

mod continuation;
mod frame;
mod greeks;
mod grid;
mod grids;
mod march;
mod plan;
mod step;
mod today;

pub use continuation::continuation;
use frame::Frame;
pub use grids::{Grids, Refined};
use plan::Plan;
pub use today::Reading;

use super::finite_differences::{Limits, check};
use super::{Solution, Wanted};
use crate::contract::Vanilla;
use crate::watch::Clock;
use crate::{Stopped, Volatility};

/// Level `k` has a fineness of `2^k`. The error needs the first three.
const LEAST_LEVEL: usize = 2;
/// Those ignore the time limit up to this many nodes times steps, which take about 10 ms. The very first always does.
const QUICK_WORK: usize = 600_000;
const LAST_LEVEL: usize = 9;

pub fn solve(
    option: Vanilla,
    width: impl Fn(f64) -> f64,
    Wanted { greeks, by_yield, .. }: Wanted,
    clock: Clock,
) -> Result<Solution, Stopped> {
    let frame = Frame::new(option);
    let (plan, coarsest) = today::plan(&frame, || check(clock, true))?;
    let is_quick = |level: usize| level <= LEAST_LEVEL && plan.size(1 << level).1 <= QUICK_WORK;
    let read = |level: usize| Reading::take(&frame, &plan, 1 << level, || check(clock, is_quick(level)));
    let mut readings = vec![coarsest];

    let (limits, least_error) = (Limits::of(option), today::least_error(&frame));
    let (value, error, exercised) = loop {
        let level = readings.len() - 1;
        let (held, of_grid) = today::estimate(&frame, &readings);
        let high = held + of_grid + today::missed_peak(&frame, &plan, 1 << level);
        let (value, error, exercised) =
            limits.settle(held, (held - of_grid, high), readings[level].exercised);
        let error = error + least_error;
        if level == LAST_LEVEL
            || level >= LEAST_LEVEL && (2.0 * error <= width(value) || error <= 2.0 * least_error)
        {
            break (value, error, exercised);
        }
        match check(clock, is_quick(level + 1)).and_then(|()| read(level + 1)) {
            Err(Stopped::OutOfTime) => break (value, error, exercised),
            reading => readings.push(reading?),
        }
    };
    let sensitivities = match greeks && readings.len() > LEAST_LEVEL {
        true if exercised => Some(greeks::of_payoff(option)),
        true => match greeks::of_holding(&frame, &plan, &readings, by_yield, |level| {
            check(clock, is_quick(level))
        }) {
            Err(Stopped::OutOfTime) => None,
            sensitivities => Some(sensitivities?),
        },
        false => None,
    };
    Ok(Solution::new(value, error, sensitivities))
}

/// Nominal seconds and bytes of a price whose width is this share of it.
pub fn cost(option: Vanilla, relative_width: f64, greeks: bool) -> (f64, usize) {
    const SECONDS_A_NODE: f64 = 1.6e-8;
    const BYTES_A_NODE: usize = 640;
    let plan = Plan::for_today(&Frame::new(option), 0);
    // The default width takes the least level, and each further one narrows it about five times.
    let further = (1e-4 / relative_width).log(5.0).ceil().max(0.0) as usize;
    let fineness = 1 << LEAST_LEVEL.saturating_add(further).min(LAST_LEVEL);
    let by_model = if matches!(option.market.assets[0].volatility, Volatility::Local(_)) { 1.6 } else { 1.0 };
    let work = plan.size(fineness).1 + if greeks { 2 * plan.size(1 << LEAST_LEVEL).1 } else { 0 };
    (SECONDS_A_NODE * by_model * work as f64, BYTES_A_NODE * plan.size(1).0 * fineness.max(32))
}
