//! Finite differences on two factors: two lognormal assets, or one Heston asset.
//!
//! The discounted value obeys `∂V/∂t + AV = 0` where the option is held, for the generator `A` of the two factors. It
//! is solved in the coordinates of a [`Frame`] by an alternating-direction implicit (ADI) scheme: Haentjens and in 't
//! Hout (2015), "ADI schemes for pricing American options under the Heston model".
//!
//! The grid of a [`Plan`] is solved at rising finenesses, and each result is extrapolated with the one half as fine.
//! The error is estimated from how the last three extrapolations differ. That is empirical, and no proof.

mod axis;
mod continuation;
mod frame;
mod greeks;
mod march;
mod plan;
mod step;

pub use continuation::continuation;
use frame::{Frame, Point};
use march::{March, Reading};
pub use plan::Plan;

use super::finite_differences::{Grid, Limits, check, extrapolate};
use super::{Solution, Wanted, formula, heston};
use crate::Stopped;
use crate::contract::Vanilla;
use crate::watch::Clock;

/// By level. Only the first is solved whatever the time limit.
const FINENESSES: [usize; 11] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48];
/// The first level that has three extrapolations.
const LEAST_LEVEL: usize = 3;
const MOST_NODES: usize = 600_000;
const BYTES_A_NODE: usize = 58;

pub fn solve(
    option: Vanilla,
    width: impl Fn(f64) -> f64,
    wanted: Wanted,
    clock: Clock,
) -> Result<Solution, Stopped> {
    let (plan, limits) = (Plan::for_today(option), Limits::of(option));
    // What no fineness removes: the ends of the grid, and the floors under the assets.
    let least_error = 2e-9 * limits.cap.min(option.payoff.size(&option.market.spots())) + plan.floor_error;
    let (mut readings, mut solution, mut exercised) = (vec![], Solution::new(0.0, 0.0, None), false);
    for (level, fineness) in
        FINENESSES.into_iter().enumerate().take_while(|(_, f)| plan.size(*f).0 <= MOST_NODES)
    {
        match read(option, &plan, fineness, || check(clock, level == 0)) {
            Err(Stopped::OutOfTime) => break,
            reading => readings.push(reading?),
        }
        let (held, of_grid) = estimate(&readings);
        (solution.value, solution.error, exercised) =
            limits.settle(held, (held - of_grid, held + of_grid), readings[level].exercised);
        solution.error += least_error;
        if level >= LEAST_LEVEL
            && (2.0 * solution.error <= width(solution.value) || solution.error <= 2.0 * least_error)
        {
            break;
        }
    }
    if !wanted.greeks || readings.len() <= LEAST_LEVEL {
        return Ok(solution);
    }
    if exercised {
        solution.sensitivities = Some(formula::of_forward_payoff(option, 0.0));
    } else {
        match greeks::of_holding(option, &plan, &readings, wanted, || clock.check()) {
            Err(Stopped::OutOfTime) => {}
            greeks => solution.sensitivities = Some(greeks?),
        }
    }
    Ok(solution)
}

/// Nominal seconds and bytes of a price whose width is this share of it.
pub fn cost(option: Vanilla, relative_width: f64, greeks: bool) -> (f64, usize) {
    const SECONDS_A_NODE: f64 = 4.5e-9;
    /// Steps that take as long as a dividend, and as an exercise date.
    const EVENTS: [usize; 2] = [12, 1];
    let plan = Plan::for_today(option);
    let events: usize = plan.stages.iter().map(|stage| EVENTS[usize::from(!stage.drops())]).sum();
    let seconds = |fineness: usize| {
        let (nodes, steps) = plan.size(fineness);
        SECONDS_A_NODE * (nodes * (steps + events)) as f64
    };
    // The error falls about as the fineness to the power 2.5.
    let needed = if plan.has_ridge { 11.0 } else { 6.0 } * (2e-4 / relative_width).powf(0.4);
    let last = FINENESSES
        .partition_point(|fineness| (*fineness as f64) < needed)
        .clamp(LEAST_LEVEL, FINENESSES.len() - 1);
    let shifts = if greeks { 1.2 * (option.market.assets.len() + 1) as f64 } else { 0.0 };
    let of_greeks = shifts * seconds(FINENESSES[last.min(greeks::LAST_LEVEL)]);
    (
        FINENESSES[..=last].iter().map(|fineness| seconds(*fineness)).sum::<f64>() + of_greeks,
        BYTES_A_NODE * MOST_NODES,
    )
}

impl Grid for Plan {
    fn resolves(&self, option: Vanilla, spots: &[f64]) -> bool {
        continuation::resolves(&Frame::new(option, self), 0.0, state(option, spots))
    }

    fn finenesses(&self) -> [usize; 2] {
        [2, 3]
    }

    fn values_at(
        &self,
        fineness: usize,
        option: Vanilla,
        spots: &[Vec<f64>],
        clock: Clock,
    ) -> Result<Vec<f64>, Stopped> {
        let (frame, stage) = (Frame::new(option, self), &self.stages[self.stages.len() - 1]);
        let march = March::run(&frame, fineness, || clock.check(), |_, _, _, _| {})?;
        Ok(spots.iter().map(|spots| march.read(stage, 0.0, state(option, spots)).value).collect())
    }
}

/// With these spots, and the market's own variance if it is Heston's.
fn state(option: Vanilla, spots: &[f64]) -> Point {
    [spots[0], heston(option).map_or_else(|| spots[1], |heston| heston.variance)]
}

/// Solves one grid, and reads it in today's state.
fn read(
    option: Vanilla,
    plan: &Plan,
    fineness: usize,
    check: impl Fn() -> Result<(), Stopped>,
) -> Result<Reading, Stopped> {
    let frame = Frame::new(option, plan);
    let march = March::run(&frame, fineness, check, |_, _, _, _| {})?;
    Ok(march.read(&plan.stages[plan.stages.len() - 1], 0.0, state(option, &option.market.spots())))
}

/// The extrapolation of a quantity at one level.
fn extrapolated(level: usize, of_level: impl Fn(usize) -> f64) -> f64 {
    let coarse = level.saturating_sub(2);
    let ratio = FINENESSES[level] as f64 / FINENESSES[coarse] as f64;
    if level == 0 { of_level(0) } else { extrapolate(of_level(coarse), of_level(level), ratio) }
}

/// The value and its error. The first two terms of the error also cover a remainder of first order. The others are
/// for when the extrapolations agree by chance.
fn estimate(readings: &[Reading]) -> (f64, f64) {
    let (level, last) = (readings.len() - 1, readings[readings.len() - 1]);
    let at = |level: usize| extrapolated(level, |level| readings[level].value);
    let value = at(level);
    if level + 1 < LEAST_LEVEL || !value.is_finite() {
        return (if value.is_finite() { value } else { 0.0 }, f64::INFINITY);
    } else if level < LEAST_LEVEL {
        // A wide one, for when time runs out.
        let change = |level: usize| (last.value - readings[level].value).abs();
        return (value, 3.0 * change(1) + change(0) + 2e-3 * value.abs());
    }
    let changes = 1.5 * (value - at(level - 1)).abs() + (value - at(level - 2)).abs();
    let usual = if last.exercised { 0.0 } else { 1.2e-3 * value.abs() / FINENESSES[level].pow(2) as f64 };
    (value, changes + usual + 0.03 * ((value - last.value).abs() + last.boundary_premium))
}
