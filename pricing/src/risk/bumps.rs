//! The small moves of the market along which first-order Greeks are taken.

use crate::contract::{Sensitivities, Trade};
use crate::market::Dynamics;
use crate::{Greek, Rate, Request, Risk, Volatility};

/// A move of one kind of input. Where the input belongs to an asset, that of every asset moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bump {
    Volatility,
    /// One point of each curve, or one slice of each surface.
    VolatilityBucket(usize),
    Rate,
    RateBucket(usize),
    Yield,
}

impl Bump {
    /// Those that the request's `risk` adds to vega and rho. An input with one bucket needs none of its own.
    pub fn further(request: &Request) -> Vec<Self> {
        let several =
            |risk: Risk, count: usize| 0..if request.risk.contains(&risk) && count > 1 { count } else { 0 };
        let most = request.market.assets.iter().map(|asset| asset.volatility.buckets()).max().unwrap_or(0);
        let volatilities = several(Risk::VegaBuckets, most).map(Self::VolatilityBucket);
        let rates = several(Risk::RhoBuckets, request.market.rate.buckets()).map(Self::RateBucket);
        volatilities.chain(rates).chain(request.risk.contains(&Risk::Yield).then_some(Self::Yield)).collect()
    }

    pub fn moves_volatility(self) -> bool {
        matches!(self, Self::Volatility | Self::VolatilityBucket(_))
    }

    /// Whether it has a Greek for each asset, and not one for all.
    pub fn is_by_asset(self) -> bool {
        !matches!(self, Self::Rate | Self::RateBucket(_))
    }

    /// The move that shifts a log price at the maturity by about one standard deviation.
    pub fn natural_size(self, market: &Dynamics) -> f64 {
        let deviation = market.typical_deviation(0.0).max(1e-4);
        match self.moves_volatility() {
            true => deviation / market.maturity.sqrt(),
            false => (deviation.min(1.0) / market.maturity).min(0.1),
        }
    }

    /// The trade's market after a move of this size.
    pub fn apply(self, request: &Request, trade: &Trade, size: f64) -> Dynamics {
        let requoted = |change: &dyn Fn(&mut crate::Market)| {
            let mut quotes = request.market.clone();
            change(&mut quotes);
            trade.requoted(&request.contract, &quotes).market
        };
        match self {
            Self::Volatility => trade.market.with_volatility_shifts(|_| size),
            Self::Rate => trade.market.with_carry_shifts(size, 0.0),
            Self::Yield => trade.market.with_carry_shifts(0.0, size),
            Self::VolatilityBucket(bucket) => requoted(&|quotes| {
                quotes.assets.iter_mut().for_each(|asset| asset.volatility.shift_bucket(bucket, size));
            }),
            Self::RateBucket(bucket) => requoted(&|quotes| match &mut quotes.rate {
                Rate::Flat(rate) => *rate += size,
                Rate::Curve(points) => points[bucket].value += size,
            }),
        }
    }

    /// Enters its Greeks: one for each asset, or one in all. Buckets come in order.
    pub fn record(self, greeks: Vec<Greek>, sensitivities: &mut Sensitivities) {
        match self {
            Self::Volatility => sensitivities.vega = greeks,
            Self::VolatilityBucket(_) => sensitivities.vega_buckets.push(greeks),
            Self::Rate => sensitivities.rho = greeks[0],
            Self::RateBucket(_) => sensitivities.rho_buckets.push(greeks[0]),
            Self::Yield => (sensitivities.yield_rho, sensitivities.yields) = (greeks[0], greeks),
        }
    }
}

impl Rate {
    /// The points of its curve. A flat rate is one bucket.
    pub(crate) fn buckets(&self) -> usize {
        if let Self::Curve(points) = self { points.len() } else { 1 }
    }
}

impl Volatility {
    /// The points of its curve, or the slices of its surface. Any other volatility is one bucket.
    pub(crate) fn buckets(&self) -> usize {
        match self {
            Self::Curve(points) => points.len(),
            Self::Local(surface) => surface.times.len(),
            Self::Implied(surface) => surface.slices().len(),
            _ => 1,
        }
    }

    fn shift_bucket(&mut self, bucket: usize, shift: f64) {
        match self {
            _ if bucket >= self.buckets() => {}
            Self::Curve(points) => points[bucket].value += shift,
            Self::Local(surface) => {
                std::sync::Arc::make_mut(surface).values[bucket].iter_mut().for_each(|value| *value += shift);
            }
            Self::Implied(surface) => *surface = surface.with_slice_shift(bucket, shift),
            _ => *self = self.shifted(shift),
        }
    }
}
