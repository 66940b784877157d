//! The law of a basket's payoff at the maturity, and how the value follows it to first order.
//!
//! The discounted payoff is `(Σ aᵢ exp(Xᵢ − ½Σᵢᵢ))⁺` with `X ~ N(0, Σ)`. The market enters through `a` and `Σ` alone,
//! and `∂V/∂Σᵢⱼ = ½aᵢaⱼ ∂²V/∂aᵢ∂aⱼ`. So the deltas and gammas give every other Greek.

use ndarray::Array2;

use crate::Greek;
use crate::contract::{Sensitivities, Vanilla};
use crate::market::Dynamics;

/// Of a volatility or a rate.
const SHIFT: f64 = 1e-7;

/// Its terms are the assets, and last the strike.
#[derive(Clone, Debug)]
pub struct Law {
    /// a: the discounted forwards, negative where the holder pays them, and never quite zero.
    pub amounts: Vec<f64>,
    /// Σ
    pub covariance: Array2<f64>,
}

impl Law {
    pub fn of(option: Vanilla) -> Self {
        let Vanilla { market, payoff, .. } = option;
        let assets = market.assets.iter().enumerate();
        let terms = assets.map(|(i, asset)| (payoff.side(i), asset.spot_without_dividends(market.maturity)));
        let strike = (-payoff.right.sign(), option.discounted_strike(market.maturity));
        let amounts = terms.chain([strike]).map(|(side, size)| side * size.max(1e-100)).collect();
        let (mut covariance, assets) = (volatility_products(market), market.assets.len());
        for (i, j) in (0..assets).flat_map(|i| (0..i).map(move |j| (i, j))) {
            covariance[[i, j]] *= market.correlations.between(i, j);
            covariance[[j, i]] = covariance[[i, j]];
        }
        Self { amounts, covariance }
    }
}

/// `∫σᵢσⱼ` until the maturity, with a last row and column of zeros for the strike.
fn volatility_products(market: &Dynamics) -> Array2<f64> {
    let breaks = market.assets.iter().flat_map(|asset| asset.variance.breaks());
    let mut times: Vec<f64> = breaks.chain([0.0, market.maturity]).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let (mut products, mut deviations) = (Array2::zeros([market.assets.len() + 1; 2]), vec![]);
    for span in times.windows(2) {
        deviations.clear();
        let variances = market.assets.iter().map(|asset| asset.variance.at(span[0]) * (span[1] - span[0]));
        deviations.extend(variances.map(f64::sqrt));
        for (mut row, own) in products.rows_mut().into_iter().zip(&deviations) {
            row.iter_mut().zip(&deviations).for_each(|(product, other)| *product += own * other);
        }
    }
    products
}

/// The value's derivatives in one law.
#[derive(Clone, Debug)]
pub struct Tangent {
    law: Law,
    /// `aᵢ ∂V/∂aᵢ`
    slopes: Vec<f64>,
    /// `aᵢaⱼ ∂²V/∂aᵢ∂aⱼ`
    bends: Array2<f64>,
}

impl Tangent {
    /// `derivatives` has the slopes, and then the bends row by row.
    pub fn new(law: Law, mut derivatives: Vec<f64>) -> Self {
        let bends = derivatives.split_off(law.amounts.len());
        let bends = Array2::from_shape_vec(law.covariance.dim(), bends).expect("there is one for each pair");
        Self { law, slopes: derivatives, bends }
    }

    /// The change of value, to first order, if the option's market has moved a little.
    pub fn change(&self, option: Vanilla) -> f64 {
        let (law, moved) = (&self.law, Law::of(option));
        let by_amount = |i: usize| self.slopes[i] * (moved.amounts[i] / law.amounts[i] - 1.0);
        (0..self.slopes.len()).map(by_amount).sum::<f64>()
            + ((moved.covariance - &law.covariance) * &self.bends).sum() / 2.0
    }

    /// Of the option whose law this is. Each gets the same share of itself as its bias.
    pub fn sensitivities(&self, option: Vanilla, relative_error: f64) -> Sensitivities {
        let (market, count) = (option.market, option.market.assets.len());
        let (spots, products) = (market.spots(), volatility_products(market));
        let greek = |value: f64| Greek { bias: relative_error * value.abs(), ..Greek::sure(value) };
        let list = |of: &dyn Fn(usize) -> f64| (0..count).map(|i| greek(of(i))).collect();
        let matrix = |of: &dyn Fn(usize, usize) -> f64| (0..count).map(|i| list(&|j| of(i, j))).collect();
        let gamma = |i: usize, j: usize| self.bends[[i, j]] / spots[i] / spots[j];
        let slope = |market: Dynamics| self.change(Vanilla { market: &market, ..option }) / SHIFT;
        // As time passes, each amount is discounted less, and today's covariance drops out.
        let mut theta = market.rate.at(0.0) * self.slopes[count];
        for (i, asset) in market.assets.iter().enumerate() {
            theta += asset.dividend_yield.at(0.0) * self.slopes[i];
            for (j, other) in market.assets.iter().enumerate() {
                let product = (asset.variance.at(0.0) * other.variance.at(0.0)).sqrt();
                theta -= market.correlations.between(i, j) * product * self.bends[[i, j]] / 2.0;
            }
        }
        Sensitivities {
            delta: list(&|i| self.slopes[i] / spots[i]),
            gamma: list(&|i| gamma(i, i)),
            vega: list(&|i| slope(market.with_volatility_shifts(|j| if i == j { SHIFT } else { 0.0 }))),
            rho: greek(slope(market.with_carry_shifts(SHIFT, 0.0))),
            theta: greek(theta),
            cross_gamma: matrix(&gamma),
            correlation: matrix(&|i, j| self.bends[[i, j]] * products[[i, j]]),
            ..Sensitivities::default()
        }
    }
}
