//! What one grid says of today's value, and how far such readings can be trusted.

use super::LEAST_LEVEL;
use super::frame::Frame;
use super::grid::{Curve, GRIDS};
use super::march::March;
use super::plan::{Plan, deviation};
use crate::Stopped;
use crate::solvers::finite_differences::{NOTHING, extrapolate};

/// Cuts of an American's life when the spot is beside the exercise boundary. Each halves the cells there.
const NESTED_GRIDS: usize = 4;

/// The plan for today's value, and its coarsest reading. It closes in on an exercise boundary beside the spot.
pub fn plan(frame: &Frame, check: impl Fn() -> Result<(), Stopped>) -> Result<(Plan, Reading), Stopped> {
    let with_cuts = |cuts: usize| {
        let plan = Plan::for_today(frame, cuts);
        Reading::take(frame, &plan, 1, &check).map(|reading| (plan, reading))
    };
    let plain = with_cuts(0)?;
    if plain.1.beside_boundary { with_cuts(NESTED_GRIDS) } else { Ok(plain) }
}

/// One solve, read at today's spot.
#[derive(Clone, Copy)]
pub struct Reading {
    /// The value and its two derivatives in `y`. A Bermudan's is that of holding.
    pub derivatives: [f64; 3],
    /// The spread of the value over the staggered grids.
    pub grid_spread: f64,
    /// Whether an American is exercised now.
    pub exercised: bool,
    /// Whether an American's exercise boundary is among the nodes that were read.
    pub beside_boundary: bool,
    /// Then, the largest premium over exercise among them.
    pub boundary_premium: f64,
}

impl Reading {
    pub fn take(
        frame: &Frame,
        plan: &Plan,
        fineness: usize,
        check: impl Fn() -> Result<(), Stopped>,
    ) -> Result<Self, Stopped> {
        let march = March::run(frame, plan, fineness, check, |_, _, _| {})?;
        let curve = march.curve();
        let mut derivatives = curve.mean_at(1.0).map(|x| if x.abs() < 1e10 * NOTHING { 0.0 } else { x });
        // On the tiny cells of a tiny volatility, rounding alone bends a straight line.
        let cell = curve.cell(0, 1.0);
        let width = curve.y[cell + 1][0] - curve.y[cell][0];
        if derivatives[2].abs() * width * width
            < 16.0 * f64::EPSILON * (derivatives[0].abs() + derivatives[1].abs())
        {
            derivatives[2] = 0.0;
        }
        let values = (0..GRIDS).map(|grid| curve.at(grid, 1.0)[0]);
        let grid_spread = values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min);
        let mut reading = Self {
            derivatives,
            grid_spread,
            exercised: false,
            beside_boundary: false,
            boundary_premium: 0.0,
        };
        if plan.stages.last().is_some_and(|stage| stage.american) {
            reading.look_for_boundary(frame, curve);
        }
        Ok(reading)
    }

    fn look_for_boundary(&mut self, frame: &Frame, curve: Curve) {
        let payoff = frame.payoff(0.0, 0);
        let rounding = 4.0 * f64::EPSILON * (payoff.slope.abs() + payoff.intercept.abs());
        let premiums: [[f64; 4]; GRIDS] = std::array::from_fn(|grid| {
            let first = curve.cell(grid, 1.0).clamp(1, curve.y.len() - 3) - 1;
            std::array::from_fn(|k| curve.values[first + k][grid] - payoff.at(curve.y[first + k][grid]))
        });
        let exercised = |nodes: &[f64]| nodes.iter().filter(|premium| **premium <= rounding).count();
        let nearest: usize = premiums.iter().map(|nodes| exercised(&nodes[1..3])).sum();
        self.exercised = nearest > GRIDS && frame.cost_of_waiting(0.0, frame.asset.spot) > 0.0;
        self.beside_boundary = (1..4 * GRIDS).contains(&exercised(premiums.as_flattened()));
        if self.beside_boundary {
            self.boundary_premium = premiums.as_flattened().iter().copied().fold(0.0, f64::max);
        }
    }
}

/// The value and its error, from readings that are each twice as fine as the last. Under three give no error.
///
/// The error is the change between the last two extrapolations, typically ten times the true one. The other terms are
/// for when errors of opposite signs make that change small by chance. Their weights are empirical.
pub fn estimate(frame: &Frame, readings: &[Reading]) -> (f64, f64) {
    let level = readings.len() - 1;
    if level < LEAST_LEVEL {
        return (readings[level].derivatives[0], f64::INFINITY);
    }
    let (coarse, fine) = (readings[level - 1], readings[level]);
    let extrapolated =
        |level: usize| extrapolate(readings[level - 1].derivatives[0], readings[level].derivatives[0], 2.0);
    let change =
        |level: usize| if level < 2 { 0.0 } else { (extrapolated(level) - extrapolated(level - 1)).abs() };
    let spread = deviation(frame, frame.option.market.maturity).min(1.0);
    let unextrapolated = (fine.derivatives[0] - coarse.derivatives[0]).abs()
        + (fine.derivatives[1] - coarse.derivatives[1]).abs() * spread;
    let usual = 6e-4 * (fine.derivatives[0] - frame.option.intrinsic()).abs() / 6f64.powi(level as i32);
    let of_nodes = fine.grid_spread / 4.0 + coarse.grid_spread / 8.0 + fine.boundary_premium / 8.0;
    (extrapolated(level), change(level) + change(level - 1) / 8.0 + unextrapolated / 50.0 + usual + of_nodes)
}

/// What no fineness removes: the ends of the grid, and rounding.
pub fn least_error(frame: &Frame) -> f64 {
    let (option, asset) = (frame.option, frame.asset);
    let received = match option.payoff.right.sign() > 0.0 {
        true => asset.spot * asset.dividend_yield.discounts(0.0, option.market.maturity).1,
        false => option.payoff.strike * option.market.rate.discounts(0.0, option.market.maturity).1,
    };
    1e-11 * received
}

/// Where a step's drift outruns all the noise so far, the best time to exercise is a sharp peak that every grid may
/// miss alike. It is at `rK/q`, where waiting stops paying. A peak of curvature `c` between steps of length `k` is at most `ck²/8` higher.
pub fn missed_peak(frame: &Frame, plan: &Plan, fineness: usize) -> f64 {
    let american = plan.stages.iter().filter(|stage| stage.american);
    let peaks = american.map(|stage| {
        let step = 2.0 * (stage.end - stage.start) / plan.steps(stage, fineness) as f64;
        let [rate, _, drift] = frame.carry(stage.start, stage.end);
        if drift * step < deviation(frame, stage.end)
            || !stage.may_pass(frame, |spot| frame.cost_of_waiting(0.0, spot))
        {
            return 0.0;
        }
        let strike =
            frame.option.payoff.strike * frame.option.market.rate.discounts(stage.start, stage.end).1;
        rate * drift * strike * step * step / 8.0
    });
    peaks.fold(0.0, f64::max)
}
