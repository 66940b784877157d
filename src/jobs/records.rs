//! What is stored of a job. Later releases must read all of this: `tests/stored` has frozen examples.

use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use ring::digest::{SHA256, digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use snell_api::wire::reply::{JobReply, JobStatus, Progress};
use uuid::{Builder, Uuid};

use super::finished::Finished;
use super::store::{Fault, Result};

/// Items in one file of input, and so the most in one chunk.
pub const BLOCK: usize = 1000;
/// Between the JSON texts in a file. JSON allows it nowhere.
pub const SEPARATOR: u8 = 0x1e;

/// Whose a job is: a hash of the API key, which is itself never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Owner(Uuid);

impl Owner {
    /// A service without keys has one owner.
    pub fn of(key: Option<&str>) -> Self {
        Self(fingerprint(format!("snell owner {}", key.unwrap_or_default()).as_bytes()))
    }

    /// The same key always names the same job, so the store's refusal to create it twice is the whole check.
    pub fn job_id(self, idempotency_key: &[u8]) -> Uuid {
        fingerprint(&[self.0.as_bytes(), idempotency_key].concat())
    }

    pub fn open_prefix(self) -> String {
        format!("{}.{}", Opening::PREFIX, self.0)
    }
}

/// 122 bits of SHA-256.
pub fn fingerprint(bytes: &[u8]) -> Uuid {
    let hash = digest(&SHA256, bytes);
    Builder::from_custom_bytes(*hash.as_ref().first_chunk().expect("it has 32 bytes")).into_uuid()
}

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

/// A message in the queue: items of one block.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Chunk {
    pub job: Uuid,
    pub folder: Uuid,
    pub items: Range<usize>,
}

/// What became of a chunk. The first that is written stands, so each item has exactly one result however
/// many processes worked on it. In the file, the results follow.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Priced {
        failed: usize,
    },
    /// Into smaller chunks, between these rising bounds.
    Cut {
        bounds: Vec<usize>,
    },
}

impl Job {
    pub const PREFIX: &str = "job";

    pub fn new(opening: Opening, fingerprint: Option<Uuid>, items: usize, retention: Duration) -> Self {
        let (retention_ms, finished) = (retention.as_millis() as u64, Finished::default());
        Self { opening, fingerprint, items, retention_ms, started: false, finished, failed: 0, ended: None }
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

    /// Counts a chunk's results, once.
    pub fn finish(&mut self, items: &Range<usize>, failed: usize) {
        if !self.finished.covers(items) {
            self.finished.add(items);
            self.failed += failed;
            self.ended = (self.finished.count() == self.items).then(now);
        }
    }

    pub fn reply(&self) -> JobReply {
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
        format!("{}.{}", self.owner.open_prefix(), self.folder)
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
