//! Policy gradient with a learnt baseline. Each epoch plays `K` episodes, and the policy ascends the mean of
//!
//! ```text
//! gₖ = Σₜ γᵗ (Gₜ − b(Sₜ)) ∇log π(Aₜ | Sₜ)
//! ```
//!
//! The methods differ only in what `b` minimises. `rollout` plays episodes in plain Rust, `learning` turns
//! them into an update in libtorch, `training` is the loop, and `results` reports on it.

mod architecture;
mod evaluation;
mod learning;
mod policy_file;
mod results;
mod rollout;
mod settings;
mod stored;
mod training;

use anyhow::{Context, Result};
use rand::rngs::StdRng;

use crate::report::Findings;
use crate::runner::{CHECKPOINT, Experiment, Run, Seed, Workload};
pub use evaluation::evaluate;
use settings::Settings;
use training::Checkpoint;

pub struct PolicyGradient {
    settings: Settings,
    plan: stored::Plan,
}

impl PolicyGradient {
    fn train(
        &self,
        variant: usize,
        stream: StdRng,
        checkpoint: Option<Checkpoint>,
        tick: &dyn Fn(u64),
    ) -> Result<stored::Record> {
        let variant = self.plan.variants[variant];
        training::train(&self.settings, &self.plan, variant, stream, checkpoint, tick)
            .with_context(|| variant.to_string())
    }
}

impl Experiment for PolicyGradient {
    const NAME: &'static str = "policy-gradient";
    const LENGTH_KEY: Option<&'static str> = Some("epochs");

    type Settings = Settings;
    type Plan = stored::Plan;
    type Record = stored::Record;

    fn new(settings: &Settings) -> Result<Self> {
        Ok(Self { plan: settings.plan()?, settings: settings.clone() })
    }

    fn workload(&self) -> Workload {
        let Settings { seed, runs, epochs, .. } = self.settings;
        Workload {
            seed: Seed(seed),
            variants: self.plan.variants.len(),
            runs,
            batch: 1,
            ticks_per_run: epochs as u64,
        }
    }

    fn plan(&self) -> &Self::Plan {
        &self.plan
    }

    fn simulate(
        &self,
        variant: usize,
        streams: Vec<StdRng>,
        tick: &dyn Fn(u64),
    ) -> Result<Vec<Self::Record>> {
        streams.into_iter().map(|stream| self.train(variant, stream, None, tick)).collect()
    }

    fn resume(
        &self,
        variant: usize,
        stream: StdRng,
        checkpoint: &[u8],
        tick: &dyn Fn(u64),
    ) -> Result<Self::Record> {
        let checkpoint = postcard::from_bytes(checkpoint)
            .context("it is damaged (delete it, and the run starts afresh)")?;
        self.train(variant, stream, Some(checkpoint), tick)
    }

    fn attachments(record: &Self::Record) -> Vec<(&'static str, &[u8])> {
        vec![(CHECKPOINT, &record.checkpoint), (policy_file::EXTENSION, &record.policy)]
    }

    fn briefing(plan: &Self::Plan) -> String {
        results::briefing(plan)
    }

    fn findings(plan: &Self::Plan, runs: &[Vec<Run<Self::Record>>]) -> Result<Findings> {
        results::findings(plan, runs)
    }
}
