//! Writes the report of one folder, or of several side by side, from stored results alone.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

use super::files::{self, IfPresent, names_in};
use super::keys::{differences, is_within, look_up};
use super::values::ensure_distinct;
use super::{Experiment, Run, Shard, Store};
use crate::report::{Findings, Key, PAGE, Report};

/// Marks a folder that `compare` wrote, and so may write again. It lists the folders compared.
const COMPARED: &str = "compared.txt";

pub fn report<E: Experiment>(store: &Store) -> Result<()> {
    let (manifest, (mut findings, status)) = (store.manifest(), read::<E>(store)?);
    let keys: Vec<_> = swept_keys(&[store])?;
    let report =
        if keys.is_empty() { findings.remove(0).into() } else { Report::comparing(&keys, findings)? };
    write(report, store.folder(), &manifest.title, &status, &manifest.configuration)
}

/// One report on all points of all `stores`, written to `out`.
pub fn compare<E: Experiment>(stores: &[Store], out: &Path) -> Result<()> {
    let names: Vec<_> =
        stores.iter().map(|store| store.folder().components().as_path().display().to_string()).collect();
    ensure_distinct("DIR", &names)?;
    let present = names_in(out)?;
    ensure!(
        present.is_empty() || present.iter().any(|name| name == COMPARED),
        "{} holds other files, such as {:?}; choose another --out",
        out.display(),
        present[0]
    );
    let (mut findings, mut folders, mut statuses, mut configurations) = (vec![], vec![], vec![], vec![]);
    for (store, name) in stores.iter().zip(&names) {
        let manifest = store.manifest();
        let kind = &manifest.experiment;
        ensure!(kind == E::NAME, "{name} holds a {kind} experiment, and {} a {} one", names[0], E::NAME);
        let (own, status) = read::<E>(store).context(name.clone())?;
        folders.extend(own.iter().map(|_| Some(Value::from(name.clone()))));
        findings.extend(own);
        statuses.push(format!("{name}: {status}"));
        configurations.push(format!("# {name}\n{}", manifest.configuration));
    }
    let stores: Vec<_> = stores.iter().collect();
    let mut keys = vec![Key { name: "folder".into(), values: folders, is_axis: true }];
    keys.extend(swept_keys(&stores)?);
    keys.extend(differing_keys(&stores, &keys)?);
    let report = Report::comparing(&keys, findings)?;
    files::write(out, COMPARED, (names.join("\n") + "\n").as_bytes(), IfPresent::Replace)?;
    write(
        report,
        out,
        &format!("Comparison of {}", names.join(", ")),
        &statuses.join(" "),
        &configurations.join("\n"),
    )
}

/// The findings at each point, and a sentence on how many runs they rest on.
fn read<E: Experiment>(store: &Store) -> Result<(Vec<Findings>, String)> {
    let (manifest, mut findings, mut missing) = (store.manifest(), Vec::new(), Vec::new());
    for point in 0..manifest.points.len() {
        let variants = manifest.variants_of(point);
        let mut runs: Vec<Vec<_>> = variants.clone().map(|_| Vec::new()).collect();
        for id in manifest.runs_of(point) {
            match store.load(id)? {
                Some(record) => runs[id.variant - variants.start].push(Run { id, record }),
                None => missing.push(id),
            }
        }
        findings.push(E::findings(&store.plan(point)?, &runs).context("cannot summarise the stored runs")?);
    }
    let total = manifest.run_ids().count();
    let mut status = format!("{} of {total} runs have finished.", total - missing.len());
    let unfinished: Vec<_> = store.shards_of(&missing)?.iter().map(Shard::to_string).collect();
    if !unfinished.is_empty() {
        status += &format!(" Shards that are missing or unfinished: {}.", unfinished.join(", "));
    }
    Ok((findings, status))
}

fn write(report: Report, folder: &Path, title: &str, status: &str, configuration: &str) -> Result<()> {
    let lead = report.to_string();
    for (name, bytes) in report.files(title, status, configuration)? {
        files::write(folder, &name, &bytes, IfPresent::Replace)?;
    }
    println!("{lead}{status} Report: {}", folder.join(PAGE).display());
    Ok(())
}

/// Those that any of `stores` sweeps.
fn swept_keys(stores: &[&Store]) -> Result<Vec<Key>> {
    let names =
        stores.iter().flat_map(|store| &store.manifest().points[0].swept.0).map(|(name, _)| name.clone());
    keys(stores, names, true)
}

/// The other settings in which `stores` differ.
fn differing_keys(stores: &[&Store], known: &[Key]) -> Result<Vec<Key>> {
    let tables = stores
        .iter()
        .map(|store| store.manifest().configuration.parse())
        .collect::<Result<Vec<Table>, _>>()?;
    let is_new = |name: &String| {
        let mut shown = known.iter().map(|key| key.name.as_str()).chain(["title", "runs", "sweep"]);
        !shown.any(|outer| is_within(name, outer))
    };
    keys(stores, tables.iter().flat_map(|table| differences(&tables[0], table)).filter(is_new), false)
}

/// Each of `names` once, with its value at every point of every store.
fn keys(stores: &[&Store], names: impl Iterator<Item = String>, is_axis: bool) -> Result<Vec<Key>> {
    let mut keys: Vec<Key> = Vec::new();
    for name in names {
        if keys.iter().all(|key| key.name != name) {
            let mut values = Vec::new();
            for manifest in stores.iter().map(|store| store.manifest()) {
                let table = manifest.configuration.parse()?;
                let fixed = look_up(&table, &name);
                values.extend(manifest.points.iter().map(|point| point.swept.get(&name).or(fixed).cloned()));
            }
            keys.push(Key { name, values, is_axis });
        }
    }
    Ok(keys)
}
