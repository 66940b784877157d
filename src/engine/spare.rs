//! Threads for background work, which sleep while calls need the cores.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::IntGauge;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use snell_api::tasks::{Limits, isolate};
use snell_api::wire::ApiError;
use snell_pricing::Watch;
use tokio::sync::oneshot;

use super::Capacity;
use super::call::CancelOnDrop;
use crate::metrics::{METRICS, Raised};

/// Runs one piece of work at a time.
pub struct Spare {
    pool: ThreadPool,
    capacity: Capacity,
    running: IntGauge,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Threads that calls have claimed, and their share of the memory for heavy work.
    call_threads: usize,
    call_bytes: usize,
    /// The latest work, and the memory that it may hold.
    work: (Arc<Watch>, usize),
}

impl Spare {
    pub fn new(capacity: Capacity) -> Result<Self, ThreadPoolBuildError> {
        snell_pricing::calibrate();
        let builder = ThreadPoolBuilder::new().num_threads(capacity.threads);
        Ok(Self {
            pool: builder.thread_name(|_| "snell-spare".into()).build()?,
            capacity,
            running: METRICS.lane("spare").running,
            state: Mutex::default(),
        })
    }

    /// The memory of a call, so that the same plan is made, but not its limit of time.
    pub fn limits(&self) -> Limits {
        Limits { time: Duration::MAX, ..self.capacity.limits() }
    }

    pub fn is_paused(&self) -> bool {
        self.is_crowded(&self.state.lock())
    }

    /// Work that had to give up its memory starts again. Dropping the future cancels the work.
    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl Fn(&Watch) -> Result<T, ApiError> + Send + Sync + 'static,
    ) -> Result<T, ApiError> {
        let (work, _running) = (Arc::new(work), Raised::new(&self.running));
        loop {
            let watch = CancelOnDrop::default();
            {
                let mut state = self.state.lock();
                if self.is_crowded(&state) {
                    watch.0.pause();
                }
                state.work = (Arc::clone(&watch.0), bytes);
            }
            let (work, watch, (sender, receiver)) =
                (Arc::clone(&work), Arc::clone(&watch.0), oneshot::channel());
            self.pool.spawn(move || {
                let outcome = watch.check().map(|()| isolate(|| work(&watch)));
                // Whatever came of cancelled work does not count. Sending fails only if the caller has gone.
                let _ = sender.send(watch.check().and(outcome));
            });
            if let Ok(outcome) = receiver.await.map_err(ApiError::internal)? {
                return outcome;
            }
        }
    }

    /// Pauses the work, or stops it if it and the call would not both fit the memory for heavy work.
    pub(super) fn make_way_for_heavy(&self, bytes: usize) -> Way<'_> {
        self.make_way(self.capacity.threads, bytes)
    }

    /// Pauses the work once such calls have every thread.
    pub(super) fn make_way_for_cheap(&self) -> Way<'_> {
        self.make_way(1, 0)
    }

    fn make_way(&self, threads: usize, bytes: usize) -> Way<'_> {
        let mut state = self.state.lock();
        state.call_threads += threads;
        state.call_bytes += bytes;
        let (watch, held) = &state.work;
        if bytes > 0 && held + state.call_bytes > Capacity::heavy_bytes(self.capacity.memory_bytes) {
            watch.cancel();
        }
        if self.is_crowded(&state) {
            watch.pause();
        }
        Way { spare: self, threads, bytes }
    }

    fn is_crowded(&self, state: &State) -> bool {
        state.call_threads >= self.capacity.threads
    }
}

/// A call's claim, until it is dropped.
pub(super) struct Way<'a> {
    spare: &'a Spare,
    threads: usize,
    bytes: usize,
}

impl Drop for Way<'_> {
    fn drop(&mut self) {
        let mut state = self.spare.state.lock();
        state.call_threads -= self.threads;
        state.call_bytes -= self.bytes;
        if !self.spare.is_crowded(&state) {
            state.work.0.resume();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn cheap_calls_pause_the_work_only_while_they_have_every_thread() {
        let spare =
            Spare::new(Capacity { threads: 2, memory_bytes: 200, heavy_slots: 1, queue_limit: 0 }).unwrap();
        let first = spare.make_way_for_cheap();
        assert!(!spare.is_paused());
        let _second = spare.make_way_for_cheap();
        assert!(spare.is_paused());
        drop(first);
        assert!(!spare.is_paused());
    }

    #[actix_web::test]
    async fn work_starts_again_only_if_a_call_needs_its_memory() {
        let spare =
            Spare::new(Capacity { threads: 1, memory_bytes: 200, heavy_slots: 1, queue_limit: 0 }).unwrap();
        for (call_bytes, expected_starts) in [(40, 1), (41, 2)] {
            let (starts, may_end) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
            let (its_starts, it_may_end) = (Arc::clone(&starts), Arc::clone(&may_end));
            let work = spare.run(60, move |watch| {
                its_starts.fetch_add(1, SeqCst);
                while !it_may_end.load(SeqCst) {
                    watch.check()?;
                }
                Ok(())
            });
            let call = async {
                while starts.load(SeqCst) == 0 {
                    tokio::task::yield_now().await;
                }
                let _way = spare.make_way_for_heavy(call_bytes);
                assert!(spare.is_paused());
                may_end.store(true, SeqCst);
            };
            tokio::join!(work, call).0.unwrap();
            assert_eq!(starts.load(SeqCst), expected_starts);
        }
    }
}
