//! A multilayer perceptron in libtorch, to be differentiated in its weights.

use tch::Tensor;

use crate::policy_gradient::architecture::{Activation, Weights};

pub struct Network {
    /// Each is laid out as [`Weights`].
    pub layers: Vec<Tensor>,
    activation: Activation,
}

/// From rows of `width` entries.
pub fn matrix(entries: &[f32], width: usize) -> Tensor {
    Tensor::from_slice(entries).view([-1, width as i64])
}

/// A layer without its bias: inputs × outputs.
pub fn linear_part(layer: &Tensor) -> Tensor {
    layer.slice(0, 0, -1, 1)
}

impl Network {
    pub fn new(layers: &[Weights], activation: Activation) -> Self {
        let leaf = |weights: &Weights| matrix(&weights.values, weights.outputs).set_requires_grad(true);
        Self { layers: layers.iter().map(leaf).collect(), activation }
    }

    /// A row of outputs for each row of inputs, without dropout.
    pub fn forward(&self, inputs: &Tensor) -> Tensor {
        let affine = |x: &Tensor, layer: &Tensor| layer.get(-1).addmm(x, &linear_part(layer));
        self.layers[1..].iter().fold(affine(inputs, &self.layers[0]), |mut z, layer| match self.activation {
            Activation::Relu => affine(&z.relu_(), layer),
            Activation::Mish => affine(&z.mish(), layer),
        })
    }
}
