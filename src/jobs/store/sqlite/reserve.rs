//! Room on the disk that is set aside for erasing jobs, since SQLite must write before it can free anything.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use nix::sys::statvfs::statvfs;

use super::{LEAST_ROOM, Result, unavailable};

const MOST_BYTES: usize = 12 << 20;

/// A file of zeros.
#[derive(Clone)]
pub struct Reserve {
    path: Arc<Path>,
    pub bytes: usize,
}

impl Reserve {
    /// At most an eighth of a small disk.
    pub fn new(folder: &Path) -> Result<Self> {
        let disk = statvfs(folder).map_err(unavailable)?;
        let size = (disk.blocks() as usize).saturating_mul(disk.fragment_size() as usize);
        Ok(Self { path: folder.join("jobs.reserve").into(), bytes: (size / 8).clamp(LEAST_ROOM, MOST_BYTES) })
    }

    /// As far as the disk allows.
    pub fn fill(&self) {
        let _ =
            File::options().append(true).create(true).mode(0o600).open(&self.path).and_then(|mut file| {
                let lacking = (self.bytes as u64).saturating_sub(file.metadata()?.len());
                io::copy(&mut io::repeat(0).take(lacking), &mut file)
            });
    }

    pub fn release(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub fn free_bytes(folder: &Path) -> Result<usize> {
    let disk = statvfs(folder).map_err(unavailable)?;
    Ok((disk.blocks_available() as usize).saturating_mul(disk.fragment_size() as usize))
}
