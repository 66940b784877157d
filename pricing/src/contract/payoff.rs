//! The payoff of a call or put, `max(±(f(S) − K), 0)`.

use std::sync::Arc;

use super::underlying::{Shape, Underlying};
use crate::Right;
use crate::market::{AssetDynamics, Dynamics};
use crate::simd::Column;

#[derive(Clone, Debug)]
pub struct Payoff {
    pub right: Right,
    /// Never negative.
    pub strike: f64,
    pub underlying: Arc<dyn Underlying>,
}

impl Payoff {
    pub fn shape(&self) -> Shape<'_> {
        self.underlying.shape()
    }

    /// With the strike, like the spots, discounted by this factor.
    pub fn at(&self, spots: &[f64], discount: f64) -> f64 {
        (self.right.sign() * (self.underlying.value(spots) - self.strike * discount)).max(0.0)
    }

    /// On a block of paths, at this strike; see [`Underlying::values`].
    pub fn on_paths(&self, states: &[Column], offsets: &[f32], strike: f32) -> Column {
        let (underlying, sign) = (self.underlying.values(states, offsets), self.right.sign() as f32);
        Column::from_fn(|path| ((underlying[path] - strike) * sign).max(0.0))
    }

    /// `f(S)` with no asset cancelling another.
    pub fn size(&self, spots: &[f64]) -> f64 {
        match self.shape() {
            Shape::Extremum { .. } => self.underlying.value(spots),
            Shape::Basket { .. } | Shape::Other => spots.iter().sum(),
        }
    }

    /// 1 where the payoff rises with the asset, so that the holder receives it, and −1 where the holder pays it.
    pub fn side(&self, asset: usize) -> f64 {
        self.right.sign() * if let Shape::Basket { signs } = self.shape() { signs[asset] } else { 1.0 }
    }

    /// Whether it is known to be convex in the spots. A call on the minimum and a put on the maximum are not.
    pub fn is_convex(&self, market: &Dynamics) -> bool {
        match self.shape() {
            Shape::Extremum { orientation } => market.assets.len() == 1 || orientation == self.right.sign(),
            Shape::Basket { .. } => true,
            Shape::Other => false,
        }
    }

    /// Whether it is known never to pay more than the strike.
    pub fn is_bounded(&self) -> bool {
        self.right == Right::Put
            && match self.shape() {
                Shape::Extremum { .. } => true,
                Shape::Basket { signs } => signs.iter().all(|&sign| sign > 0.0),
                Shape::Other => false,
            }
    }

    /// Whether Jensen's inequality bounds its mean from below, by the payoff at the forwards.
    pub fn is_above_forwards(&self, market: &Dynamics) -> bool {
        self.is_convex(market) && market.assets.iter().all(AssetDynamics::is_traded)
    }

    /// About the standard deviation of the discounted underlying at the maturity, as a share of its size.
    pub fn deviation(&self, market: &Dynamics) -> f64 {
        let time = market.maturity;
        let Shape::Basket { signs } = self.shape() else {
            return market.assets.iter().map(|asset| asset.deviation(time)).fold(0.0, f64::max);
        };
        let forwards = market.assets.iter().map(|asset| asset.spot_without_dividends(time));
        let risks = forwards.clone().zip(signs).zip(&market.assets);
        let risks: Vec<f64> =
            risks.map(|((forward, sign), asset)| sign * asset.deviation(time) * forward).collect();
        market.correlations.variance(&risks).sqrt() / forwards.sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// `ln(strike / f(S))` today, as if every asset had to move alike.
    pub fn log_moneyness(&self, market: &Dynamics) -> f64 {
        let spots = market.spots();
        ((self.strike - self.underlying.value(&spots)) / self.size(&spots)).max(-0.999).ln_1p()
    }
}
