//! Batches that run in the background and survive crashes.
//!
//! A job's items are stored in blocks, and each block is a chunk. The [`runner`] of any process claims a chunk in the
//! job's record. It prices one that is predicted to be short, and cuts any other into shorter ones. The [`ledger`] keeps
//! what becomes of them in a [`store`], which is SQLite or NATS.

mod chunks;
mod finished;
mod ledger;
mod records;
mod runner;
mod store;
mod upkeep;
mod work;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
pub use runner::Runner;
use snell_api::wire::reply::{JobReply, Page};
use snell_api::wire::{ApiError, Code};
pub use store::{NatsServers, Place};
use tokio::sync::{Notify, Semaphore};
use uuid::Uuid;
pub use work::Submission;

use self::ledger::Ledger;
use self::records::{Job, Opening, now};
use self::store::{Fault, FaultKind, Link};
use crate::owner::Owner;

/// Pages that are put together at once. Their memory is reserved only afterwards, when their length is known.
const PAGES_AT_ONCE: usize = 4;

pub struct Jobs {
    link: Link,
    submitted: Notify,
    paging: Semaphore,
}

/// What the service promises to those who submit jobs.
#[derive(Clone, Copy)]
pub struct Terms {
    /// How long a job is kept after its end.
    pub retention: Duration,
    /// Unfinished jobs of one owner.
    pub quota: usize,
}

impl Jobs {
    /// Fails only where a store that the operator named can never work. Any other is tried again and again.
    pub async fn open(place: Place) -> anyhow::Result<Self> {
        let link = Link::open(place).await;
        match link.fault() {
            Some(fault) if fault.kind == FaultKind::Refused && !matches!(link.place, Place::Default(_)) => {
                bail!("cannot keep jobs in {}: {fault}", link.place)
            }
            _ => Ok(Self { link, submitted: Notify::new(), paging: Semaphore::new(PAGES_AT_ONCE) }),
        }
    }

    /// Looks after the store until `stop`. With terms, as in a service, that includes its jobs.
    pub async fn run(
        self: Arc<Self>,
        terms: Option<Terms>,
        runner: Option<Runner>,
        stop: impl Future<Output = ()>,
    ) {
        let chores = async {
            let Some(terms) = terms else { return std::future::pending().await };
            tokio::join!(self.keep_reviewing(), self.keep_expiring(terms.retention))
        };
        let work = async {
            match runner {
                Some(runner) => runner.run(Arc::clone(&self), stop).await,
                None => stop.await,
            }
        };
        tokio::select! {
            () = work => {}
            _ = async { tokio::join!(self.keep_probing(), chores) } => {}
        }
    }

    /// Fails while the store does. A default folder that was never opened only gives a remark.
    pub fn check_ready(&self) -> Result<Option<ApiError>, ApiError> {
        match self.link.fault() {
            Some(fault) if self.is_off() => Ok(Some(self.explain(fault))),
            Some(fault) => Err(self.explain(fault)),
            None => Ok(None),
        }
    }

    pub async fn submit(
        &self,
        owner: Owner,
        submission: Submission,
        terms: Terms,
    ) -> Result<JobReply, ApiError> {
        // Quickly, where asking the store would only run into a timeout.
        if let Some(fault) = self.link.fault().filter(|fault| fault.kind == FaultKind::Unavailable) {
            return Err(self.explain(fault));
        }
        let Submission { input, items, idempotency } = submission;
        let id = idempotency.as_ref().map_or_else(Uuid::new_v4, |(key, _)| owner.job_id(key));
        let opening = Opening { id, owner, folder: Uuid::new_v4(), created: now() };
        let job = Job::new(opening, idempotency.map(|(_, fingerprint)| fingerprint), items, terms.retention);

        let earlier = match self.lookup(owner, id).await? {
            Some(earlier) => earlier,
            None => {
                self.admit(owner, terms.quota).await?;
                if self.serve(async |ledger| ledger.create(&job, input).await).await? {
                    self.submitted.notify_one();
                    return Ok(job.reply());
                }
                self.find(owner, id).await?
            }
        };
        if earlier.fingerprint == job.fingerprint {
            return Ok(earlier.reply());
        }
        let detail = format!("this Idempotency-Key belongs to job {id}, which has another body");
        Err(ApiError::new(Code::IdempotencyConflict, detail))
    }

    pub async fn status(&self, owner: Owner, id: Uuid) -> Result<JobReply, ApiError> {
        self.find(owner, id).await.map(|job| job.reply())
    }

    /// The owner's jobs, newest first, each with the moment of its acceptance.
    pub async fn list(&self, owner: Owner) -> Result<Vec<(u64, JobReply)>, ApiError> {
        let jobs = self.serve(async |ledger| ledger.records::<Job>(Job::PREFIX).await).await?;
        let own = jobs.into_iter().flatten().filter(|job| job.opening.owner == owner);
        let mut own: Vec<_> = own.map(|job| (job.opening.created, job.summary())).collect();
        own.sort_by_key(|(created, job)| Reverse((*created, job.id)));
        Ok(own)
    }

    pub async fn results(
        &self,
        owner: Owner,
        id: Uuid,
        offset: usize,
        limit: usize,
        bytes: usize,
    ) -> Result<Page, ApiError> {
        let _turn = self.paging.acquire().await;
        let job = self.find(owner, id).await?;
        match self.serve(async |ledger| ledger.page(&job, offset, limit, bytes).await).await {
            // It may have been erased meanwhile.
            Err(problem) if problem.code == Code::Internal => self.find(owner, id).await.and(Err(problem)),
            page => page,
        }
    }

    /// Results that exist stay, unless they are to be erased. A job that has ended does not change.
    pub async fn cancel(&self, owner: Owner, id: Uuid, erase: bool) -> Result<JobReply, ApiError> {
        let mut job = self.find(owner, id).await?;
        if erase {
            // Without a change of the record, for which a full store may have no room.
            self.serve(async |ledger| ledger.erase(&job.opening).await).await?;
            job.ended.get_or_insert_with(now);
            return Ok(job.reply());
        }
        let cancelled = self.serve(async |ledger| ledger.cancel(&job.opening).await).await?;
        Ok(cancelled.ok_or_else(no_such_job)?.reply())
    }

    /// A failing store takes no new job, so that what room it has goes to the accepted ones.
    async fn admit(&self, owner: Owner, quota: usize) -> Result<(), ApiError> {
        if let Some(fault) = self.link.fault() {
            return Err(self.explain(fault));
        }
        if self.serve(async |ledger| ledger.0.list(&Opening::prefix_of(owner)).await).await?.len() < quota {
            return Ok(());
        }
        let detail = format!("the quota of {quota} unfinished jobs is used up: wait for one, or cancel one");
        Err(ApiError::new(Code::TooManyJobs, detail).retry_in(Duration::from_secs(10)))
    }

    async fn find(&self, owner: Owner, id: Uuid) -> Result<Job, ApiError> {
        self.lookup(owner, id).await?.ok_or_else(no_such_job)
    }

    /// Another owner's job looks just like one that does not exist.
    async fn lookup(&self, owner: Owner, id: Uuid) -> Result<Option<Job>, ApiError> {
        let job = self.serve(async |ledger| ledger.record::<Job>(&Job::key(id)).await).await?;
        Ok(job.filter(|job| job.opening.owner == owner))
    }

    async fn serve<T>(&self, work: impl AsyncFnOnce(&Ledger) -> store::Result<T>) -> Result<T, ApiError> {
        self.with_ledger(work).await.map_err(|fault| self.explain(fault))
    }

    async fn with_ledger<T>(&self, work: impl AsyncFnOnce(&Ledger) -> store::Result<T>) -> store::Result<T> {
        work(&Ledger(self.link.store()?)).await.inspect_err(|fault| self.link.report(fault))
    }

    fn is_off(&self) -> bool {
        matches!(self.link.place, Place::Default(_)) && self.link.store().is_err()
    }

    fn explain(&self, fault: Fault) -> ApiError {
        let detail = match fault.kind {
            FaultKind::Damaged => return ApiError::internal(fault),
            _ if self.is_off() => {
                format!("jobs are off: {fault}; start the service with --data DIR or --nats URL")
            }
            _ => format!("jobs are unavailable: {fault}"),
        };
        ApiError::new(Code::JobsUnavailable, detail).retry_in(Duration::from_secs(2))
    }
}

pub fn no_such_job() -> ApiError {
    ApiError::new(Code::NotFound, "there is no such job; it may have expired, or belong to another API key")
}
