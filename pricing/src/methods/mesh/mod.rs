//! The weighted stochastic mesh of Belomestny, Kaledin and Schoenmakers (2020).
//!
//! Independent paths are the nodes. The value of holding at a state `x` is a weighted sum over the next date's
//! nodes `yₙ`, with weights `p(yₙ | x) / Σₘ p(yₙ | xₘ)`, where `p` is the transition density and `xₘ` are this
//! date's nodes. A rule then carries the nodes' values to any state. The in-sample value is high, since it takes the
//! maximum of noisy sums at every date.

mod controlled;
mod density;
mod kernel;
mod plain;
mod series;
mod smoother;

use std::sync::Arc;

pub use controlled::mesh_size;
use density::{Density, Whitening};
pub use series::SERIES_BYTES;

use super::{Fitted, MeshSettings, Training};
use crate::Mesh;
use crate::paths::Problem;
use crate::regression::Control;
use crate::simd::*;

/// Fills in the settings's number of neighbours, where the rule has one.
pub fn fit(training: Training, settings: &mut MeshSettings, control: &Arc<Control>) -> Fitted {
    match (settings.mesh, settings.density_order) {
        (Mesh::Plain, None) => plain::fit(
            training,
            settings,
            training.problem,
            Arc::new(Whitening::new(&training.problem.process)),
        ),
        (Mesh::Plain, Some(order)) => series::fit(training, settings, order),
        (Mesh::Controlled, _) => controlled::fit(training, settings, control),
    }
}

/// The coordinates in which the kernel takes the transition density of `step`.
struct StepDensity<'a> {
    problem: &'a Problem,
    law: &'a dyn Density,
    step: usize,
}

impl StepDensity<'_> {
    /// Appends the points of a block of states at the start of the step.
    fn place(&self, states: &[Column], out: &mut Vec<Column>) {
        self.law.place_sources(&self.problem.process, self.step, states, out);
    }

    /// The first `count` nodes of some blocks of states at `date`, which is either end of the step.
    fn nodes<'s>(
        &self,
        date: usize,
        blocks: impl Iterator<Item = &'s [Column]>,
        count: usize,
    ) -> kernel::NodeSet {
        let (process, mut columns) = (&self.problem.process, vec![]);
        blocks.for_each(|states| match date == self.step {
            true => self.place(states, &mut columns),
            false => self.law.place_targets(process, self.step, states, &mut columns),
        });
        kernel::NodeSet::new(self.law.metric(process, self.step), count, columns)
    }
}
