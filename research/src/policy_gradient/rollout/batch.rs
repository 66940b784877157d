//! Episodes laid end to end, with a row for each transition.

use crate::policy_gradient::architecture::Architecture;

pub struct Batch {
    /// Of each episode.
    pub lengths: Vec<usize>,
    pub rewards: Vec<f64>,
    /// The `cₜ` for which `cₜ ∇log πₜ` is the gradient of the entropy bonus.
    pub entropy_weights: Vec<f32>,
    /// For each affine map of the policy. The first one's inputs are the observations.
    pub tapes: Vec<Tape>,
}

/// What one affine map `z = xW` met.
pub struct Tape {
    /// Rows of `input_width`: `x`, which ends in a 1 for the bias.
    pub inputs: Vec<f32>,
    pub input_width: usize,
    /// Rows of `output_width`: each hidden unit's derivative in its `z`, or for the last map `∂log π/∂z`.
    pub slopes: Vec<f32>,
    pub output_width: usize,
}

impl Batch {
    pub(super) fn new(architecture: &Architecture) -> Self {
        let tape = |(inputs, output_width)| Tape {
            inputs: Vec::new(),
            input_width: inputs + 1,
            slopes: Vec::new(),
            output_width,
        };
        let tapes = architecture.layers().map(tape).collect();
        Self { lengths: Vec::new(), rewards: Vec::new(), entropy_weights: Vec::new(), tapes }
    }

    pub(super) fn clear(&mut self) {
        self.lengths.clear();
        self.rewards.clear();
        self.entropy_weights.clear();
        for tape in &mut self.tapes {
            tape.inputs.clear();
            tape.slopes.clear();
        }
    }

    /// Lays end to end episodes that were played side by side. `owners` has the episode of each row.
    pub(super) fn sort_by_episode(&mut self, owners: &[usize]) {
        let mut order: Vec<usize> = (0..owners.len()).collect();
        order.sort_by_key(|&row| owners[row]);
        self.lengths = order.chunk_by(|&a, &b| owners[a] == owners[b]).map(<[usize]>::len).collect();
        reorder(&mut self.rewards, 1, &order);
        reorder(&mut self.entropy_weights, 1, &order);
        for tape in &mut self.tapes {
            reorder(&mut tape.inputs, tape.input_width, &order);
            reorder(&mut tape.slopes, tape.output_width, &order);
        }
    }

    /// The steps that would make every episode as long as the longest.
    pub fn padding(&self) -> usize {
        self.lengths.iter().max().map_or(0, |longest| longest * self.lengths.len() - self.rewards.len())
    }

    /// The rewards of each episode.
    fn episodes(&self) -> impl Iterator<Item = &[f64]> {
        self.lengths.iter().scan(&self.rewards[..], |rest, &length| rest.split_off(..length))
    }

    /// The undiscounted reward of each episode.
    pub fn totals(&self) -> impl Iterator<Item = f64> {
        self.episodes().map(|rewards| rewards.iter().sum())
    }

    /// `Gₜ = Rₜ + γ Gₜ₊₁`, to the end of each episode.
    pub fn returns(&self, discount: f64) -> Vec<f32> {
        let mut returns = Vec::with_capacity(self.rewards.len());
        for rewards in self.episodes() {
            let (start, mut later) = (returns.len(), 0.0);
            for reward in rewards.iter().rev() {
                later = reward + discount * later;
                returns.push(later as f32);
            }
            returns[start..].reverse();
        }
        returns
    }

    /// `γᵗ`, with `t` from 0 in each episode.
    pub fn discounts(&self, discount: f64) -> Vec<f32> {
        let powers = std::iter::successors(Some(1.0), |power| Some(power * discount));
        self.lengths
            .iter()
            .flat_map(|&length| powers.clone().take(length))
            .map(|power| power as f32)
            .collect()
    }
}

impl Tape {
    /// A new row of inputs, less its final 1.
    pub(super) fn push_input(&mut self) -> &mut [f32] {
        let width = self.input_width;
        &mut push_row(&mut self.inputs, width)[..width - 1]
    }

    pub(super) fn push_slopes(&mut self) -> &mut [f32] {
        push_row(&mut self.slopes, self.output_width)
    }

    pub(super) fn last_input(&self) -> &[f32] {
        &self.inputs[self.inputs.len() - self.input_width..]
    }
}

fn reorder<T: Copy>(rows: &mut Vec<T>, width: usize, order: &[usize]) {
    *rows = order.iter().map(|row| &rows[row * width..][..width]).collect::<Vec<_>>().concat();
}

/// Appends ones.
fn push_row(rows: &mut Vec<f32>, width: usize) -> &mut [f32] {
    let start = rows.len();
    rows.resize(start + width, 1.0);
    &mut rows[start..]
}
