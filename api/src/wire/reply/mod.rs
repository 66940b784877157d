//! Replies, made from the library's outcomes. An absent value is left out, never `null`.

mod batch;
mod chain;
mod estimate;
mod exercise;
mod implied;
mod job;
mod price;
mod risk;
mod totals;

use std::time::Duration;

pub use batch::{BatchReply, ItemReply};
pub use chain::ChainReply;
pub use estimate::EstimateReply;
pub use exercise::ExerciseReply;
pub use implied::ImpliedVolatilityReply;
pub use job::{JobList, JobReply, JobStatus, Page, Progress};
pub use price::{Cost, PriceReply};
pub use risk::{Estimate, Greek, Greeks, ScenarioValue};
pub use totals::{Sums, Totals};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// To the microsecond.
fn milliseconds(span: Duration) -> f64 {
    span.as_micros() as f64 / 1e3
}
