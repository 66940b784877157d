//! The best estimate of the value, between the bounds.

use std::sync::Arc;

use super::{Limits, Policy, Sampler, Samples};

/// A policy with the samples of both its bounds.
#[derive(Clone)]
pub struct BoundedPolicy {
    pub policy: Arc<Policy>,
    pub sampler: Arc<Sampler>,
    pub samples: Samples,
}

impl Policy {
    /// What exercise at any time would add. A Gaussian walk overshoots a boundary with a variance of a quarter step, so
    /// dates a step apart lose a quarter of a step's carry on each early exercise.
    pub fn extrapolation(&self) -> f64 {
        self.fit.control.summary.early_allowance / 4.0
    }
}

impl Sampler {
    /// From the finest dates to exercise at any time.
    pub fn extrapolation(&self) -> f64 {
        self.policy.extrapolation() * self.allowance_share()
    }

    /// The allowance on the finest dates, as the training paths predict it.
    pub fn allowance(&self) -> f64 {
        self.policy.fit.control.summary.allowance * self.allowance_share()
    }
}

impl BoundedPolicy {
    pub fn price(&self, limits: &Limits, z: f64) -> f64 {
        let (low, high) = self.samples.interval(limits, z);
        // A dual bound beyond the cap says nothing of the value.
        let premium = if high < limits.cap { self.premium() } else { self.sampler.extrapolation() };
        (self.samples.payoffs.mean() + premium).clamp(low, high)
    }

    pub fn width(&self, limits: &Limits, z: f64) -> f64 {
        let (low, high) = self.samples.interval(limits, z);
        high - low
    }

    /// What holding is taken to be worth beyond what the rule earns: half of the rule's own gap, and continuous exercise.
    pub fn premium(&self) -> f64 {
        /// Where exercise is on ties, the dates and the rule together lose about this share of the whole gap.
        const LOST_ON_TIES: f64 = 0.3;
        match self.policy.problem.is_exercised_on_ties && self.samples.gaps.count() > 0 {
            true => LOST_ON_TIES * self.samples.gaps.mean().max(0.0),
            false => self.rule_gap() / 2.0 + self.sampler.extrapolation(),
        }
    }

    /// The part of the duality gap that is the allowance for exercise between dates.
    pub fn allowance(&self) -> f64 {
        match self.samples.gaps.count() {
            0 => self.sampler.allowance(),
            _ => self.samples.gaps.allowances.mean(),
        }
    }

    /// The rest of it.
    pub fn rule_gap(&self) -> f64 {
        (self.samples.gaps.mean() - self.allowance()).max(0.0)
    }
}
