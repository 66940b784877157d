//! Turns a batch of episodes into one step of Adam for the policy and its baseline.

mod adam;
mod method;
mod network;
mod scores;
#[cfg(test)]
mod tests;
mod variance;

use rand::rngs::ChaCha12Rng;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::architecture::{Activation, Architecture, Weights};
use super::rollout::Batch;
use adam::Trained;
pub use method::Method;
use network::Network;
use scores::{Gradient, Scores};
pub use variance::RunningVariance;

#[derive(Serialize, Deserialize)]
pub struct Learner {
    method: Method,
    policy: Trained,
    /// REINFORCE has none.
    baseline: Option<Trained>,
    /// Of the baseline.
    activation: Activation,
    discount: f64,
    entropy: f64,
}

/// The step sizes of one epoch.
#[derive(Clone, Copy)]
pub struct LearningRates {
    pub policy: f64,
    pub baseline: f64,
}

/// A batch as tensors. Each vector has an entry for each transition.
struct Experience {
    scores: Scores,
    /// `γᵗ`
    discounts: Tensor,
    /// `Gₜ`
    returns: Tensor,
    /// The network `b`, and `b(Sₜ)` with its graph.
    baseline: Option<(Network, Tensor)>,
    /// `Gₜ − b(Sₜ)`
    advantages: Tensor,
}

/// Readies libtorch and the allocator for training on this thread.
pub fn prepare_thread() {
    // Runs are what goes in parallel, and sums then do not depend on the number of cores.
    tch::set_num_threads(1);
    // glibc hands freed memory back to the system past twice the largest block that it has freed, so each epoch
    // would fault its tensors in again. Freeing one block just under its cap of 32 MiB lifts that threshold.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
}

impl Learner {
    /// Draws the weights from `random`, since libtorch's generator is shared by all threads.
    pub fn new(
        method: Method,
        policy: &Architecture,
        baseline: &Architecture,
        discount: f64,
        entropy: f64,
        random: &mut ChaCha12Rng,
    ) -> Self {
        Self {
            method,
            policy: Trained::new(policy.initial_weights(random)),
            baseline: (method != Method::Reinforce).then(|| Trained::new(baseline.initial_weights(random))),
            activation: baseline.activation,
            discount,
            entropy,
        }
    }

    pub fn policy_weights(&self) -> &[Weights] {
        &self.policy.layers
    }

    /// Both networks step from where they stand now.
    pub fn update(&mut self, batch: &Batch, rates: LearningRates) {
        let (of_policy, of_baseline) = self.gradients(batch);
        self.policy.descend(&of_policy, rates.policy);
        if let Some((baseline, gradient)) = self.baseline.as_mut().zip(of_baseline) {
            baseline.descend(&gradient, rates.baseline);
        }
    }

    /// For a batch of one episode: its `g`, and its `g` with `b = 0`.
    pub fn with_and_without_baseline(&self, episode: &Batch) -> [Gradient; 2] {
        let Experience { scores, discounts, returns, advantages, .. } =
            tch::no_grad(|| self.experience(episode));
        [advantages, returns].map(|weights| scores.combine(&(&discounts * weights)))
    }

    /// `−ḡ` in the policy's weights, and `∇V` in the baseline's.
    fn gradients(&self, batch: &Batch) -> (Gradient, Option<Gradient>) {
        let (experience, episodes) = (self.experience(batch), batch.lengths.len() as f64);
        let mut weights = &experience.discounts * &experience.advantages;
        if self.entropy > 0.0 {
            weights += Tensor::from_slice(&batch.entropy_weights) * self.entropy;
        }
        let of_baseline = experience.baseline.as_ref().map(|(network, values)| {
            // Linear in b, with the gradient of V.
            let mut objective = values.dot(&self.method.objective_slopes(&experience));
            if self.method == Method::A2cPadded && batch.padding() > 0 {
                let at_zero = network.forward(&experience.scores.observations().narrow(0, 0, 1).zeros_like());
                objective += at_zero.square().sum(None) * (batch.padding() as f64 / episodes);
            }
            Tensor::run_backward(&[objective], &network.layers, false, false)
        });
        (experience.scores.combine(&(weights / -episodes)), of_baseline)
    }

    fn experience(&self, batch: &Batch) -> Experience {
        let scores = Scores::new(&self.policy.layers, batch);
        let returns = Tensor::from_slice(&batch.returns(self.discount));
        let baseline = self.baseline.as_ref().map(|baseline| {
            let network = Network::new(&baseline.layers, self.activation);
            let values = network.forward(&scores.observations()).view(-1);
            (network, values)
        });
        let advantages = baseline
            .as_ref()
            .map_or_else(|| returns.shallow_clone(), |(_, values)| &returns - values.detach());
        Experience {
            scores,
            discounts: Tensor::from_slice(&batch.discounts(self.discount)),
            returns,
            baseline,
            advantages,
        }
    }
}
