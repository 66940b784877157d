//! One SQLite file, which one process holds at a time.

mod reserve;

use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, ffi, params};
use tokio::task::spawn_blocking;

use self::reserve::{Reserve, free_bytes};
use super::{FORMAT, Fault, FaultKind, Keep, Result, Revision, Store, check_format};

const FILE: &str = "jobs.sqlite";
/// The folder of trial writes.
const PROBE: &str = "probe";
/// "Snel", in the file's header.
const APPLICATION_ID: i32 = 0x536e_656c;
const SCHEMA: &str = "
    CREATE TABLE records (key TEXT PRIMARY KEY, revision INTEGER NOT NULL, value BLOB NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE files (folder TEXT NOT NULL, name TEXT NOT NULL, bytes BLOB NOT NULL, UNIQUE (folder, name)) STRICT;";
/// With fewer bytes free, the disk counts as full.
const LEAST_ROOM: usize = 256 << 10;
/// SQLite's default.
const PAGE_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Sqlite {
    folder: Arc<Path>,
    connection: Arc<Mutex<Connection>>,
    reserve: Reserve,
}

impl Sqlite {
    pub async fn open(folder: PathBuf) -> Result<Self> {
        let open = move || {
            let (connection, reserve) = connect(&folder)?;
            Ok::<_, Fault>(Self {
                folder: folder.into(),
                connection: Arc::new(Mutex::new(connection)),
                reserve,
            })
        };
        let store = spawn_blocking(open).await.map_err(unavailable)??;
        // A crash may have cut an erasure short.
        let _ = store.erase(PROBE).await;
        Ok(store)
    }

    fn check_free(&self, bytes: usize) -> Result<()> {
        if free_bytes(&self.folder)? < bytes { Err(full()) } else { Ok(()) }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let connection = Arc::clone(&self.connection);
        Ok(spawn_blocking(move || work(&mut connection.lock())).await.map_err(unavailable)??)
    }

    /// For work that leads to more room. If it finds none, it is done again with the room of the reserve.
    async fn run_even_if_full<T: Send + 'static>(
        &self,
        work: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let reserve = self.reserve.clone();
        self.run(move |db| {
            work(db).or_else(|_| {
                reserve.release();
                // With an empty log, the work needs room only for its own pages.
                let _ = empty_log(db);
                let outcome = work(db);
                let _ = empty_log(db);
                reserve.fill();
                outcome
            })
        })
        .await
    }
}

fn empty_log(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}

fn connect(folder: &Path) -> Result<(Connection, Reserve)> {
    // SQLite would take a relative path that starts with `file:` as a URI.
    let path = std::path::absolute(folder.join(FILE))?;
    // Trades are private. SQLite gives its log the permissions of the file.
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    File::options().append(true).create(true).mode(0o600).open(&path)?;

    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_millis(100))?;
    // The lock lasts as long as the process, so the claims that it finds are those of a dead one.
    db.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let (application, version, tables): (i32, u32, u32) = db.query_row(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version",
        [],
        |row| row.try_into(),
    )?;
    if tables == 0 {
        db.execute_batch(&format!(
            "PRAGMA auto_vacuum = FULL; BEGIN; {SCHEMA}
             PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; COMMIT"
        ))?;
    } else {
        check_format((application == APPLICATION_ID).then_some(version))?;
    }
    // Emptying the log takes three syncs, so it should be rare. It also takes room, which the reserve must have.
    let reserve = Reserve::new(folder)?;
    let log_bytes = reserve.bytes / 3;
    if tables > 0 {
        reserve.fill();
    }
    db.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
         PRAGMA wal_autocheckpoint = {}; PRAGMA journal_size_limit = {}",
        log_bytes / PAGE_BYTES,
        log_bytes + log_bytes / 4
    ))?;
    // By default deleted rows linger in the file, and a sync on macOS stops at the drive's cache.
    db.execute_batch("PRAGMA secure_delete = FAST; PRAGMA fullfsync = ON")?;
    Ok((db, reserve))
}

#[async_trait]
impl Store for Sqlite {
    async fn load(&self, key: &str) -> Result<Option<(Vec<u8>, Revision)>> {
        let (sql, key) = ("SELECT value, revision FROM records WHERE key = ?", key.to_owned());
        let record = |row: &rusqlite::Row| Ok((row.get(0)?, Revision(row.get::<_, i64>(1)? as u64)));
        self.run(move |db| db.query_row(sql, [key], record).optional()).await
    }

    async fn swap(&self, key: &str, revision: Revision, value: Vec<u8>, keep: Keep) -> Result<bool> {
        let sql = match revision.0 {
            0 => "INSERT OR IGNORE INTO records VALUES (?1, ?2 + 1, ?3)",
            _ => "UPDATE records SET revision = ?2 + 1, value = ?3 WHERE key = ?1 AND revision = ?2",
        };
        // FULL syncs the log at the commit, and with it every earlier commit.
        let level = match keep {
            Keep::ThroughCrash => "NORMAL",
            Keep::ThroughPowerCut => "FULL",
        };
        let key = key.to_owned();
        let swap = move |db: &Connection| {
            db.pragma_update(None, "synchronous", level)?;
            let changed = db.execute(sql, params![key, revision.0 as i64, value]);
            db.pragma_update(None, "synchronous", "NORMAL")?;
            Ok(changed? == 1)
        };
        match (revision.0, keep) {
            // This ends a job, which can then be erased or expire.
            (1.., Keep::ThroughPowerCut) => self.run_even_if_full(swap).await,
            _ => self.run(move |db| swap(db)).await,
        }
    }

    async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let (sql, pattern) = ("SELECT key FROM records WHERE key GLOB ?", format!("{prefix}.*"));
        self.run(move |db| db.prepare(sql)?.query_map([pattern], |row| row.get(0))?.collect()).await
    }

    async fn remove(&self, key: &str) -> Result<()> {
        let key = key.to_owned();
        self.run_even_if_full(move |db| db.execute("DELETE FROM records WHERE key = ?", [&key]).map(drop))
            .await
    }

    async fn read(&self, folder: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let (sql, path) =
            ("SELECT bytes FROM files WHERE folder = ? AND name = ?", [folder, name].map(String::from));
        self.run(move |db| db.query_row(sql, path, |row| row.get(0)).optional()).await
    }

    async fn write(&self, folder: &str, files: Vec<(String, Vec<u8>)>) -> Result<bool> {
        let (folder, size) = (folder.to_owned(), files.iter().map(|(_, bytes)| bytes.len()).sum());
        // First in the log and then in the file. A log that cannot be emptied would keep an erasure from freeing room.
        self.check_free(2 * size).map_err(|fault| fault.of_write(2 * size))?;
        let reserve = self.reserve.clone();
        let written = self.run(move |db| {
            reserve.fill();
            let (transaction, mut all_new) = (db.transaction()?, true);
            for (name, bytes) in files {
                let sql = "INSERT OR IGNORE INTO files VALUES (?, ?, ?)";
                all_new &= transaction.execute(sql, params![folder, name, bytes])? == 1;
            }
            transaction.commit().map(|()| all_new)
        });
        written.await.map_err(|fault| fault.of_write(size))
    }

    async fn erase(&self, folder: &str) -> Result<()> {
        let (folder, step) = (folder.to_owned(), self.reserve.bytes / 6 / PAGE_BYTES);
        self.run_even_if_full(move |db| {
            // Giving all the pages back within the deletion would take as much room in the log as they free.
            db.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
            db.execute("DELETE FROM files WHERE folder = ?", [&folder])?;
            while db.pragma_query_value(None, "freelist_count", |row| row.get::<_, u32>(0))? > 0 {
                db.pragma(None, "incremental_vacuum", step as u32, |_| Ok(()))?;
            }
            db.pragma_update(None, "auto_vacuum", "FULL")?;
            // Until then, the log and the file both still hold the trades.
            empty_log(db)
        })
        .await
    }

    async fn folders(&self) -> Result<Vec<String>> {
        self.run(|db| {
            db.prepare("SELECT DISTINCT folder FROM files")?.query_map([], |row| row.get(0))?.collect()
        })
        .await
    }

    fn glance(&self) -> Result<()> {
        self.check_free(LEAST_ROOM)
    }

    async fn check(&self, room: Option<usize>) -> Result<()> {
        let Some(room) = room.map(|bytes| bytes.max(LEAST_ROOM)) else { return self.glance() };
        // This also empties the log, which a write that failed leaves long.
        self.erase(PROBE).await?;
        self.check_free(room)?;
        // Quotas and failing disks show only in a real write, which takes its room twice: in the log and the file.
        self.write(PROBE, vec![(String::new(), vec![0; room / 2])]).await?;
        self.erase(PROBE).await
    }

    fn is_shared(&self) -> bool {
        false
    }
}

fn full() -> Fault {
    Fault::new(FaultKind::Full(0), "the disk of the data folder is full")
}

fn unavailable(error: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Unavailable, format_args!("the job file failed: {error}"))
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => full(),
            _ => Self::new(FaultKind::Refused, format_args!("the data folder cannot be written: {error}")),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => full(),
            // This is how SQLite reports a quota, or a limit on the size of files.
            _ if error
                .sqlite_error()
                .is_some_and(|error| error.extended_code.get() == ffi::SQLITE_IOERR_WRITE) =>
            {
                Self::new(
                    FaultKind::Full(0),
                    "the job file cannot grow: its disk or quota is full, or the disk is failing",
                )
            }
            Some(ErrorCode::DatabaseBusy) => {
                Self::new(FaultKind::Unavailable, "another process holds the data folder")
            }
            Some(ErrorCode::NotADatabase) => check_format(None).expect_err("it has no format"),
            // The long form of this one names the path.
            Some(ErrorCode::CannotOpen) => unavailable("it cannot be opened"),
            _ => unavailable(error),
        }
    }
}
