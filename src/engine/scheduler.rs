//! Carries out the [`Schedule`]. Each piece of work has a rayon pool to itself, since in a shared pool it would wait
//! behind every piece of a longer one. It gives up the cores by a pause of its [`Watch`].

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::{Condvar, Mutex};
use rayon::{ThreadPool, ThreadPoolBuilder};
use snell_api::tasks::isolate;
use snell_api::wire::ApiError;
use snell_pricing::Watch;
use tokio::sync::oneshot;

use super::Capacity;
use super::schedule::{Schedule, State, TICK};
use super::work::{Cost, Kind, Work};
use crate::metrics::{METRICS, Raised};
use crate::owner::Owner;

pub struct Scheduler {
    pub capacity: Capacity,
    controller: Mutex<Controller>,
    contended: Condvar,
    idle_pools: Mutex<VecDeque<Arc<ThreadPool>>>,
}

/// The schedule, and the means to control each of its entries.
struct Controller {
    schedule: Schedule,
    controls: HashMap<u64, (Arc<Watch>, Option<oneshot::Sender<()>>)>,
    hurrying: bool,
}

impl Scheduler {
    pub fn start(capacity: Capacity) -> io::Result<Arc<Self>> {
        #[cfg(target_env = "gnu")]
        super::allocator::configure(capacity.memory_bytes);
        snell_pricing::calibrate();
        METRICS.memory_budget_bytes.set(capacity.memory_bytes as i64);
        let schedule = Schedule::new(capacity.threads, capacity.work_bytes(), capacity.queue_limit);
        let controller = Mutex::new(Controller { schedule, controls: HashMap::new(), hurrying: false });
        let scheduler =
            Arc::new(Self { capacity, controller, contended: Condvar::new(), idle_pools: Mutex::default() });
        let ticker = Arc::clone(&scheduler);
        thread::Builder::new().name("snell-scheduler".into()).spawn(move || {
            loop {
                ticker
                    .contended
                    .wait_while(&mut ticker.controller.lock(), |controller| controller.controls.len() < 2);
                thread::sleep(TICK);
                ticker.controller.lock().plan();
            }
        })?;
        Ok(scheduler)
    }

    /// Runs the work when its turn comes. Dropping the future cancels it.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: Work,
        run: impl FnOnce(&Watch) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let watch = CancelOnDrop(Arc::new(work.deadline().map_or_else(Watch::default, Watch::until)));
        let (arrived, (start, started), metrics) =
            (Instant::now(), oneshot::channel(), METRICS.lane(work.lane()));
        // So that its own clock does not run while it waits.
        watch.0.pause();
        let (ticket, threads) = {
            let mut controller = self.controller.lock();
            let number = controller.schedule.add(work, arrived)?;
            controller.controls.insert(number, (Arc::clone(&watch.0), Some(start)));
            controller.plan();
            if controller.controls.len() > 1 {
                self.contended.notify_one();
            }
            (Ticket(Arc::clone(self), number), controller.schedule.entries[&number].threads)
        };

        let queued = Raised::new(&metrics.queued);
        let late =
            |_| ApiError::busy("the wait in the queue grew too long for the time limit", Duration::ZERO);
        tokio::time::timeout(work.patience(), started)
            .await
            .map_err(late)?
            .map_err(|_| ApiError::shutting_down())?;
        metrics.wait.observe(arrived.elapsed().as_secs_f64());
        let running = Raised::new(&metrics.running);
        drop(queued);

        let (pool, its_watch, (sender, outcome)) =
            (self.pool(threads)?, Arc::clone(&watch.0), oneshot::channel());
        Arc::clone(&pool).spawn(move || {
            let outcome = isolate(|| run(&its_watch));
            #[cfg(target_env = "gnu")]
            super::allocator::note_freed(work.cost.bytes, ticket.0.capacity.memory_bytes);
            ticket.0.keep(pool);
            // Its place is free only now, even if the caller has long gone.
            drop((ticket, running));
            let _ = sender.send(outcome);
        });
        outcome.await.map_err(ApiError::internal)?
    }

    /// Work of a job. If a call evicts it, it starts again, and then keeps its memory.
    pub async fn run_job<T: Send + 'static>(
        self: &Arc<Self>,
        owner: Owner,
        cost: Cost,
        run: impl Fn(&Watch) -> Result<T, ApiError> + Clone + Send + 'static,
    ) -> Result<T, ApiError> {
        let (work, attempt) = (|evictable| Work { owner, kind: Kind::Job { evictable }, cost }, run.clone());
        // Whatever came of cancelled work does not count.
        let unless_evicted = move |watch: &Watch| Ok(Some(attempt(watch)).filter(|_| watch.check().is_ok()));
        match self.run(work(true), unless_evicted).await? {
            Some(outcome) => outcome,
            None => self.run(work(false), run).await,
        }
    }

    /// From now on, calls that have started end as at their time limit, and the others are refused.
    pub fn hurry(&self) {
        let mut controller = self.controller.lock();
        controller.hurrying = true;
        controller.plan();
    }

    fn pool(&self, threads: usize) -> Result<Arc<ThreadPool>, ApiError> {
        let mut idle = self.idle_pools.lock();
        let kept =
            idle.iter().position(|pool| pool.current_num_threads() == threads).and_then(|at| idle.remove(at));
        drop(idle);
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "snell-pricing".into());
        kept.map_or_else(|| builder.build().map(Arc::new).map_err(ApiError::internal), Ok)
    }

    /// Keeps the latest pools, with up to four threads a core.
    fn keep(&self, pool: Arc<ThreadPool>) {
        let mut idle = self.idle_pools.lock();
        idle.push_front(pool);
        while idle.iter().map(|pool| pool.current_num_threads()).sum::<usize>() > 4 * self.capacity.threads {
            idle.pop_back();
        }
    }
}

impl Controller {
    fn plan(&mut self) {
        self.schedule.plan(Instant::now());
        for (number, entry) in &self.schedule.entries {
            let (watch, start) = self.controls.get_mut(number).expect("every entry has its controls");
            if self.hurrying && !entry.work.is_job() {
                watch.hurry();
                *start = None;
            }
            match entry.state {
                State::Waiting => {}
                State::Paused => watch.pause(),
                State::Evicted => watch.cancel(),
                State::Running => {
                    watch.resume();
                    // Fails only if the caller has gone.
                    let _ = start.take().map(|start| start.send(()));
                }
            }
        }
    }
}

/// An entry of the schedule, until this is dropped.
struct Ticket(Arc<Scheduler>, u64);

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut controller = self.0.controller.lock();
        controller.schedule.remove(self.1, Instant::now());
        controller.controls.remove(&self.1);
        controller.plan();
    }
}

struct CancelOnDrop(Arc<Watch>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use rayon::prelude::*;
    use snell_api::wire::Code;

    use super::*;

    fn scheduler() -> Arc<Scheduler> {
        Scheduler::start(Capacity { threads: 1, memory_bytes: 160, heavy_slots: 1, queue_limit: 4 }).unwrap()
    }

    fn call(bytes: usize, patience: Duration) -> Work {
        let cost = Cost { core_seconds: 0.0, threads: 1, bytes };
        Work { owner: Owner::of(None), kind: Kind::Intake { patience }, cost }
    }

    #[actix_web::test]
    async fn a_panic_fails_one_request_and_frees_its_memory() {
        let (scheduler, work) = (scheduler(), call(100, Duration::from_secs(30)));
        let panics = |_: &Watch| (0..8).into_par_iter().try_for_each(|_| panic!("secret"));
        let error: ApiError = scheduler.run(work, panics).await.unwrap_err();

        assert_eq!((error.code, error.cause.as_deref()), (Code::Internal, Some("panic: secret")));
        assert!(!serde_json::to_string(&error).unwrap().contains("secret"));
        scheduler.run(work, |_| Ok(())).await.unwrap();
    }

    #[actix_web::test]
    async fn an_evicted_job_starts_again_and_then_calls_wait_for_its_memory() {
        static STARTS: AtomicUsize = AtomicUsize::new(0);
        let scheduler = scheduler();
        let job = scheduler.run_job::<()>(Owner::of(None), call(80, Duration::ZERO).cost, |watch| {
            STARTS.fetch_add(1, SeqCst);
            loop {
                watch.check()?;
                thread::sleep(TICK / 10);
            }
        });
        let call_after_start = async |start, patience| {
            while STARTS.load(SeqCst) < start {
                tokio::time::sleep(TICK).await;
            }
            scheduler.run(call(80, patience), |_| Ok(())).await
        };
        tokio::select! {
            outcome = job => panic!("{outcome:?}"),
            () = async {
                call_after_start(1, Duration::from_secs(30)).await.unwrap();
                assert!(call_after_start(2, 5 * TICK).await.unwrap_err().to_string().contains("grew too long"));
            } => {}
        }
    }
}
