//! The tree of any other state, whose transition weights `πᵢⱼ` are counted on training paths.
//!
//! A payoff varies much within a cell, and is known. So the tree carries only the premium over the payoff:
//!
//! ```text
//! marginᵢ = Σⱼ πᵢⱼ · premiumⱼ + mean over cell i of (g′ − g − ΔM),    premiumᵢ = max(marginᵢ, 0),
//! ```
//!
//! where `g′` is the next date's payoff and the fitted martingale `ΔM` takes the noise out of the mean. Both
//! sums are one mean over the paths in the cell, so the weights are never stored.

use std::sync::Arc;

use rayon::prelude::*;

use super::grids::Quantizer;
use crate::Phase;
use crate::math::Purpose;
use crate::methods::reduced_state::{Points, Reduction, raw_points};
use crate::methods::{Fitted, Query, Rule, Training, above_floor};
use crate::paths::Stepper;
use crate::paths::training;
use crate::regression::Control;
use crate::simd::*;

struct Cells {
    reduction: Reduction,
    quantizer: Quantizer,
    margins: Vec<f32>,
}

struct NearestCell {
    dates: Vec<Option<Cells>>,
}

pub fn fit(training: Training, sizes: &[usize], control: &Control) -> Fitted {
    let Training { problem, paths, clock, .. } = training;
    let mut dates: Vec<Option<Cells>> = (0..problem.steps()).map(|_| None).collect();
    let mut batches = training::with_payoffs(problem, paths, training.streams(Purpose::Training), clock)?;
    for date in (0..problem.steps()).rev() {
        clock.report(Phase::Fit, 1.0 - date as f64 / problem.steps() as f64);
        let seen = batches.par_iter_mut().map_init(
            || (Stepper::new(problem), vec![]),
            |(stepper, scratch), (shard, values)| {
                shard.rewind(date)?;
                let blocks = values.iter_mut().enumerate().map(|(block, value)| {
                    stepper.retrace(date, shard.ends(date, block));
                    let increment = control.martingale.increment(date, stepper, scratch);
                    *value = Column::from_fn(|path| value[path] - increment[path]);
                    (raw_points(problem, shard.states(date, block), &stepper.design), stepper.design.payoff)
                });
                Ok(blocks.collect::<Vec<_>>())
            },
        );
        let (raw, payoffs): (Vec<Points>, Vec<Column>) =
            seen.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().unzip();
        if !problem.timeline.exercisable[date] {
            continue;
        }
        // The normal law's grid is adapted to this date's law by one more step of Lloyd's algorithm.
        let reduction = Reduction::of(raw.iter());
        let points: Vec<Points> = raw.into_par_iter().map(|raw| reduction.place(&raw)).collect();
        let mut quantizer = Quantizer::clone(&*Quantizer::normal(reduction.rank(), sizes[date], clock)?);
        let mut held = quantizer.move_to_means(&points, clock)?.into_iter();
        quantizer.centres.retain(|_| held.next() > Some(0));
        let cells = quantizer.cells_of(&points, clock)?;

        let mut values: Vec<&mut Column> = batches.iter_mut().flat_map(|(_, values)| values).collect();
        let mut sums = vec![(0.0, 0.0); quantizer.centres.len()];
        for (block, ((value, payoff), cells)) in values.iter().zip(&payoffs).zip(&cells).enumerate() {
            for path in paths_in(first_paths(paths - block * BLOCK)) {
                let (sum, count) = &mut sums[cells[path] as usize];
                (*sum, *count) = (*sum + f64::from(value[path] - payoff[path]), *count + 1.0);
            }
        }
        let margins: Vec<f32> =
            sums.iter().map(|(sum, count)| (sum / f64::max(*count, 1.0)) as f32).collect();
        for ((value, payoff), cells) in values.iter_mut().zip(&payoffs).zip(&cells) {
            **value = Column::from_fn(|path| payoff[path] + margins[cells[path] as usize].max(0.0));
        }
        dates[date] = Some(Cells { reduction, quantizer, margins });
    }
    Ok((Arc::new(NearestCell { dates }), training::mean(&batches)))
}

impl Rule for NearestCell {
    fn continuation(&self, query: Query, _: &mut Vec<Column>) -> Column {
        let cells = self.dates[query.date].as_ref().expect("rules are asked at exercise dates");
        let nearest = cells.quantizer.nearest(&cells.reduction.place(&raw_points(
            query.problem,
            query.states,
            query.design,
        )));
        above_floor(query, &Column::from_fn(|path| cells.margins[nearest[path] as usize]))
    }

    fn bytes(&self) -> usize {
        self.dates.iter().flatten().map(|cells| 16 * cells.margins.len()).sum()
    }
}
