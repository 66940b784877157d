//! Decides whether and when work runs, so that HTTP workers only move bytes.
//!
//! A [`Call`] reserves [`memory`] for a request and its reply. The [`Scheduler`] runs the work of calls and of jobs, in
//! the order that the [`schedule`] gives.

#[cfg(target_env = "gnu")]
mod allocator;
mod call;
mod capacity;
mod memory;
mod schedule;
mod scheduler;
mod work;

use std::io;
use std::sync::Arc;

pub use call::Call;
pub use capacity::Capacity;
pub use memory::Reservation;
pub use scheduler::Scheduler;
use snell_api::tasks::RuleCache;
use snell_api::wire::ApiError;
use snell_pricing::ExerciseRule;
use tokio::sync::watch;
pub use work::Cost;

use self::memory::RequestMemory;

pub struct Engine {
    pub rules: Arc<RuleCache<ExerciseRule>>,
    pub scheduler: Arc<Scheduler>,
    memory: Arc<RequestMemory>,
    /// Every call in flight holds a receiver.
    draining: watch::Sender<bool>,
}

impl Engine {
    pub fn new(capacity: Capacity) -> io::Result<Self> {
        Ok(Self {
            rules: Arc::new(RuleCache::new(capacity.rule_cache_bytes())),
            scheduler: Scheduler::start(capacity)?,
            memory: RequestMemory::new(capacity.request_bytes()),
            draining: watch::Sender::new(false),
        })
    }

    pub fn capacity(&self) -> Capacity {
        self.scheduler.capacity
    }

    pub fn check_ready(&self) -> Result<(), ApiError> {
        if *self.draining.borrow() { Err(ApiError::shutting_down()) } else { Ok(()) }
    }

    /// Refuses new calls, and returns when those in flight have ended. Once `hurry` completes,
    /// running work ends as at its time limit, and waiting work is refused.
    pub async fn drain(&self, hurry: impl Future<Output = ()>) {
        self.draining.send_replace(true);
        tokio::select! {
            () = self.draining.closed() => return,
            () = hurry => self.scheduler.hurry(),
        }
        self.draining.closed().await;
    }
}
