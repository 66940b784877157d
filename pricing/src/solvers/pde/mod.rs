//! Finite differences for an option on one asset: any exercise, curves, cash dividends, CEV and local volatility.
//!
//! A [`Plan`] lays out a coarse grid in the drift-free coordinates of a [`Frame`]. It is solved again and again, each
//! time twice as fine in space and time, until the extrapolated values agree.

mod continuation;
mod frame;
mod greeks;
mod grid;
mod march;
mod plan;
mod step;
mod today;

pub use continuation::continuation;
use frame::Frame;
use plan::Plan;
use today::Reading;

use super::{Solution, Wanted};
use crate::contract::Vanilla;
use crate::watch::Clock;
use crate::{Stopped, Volatility};

/// Level `k` has a fineness of `2^k`. The error needs the first three, which therefore ignore the time limit.
const LEAST_LEVEL: usize = 2;
const LAST_LEVEL: usize = 9;
/// Cuts of an American's life when the spot is beside the exercise boundary. Each halves the cells there.
const ZOOMS: usize = 4;

/// Refines until `2 · error ≤ width(value)`, time is out, or more cannot help. It returns its best unless cancelled.
pub fn solve(
    option: Vanilla,
    width: impl Fn(f64) -> f64,
    Wanted { greeks, by_yield }: Wanted,
    clock: Clock,
) -> Result<Solution, Stopped> {
    let check = |level: usize| match clock.check() {
        Err(Stopped::OutOfTime) if level <= LEAST_LEVEL => Ok(()),
        result => result,
    };
    let frame = Frame::new(option);
    let read = |plan: &Plan, level: usize| Reading::take(&frame, plan, 1 << level, || check(level));
    let mut plan = Plan::for_today(&frame, 0);
    let mut readings = vec![read(&plan, 0)?];
    if readings[0].beside_boundary {
        plan = Plan::for_today(&frame, ZOOMS);
        readings[0] = read(&plan, 0)?;
    }
    readings.push(read(&plan, 1)?);

    let (least_error, intrinsic) = (today::least_error(&frame), option.intrinsic());
    let (floor, cap) = (option.floor().max(intrinsic), option.cap());
    let (mut value, mut error, mut exercised) = (0.0, 0.0, false);
    for level in LEAST_LEVEL..=LAST_LEVEL {
        match check(level).and_then(|()| read(&plan, level)) {
            Err(Stopped::OutOfTime) => break,
            reading => readings.push(reading?),
        }
        let (held, of_grid) = today::estimate(&frame, &readings);
        exercised = readings[level].exercised
            || intrinsic > 0.0 && !option.exercise.is_american() && intrinsic > held;
        value = if exercised { intrinsic } else { held.min(cap).max(floor) };
        let high = held + of_grid + today::missed_peak(&frame, &plan, 1 << level);
        error = (high.min(cap) - value).max(value - (held - of_grid).max(floor)).max(0.0) + least_error;
        if 2.0 * error <= width(value) || error <= 2.0 * least_error {
            break;
        }
    }
    let sensitivities = match greeks {
        true if exercised => Some(greeks::of_payoff(option)),
        true => Some(greeks::of_holding(&frame, &plan, &readings, by_yield, check)?),
        false => None,
    };
    Ok(Solution { value, error, sensitivities })
}

/// Nominal seconds and bytes of a price whose width is this share of it.
pub fn cost(option: Vanilla, relative_width: f64, greeks: bool) -> (f64, usize) {
    const SECONDS_A_NODE: f64 = 1.6e-8;
    const BYTES_A_NODE: usize = 640;
    let (nodes, work) = Plan::for_today(&Frame::new(option), 0).size();
    // The default width takes the least level, and each further one narrows it about five times.
    let further = (1e-4 / relative_width).log(5.0).ceil().max(0.0) as usize;
    let fineness = 1 << LEAST_LEVEL.saturating_add(further).min(LAST_LEVEL);
    let by_model = if matches!(option.market.assets[0].volatility, Volatility::Local(_)) { 1.6 } else { 1.0 };
    let squares = fineness * fineness + if greeks { 2 << (2 * LEAST_LEVEL) } else { 0 };
    (SECONDS_A_NODE * by_model * (work * squares) as f64, BYTES_A_NODE * nodes * fineness.max(32))
}
