//! A first-come queue in front of a fixed number of slots, each with threads of its own.
//!
//! Slots share no rayon pool, because a task in a shared pool waits behind every piece of a long one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use snell_api::tasks::isolate;
use snell_api::wire::ApiError;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::backlog::Backlog;
use crate::metrics::{LaneMetrics, METRICS, Raised};

type IdlePools = Arc<Mutex<Vec<Arc<ThreadPool>>>>;

pub(super) struct Lane {
    backlog: Mutex<Backlog>,
    /// One permit for each idle pool.
    vacancies: Arc<Semaphore>,
    idle: IdlePools,
    metrics: LaneMetrics,
}

impl Lane {
    pub fn new(
        name: &'static str,
        slots: usize,
        threads_a_slot: usize,
        queue_limit: usize,
    ) -> Result<Self, ThreadPoolBuildError> {
        let pool = |_| {
            let builder = ThreadPoolBuilder::new().num_threads(threads_a_slot);
            builder.thread_name(move |_| format!("snell-{name}")).build().map(Arc::new)
        };
        Ok(Self {
            backlog: Mutex::new(Backlog::new(slots, queue_limit)),
            vacancies: Arc::new(Semaphore::new(slots)),
            idle: Arc::new(Mutex::new((0..slots).map(pool).collect::<Result<_, _>>()?)),
            metrics: METRICS.lane(name),
        })
    }

    /// Waits for a slot. Refuses if the wait is predicted to be longer than `patience`, or turns out so.
    pub async fn enter(&self, predicted: Duration, patience: Duration) -> Result<Slot<'_>, ApiError> {
        let arrived = Instant::now();
        let number = self.backlog.lock().book(predicted, patience, arrived)?;
        let ticket = Ticket { backlog: &self.backlog, number };

        let _queued = Raised::new(&self.metrics.queued);
        let vacancy = tokio::time::timeout(patience, Arc::clone(&self.vacancies).acquire_owned())
            .await
            .map_err(|_| {
                let wait = self.backlog.lock().wait(Instant::now());
                ApiError::busy("the wait in the queue grew too long for the time limit", wait)
            })?
            .map_err(|_| ApiError::shutting_down())?;
        self.metrics.wait.observe(arrived.elapsed().as_secs_f64());
        self.backlog.lock().start(number, Instant::now());

        let lease = Lease {
            pool: self.idle.lock().pop().expect("a vacancy has an idle pool"),
            idle: Arc::clone(&self.idle),
            _running: Raised::new(&self.metrics.running),
            _vacancy: vacancy,
        };
        Ok(Slot { _ticket: ticket, lease })
    }

    /// Refuses all who wait, and all who come.
    pub fn close(&self) {
        self.vacancies.close();
    }
}

/// The right to run one piece of work.
pub(super) struct Slot<'a> {
    _ticket: Ticket<'a>,
    lease: Lease,
}

impl Slot<'_> {
    /// If the caller stops waiting, the slot stays taken until the work has really ended.
    pub async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let Self { _ticket, lease } = self;
        let (sender, receiver) = oneshot::channel();
        Arc::clone(&lease.pool).spawn(move || {
            let outcome = isolate(work);
            drop(lease);
            // Fails only if the caller has gone.
            let _ = sender.send(outcome);
        });
        receiver.await.map_err(ApiError::internal)?
    }
}

/// A booking in the backlog, until it is dropped.
struct Ticket<'a> {
    backlog: &'a Mutex<Backlog>,
    number: u64,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.backlog.lock().release(self.number);
    }
}

/// A pool on loan. It goes back before the vacancy does, since fields drop after `drop`.
struct Lease {
    pool: Arc<ThreadPool>,
    idle: IdlePools,
    _running: Raised,
    _vacancy: OwnedSemaphorePermit,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.idle.lock().push(Arc::clone(&self.pool));
    }
}

#[cfg(test)]
mod tests {
    use snell_api::wire::Code;

    use super::*;

    #[actix_web::test]
    async fn a_wait_that_outlasts_its_prediction_is_refused_and_leaves_the_queue() {
        let lane = Lane::new("test", 1, 1, 1).unwrap();
        let overdue = lane.enter(Duration::ZERO, Duration::ZERO).await.unwrap();

        for _ in 0..2 {
            let refusal = lane.enter(Duration::ZERO, Duration::from_millis(1)).await.err().unwrap();
            assert!(refusal.code == Code::Busy && refusal.to_string().contains("grew too long"), "{refusal}");
        }
        drop(overdue);
        lane.enter(Duration::ZERO, Duration::ZERO).await.unwrap();
    }
}
