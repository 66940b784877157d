//! The tables that people read.

use super::outcome::Outcome;
use crate::approximation::stored::{Check, Margin, Named, Plan, Theory};
use crate::report::frame::Rows;
use crate::report::{Block, Table, estimate, number};
use crate::statistics::mean;

/// Larger matrices are left to `manifest.json`.
const MOST_ENTRIES_SHOWN: usize = 1024;

pub fn headline(outcomes: &[Outcome]) -> Table {
    let row = |outcome: &Outcome| {
        let verdict = match outcome.first_divergence {
            Some(step) => format!("{} of {} diverged, from step {step}", outcome.diverged_runs, outcome.runs),
            None => outcome.verdict().into(),
        };
        let end = &outcome.end;
        let error = number(outcome.last("theta_error").map(|error| error.value));
        let estimates = [end.theta_slope, end.tracking_slope, end.error_over_leading_term].map(estimate);
        [outcome.label.clone(), verdict, error].into_iter().chain(estimates).collect()
    };
    let header = ["variant", "outcome", "final θ error", "θ slope", "tracking slope", "θ error / I_k"];
    Table::new(header, outcomes.iter().map(row))
}

/// The final errors of temporal differences; nothing for other problems.
pub fn values(outcomes: &[Outcome]) -> Vec<Block> {
    if outcomes.iter().all(|outcome| outcome.last("bellman_error").is_none()) {
        return Vec::new();
    }
    let rows = |outcome: &Outcome| {
        [("", "last"), ("averaged_", "averaged")].map(|(prefix, iterate)| {
            let errors = ["theta", "bellman", "value"]
                .map(|error| estimate(outcome.last(&format!("{prefix}{error}_error"))));
            [outcome.label.clone(), iterate.into()].into_iter().chain(errors).collect()
        })
    };
    let header = ["variant", "iterate", "θ error", "projected Bellman error", "value error"];
    let text = "Both errors of the value function are mean squares under the behaviour policy's stationary law. The \
        value error is the distance from the target policy's true value, and need not vanish at θ*. The averaged \
        iterate is the mean of θ over all steps.";
    vec![
        Block::Heading("The value function at the end".into()),
        Block::Text(text.into()),
        Block::Table(Table::new(header, outcomes.iter().flat_map(rows))),
    ]
}

/// `thetas` has each outcome's rows of `theta.csv`.
pub fn final_theta(outcomes: &[Outcome], thetas: &[Rows]) -> Option<Block> {
    let row = |(outcome, rows): (&Outcome, &Rows)| {
        let means = rows.values_by("coordinate", "theta").into_iter().map(|(_, runs)| number(mean(&runs)));
        Some([outcome.label.clone()].into_iter().chain(means).collect::<Vec<_>>()).filter(|row| row.len() > 1)
    };
    let rows: Vec<_> = outcomes.iter().zip(thetas).filter_map(row).collect();
    let caption = "The final θ: means over the runs that did not diverge";
    (!rows.is_empty())
        .then(|| Block::Folded(caption.into(), vec![Block::Table(Table { header: Vec::new(), rows })]))
}

/// A row for each condition and a column for each variant.
pub fn assumptions(plan: &Plan) -> Table {
    let mut conditions: Vec<&Check> = Vec::new();
    // Variants with two timescales have the most checks, so they set the order.
    let (two, one): (Vec<_>, Vec<_>) = plan.variants.iter().partition(|variant| variant.gamma.is_some());
    for check in two.into_iter().chain(one).flat_map(|variant| &variant.checks) {
        if conditions.iter().all(|listed| listed.condition != check.condition) {
            conditions.push(check);
        }
    }
    let row = |Check { assumption, condition, .. }: &Check| {
        let own = plan
            .variants
            .iter()
            .map(|variant| variant.checks.iter().find(|check| check.condition == *condition));
        [assumption.clone(), condition.clone()]
            .into_iter()
            .chain(own.map(|check| check.map_or(number(None), verdict)))
            .collect()
    };
    let labels = plan.variants.iter().map(|variant| super::label(plan, variant));
    Table {
        header: ["assumption", "condition"].map(String::from).into_iter().chain(labels).collect(),
        rows: conditions.into_iter().map(row).collect(),
    }
}

fn verdict(check: &Check) -> String {
    let word = if check.holds { "holds" } else { "FAILS" };
    match check.margin {
        None => word.into(),
        Some(Margin::Ratio(ratio)) => format!("{word} ×{}", number(ratio)),
        Some(Margin::Difference(gap)) => {
            format!("{word} {}{}", if gap < 0.0 { "" } else { "+" }, number(gap))
        }
    }
}

pub fn theory(Theory { algorithm, constants, matrices, .. }: &Theory) -> Vec<Block> {
    let subject = algorithm.as_ref().map_or(String::new(), |algorithm| format!(": {algorithm}"));
    let (header, values) =
        constants.iter().map(|Named { name, value }| (name.clone(), number(*value))).unzip();
    let matrix = |Named { name, value }: &Named<Vec<Vec<f64>>>| {
        if value.iter().map(Vec::len).sum::<usize>() > MOST_ENTRIES_SHOWN {
            return Block::Text(format!("{name} is in manifest.json."));
        }
        let rows = value.iter().map(|row| row.iter().map(|&entry| number(entry)).collect()).collect();
        Block::Folded(name.clone(), vec![Block::Table(Table { header: Vec::new(), rows })])
    };
    let top = [
        Block::Heading(format!("Solution and constants{subject}")),
        Block::Table(Table { header, rows: vec![values] }),
    ];
    top.into_iter().chain(matrices.iter().map(matrix)).collect()
}
