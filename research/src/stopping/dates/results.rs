//! Lower bounds against the number of dates: tables, and a figure for each number of training paths.

use anyhow::{Result, ensure};

use super::{Form, Plan, Record, Variant};
use crate::report::frame::{FrameBuilder, Rows, stack};
use crate::report::{
    Better, Block, CURVES, Figure, Findings, RUNS, SUMMARY, Scale, Scores, Series, Stroke, Table, estimate,
};
use crate::runner::Run;
use crate::statistics::Estimate;

/// One variant's rows of `runs.parquet`.
struct Outcome {
    variant: Variant,
    rows: Rows,
    /// Each run's number, and its lower bound for each number of dates.
    runs: Vec<(usize, Vec<f64>)>,
}

impl Outcome {
    fn new(plan: &Plan, variant: Variant, runs: &[Run<Record>]) -> Result<Self> {
        let fits = |Run { record, .. }: &Run<Record>| {
            [record.lower_bounds.len(), record.in_sample_estimates.len()] == [plan.dates.len(); 2]
        };
        ensure!(runs.iter().all(fits), "a file in runs/ comes from another experiment");
        let rows: Vec<_> = runs.iter().flat_map(|run| (0..plan.dates.len()).map(move |i| (run, i))).collect();
        let frame = name_variants(&rows, |_| variant)
            .column("variant", |(run, _)| run.id.variant as u64)
            .column("run", |(run, _)| run.id.run as u64)
            .column("dates", |&(_, i)| plan.dates[i] as u64)
            .column("lower_bound", |&(run, i)| run.record.lower_bounds[i])
            .column("in_sample_estimate", |&(run, i)| run.record.in_sample_estimates[i]);
        let rows = Rows(frame.build()?);
        Ok(Self { variant, runs: rows.values_by("run", "lower_bound"), rows })
    }

    /// At the `index`-th number of dates.
    fn mean(&self, column: &str, index: usize) -> Option<Estimate> {
        Some(Estimate::mean(&self.rows.values_by("dates", column).get(index)?.1))
    }

    fn lower_bound(&self, index: usize) -> Option<Estimate> {
        self.mean("lower_bound", index)
    }

    /// From the fewest dates to the most.
    fn change(&self) -> Option<Estimate> {
        let changes: Vec<f64> =
            self.runs.iter().map(|(_, bounds)| bounds[bounds.len() - 1] - bounds[0]).collect();
        (!changes.is_empty()).then(|| Estimate::mean(&changes))
    }
}

impl Variant {
    fn form(&self) -> String {
        match self.form {
            Form::PlainMesh { neighbours } => format!("plain, k = {neighbours}"),
            Form::Polynomials { degree } => format!("degree {degree}"),
            Form::Default => "default".into(),
        }
    }

    fn label(&self) -> String {
        format!("{}, {}", self.method, self.form())
    }
}

pub fn briefing(plan: &Plan) -> String {
    let reference = match plan.reference[..] {
        [value] => format!(" The American value is {value}."),
        [low, high] => format!(" The American value is in [{low}, {high}]."),
        _ => String::new(),
    };
    format!(
        "A lower bound is what the fitted rule earns on {} fresh paths, with L even exercise dates.{reference}",
        plan.test_paths
    )
}

pub fn findings(plan: &Plan, stored: &[Vec<Run<Record>>]) -> Result<Findings> {
    let outcomes: Vec<_> = plan
        .variants
        .iter()
        .zip(stored)
        .map(|(&variant, runs)| Outcome::new(plan, variant, runs))
        .collect::<Result<_>>()?;
    let groups = outcomes.chunk_by(|a, b| a.variant.training_paths == b.variant.training_paths);
    let blocks = vec![
        Block::Text(briefing(plan)),
        Block::Text(
            "The change is from the fewest dates to the most. The option gains value with its dates, so a \
             bound that falls shows a rule that has got worse. k is the number of nearest neighbours."
                .into(),
        ),
        Block::Figures(groups.map(|group| figure(plan, group)).collect()),
    ];
    let points: Vec<_> = outcomes.iter().flat_map(|o| (0..plan.dates.len()).map(move |i| (o, i))).collect();
    let curves = name_variants(&points, |(outcome, _)| outcome.variant)
        .column("dates", |&(_, i)| plan.dates[i] as u64)
        .estimate("lower_bound", |&(o, i)| o.lower_bound(i))
        .estimate("in_sample_estimate", |&(o, i)| o.mean("in_sample_estimate", i))
        .build()?;
    let summary = name_variants(&outcomes, |outcome| outcome.variant)
        .column("runs", |o| o.runs.len() as u64)
        .estimate("first_lower_bound", |o| o.lower_bound(0))
        .estimate("final_lower_bound", |o| o.lower_bound(plan.dates.len() - 1))
        .estimate("change", Outcome::change)
        .build()?;
    let score = |Outcome { variant, runs, .. }: &Outcome| {
        let label = format!("{}, {} paths", variant.label(), variant.training_paths);
        (label, runs.iter().map(|(run, bounds)| (*run, bounds[bounds.len() - 1])).collect())
    };
    let variants = outcomes.iter().map(score).collect();
    Ok(Findings {
        frames: vec![
            (RUNS, stack(outcomes.iter().map(|o| o.rows.0.clone()))?),
            (CURVES, curves),
            (SUMMARY, summary),
        ],
        headline: headline(plan, &outcomes),
        warning: None,
        blocks,
        scores: Scores { name: "final lower bound", better: Better::Higher, scale: Scale::Padded, variants },
    })
}

fn name_variants<R>(rows: &[R], variant: impl Fn(&R) -> Variant) -> FrameBuilder<'_, R> {
    FrameBuilder::new(rows)
        .column("method", |row| variant(row).method.to_string())
        .column("form", |row| variant(row).form())
        .column("training_paths", |row| variant(row).training_paths as u64)
}

fn headline(plan: &Plan, outcomes: &[Outcome]) -> Table {
    let row = |outcome: &Outcome| {
        let bound = |i| outcome.lower_bound(i).map_or(estimate(None), |bound| format!("{:.3}", bound.value));
        let start = [outcome.variant.label(), outcome.variant.training_paths.to_string()];
        start
            .into_iter()
            .chain((0..plan.dates.len()).map(bound))
            .chain([estimate(outcome.change())])
            .collect()
    };
    let dates = plan.dates.iter().map(|dates| format!("L = {dates}"));
    Table {
        header: ["rule".into(), "paths".into()].into_iter().chain(dates).chain(["change".into()]).collect(),
        rows: outcomes.iter().map(row).collect(),
    }
}

/// A method keeps its colour. Its published forms are solid, then dashed, and its default is dotted.
fn figure(plan: &Plan, group: &[Outcome]) -> Figure {
    let line = |value: &dyn Fn(usize) -> Option<Estimate>| {
        plan.dates.iter().enumerate().filter_map(|(i, &dates)| Some((dates as f64, value(i)?))).collect()
    };
    let curve = |(index, outcome): (usize, &Outcome)| {
        let Variant { method, form, .. } = outcome.variant;
        let stroke = match form {
            Form::Default => Stroke::Dotted,
            _ if group[..index].iter().any(|earlier| earlier.variant.method == method) => Stroke::Dashed,
            _ => Stroke::Solid,
        };
        let points = line(&|i| outcome.lower_bound(i));
        let single = |(_, bounds): &(usize, Vec<f64>)| {
            plan.dates.iter().map(|&dates| dates as f64).zip(bounds.clone()).collect()
        };
        Series::new(outcome.variant.label(), Some(method as usize), stroke, points)
            .with_runs(outcome.runs.iter().map(single))
    };
    let mut series: Vec<_> = group.iter().enumerate().map(curve).collect();
    if let Some((&low, &high)) = plan.reference.first().zip(plan.reference.last()) {
        let points = line(&|_| Some(Estimate { value: low.midpoint(high), interval: Some((low, high)) }));
        series.push(Series::new("American value".into(), None, Stroke::Solid, points));
    }
    let paths = group[0].variant.training_paths;
    Figure {
        name: format!("lower-bound-{paths}"),
        title: format!("Lower bounds from {paths} training paths"),
        x: ("exercise dates L".into(), Scale::Padded),
        categories: Vec::new(),
        y: ("lower bound".into(), Scale::Padded),
        series,
    }
}
