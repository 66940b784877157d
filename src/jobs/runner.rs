//! Takes chunks from the queue, one at a time, and works on them with the spare capacity.

use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use snell_api::tasks::Shared;
use snell_api::wire::{ApiError, Code};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::Jobs;
use super::ledger::{Ledger, Settled};
use super::records::{Chunk, Outcome, decode, pieces};
use super::store::{Delivery, Fault, FaultKind, Result};
use super::work::Block;
use crate::engine::Spare;
use crate::metrics::METRICS;

/// How often a chunk in hand is held, and its job is checked for cancellation.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A chunk that is paused for this many heartbeats goes back to a shared queue.
const PATIENCE: u32 = 20;
const RETRY: Duration = Duration::from_millis(250);
/// After this many deaths, a chunk is cut into single items to find the guilty one.
const DEATHS_TO_ISOLATE: u32 = 2;

pub struct Runner {
    spare: Arc<Spare>,
    /// Deaths after which an item ends as an error.
    attempts: u32,
    /// The last that were used: the pieces of a block follow each other.
    shared: Option<(Uuid, Arc<Shared>)>,
    block: Option<(Uuid, Arc<Block>)>,
}

enum Verdict {
    Finish,
    GiveBack,
}

impl Runner {
    pub fn new(spare: Arc<Spare>, attempts: u32) -> Self {
        Self { spare, attempts, shared: None, block: None }
    }

    /// At `stop`, the chunk in hand goes back to the queue.
    pub(super) async fn run(mut self, jobs: &Jobs, stop: impl Future<Output = ()>) {
        let (mut stop, spare) = (pin!(stop), Arc::clone(&self.spare));
        loop {
            let delivery = tokio::select! {
                biased;
                () = &mut stop => return,
                delivery = self.take(jobs) => delivery,
            };
            let handled = async {
                let verdict = match decode::<Chunk>(delivery.message()) {
                    Ok(chunk) => tokio::select! {
                        () = self.persevere(jobs, &chunk, delivery.deaths()) => Verdict::Finish,
                        verdict = mind(jobs, &spare, &*delivery, &chunk) => verdict,
                    },
                    Err(_) => Verdict::Finish,
                };
                while let Err(fault) = verdict.apply(&*delivery).await {
                    jobs.link.report(&fault);
                    sleep(RETRY).await;
                }
            };
            tokio::select! {
                biased;
                () = handled => {}
                () = &mut stop => return drop(timeout(Duration::from_secs(2), delivery.give_back()).await),
            }
        }
    }

    async fn take(&mut self, jobs: &Jobs) -> Box<dyn Delivery> {
        loop {
            if self.spare.is_paused() {
                sleep(Duration::from_millis(10)).await;
                continue;
            }
            match jobs.with_ledger(async |ledger| ledger.0.take().await).await {
                Ok(Some(delivery)) => return delivery,
                Ok(None) => (self.shared, self.block) = (None, None),
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    /// Outlasts a failing store with the results in hand, so that an outage costs no item an attempt.
    async fn persevere(&mut self, jobs: &Jobs, chunk: &Chunk, deaths: u32) {
        let mut settled = None;
        while let Err(fault) =
            jobs.with_ledger(async |ledger| self.advance(ledger, chunk, deaths, &mut settled).await).await
        {
            if fault.kind == FaultKind::Damaged {
                tracing::error!(job = %chunk.job, cause = %fault, "cancelled a job");
                return drop(
                    jobs.with_ledger(async |ledger| ledger.cancel(chunk.job, chunk.folder).await).await,
                );
            }
            sleep(RETRY).await;
        }
    }

    async fn advance(
        &mut self,
        ledger: &Ledger,
        chunk: &Chunk,
        deaths: u32,
        in_hand: &mut Option<Settled>,
    ) -> Result<()> {
        let job = ledger.job_in(chunk.job, chunk.folder).await?;
        let Some(job) = job.filter(|job| job.ended.is_none() && !job.finished.covers(&chunk.items)) else {
            return Ok(());
        };
        if !job.started {
            ledger.update(chunk.job, chunk.folder, |job| job.started = true).await?;
        }
        let outcome = match (ledger.outcome(chunk).await?, in_hand) {
            (Some(outcome), _) => outcome,
            (None, Some(settled)) => ledger.settle(chunk, settled).await?,
            (None, in_hand) => {
                let (shared, block) = self.load(ledger, chunk).await?;
                let settled = self.work(shared, block, chunk, deaths).await;
                ledger.settle(chunk, in_hand.insert(settled)).await?
            }
        };
        match outcome {
            Outcome::Cut { bounds } => ledger.enqueue(&job, pieces(&bounds)).await,
            Outcome::Priced { failed } => {
                // A job that was erased meanwhile must not leave this outcome behind.
                match ledger.update(chunk.job, chunk.folder, |job| job.finish(&chunk.items, failed)).await? {
                    Some(_) => Ok(()),
                    None => ledger.discard(&job.opening).await,
                }
            }
        }
    }

    async fn load(&mut self, ledger: &Ledger, chunk: &Chunk) -> Result<(Arc<Shared>, Arc<Block>)> {
        let (folder, first) = (chunk.folder, chunk.items.start);
        let shared = match self.shared.take() {
            Some((of, shared)) if of == folder => shared,
            _ => {
                let json = String::from_utf8(ledger.shared(folder).await?).map_err(Fault::damaged)?;
                Arc::new(
                    self.spare.run(0, move |_| Shared::read(json.clone())).await.map_err(Fault::damaged)?,
                )
            }
        };
        self.shared = Some((folder, Arc::clone(&shared)));
        let block = match self.block.take() {
            Some((of, block)) if of == folder && block.holds(&chunk.items) => block,
            _ => Arc::new(Block::read(first, &ledger.block(folder, first).await?)?),
        };
        self.block = Some((folder, Arc::clone(&block)));
        if block.holds(&chunk.items) { Ok((shared, block)) } else { Err(Fault::damaged("a block is short")) }
    }

    async fn work(&self, shared: Arc<Shared>, block: Arc<Block>, chunk: &Chunk, deaths: u32) -> Settled {
        let items = &chunk.items;
        let problem = match items.len() {
            1 if deaths >= self.attempts => {
                let detail =
                    format!("this item was given up, because the process that priced it died {deaths} times");
                ApiError::new(Code::Internal, detail)
            }
            2.. if deaths >= DEATHS_TO_ISOLATE.min(self.attempts) => return one_by_one(items),
            _ => match self.price_or_cut(shared, Arc::clone(&block), items.clone()).await {
                Ok(settled) => return settled,
                Err(_) if items.len() > 1 => return one_by_one(items),
                Err(problem) => problem,
            },
        };
        tracing::error!(job = %chunk.job, item = items.start, cause = problem.reason(), "gave up an item");
        METRICS.job_items_given_up.inc();
        block.give_up(items.start, problem)
    }

    async fn price_or_cut(
        &self,
        shared: Arc<Shared>,
        block: Arc<Block>,
        items: Range<usize>,
    ) -> std::result::Result<Settled, ApiError> {
        let limits = self.spare.limits();
        let (its_shared, its_block, its_items) = (Arc::clone(&shared), Arc::clone(&block), items.clone());
        let plan =
            self.spare.run(0, move |watch| its_block.plan(&its_shared, &its_items, limits, watch)).await?;
        if plan.bounds.len() > 2 {
            return Ok(Settled::new(Outcome::Cut { bounds: plan.bounds }, &[]));
        }
        self.spare.run(plan.bytes, move |watch| block.price(&shared, &items, limits, watch)).await
    }
}

fn one_by_one(items: &Range<usize>) -> Settled {
    Settled::new(Outcome::Cut { bounds: (items.start..=items.end).collect() }, &[])
}

/// Holds a chunk while it is worked on. Returns if the work should stop.
async fn mind(jobs: &Jobs, spare: &Spare, delivery: &dyn Delivery, chunk: &Chunk) -> Verdict {
    let hold = async {
        let mut paused = 0;
        while paused < PATIENCE || !jobs.link.store().is_ok_and(|store| store.is_shared()) {
            sleep(HEARTBEAT).await;
            // If this fails, another process may get the chunk too, which wastes time and nothing else.
            let _ = delivery.hold().await;
            paused = if spare.is_paused() { paused + 1 } else { 0 };
        }
    };
    let needless = async {
        loop {
            sleep(HEARTBEAT).await;
            if let Ok(job) =
                jobs.with_ledger(async |ledger| ledger.job_in(chunk.job, chunk.folder).await).await
                && job.is_none_or(|job| job.ended.is_some() || job.finished.covers(&chunk.items))
            {
                return;
            }
        }
    };
    tokio::select! {
        () = hold => Verdict::GiveBack,
        () = needless => Verdict::Finish,
    }
}

impl Verdict {
    async fn apply(&self, delivery: &dyn Delivery) -> Result<()> {
        match self {
            Self::Finish => delivery.finish().await,
            Self::GiveBack => delivery.give_back().await,
        }
    }
}
