//! One process's work on one job: it claims a chunk, prices or cuts it, and stores the outcome.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use snell_api::tasks::{Limits, Shared};
use snell_api::wire::{ApiError, Code};
use snell_pricing::Watch;
use tokio::time::sleep;

use super::Jobs;
use super::ledger::{Ledger, Settled};
use super::records::{Claim, Lease, Opening, Outcome, pieces};
use super::runner::{POLL_PERIOD, Runner, Turn};
use super::store::{Fault, FaultKind, Result};
use super::work::{Block, CHUNK_TIME, Plan};
use crate::engine::Cost;
use crate::metrics::METRICS;

/// How often a lease is renewed, and the job is checked for cancellation.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// The holder of a lease that is not renewed for this long counts as dead.
const LEASE_TIME: Duration = Duration::from_secs(5);
/// After this many deaths, a chunk is cut into single items to find the guilty one.
const DEATHS_TO_ISOLATE: u32 = 2;
/// About what it takes to read an item and forecast its cost.
const SECONDS_TO_PLAN: f64 = 5e-6;

pub struct Chunks {
    job: OpenJob,
    /// Those that may be unfinished, as far as this process has seen them cut.
    known: Option<Vec<Range<usize>>>,
    /// When each lease of another process was first seen.
    leases: HashMap<Lease, Instant>,
    input: Input,
}

struct OpenJob {
    runner: Rc<Runner>,
    jobs: Arc<Jobs>,
    opening: Opening,
}

/// The last that were used: the pieces of a block follow each other.
#[derive(Default)]
struct Input {
    shared: Option<Arc<Shared>>,
    block: Option<Arc<Block>>,
}

/// What came of an attempt at a chunk.
enum Attempt {
    Stored(Outcome),
    InHand(Settled),
    /// Another chunk has the turn that this one needs.
    Postponed(Turn),
    /// The job has ended, or another process has finished the chunk.
    Needless,
}

impl Chunks {
    pub fn new(runner: Rc<Runner>, jobs: Arc<Jobs>, opening: Opening) -> Self {
        Self {
            job: OpenJob { runner, jobs, opening },
            known: None,
            leases: HashMap::new(),
            input: Input::default(),
        }
    }

    /// Returns once the job has ended or is gone. It outlasts a failing store, and cancels a damaged job.
    pub async fn work_through(mut self) {
        if let Err(fault) = self.work().await {
            let OpenJob { jobs, opening, .. } = &self.job;
            match jobs.with_ledger(async |ledger| ledger.cancel(opening).await).await {
                Ok(Some(_)) => tracing::error!(job = %opening.id, cause = %fault, "cancelled a job"),
                Ok(None) => {
                    drop(self.job.insist(async |ledger| ledger.discard_if_erased(opening).await).await)
                }
                // Its record is damaged too, which another look will not change soon.
                Err(_) => sleep(LEASE_TIME).await,
            }
        }
    }

    async fn work(&mut self) -> Result<()> {
        let first_turn = Turn::Sized(self.job.opening.owner, 0);
        let mut next_turn = first_turn;
        loop {
            let mut turn = std::mem::replace(&mut next_turn, first_turn);
            let lock = self.job.runner.turn(turn);
            if lock.try_lock().is_err() {
                self.input = Input::default();
            }
            let mut guard = lock.lock_owned().await;
            let Some(claim) = self.claim().await? else { return Ok(()) };
            let Some(claim) = claim else {
                drop(guard);
                sleep(POLL_PERIOD).await;
                continue;
            };

            let job = &self.job;
            let take_turn = |wanted| {
                if wanted != turn {
                    guard =
                        job.runner.turn(wanted).try_lock_owned().map_err(|_| Attempt::Postponed(wanted))?;
                    turn = wanted;
                }
                Ok(())
            };
            let step = async {
                let attempt = tokio::select! {
                    attempt = job.attempt(&claim, &mut self.input, take_turn) => attempt?,
                    () = job.until_needless(&claim.items) => Attempt::Needless,
                };
                // Never cut short, or a write might land after the last look for an erasure.
                job.conclude(&claim.items, attempt).await
            };
            let attempt = tokio::select! {
                attempt = step => attempt?,
                never = job.keep_renewing() => match never {},
            };
            match (attempt, turn, &mut self.known) {
                (Attempt::Postponed(wanted), ..) => next_turn = wanted,
                (Attempt::Stored(Outcome::Cut { bounds }), _, Some(known)) => {
                    known.retain(|items| *items != claim.items);
                    known.extend(pieces(&bounds));
                }
                // The next chunk is probably alike. If it is not, it has not waited long for the wrong turn.
                (_, Turn::Sized(_, class), _) if class <= job.cost_of(CHUNK_TIME).size_class() => {
                    next_turn = turn
                }
                _ => {}
            }
        }
    }

    /// `None` if the job has ended or is gone, and otherwise the claim, if a chunk is free.
    async fn claim(&mut self) -> Result<Option<Option<Claim>>> {
        let OpenJob { runner, opening, .. } = &self.job;
        let known = match &mut self.known {
            Some(known) => known,
            None => match self.job.insist(async |ledger| ledger.job(opening).await).await? {
                Some(job) => self.known.insert(job.blocks().collect()),
                None => return Ok(None),
            },
        };
        let claim = async |ledger: &Ledger| {
            let is_stale = |lease| self.leases.get(&lease).is_some_and(|seen| seen.elapsed() > LEASE_TIME);
            let has_expired = |lease| !ledger.0.is_shared() || is_stale(lease);
            ledger.update(opening, |job| job.claim(runner.holder, known, has_expired)).await
        };
        let Some(job) = self.job.insist(claim).await?.filter(|job| job.ended.is_none()) else {
            return Ok(None);
        };
        known.retain(|items| !job.finished.covers(items));
        let leases = job.claims.iter().filter_map(|claim| claim.lease);
        self.leases = leases
            .map(|lease| (lease, self.leases.get(&lease).copied().unwrap_or_else(Instant::now)))
            .collect();
        Ok(Some(job.claim_of(runner.holder).cloned()))
    }
}

impl OpenJob {
    async fn attempt(
        &self,
        Claim { items, deaths, .. }: &Claim,
        input: &mut Input,
        mut take_turn: impl FnMut(Turn) -> std::result::Result<(), Attempt>,
    ) -> Result<Attempt> {
        let (folder, attempts) = (self.opening.folder, self.runner.attempts);
        if let Some(outcome) = self.insist(async |ledger| ledger.outcome(folder, items).await).await? {
            return Ok(Attempt::Stored(outcome));
        }
        if items.len() > 1 && *deaths >= DEATHS_TO_ISOLATE.min(attempts) {
            return Ok(cut((items.start..=items.end).collect()));
        }
        let is_suspect = (attempts.div_ceil(2)..attempts).contains(deaths);
        if is_suspect && let Err(postponed) = take_turn(Turn::Suspect) {
            return Ok(postponed);
        }
        let (shared, block) = self.load(items, input).await?;
        let price = async {
            if *deaths >= attempts {
                let detail =
                    format!("this item was given up, because the process that priced it died {deaths} times");
                return Err(ApiError::new(Code::Internal, detail));
            }
            // The memory of a call, so that the same plan is made, but not its limit of time.
            let capacity = self.runner.scheduler.capacity;
            let (limits, threads) =
                (Limits { time: Duration::MAX, ..capacity.limits() }, capacity.heavy_threads());
            let chunk = (shared, Arc::clone(&block), items.clone());
            let (shared, block, items) = chunk.clone();
            let planning = Cost { core_seconds: SECONDS_TO_PLAN * items.len() as f64, threads, bytes: 0 };
            let Plan { bounds, cost } =
                self.run(planning, move |watch| block.plan(&shared, &items, limits, threads, watch)).await?;
            if bounds.len() > 2 {
                return Ok(cut(bounds));
            }
            if !is_suspect
                && let Err(postponed) = take_turn(Turn::Sized(self.opening.owner, cost.size_class()))
            {
                return Ok(postponed);
            }
            let (shared, block, items) = chunk;
            self.run(cost, move |watch| block.price(&shared, &items, limits, watch))
                .await
                .map(Attempt::InHand)
        };
        Ok(price.await.unwrap_or_else(|error| {
            if items.len() > 1 {
                return cut((items.start..=items.end).collect());
            }
            tracing::error!(job = %self.opening.id, item = items.start, cause = error.reason(), "gave up an item");
            METRICS.job_items_given_up.inc();
            Attempt::InHand(block.give_up(items.start, error))
        }))
    }

    /// Stores what is in hand, and ends the claim. An outage costs no item an attempt, since the results wait here.
    async fn conclude(&self, items: &Range<usize>, attempt: Attempt) -> Result<Attempt> {
        let opening = &self.opening;
        let attempt = match attempt {
            Attempt::InHand(settled) => {
                let settle = async |ledger: &Ledger| match ledger.job(opening).await? {
                    Some(job) if job.ended.is_none() => {
                        ledger.settle(opening.folder, items, &settled).await.map(Attempt::Stored)
                    }
                    _ => Ok(Attempt::Needless),
                };
                self.insist(settle).await?
            }
            other => other,
        };
        self.insist(async |ledger| {
            let job = ledger.update(opening, |job| {
                job.release(self.runner.holder);
                if let Attempt::Stored(Outcome::Priced { failed, sums }) = &attempt {
                    job.finish(items, *failed, sums.as_ref());
                }
            });
            // A job that was erased meanwhile must not leave this outcome behind.
            if job.await?.is_none() { ledger.discard_if_erased(opening).await } else { Ok(()) }
        })
        .await?;
        Ok(attempt)
    }

    async fn load(&self, items: &Range<usize>, input: &mut Input) -> Result<(Arc<Shared>, Arc<Block>)> {
        let folder = self.opening.folder;
        let shared = match input.shared.take() {
            Some(shared) => shared,
            None => {
                let json = self.insist(async |ledger| ledger.shared(folder).await).await?;
                let json = String::from_utf8(json).map_err(Fault::damaged)?;
                let read = self.run(self.cost_of(Duration::ZERO), move |_| Shared::read(json.clone()));
                Arc::new(read.await.map_err(Fault::damaged)?)
            }
        };
        let block = match input.block.take().filter(|block| block.holds(items)) {
            Some(block) => block,
            None => {
                let file = self.insist(async |ledger| ledger.block(folder, items.start).await).await?;
                Arc::new(Block::read(items.start, &file)?)
            }
        };
        *input = Input { shared: Some(Arc::clone(&shared)), block: Some(Arc::clone(&block)) };
        if block.holds(items) { Ok((shared, block)) } else { Err(Fault::damaged("a block is short")) }
    }

    async fn run<T: Send + 'static>(
        &self,
        cost: Cost,
        work: impl Fn(&Watch) -> std::result::Result<T, ApiError> + Clone + Send + 'static,
    ) -> std::result::Result<T, ApiError> {
        self.runner.scheduler.run_job(self.opening.owner, cost, work).await
    }

    /// Of work that takes all the threads for this time.
    fn cost_of(&self, time: Duration) -> Cost {
        let threads = self.runner.scheduler.capacity.heavy_threads();
        Cost { core_seconds: time.as_secs_f64() * threads as f64, threads, bytes: 0 }
    }

    async fn until_needless(&self, items: &Range<usize>) {
        loop {
            sleep(HEARTBEAT).await;
            if let Ok(job) = self.jobs.with_ledger(async |ledger| ledger.job(&self.opening).await).await
                && job.is_none_or(|job| job.ended.is_some() || job.finished.covers(items))
            {
                return;
            }
        }
    }

    /// If a renewal fails, another process may take the chunk too, which wastes time and nothing else.
    async fn keep_renewing(&self) -> Infallible {
        loop {
            sleep(HEARTBEAT).await;
            if let Some(store) = self.jobs.link.store().ok().filter(|store| store.is_shared()) {
                let _ = Ledger(store).update(&self.opening, |job| job.renew(self.runner.holder)).await;
            }
        }
    }

    /// Tries until the store works. Fails only where the job is damaged.
    async fn insist<T>(&self, work: impl AsyncFn(&Ledger) -> Result<T>) -> Result<T> {
        loop {
            match self.jobs.with_ledger(&work).await {
                Err(fault) if fault.kind != FaultKind::Damaged => sleep(POLL_PERIOD).await,
                outcome => return outcome,
            }
        }
    }
}

fn cut(bounds: Vec<usize>) -> Attempt {
    Attempt::InHand(Settled::new(Outcome::Cut { bounds }, &[]))
}
