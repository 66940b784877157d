//! The reply to a price request.

use std::time::Duration;

use serde::Serialize;
use snell_pricing::{self as pricing, Forecast, IntervalKind, Method, Timings, Valuation};
use utoipa::ToSchema;

use super::risk::{Estimate, Greeks, ScenarioValue};
use super::{VERSION, milliseconds};
use crate::wire::json::nullable;
use crate::wire::request::{FieldMap, Scenarios};
use crate::wire::settings::Settings;

/// A price with its bounds. Sending `method`, `settings` and `seed` back gives the same bits, apart from
/// `cost`, at any thread count on the same build and kind of CPU.
#[derive(Debug, Serialize, ToSchema)]
pub struct PriceReply {
    /// The best estimate, in price units. Always inside `interval`.
    #[schema(example = 13.902)]
    pub price: f64,
    /// Holds the value of the contract as requested.
    pub interval: Interval,
    /// What the fitted rule earns on fresh paths. Absent where nothing was sampled.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub lower_bound: Option<Estimate>,
    /// The dual bound, with the allowance for American exercise. Absent where it was not sampled.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub upper_bound: Option<Estimate>,
    /// The method's own estimate from its training paths, in price units. Biased; never the price.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = 13.93)]
    in_sample_estimate: Option<f64>,
    /// Derivatives of the price. Absent unless they are asked for, and found within the time limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub greeks: Option<Greeks>,
    /// An entry for each of a batch's `scenarios`, in order. Absent where there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub scenarios: Vec<ScenarioValue>,
    /// Whether the width was reached, with all the Greeks and scenarios. If not, `warnings` says why. The interval still holds unless they say otherwise.
    #[schema(example = true)]
    pub converged: bool,
    /// What to know before using the price.
    #[schema(example = json!([]))]
    pub warnings: Vec<String>,
    /// The method that ran. It stays `auto` where a formula gave the exact value.
    pub method: Method,
    /// The settings that it ran with.
    settings: Settings,
    /// The seed of the random numbers.
    #[schema(example = 0)]
    seed: u64,
    /// The version of Snell.
    #[schema(example = "0.1.0")]
    version: &'static str,
    /// What the price was predicted to cost, and what it did cost.
    pub cost: Cost,
}

/// An interval about the option's value.
#[derive(Debug, Serialize, ToSchema)]
pub struct Interval {
    /// In price units.
    #[schema(example = 13.895)]
    pub low: f64,
    /// In price units. Without an upper bound, a no-arbitrage cap.
    #[schema(example = 13.908)]
    pub high: f64,
    /// Least probability that a `statistical` interval holds the value, as a fraction.
    #[schema(minimum = 0.5, maximum = 1, example = 0.95)]
    pub confidence: f64,
    /// What stands behind the interval.
    pub kind: IntervalKind,
}

/// Predicted and actual cost. Times are wall-clock.
#[derive(Debug, Serialize, ToSchema)]
pub struct Cost {
    /// Γ of the method for this kind of exercise, without unit: work grows like ε^(−Γd) in d assets.
    /// `null` where it is infinite, and for `integral` and `pde`.
    #[serde(serialize_with = "nullable")]
    #[schema(required, minimum = 0, example = 0)]
    semitractability_index: Option<f64>,
    /// Predicted milliseconds of pricing.
    #[schema(minimum = 0, example = 120)]
    pub predicted_ms: f64,
    /// Milliseconds of pricing.
    #[schema(minimum = 0, example = 131.4)]
    pub elapsed_ms: f64,
    /// Milliseconds of those spent fitting the rule.
    #[schema(minimum = 0, example = 30.2)]
    fit_ms: f64,
    /// Milliseconds of those spent on the lower bound.
    #[schema(minimum = 0, example = 60.9)]
    lower_ms: f64,
    /// Milliseconds of those spent on the upper bound.
    #[schema(minimum = 0, example = 40.1)]
    upper_ms: f64,
    /// Predicted peak memory, in bytes.
    #[schema(format = Int64, example = 8_400_000)]
    predicted_bytes: usize,
}

impl PriceReply {
    pub fn new(
        valuation: Valuation,
        scenarios: &Scenarios,
        fields: &FieldMap,
        seed: u64,
        cost: Cost,
    ) -> Self {
        let pricing::Interval { low, high, confidence, kind } = valuation.interval;
        let mut values =
            valuation.scenarios.into_iter().map(|value| value.map_err(|refusal| fields.api_error(refusal)));
        Self {
            price: valuation.price,
            interval: Interval { low, high, confidence, kind },
            lower_bound: valuation.lower_bound.map(Estimate::from),
            upper_bound: valuation.upper_bound.map(Estimate::from),
            in_sample_estimate: valuation.in_sample_estimate,
            greeks: valuation.greeks.map(Greeks::from),
            scenarios: scenarios
                .common
                .iter()
                .map(|scenario| ScenarioValue::new(scenario, values.next()))
                .collect(),
            converged: valuation.converged,
            warnings: valuation.warnings,
            method: valuation.method,
            settings: valuation.settings.into(),
            seed,
            version: VERSION,
            cost,
        }
    }
}

impl Cost {
    pub fn new(forecast: Forecast, timings: Timings, elapsed: Duration) -> Self {
        Self {
            semitractability_index: forecast.semitractability_index,
            predicted_ms: milliseconds(forecast.time),
            elapsed_ms: milliseconds(elapsed),
            fit_ms: milliseconds(timings.fit),
            lower_ms: milliseconds(timings.lower),
            upper_ms: milliseconds(timings.upper),
            predicted_bytes: forecast.bytes,
        }
    }
}
