//! Jobs in either store. Every step may be repeated, and a crash between any two loses nothing.

use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use snell_api::wire::reply::{JobStatus, Page};
use uuid::Uuid;

use super::records::{BLOCK, Chunk, Job, Opening, Outcome, SEPARATOR, decode, encode, now, pieces, texts};
use super::store::{Fault, FaultKind, Keep, Result, Revision, Store};

const SHARED: &str = "shared";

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

    /// The job, unless it is gone, or the folder belongs to another submission under its id.
    pub async fn job_in(&self, id: Uuid, folder: Uuid) -> Result<Option<Job>> {
        Ok(self.record::<Job>(&Job::key(id)).await?.filter(|job| job.opening.folder == folder))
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
        // Upkeep makes up for either of these if it fails. After a mere silence the job may exist, so it stays.
        let _ = match &created {
            Ok(true) => self.enqueue(job, job.blocks()).await,
            Ok(false) | Err(Fault { kind: FaultKind::Full(_), .. }) => self.discard(opening).await,
            Err(_) => Ok(()),
        };
        created
    }

    /// Changes a job that has not ended. Returns it as it then stands.
    pub async fn update(&self, id: Uuid, folder: Uuid, change: impl Fn(&mut Job)) -> Result<Option<Job>> {
        let key = Job::key(id);
        loop {
            let Some((bytes, revision)) = self.0.load(&key).await? else { return Ok(None) };
            let mut job: Job = decode(&bytes)?;
            if job.opening.folder != folder {
                return Ok(None);
            }
            if job.ended.is_some() {
                return Ok(Some(job));
            }
            change(&mut job);
            let keep = if job.ended.is_some() { Keep::ThroughPowerCut } else { Keep::ThroughCrash };
            if self.0.swap(&key, revision, encode(&job), keep).await? {
                if job.ended.is_some() {
                    self.0.remove(&job.opening.key()).await?;
                }
                return Ok(Some(job));
            }
        }
    }

    pub async fn cancel(&self, id: Uuid, folder: Uuid) -> Result<Option<Job>> {
        self.update(id, folder, |job| job.ended = Some(now())).await
    }

    /// Removes an ended job. The record goes last, so that nothing is left without one.
    pub async fn erase(&self, job: &Job) -> Result<()> {
        self.discard(&job.opening).await?;
        match self.job_in(job.opening.id, job.opening.folder).await? {
            Some(_) => self.0.remove(&Job::key(job.opening.id)).await,
            None => Ok(()),
        }
    }

    pub async fn discard(&self, opening: &Opening) -> Result<()> {
        self.0.erase(&opening.folder.to_string()).await?;
        self.0.remove(&opening.key()).await
    }

    /// Queues those of the chunks that are not finished.
    pub async fn enqueue(&self, job: &Job, chunks: impl Iterator<Item = Range<usize>>) -> Result<()> {
        let Opening { id, folder, .. } = job.opening;
        let open = chunks.filter(|items| !job.finished.covers(items));
        let messages = open.map(|items| encode(&Chunk { job: id, folder, items })).collect();
        self.0.enqueue(messages).await
    }

    pub async fn shared(&self, folder: Uuid) -> Result<Vec<u8>> {
        self.file(folder, SHARED).await
    }

    /// The block that holds this item.
    pub async fn block(&self, folder: Uuid, item: usize) -> Result<Vec<u8>> {
        self.file(folder, &block_name(item / BLOCK)).await
    }

    pub async fn outcome(&self, chunk: &Chunk) -> Result<Option<Outcome>> {
        let file = self.0.read(&chunk.folder.to_string(), &outcome_name(&chunk.items)).await?;
        file.map(|file| head(&file)).transpose()
    }

    /// Returns the outcome that stands: this one, or that of a process which was quicker.
    pub async fn settle(&self, chunk: &Chunk, settled: &Settled) -> Result<Outcome> {
        let name = outcome_name(&chunk.items);
        if self.0.write(&chunk.folder.to_string(), vec![(name.clone(), settled.file.clone())]).await? {
            return Ok(settled.outcome.clone());
        }
        head(&self.file(chunk.folder, &name).await?)
    }

    /// Results in order, from this item up to the first that is still to come.
    pub async fn page(&self, job: &Job, offset: usize, limit: usize) -> Result<Page> {
        let (mut page, mut next) = (Page::new(job.status(), limit), offset);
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

    async fn file(&self, folder: Uuid, name: &str) -> Result<Vec<u8>> {
        let file = self.0.read(&folder.to_string(), name).await?;
        file.ok_or_else(|| Fault::damaged(format_args!("the file {name} is missing")))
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
