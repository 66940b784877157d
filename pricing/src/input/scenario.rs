//! Moves of the market.

use super::{FRACTION, Faults, MAX_VOLATILITY, Market, Refusal, Volatility};

/// Most scenarios of one request.
pub const MAX_SCENARIOS: usize = 1_000;

/// A move of every asset at once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// Relative: `-0.1` is a fall of 10%. Cash dividends stay, and so does the volatility at each price under
    /// CEV or a surface, as in a delta.
    pub spot_shift: f64,
    /// Added to every quoted volatility; for Heston, to the roots of both variances.
    pub volatility_shift: f64,
}

impl Scenario {
    pub fn new(spot_shift: f64, volatility_shift: f64) -> Self {
        Self { spot_shift, volatility_shift }
    }

    /// Refuses what is wrong whatever the market.
    pub fn check_all(scenarios: &[Self]) -> Result<(), Refusal> {
        let (mut faults, count) = (Faults::default(), scenarios.len());
        if count > MAX_SCENARIOS {
            faults.past_limit("scenarios", format_args!("has {count}, past the limit of {MAX_SCENARIOS}"));
        }
        for (i, scenario) in scenarios.iter().enumerate().take(MAX_SCENARIOS) {
            let (spot, volatility) = (scenario.spot_shift, scenario.volatility_shift);
            faults.number(format_args!("scenarios[{i}].spot_shift"), spot, -0.999..=4.0, FRACTION);
            let range = -MAX_VOLATILITY..=MAX_VOLATILITY;
            faults.number(format_args!("scenarios[{i}].volatility_shift"), volatility, range, FRACTION);
        }
        faults.finish()
    }

    /// The moved market, unless that is no valid one.
    pub(crate) fn apply(self, market: &Market, maturity: f64) -> Result<Market, Refusal> {
        let mut market = market.clone();
        for asset in &mut market.assets {
            asset.spot *= 1.0 + self.spot_shift;
            asset.volatility = asset.volatility.shifted(self.volatility_shift);
            if let Volatility::Cev { volatility, beta } = &mut asset.volatility {
                *volatility *= (1.0 + self.spot_shift).powf(*beta - 1.0);
            }
        }
        let mut faults = Faults::default();
        market.check(maturity, &mut faults);
        faults.finish().map(|()| market)
    }
}
