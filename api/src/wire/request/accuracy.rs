//! The `accuracy` of a request.

use std::time::Duration;

use serde::Deserialize;
use snell_pricing as pricing;
use utoipa::ToSchema;

use crate::wire::object::read_as_object;
use crate::wire::values::whole;

/// Work ends when the width is reached, when the time limit passes, or when more cannot help.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Accuracy {
    /// Width of the interval, in price units. The default is a share of the price. Without sampling it is 0.01% on one
    /// factor and 0.02% on more. With sampling it is 0.1%, 0.25% for an American, and 0.05% for a note; a few
    /// Americans and very small prices get more.
    #[schema(exclusive_minimum = 0, example = 0.07)]
    width: Option<f64>,
    /// Probability that the interval holds the value, as a fraction. The default is 0.95.
    #[schema(minimum = 0.5, maximum = 0.999999, example = 0.95)]
    confidence: Option<f64>,
    /// Milliseconds after which the interval reached so far is returned. Time in the queue counts.
    /// The default is 10,000. A synchronous call may ask for 60,000 at most.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 1, maximum = 86_400_000, example = 10_000)]
    time_limit_ms: Option<u64>,
}

read_as_object!(Accuracy);

impl From<Accuracy> for pricing::Accuracy {
    fn from(accuracy: Accuracy) -> Self {
        let default = Self::default();
        Self {
            width: accuracy.width,
            confidence: accuracy.confidence.unwrap_or(default.confidence),
            time_limit: accuracy.time_limit_ms.map_or(default.time_limit, Duration::from_millis),
        }
    }
}
