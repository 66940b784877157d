//! The form of a multilayer perceptron, and its weights as plain numbers.

use rand::RngExt;
use rand::rngs::ChaCha12Rng;
use serde::{Deserialize, Serialize};

use crate::environments::{Shape, Simulator};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Relu,
    /// `x tanh(ln(1 + eˣ))`
    Mish,
}

/// The law of an action, given the outputs of a policy.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    /// The outputs are logits.
    #[default]
    Categorical,
    /// The outputs are the means, and then a `z` for each deviation `softplus(z) + LEAST_DEVIATION`.
    Gaussian,
}

/// Keeps the score of a Gaussian policy bounded.
pub const LEAST_DEVIATION: f32 = 0.01;

#[derive(Clone, Serialize, Deserialize)]
pub struct Architecture {
    /// Of the input, each hidden layer and the output.
    pub widths: Vec<usize>,
    pub silent_inputs: usize,
    pub activation: Activation,
    /// For each hidden layer, the probability that a unit is dropped; or empty.
    pub dropout: Vec<f32>,
    #[serde(default)]
    pub head: Head,
}

/// One affine map: a row of `outputs` numbers for each input, and a last row for the bias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub outputs: usize,
    pub values: Vec<f32>,
}

impl Architecture {
    pub fn new(shape: Shape, hidden: &[usize], outputs: usize, activation: Activation) -> Self {
        let widths = [&[shape.inputs], hidden, &[outputs]].concat();
        Self {
            widths,
            silent_inputs: shape.silent_inputs,
            activation,
            dropout: Vec::new(),
            head: Head::default(),
        }
    }

    pub fn of_policy(
        simulator: &Simulator,
        hidden: &[usize],
        activation: Activation,
        dropout: Vec<f32>,
    ) -> Self {
        let shape = simulator.shape();
        let (head, outputs) = if simulator.is_continuous() {
            (Head::Gaussian, 2 * shape.actions)
        } else {
            (Head::Categorical, shape.actions)
        };
        Self { dropout, head, ..Self::new(shape, hidden, outputs, activation) }
    }

    /// The inputs and outputs of each affine map.
    pub fn layers(&self) -> impl Iterator<Item = (usize, usize)> {
        self.widths.windows(2).map(|pair| (pair[0], pair[1]))
    }

    /// PyTorch's default: uniform on `±1/√inputs`.
    pub fn initial_weights(&self, random: &mut ChaCha12Rng) -> Vec<Weights> {
        let draw = |(index, (inputs, outputs)): (usize, (usize, usize))| {
            let fan_in = if index == 0 { inputs + self.silent_inputs } else { inputs };
            let reach = (fan_in as f32).sqrt().recip();
            let values = (0..(inputs + 1) * outputs).map(|_| random.random_range(-reach..reach)).collect();
            Weights { outputs, values }
        };
        self.layers().enumerate().map(draw).collect()
    }
}
