//! A random linear problem with martingale noise.

use anyhow::Result;
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::Start;
use super::{GaussianNoise, Noise, Problem, input};
use crate::approximation::linalg::{Matrix, Vector, identity};
use crate::approximation::system::System;
use crate::runner::values::{ensure_within, optional_whole, whole};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct Toy {
    /// Of θ, and of w.
    #[serde(deserialize_with = "whole")]
    dimension: usize,
    v_variance: f64,
    w_variance: f64,
    /// Draws the instance, in place of the experiment's seed.
    #[serde(deserialize_with = "optional_whole")]
    pub seed: Option<u64>,
}

impl Default for Toy {
    fn default() -> Self {
        Self { dimension: 10, v_variance: 0.1, w_variance: 0.5, seed: None }
    }
}

impl Toy {
    /// `A₁₁ = RRᵀ + I`, `A₁₂ = Q`, `A₂₁ = QᵀΛ₁`, `A₂₂ = QᵀΛ₀Q` and `b = Az*`, with `Q` orthogonal.
    pub fn draw(&self, random: &mut impl Rng, start: &Start) -> Result<Problem> {
        let size = self.dimension;
        ensure_within("problem.toy.dimension", size, 1..=input::MOST_DIMENSIONS)?;
        let noise = GaussianNoise {
            v_variance: self.v_variance,
            w_variance: Some(self.w_variance),
            multiplicative: true,
        };
        let noise = input::gaussian("problem.toy", noise, true)?;

        let mut uniform =
            |low: f64, columns| Matrix::from_fn(size, columns, |_, _| random.random_range(low..1.0));
        let q = uniform(-1.0, size).qr().compute_Q();
        // These are the eigenvalues of A₂₂, which A9 needs positive.
        let lambda0 = uniform(0.5, 1);
        let (r, lambda1, fixed_point) = (uniform(-1.0, size), uniform(-1.0, 1), uniform(-1.0, 2));

        let a11 = &r * r.transpose() + identity(size);
        let a21 = q.transpose() * lambda1.col(0).as_diagonal();
        let a22 = q.transpose() * lambda0.col(0).as_diagonal() * &q;
        let (theta, w) = (fixed_point.col(0), fixed_point.col(1));
        let b: [Vector; 2] = [&a11 * theta + &q * w, &a21 * theta + &a22 * w];
        Problem::new(System::from_blocks([[a11, q], [a21, a22]], b), Noise::Gaussian(noise), None, start)
    }
}
