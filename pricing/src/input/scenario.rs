//! Moves of the market.

use std::fmt::Display;

use super::{Correlation, FRACTION, Faults, MAX_VOLATILITY, Market, Rate, Refusal, Volatility};

/// Most scenarios of one request.
pub const MAX_SCENARIOS: usize = 10_000;

/// A move of the market.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// Relative: `-0.1` is a fall of 10%. Cash dividends stay, and so does the volatility at each price under
    /// CEV or a surface, as in a delta.
    pub spot_shift: f64,
    /// Added to every quoted volatility; for Heston, to the roots of both variances.
    pub volatility_shift: f64,
    /// The assets that have shifts of their own, in place of those two. Their places rise.
    pub assets: Vec<AssetShift>,
    /// Added to every zero rate.
    pub rate_shift: f64,
    /// Added to the correlation of every pair of assets.
    pub correlation_shift: f64,
    /// Years that pass, as in a theta: dates stay, and curves roll down. Dividends within them come off the shifted
    /// spots, and an option is exercised within them where that is better than to hold it.
    pub time_shift: f64,
}

/// One asset's part in a [`Scenario`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AssetShift {
    /// Its place in the market.
    pub asset: usize,
    pub spot_shift: f64,
    pub volatility_shift: f64,
}

impl Scenario {
    /// Of every asset at once.
    pub fn new(spot_shift: f64, volatility_shift: f64) -> Self {
        Self { spot_shift, volatility_shift, ..Self::default() }
    }

    /// Refuses what is wrong whatever the market.
    pub fn check_all(scenarios: &[Self]) -> Result<(), Refusal> {
        let (mut faults, count) = (Faults::default(), scenarios.len());
        if count > MAX_SCENARIOS {
            faults.past_limit("scenarios", format_args!("has {count}, past the limit of {MAX_SCENARIOS}"));
        }
        for (i, scenario) in scenarios.iter().enumerate().take(MAX_SCENARIOS) {
            let field = format_args!("scenarios[{i}]");
            check_shifts(&field, scenario.spot_shift, scenario.volatility_shift, &mut faults);
            for (k, own) in scenario.assets.iter().enumerate() {
                check_shifts(
                    &format_args!("{field}.assets[{k}]"),
                    own.spot_shift,
                    own.volatility_shift,
                    &mut faults,
                );
            }
            if !scenario.assets.is_sorted_by(|a, b| a.asset < b.asset) {
                faults.invalid(format_args!("{field}.assets"), "must have rising places in the market");
            }
            faults.number(format_args!("{field}.rate_shift"), scenario.rate_shift, -1.0..=1.0, FRACTION);
            faults.number(
                format_args!("{field}.correlation_shift"),
                scenario.correlation_shift,
                -2.0..=2.0,
                FRACTION,
            );
            faults.number(
                format_args!("{field}.time_shift"),
                scenario.time_shift,
                0.0..=100.0,
                "; this is in years",
            );
        }
        faults.finish()
    }

    /// Refuses a place that the market lacks.
    pub(super) fn check_places(scenarios: &[Self], market: &Market, faults: &mut Faults) {
        let count = market.assets.len();
        let is_beyond = |scenario: &Self| scenario.assets.iter().any(|own| own.asset >= count);
        if let Some(i) = scenarios.iter().position(is_beyond) {
            faults.invalid(
                format_args!("scenarios[{i}].assets"),
                format_args!("has a place beyond the {count} assets"),
            );
        }
    }

    /// The shifts of the asset at this place.
    pub(crate) fn of_asset(&self, asset: usize) -> AssetShift {
        let common =
            AssetShift { asset, spot_shift: self.spot_shift, volatility_shift: self.volatility_shift };
        self.assets.binary_search_by_key(&asset, |own| own.asset).map_or(common, |k| self.assets[k])
    }

    pub(crate) fn spots(&self, market: &Market) -> Vec<f64> {
        market
            .assets
            .iter()
            .enumerate()
            .map(|(i, asset)| asset.spot * (1.0 + self.of_asset(i).spot_shift))
            .collect()
    }

    /// The moved market at today's time, unless that is no valid one. Only what moves is checked again. With
    /// `keeps_spots`, the spots stay. The correlation is left out where it stays.
    pub(crate) fn apply(&self, today: &Market, maturity: f64, keeps_spots: bool) -> Result<Market, Refusal> {
        let (mut rate, mut assets, mut faults) =
            (today.rate.clone(), today.assets.clone(), Faults::default());
        for (i, asset) in assets.iter_mut().enumerate() {
            let AssetShift { spot_shift, volatility_shift, .. } = self.of_asset(i);
            if volatility_shift != 0.0 {
                asset.volatility = asset.volatility.shifted(volatility_shift);
                asset.volatility.check(i, maturity, &mut faults);
            }
            if !keeps_spots {
                asset.spot *= 1.0 + spot_shift;
                faults.number(format_args!("market.assets[{i}].spot"), asset.spot, 1e-15..=1e15, "");
                if let Volatility::Cev { volatility, beta } = &mut asset.volatility {
                    *volatility *= (1.0 + spot_shift).powf(*beta - 1.0);
                }
            }
        }
        if self.rate_shift != 0.0 {
            match &mut rate {
                Rate::Flat(rate) => *rate += self.rate_shift,
                Rate::Curve(points) => points.iter_mut().for_each(|point| point.value += self.rate_shift),
            }
            rate.check(maturity, &mut faults);
        }
        let moving = today.correlation.as_ref().filter(|_| self.correlation_shift != 0.0);
        let market = Market { rate, assets, correlation: moving.map(|given| self.shifted(given)) };
        market.check_correlation(&mut faults);
        faults.finish().map(|()| market)
    }

    fn shifted(&self, correlation: &Correlation) -> Correlation {
        let mut moved = correlation.clone();
        match &mut moved {
            Correlation::Uniform(rho) => *rho += self.correlation_shift,
            Correlation::Matrix(rows) => {
                for (i, row) in rows.iter_mut().enumerate() {
                    row.iter_mut()
                        .enumerate()
                        .filter(|(j, _)| *j != i)
                        .for_each(|(_, rho)| *rho += self.correlation_shift);
                }
            }
        }
        moved
    }
}

fn check_shifts(field: &dyn Display, spot: f64, volatility: f64, faults: &mut Faults) {
    faults.number(format_args!("{field}.spot_shift"), spot, -0.999..=4.0, FRACTION);
    faults.number(
        format_args!("{field}.volatility_shift"),
        volatility,
        -MAX_VOLATILITY..=MAX_VOLATILITY,
        FRACTION,
    );
}
