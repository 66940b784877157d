//! The columns of `curves.parquet` and `summary.csv`.

use anyhow::Result;
use polars::prelude::DataFrame;

use super::outcome::Outcome;
use super::runs::ERRORS;
use crate::approximation::stored::Plan;
use crate::report::frame::FrameBuilder;

pub fn curves(plan: &Plan, outcomes: &[Outcome]) -> Result<DataFrame> {
    let rows: Vec<_> =
        outcomes.iter().flat_map(|o| (0..o.curve("theta_error").len()).map(move |i| (o, i))).collect();
    let start = FrameBuilder::new(&rows)
        .column("algorithm", |(o, _)| o.theory.algorithm.clone())
        .column("sigma", |(o, _)| o.variant.sigma)
        .column("step", |&(_, i)| plan.steps[i])
        .column("beta", |&(o, i)| o.variant.beta[i])
        .column("gamma", |&(o, i)| Some(o.variant.gamma.as_ref()?[i]));
    ERRORS
        .iter()
        .fold(start, |frame, (error, _)| frame.estimate(error, |&(o, i)| o.curve(error).get(i).copied()))
        .column("leading_term", |&(o, i)| o.theory.leading_term.get(i).copied())
        .column("transient", |&(o, i)| o.theory.transient.get(i).copied())
        .build()
}

pub fn summary(outcomes: &[Outcome]) -> Result<DataFrame> {
    let start = FrameBuilder::new(outcomes)
        .column("algorithm", |o| o.theory.algorithm.clone())
        .column("sigma", |o| o.variant.sigma)
        .column("outcome", Outcome::verdict)
        .column("runs", |o| o.runs as u64)
        .column("diverged_runs", |o| o.diverged_runs as u64)
        .column("first_divergence", |o| o.first_divergence)
        .estimate("theta_slope", |o| o.end.theta_slope)
        .estimate("tracking_slope", |o| o.end.tracking_slope)
        .column("predicted_theta_slope", |o| o.end.predicted_theta_slope)
        .estimate("error_over_leading_term", |o| o.end.error_over_leading_term)
        .estimate("final_error_over_leading_term", |o| o.end.final_error_over_leading_term)
        .estimate("final_theta_error", |o| o.last("theta_error"))
        .column("a9_holds", |o| o.holds("A9"))
        .column("a10_holds", |o| o.holds("A10"))
        .column("b8_holds", |o| o.holds("B8"));
    ERRORS[3..]
        .iter()
        .fold(start, |frame, (error, _)| frame.estimate(&format!("final_{error}"), |o| o.last(error)))
        .build()
}
