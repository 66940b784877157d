//! Decides whether and where work runs, so that HTTP workers only move bytes.
//!
//! There are three lanes. `intake` reads large bodies. `cheap` runs tasks that are predicted to be short,
//! on one thread each. `heavy` runs the rest, on many threads each. Jobs get what is [`spare`].

mod backlog;
mod call;
mod capacity;
mod lane;
mod memory;
#[cfg(test)]
mod scripted;
mod spare;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use call::Call;
pub use capacity::Capacity;
pub use memory::Body;
use rayon::ThreadPoolBuildError;
use snell_api::tasks::RuleCache;
use snell_api::wire::ApiError;
use snell_pricing::ExerciseRule;
pub use spare::Spare;
use tokio::sync::watch;

use self::lane::Lane;
use self::memory::RequestMemory;
use crate::metrics::METRICS;

pub struct Engine {
    pub capacity: Capacity,
    pub rules: Arc<RuleCache<ExerciseRule>>,
    pub spare: Arc<Spare>,
    intake: Lane,
    cheap: Lane,
    heavy: Lane,
    memory: RequestMemory,
    /// Every call in flight holds a receiver.
    stage: watch::Sender<Stage>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Serving,
    Draining,
    Hurrying,
}

impl Engine {
    pub fn new(capacity: Capacity) -> Result<Self, ThreadPoolBuildError> {
        snell_pricing::calibrate();
        METRICS.memory_budget_bytes.set(capacity.memory_bytes as i64);
        let light = |name| Lane::new(name, capacity.light_slots(), 1, capacity.queue_limit);
        Ok(Self {
            capacity,
            rules: Arc::new(RuleCache::new(capacity.rule_cache_bytes())),
            spare: Arc::new(Spare::new(capacity)?),
            intake: light("intake")?,
            cheap: light("cheap")?,
            heavy: Lane::new("heavy", capacity.heavy_slots, capacity.heavy_threads(), capacity.queue_limit)?,
            memory: RequestMemory::new(capacity.request_bytes()),
            stage: watch::Sender::new(Stage::Serving),
        })
    }

    pub fn check_ready(&self) -> Result<(), ApiError> {
        if *self.stage.borrow() == Stage::Serving { Ok(()) } else { Err(ApiError::shutting_down()) }
    }

    pub fn empty_body(&self) -> Body {
        self.memory.empty_body()
    }

    /// Refuses new calls, and returns when those in flight have ended. Once `hurry` completes,
    /// running work ends as at its time limit, and waiting work is refused.
    pub async fn drain(&self, hurry: impl Future<Output = ()>) {
        self.stage.send_replace(Stage::Draining);
        tokio::select! {
            () = self.stage.closed() => return,
            () = hurry => {}
        }
        [&self.intake, &self.cheap, &self.heavy].into_iter().for_each(Lane::close);
        self.stage.send_replace(Stage::Hurrying);
        self.stage.closed().await;
    }
}
