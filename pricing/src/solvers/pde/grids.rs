//! The coarsest grids, for searches that take many prices and need few of them to be accurate.

use super::NESTED_GRIDS;
use super::frame::Frame;
use super::plan::Plan;
use super::today::Reading;
use crate::Stopped;
use crate::contract::Vanilla;
use crate::solvers::finite_differences::extrapolate;
use crate::watch::Clock;

/// A price that the search could not use at this level is not worth a finer one.
const LAST_LEVEL: usize = 4;

/// Nodes and steps that stay as they are, so that an option's values in nearby markets share their error.
pub struct Grids(Plan);

/// In the option's unit.
#[derive(Clone, Copy, Debug)]
pub struct Refined {
    pub value: f64,
    /// About the size of the value's error. It is no bound.
    pub error: f64,
    pub delta: f64,
}

impl Grids {
    /// With the option's reading on the coarsest.
    pub fn new(option: Vanilla, clock: Clock) -> Result<(Self, Reading), Stopped> {
        let mut grids = Self(Plan::for_today(&Frame::new(option), 0));
        let mut reading = grids.read(option, 0, clock)?;
        if reading.beside_boundary {
            grids = Self(Plan::for_today(&Frame::new(option), NESTED_GRIDS));
            reading = grids.read(option, 0, clock)?;
        }
        Ok((grids, reading))
    }

    pub fn read(&self, option: Vanilla, level: usize, clock: Clock) -> Result<Reading, Stopped> {
        Reading::take(&Frame::new(option), &self.0, 1 << level, || clock.check())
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
