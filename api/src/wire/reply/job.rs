//! How a job stands, and its results.

use chrono::{DateTime, SecondsFormat};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{ItemReply, Totals};

/// A job.
#[derive(Debug, Serialize, ToSchema)]
#[schema(example = json!({
    "id": "0b9d6a52-3c1e-4f7a-9d55-6e2f8a41c7d3", "status": "queued",
    "progress": {"total": 100_000, "finished": 0, "failed": 0}, "created_at": "2027-01-04T18:00:00.000Z"
}))]
pub struct JobReply {
    /// For the routes under `/v1/jobs/{id}`.
    #[schema(value_type = String, format = "uuid", example = "0b9d6a52-3c1e-4f7a-9d55-6e2f8a41c7d3")]
    pub id: Uuid,
    /// How the job stands.
    pub status: JobStatus,
    /// How far it has come.
    progress: Progress,
    /// When it was accepted.
    #[schema(format = DateTime, example = "2027-01-04T18:00:00.000Z")]
    created_at: String,
    /// When it was done or cancelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, format = DateTime, example = "2027-01-04T18:20:00.000Z")]
    ended_at: Option<String>,
    /// Until when it is kept. Absent before its end, since an unfinished job never expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, format = DateTime, example = "2027-01-11T18:20:00.000Z")]
    expires_at: Option<String>,
    /// The sums over its items. Absent before its end, and in a list of jobs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub totals: Option<Totals>,
}

/// `done` and `cancelled` are final. A job is done when every item has a result or an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(example = "running")]
pub enum JobStatus {
    Queued,
    Running,
    Done,
    Cancelled,
}

/// Counts of a job's items.
#[derive(Debug, Serialize, ToSchema)]
pub struct Progress {
    /// All of them.
    #[schema(example = 100_000)]
    pub total: usize,
    /// Those with a result or an error.
    #[schema(example = 42_000)]
    pub finished: usize,
    /// Those with an error.
    #[schema(example = 3)]
    pub failed: usize,
}

impl JobReply {
    /// Moments are milliseconds since 1970. `end` is when the job ended, and when it expires.
    pub fn new(
        id: Uuid,
        status: JobStatus,
        progress: Progress,
        created: u64,
        end: Option<(u64, u64)>,
    ) -> Self {
        let text = |moment: u64| {
            let moment = DateTime::from_timestamp_millis(moment as i64).unwrap_or_default();
            moment.to_rfc3339_opts(SecondsFormat::Millis, true)
        };
        let (ended_at, expires_at) = end.map(|(ended, expires)| (text(ended), text(expires))).unzip();
        Self { id, status, progress, created_at: text(created), ended_at, expires_at, totals: None }
    }
}

/// Some of an API key's jobs.
#[derive(Serialize, ToSchema)]
pub struct JobList {
    /// The newest first.
    pub jobs: Vec<JobReply>,
    /// The `cursor` of the next list. Absent on the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = "1799085600000.0b9d6a523c1e4f7a9d556e2f8a41c7d3")]
    pub next_cursor: Option<String>,
}

/// Some of a job's results.
#[derive(Serialize, ToSchema)]
#[schema(as = JobResults)]
pub struct Page {
    /// How the job stands.
    status: JobStatus,
    /// The `offset` of the next page. Absent on the last.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false, example = 1000)]
    next_offset: Option<usize>,
    /// In the order of the items, up to the first that is still to come. A cancelled job leaves out the items
    /// that it never priced.
    #[schema(value_type = Vec<ItemReply>)]
    results: Vec<Box<RawValue>>,
    /// For more results, and for more bytes.
    #[serde(skip)]
    room: (usize, usize),
}

impl Page {
    /// It is full at `limit` results, or once they take `bytes`.
    pub fn new(status: JobStatus, limit: usize, bytes: usize) -> Self {
        Self { status, next_offset: None, results: vec![], room: (limit, bytes) }
    }

    pub fn is_full(&self) -> bool {
        matches!(self.room, (0, _) | (_, 0))
    }

    /// Adds the JSON of an [`ItemReply`].
    pub fn push(&mut self, result: Box<RawValue>) {
        self.room = (self.room.0 - 1, self.room.1.saturating_sub(result.get().len()));
        self.results.push(result);
    }

    pub fn followed_by(self, offset: usize) -> Self {
        Self { next_offset: Some(offset), ..self }
    }
}

impl ItemReply {
    /// Whether this JSON of one has a result. A string cannot pass for the field, since its quotes are escaped.
    pub fn is_priced(json: &[u8]) -> bool {
        memchr::memmem::find(json, br#""result":{"#).is_some()
    }
}
