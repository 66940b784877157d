//! The columns of `runs.parquet` and `theta.csv`.

use anyhow::{Result, ensure};
use polars::prelude::DataFrame;

use crate::approximation::stored::{Plan, Record, Variant};
use crate::report::frame::{FrameBuilder, Rows};
use crate::runner::Run;

type Curve = fn(&Record) -> &Vec<f64>;

/// Every error that a run may record. The last five are those of temporal differences alone.
pub const ERRORS: [(&str, Curve); 8] = [
    ("theta_error", |run| &run.theta_error),
    ("w_error", |run| &run.w_error),
    ("tracking_error", |run| &run.tracking_error),
    ("bellman_error", |run| &run.bellman_error),
    ("value_error", |run| &run.value_error),
    ("averaged_theta_error", |run| &run.averaged_theta_error),
    ("averaged_bellman_error", |run| &run.averaged_bellman_error),
    ("averaged_value_error", |run| &run.averaged_value_error),
];

/// A row for each recorded step that a run reached.
pub fn rows(plan: &Plan, variant: &Variant, runs: &[Run<Record>]) -> Result<Rows> {
    ensure!(
        runs.iter().all(|run| fits(plan, variant, &run.record)),
        "a file in runs/ comes from another experiment"
    );
    let rows: Vec<_> =
        runs.iter().flat_map(|run| (0..run.record.theta_error.len()).map(move |i| (run, i))).collect();
    let start = name_runs(&rows, plan, variant).column("step", |&(_, i)| plan.steps[i]);
    let errors = ERRORS.iter().fold(start, |frame, (name, curve)| {
        frame.column(name, |&(run, i)| curve(&run.record).get(i).copied())
    });
    Ok(Rows(errors.column("diverged_at", |(run, _)| run.record.diverged_at).build()?))
}

/// A row for each coordinate of the θ with which a run ended.
pub fn final_thetas(plan: &Plan, variant: &Variant, runs: &[Run<Record>]) -> Result<DataFrame> {
    let rows: Vec<_> =
        runs.iter().flat_map(|run| (0..run.record.final_theta.len()).map(move |i| (run, i))).collect();
    name_runs(&rows, plan, variant)
        .column("coordinate", |&(_, i)| i as u64)
        .column("theta", |&(run, i)| run.record.final_theta[i])
        .column("averaged_theta", |&(run, i)| run.record.final_averaged_theta.get(i).copied())
        .build()
}

type Row<'a> = (&'a Run<Record>, usize);

fn name_runs<'a>(rows: &'a [Row<'a>], plan: &Plan, variant: &Variant) -> FrameBuilder<'a, Row<'a>> {
    FrameBuilder::new(rows)
        .column("algorithm", |_| plan.problems[variant.problem].algorithm.clone())
        .column("sigma", |_| variant.sigma)
        .column("variant", |(run, _)| run.id.variant as u64)
        .column("run", |(run, _)| run.id.run as u64)
}

fn fits(plan: &Plan, variant: &Variant, record: &Record) -> bool {
    let length = plan.steps.partition_point(|&k| record.diverged_at.is_none_or(|end| k < end));
    let fast_length = if variant.gamma.is_some() { length } else { 0 };
    let lengths = ERRORS.map(|(_, curve)| curve(record).len());
    lengths[..3] == [length, fast_length, fast_length]
        && lengths[3..].iter().all(|own| [0, length].contains(own))
}
