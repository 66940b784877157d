//! From the outputs `z` of the policy's last layer to an action. Each sampler writes `∂log π(action)/∂z`, and
//! returns the weight `c` for which `c ∇log π` is the gradient of the entropy bonus.

use rand::RngExt;
use rand::rngs::ChaCha12Rng;
use rand_distr::StandardNormal;

use crate::policy_gradient::architecture::LEAST_DEVIATION;

/// `π = softmax(z)`, so the slopes are `1_action − π`. The action is its index.
///
/// The bonus is `−p log p` of the sampled action, and `∇(−p log p) = −p (1 + log p) ∇log p`.
pub fn categorical(
    logits: impl Iterator<Item = f32> + Clone,
    slopes: &mut [f32],
    actions: &mut Vec<f32>,
    random: &mut ChaCha12Rng,
) -> f32 {
    let largest = logits.clone().fold(f32::MIN, f32::max);
    slopes.iter_mut().zip(logits).for_each(|(weight, logit)| *weight = (logit - largest).exp());
    let total: f32 = slopes.iter().sum();
    let (threshold, mut cumulative) = (random.random::<f32>() * total, 0.0);
    let reaches = |weight: &f32| {
        cumulative += weight;
        cumulative > threshold
    };
    let action = slopes.iter().position(reaches).unwrap_or(0);
    let probability = std::mem::take(&mut slopes[action]) / total;
    // Summing the other actions keeps 1 − π accurate when π is near 1.
    slopes[action] = -slopes.iter().sum::<f32>();
    slopes.iter_mut().for_each(|slope| *slope /= -total);
    actions.push(action as f32);
    -probability * (1.0 + probability.ln())
}

/// Independent normals `μ + σε`. The first half of `z` is `μ`, and the second gives `σ = softplus(z) + σ_min`.
/// Then `∂log π/∂μ = ε/σ` and `∂log π/∂σ = (ε² − 1)/σ`.
///
/// The bonus is the entropy `Σ log σ`, whose gradient is the mean of `½ Σ (ε² − 1) ∇log π`.
pub fn gaussian(
    outputs: impl Iterator<Item = f32>,
    slopes: &mut [f32],
    actions: &mut Vec<f32>,
    random: &mut ChaCha12Rng,
) -> f32 {
    slopes.iter_mut().zip(outputs).for_each(|(slot, output)| *slot = output);
    let (means, spreads) = slopes.split_at_mut(slopes.len() / 2);
    let mut weight = 0.0;
    for (mean, z) in means.iter_mut().zip(spreads) {
        let deviation = z.max(0.0) + (-z.abs()).exp().ln_1p() + LEAST_DEVIATION;
        let noise: f32 = random.sample(StandardNormal);
        let excess = noise * noise - 1.0;
        actions.push(*mean + deviation * noise);
        (*mean, *z) = (noise / deviation, excess / deviation / (1.0 + (-*z).exp()));
        weight += excess / 2.0;
    }
    weight
}
