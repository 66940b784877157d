//! What a folder of results is about, and how its runs are numbered.

use std::num::NonZeroUsize;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Shard;
use super::keys::differences;
use super::sweep::Swept;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// It is written before any run, and again when the experiment grows or gets a new title.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub release: String,
    pub experiment: String,
    pub title: String,
    /// Resolved TOML. A report shows it and never interprets it, so settings are free to change.
    pub configuration: String,
    /// Runs that are simulated together, and so stay in one shard. One, where it is absent.
    pub batch: Option<NonZeroUsize>,
    pub points: Vec<Point>,
}

/// One point of a sweep, or the whole of an experiment that has none.
#[derive(Serialize, Deserialize)]
pub struct Point {
    #[serde(default)]
    pub swept: Swept,
    pub variants: usize,
    /// Of each variant.
    pub runs: usize,
    /// Of each run, where runs can be continued from a checkpoint.
    pub length: Option<u64>,
    pub plan: serde_json::Value,
}

#[derive(Clone, Copy, Debug)]
pub struct RunId {
    pub point: usize,
    /// Counted through all points.
    pub variant: usize,
    pub run: usize,
}

impl Manifest {
    /// The numbers of a point's variants.
    pub fn variants_of(&self, point: usize) -> Range<usize> {
        let first = self.points[..point].iter().map(|earlier| earlier.variants).sum();
        first..first + self.points[point].variants
    }

    pub fn runs_of(&self, point: usize) -> impl Iterator<Item = RunId> {
        let runs = self.points[point].runs;
        self.variants_of(point)
            .flat_map(move |variant| (0..runs).map(move |run| RunId { point, variant, run }))
    }

    pub fn run_ids(&self) -> impl Iterator<Item = RunId> {
        (0..self.points.len()).flat_map(|point| self.runs_of(point))
    }

    /// Which of `count` shards does this run.
    pub fn shard_of(&self, id: RunId, count: usize) -> Shard {
        let batch = self.batch.map_or(1, usize::from);
        Shard::of_batch(id.variant * self.points[id.point].runs.div_ceil(batch) + id.run / batch, count)
    }

    /// The keys in which two configurations differ. The order of a sweep counts, since it numbers the variants.
    pub fn differences(&self, other: &Self) -> Result<Vec<String>> {
        let mut keys = differences(&self.configuration.parse()?, &other.configuration.parse()?);
        let order = |manifest: &Self| -> Vec<String> {
            manifest.points[0].swept.0.iter().map(|(key, _)| key.clone()).collect()
        };
        if order(self) != order(other) && !keys.iter().any(|key| key.starts_with("sweep")) {
            keys.push("the order of the swept keys".into());
        }
        Ok(keys)
    }
}
