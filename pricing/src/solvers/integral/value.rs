//! The put's value given its boundary: the European value, and the carry that is earned under the boundary.
//!
//! `V = v + ∫ r e^(−rt) Φ(−d₋) − q S e^(−qt) Φ(−d₊) dt`, with `d±` taken from `S` to `B(1 − t)`.

use std::sync::LazyLock;

use super::boundary::Boundary;
use super::put::Put;
use crate::math::quadrature::gauss_legendre;
use crate::simd::double::{DOUBLES, Doubles, Octet, exp};
use crate::simd::*;

/// The points and the weights of one panel.
static PANEL: LazyLock<[Octet; 2]> = LazyLock::new(|| {
    let rule = gauss_legendre(DOUBLES);
    [std::array::from_fn(|i| rule[i].0), std::array::from_fn(|i| rule[i].1)]
});

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub value: f64,
    /// `S ∂V/∂S`
    pub delta: f64,
    /// `S² ∂²V/∂S²`
    pub gamma: f64,
    /// What the boundary's corrections are worth. They alternate in sign and may cancel by chance, so a share of
    /// their gross worth is added.
    pub boundary_error: f64,
}

/// A put at a spot above its boundary.
#[derive(Clone, Copy)]
pub struct Premium<'a> {
    pub put: Put,
    pub log_spot: f64,
    /// Of the put scaled to `horizon`. Earlier than that it is flat.
    pub boundary: &'a Boundary,
    pub horizon: f64,
    /// What the boundary's depths changed by from the coarser nodes.
    pub corrections: &'a [Octet],
    /// The root of the shortest wait at which the integrand changes. Panels widen geometrically from there.
    pub layer: f64,
}

impl Premium<'_> {
    pub fn integrate(&self, panels: usize) -> Value {
        vectorized!(simd => self.integrate_with(simd, panels))
    }

    #[inline(always)]
    fn integrate_with<S: Simd>(&self, simd: S, panels: usize) -> Value {
        let Self { put, boundary, layer, .. } = *self;
        let (q, above_start) = (put.dividend_yield, self.log_spot - put.log_start());
        let (log_spot, stretch) = (Doubles::splat(simd, self.log_spot), self.horizon.sqrt().recip());
        let span = (1.0 + 1.0 / layer).ln() / panels as f64;
        let (points, weights) = (Doubles::load_array(simd, PANEL[0]), Doubles::load_array(simd, PANEL[1]));
        let [mut value, mut delta, mut gamma, mut net, mut gross] = [Doubles::splat(simd, 0.0); 5];
        for panel in 0..panels {
            // As in a scheme, the time left is (1 − m²)².
            let grown = exp((points + panel as f64) * span) * layer;
            let m = grown - layer;
            let (z, root) = (1.0 - m * m, m * (2.0 - m * m).sqrt());
            let weight = weights * grown * m * z * (4.0 * span);
            let [depth, correction] =
                boundary.scheme.interpolate([&boundary.depths, self.corrections], (z * stretch).min(1.0));
            let exchange = put.exchange(log_spot, depth + above_start, root);
            // r/B − q
            let gain = exp(depth) * put.rate_over_start() - q;
            value += (exchange.strike * put.rate - exchange.asset * q) * weight;
            let worth = exchange.density * gain * correction * weight;
            (net, gross) = (net + worth, gross + worth.abs());
            delta -= (exchange.asset * q + exchange.density * gain) * weight;
            gamma += exchange.density * exchange.steepness.mul_add(gain, q) * weight;
        }
        let european = put.exchange(log_spot, log_spot, Doubles::splat(simd, 1.0));
        Value {
            value: european.strike[0] - european.asset[0] + value.reduce_sum(),
            delta: delta.reduce_sum() - european.asset[0],
            gamma: gamma.reduce_sum() + european.density[0],
            boundary_error: net.reduce_sum().abs() + gross.reduce_sum() / 6.0,
        }
    }
}
