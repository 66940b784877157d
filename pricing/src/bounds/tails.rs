//! The part of an asset's mean that lies in paths too rare for a sample to hold.

use crate::market::AssetDynamics;
use crate::math::normal;
use crate::{Heston, Volatility};

/// Past this `σ√T`, a lognormal tail is heavy.
const HEAVY_DEVIATION: f64 = 2.0;
/// Where a lower moment than this is infinite, a sample's variance cannot be trusted.
const HEAVY_POWER: f64 = 2.5;

#[derive(Clone, Copy, Debug)]
pub enum HeavyTail {
    /// With this deviation of the log price.
    Lognormal(f64),
    /// `P(S > x)` falls as `x` to minus this.
    Power(f64),
}

impl HeavyTail {
    pub fn of(asset: &AssetDynamics, maturity: f64) -> Option<Self> {
        let deviation = asset.deviation(maturity);
        match asset.volatility {
            Volatility::Heston(heston) if explosion_time(heston, HEAVY_POWER) < maturity => {
                let (power, _) = (0..40).fold((1.0, HEAVY_POWER), |(finite, infinite), _| {
                    let middle = (finite + infinite) / 2.0;
                    if explosion_time(heston, middle) < maturity {
                        (finite, middle)
                    } else {
                        (middle, infinite)
                    }
                });
                Some(Self::Power(power))
            }
            _ => (deviation > HEAVY_DEVIATION).then_some(Self::Lognormal(deviation)),
        }
    }

    /// The share of the mean that lies beyond the highest of so many paths.
    pub fn share_beyond(self, paths: usize) -> f64 {
        let chance = 1.0 / paths.max(2) as f64;
        match self {
            Self::Lognormal(deviation) => normal::cdf(deviation + normal::quantile(chance)),
            Self::Power(power) => chance.powf(1.0 - 1.0 / power),
        }
    }
}

/// The years after which `E Sᵖ` is infinite, for `p > 1` (Andersen and Piterbarg, 2007). It is when the solution of
/// `B′ = ξ²B²/2 + χB + p(p − 1)/2` from 0 blows up, with `χ = ρξp − κ`.
fn explosion_time(Heston { mean_reversion, vol_of_vol, correlation, .. }: Heston, power: f64) -> f64 {
    let chi = correlation * vol_of_vol * power - mean_reversion;
    let discriminant = chi * chi - vol_of_vol.powi(2) * power * (power - 1.0);
    let root = discriminant.abs().sqrt();
    match discriminant >= 0.0 {
        true if chi <= 0.0 => f64::INFINITY,
        true => 2.0 * (root / chi).atanh() / root,
        false => 2.0 * root.atan2(chi) / root,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_explode_when_their_riccati_equation_does() {
        for (correlation, power) in [(0.7, 1.1), (0.9, 2.0), (-0.2, 2.5)] {
            let heston = Heston {
                variance: 0.09,
                mean_reversion: 0.5,
                long_variance: 0.09,
                vol_of_vol: 1.2,
                correlation,
            };
            let slope =
                |b: f64| 0.72 * b * b + (1.2 * correlation * power - 0.5) * b + power * (power - 1.0) / 2.0;
            let steps = std::iter::successors(Some(0.0), |&b| (b < 1e6).then(|| b + 1e-4 * slope(b))).count();
            assert!((steps as f64 * 1e-4 / explosion_time(heston, power) - 1.0).abs() < 2e-3, "{heston:?}");
        }
    }
}
