//! How a price moves with the market: Greeks and scenarios.

use std::slice;

use serde::Serialize;
use snell_pricing as pricing;
use utoipa::ToSchema;

use crate::wire::ApiError;

/// A value with its standard error.
#[derive(Debug, Serialize, ToSchema)]
pub struct Estimate {
    /// In the unit of what is estimated.
    #[schema(example = 13.899)]
    pub value: f64,
    /// In the same unit. It is 0 where nothing was sampled.
    #[schema(minimum = 0, example = 0.002)]
    pub std_error: f64,
}

impl From<pricing::Estimate> for Estimate {
    fn from(pricing::Estimate { value, std_error }: pricing::Estimate) -> Self {
        Self { value, std_error }
    }
}

/// A derivative of the price.
#[derive(Debug, Serialize, ToSchema)]
pub struct Greek {
    /// In price units, per unit of what moves.
    #[schema(example = 0.334)]
    pub value: f64,
    /// Of sampling alone, in the same unit. It is 0 where nothing was sampled.
    #[schema(minimum = 0, example = 0.001)]
    pub std_error: f64,
    /// An estimate of how far, to either side, endless sampling would still be off, or `pde` is. It is 0 for a formula
    /// and for `integral`.
    #[schema(minimum = 0, example = 0.0003)]
    pub bias: f64,
}

impl From<pricing::Greek> for Greek {
    fn from(pricing::Greek { value, std_error, bias }: pricing::Greek) -> Self {
        Self { value, std_error, bias }
    }
}

/// Derivatives of the price. Lists have an entry for each asset of the contract, in order. Each optional one is there
/// where `risk` names it.
#[derive(Debug, Serialize, ToSchema)]
#[schema(example = json!({
    "delta": [{"value": 0.334, "std_error": 0.001, "bias": 0.0003}, {"value": 0.334, "std_error": 0.001, "bias": 0.0003}],
    "gamma": [{"value": 0.0125, "std_error": 0.0001, "bias": 0.0001}, {"value": 0.0125, "std_error": 0.0001, "bias": 0.0001}],
    "vega": [{"value": 42.1, "std_error": 0.2, "bias": 0.1}, {"value": 42.1, "std_error": 0.2, "bias": 0.1}],
    "rho": {"value": 69.5, "std_error": 0.2, "bias": 0.4},
    "theta": {"value": -1.1, "std_error": 0.02, "bias": 0.01}
}))]
pub struct Greeks {
    /// Per unit of each asset's spot.
    pub delta: Vec<Greek>,
    /// Of each asset's delta, per unit of its own spot.
    pub gamma: Vec<Greek>,
    /// Per 1.00 added to each asset's volatilities.
    pub vega: Vec<Greek>,
    /// Per 1.00 added to every zero rate.
    pub rho: Greek,
    /// Per year that passes.
    pub theta: Greek,
    /// Of the row's delta, per unit of the column's spot. Its diagonal is `gamma`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    cross_gamma: Option<Vec<Vec<Greek>>>,
    /// Per 1.00 added to the correlation of a pair of assets, in both its entries. The diagonal is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    correlation: Option<Vec<Vec<Greek>>>,
    /// By asset, and then by point of its curve or slice of its surface. Any other volatility is one bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    vega_buckets: Option<Vec<Vec<Greek>>>,
    /// By point of the rate curve. A flat rate is one bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    rho_buckets: Option<Vec<Greek>>,
    /// Per 1.00 added to each asset's yield. A future has none, and gets 0.
    #[serde(rename = "yield", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    dividend_yield: Option<Vec<Greek>>,
}

impl Greeks {
    pub const NAMES: [&str; 5] = ["delta", "gamma", "vega", "rho", "theta"];

    /// In the order of the names.
    pub fn lists(&self) -> [&[Greek]; 5] {
        [&self.delta, &self.gamma, &self.vega, slice::from_ref(&self.rho), slice::from_ref(&self.theta)]
    }
}

impl From<pricing::Greeks> for Greeks {
    fn from(greeks: pricing::Greeks) -> Self {
        let list = |list: Vec<pricing::Greek>| list.into_iter().map(Greek::from).collect();
        let rows = |rows: Vec<Vec<pricing::Greek>>| rows.into_iter().map(list).collect();
        Self {
            delta: list(greeks.delta),
            gamma: list(greeks.gamma),
            vega: list(greeks.vega),
            rho: greeks.rho.into(),
            theta: greeks.theta.into(),
            cross_gamma: greeks.cross_gamma.map(rows),
            correlation: greeks.correlation.map(rows),
            vega_buckets: greeks.vega_buckets.map(rows),
            rho_buckets: greeks.rho_buckets.map(list),
            dividend_yield: greeks.dividend_yield.map(list),
        }
    }
}

/// The option's value after a move of the market.
#[derive(Debug, Serialize, ToSchema)]
#[schema(example = json!({
    "name": "crash", "spot_shift": -0.1, "volatility_shift": 0.05,
    "price": 12.1, "change": {"value": -1.802, "std_error": 0.004}, "bias": 0.001
}))]
pub struct ScenarioValue {
    /// The scenario's, where it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "crash")]
    name: Option<String>,
    /// The scenario's.
    #[schema(example = -0.1)]
    spot_shift: f64,
    /// The scenario's.
    #[schema(example = 0.05)]
    volatility_shift: f64,
    /// In price units. Absent where the time limit passed before this scenario; `converged` is then false.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = 14.2)]
    price: Option<f64>,
    /// From today's price, in price units. Where it is sampled, both markets take the same random numbers.
    /// Absent with `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub change: Option<Estimate>,
    /// An estimate of how far `change` may be off besides sampling, in price units. Absent with `price`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, minimum = 0, example = 0.001)]
    pub bias: Option<f64>,
    /// In place of `price` and `change`: why the contract cannot be priced in this scenario, such as a volatility that it
    /// would make negative.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub error: Option<ApiError>,
}

impl ScenarioValue {
    pub(super) fn new(
        (name, scenario): &(Option<String>, pricing::Scenario),
        value: Option<Result<pricing::ScenarioValue, ApiError>>,
    ) -> Self {
        let pricing::Scenario { spot_shift, volatility_shift, .. } = *scenario;
        let (value, error) =
            value.transpose().map_or_else(|error| (None, Some(error)), |value| (value, None));
        let (price, change) = value.map(|value| (value.price, value.change.into())).unzip();
        Self {
            name: name.clone(),
            spot_shift,
            volatility_shift,
            price,
            change,
            bias: value.map(|value| value.bias),
            error,
        }
    }
}
