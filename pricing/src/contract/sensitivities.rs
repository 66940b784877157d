//! A trade's derivatives, and how they become the Greeks of the market's assets.

use super::Trade;
use crate::market::AssetDynamics;
use crate::{Estimate, Greeks, Market};

/// Derivatives of a trade's value, in its unit of money. Lists are by the trade's assets. Each holds the quoted
/// volatilities and the forward rates still, as functions of the spot and of calendar time.
#[derive(Clone, Debug, Default)]
pub struct Sensitivities {
    pub delta: Vec<Estimate>,
    pub gamma: Vec<Estimate>,
    /// Along `Dynamics::with_volatility_shifts`.
    pub vega: Vec<Estimate>,
    pub rho: Estimate,
    /// As time passes, a year.
    pub theta: Estimate,
    /// To the dividend yield. Read only where [`Trade::is_geometric_mean`].
    pub yield_rho: Estimate,
}

impl Trade {
    /// The chain rule, from the trade to the market that it was made of.
    pub fn greeks(&self, market: &Market, of_trade: &Sensitivities) -> Greeks {
        let (count, unit) = (market.assets.len(), self.money());
        let zeros = vec![Estimate::default(); count];
        let mut greeks = Greeks {
            delta: zeros.clone(),
            gamma: zeros.clone(),
            vega: zeros,
            rho: of_trade.rho.times(unit),
            theta: of_trade.theta.times(unit),
        };
        if self.is_geometric_mean() {
            self.spread_over_the_mean(market, of_trade, &mut greeks);
            return greeks;
        }
        for (k, (&i, asset)) in self.sources.iter().zip(&self.market.assets).enumerate() {
            let per_price = 1.0 / asset.price_unit;
            greeks.delta[i] = of_trade.delta[k].times(unit * per_price);
            greeks.gamma[i] = of_trade.gamma[k].times(unit * per_price * per_price);
            greeks.vega[i] = of_trade.vega[k].times(unit);
        }
        greeks
    }

    /// With `n` assets, the mean `G` has `∂G/∂Sᵢ = G/(nSᵢ)`, `σ² = Σρσᵢσⱼ/n²` and `q = Σ(qᵢ + σᵢ²/2)/n − σ²/2`.
    fn spread_over_the_mean(&self, market: &Market, of_trade: &Sensitivities, greeks: &mut Greeks) {
        let (count, mean, unit) = (market.assets.len(), &self.market.assets[0], self.money());
        let volatilities: Vec<f64> = market
            .assets
            .iter()
            .map(|asset| {
                AssetDynamics::new(asset, &self.market.rate, self.market.maturity, &[])
                    .variance
                    .at(0.0)
                    .sqrt()
            })
            .collect();
        let (n, volatility) = (count as f64, mean.variance.at(0.0).sqrt());
        for (i, asset) in market.assets.iter().enumerate() {
            let slope = mean.spot / (n * asset.spot);
            greeks.delta[i] = of_trade.delta[0].times(unit * slope);
            greeks.gamma[i] = (of_trade.gamma[0].times(unit * slope * slope))
                .plus(of_trade.delta[0].times(unit * slope * (1.0 / n - 1.0) / asset.spot));
            // ∂(σ²/2)/∂σᵢ
            let pull =
                (0..count).map(|j| self.correlations.between(i, j) * volatilities[j]).sum::<f64>() / (n * n);
            let by_volatility = if volatility > 0.0 { pull / volatility } else { 1.0 / n };
            greeks.vega[i] = (of_trade.vega[0].times(unit * by_volatility))
                .plus(of_trade.yield_rho.times(unit * (volatilities[i] / n - pull)));
        }
    }
}
