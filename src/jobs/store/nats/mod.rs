//! Two JetStream streams, which any number of processes share. Needs nats-server 2.9 or later.

mod servers;

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Display;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::message::{PublishMessage, StreamMessage};
use async_nats::jetstream::stream::{self, DiscardPolicy, RawMessageErrorKind, Stream};
use async_nats::jetstream::{self, Context, ErrorCode};
use async_trait::async_trait;
use futures_util::TryStreamExt;
use uuid::Uuid;

pub use self::servers::NatsServers;
use super::{FORMAT, Fault, FaultKind, Keep, Result, Revision, Store, check_format};

const RECORDS: &str = "snell.records";
const FILES: &str = "snell.files";
/// Each stream's description is this and the format's number.
const DESCRIPTION: &str = "Snell jobs, format ";

/// On the last message of a long file: the subject of its earlier parts, and their number.
const PARTS_HEADER: &str = "Snell-Parts";
/// Pauses for a rival writer, which double from a millisecond.
const RIVAL_WAITS: u32 = 11;

pub struct Nats {
    context: Context,
    records: Stream,
    files: Stream,
}

impl Nats {
    pub async fn connect(servers: &NatsServers) -> Result<Self> {
        Self::set_up(jetstream::new(servers.connect().await?)).await
    }

    /// Creates what is missing. What exists keeps its settings, such as an operator's number of replicas.
    async fn set_up(context: Context) -> Result<Self> {
        let open = async |name: &str, subjects: String, config: stream::Config| {
            let description = Some(format!("{DESCRIPTION}{FORMAT}"));
            let config =
                stream::Config { name: name.into(), subjects: vec![subjects], description, ..config };
            let stream = context.get_or_create_stream(config).await.map_err(unavailable)?;
            let found = stream.cached_info().config.description.as_deref();
            check_format(found.and_then(|text| text.strip_prefix(DESCRIPTION)?.parse().ok())).map(|()| stream)
        };
        // At a limit of size that an operator sets, the default would make room by dropping accepted jobs.
        let keeping = stream::Config { discard: DiscardPolicy::New, ..Default::default() };
        let latest_only = stream::Config { max_messages_per_subject: 1, ..keeping.clone() };
        let records = open("SNELL_RECORDS", format!("{RECORDS}.>"), latest_only).await?;
        let files = open("SNELL_FILES", format!("{FILES}.>"), keeping).await?;
        Ok(Self { context, records, files })
    }

    /// What follows the stream's own words in each subject that matches the pattern.
    async fn names(&self, stream: &Stream, root: &str, pattern: &str) -> Result<Vec<String>> {
        self.glance()?;
        let subjects = stream.info_with_subjects(format!("{root}.{pattern}")).await.map_err(unavailable)?;
        subjects
            .map_ok(|(subject, _)| subject[root.len() + 1..].to_owned())
            .try_collect()
            .await
            .map_err(unavailable)
    }

    async fn last(&self, stream: &Stream, subject: String) -> Result<Option<StreamMessage>> {
        self.glance()?;
        match stream.get_last_raw_message_by_subject(&subject).await {
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            outcome => outcome.map(Some).map_err(unavailable),
        }
    }

    /// Returns false if the message expected another to be the last of its subject.
    async fn publish(&self, subject: String, message: PublishMessage) -> Result<bool> {
        let mut pauses = (0..RIVAL_WAITS).map(|doublings| Duration::from_millis(1 << doublings));
        loop {
            self.glance()?;
            let sent = self.context.send_publish(subject.clone(), message.clone());
            let Err(error) = async { sent.await?.await }.await else { return Ok(true) };
            match (error.kind(), server_code(&error), pauses.next()) {
                (PublishErrorKind::WrongLastSequence, ..) => return Ok(false),
                // In a cluster: a rival's message is on its way, and can neither be read yet nor be counted on.
                (_, Some(ErrorCode::STREAM_WRONG_LAST_SEQUENCE_CONSTANT), Some(pause)) => {
                    tokio::time::sleep(pause).await;
                }
                _ => return Err(error.into()),
            }
        }
    }

    /// Has the server overwrite the subject's message. Never a purge: that leaves the bytes on the disk, and a node of
    /// nats-server 2.9.10 that replays one after a restart drops the earlier messages of every subject.
    async fn delete(&self, stream: &Stream, subject: String) -> Result<()> {
        let mut failure = None;
        while let Some(message) = self.last(stream, subject.clone()).await? {
            // A failure means nothing if another process has meanwhile deleted or replaced the message.
            if let Some((_, error)) = failure.filter(|(sequence, _)| *sequence == message.sequence) {
                return Err(unavailable(error));
            }
            let Err(error) = stream.delete_message(message.sequence).await else { break };
            failure = Some((message.sequence, error));
        }
        Ok(())
    }

    /// The last part makes the file exist. The others have subjects that no rival writer shares.
    async fn write_file(&self, folder: &str, name: &str, bytes: &[u8]) -> Result<bool> {
        // A message comes back in base64, which must fit the server's cap too.
        let mut parts = bytes.chunks(self.context.client().max_payload().clamp(1 << 10, 1 << 20) / 10 * 7);
        let mut last = message(parts.next_back().unwrap_or_default()).expected_last_subject_sequence(0);
        if parts.len() > 0 {
            let prefix = format!("{FILES}.{folder}.parts.{}", Uuid::new_v4().simple());
            last = last.header(PARTS_HEADER, format!("{prefix} {}", parts.len()));
            for (number, part) in parts.enumerate() {
                self.publish(format!("{prefix}.{number}"), message(part)).await?;
            }
        }
        self.publish(format!("{FILES}.{folder}.{name}"), last).await
    }
}

#[async_trait]
impl Store for Nats {
    async fn load(&self, key: &str) -> Result<Option<(Vec<u8>, Revision)>> {
        let last = self.last(&self.records, format!("{RECORDS}.{key}")).await?;
        Ok(last.map(|message| (message.payload.into(), Revision(message.sequence))))
    }

    async fn swap(&self, key: &str, revision: Revision, value: Vec<u8>, _: Keep) -> Result<bool> {
        self.publish(format!("{RECORDS}.{key}"), message(&value).expected_last_subject_sequence(revision.0))
            .await
    }

    async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        self.names(&self.records, RECORDS, &format!("{prefix}.>")).await
    }

    async fn remove(&self, key: &str) -> Result<()> {
        self.delete(&self.records, format!("{RECORDS}.{key}")).await
    }

    async fn read(&self, folder: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(last) = self.last(&self.files, format!("{FILES}.{folder}.{name}")).await? else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        if let Some((prefix, count)) =
            last.headers.get(PARTS_HEADER).and_then(|text| text.as_str().split_once(' '))
        {
            for number in 0..count.parse::<u32>().map_err(Fault::damaged)? {
                let part = self.last(&self.files, format!("{prefix}.{number}")).await?;
                bytes.extend_from_slice(&part.ok_or_else(|| Fault::damaged("a part is missing"))?.payload);
            }
        }
        bytes.extend_from_slice(&last.payload);
        Ok(Some(bytes))
    }

    async fn write(&self, folder: &str, files: Vec<(String, Vec<u8>)>) -> Result<bool> {
        let (size, mut all_new) = (files.iter().map(|(_, bytes)| bytes.len()).sum(), true);
        for (name, bytes) in files {
            all_new &= self.write_file(folder, &name, &bytes).await.map_err(|fault| fault.of_write(size))?;
        }
        Ok(all_new)
    }

    async fn erase(&self, folder: &str) -> Result<()> {
        for name in self.names(&self.files, FILES, &format!("{folder}.>")).await? {
            self.delete(&self.files, format!("{FILES}.{name}")).await?;
        }
        Ok(())
    }

    async fn folders(&self) -> Result<Vec<String>> {
        let names = self.names(&self.files, FILES, ">").await?;
        let folders: BTreeSet<_> = names.iter().filter_map(|name| name.split('.').next()).collect();
        Ok(folders.into_iter().map(String::from).collect())
    }

    /// While it reconnects, the client would hold a request until its timeout.
    fn glance(&self) -> Result<()> {
        match self.context.client().connection_state() {
            State::Connected => Ok(()),
            _ => Err(Fault::new(FaultKind::Unavailable, "NATS is unreachable")),
        }
    }

    async fn check(&self, room: Option<usize>) -> Result<()> {
        self.glance()?;
        Self::set_up(self.context.clone()).await?;
        let Some(room) = room else { return Ok(()) };
        let written = self.write("probe", vec![(Uuid::new_v4().to_string(), vec![0; room])]).await;
        self.erase("probe").await.and(written).map(drop)
    }

    fn is_shared(&self) -> bool {
        true
    }
}

fn message(bytes: &[u8]) -> PublishMessage {
    PublishMessage::build().payload(bytes.to_vec().into())
}

fn unavailable(error: impl Display) -> Fault {
    Fault::new(
        FaultKind::Unavailable,
        format_args!("NATS JetStream does not answer, as when it is off or its disk is full: {error}"),
    )
}

/// The server's own reason for a refusal.
fn server_code(error: &PublishError) -> Option<ErrorCode> {
    error.source()?.downcast_ref().map(jetstream::Error::error_code)
}

impl From<PublishError> for Fault {
    fn from(error: PublishError) -> Self {
        match server_code(&error) {
            // A limit of the account or of the server, or else a limit of the stream or a full disk.
            Some(
                ErrorCode::ACCOUNT_RESOURCES_EXCEEDED
                | ErrorCode::INSUFFICIENT_RESOURCES
                | ErrorCode::STORAGE_RESOURCES_EXCEEDED
                | ErrorCode::STREAM_STORE_FAILED,
            ) => Self::new(FaultKind::Full(0), format_args!("NATS has no room: {error}")),
            _ => unavailable(error),
        }
    }
}
