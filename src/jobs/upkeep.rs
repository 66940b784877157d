//! What runs beside the work: probing the store, clearing up after crashes, and the end of retention.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;
use uuid::Uuid;

use super::Jobs;
use super::ledger::Ledger;
use super::records::{Job, Opening, now};
use super::store::{Fault, FaultKind, Result};
use crate::metrics::METRICS;

const PROBE_PERIOD: Duration = Duration::from_secs(1);
const REVIEW_PERIOD: Duration = Duration::from_secs(5);
/// No submission takes this long, so one that has no job by then has broken off.
const LONGEST_SUBMISSION_MS: u64 = 10 * 60_000;

impl Jobs {
    /// Logs each change of the store's health.
    pub(super) async fn keep_probing(&self) -> Infallible {
        let (store, mut was_up) = (self.link.place.to_string(), None);
        loop {
            let fault = self.link.fault();
            METRICS.job_store_up.set(fault.is_none().into());
            match &fault {
                None if was_up != Some(true) => tracing::info!(store, "jobs are on"),
                Some(fault) if was_up != Some(false) => tracing::warn!(store, cause = %fault, "jobs are off"),
                _ => {}
            }
            was_up = Some(fault.is_none());
            sleep(PROBE_PERIOD).await;
            self.link.probe().await;
        }
    }

    pub(super) async fn keep_reviewing(&self) -> Infallible {
        self.repeat(REVIEW_PERIOD, review).await
    }

    pub(super) async fn keep_expiring(&self, retention: Duration) -> Infallible {
        let period = (retention / 10).clamp(Duration::from_millis(100), Duration::from_secs(600));
        self.repeat(period, async |ledger| expire(ledger).await.and(sweep(ledger).await)).await
    }

    async fn repeat(&self, period: Duration, chore: impl AsyncFn(&Ledger) -> Result<()>) -> Infallible {
        loop {
            // The probe tells of a store that fails.
            let done = self.with_ledger(&chore).await.is_ok();
            sleep(if done { period } else { period.min(REVIEW_PERIOD) }).await;
        }
    }
}

/// Counts the open jobs, and clears the openings that a crash left.
async fn review(ledger: &Ledger) -> Result<()> {
    let (mut jobs, mut items) = (0, 0);
    for opening in ledger.records::<Opening>(Opening::PREFIX).await?.into_iter().flatten() {
        match ledger.job(&opening).await {
            Ok(Some(job)) if job.ended.is_some() => ledger.0.remove(&opening.key()).await?,
            Ok(Some(job)) => (jobs, items) = (jobs + 1, items + job.items - job.finished.count()),
            Ok(None) if now() > opening.created + LONGEST_SUBMISSION_MS => {
                ledger.discard_if_erased(&opening).await?
            }
            // One damaged record must not stop the upkeep of the others. Whoever asks for it learns of the damage.
            Ok(None) | Err(Fault { kind: FaultKind::Damaged, .. }) => {}
            Err(fault) => return Err(fault),
        }
    }
    METRICS.jobs_open.set(jobs);
    METRICS.job_items_waiting.set(items as i64);
    Ok(())
}

async fn expire(ledger: &Ledger) -> Result<()> {
    for job in ledger.records::<Job>(Job::PREFIX).await?.into_iter().flatten() {
        if job.expires().is_some_and(|moment| moment <= now()) || is_remnant(ledger, &job).await? {
            ledger.erase(&job.opening).await?;
        }
    }
    Ok(())
}

/// After a kill, nats-server 2.9.10 can bring back an early revision of a record that was removed. That is an unfinished
/// job with neither an opening nor files, which no process would ever end.
async fn is_remnant(ledger: &Ledger, job: &Job) -> Result<bool> {
    if job.ended.is_some() || ledger.0.load(&job.opening.key()).await?.is_some() {
        return Ok(false);
    }
    Ok(ledger.shared(job.opening.folder).await.is_err_and(|fault| fault.kind == FaultKind::Damaged))
}

/// Removes the files that no record leads to.
async fn sweep(ledger: &Ledger) -> Result<()> {
    let mut stranded: HashSet<Uuid> =
        ledger.0.folders().await?.iter().flat_map(|name| name.parse()).collect();
    for look in 0..2 {
        if look > 0 && !stranded.is_empty() {
            ledger.let_catch_up().await;
        }
        // In this order: an opening is there before its files, and goes only once the job's record is there.
        for prefix in [Opening::PREFIX, Job::PREFIX] {
            if stranded.is_empty() {
                return Ok(());
            }
            for record in ledger.records::<Opening>(prefix).await? {
                // A damaged record might lead to any folder.
                let Some(opening) = record else { return Ok(()) };
                stranded.remove(&opening.folder);
            }
        }
    }
    for folder in stranded {
        ledger.0.erase(&folder.to_string()).await?;
    }
    Ok(())
}
