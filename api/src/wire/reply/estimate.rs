//! The reply to a request for a cost estimate.

use serde::Serialize;
use snell_pricing::{Forecast, Method};
use utoipa::ToSchema;

use super::milliseconds;
use crate::wire::json::nullable;

const WORK_BOUND_NOTE: &str = "Work bounds hold up to unknown constants, which are set to 1 here, with \
    epsilon the width over the largest spot. They compare growth; predicted_ms is the practical figure.";

/// What each method would cost.
#[derive(Debug, Serialize, ToSchema)]
pub struct EstimateReply {
    /// The method to choose for this request.
    recommended: Method,
    /// One entry a method.
    methods: Vec<MethodEstimate>,
    /// How to read `log10_work_bound`.
    #[schema(example = json!(WORK_BOUND_NOTE))]
    work_bound_note: &'static str,
}

/// What theory says of a method, and what it is predicted to cost on this service.
#[derive(Debug, Serialize, ToSchema)]
struct MethodEstimate {
    /// The method that this entry is about.
    method: Method,
    /// Γ for this kind of exercise, without unit: work grows like ε^(−Γd) in d assets. `null` where infinite,
    /// and for `integral` and `pde`.
    #[serde(serialize_with = "nullable")]
    #[schema(required, minimum = 0, example = 2)]
    semitractability_index: Option<f64>,
    /// Whether Γ is zero.
    #[schema(example = false)]
    semitractable: bool,
    /// log₁₀ of the published bound on the number of operations. It holds up to unknown constants, which
    /// are set to 1, with ε the width over the largest spot.
    #[schema(example = 24.6)]
    log10_work_bound: f64,
    /// Predicted wall-clock milliseconds, at most the time limit.
    #[schema(minimum = 0, example = 450)]
    predicted_ms: f64,
    /// Predicted peak memory, in bytes.
    #[schema(format = Int64, example = 12_000_000)]
    predicted_bytes: usize,
    /// Whether the width is predicted to be reached within the time limit.
    #[schema(example = true)]
    reachable: bool,
}

impl EstimateReply {
    pub fn new(recommended: Method, forecasts: Vec<Forecast>) -> Self {
        let methods = forecasts.into_iter().map(|forecast| MethodEstimate {
            method: forecast.method,
            semitractability_index: forecast.semitractability_index,
            semitractable: forecast.semitractable,
            log10_work_bound: forecast.log10_work_bound,
            predicted_ms: milliseconds(forecast.time),
            predicted_bytes: forecast.bytes,
            reachable: forecast.reachable,
        });
        Self { recommended, methods: methods.collect(), work_bound_note: WORK_BOUND_NOTE }
    }
}
