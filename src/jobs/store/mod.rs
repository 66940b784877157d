//! The little that jobs need of a store: small records that change, and large files that do not.
//!
//! Stores hold opaque bytes. No operation spans both kinds, so their users order their writes such that
//! a crash between any two loses nothing.

mod link;
mod nats;
mod sqlite;

use std::fmt::{self, Display};

use async_trait::async_trait;
pub use link::{Link, Place};
pub use nats::NatsServers;

/// The version of all that is stored: tables, streams, keys and encodings. Format 1 differs only by a queue of chunks,
/// which the records make needless.
const FORMAT: u32 = 2;

pub type Result<T> = std::result::Result<T, Fault>;

#[async_trait]
pub trait Store: Send + Sync {
    /// A record and its revision. Keys are words of letters, digits and `-`, joined by dots.
    async fn load(&self, key: &str) -> Result<Option<(Vec<u8>, Revision)>>;

    /// Sets a record, if it is still at this revision. Returns whether it was.
    async fn swap(&self, key: &str, revision: Revision, value: Vec<u8>, keep: Keep) -> Result<bool>;

    /// The keys that go on from these words.
    async fn list(&self, prefix: &str) -> Result<Vec<String>>;

    async fn remove(&self, key: &str) -> Result<()>;

    async fn read(&self, folder: &str, name: &str) -> Result<Option<Vec<u8>>>;

    /// Writes named files of any size. One that exists stays as it is. Returns whether all were new.
    async fn write(&self, folder: &str, files: Vec<(String, Vec<u8>)>) -> Result<bool>;

    /// Leaves nothing of the folder's files on the disk.
    async fn erase(&self, folder: &str) -> Result<()>;

    /// Those that have files.
    async fn folders(&self) -> Result<Vec<String>>;

    /// Fails if the store plainly cannot take a job. Quick enough for every request.
    fn glance(&self) -> Result<()>;

    /// Fails unless the store works, and can take this many bytes.
    async fn check(&self, room: Option<usize>) -> Result<()>;

    /// Whether other processes may use it at the same time.
    fn is_shared(&self) -> bool;
}

/// Grows with each change of a record.
#[derive(Clone, Copy)]
pub struct Revision(u64);

impl Revision {
    pub const ABSENT: Self = Self(0);
}

/// What a write, with all those before it, must survive. On NATS the server's `sync_interval` decides.
#[derive(Clone, Copy)]
pub enum Keep {
    ThroughCrash,
    ThroughPowerCut,
}

/// Why a store failed. The message goes to clients, so it has no path, address or credential.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// May pass by itself.
    Unavailable,
    /// There was no room for about this many bytes.
    Full(usize),
    /// Needs an operator: a newer format, a wrong password, a folder that cannot be written.
    Refused,
    /// Something of one job is missing or unreadable. The store itself works.
    Damaged,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn damaged(what: impl Display) -> Self {
        Self::new(FaultKind::Damaged, format_args!("a stored job is damaged: {what}"))
    }

    /// Notes how many bytes found no room, if that is the fault.
    fn of_write(self, bytes: usize) -> Self {
        if self.kind == FaultKind::Full(0) { Self { kind: FaultKind::Full(bytes), ..self } } else { self }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// `found` is `None` where something else wrote the store.
fn check_format(found: Option<u32>) -> Result<()> {
    let message = match found {
        Some(1..=FORMAT) => return Ok(()),
        Some(newer) if newer > FORMAT => format!(
            "the job store has format {newer}, from a newer Snell; this one reads format {FORMAT}, so upgrade it"
        ),
        _ => "the job store was not written by Snell".into(),
    };
    Err(Fault::new(FaultKind::Refused, message))
}
