//! The reply to a request for an implied volatility.

use serde::Serialize;
use snell_pricing::{Implied, Method};
use utoipa::ToSchema;

use super::VERSION;

/// The volatility at which the option has the given price.
#[derive(Debug, Serialize, ToSchema)]
pub struct ImpliedVolatilityReply {
    /// Flat and lognormal, a year, as a fraction: 0.2 means 20%.
    #[schema(minimum = 0, maximum = 5, example = 0.25)]
    volatility: f64,
    /// The method whose prices were matched.
    method: Method,
    /// What to know before using the volatility.
    #[schema(example = json!([]))]
    warnings: Vec<String>,
    /// The version of Snell.
    #[schema(example = "0.1.0")]
    version: &'static str,
}

impl From<Implied> for ImpliedVolatilityReply {
    fn from(Implied { volatility, method, warnings }: Implied) -> Self {
        Self { volatility, method, warnings, version: VERSION }
    }
}
