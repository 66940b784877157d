//! Sets stored runs beside stored theory: tables, figures and the text of the report.

mod figures;
mod frames;
mod outcome;
mod runs;
mod tables;

use anyhow::Result;

use super::stored::{Plan, Record, Variant};
use crate::report::frame::{Rows, stack};
use crate::report::{Better, Block, CURVES, Findings, RUNS, SUMMARY, Scale, Scores};
use crate::runner::Run;
use outcome::Outcome;
pub use tables::assumptions;

pub fn findings(plan: &Plan, stored: &[Vec<Run<Record>>]) -> Result<Findings> {
    let (mut outcomes, mut thetas) = (Vec::new(), Vec::new());
    for (variant, own) in plan.variants.iter().zip(stored) {
        outcomes.push(Outcome::new(plan, variant, runs::rows(plan, variant, own)?));
        thetas.push(Rows(runs::final_thetas(plan, variant, own)?));
    }
    let mut blocks = vec![Block::Text(format!(
        "Slopes are of log error against log step size from step {} on; theory says 1. The error over I_k is averaged \
         over the second half of the run. A variant's curves end where the first of its runs diverges. A variant is \
         diverging if its θ error ends above what its start and the noise explain.",
        plan.fit_from
    ))];
    blocks.extend(plan.notes.iter().cloned().map(Block::Text));
    blocks.extend(tables::values(&outcomes));
    blocks.extend(tables::final_theta(&outcomes, &thetas));
    blocks.extend([
        Block::Heading("Errors".into()),
        Block::Text(
            "I_k is the error that noise alone leaves in θ, to leading order. The transient is what is left of the \
             starting error. The tracking error is the distance of w from its solution for the current θ."
                .into(),
        ),
        Block::Figures(figures::all(plan, &outcomes)),
        Block::Heading("Assumptions".into()),
        Block::Text(
            "They are sufficient for the finite-time bounds, not necessary for convergence. A margin with × is a \
             ratio, which holds from 1 up; one with a sign is a difference, which holds from 0 up."
                .into(),
        ),
        Block::Table(assumptions(plan)),
    ]);
    blocks.extend(plan.problems.iter().flat_map(tables::theory));
    let scores =
        outcomes.iter().map(|outcome| (outcome.label.clone(), outcome.end.theta_errors.clone())).collect();
    Ok(Findings {
        frames: vec![
            (RUNS, stack(outcomes.iter().map(|outcome| outcome.rows.0.clone()))?),
            (CURVES, frames::curves(plan, &outcomes)?),
            (SUMMARY, frames::summary(&outcomes)?),
            ("theta.csv", stack(thetas.into_iter().map(|rows| rows.0))?),
        ],
        headline: tables::headline(&outcomes),
        warning: None,
        blocks,
        scores: Scores { name: "final θ error", better: Better::Lower, scale: Scale::Log, variants: scores },
    })
}

/// Such as "gtd, σ = 0.5".
fn label(plan: &Plan, variant: &Variant) -> String {
    let sigma = variant.sigma.map(|sigma| format!("σ = {sigma}"));
    let parts: Vec<_> = plan.problems[variant.problem].algorithm.iter().cloned().chain(sigma).collect();
    if parts.is_empty() { "all runs".into() } else { parts.join(", ") }
}
