//! What the runner needs from a kind of experiment.

use anyhow::{Result, bail};
use rand::rngs::StdRng;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{RunId, Seed};
use crate::report::Findings;

/// The extension of the attachment from which a run can be continued.
pub const CHECKPOINT: &str = "checkpoint";

/// A comparison of variants (step sizes, algorithms), each repeated over independent runs.
///
/// `Plan` and `Record` are stored, and a report is made from them alone. A later release must still read
/// them: add only fields that have a default.
pub trait Experiment: Sized + Sync {
    /// The value of the key `experiment`.
    const NAME: &'static str;
    /// Keys whose table may be given as the path of a TOML or JSON file.
    const FILE_KEYS: &'static [&'static str] = &[];
    /// The key that may be raised on a finished folder, if runs can be [resumed](Self::resume). Its value is
    /// [`Workload::ticks_per_run`], and such runs are simulated one at a time.
    const LENGTH_KEY: Option<&'static str> = None;

    /// Every key of the configuration but `experiment`, `title`, `preset` and `sweep`.
    type Settings: Serialize + DeserializeOwned;
    /// What is known before any run.
    type Plan: Serialize + DeserializeOwned;
    /// What one run measured. It holds finite numbers only.
    type Record: Serialize + DeserializeOwned;

    /// Validates the settings. An error starts with the key at fault.
    fn new(settings: &Self::Settings) -> Result<Self>;

    fn workload(&self) -> Workload;

    fn plan(&self) -> &Self::Plan;

    /// One record for each stream, in order. A record depends on its own stream and on no other.
    fn simulate(&self, variant: usize, streams: Vec<StdRng>, tick: &dyn Fn(u64))
    -> Result<Vec<Self::Record>>;

    /// What [`simulate`](Self::simulate) would give for this stream, from the [`CHECKPOINT`] of a shorter run.
    fn resume(
        &self,
        _variant: usize,
        _stream: StdRng,
        _checkpoint: &[u8],
        _tick: &dyn Fn(u64),
    ) -> Result<Self::Record> {
        bail!("runs of {} cannot be continued", Self::NAME)
    }

    /// Files to keep beside a record, as their extensions and contents.
    fn attachments(_record: &Self::Record) -> Vec<(&'static str, &[u8])> {
        Vec::new()
    }

    /// Printed before the runs start.
    fn briefing(plan: &Self::Plan) -> String;

    /// `runs[variant]` holds the finished runs, which may be none.
    fn findings(plan: &Self::Plan, runs: &[Vec<Run<Self::Record>>]) -> Result<Findings>;
}

/// A run that has finished.
pub struct Run<R> {
    pub id: RunId,
    pub record: R,
}

pub struct Workload {
    pub seed: Seed,
    pub variants: usize,
    /// Of each variant.
    pub runs: usize,
    /// The most runs that one call of [`Experiment::simulate`] takes.
    pub batch: usize,
    /// What one run adds to the progress bar in all.
    pub ticks_per_run: u64,
}
