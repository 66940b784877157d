//! The tables that people read, and the columns of `curves.parquet`, `summary.csv` and `differences.csv`.

use anyhow::Result;
use polars::prelude::DataFrame;

use super::outcome::Outcome;
use crate::policy_gradient::stored::{Plan, Variant};
use crate::report::frame::FrameBuilder;
use crate::report::{Better, Difference, Table, estimate, number};

/// The final reward of one method against that of another, at the same K.
pub struct Contrast {
    own: Variant,
    other: Variant,
    difference: Difference,
}

pub fn headline(plan: &Plan, outcomes: &[Outcome]) -> Table {
    let optimum = plan.optimum.map(|(low, high)| format!("[{}, {}]", number(low), number(high)));
    let row = |outcome: &Outcome| {
        let [first, mean, time] = [outcome.first_reward(), outcome.reward.end, outcome.us_per_transition]
            .map(|x| number(x.map(|x| x.value)));
        let [iqm, ratio, value] =
            [outcome.reward_iqm.end, outcome.variance_ratio.end, outcome.policy_value].map(estimate);
        let collapsed = format!("{} of {}", outcome.collapsed_runs, outcome.reward.runs().len());
        [outcome.variant.to_string(), first, iqm, mean, collapsed, ratio, time, value]
            .into_iter()
            .chain(optimum.clone())
            .collect()
    };
    let header = [
        "variant",
        "first reward",
        "final reward (IQM)",
        "mean",
        "collapsed",
        "variance ratio",
        "µs a transition",
        "policy value",
    ];
    Table::new(header.into_iter().chain(plan.optimum.map(|_| "optimum")), outcomes.iter().map(row))
}

pub fn curves(plan: &Plan, outcomes: &[Outcome]) -> Result<DataFrame> {
    let epochs = plan.recorded_epochs();
    let finished = outcomes.iter().filter(|outcome| outcome.reward.end.is_some());
    let rows: Vec<_> =
        finished.flat_map(|outcome| epochs.iter().map(move |&epoch| (outcome, epoch))).collect();
    FrameBuilder::new(&rows)
        .column("method", |(o, _)| o.variant.method.to_string())
        .column("trajectories", |(o, _)| o.variant.trajectories as u64)
        .column("epoch", |&(_, epoch)| epoch as u64)
        .estimate("reward", |(o, epoch)| o.reward.estimates.get(epoch).copied())
        .estimate("reward_std", |(o, epoch)| o.reward_std.estimates.get(epoch).copied())
        .estimate("gradient_variance", |(o, epoch)| o.gradient_variance.estimates.get(epoch).copied())
        .estimate("variance_ratio", |(o, epoch)| o.variance_ratio.estimates.get(epoch).copied())
        .estimate("reward_iqm", |(o, epoch)| o.reward_iqm.estimates.get(epoch).copied())
        .estimate("epoch_reward_std", |(o, epoch)| o.epoch_reward_std.estimates.get(epoch).copied())
        .build()
}

pub fn summary(plan: &Plan, outcomes: &[Outcome]) -> Result<DataFrame> {
    FrameBuilder::new(outcomes)
        .column("method", |o| o.variant.method.to_string())
        .column("trajectories", |o| o.variant.trajectories as u64)
        .column("runs", |o| o.reward.runs().len() as u64)
        .estimate("first_reward", Outcome::first_reward)
        .estimate("final_reward", |o| o.reward.end)
        .estimate("final_reward_std", |o| o.reward_std.end)
        .estimate("gradient_variance", |o| o.gradient_variance.end)
        .estimate("variance_ratio", |o| o.variance_ratio.end)
        .estimate("us_per_transition", |o| o.us_per_transition)
        .estimate("policy_value", |o| o.policy_value)
        .column("optimum_low", |_| Some(plan.optimum?.0))
        .column("optimum_high", |_| Some(plan.optimum?.1))
        .estimate("final_reward_iqm", |o| o.reward_iqm.end)
        .estimate("final_epoch_reward_std", |o| o.epoch_reward_std.end)
        .column("collapsed_runs", |o| o.collapsed_runs as u64)
        .build()
}

/// Each method against each that comes before it in its group.
pub fn contrasts(groups: &[&[Outcome]]) -> Vec<Contrast> {
    let contrast = |own: &Outcome, other: &Outcome| {
        let difference = Difference::between([&own.final_rewards(), &other.final_rewards()], Better::Higher)?;
        Some(Contrast { own: own.variant, other: other.variant, difference })
    };
    let mut all = Vec::new();
    for group in groups {
        for (index, other) in group.iter().enumerate() {
            all.extend(group[index + 1..].iter().filter_map(|own| contrast(own, other)));
        }
    }
    all
}

pub fn contrast_table(contrasts: &[Contrast]) -> Table {
    let row = |Contrast { own, other, difference }: &Contrast| {
        [own.to_string(), other.method.to_string()]
            .into_iter()
            .chain(Difference::cells(Some(difference)))
            .collect()
    };
    Table::new(
        ["variant", "against", "difference in final reward (IQM)", "runs won", "clear"],
        contrasts.iter().map(row),
    )
}

pub fn contrast_frame(contrasts: &[Contrast]) -> Result<DataFrame> {
    FrameBuilder::new(contrasts)
        .column("method", |c| c.own.method.to_string())
        .column("trajectories", |c| c.own.trajectories as u64)
        .column("against", |c| c.other.method.to_string())
        .column("runs", |c| c.difference.pairs as u64)
        .estimate("difference", |c| Some(c.difference.estimate))
        .column("wins", |c| c.difference.wins)
        .column("clear", |c| c.difference.is_clear())
        .build()
}
