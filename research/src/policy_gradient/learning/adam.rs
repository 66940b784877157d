//! Weights with the state of their optimiser, as plain numbers that a checkpoint can hold.
//!
//! Adam (Kingma and Ba, 2015), with PyTorch's defaults and order of operations. `tch` has one, but hides its state.

use serde::{Deserialize, Serialize};
use snell_pricing::simd::vectorized;
use tch::Tensor;

use super::scores::Gradient;
use crate::policy_gradient::architecture::Weights;

/// Of the running means of the gradient and of its square.
const DECAYS: [f64; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;

#[derive(Serialize, Deserialize)]
pub struct Trained {
    pub layers: Vec<Weights>,
    /// For each layer, the two running means.
    moments: Vec<[Vec<f32>; 2]>,
    steps: u32,
}

impl Trained {
    pub fn new(layers: Vec<Weights>) -> Self {
        let moments = layers.iter().map(|layer| [(); 2].map(|()| vec![0.0; layer.values.len()])).collect();
        Self { layers, moments, steps: 0 }
    }

    pub fn descend(&mut self, gradient: &Gradient, learning_rate: f64) {
        self.steps += 1;
        let corrections = DECAYS.map(|decay| 1.0 - decay.powf(self.steps.into()));
        let (size, root) = ((-learning_rate / corrections[0]) as f32, corrections[1].sqrt() as f32);
        let (kept, fresh) = (DECAYS.map(|decay| decay as f32), DECAYS.map(|decay| (1.0 - decay) as f32));
        for ((layer, [means, squares]), part) in self.layers.iter_mut().zip(&mut self.moments).zip(gradient) {
            let mut scratch = vec![0.0f32; layer.values.len()];
            part.copy_data(&mut scratch, layer.values.len());
            vectorized!(_ => for ((mean, square), &slope) in means.iter_mut().zip(squares.iter_mut()).zip(&scratch) {
                *mean = slope.mul_add(fresh[0], *mean * kept[0]);
                *square = (fresh[1] * slope).mul_add(slope, *square * kept[1]);
            });
            // libtorch rounds a square root in its own way, and training magnifies any difference.
            Tensor::from_slice(squares).sqrt_().copy_data(&mut scratch, layer.values.len());
            vectorized!(_ => for ((weight, mean), deviation) in layer.values.iter_mut().zip(&*means).zip(&scratch) {
                *weight += size * mean / (deviation / root + EPSILON);
            });
        }
    }
}
