//! What is written to disk. Every later release must read it: add only fields that have a default.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::architecture::Architecture;
use super::learning::Method;
use crate::environments::Task;

/// Everything that is known before a run, and all that playing a saved policy needs. Epochs count from 1.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub environment: Task,
    pub step_limit: usize,
    pub policy: Architecture,
    pub variants: Vec<Variant>,
    /// The last epoch of each window over which rewards are averaged.
    pub window_ends: Vec<usize>,
    /// The epochs after which gradient variance is measured.
    pub measured_at: Vec<usize>,
    /// A 95% interval for the best expected reward.
    pub optimum: Option<(f64, f64)>,
}

impl Plan {
    /// Those at which a window ends or the variance is measured.
    pub fn recorded_epochs(&self) -> BTreeSet<usize> {
        self.window_ends.iter().chain(&self.measured_at).copied().collect()
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Variant {
    pub method: Method,
    /// K, the episodes in an epoch.
    pub trajectories: usize,
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, K = {}", self.method, self.trajectories)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// For each window, the mean of its episodes' total rewards and the mean of their squares.
    pub reward_moments: Vec<[f64; 2]>,
    /// For each window, the mean square of its epochs' mean rewards. Format 1 lacks this and the next two.
    #[serde(default)]
    pub epoch_reward_squares: Vec<f64>,
    /// `transitions` and `cpu_seconds` as they stood at the end of each window.
    #[serde(default)]
    pub window_transitions: Vec<u64>,
    #[serde(default)]
    pub window_cpu_seconds: Vec<f64>,
    /// At each of `Plan::measured_at`.
    pub variances: Vec<GradientVariance>,
    /// Played in training.
    pub transitions: u64,
    /// Spent on those transitions and their updates, and not on measuring.
    pub cpu_seconds: f64,
    /// The last policy's mean reward on fresh episodes.
    pub policy_value: f64,
    /// That policy, which goes to a file of its own, as the checkpoint does.
    #[serde(skip)]
    pub policy: Vec<u8>,
    #[serde(skip)]
    pub checkpoint: Vec<u8>,
}

/// `mean ‖g‖² − ‖mean g‖²` over the same fresh episodes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct GradientVariance {
    pub with_baseline: f64,
    pub without_baseline: f64,
}
