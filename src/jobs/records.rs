//! What is stored of a job. Later releases must read all of this: `tests/stored` has frozen examples.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use snell_api::wire::reply::{JobReply, JobStatus, Progress, Sums};
use uuid::Uuid;

use super::finished::Finished;
use super::store::{Fault, Result};
use crate::owner::Owner;

/// Items in one file of input, and so the most in one chunk.
pub const BLOCK: usize = 1000;
/// Between the JSON texts in a file. JSON allows it nowhere.
pub const SEPARATOR: u8 = 0x1e;

/// Milliseconds since 1970.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

/// The one record that says how a job stands. Creating it accepts the job.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Job {
    #[serde(flatten)]
    pub opening: Opening,
    /// Of the body, where it came with an idempotency key.
    pub fingerprint: Option<Uuid>,
    pub items: usize,
    pub retention_ms: u64,
    pub started: bool,
    pub finished: Finished,
    pub failed: usize,
    /// Of the finished items. Absent where a release that kept none has worked on the job.
    #[serde(default)]
    pub sums: Option<Sums>,
    /// Of the chunks that are in hand, and of those that a process died with.
    #[serde(default)]
    pub claims: Vec<Claim>,
    /// When the job was done or cancelled. Nothing changes after that.
    pub ended: Option<u64>,
}

/// Written before a job's files, and removed at its end. It counts against the owner's quota, and leads to
/// the files of a submission that broke off.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Opening {
    pub id: Uuid,
    pub owner: Owner,
    /// Of the job's files. Rival submissions under one idempotency key share the id, but not this.
    pub folder: Uuid,
    pub created: u64,
}

/// Keeps other processes off a chunk, which is a run of items within one block.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Claim {
    pub items: Range<usize>,
    /// Absent once the chunk is given back.
    pub lease: Option<Lease>,
    /// How many holders have died.
    pub deaths: u32,
}

/// Its holder counts as dead once it has stayed the same for some time, so no two clocks need agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Lease {
    pub holder: Uuid,
    pub renewals: u64,
}

/// What became of a chunk. The first that is written stands, so each item has exactly one result however
/// many processes worked on it. In the file, the results follow.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Priced {
        failed: usize,
        #[serde(default)]
        sums: Option<Sums>,
    },
    /// Into smaller chunks, between these rising bounds.
    Cut { bounds: Vec<usize> },
}

impl Job {
    pub const PREFIX: &str = "job";

    pub fn new(opening: Opening, fingerprint: Option<Uuid>, items: usize, retention: Duration) -> Self {
        let (retention_ms, finished) = (retention.as_millis() as u64, Finished::default());
        Self {
            opening,
            fingerprint,
            items,
            retention_ms,
            started: false,
            finished,
            failed: 0,
            sums: Some(Sums::default()),
            claims: vec![],
            ended: None,
        }
    }

    pub fn key(id: Uuid) -> String {
        format!("{}.{id}", Self::PREFIX)
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + use<> {
        let items = self.items;
        (0..items).step_by(BLOCK).map(move |start| start..items.min(start + BLOCK))
    }

    pub fn status(&self) -> JobStatus {
        match self.ended {
            Some(_) if self.finished.count() == self.items => JobStatus::Done,
            Some(_) => JobStatus::Cancelled,
            None if self.started => JobStatus::Running,
            None => JobStatus::Queued,
        }
    }

    pub fn expires(&self) -> Option<u64> {
        self.ended.map(|ended| ended.saturating_add(self.retention_ms))
    }

    /// Claims the first of the chunks that is unfinished and free, or whose lease has expired.
    pub fn claim(&mut self, holder: Uuid, chunks: &[Range<usize>], has_expired: impl Fn(Lease) -> bool) {
        self.release(holder);
        let claim_on = |items: &Range<usize>| self.claims.iter().find(|claim| claim.items == *items);
        let is_free = |items| claim_on(items).and_then(|claim| claim.lease).is_none_or(&has_expired);
        let Some(items) = chunks.iter().find(|items| !self.finished.covers(items) && is_free(items)) else {
            return;
        };
        let deaths = claim_on(items).map_or(0, |claim| claim.deaths + u32::from(claim.lease.is_some()));
        self.claims.retain(|claim| claim.items != *items);
        self.claims.push(Claim { items: items.clone(), lease: Some(Lease { holder, renewals: 0 }), deaths });
        self.started = true;
    }

    pub fn claim_of(&self, holder: Uuid) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.lease.is_some_and(|lease| lease.holder == holder))
    }

    pub fn renew(&mut self, holder: Uuid) {
        let leases = self.claims.iter_mut().flat_map(|claim| &mut claim.lease);
        leases.filter(|lease| lease.holder == holder).for_each(|lease| lease.renewals += 1);
    }

    pub fn release(&mut self, holder: Uuid) {
        self.claims.iter_mut().for_each(|claim| _ = claim.lease.take_if(|lease| lease.holder == holder));
        self.claims.retain(|claim| claim.lease.is_some() || claim.deaths > 0);
    }

    /// Counts a chunk's results, once.
    pub fn finish(&mut self, items: &Range<usize>, failed: usize, sums: Option<&Sums>) {
        if !self.finished.covers(items) {
            self.finished.add(items);
            self.failed += failed;
            match (&mut self.sums, sums) {
                (Some(own), Some(more)) => own.add(more),
                _ => self.sums = None,
            }
            self.ended = (self.finished.count() == self.items).then(now);
        }
        self.claims.retain(|claim| !self.finished.covers(&claim.items));
    }

    pub fn reply(&self) -> JobReply {
        let mut reply = self.summary();
        reply.totals = self.ended.and(self.sums.as_ref()).map(|sums| sums.totals(self.items));
        reply
    }

    /// Without the totals, which may be long.
    pub fn summary(&self) -> JobReply {
        let progress = Progress { total: self.items, finished: self.finished.count(), failed: self.failed };
        JobReply::new(
            self.opening.id,
            self.status(),
            progress,
            self.opening.created,
            self.ended.zip(self.expires()),
        )
    }
}

impl Opening {
    pub const PREFIX: &str = "open";

    pub fn key(&self) -> String {
        format!("{}.{}", Self::prefix_of(self.owner), self.folder)
    }

    pub fn prefix_of(owner: Owner) -> String {
        format!("{}.{}", Self::PREFIX, owner.0)
    }
}

pub fn pieces(bounds: &[usize]) -> impl DoubleEndedIterator<Item = Range<usize>> {
    bounds.windows(2).map(|pair| pair[0]..pair[1])
}

pub fn texts(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends = memchr::memchr_iter(SEPARATOR, file).chain([file.len()]);
    ends.scan(0, |start, end| Some(&file[std::mem::replace(start, end + 1)..end]))
}

pub fn encode(record: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(record).expect("records are plain data")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(Fault::damaged)
}
