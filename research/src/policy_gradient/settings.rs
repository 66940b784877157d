//! The keys of a configuration, and their checks.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::architecture::{Activation, Architecture};
use super::learning::{LearningRates, Method};
use super::stored::{Plan, Variant};
use crate::environments::{Shape, Simulator, Task};
use crate::runner::values::{ensure_distinct, ensure_within, one_or_more, optional_whole, whole, wholes};

/// Rewards are averaged over at most this many windows of epochs.
const WINDOWS: usize = 200;
/// Steps in an epoch times units in both networks. Each takes about 20 bytes.
const MOST_ACTIVATIONS: usize = 1 << 28;
/// Episodes in an epoch times weights of the policy. Each takes 4 bytes.
const MOST_GRADIENT_ENTRIES: usize = 1 << 30;
const RATE_DECAY: f64 = 0.99;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(default, deserialize_with = "whole")]
    pub(super) seed: u64,
    #[serde(deserialize_with = "whole")]
    pub(super) runs: usize,
    #[serde(deserialize_with = "whole")]
    pub(super) epochs: usize,
    #[serde(default = "default_methods", deserialize_with = "one_or_more")]
    methods: Vec<Method>,
    /// The values of K.
    #[serde(deserialize_with = "wholes")]
    trajectories: Vec<usize>,
    activation: Activation,
    /// Widths of the hidden layers, here and in `baseline`.
    #[serde(deserialize_with = "wholes")]
    policy: Vec<usize>,
    #[serde(default, deserialize_with = "one_or_more")]
    dropout: Vec<f64>,
    #[serde(deserialize_with = "wholes")]
    baseline: Vec<usize>,
    learning_rate: f64,
    /// `learning_rate` by default.
    baseline_learning_rate: Option<f64>,
    #[serde(deserialize_with = "whole")]
    decay_every: usize,
    #[serde(default = "default_discount")]
    pub(super) discount: f64,
    #[serde(default)]
    pub(super) entropy: f64,
    #[serde(default, deserialize_with = "optional_whole")]
    step_limit: Option<u64>,
    #[serde(default = "default_count::<200>", deserialize_with = "whole")]
    pub(super) measure_every: usize,
    #[serde(default = "default_count::<50>", deserialize_with = "whole")]
    pub(super) measure_episodes: usize,
    #[serde(default = "default_count::<100>", deserialize_with = "whole")]
    pub(super) evaluation_episodes: usize,
    environment: Task,
}

fn default_methods() -> Vec<Method> {
    Method::OF_THESIS.into()
}

fn default_discount() -> f64 {
    0.99
}

fn default_count<const N: usize>() -> usize {
    N
}

impl Settings {
    /// Checks every key.
    pub(super) fn plan(&self) -> Result<Plan> {
        self.check_training()?;
        let simulator = self.environment.build()?;
        let shape = simulator.shape();
        ensure!(
            self.step_limit.is_some() || shape.step_limit < Shape::NO_LIMIT,
            "step_limit: missing; this environment sets none, so an episode might never end"
        );
        let step_limit = self.step_limit.map_or(shape.step_limit, |limit| limit as usize);
        ensure_within("step_limit", step_limit, 1..=shape.step_limit)?;
        let variants = self.variants()?;
        Ok(Plan {
            environment: self.environment.clone(),
            step_limit,
            policy: self.checked_policy(&simulator, step_limit)?,
            variants,
            window_ends: self.every(self.epochs.div_ceil(WINDOWS)),
            measured_at: self.every(self.measure_every),
            optimum: self.environment.optimum()?,
        })
    }

    pub(super) fn baseline(&self, shape: Shape) -> Architecture {
        Architecture::new(shape, &self.baseline, 1, self.activation)
    }

    /// Epochs count from 1.
    pub(super) fn learning_rates(&self, epoch: usize) -> LearningRates {
        let decay = RATE_DECAY.powi(((epoch - 1) / self.decay_every) as i32);
        let baseline = self.baseline_learning_rate.unwrap_or(self.learning_rate);
        LearningRates { policy: self.learning_rate * decay, baseline: baseline * decay }
    }

    /// The multiples of `period`, and the last epoch.
    fn every(&self, period: usize) -> Vec<usize> {
        (period..self.epochs).step_by(period).chain([self.epochs]).collect()
    }

    fn check_training(&self) -> Result<()> {
        ensure_within("runs", self.runs, 1..=10_000)?;
        for (key, count, least) in [
            ("epochs", self.epochs, 1),
            ("decay_every", self.decay_every, 1),
            ("measure_every", self.measure_every, 1),
            ("measure_episodes", self.measure_episodes, 2),
            ("evaluation_episodes", self.evaluation_episodes, 1),
        ] {
            ensure_within(key, count, least..=100_000_000)?;
        }
        ensure_within("learning_rate", self.learning_rate, 0.0..=1.0)?;
        ensure_within("baseline_learning_rate", self.baseline_learning_rate.unwrap_or(0.0), 0.0..=1.0)?;
        ensure_within("discount", self.discount, 0.0..=1.0)?;
        ensure_within("entropy", self.entropy, 0.0..=1000.0)
    }

    fn variants(&self) -> Result<Vec<Variant>> {
        ensure!(!self.methods.is_empty(), "methods: name at least one");
        ensure!(!self.trajectories.is_empty(), "trajectories: give at least one number");
        ensure_distinct("methods", &self.methods)?;
        ensure_distinct("trajectories", &self.trajectories)?;
        let mut variants = Vec::new();
        for &trajectories in &self.trajectories {
            ensure_within("trajectories", trajectories, 1..=10_000)?;
            ensure!(
                trajectories > 1 || !self.methods.contains(&Method::Evv),
                "trajectories: evv needs at least 2, since one episode has no variance; or leave it out of `methods`"
            );
            variants.extend(self.methods.iter().map(|&method| Variant { method, trajectories }));
        }
        Ok(variants)
    }

    fn checked_policy(&self, simulator: &Simulator, step_limit: usize) -> Result<Architecture> {
        for (key, widths) in [("policy", &self.policy), ("baseline", &self.baseline)] {
            ensure!(widths.len() <= 16, "{key}: has {} layers, past the limit of 16", widths.len());
            widths.iter().try_for_each(|&width| ensure_within(key, width, 1..=4096))?;
        }
        let (rates, layers) = (self.dropout.len(), self.policy.len());
        ensure!(
            rates == 0 || rates == layers,
            "dropout: needs a probability for each of the policy's {layers} hidden layers, not {rates}; [] means none"
        );
        self.dropout.iter().try_for_each(|&rate| ensure_within("dropout", rate, 0.0..=0.99))?;
        let dropout = self.dropout.iter().map(|&rate| rate as f32).collect();
        let policy = Architecture::of_policy(simulator, &self.policy, self.activation, dropout);
        let units: usize = policy.widths.iter().chain(&self.baseline).sum();
        let weights: usize = policy.layers().map(|(inputs, outputs)| inputs * outputs).sum();
        let most = (MOST_ACTIVATIONS / (units * step_limit)).min(MOST_GRADIENT_ENTRIES / weights);
        ensure!(
            self.trajectories.iter().all(|&count| count <= most),
            "trajectories: with these networks, at most {most} episodes of {step_limit} steps fit in memory"
        );
        Ok(policy)
    }
}
