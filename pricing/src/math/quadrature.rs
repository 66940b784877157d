//! Rules for integrals.

use std::f64::consts::PI;

/// Points and weights on [0, 1], by Newton's method on the Legendre polynomial.
pub fn gauss_legendre(count: usize) -> Vec<(f64, f64)> {
    let n = count as f64;
    let point = |i: usize| {
        let (mut x, mut slope) = (-(PI * (i as f64 + 0.75) / (n + 0.5)).cos(), 0.0);
        for _ in 0..6 {
            let (below, value) = (1..count).map(|k| k as f64).fold((1.0, x), |(below, value), k| {
                (value, ((2.0 * k + 1.0) * x * value - k * below) / (k + 1.0))
            });
            slope = n * (x * value - below) / (x * x - 1.0);
            x -= value / slope;
        }
        ((x + 1.0) / 2.0, 1.0 / ((1.0 - x * x) * slope * slope))
    };
    (0..count).map(point).collect()
}
