//! The standard normal law, and the lognormal option value built on it.

use std::f64::consts::{PI, SQRT_2};

/// φ(x)
pub fn density(x: f64) -> f64 {
    (-0.5 * x * x).exp() / (2.0 * PI).sqrt()
}

/// Φ(x)
pub fn cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

/// Φ⁻¹(p)
pub fn quantile(p: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * p)
}

/// `E(A − B)⁺` for lognormal `A` and `B` with these means, where `ln(A/B)` has this standard deviation.
/// It is Margrabe's formula, and Black's where one of them is a constant strike.
pub fn exchange_value(receive: f64, pay: f64, deviation: f64) -> f64 {
    if deviation == 0.0 || receive == 0.0 || pay == 0.0 {
        return (receive - pay).max(0.0);
    }
    let d = (receive / pay).ln() / deviation;
    (receive * cdf(d + deviation / 2.0) - pay * cdf(d - deviation / 2.0)).max(0.0)
}
