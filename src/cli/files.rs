//! The files that commands read and write.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::{process, thread};

use anyhow::{Context, anyhow, bail, ensure};
use same_file::Handle;
use serde::de::DeserializeOwned;
use snell_api::wire::{ApiError, json};
use tempfile::{Builder, NamedTempFile};
use tokio::signal::unix::{SignalKind, signal};

/// Stops one byte past the limit of a request. `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut take = |source: &mut dyn Read| source.take(json::MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let outcome = if path == "-" {
        take(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| take(&mut file))
    };
    outcome.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// Refuses a file that is past that limit.
pub fn read_whole(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = read(path)?;
    ensure!(
        bytes.len() <= json::MAX_BYTES,
        "{} is past the limit of {} MiB",
        path.display(),
        json::MAX_BYTES >> 20
    );
    Ok(bytes)
}

/// Reads a part of a request, and checks it.
pub fn read_json<T: DeserializeOwned, U>(
    path: &Path,
    check: impl FnOnce(T) -> Result<U, ApiError>,
) -> anyhow::Result<U> {
    json::read(&read_whole(path)?).and_then(check).map_err(|error| {
        anyhow!("{}: {}", path.display(), error.to_string().replace("the request", "the file"))
    })
}

/// Where a result goes.
#[derive(PartialEq)]
pub enum Output {
    Standard,
    /// A device or a pipe, which cannot be replaced.
    Stream(PathBuf),
    /// Replaced in one step, so that it is never seen half written.
    File(PathBuf),
}

impl Output {
    /// Refuses an input, or a place that cannot be written, before any work is done.
    pub fn new(path: Option<PathBuf>, inputs: &[&Path]) -> anyhow::Result<Self> {
        let Some(path) = path.filter(|path| path != Path::new("-")) else { return Ok(Self::Standard) };
        match fs::metadata(&path) {
            Ok(found) if found.is_dir() => bail!("cannot write {}: it is a folder", path.display()),
            Ok(found) if !found.is_file() => return Ok(Self::Stream(path)),
            _ => {}
        }
        let open = |path: &Path| match path == "-" {
            true => Handle::stdin().ok(),
            false => path.is_file().then(|| Handle::from_path(path).ok())?,
        };
        if open(&path).is_some_and(|output| inputs.iter().any(|input| open(input).as_ref() == Some(&output)))
        {
            bail!("cannot write {}: it is an input of this run", path.display());
        }
        // A link stays a link.
        let path = fs::canonicalize(&path).unwrap_or(path);
        draft(&path).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self::File(path))
    }

    pub fn write<T>(self, fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let (outcome, name) = match &self {
            Self::Standard => (fill(&mut io::stdout().lock()), Path::new("to standard output")),
            Self::Stream(path) => {
                (File::create(path).map_err(Into::into).and_then(|mut stream| fill(&mut stream)), &**path)
            }
            Self::File(path) => (replace(path, fill), &**path),
        };
        outcome.with_context(|| format!("cannot write {}", name.display()))
    }

    /// Excel takes a file for UTF-8 only after a byte-order mark. Plain ASCII and pipes get none.
    pub fn write_csv<T>(
        self,
        is_ascii: bool,
        fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let is_file = match self {
            Self::Standard => {
                Handle::stdout().and_then(|out| out.as_file().metadata()).is_ok_and(|out| out.is_file())
            }
            Self::Stream(_) => false,
            Self::File(_) => true,
        };
        self.write(|out| {
            out.write_all(if is_file && !is_ascii { "\u{feff}" } else { "" }.as_bytes())?;
            fill(out)
        })
    }
}

fn replace<T>(path: &Path, fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let signals = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let listen = |kind| signals.block_on(async { signal(kind) });
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut draft = draft(path)?;
    // A signal would end the process without dropping the draft.
    let draft_path = draft.path().to_owned();
    thread::spawn(move || {
        let kind = signals.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => SignalKind::interrupt(),
                _ = terminate.recv() => SignalKind::terminate(),
            }
        });
        let _ = fs::remove_file(draft_path);
        process::exit(128 + kind.as_raw_value());
    });
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    let filled = fill(&mut draft)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(filled)
}

/// Beside `path`, with the permissions of any new file. It is removed when it is dropped.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}
