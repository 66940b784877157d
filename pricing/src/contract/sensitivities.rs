//! A trade's derivatives, and how they become the Greeks of the market's assets.

use super::Trade;
use crate::market::AssetDynamics;
use crate::{Greek, Greeks, Market, Request, Risk};

/// Derivatives of a trade's value, in its unit of money. Lists are by the trade's assets. Each holds the quoted
/// volatilities and the forward rates still, as functions of the spot and of calendar time.
#[derive(Clone, Debug, Default)]
pub struct Sensitivities {
    pub delta: Vec<Greek>,
    pub gamma: Vec<Greek>,
    /// Along `Dynamics::with_volatility_shifts`.
    pub vega: Vec<Greek>,
    pub rho: Greek,
    /// As time passes, a year.
    pub theta: Greek,
    /// To the dividend yield. Read only where [`Trade::is_geometric_mean`].
    pub yield_rho: Greek,
    /// The rest are for the request's `risk`. An entry that is left out is zero, and the diagonals are not read.
    pub cross_gamma: Vec<Vec<Greek>>,
    pub correlation: Vec<Vec<Greek>>,
    pub yields: Vec<Greek>,
    /// By bucket, and then by asset. The only bucket of an input is its parallel Greek, and is not read.
    pub vega_buckets: Vec<Vec<Greek>>,
    pub rho_buckets: Vec<Greek>,
}

fn entry(list: &[Greek], index: usize) -> Greek {
    list.get(index).copied().unwrap_or_default()
}

fn cell(rows: &[Vec<Greek>], row: usize, column: usize) -> Greek {
    rows.get(row).map_or(Greek::default(), |row| entry(row, column))
}

/// The derivatives by the market's assets, in the trade's unit.
trait Chain {
    fn delta(&self, i: usize) -> Greek;
    fn gamma(&self, i: usize, j: usize) -> Greek;
    fn vega(&self, i: usize) -> Greek;
    fn vega_bucket(&self, i: usize, bucket: usize) -> Greek;
    fn by_yield(&self, i: usize) -> Greek;
    /// Of two different assets.
    fn correlation(&self, i: usize, j: usize) -> Greek;
}

impl Trade {
    /// The chain rule, from the trade to the request that it was made of.
    pub fn greeks(&self, request: &Request, of_trade: &Sensitivities) -> Greeks {
        let (market, count) = (&request.market, request.market.assets.len());
        let chain: &dyn Chain = match self.is_geometric_mean() {
            true => &GeometricMean::new(self, market, of_trade),
            false => &Holdings { trade: self, of_trade },
        };
        let list = |count: usize, greek: &dyn Fn(usize) -> Greek| -> Vec<Greek> {
            (0..count).map(|index| greek(index).times(self.money())).collect()
        };
        let matrix = |greek: &dyn Fn(usize, usize) -> Greek| {
            (0..count).map(|i| list(count, &|j| greek(i, j))).collect()
        };
        let buckets = |count: usize, parallel: Greek, bucket: &dyn Fn(usize) -> Greek| {
            list(count, &|index| if count == 1 { parallel } else { bucket(index) })
        };
        let vega_buckets = |i: usize| {
            buckets(market.assets[i].volatility.buckets(), chain.vega(i), &|k| chain.vega_bucket(i, k))
        };
        let wants = |risk: Risk| request.risk.contains(&risk);
        Greeks {
            delta: list(count, &|i| chain.delta(i)),
            gamma: list(count, &|i| chain.gamma(i, i)),
            vega: list(count, &|i| chain.vega(i)),
            rho: of_trade.rho.times(self.money()),
            theta: of_trade.theta.times(self.money()),
            cross_gamma: wants(Risk::CrossGamma).then(|| matrix(&|i, j| chain.gamma(i, j))),
            correlation: wants(Risk::Correlation)
                .then(|| matrix(&|i, j| if i == j { Greek::default() } else { chain.correlation(i, j) })),
            vega_buckets: wants(Risk::VegaBuckets).then(|| (0..count).map(vega_buckets).collect()),
            rho_buckets: wants(Risk::RhoBuckets)
                .then(|| buckets(market.rate.buckets(), of_trade.rho, &|k| entry(&of_trade.rho_buckets, k))),
            dividend_yield: wants(Risk::Yield).then(|| {
                list(count, &|i| if market.assets[i].future { Greek::default() } else { chain.by_yield(i) })
            }),
        }
    }
}

/// Each of the trade's assets is so much of one of the market's.
struct Holdings<'a> {
    trade: &'a Trade,
    of_trade: &'a Sensitivities,
}

impl Holdings<'_> {
    /// A Greek by the trade's asset for the market's `i`, which is zero where the trade has none.
    fn of(&self, i: usize, greek: impl Fn(usize) -> Greek) -> Greek {
        self.trade.sources.binary_search(&i).map_or(Greek::default(), greek)
    }

    fn per_price(&self, asset: usize) -> f64 {
        1.0 / self.trade.market.assets[asset].price_unit
    }
}

impl Chain for Holdings<'_> {
    fn delta(&self, i: usize) -> Greek {
        self.of(i, |k| self.of_trade.delta[k].times(self.per_price(k)))
    }

    fn gamma(&self, i: usize, j: usize) -> Greek {
        let gamma =
            |k, l| if k == l { self.of_trade.gamma[k] } else { cell(&self.of_trade.cross_gamma, k, l) };
        self.of(i, |k| self.of(j, |l| gamma(k, l).times(self.per_price(k) * self.per_price(l))))
    }

    fn vega(&self, i: usize) -> Greek {
        self.of(i, |k| self.of_trade.vega[k])
    }

    fn vega_bucket(&self, i: usize, bucket: usize) -> Greek {
        self.of(i, |k| cell(&self.of_trade.vega_buckets, bucket, k))
    }

    fn by_yield(&self, i: usize) -> Greek {
        self.of(i, |k| entry(&self.of_trade.yields, k))
    }

    fn correlation(&self, i: usize, j: usize) -> Greek {
        self.of(i, |k| self.of(j, |l| cell(&self.of_trade.correlation, k, l)))
    }
}

/// With `n` assets, the mean `G` has `∂G/∂Sᵢ = G/(nSᵢ)`, `σ² = Σρσᵢσⱼ/n²` and `q = Σ(qᵢ + σᵢ²/2)/n − σ²/2`.
struct GeometricMean<'a> {
    trade: &'a Trade,
    of_trade: &'a Sensitivities,
    /// By asset: `∂G/∂Sᵢ`, and `σᵢ/n`.
    slopes: Vec<f64>,
    risks: Vec<f64>,
}

impl<'a> GeometricMean<'a> {
    fn new(trade: &'a Trade, market: &Market, of_trade: &'a Sensitivities) -> Self {
        let (n, own) = (market.assets.len() as f64, &trade.market);
        let risk =
            |asset| AssetDynamics::new(asset, &own.rate, own.maturity, &[]).variance.at(0.0).sqrt() / n;
        let slopes = market.assets.iter().map(|asset| own.assets[0].spot / (n * asset.spot)).collect();
        Self { trade, of_trade, slopes, risks: market.assets.iter().map(risk).collect() }
    }

    /// Along a move that changes `σ²/2` by `pull`, and `q` by `decay` less that. Without noise, σ changes by `limit`.
    fn along(&self, pull: f64, decay: f64, limit: f64) -> Greek {
        let volatility = self.trade.market.assets[0].variance.at(0.0).sqrt();
        let by_volatility = if volatility > 0.0 { pull / volatility } else { limit };
        self.of_trade.vega[0].times(by_volatility).plus(self.of_trade.yield_rho.times(decay - pull))
    }
}

impl Chain for GeometricMean<'_> {
    fn delta(&self, i: usize) -> Greek {
        self.of_trade.delta[0].times(self.slopes[i])
    }

    fn gamma(&self, i: usize, j: usize) -> Greek {
        let (slopes, n) = (self.slopes[i] * self.slopes[j], self.slopes.len() as f64);
        let bend = slopes * (1.0 - n * f64::from(i == j)) / self.trade.market.assets[0].spot;
        self.of_trade.gamma[0].times(slopes).plus(self.of_trade.delta[0].times(bend))
    }

    fn vega(&self, i: usize) -> Greek {
        let n = self.risks.len() as f64;
        let pulls =
            self.risks.iter().enumerate().map(|(j, risk)| self.trade.correlations.between(i, j) * risk / n);
        self.along(pulls.sum(), self.risks[i], 1.0 / n)
    }

    /// Its volatilities are flat.
    fn vega_bucket(&self, i: usize, _: usize) -> Greek {
        self.vega(i)
    }

    fn by_yield(&self, _: usize) -> Greek {
        self.of_trade.yield_rho.times(1.0 / self.risks.len() as f64)
    }

    fn correlation(&self, i: usize, j: usize) -> Greek {
        self.along(self.risks[i] * self.risks[j], 0.0, 0.0)
    }
}
