//! What each route asks of the pricing library, apart from where and when it runs.

mod batch;
mod chain;
mod exercise;
mod implied;
mod parallel;
mod price;
mod rule_cache;
mod shared;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

pub use batch::{Batch, BatchRest, BatchTask};
pub use chain::ChainTask;
pub use exercise::ExerciseTask;
pub use implied::ImpliedVolatilityTask;
pub(crate) use parallel::run_all;
pub use price::PriceTask;
pub use rule_cache::RuleCache;
pub use shared::Shared;
use snell_pricing::{Forecast, Job, Watch};

use crate::wire::path::field;
use crate::wire::reply::ItemReply;
use crate::wire::request::{FieldMap, Resolved};
use crate::wire::{ApiError, Code};

/// Checked work that is ready to run.
pub trait Task: Send + Sync + 'static {
    type Output: Send + 'static;

    /// Predicted cost on this many threads.
    fn demand(&self, threads: usize) -> Demand;

    fn time_limit(&self) -> Duration;

    /// Memory that the task holds while it waits and for its reply, beyond a multiple of its request's size.
    fn waiting_bytes(&self) -> usize;

    /// Works on the current rayon pool.
    fn run(&self, watch: &Watch) -> Result<Self::Output, ApiError>;
}

/// Hears what happens within tasks, for metrics and logs. `()` ignores it all.
pub trait Observer: Sync {
    /// An item of a batch has its result or its error.
    fn item_ended(&self, _reply: &ItemReply) {}

    /// An exercise rule was sought in the cache.
    fn rule_sought(&self, _found: bool) {}

    /// A rule was fitted, and the cache now holds this many bytes.
    fn rule_fitted(&self, _cache_bytes: usize) {}
}

impl Observer for () {}

/// Wall-clock time and peak memory.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub time: Duration,
    pub bytes: usize,
}

impl Demand {
    fn is_within(self, most: Self) -> bool {
        self.time <= most.time && self.bytes <= most.bytes
    }

    fn capped(self, limits: Limits) -> Self {
        Self { time: self.time.min(limits.time), bytes: self.bytes.min(limits.bytes) }
    }
}

impl From<Forecast> for Demand {
    fn from(forecast: Forecast) -> Self {
        Self { time: forecast.time, bytes: forecast.most_bytes }
    }
}

/// The most that one request may ask for.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub bytes: usize,
}

impl Limits {
    fn check_time(self, asked: Duration) -> Result<(), ApiError> {
        if asked <= self.time {
            return Ok(());
        }
        let (asked, most) = (asked.as_millis(), self.time.as_millis());
        let message = format!("is {asked}, past the limit of {most} for a synchronous call");
        Err(ApiError::field(Code::PastLimit, field!("accuracy", "time_limit_ms"), message))
    }
}

/// Turns a panic into the failure of one request. In `rayon::spawn` it would abort the process.
pub fn isolate<T>(work: impl FnOnce() -> Result<T, ApiError>) -> Result<T, ApiError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(ApiError::internal(format_args!("panic: {}", text.unwrap_or("no message"))))
    })
}

/// A [`Job`] within the limits, with the parts of its request that tasks need later.
struct CheckedJob {
    job: Job,
    field_map: FieldMap,
    warnings: Vec<String>,
    seed: u64,
    time_limit: Duration,
    waiting_bytes: usize,
}

impl CheckedJob {
    fn new(Resolved { request, field_map, warnings }: Resolved, limits: Limits) -> Result<Self, ApiError> {
        let (seed, time_limit) = (request.seed, request.accuracy.time_limit);
        limits.check_time(time_limit)?;
        // A correlation matrix and its factor, even where the request gives one number.
        let waiting_bytes = 2 * size_of::<f64>() * request.market.assets.len().pow(2);
        let job = Job::new(request, limits.bytes).map_err(|refusal| field_map.api_error(refusal))?;
        Ok(Self { job, field_map, warnings, seed, time_limit, waiting_bytes })
    }
}
