//! The allowance for exercise between the dates of the timeline.
//!
//! A Bermudan upper bound does not bound an American. But a holder who would stop between two dates can
//! wait for the later one and be paid as if, meanwhile, the assets had paid no dividends and the strike had
//! earned no interest. In the mean that loses nothing, so the Bermudan option on this larger payoff is worth
//! at least the American. `docs/bounds.md` has the proof.

use super::{Payoff, Shape};
use crate::market::{AssetDynamics, Dynamics, PiecewiseConstant};
use crate::math::normal::exchange_value;

/// The payoff `G` for which `g(τ) ≤ E_τ[max(g, G)(end)]` whenever `end − wait ≤ τ ≤ end`, all discounted. It is `g`
/// with the assets and the strike grown by these factors.
pub struct Growths {
    pub assets: Vec<f64>,
    pub strike: f64,
    /// What the assets' growths have been divided by, since the assets drift apart; see [`expected_extreme`].
    pub scatter: f64,
}

impl Growths {
    /// `None` for an underlying of which nothing is known.
    pub fn new(payoff: &Payoff, market: &Dynamics, end: f64, wait: f64) -> Option<Self> {
        let (start, convex) = (end - wait, payoff.is_convex(market));
        let yields = || market.assets.iter().map(|asset| &asset.dividend_yield);
        let linear =
            convex && yields().chain([&market.rate]).all(|rate| rate.range(start, end).0 * wait > -1.0);
        // A leg that the holder receives (side 1) or pays (−1) grows by at most, or at least, e^(yδ) in a wait δ.
        let growth = |side: f64, rate: &PiecewiseConstant| {
            let (least, most) = rate.range(start, end);
            let rate = if side > 0.0 { most } else { least };
            match linear {
                // The chord lies above that and the tangent below. With them the payoff is convex in δ, so the
                // worst wait is none or the whole of it.
                true if side > 0.0 => (rate * wait).exp(),
                true => 1.0 + rate * wait,
                // Otherwise each leg takes its own worst wait.
                false => (side * (side * rate * wait).max(0.0)).exp(),
            }
        };
        let scatter = match payoff.shape() {
            Shape::Other => return None,
            Shape::Extremum { orientation } if !convex && wait > 0.0 => {
                expected_extreme(market, orientation, start, end)
            }
            _ => 1.0,
        };
        let assets = yields().enumerate().map(|(i, q)| growth(payoff.side(i), q) / scatter).collect();
        Some(Self { assets, scatter, strike: growth(-payoff.right.sign(), &market.rate) })
    }
}

/// With `Yᵢ` the assets' mean-one growths over a wait: for a put on the maximum, an upper bound of `E max Y`;
/// for a call on the minimum, a lower bound of `E min Y`.
fn expected_extreme(market: &Dynamics, orientation: f64, start: f64, end: f64) -> f64 {
    let count = market.assets.len();
    let ranges: Vec<[f64; 2]> =
        market.assets.iter().map(|asset| volatility_range(asset, start, end)).collect();
    // The variance of a ratio is convex in both volatilities, so it is largest at the ends of their ranges.
    let apart = |i: usize, j: usize| {
        let rho = market.correlations.between(i, j);
        let variances = ranges[i].iter().flat_map(|a| ranges[j].map(|b| a * a + b * b - 2.0 * rho * a * b));
        if i == j { 0.0 } else { (variances.fold(0.0, f64::max) * (end - start)).sqrt() }
    };
    // max Y ≤ Yᵢ + Σⱼ (Yⱼ − Yᵢ)⁺, and likewise the minimum: exact for two assets. Any few `i` will do.
    let exchanges = |i: usize| -> f64 { (0..count).map(|j| exchange_value(1.0, 1.0, apart(i, j))).sum() };
    let by_pairs = 1.0 + orientation * (0..count.min(8)).map(exchanges).fold(f64::MAX, f64::min);
    // max Y ≤ (Σ Yᵖ)^(1/p) for p ≥ 1 and min Y ≥ the same for p < 0; Jensen's inequality takes the mean inside.
    let largest = ranges.iter().map(|[_, most]| *most).fold(1e-9, f64::max);
    let by_moments = [1.0, 1.3, 1.7].map(|stretch| {
        let p =
            orientation * (stretch * (2.0 * (count as f64).ln() / (end - start)).sqrt() / largest).max(1.0);
        let moments =
            ranges.iter().map(|[_, most]| (p * (p - 1.0) * most * most * (end - start) / 2.0).exp());
        moments.sum::<f64>().powf(1.0 / p)
    });
    (orientation
        * by_moments.into_iter().chain([by_pairs]).map(|bound| orientation * bound).fold(f64::MAX, f64::min))
    .max(1e-9)
}

/// The least and the largest volatility during a wait; where it depends on the spot, within three typical
/// deviations of today's.
fn volatility_range(asset: &AssetDynamics, start: f64, end: f64) -> [f64; 2] {
    if asset.volatility.is_lognormal() {
        let (least, most) = asset.variance.range(start, end);
        return [least.sqrt(), most.sqrt()];
    }
    let spots = (-6..=6).map(|k| asset.spot * (f64::from(k) / 2.0 * asset.deviation(end)).exp());
    let volatilities = spots.flat_map(|spot| [start, end].map(|time| asset.local_volatility(time, spot)));
    volatilities.fold([f64::MAX, 0.0], |[least, most], value| [least.min(value), most.max(value)])
}
