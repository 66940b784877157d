//! The market as the mathematics needs it: until one maturity, and counted in one contract's unit of money.

mod asset;
mod correlation;
mod nearest_correlation;
mod piecewise;
mod resolution;
mod surface;

pub use asset::{AssetDynamics, snapped};
pub use correlation::{Correlations, eigen};
pub use nearest_correlation::repair_rounding;
pub use piecewise::PiecewiseConstant;
pub use surface::{Forwards, check_surfaces, tabulate};

use crate::SAME_TIME;

/// A rate and correlated assets, from now until the maturity.
#[derive(Clone, Debug)]
pub struct Dynamics {
    /// In years.
    pub maturity: f64,
    /// Forward rates, with no break from the maturity on.
    pub rate: PiecewiseConstant,
    pub assets: Vec<AssetDynamics>,
    pub correlations: Correlations,
    /// The times after now at which any asset pays a dividend, rising.
    pub dividend_times: Vec<f64>,
}

impl Dynamics {
    pub fn new(
        maturity: f64,
        rate: PiecewiseConstant,
        assets: Vec<AssetDynamics>,
        correlations: Correlations,
    ) -> Self {
        let mut dividend_times: Vec<f64> =
            assets.iter().flat_map(|asset| &asset.dividends).map(|d| d.time).collect();
        dividend_times.sort_by(f64::total_cmp);
        dividend_times.dedup();
        Self { maturity, rate, assets, correlations, dividend_times }
    }

    pub fn spots(&self) -> Vec<f64> {
        self.assets.iter().map(|asset| asset.spot).collect()
    }

    pub fn discount(&self, time: f64) -> f64 {
        (-self.rate.integral(time)).exp()
    }

    /// [`AssetDynamics::discounted_forward`] of each asset.
    pub fn discounted_forwards(&self, time: f64) -> Vec<f64> {
        self.assets.iter().map(|asset| asset.discounted_forward(&self.rate, time)).collect()
    }

    /// The root mean square of the log prices' standard deviations from `start` until the maturity.
    pub fn typical_deviation(&self, start: f64) -> f64 {
        let variances = self.assets.iter().map(|asset| asset.variance.between(start, self.maturity));
        (variances.sum::<f64>() / self.assets.len() as f64).max(0.0).sqrt()
    }

    /// The root mean square deviation of the ratio of neighbouring assets, over what it would be if they were independent.
    pub fn relative_deviation(&self) -> f64 {
        let deviation = |asset: usize| self.assets[asset].deviation(self.maturity);
        let (ratios, sums) =
            (1..self.assets.len()).fold((0.0, f64::MIN_POSITIVE), |(ratios, sums), asset| {
                let (a, b, rho) =
                    (deviation(asset - 1), deviation(asset), self.correlations.between(asset - 1, asset));
                (ratios + a * a + b * b - 2.0 * rho * a * b, sums + a * a + b * b)
            });
        (ratios / sums).max(0.0).sqrt()
    }

    /// Whether the log prices are a Gaussian walk.
    pub fn is_gaussian(&self) -> bool {
        self.assets.iter().all(AssetDynamics::is_gaussian)
    }

    /// Whether the state is one Gaussian number.
    pub fn is_gaussian_line(&self) -> bool {
        self.assets.len() == 1 && self.is_gaussian()
    }

    /// Whether a step of any length can be drawn from its exact law.
    pub fn has_exact_steps(&self) -> bool {
        self.assets.iter().all(|asset| asset.volatility.is_lognormal())
    }

    /// The numbers that make a state: a price for each asset, and further factors such as Heston's variance.
    pub fn factors(&self) -> usize {
        self.assets.iter().map(|asset| asset.volatility.factors()).sum()
    }

    /// With each asset's volatility higher by its shift; see [`Volatility::shifted`](crate::Volatility::shifted).
    pub fn with_volatility_shifts(&self, shift_of: impl Fn(usize) -> f64) -> Self {
        let mut market = self.clone();
        for (index, asset) in market.assets.iter_mut().enumerate() {
            asset.shift_volatility(shift_of(index), self.maturity);
        }
        market
    }

    /// With every zero rate higher by `rate`, and every yield by `dividend_yield`. A future's price still has no drift.
    pub fn with_carry_shifts(&self, rate: f64, dividend_yield: f64) -> Self {
        let mut market = Self { rate: self.rate.shifted(rate), ..self.clone() };
        for asset in &mut market.assets {
            asset.dividend_yield = asset.dividend_yield.shifted(dividend_yield + asset.future_share * rate);
        }
        market
    }

    /// As seen at `time`, which becomes now, if the spots are then these. A dividend at that time has been paid.
    pub fn seen_from(&self, time: f64, spots: &[f64]) -> Self {
        let mut assets = self.assets.clone();
        for (asset, &spot) in assets.iter_mut().zip(spots) {
            (asset.spot, asset.dividend_yield) = (spot, asset.dividend_yield.from(time));
            (asset.volatility, asset.variance) =
                (asset.volatility.seen_from(time), asset.variance.from(time));
            asset.implied.iter_mut().for_each(|surface| surface.age += time);
            asset.dividends.iter_mut().for_each(|dividend| dividend.time -= time);
            asset.dividends.retain(|dividend| dividend.time > SAME_TIME);
        }
        Self::new(self.maturity - time, self.rate.from(time), assets, self.correlations.clone())
    }
}
