//! How good a value function `Φθ` is, in the norm of the behaviour policy's stationary law `D`.
//!
//! ```text
//! value error = ‖Φθ − v‖²                      v = r + Pv, the target policy's true value
//! projected Bellman error = ‖Π(r + PΦθ − Φθ)‖² = ‖Π(I − P)Φ(θ − θ*)‖²
//! ```
//!
//! `P` includes the discount, and `Π` projects on the features. With `√D Φ = QR`, `‖Πx‖ = ‖Qᵀ√D x‖`, so nothing
//! is inverted but `I − P`, and an error costs one product with a square matrix of the features' size.

use faer::ColRef;
use faer::linalg::solvers::Solve;

use crate::approximation::linalg::{Matrix, Vector, identity};

/// A longer expected episode, in discounted steps, is taken to be endless.
const LONGEST_HORIZON: f64 = 1e10;

#[derive(Clone)]
pub struct ValueErrors {
    /// `Qᵀ√D (I − P)Φ`
    bellman: Matrix,
    /// `R`
    features: Matrix,
    /// `Qᵀ√D v`, and the error `‖v − Πv‖²` that no θ removes. `None` where `v` does not exist: without a discount,
    /// the target policy may never end its episode.
    truth: Option<(Vector, f64)>,
}

impl ValueErrors {
    /// Each argument has a row for each state that the behaviour policy keeps visiting.
    pub fn new(features: &Matrix, shares: &Vector, kernel: &Matrix, rewards: &Vector) -> Self {
        let roots: Vector = shares.iter().map(|share| share.sqrt()).collect();
        let (weighted, resolvent) = (roots.as_diagonal() * features, identity(shares.nrows()) - kernel);
        let q = weighted.qr().compute_thin_Q();
        let factors = resolvent.partial_piv_lu();
        let ends =
            factors.solve(Vector::ones(shares.nrows())).iter().all(|steps| steps.abs() < LONGEST_HORIZON);
        let truth = ends.then(|| {
            let values = roots.as_diagonal() * factors.solve(rewards);
            let projected = q.transpose() * &values;
            let floor = (values - &q * &projected).squared_norm_l2();
            (projected, floor)
        });
        Self {
            bellman: q.transpose() * (roots.as_diagonal() * (resolvent * features)),
            features: q.transpose() * weighted,
            truth,
        }
    }

    /// `deviation` is `θ − θ*`.
    pub fn bellman_error(&self, deviation: ColRef<f64>) -> f64 {
        (&self.bellman * deviation).squared_norm_l2()
    }

    pub fn value_error(&self, theta: &Vector) -> Option<f64> {
        self.truth
            .as_ref()
            .map(|(projected, floor)| (&self.features * theta - projected).squared_norm_l2() + floor)
    }
}
