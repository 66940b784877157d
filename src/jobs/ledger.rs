//! Jobs in either store. Every step may be repeated, and a crash between any two loses nothing.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::de::DeserializeOwned;
use snell_api::wire::reply::{JobStatus, Page};
use tokio::time::sleep;
use uuid::Uuid;

use super::records::{BLOCK, Job, Opening, Outcome, SEPARATOR, decode, encode, now, pieces, texts};
use super::store::{Fault, FaultKind, Keep, Result, Revision, Store};

const SHARED: &str = "shared";
/// A node that rejoins a cluster may for a moment deny what exists, so an absence is believed only after this time.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

pub struct Ledger(pub Arc<dyn Store>);

/// A batch as it is stored: what its items share, and the items in blocks.
pub struct Input {
    pub shared: Vec<u8>,
    pub blocks: Vec<Vec<u8>>,
}

/// An outcome, in the form of its file.
#[derive(Clone)]
pub struct Settled {
    pub outcome: Outcome,
    file: Vec<u8>,
}

impl Settled {
    pub fn new(outcome: Outcome, results: &[Vec<u8>]) -> Self {
        let head = encode(&outcome);
        let texts: Vec<_> = [&head].into_iter().chain(results).map(|text| text.as_slice()).collect();
        Self { outcome, file: texts.join(&SEPARATOR) }
    }
}

impl Ledger {
    pub async fn record<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.0.load(key).await?.map(|(bytes, _)| decode(&bytes)).transpose()
    }

    /// The records under this prefix, with `None` for each that is damaged.
    pub async fn records<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<Option<T>>> {
        let loads =
            stream::iter(self.0.list(prefix).await?).map(|key| async move { self.0.load(&key).await });
        let records: Vec<_> = loads.buffered(32).try_collect().await?;
        Ok(records.into_iter().flatten().map(|(bytes, _)| decode(&bytes).ok()).collect())
    }

    /// The job, unless it is gone, or the folder belongs to another submission under its id.
    pub async fn job(&self, opening: &Opening) -> Result<Option<Job>> {
        Ok(self
            .record::<Job>(&Job::key(opening.id))
            .await?
            .filter(|job| job.opening.folder == opening.folder))
    }

    /// Returns false if a job of this id exists.
    pub async fn create(&self, job: &Job, input: Input) -> Result<bool> {
        let opening = &job.opening;
        self.0.swap(&opening.key(), Revision::ABSENT, encode(opening), Keep::ThroughCrash).await?;
        let blocks = input.blocks.into_iter().enumerate().map(|(number, block)| (block_name(number), block));
        let files = [(SHARED.into(), input.shared)].into_iter().chain(blocks).collect();
        let created = async {
            self.0.write(&opening.folder.to_string(), files).await?;
            self.0.swap(&Job::key(opening.id), Revision::ABSENT, encode(job), Keep::ThroughPowerCut).await
        };
        let created = created.await;
        // Upkeep makes up for this if it fails. After a mere silence the job may exist, so it stays.
        if let Ok(false) | Err(Fault { kind: FaultKind::Full(_), .. }) = &created {
            let _ = self.discard(opening).await;
        }
        created
    }

    /// Changes a job that has not ended. Returns it as it then stands.
    pub async fn update(&self, opening: &Opening, change: impl Fn(&mut Job)) -> Result<Option<Job>> {
        let key = Job::key(opening.id);
        loop {
            let Some((bytes, revision)) = self.0.load(&key).await? else { return Ok(None) };
            let mut job: Job = decode(&bytes)?;
            if job.opening.folder != opening.folder {
                return Ok(None);
            }
            if job.ended.is_some() {
                return Ok(Some(job));
            }
            change(&mut job);
            let keep = if job.ended.is_some() { Keep::ThroughPowerCut } else { Keep::ThroughCrash };
            let changed = encode(&job);
            if changed == bytes || self.0.swap(&key, revision, changed, keep).await? {
                if job.ended.is_some() {
                    self.0.remove(&job.opening.key()).await?;
                }
                return Ok(Some(job));
            }
        }
    }

    pub async fn cancel(&self, opening: &Opening) -> Result<Option<Job>> {
        self.update(opening, |job| job.ended = Some(now())).await
    }

    /// Removes a job. The record goes first, so whoever writes a file after this removal of files sees that the
    /// job is gone, and removes it too. Upkeep sweeps what a crash leaves.
    pub async fn erase(&self, opening: &Opening) -> Result<()> {
        if self.job(opening).await?.is_some() {
            self.0.remove(&Job::key(opening.id)).await?;
        }
        self.discard(opening).await
    }

    /// Removes the files of a job that has no record.
    pub async fn discard_if_erased(&self, opening: &Opening) -> Result<()> {
        self.let_catch_up().await;
        if self.job(opening).await?.is_none() { self.discard(opening).await } else { Ok(()) }
    }

    pub async fn discard(&self, opening: &Opening) -> Result<()> {
        self.0.erase(&opening.folder.to_string()).await?;
        self.0.remove(&opening.key()).await
    }

    pub async fn shared(&self, folder: Uuid) -> Result<Vec<u8>> {
        self.file(folder, SHARED).await
    }

    /// The block that holds this item.
    pub async fn block(&self, folder: Uuid, item: usize) -> Result<Vec<u8>> {
        self.file(folder, &block_name(item / BLOCK)).await
    }

    pub async fn outcome(&self, folder: Uuid, items: &Range<usize>) -> Result<Option<Outcome>> {
        let file = self.0.read(&folder.to_string(), &outcome_name(items)).await?;
        file.map(|file| head(&file)).transpose()
    }

    /// Returns the outcome that stands: this one, or that of a process which was quicker.
    pub async fn settle(&self, folder: Uuid, items: &Range<usize>, settled: &Settled) -> Result<Outcome> {
        let name = outcome_name(items);
        if self.0.write(&folder.to_string(), vec![(name.clone(), settled.file.clone())]).await? {
            return Ok(settled.outcome.clone());
        }
        head(&self.file(folder, &name).await?)
    }

    /// Results in order, from this item up to the first that is still to come.
    pub async fn page(&self, job: &Job, offset: usize, limit: usize, bytes: usize) -> Result<Page> {
        let (mut page, mut next) = (Page::new(job.status(), limit, bytes), offset);
        let mut chunks: Vec<_> = job.blocks().rev().collect();
        while let Some(items) = chunks.pop() {
            let missing = job.finished.count_in(&(next.max(items.start)..items.end)) == 0;
            if items.end <= next || (missing && job.status() == JobStatus::Cancelled) {
                continue;
            }
            if missing || page.is_full() {
                return Ok(page.followed_by(next));
            }
            let file = self.file(job.opening.folder, &outcome_name(&items)).await?;
            if let Outcome::Cut { bounds } = head(&file)? {
                chunks.extend(pieces(&bounds).rev());
                continue;
            }
            for (item, result) in
                items.clone().zip(texts(&file).skip(1)).skip(next.saturating_sub(items.start))
            {
                if page.is_full() {
                    return Ok(page.followed_by(item));
                }
                page.push(decode(result)?);
            }
            next = items.end;
        }
        Ok(page)
    }

    /// Waits until an absence can be believed.
    pub async fn let_catch_up(&self) {
        if self.0.is_shared() {
            sleep(CATCH_UP_TIME).await;
        }
    }

    /// One that must exist.
    async fn file(&self, folder: Uuid, name: &str) -> Result<Vec<u8>> {
        let read = async || {
            let file = self.0.read(&folder.to_string(), name).await?;
            file.ok_or_else(|| Fault::damaged(format_args!("the file {name} is missing")))
        };
        match read().await {
            Err(Fault { kind: FaultKind::Damaged, .. }) => self.let_catch_up().await,
            file => return file,
        }
        read().await
    }
}

fn head(file: &[u8]) -> Result<Outcome> {
    decode(texts(file).next().unwrap_or_default())
}

fn block_name(number: usize) -> String {
    format!("block-{number}")
}

fn outcome_name(items: &Range<usize>) -> String {
    format!("outcome-{}-{}", items.start, items.end)
}
