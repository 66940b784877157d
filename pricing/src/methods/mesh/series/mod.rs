//! The plain mesh on the series for the transition density. Nothing else uses the series.
//!
//! The series is accurate over long steps, so its nodes skip the dates that only Euler's steps need. The rule is
//! then bounded like any other, on Euler's paths.

mod expansion;
mod step;
mod table;

use std::sync::Arc;

use rayon::prelude::*;
use step::SeriesStep;
pub use step::exponent;

use super::density::{Density, Metric, Whitening};
use super::plain;
use crate::methods::{Fitted, MeshSettings, Query, Rule, Training};
use crate::model::{Process, Transition};
use crate::paths::Problem;
use crate::paths::training::Walk;
use crate::simd::{Column, Normals};

/// About the memory of one step's series.
pub const SERIES_BYTES: usize = 12 << 10;

/// A problem on its own dates, with the series for each step but the drops.
struct Series {
    problem: Problem,
    steps: Vec<Option<SeriesStep>>,
    drops: Whitening,
}

pub fn fit(training: Training, settings: &mut MeshSettings, order: usize) -> Fitted {
    let all = &training.problem.timeline;
    let (timeline, dates) = all.thinned(0, |date| all.exercisable[date]);
    let problem = Problem::new(&training.problem.trade, timeline, &training.problem.process.start);
    let (Problem { trade, timeline, process, .. }, spreads) = (&problem, problem.process.spreads(0));
    let yearly = trade.market.typical_deviation(0.0).powi(2) / trade.market.maturity;
    let steps = (0..problem.steps()).into_par_iter().map(|step| {
        training.clock.check()?;
        let (means, years) =
            ([step, step + 1].map(|date| process.means(date)[0]), spreads[step + 1].powi(2) / yearly);
        Ok((!timeline.is_drop(step))
            .then(|| SeriesStep::new(&trade.market, timeline.span(step), means, years, order)))
    });
    let series =
        Arc::new(Series { steps: steps.collect::<Result<_, _>>()?, drops: Whitening::new(process), problem });
    let (rule, in_sample) =
        plain::fit(Training { problem: &series.problem, ..training }, settings, &*series, series.clone())?;
    Ok((Arc::new(OnOwnDates { series, dates, rule }), in_sample))
}

impl Walk for Series {
    fn problem(&self) -> &Problem {
        &self.problem
    }

    fn walk(
        &self,
        step: usize,
        normals: &mut Normals,
        states: &mut [Column],
        transition: &mut Transition,
    ) -> Option<Column> {
        let Some(series) = &self.steps[step] else {
            return self.problem.walk(step, normals, states, transition);
        };
        series.walk(normals, &mut states[0]);
        None
    }
}

impl Density for Series {
    fn metric(&self, process: &Process, step: usize) -> Metric {
        if self.steps[step].is_some() { Metric::Series } else { self.drops.metric(process, step) }
    }

    fn place_sources(&self, process: &Process, step: usize, states: &[Column], out: &mut Vec<Column>) {
        match &self.steps[step] {
            Some(series) => series.place_sources(&states[0], out),
            None => self.drops.place_sources(process, step, states, out),
        }
    }

    fn place_targets(&self, _: &Process, step: usize, states: &[Column], out: &mut Vec<Column>) {
        out.push(self.steps[step].as_ref().map_or(states[0], |series| series.place_targets(&states[0])));
    }
}

struct OnOwnDates {
    series: Arc<Series>,
    /// Its dates, as those of the problem that asks. States mean the same in both.
    dates: Vec<usize>,
    rule: Arc<dyn Rule>,
}

impl Rule for OnOwnDates {
    fn continuation(&self, query: Query, scratch: &mut Vec<Column>) -> Column {
        let date = self.dates.partition_point(|&date| date < query.date);
        self.rule.continuation(Query { problem: &self.series.problem, date, ..query }, scratch)
    }

    fn bytes(&self) -> usize {
        self.rule.bytes() + self.series.steps.len() * SERIES_BYTES
    }
}
