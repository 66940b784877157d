//! Tables, figures and the text of the report. Stored runs become the rows of `runs.parquet`, and all else is
//! computed from those rows.

mod figures;
mod outcome;
mod runs;
mod tables;

use anyhow::Result;

use super::architecture::Head;
use super::stored::{Plan, Record};
use crate::report::frame::stack;
use crate::report::{Better, Block, CURVES, Findings, RUNS, SUMMARY, Scale, Scores, few_runs_warning};
use crate::runner::Run;
use outcome::Outcome;

const DEFINITIONS: &str = "Final values are over the last tenth of training. IQM is the interquartile mean over the \
    runs, and intervals come from resampling the runs. A run has collapsed if it ends no more than halfway from the \
    first reward to its own best tenth. The variance ratio is the gradient's mean variance with the baseline over its \
    mean variance without, on the same fresh episodes. The policy value is what the last policy earns on fresh \
    episodes. Times are CPU times of playing and updating.";

const PAIRING: &str = "Runs of one number start from one policy, so they are compared in pairs. A difference is \
    clear if it rests on enough runs, and its interval leaves out zero.";

pub fn briefing(plan: &Plan) -> String {
    let widths: Vec<_> = plan.policy.widths.iter().map(usize::to_string).collect();
    let optimum =
        plan.optimum.map(|(low, high)| format!(" The best expected reward is in [{low:.4}, {high:.4}]."));
    format!(
        "The {}policy's widths are {}. Episodes last at most {} steps.{}",
        if plan.policy.head == Head::Gaussian { "Gaussian " } else { "" },
        widths.join("–"),
        plan.step_limit,
        optimum.unwrap_or_default()
    )
}

pub fn findings(plan: &Plan, stored: &[Vec<Run<Record>>]) -> Result<Findings> {
    let outcome =
        |(&variant, own): (_, &Vec<_>)| Ok(Outcome::new(plan, variant, runs::rows(plan, variant, own)?));
    let outcomes: Vec<_> = plan.variants.iter().zip(stored).map(outcome).collect::<Result<_>>()?;
    let groups: Vec<_> = outcomes.chunk_by(|a, b| a.variant.trajectories == b.variant.trajectories).collect();
    let contrasts = tables::contrasts(&groups);

    let mut blocks = vec![Block::Text(briefing(plan)), Block::Text(DEFINITIONS.into())];
    if !contrasts.is_empty() {
        let table = Block::Table(tables::contrast_table(&contrasts));
        blocks.extend([
            Block::Heading("Differences between methods".into()),
            Block::Text(PAIRING.into()),
            table,
        ]);
    }
    for group in groups {
        blocks.push(Block::Heading(format!("K = {}", group[0].variant.trajectories)));
        blocks.push(Block::Figures(figures::all(group)));
    }
    let scores =
        outcomes.iter().map(|outcome| (outcome.variant.to_string(), outcome.final_rewards())).collect();
    Ok(Findings {
        frames: vec![
            (RUNS, stack(outcomes.iter().map(|outcome| outcome.rows.0.clone()))?),
            (CURVES, tables::curves(plan, &outcomes)?),
            (SUMMARY, tables::summary(plan, &outcomes)?),
            ("differences.csv", tables::contrast_frame(&contrasts)?),
        ],
        headline: tables::headline(plan, &outcomes),
        warning: few_runs_warning(stored.iter().map(Vec::len)),
        blocks,
        scores: Scores {
            name: "final reward",
            better: Better::Higher,
            scale: Scale::Padded,
            variants: scores,
        },
    })
}
