//! The small-time series for the transition density of `dX = b(X) dt + σ(X) dW`.
//!
//! With `s = ∫ dx/σ` and `g = s⁻¹`, the process `s(X)` has unit noise and the drift `b̄ = (b/σ − σ′/2) ∘ g`. By
//! Girsanov's theorem, its density after a time `Δ` is
//!
//! ```text
//! φ_Δ(y − x) · exp(∫ₓʸ b̄) · Σₖ Δᵏ cₖ(x, y) / k!,    cₖ = (−1)ᵏ E (∫₀¹ ρ̄(x + z(y − x) + √Δ·B_z) dz)ᵏ,
//! ```
//!
//! where `ρ̄ = (b̄² + b̄′)/2` and `B` is a Brownian bridge. Section 1.4.1 of Kaledin (2023) prints `∫ₓʸ b̄` with the
//! opposite sign, which reverses the drift.

use std::f64::consts::{PI, SQRT_2};
use std::sync::LazyLock;

use super::table::Table;
use crate::math::quadrature::gauss_legendre;

/// Points of a table on each side of its centre.
const SIDE: usize = 512;
/// A cut series can fall to zero and below, where `Δ·ρ̄` is large. It is held at this.
const LEAST_SUM: f64 = 1e-3;
/// Points at which a bridge is integrated.
const TIMES: usize = 6;

/// The series of one diffusion and step, cut after `order`.
pub struct Expansion {
    length: f64,
    order: usize,
    pub g: Table,
    pub drift: Table,
    drift_integral: Table,
    potential: Table,
}

impl Expansion {
    /// `s` is 0 at `centre`, and is tabulated as far as `±reach`. `σ` must be positive.
    pub fn new(
        (centre, reach): (f64, f64),
        length: f64,
        order: usize,
        b: impl Fn(f64) -> f64,
        sigma: impl Fn(f64) -> f64,
    ) -> Self {
        let spacing = reach / SIDE as f64;
        // g′ = σ(g), by the midpoint rule.
        let outwards = |dy: f64| {
            let next = |x: &f64| Some(x + dy * sigma(x + dy / 2.0 * sigma(*x)));
            std::iter::successors(Some(centre), next).take(SIDE + 1).collect::<Vec<f64>>()
        };
        let values = outwards(-spacing).into_iter().skip(1).rev().chain(outwards(spacing)).collect();
        let g = Table { first: -reach, spacing, values };
        // σ′ ∘ g is the slope of ln σ ∘ g.
        let sigmas = g.map(|_, x| sigma(x));
        let slopes = sigmas.map(|_, sigma| sigma.ln()).slopes();
        let drift = g.map(|i, x| b(x) / sigmas.values[i] - slopes.values[i] / 2.0);
        let potential = drift.slopes().map(|i, slope| (drift.values[i].powi(2) + slope) / 2.0);
        Self { length, order, g, drift_integral: drift.integral(), drift, potential }
    }

    /// `ln pⁿ(y | x)` of `s(X)`.
    pub fn log_density(&self, x: f64, y: f64) -> f64 {
        let normal = -(y - x).powi(2) / (2.0 * self.length) - (2.0 * PI * self.length).ln() / 2.0;
        normal + self.drift_integral.at(y) - self.drift_integral.at(x) + self.series(x, y).max(LEAST_SUM).ln()
    }

    /// `Σ Δᵏ cₖ / k!`, as the mean over bridges of the exponential's Taylor polynomial.
    fn series(&self, x: f64, y: f64) -> f64 {
        let (Cubature { times, bridges }, root) = (&*CUBATURE, self.length.sqrt());
        let along = |bridge: &[f64; TIMES]| {
            let terms = times.iter().zip(bridge).map(|(time, height)| {
                let (place, blur) = (x + time.z * (y - x) + root * height, root * time.rest);
                time.weight * (self.potential.at(place - blur) + self.potential.at(place + blur)) / 2.0
            });
            -self.length * terms.sum::<f64>()
        };
        let taylor =
            |exponent: f64| (1..=self.order).rev().fold(1.0, |sum, k| 1.0 + sum * exponent / k as f64);
        bridges.iter().map(|(chance, bridge)| chance * taylor(along(bridge))).sum()
    }
}

/// `B_z = Σⱼ ξⱼ √2 sin(jπz)/(jπ)`. The first three `ξ` take Gauss–Hermite's three points each; they hold 99.8% of
/// the variance of `∫B`. The others only blur `ρ̄`.
struct Cubature {
    times: [Time; TIMES],
    /// Each with its probability.
    bridges: Vec<(f64, [f64; TIMES])>,
}

struct Time {
    z: f64,
    weight: f64,
    /// The standard deviation that the other modes give `B_z`.
    rest: f64,
}

static CUBATURE: LazyLock<Cubature> = LazyLock::new(|| {
    let mode = |j: usize, z: f64| SQRT_2 * (j as f64 * PI * z).sin() / (j as f64 * PI);
    let rule = gauss_legendre(TIMES);
    let times = std::array::from_fn(|i| {
        let (z, weight) = rule[i];
        Time { z, weight, rest: (z * (1.0 - z) - (1..=3).map(|j| mode(j, z).powi(2)).sum::<f64>()).sqrt() }
    });
    let hermite = [(1.0 / 6.0, -3f64.sqrt()), (2.0 / 3.0, 0.0), (1.0 / 6.0, 3f64.sqrt())];
    let bridge = |index: usize| {
        let draws = [index % 3, index / 3 % 3, index / 9].map(|point| hermite[point]);
        let height = |i: usize| (1..).zip(draws).map(|(j, (_, xi))| xi * mode(j, rule[i].0)).sum();
        (draws.iter().map(|(chance, _)| chance).product(), std::array::from_fn(height))
    };
    Cubature { times, bridges: (0..27).map(bridge).collect() }
});

#[cfg(test)]
mod tests {
    use super::*;

    /// `X = e^(σY)`, where `dY = −κY dt + dW` has a normal density. The largest relative error of the density, within
    /// three deviations of the mean, for an order and a sign of `∫ₓʸ b̄`.
    fn error(order: usize, sign: f64) -> f64 {
        let (kappa, sigma, length, x) = (1.5f64, 0.3, 0.25, 1.5);
        let b = |x: f64| (sigma * sigma / 2.0 - kappa * x.ln()) * x;
        let series = Expansion::new((1.0, 5.0), length, order, b, |x| sigma * x);
        assert!((series.g.at(x) / (sigma * x).exp() - 1.0).abs() < 1e-5);
        let (mean, variance) =
            (x * (-kappa * length).exp(), -(-2.0 * kappa * length).exp_m1() / (2.0 * kappa));
        let errors = (-30..=30).map(|tenths| {
            let z = f64::from(tenths) / 10.0;
            let y = mean + z * variance.sqrt();
            let flip = (sign - 1.0) * (series.drift_integral.at(y) - series.drift_integral.at(x));
            (series.log_density(x, y) + flip + z * z / 2.0 + (2.0 * PI * variance).ln() / 2.0).exp_m1().abs()
        });
        errors.fold(0.0, f64::max)
    }

    #[test]
    fn the_error_falls_as_the_order_rises() {
        let errors: Vec<f64> = (0..=6).map(|order| error(order, 1.0)).collect();
        assert!(errors.windows(2).all(|pair| pair[1] < 0.75 * pair[0]), "{errors:?}");
        assert!(errors[0] > 0.1 && errors[6] < 5e-4, "{errors:?}");
    }

    #[test]
    fn the_printed_sign_is_wrong_at_every_order() {
        assert!((0..=6).all(|order| error(order, -1.0) > 1.0));
    }
}
