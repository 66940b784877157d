//! The files that commands read and write.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use same_file::Handle;
use snell_api::wire::json;
use tempfile::{Builder, NamedTempFile};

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

/// Where a result goes.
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

    pub fn write(self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
        let (outcome, name) = match &self {
            Self::Standard => (fill(&mut io::stdout().lock()), Path::new("to standard output")),
            Self::Stream(path) => (File::create(path).and_then(|mut stream| fill(&mut stream)), &**path),
            Self::File(path) => (replace(path, fill), &**path),
        };
        outcome.with_context(|| format!("cannot write {}", name.display()))
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut draft = draft(path)?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    fill(&mut draft)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}

/// Beside `path`, with the permissions of any new file. It is removed when it is dropped.
fn draft(path: &Path) -> io::Result<NamedTempFile> {
    Builder::new().make_in(path.parent().unwrap_or(path), |draft| File::create_new(draft))
}
