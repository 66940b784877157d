//! The tree of one lognormal asset, with exact weights: from a centre `x`, the cell `(a, b)` has `Φ((b − x)/s) − Φ((a − x)/s)`.

use std::sync::Arc;

use rayon::prelude::*;

use super::grids::{Quantizer, edges};
use crate::math::normal;
use crate::methods::{Fitted, Query, Rule, Training, above_floor};
use crate::simd::*;
use crate::{Phase, Stopped};

/// Cells farther than this many standard deviations of a step lend their weight, under 1e-8, to the last within.
const REACH: f64 = 5.7;

/// One date's cells, as states.
#[derive(Default)]
struct Cells {
    /// Between neighbours.
    edges: Vec<f32>,
    /// The value of holding less the payoff, at each centre.
    margins: Vec<f32>,
}

struct NearestCell {
    dates: Vec<Cells>,
}

pub fn fit(Training { problem, clock, .. }: Training, sizes: &[usize]) -> Fitted {
    let spreads = problem.process.spreads(0);
    let centres = |date: usize| -> Result<Vec<f64>, Stopped> {
        let grid = Quantizer::normal(1, sizes[date], clock)?;
        Ok(grid.centres.iter().map(|centre| spreads[date] * f64::from(centre[0])).collect())
    };
    let payoff = |date: usize, state: f64| {
        let spot = (state + f64::from(problem.process.means(date)[0])).min(41.0).exp();
        problem
            .trade
            .contract
            .payoff()
            .at(&[spot], problem.trade.market.discount(problem.timeline.times[date]))
    };
    let mut later = centres(problem.steps())?;
    let mut values: Vec<f64> = later.iter().map(|&state| payoff(problem.steps(), state)).collect();
    let mut dates: Vec<Cells> = (0..problem.steps()).map(|_| Cells::default()).collect();
    for date in (0..problem.steps()).rev() {
        clock.report(Phase::Fit, 1.0 - date as f64 / problem.steps() as f64);
        let (now, later_edges): (_, Vec<f64>) = (centres(date)?, edges(&later).collect());
        let step = f64::from(problem.process.deviations(date)[0]).max(f64::MIN_POSITIVE);
        let continuation = now.par_iter().with_min_len(64).map(|&state| {
            clock.check()?;
            let cell_of = |state: f64| later_edges.partition_point(|&edge| edge <= state) - 1;
            let (first, last) = (cell_of(state - REACH * step), cell_of(state + REACH * step));
            // Summed by parts, which takes one Φ an edge.
            let below = |edge: usize| normal::cdf((later_edges[edge] - state) / step);
            Ok(values[last]
                - (first + 1..=last).map(|edge| below(edge) * (values[edge] - values[edge - 1])).sum::<f64>())
        });
        values = continuation.collect::<Result<_, _>>()?;
        if problem.timeline.exercisable[date] {
            let margins = now
                .iter()
                .zip(&values)
                .map(|(&state, continuation)| (continuation - payoff(date, state)) as f32)
                .collect();
            dates[date] = Cells {
                edges: edges(&now).skip(1).take(now.len() - 1).map(|edge| edge as f32).collect(),
                margins,
            };
            values.iter_mut().zip(&now).for_each(|(value, &state)| *value = value.max(payoff(date, state)));
        }
        later = now;
    }
    Ok((Arc::new(NearestCell { dates }), values[values.len() / 2]))
}

impl Rule for NearestCell {
    fn continuation(&self, query: Query, _: &mut Vec<Column>) -> Column {
        let (cells, mut margins) = (&self.dates[query.date], Column::ZERO);
        for path in paths_in(query.asked) {
            margins[path] = cells.margins[cells.edges.partition_point(|&edge| edge < query.states[0][path])];
        }
        above_floor(query, &margins)
    }

    fn bytes(&self) -> usize {
        self.dates.iter().map(|cells| 8 * cells.margins.len()).sum()
    }
}
