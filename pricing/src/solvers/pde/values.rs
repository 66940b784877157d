//! Values at many spots and in many markets, all on the nodes and steps of one plan, so that its error cancels.

use super::frame::Frame;
use super::march::March;
use super::plan::{Plan, deviation};
use super::today::Reading;
use super::{LEAST_LEVEL, NESTED_GRIDS};
use crate::Stopped;
use crate::contract::Vanilla;
use crate::solvers::finite_differences::extrapolate;
use crate::solvers::{Extrapolations, Grid};
use crate::watch::Clock;

/// Spots are read within this many deviations over the first stage, for which today's nodes are laid.
const RESOLVED: f64 = 3.0;

pub struct Line {
    plan: Plan,
    spot: f64,
    reach: f64,
}

impl Line {
    /// With `at_spot` it serves today's spot alone, and closes in on an exercise boundary beside it.
    pub fn new(option: Vanilla, at_spot: bool, clock: Clock) -> Result<Self, Stopped> {
        let frame = Frame::new(option);
        let mut plan = Plan::for_today(&frame, 0);
        if at_spot && Reading::take(&frame, &plan, 1, || clock.check())?.beside_boundary {
            plan = Plan::for_today(&frame, NESTED_GRIDS);
        }
        let laid_for =
            plan.stages.iter().rfind(|stage| stage.layout.is_some()).map_or(0.0, |stage| stage.end);
        Ok(Self { spot: frame.asset.spot, reach: RESOLVED * deviation(&frame, laid_for), plan })
    }
}

impl Grid for Line {
    fn resolves(&self, _: Vanilla, spots: &[f64]) -> bool {
        (spots[0] / self.spot).ln().abs() <= self.reach
    }

    fn values(
        &self,
        option: Vanilla,
        spots: &[Vec<f64>],
        clock: Clock,
    ) -> Result<Vec<Extrapolations>, Stopped> {
        let frame = Frame::new(option);
        let read = |level: usize| {
            let march = March::run(&frame, &self.plan, 1 << level, || clock.check(), |_, _, _| {})?;
            Ok(spots.iter().map(|spots| march.curve().mean_at(spots[0] / self.spot)[0]).collect::<Vec<_>>())
        };
        let (coarse, middle, fine) = (read(LEAST_LEVEL - 2)?, read(LEAST_LEVEL - 1)?, read(LEAST_LEVEL)?);
        Ok((0..spots.len())
            .map(|k| [extrapolate(coarse[k], middle[k], 2.0), extrapolate(middle[k], fine[k], 2.0)])
            .collect())
    }
}
