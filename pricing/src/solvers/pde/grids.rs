//! One plan's grids, kept for many values: those of scenarios, and those of searches that need few to be accurate.

use super::frame::Frame;
use super::march::March;
use super::plan::{Plan, deviation};
use super::today::{self, Reading};
use crate::Stopped;
use crate::contract::Vanilla;
use crate::solvers::finite_differences::{Grid, extrapolate};
use crate::watch::Clock;

/// A price that the search could not use at this level is not worth a finer one.
const LAST_LEVEL: usize = 4;
/// Spots are read within this many deviations over the first stage, for which today's nodes are laid.
const RESOLVED: f64 = 3.0;

/// Nodes and steps that stay as they are, so that an option's values in nearby markets share their error.
pub struct Grids {
    plan: Plan,
    spot: f64,
    /// Of the spots that they resolve, in logarithms.
    reach: f64,
}

/// In the option's unit.
#[derive(Clone, Copy, Debug)]
pub struct Refined {
    pub value: f64,
    /// About the size of the value's error. It is no bound.
    pub error: f64,
    pub delta: f64,
}

impl Grids {
    /// For today's spot, with the option's reading on the coarsest.
    pub fn new(option: Vanilla, clock: Clock) -> Result<(Self, Reading), Stopped> {
        let frame = Frame::new(option);
        let (plan, reading) = today::plan(&frame, || clock.check())?;
        Ok((Self::of(&frame, plan), reading))
    }

    /// For the spots around today's.
    pub fn around_spot(option: Vanilla) -> Self {
        let frame = Frame::new(option);
        Self::of(&frame, Plan::for_today(&frame, 0))
    }

    fn of(frame: &Frame, plan: Plan) -> Self {
        let laid_for =
            plan.stages.iter().rfind(|stage| stage.layout.is_some()).map_or(0.0, |stage| stage.end);
        Self { spot: frame.asset.spot, reach: RESOLVED * deviation(frame, laid_for), plan }
    }

    pub fn read(&self, option: Vanilla, level: usize, clock: Clock) -> Result<Reading, Stopped> {
        Reading::take(&Frame::new(option), &self.plan, 1 << level, || clock.check())
    }

    /// From the option's `coarsest` reading on, until the error is within `tolerance`. With the readings of each level.
    pub fn refine(
        &self,
        option: Vanilla,
        coarsest: Reading,
        tolerance: f64,
        clock: Clock,
    ) -> Result<(Refined, Vec<Reading>), Stopped> {
        let (mut readings, mut before) = (vec![coarsest], None::<f64>);
        let spread = option.market.typical_deviation(0.0).min(1.0);
        loop {
            let level = readings.len();
            readings.push(self.read(option, level, clock)?);
            let (coarse, fine) = (readings[level - 1], readings[level]);
            let [value, slope] =
                [0, 1].map(|order| extrapolate(coarse.derivatives[order], fine.derivatives[order], 2.0));
            let [moved, tilted] =
                [0, 1].map(|order| (fine.derivatives[order] - coarse.derivatives[order]).abs());
            // The weights are empirical: the true error seldom reaches twice this.
            let error = match before.replace(value) {
                None => {
                    moved / 25.0
                        + tilted * spread / 60.0
                        + (coarse.grid_spread + coarse.boundary_premium + 2.0 * fine.grid_spread) / 4.0
                }
                Some(before) => {
                    (value - before).abs() / 2.0
                        + (fine.grid_spread + fine.boundary_premium + coarse.grid_spread / 2.0) / 12.0
                }
            };
            if error <= tolerance || level == LAST_LEVEL {
                return Ok((Refined { value, error, delta: slope / option.market.assets[0].spot }, readings));
            }
        }
    }
}

impl Grid for Grids {
    fn resolves(&self, _: Vanilla, spots: &[f64]) -> bool {
        (spots[0] / self.spot).ln().abs() <= self.reach
    }

    fn finenesses(&self) -> [usize; 2] {
        [1, 2]
    }

    fn values_at(
        &self,
        fineness: usize,
        option: Vanilla,
        spots: &[Vec<f64>],
        clock: Clock,
    ) -> Result<Vec<f64>, Stopped> {
        let frame = Frame::new(option);
        let march = March::run(&frame, &self.plan, fineness, || clock.check(), |_, _, _| {})?;
        Ok(spots.iter().map(|spots| march.curve().mean_at(spots[0] / self.spot)[0]).collect())
    }
}
