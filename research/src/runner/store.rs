//! The output folder. Every file appears whole or not at all, so shards can write side by side.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

use super::Shard;
use super::files::{self, IfPresent, SCRATCH, Versioned, lock, names_in, read_versioned, versioned};
use super::manifest::{Manifest, RELEASE, RunId};

const MANIFEST: &str = "manifest.json";
const CONFIGURATION: &str = "config.toml";
const RUNS: &str = "runs";
const RECORD: &str = "json";
/// Holds an empty file `I-of-N` for each shard that has started, which the shard locks.
const SHARDS: &str = "shards";
const OF: &str = "-of-";
const LOCK: &str = ".lock";

pub struct Store {
    folder: PathBuf,
    manifest: Manifest,
    _locks: Vec<File>,
}

fn run_file(id: RunId, extension: &str) -> String {
    format!("{RUNS}/{}-{}.{extension}", id.variant, id.run)
}

fn read_manifest(folder: &Path) -> Result<Manifest> {
    // Format 1 has no sweeps, and keeps the fields of its one point at the top.
    let migrate = |format, content: &mut serde_json::Value| {
        if format == 1 && content.is_object() {
            content["points"] = json!([content.clone()]);
        }
    };
    Ok(read_versioned(&folder.join(MANIFEST), migrate)?.content)
}

impl Store {
    /// Opens a folder of results, in which shards may still be at work.
    pub fn open(folder: &Path) -> Result<Self> {
        let manifest = read_manifest(folder)?;
        let lock = lock(&folder.join(LOCK), File::try_lock_shared, folder.display())?;
        Ok(Self { folder: folder.into(), manifest, _locks: vec![lock] })
    }

    /// Starts `wanted` in a new or empty folder, or reopens a folder whose runs all belong to it. That folder may
    /// differ in its title, in `runs`, and in `length_key`. Shards share a folder; a whole run has it alone.
    pub fn claim(
        folder: &Path,
        wanted: Manifest,
        length_key: Option<&str>,
        shard: Option<Shard>,
    ) -> Result<Self> {
        let (shown, manifest_path) = (folder.display(), folder.join(MANIFEST));
        fs::create_dir_all(folder).with_context(|| format!("cannot create the folder {shown}"))?;
        // Listed first, since another shard may write the manifest and more at any moment.
        let names = names_in(folder)?;
        let is_new = !names.iter().any(|name| name == MANIFEST) && !manifest_path.exists();
        if let Some(name) = names.iter().find(|&name| is_new && name != LOCK && name != SCRATCH) {
            bail!("{shown} holds other files, such as {name:?}; choose another --out");
        }
        let take = if shard.is_some() { File::try_lock_shared } else { File::try_lock };
        let locks = vec![lock(&folder.join(LOCK), take, &shown)?];
        if !manifest_path.exists() {
            let if_present = if shard.is_some() { IfPresent::Keep } else { IfPresent::Replace };
            files::write(folder, MANIFEST, &versioned(&wanted, None)?, if_present)?;
        }
        let mut store = Self { _locks: locks, folder: folder.into(), manifest: read_manifest(folder)? };
        let has_changed = store.change_to(wanted, length_key).context("choose another --out")?;
        if has_changed || !store.path(CONFIGURATION).exists() {
            store.write(CONFIGURATION, store.manifest.configuration.as_bytes())?;
        }
        if let Some(shard) = shard {
            let marker = store.path(SHARDS).join(shard.to_string().replace('/', OF));
            store._locks.push(lock(&marker, File::try_lock, format_args!("shard {shard} of {shown}"))?);
        }
        Ok(store)
    }

    /// Rewrites the manifest if `wanted` differs from it, and says whether it did.
    fn change_to(&mut self, wanted: Manifest, length_key: Option<&str>) -> Result<bool> {
        let keys = self.manifest.differences(&wanted)?;
        self.ensure_none(
            keys.iter().filter(|&key| key != "title" && key != "runs" && Some(&**key) != length_key),
        )?;
        if keys.is_empty() {
            return Ok(false);
        }
        if keys == ["title"] {
            (self.manifest.title, self.manifest.configuration) = (wanted.title, wanted.configuration);
        } else {
            self.ensure_same_release()?;
            let length_key = length_key.filter(|&key| keys.iter().any(|changed| changed == key));
            self.ensure_runs_fit(&wanted, length_key)?;
            self.manifest = wanted;
        }
        self.write(MANIFEST, &versioned(&self.manifest, None)?)?;
        Ok(true)
    }

    /// No stored run may be left out of `wanted`, be longer than its runs, or be unable to reach their length.
    fn ensure_runs_fit(&self, wanted: &Manifest, changed_length_key: Option<&str>) -> Result<()> {
        let shown = self.folder.display();
        for id in self.manifest.run_ids().filter(|&id| self.has_started(id)) {
            let point = &wanted.points[id.point];
            ensure!(id.run < point.runs, "runs: {shown} already holds more than {}", point.runs);
            let Some(key) = changed_length_key else { continue };
            let Some(length) = self.read_run::<IgnoredAny>(id)?.length else {
                bail!("{key}: the runs in {shown} were stored without checkpoints, so it cannot change");
            };
            ensure!(Some(length) <= point.length, "{key}: a run in {shown} already has {length}");
        }
        Ok(())
    }

    /// Takes the keys in which this folder differs from what is wanted.
    fn ensure_none<'a>(&self, keys: impl Iterator<Item = &'a String>) -> Result<()> {
        let (shown, keys) = (self.folder.display(), keys.cloned().collect::<Vec<_>>().join(", "));
        ensure!(keys.is_empty(), "{shown} holds another configuration, which differs in: {keys}");
        Ok(())
    }

    /// Copies in the finished runs of other folders, unless any of them holds something else.
    pub fn merge(&self, folders: &[PathBuf]) -> Result<()> {
        let others = folders.iter().map(|folder| Self::open(folder)).collect::<Result<Vec<_>>>()?;
        for other in &others {
            let (theirs, ours) = (&other.manifest.release, &self.manifest.release);
            let check = || {
                ensure!(theirs == ours, "release {theirs} began {}, not {ours}", other.folder.display());
                other.ensure_none(
                    other.manifest.differences(&self.manifest)?.iter().filter(|&key| key != "title"),
                )
            };
            check().with_context(|| format!("cannot merge into {}", self.folder.display()))?;
        }
        others.iter().try_for_each(|other| self.copy_from(other))
    }

    fn copy_from(&self, other: &Self) -> Result<()> {
        let markers = names_in(&other.path(SHARDS))?.into_iter().map(|name| format!("{SHARDS}/{name}"));
        markers.filter(|name| !self.path(name).exists()).try_for_each(|name| self.write(&name, &[]))?;
        let names = names_in(&other.path(RUNS))?;
        let mut extensions: BTreeSet<_> =
            names.iter().filter_map(|name| Some(name.split_once('.')?.1)).collect();
        extensions.remove(RECORD);
        for id in self.manifest.run_ids() {
            if other.has_finished(id)? && !self.has_finished(id)? {
                // The record goes last: it marks the run as finished.
                for extension in extensions.iter().chain([&RECORD]) {
                    if let Some(bytes) = other.attachment(id, extension)? {
                        self.attach(id, extension, &bytes)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// The shards that these runs belong to, for each number of shards that the folder has been run with.
    pub fn shards_of(&self, runs: &[RunId]) -> Result<BTreeSet<Shard>> {
        let count = |name: &String| Some(name.replace(OF, "/").parse::<Shard>().ok()?.count);
        let counts: BTreeSet<_> = names_in(&self.path(SHARDS))?.iter().filter_map(count).collect();
        Ok(counts
            .iter()
            .flat_map(|&count| runs.iter().map(move |&id| self.manifest.shard_of(id, count)))
            .collect())
    }

    /// Another release may draw another problem from the same seed, so its runs must not be mixed in.
    pub fn ensure_same_release(&self) -> Result<()> {
        let (shown, release) = (self.folder.display(), &self.manifest.release);
        ensure!(
            release == RELEASE,
            "release {release} began {shown}, and this is {RELEASE}; finish it with {release}, or `report` what it has"
        );
        Ok(())
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub fn plan<P: DeserializeOwned>(&self, point: usize) -> Result<P> {
        P::deserialize(&self.manifest.points[point].plan)
            .with_context(|| format!("cannot read {}", self.path(MANIFEST).display()))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn path_of(&self, id: RunId, extension: &str) -> PathBuf {
        self.path(&run_file(id, extension))
    }

    /// Whether the run has a record, of this length or of a shorter one.
    pub fn has_started(&self, id: RunId) -> bool {
        self.path_of(id, RECORD).exists()
    }

    pub fn has_finished(&self, id: RunId) -> Result<bool> {
        let can_grow = self.manifest.points[id.point].length.is_some();
        Ok(if can_grow { self.load::<IgnoredAny>(id)?.is_some() } else { self.has_started(id) })
    }

    /// The record of a run that has finished.
    pub fn load<R: DeserializeOwned>(&self, id: RunId) -> Result<Option<R>> {
        let wanted = self.manifest.points[id.point].length;
        let stored = self.has_started(id).then(|| self.read_run(id)).transpose()?;
        Ok(stored.filter(|run| run.length.is_none() || run.length >= wanted).map(|run| run.content))
    }

    fn read_run<R: DeserializeOwned>(&self, id: RunId) -> Result<Versioned<R>> {
        read_versioned(&self.path_of(id, RECORD), |_, _| ())
            .context("a stored run is unreadable (delete it, and `run` repeats it)")
    }

    pub fn save(&self, id: RunId, record: &impl Serialize) -> Result<()> {
        self.attach(id, RECORD, &versioned(record, self.manifest.points[id.point].length)?)
    }

    pub fn attachment(&self, id: RunId, extension: &str) -> Result<Option<Vec<u8>>> {
        let path = self.path_of(id, extension);
        path.exists()
            .then(|| fs::read(&path))
            .transpose()
            .with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn attach(&self, id: RunId, extension: &str, bytes: &[u8]) -> Result<()> {
        self.write(&run_file(id, extension), bytes)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        files::write(&self.folder, name, bytes, IfPresent::Replace)
    }
}
