//! Every transition's score `∇log πₜ`, in factored form.
//!
//! In the weights of a layer `z = xW` the score is the outer product `xₜ δₜᵀ`, where `δₜ = ∂log πₜ/∂z`. One
//! backward pass gives every `δₜ`. Sums of scores, and inner products with them, are then matrix products.

use tch::{Kind, Tensor};

use super::network::{linear_part, matrix};
use crate::policy_gradient::architecture::Weights;
use crate::policy_gradient::rollout::{Batch, Tape};

/// The fixed cost of libtorch's calls for one episode and layer, in multiply-adds.
const CALL_COST: usize = 500_000;

/// A tensor for each layer of a network.
pub type Gradient = Vec<Tensor>;

#[derive(Clone, Copy, PartialEq)]
pub enum Centring {
    OnZero,
    OnMean,
}

pub struct Scores {
    layers: Vec<Factors>,
    /// Of each episode.
    lengths: Vec<i64>,
    /// Whether the episodes are so short that all pairs of transitions cost less than a few calls for each.
    is_small: bool,
}

/// A row for each transition.
struct Factors {
    inputs: Tensor,
    deltas: Tensor,
}

impl Scores {
    pub fn new(policy: &[Weights], batch: &Batch) -> Self {
        let factors = |tape: &Tape| Factors {
            inputs: matrix(&tape.inputs, tape.input_width),
            deltas: matrix(&tape.slopes, tape.output_width),
        };
        let mut layers: Vec<_> = batch.tapes.iter().map(factors).collect();
        for above in (1..layers.len()).rev() {
            let weights = matrix(&policy[above].values, policy[above].outputs);
            let pulled_back = layers[above].deltas.mm(&linear_part(&weights).tr());
            layers[above - 1].deltas *= pulled_back;
        }
        let cost_of_pair: usize = batch.tapes.iter().map(|tape| tape.input_width + tape.output_width).sum();
        let is_small =
            batch.rewards.len().pow(2) * cost_of_pair < batch.lengths.len() * layers.len() * CALL_COST;
        Self { layers, lengths: batch.lengths.iter().map(|&length| length as i64).collect(), is_small }
    }

    pub fn episodes(&self) -> usize {
        self.lengths.len()
    }

    pub fn observations(&self) -> Tensor {
        self.layers[0].inputs.slice(1, 0, -1, 1)
    }

    /// `Σₜ cₜ ∇log πₜ` over the whole batch.
    pub fn combine(&self, weights: &Tensor) -> Gradient {
        let weights = weights.unsqueeze(1);
        self.layers.iter().map(|layer| layer.combine(&weights)).collect()
    }

    /// `⟨gₖ, ∇log πₜ⟩` for each transition `t`, where `gₖ = Σ cₛ ∇log πₛ` over the episode that holds it.
    /// [`Centring::OnMean`] puts `gₖ − ḡ` for `gₖ`.
    pub fn alignments(&self, weights: &Tensor, centring: Centring) -> Tensor {
        if self.is_small {
            self.alignments_by_pairs(weights, centring)
        } else {
            self.alignments_by_episodes(weights, centring)
        }
    }

    fn alignments_by_episodes(&self, weights: &Tensor, centring: Centring) -> Tensor {
        let split = |rows: &Tensor| rows.split_with_sizes(&self.lengths, 0);
        let weights = split(&weights.unsqueeze(1));
        let of_layer = |layer: &Factors| {
            let pieces = split(&layer.inputs).into_iter().zip(split(&layer.deltas));
            let episodes: Vec<_> = pieces.map(|(inputs, deltas)| Factors { inputs, deltas }).collect();
            let mut gradients: Vec<_> =
                episodes.iter().zip(&weights).map(|(episode, weights)| episode.combine(weights)).collect();
            if centring == Centring::OnMean {
                let mean = gradients.iter().sum::<Tensor>() / self.episodes() as f64;
                gradients.iter_mut().for_each(|gradient| *gradient -= &mean);
            }
            let products: Vec<_> = episodes
                .iter()
                .zip(&gradients)
                .map(|(episode, gradient)| episode.project(gradient))
                .collect();
            Tensor::cat(&products, 0)
        };
        self.layers.iter().map(of_layer).sum()
    }

    /// From `⟨∇log πₛ, ∇log πₜ⟩ = Σ_layers ⟨xₛ, xₜ⟩ ⟨δₛ, δₜ⟩`.
    fn alignments_by_pairs(&self, weights: &Tensor, centring: Centring) -> Tensor {
        let gram = |rows: &Tensor| rows.mm(&rows.tr());
        let products: Tensor =
            self.layers.iter().map(|layer| gram(&layer.inputs) * gram(&layer.deltas)).sum();
        let episode = Tensor::repeat_interleave(&Tensor::from_slice(&self.lengths), None);
        let mut shares = episode.unsqueeze(1).eq_tensor(&episode).to_kind(Kind::Float);
        if centring == Centring::OnMean {
            shares -= 1.0 / self.episodes() as f64;
        }
        (products * shares).mv(weights)
    }
}

/// Both products scale or sum the narrower factor, which spares a pass over the wider one.
impl Factors {
    fn has_fewer_inputs(&self) -> bool {
        self.inputs.size()[1] < self.deltas.size()[1]
    }

    /// `Σₜ cₜ xₜ δₜᵀ`, for a column `c`.
    fn combine(&self, weights: &Tensor) -> Tensor {
        if self.has_fewer_inputs() {
            (&self.inputs * weights).tr().mm(&self.deltas)
        } else {
            self.inputs.tr().mm(&(&self.deltas * weights))
        }
    }

    /// `⟨G, xₜ δₜᵀ⟩ = xₜᵀ G δₜ` for each `t`.
    fn project(&self, gradient: &Tensor) -> Tensor {
        let (mut terms, other) = if self.has_fewer_inputs() {
            (self.deltas.mm(&gradient.tr()), &self.inputs)
        } else {
            (self.inputs.mm(gradient), &self.deltas)
        };
        terms *= other;
        terms.sum_dim_intlist(1, false, None)
    }
}
