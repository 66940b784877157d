//! How a price moves with the market: Greeks and scenarios.

use std::slice;

use serde::Serialize;
use snell_pricing as pricing;
use utoipa::ToSchema;

use crate::wire::ApiError;
use crate::wire::request::Scenario;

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

/// Derivatives of the price. Lists have an entry for each asset of the contract, in order.
#[derive(Debug, Serialize, ToSchema)]
#[schema(example = json!({
    "delta": [{"value": 0.334, "std_error": 0.001}, {"value": 0.334, "std_error": 0.001}],
    "gamma": [{"value": 0.0125, "std_error": 0.0002}, {"value": 0.0125, "std_error": 0.0002}],
    "vega": [{"value": 42.1, "std_error": 0.2}, {"value": 42.1, "std_error": 0.2}],
    "rho": {"value": 69.5, "std_error": 0.4},
    "theta": {"value": -1.1, "std_error": 0.02}
}))]
pub struct Greeks {
    /// Per unit of each asset's spot.
    pub delta: Vec<Estimate>,
    /// Of each asset's delta, per unit of its own spot.
    pub gamma: Vec<Estimate>,
    /// Per 1.00 added to each asset's volatilities.
    pub vega: Vec<Estimate>,
    /// Per 1.00 added to every zero rate.
    pub rho: Estimate,
    /// Per year that passes.
    pub theta: Estimate,
}

impl Greeks {
    pub const NAMES: [&str; 5] = ["delta", "gamma", "vega", "rho", "theta"];

    /// In the order of the names.
    pub fn lists(&self) -> [&[Estimate]; 5] {
        [&self.delta, &self.gamma, &self.vega, slice::from_ref(&self.rho), slice::from_ref(&self.theta)]
    }
}

impl From<pricing::Greeks> for Greeks {
    fn from(pricing::Greeks { delta, gamma, vega, rho, theta, .. }: pricing::Greeks) -> Self {
        let [delta, gamma, vega] =
            [delta, gamma, vega].map(|list| list.into_iter().map(Estimate::from).collect());
        Self { delta, gamma, vega, rho: rho.into(), theta: theta.into() }
    }
}

/// The option's value after a move of the market.
#[derive(Debug, Serialize, ToSchema)]
#[schema(example = json!({
    "name": "crash", "spot_shift": -0.1, "volatility_shift": 0.05,
    "price": 12.1, "change": {"value": -1.802, "std_error": 0.004}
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
    change: Option<Estimate>,
    /// In place of `price` and `change`: why the contract cannot be priced in this scenario, such as a volatility that it
    /// would make negative.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    error: Option<ApiError>,
}

impl ScenarioValue {
    pub(super) fn new(scenario: &Scenario, value: Option<Result<pricing::ScenarioValue, ApiError>>) -> Self {
        let pricing::Scenario { spot_shift, volatility_shift, .. } = scenario.into();
        let (value, error) =
            value.transpose().map_or_else(|error| (None, Some(error)), |value| (value, None));
        let (price, change) = value.map(|value| (value.price, value.change.into())).unzip();
        Self { name: scenario.name.clone(), spot_shift, volatility_shift, price, change, error }
    }
}
