//! The columns of `runs.parquet`.

use anyhow::{Result, ensure};

use crate::policy_gradient::stored::{Plan, Record, Variant};
use crate::report::frame::{FrameBuilder, Rows};
use crate::runner::{Run, RunId};

/// One recorded epoch of one run.
struct Row<'a> {
    id: RunId,
    record: &'a Record,
    epoch: usize,
    /// Of the window that ends at this epoch, if one does.
    window: Option<usize>,
    measurement: Option<usize>,
    is_last: bool,
}

impl Row<'_> {
    /// A running total. Format 1 has only its last value.
    fn so_far<T: Copy>(&self, by_window: &[T], total: T) -> Option<T> {
        by_window.get(self.window?).copied().or(self.is_last.then_some(total))
    }
}

pub fn rows(plan: &Plan, variant: Variant, runs: &[Run<Record>]) -> Result<Rows> {
    let (epochs, mut rows) = (plan.recorded_epochs(), Vec::new());
    for Run { id, record } in runs {
        let lengths = (record.reward_moments.len(), record.variances.len());
        ensure!(
            lengths == (plan.window_ends.len(), plan.measured_at.len()),
            "a file in runs/ comes from another experiment"
        );
        rows.extend(epochs.iter().map(|&epoch| Row {
            id: *id,
            record,
            epoch,
            window: plan.window_ends.binary_search(&epoch).ok(),
            measurement: plan.measured_at.binary_search(&epoch).ok(),
            is_last: epochs.last() == Some(&epoch),
        }));
    }
    let frame = FrameBuilder::new(&rows)
        .column("method", |_| variant.method.to_string())
        .column("trajectories", |_| variant.trajectories as u64)
        .column("variant", |row| row.id.variant as u64)
        .column("run", |row| row.id.run as u64)
        .column("epoch", |row| row.epoch as u64)
        .column("transitions", |row| row.so_far(&row.record.window_transitions, row.record.transitions))
        .column("cpu_seconds", |row| row.so_far(&row.record.window_cpu_seconds, row.record.cpu_seconds))
        .column("reward", |row| Some(row.record.reward_moments[row.window?][0]))
        .column("reward_square", |row| Some(row.record.reward_moments[row.window?][1]))
        .column("epoch_reward_square", |row| row.record.epoch_reward_squares.get(row.window?).copied())
        .column("gradient_variance", |row| Some(row.record.variances[row.measurement?].with_baseline))
        .column("variance_without_baseline", |row| {
            Some(row.record.variances[row.measurement?].without_baseline)
        })
        .column("policy_value", |row| row.is_last.then_some(row.record.policy_value));
    Ok(Rows(frame.build()?))
}
