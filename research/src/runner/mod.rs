//! Runs any [`Experiment`]: configuration, sweeps, parallel runs, storage, resuming and growing.

mod configuration;
mod experiment;
mod files;
mod keys;
mod manifest;
mod reporting;
mod seed;
mod shard;
mod store;
mod sweep;
pub mod values;

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

pub use configuration::{Configuration, Preset};
pub use experiment::{CHECKPOINT, Experiment, Run, Workload};
pub use manifest::RunId;
use manifest::{Manifest, Point, RELEASE};
pub use reporting::{compare, report};
pub use seed::Seed;
pub use shard::Shard;
pub use store::Store;

/// Finishes the runs that `folder` lacks, then reports. A shard does its own runs, and no more.
pub fn run<E: Experiment>(configuration: Configuration, folder: &Path, shard: Option<Shard>) -> Result<()> {
    let resolved = configuration.resolve::<E::Settings>(E::FILE_KEYS)?;
    let (mut experiments, mut points) = (Vec::new(), Vec::new());
    for (swept, settings) in resolved.points {
        let experiment = swept.locate(E::new(&settings))?;
        let Workload { variants, runs, ticks_per_run, .. } = experiment.workload();
        let plan = serde_json::to_value(experiment.plan())?;
        points.push(Point { swept, variants, runs, length: E::LENGTH_KEY.map(|_| ticks_per_run), plan });
        experiments.push(experiment);
    }
    let manifest = Manifest {
        release: RELEASE.into(),
        experiment: configuration.experiment,
        title: configuration.title,
        configuration: resolved.text,
        batch: NonZeroUsize::new(experiments[0].workload().batch),
        points,
    };
    let store = Store::claim(folder, manifest, E::LENGTH_KEY, shard)?;
    print_briefings::<E>(&store)?;
    simulate_missing(&experiments, &store, shard)?;
    let Some(shard) = shard else { return report::<E>(&store) };
    println!("Shard {shard} has finished. When all have, `report {}` merges them.", folder.display());
    Ok(())
}

/// Once, where it is the same at every point.
fn print_briefings<E: Experiment>(store: &Store) -> Result<()> {
    let points = &store.manifest().points;
    let texts =
        (0..points.len()).map(|point| Ok(E::briefing(&store.plan(point)?))).collect::<Result<Vec<_>>>()?;
    if texts.iter().all(|text| *text == texts[0]) {
        println!("{}\n", texts[0]);
    } else {
        points.iter().zip(texts).for_each(|(point, text)| println!("With {}:\n{text}\n", point.swept));
    }
    Ok(())
}

/// `experiments` has one for each point.
fn simulate_missing<E: Experiment>(experiments: &[E], store: &Store, shard: Option<Shard>) -> Result<()> {
    let manifest = store.manifest();
    let is_own = |&id: &RunId| shard.is_none_or(|shard| manifest.shard_of(id, shard.count) == shard);
    let own: Vec<RunId> = manifest.run_ids().filter(is_own).collect();
    let mut missing = Vec::new();
    for &id in &own {
        if !store.has_finished(id)? {
            missing.push(id);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    store.ensure_same_release()?;
    eprintln!("{} of {} runs to do", missing.len(), own.len());
    let workload = |id: &RunId| experiments[id.point].workload();
    let progress =
        ProgressBar::new(missing.iter().map(|id| workload(id).ticks_per_run).fold(0, u64::saturating_add))
            .with_style(ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} gone, {eta} left")?)
            .with_finish(ProgressFinish::AndClear);
    let mut batches: Vec<_> = missing
        .chunk_by(|a, b| a.variant == b.variant)
        .flat_map(|ids| ids.chunks(workload(&ids[0]).batch))
        .collect();
    // Variants advance together, so that an interrupted experiment can still compare them.
    batches.sort_by_key(|batch| batch[0].run);
    batches.into_iter().par_bridge().try_for_each(|batch| {
        let point = batch[0].point;
        manifest.points[point]
            .swept
            .locate(simulate(&experiments[point], batch, store, &|ticks| progress.inc(ticks)))
    })
}

/// Does and stores some runs of one variant.
fn simulate<E: Experiment>(experiment: &E, batch: &[RunId], store: &Store, tick: &dyn Fn(u64)) -> Result<()> {
    let (first, seed) = (batch[0], experiment.workload().seed);
    let variant = first.variant - store.manifest().variants_of(first.point).start;
    let checkpoint = if store.has_started(first) { store.attachment(first, CHECKPOINT)? } else { None };
    let records = match checkpoint {
        Some(checkpoint) => {
            vec![experiment.resume(variant, seed.for_run(first.run), &checkpoint, tick).with_context(
                || format!("cannot go on from {}", store.path_of(first, CHECKPOINT).display()),
            )?]
        }
        None => experiment.simulate(variant, batch.iter().map(|id| seed.for_run(id.run)).collect(), tick)?,
    };
    batch.iter().zip(records).try_for_each(|(&id, record)| {
        E::attachments(&record)
            .into_iter()
            .try_for_each(|(extension, bytes)| store.attach(id, extension, bytes))?;
        // The record goes last: it marks the run as finished.
        store.save(id, &record)
    })
}
