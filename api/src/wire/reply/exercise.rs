//! The reply to "exercise or hold?".

use serde::Serialize;
use snell_pricing::{self as pricing, ExerciseRule, Method};
use utoipa::ToSchema;

use super::VERSION;
use crate::wire::settings::Settings;

/// Decisions, and the rule that made them.
#[derive(Debug, Serialize, ToSchema)]
pub struct ExerciseReply {
    /// One a state, in order.
    decisions: Vec<Decision>,
    /// Whether the rule was kept from an earlier request.
    #[schema(example = false)]
    cached: bool,
    /// What to know before using the decisions.
    #[schema(example = json!([]))]
    warnings: Vec<String>,
    /// The method that fitted the rule.
    method: Method,
    /// The settings of the fit.
    settings: Settings,
    /// The seed of the training paths.
    #[schema(example = 0)]
    seed: u64,
    /// The version of Snell.
    #[schema(example = "0.1.0")]
    version: &'static str,
}

/// Exercise or hold, with both values as of the state's time.
#[derive(Debug, Serialize, ToSchema)]
struct Decision {
    /// Whether the rule exercises.
    #[schema(example = true)]
    exercise: bool,
    /// What exercise pays, in price units.
    #[schema(minimum = 0, example = 35)]
    payoff: f64,
    /// The rule's estimate of the value of holding, in price units.
    #[schema(example = 33.4)]
    continuation: f64,
}

impl ExerciseReply {
    pub fn new(
        decisions: Vec<pricing::Decision>,
        rule: &ExerciseRule,
        warnings: Vec<String>,
        seed: u64,
        cached: bool,
    ) -> Self {
        let decision = |pricing::Decision { exercise, payoff, continuation }| Decision {
            exercise,
            payoff,
            continuation,
        };
        Self {
            decisions: decisions.into_iter().map(decision).collect(),
            cached,
            warnings,
            method: rule.method(),
            settings: rule.settings().into(),
            seed,
            version: VERSION,
        }
    }
}
