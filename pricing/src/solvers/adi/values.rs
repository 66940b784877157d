//! Values at many spots and in many markets, all on the nodes and steps of one plan, so that its error cancels.

use super::frame::{Frame, Point};
use super::march::March;
use super::plan::Plan;
use super::{FINENESSES, LEAST_LEVEL, extrapolated, today};
use crate::Stopped;
use crate::contract::Vanilla;
use crate::solvers::{Extrapolations, Grid};
use crate::watch::Clock;

/// The finer extrapolation's.
const LEVEL: usize = LEAST_LEVEL + 1;

pub struct Plane(Plan);

impl Plane {
    pub fn new(option: Vanilla) -> Self {
        Self(Plan::new(option, 0.0, today(option)))
    }
}

/// Heston's variance is the market's own.
fn state(option: Vanilla, spots: &[f64]) -> Point {
    [spots[0], spots.get(1).copied().unwrap_or_else(|| today(option)[1])]
}

impl Grid for Plane {
    fn resolves(&self, option: Vanilla, spots: &[f64]) -> bool {
        super::continuation::resolves(&Frame::new(option, &self.0), 0.0, state(option, spots))
    }

    fn values(
        &self,
        option: Vanilla,
        spots: &[Vec<f64>],
        clock: Clock,
    ) -> Result<Vec<Extrapolations>, Stopped> {
        let (frame, stage) = (Frame::new(option, &self.0), &self.0.stages[self.0.stages.len() - 1]);
        let read = |&fineness: &usize| {
            let march = March::run(&frame, fineness, || clock.check(), |_, _, _, _| {})?;
            Ok(spots
                .iter()
                .map(|spots| march.read(stage, 0.0, state(option, spots)).value)
                .collect::<Vec<_>>())
        };
        let levels = FINENESSES[..=LEVEL].iter().map(read).collect::<Result<Vec<_>, _>>()?;
        Ok((0..spots.len())
            .map(|k| [LEVEL - 1, LEVEL].map(|level| extrapolated(level, |level| levels[level][k])))
            .collect())
    }
}
