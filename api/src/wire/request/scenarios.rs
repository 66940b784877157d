//! Scenarios, which name their assets, and what each contract takes of them.

use std::collections::HashMap;

use serde::Deserialize;
use snell_pricing::{self as pricing, MAX_MARKET_ASSETS};
use utoipa::ToSchema;

use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::List;

/// A move of the market.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Scenario {
    /// Echoed with the scenario's values.
    #[schema(example = "crash")]
    name: Option<String>,
    /// Relative, as a fraction: -0.1 is a fall of 10%. The default is 0.
    #[schema(minimum = -0.999, maximum = 4, example = -0.1)]
    spot_shift: Option<f64>,
    /// Added to every volatility, as a fraction: 0.05 turns 20% into 25%. The default is 0.
    #[schema(minimum = -5, maximum = 5, example = 0.05)]
    volatility_shift: Option<f64>,
    /// Assets with shifts of their own. The others take the scenario's.
    #[schema(value_type = Option<Vec<AssetShift>>, max_items = 50_000, example = json!([]))]
    assets: Option<List<AssetShift, MAX_MARKET_ASSETS>>,
    /// Added to every zero rate, as a fraction. The default is 0.
    #[schema(minimum = -1, maximum = 1, example = 0.001)]
    rate_shift: Option<f64>,
    /// Added to the correlation of every pair of assets, as a fraction. The default is 0.
    #[schema(minimum = -2, maximum = 2, example = 0.05)]
    correlation_shift: Option<f64>,
    /// Years that pass. Dates stay, and curves roll down. The default is 0.
    #[schema(minimum = 0, maximum = 100, example = 0.004)]
    time_shift: Option<f64>,
}

read_as_object!(Scenario);

/// One asset's part in a scenario.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct AssetShift {
    /// Of an asset in the batch's market, or in an item's own.
    #[schema(example = "ACME")]
    name: String,
    /// Relative, as a fraction. The default is the scenario's.
    #[schema(minimum = -0.999, maximum = 4, example = -0.02)]
    spot_shift: Option<f64>,
    /// Added to the asset's volatilities, as a fraction. The default is the scenario's.
    #[schema(minimum = -5, maximum = 5, example = 0.01)]
    volatility_shift: Option<f64>,
}

read_as_object!(AssetShift);

/// Checked scenarios, from which a contract takes those of its own assets at no cost for the others.
#[derive(Debug, Default)]
pub struct Scenarios {
    /// Each one's name, and its shifts apart from those of single assets.
    pub common: Vec<(Option<String>, pricing::Scenario)>,
    /// By name: the scenarios in which the asset has shifts of its own. Each shift's `asset` is its place in that list.
    by_asset: HashMap<String, Vec<(usize, pricing::AssetShift)>>,
}

impl Scenarios {
    pub fn new(scenarios: Vec<Scenario>) -> Result<Self, ApiError> {
        let (mut names, mut all, mut by_asset) = (vec![], vec![], HashMap::<_, Vec<(usize, _)>>::new());
        for (i, given) in scenarios.into_iter().enumerate() {
            let (spot, volatility) = (given.spot_shift.unwrap_or(0.0), given.volatility_shift.unwrap_or(0.0));
            let mut scenario = pricing::Scenario::new(spot, volatility);
            [scenario.rate_shift, scenario.correlation_shift, scenario.time_shift] =
                [given.rate_shift, given.correlation_shift, given.time_shift]
                    .map(|shift| shift.unwrap_or(0.0));
            for (k, own) in Vec::from(given.assets.unwrap_or_default()).into_iter().enumerate() {
                let (spot_shift, volatility_shift) =
                    (own.spot_shift.unwrap_or(spot), own.volatility_shift.unwrap_or(volatility));
                let (shift, shifts) = (
                    pricing::AssetShift { asset: k, spot_shift, volatility_shift },
                    by_asset.entry(own.name).or_default(),
                );
                if shifts.last().is_some_and(|(last, _)| *last == i) {
                    return Err(ApiError::invalid(
                        field!("scenarios", i, "assets", k, "name"),
                        "is named twice",
                    ));
                }
                shifts.push((i, shift));
                scenario.assets.push(shift);
            }
            names.push(given.name);
            all.push(scenario);
        }
        pricing::Scenario::check_all(&all)?;
        all.iter_mut().for_each(|scenario| scenario.assets = vec![]);
        Ok(Self { common: names.into_iter().zip(all).collect(), by_asset })
    }

    /// For a contract on the assets with these names, in order.
    pub fn of_assets<'a>(&self, names: impl IntoIterator<Item = Option<&'a str>>) -> Vec<pricing::Scenario> {
        let mut scenarios: Vec<_> = self.common.iter().map(|(_, scenario)| scenario.clone()).collect();
        for (asset, name) in names.into_iter().enumerate() {
            for &(index, shift) in name.and_then(|name| self.by_asset.get(name)).into_iter().flatten() {
                scenarios[index].assets.push(pricing::AssetShift { asset, ..shift });
            }
        }
        scenarios
    }

    /// Each one's name, or else its number from 1.
    pub fn labels(&self) -> impl Iterator<Item = String> {
        (1..).zip(&self.common).map(|(number, (name, _))| name.clone().unwrap_or_else(|| number.to_string()))
    }

    /// Refuses the first name that no asset has.
    pub fn check_names(&self, is_known: impl Fn(&str) -> bool) -> Result<(), ApiError> {
        let unknown = self.by_asset.iter().filter(|(name, _)| !is_known(name));
        match unknown.map(|(name, shifts)| (shifts[0].0, shifts[0].1.asset, name)).min() {
            None => Ok(()),
            Some((i, k, name)) => Err(ApiError::invalid(
                field!("scenarios", i, "assets", k, "name"),
                format!("is {name:?}, but no asset of any market has that name"),
            )),
        }
    }
}
