//! Atomic writes, locks and versioned JSON, on local disks and on NFS.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Raise it when a stored field changes its meaning, and keep reading every earlier format.
const FORMAT: u32 = 2;
/// A file is written in this folder and then renamed. A kill may leave one behind.
pub const SCRATCH: &str = ".partial";

/// The envelope of every stored JSON file.
#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    pub format: u32,
    /// In a run's file: how far the run has gone, if it can be continued.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<u64>,
    pub content: T,
}

pub fn versioned(content: &impl Serialize, length: Option<u64>) -> Result<Vec<u8>> {
    Ok(serde_json::to_vec(&Versioned { format: FORMAT, length, content })?)
}

/// Checks the format before it interprets the content, which `migrate` may first bring up to date.
pub fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    migrate: fn(u32, &mut serde_json::Value),
) -> Result<Versioned<T>> {
    let attempt = || {
        let Versioned { format, length, mut content } = serde_json::from_slice(&fs::read(path)?)?;
        ensure!(
            format <= FORMAT,
            "it has format {format}, and this release reads up to {FORMAT}; use a newer one"
        );
        migrate(format, &mut content);
        Ok(Versioned { format, length, content: T::deserialize(content)? })
    };
    attempt().with_context(|| format!("cannot read {}", path.display()))
}

#[derive(Clone, Copy)]
pub enum IfPresent {
    Replace,
    /// Of several processes exactly one writes the file.
    Keep,
}

/// The file `name` of `folder` appears whole or not at all.
pub fn write(folder: &Path, name: &str, bytes: &[u8], if_present: IfPresent) -> Result<()> {
    // Random, since process ids repeat across machines.
    let scratch_name = format!("{}.{:x}", name.replace('/', "-"), RandomState::new().hash_one(name));
    let (path, partial) = (folder.join(name), folder.join(SCRATCH).join(scratch_name));
    let attempt = || {
        [&path, &partial].into_iter().try_for_each(|file| create_folder_of(file))?;
        let mut file = File::create_new(&partial)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        match if_present {
            IfPresent::Replace => fs::rename(&partial, &path),
            IfPresent::Keep => match fs::hard_link(&partial, &path) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                _ => fs::remove_file(&partial),
            },
        }
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn create_folder_of(file: &Path) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

/// None, where there is no such folder.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let names: io::Result<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries.and_then(|entries| {
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        }),
    };
    names.with_context(|| format!("cannot list {}", folder.display()))
}

/// The system releases the lock however the process ends.
pub fn lock(path: &Path, take: fn(&File) -> Result<(), TryLockError>, subject: impl Display) -> Result<File> {
    // NFS gives a shared lock only to a reader, and an exclusive one only to a writer.
    let file = create_folder_of(path)
        .and_then(|()| File::options().read(true).append(true).create(true).open(path))
        .with_context(|| format!("cannot write to {subject}"))?;
    match take(&file) {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!("another process is using {subject}"),
        Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {subject}")),
    }
}
