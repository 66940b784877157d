//! Reads a configuration: a preset or file, then `--set` and `--sweep`, then the files that it names.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::keys::{assign, parse_assignment};
use super::sweep::{Sweep, Swept};

/// A configuration that ships with the program.
pub struct Preset {
    pub name: &'static str,
    pub text: &'static str,
}

pub struct Configuration {
    pub experiment: String,
    pub title: String,
    settings: Table,
    sweep: Sweep,
    /// The folder of the configuration file, where the paths written in it start.
    folder: PathBuf,
    /// Keys that the command line wrote, whose paths start from the working folder.
    overridden: Vec<String>,
}

pub struct Resolved<S> {
    /// The typed settings at each point of the sweep. Without a sweep there is one point.
    pub points: Vec<(Swept, S)>,
    /// TOML that gives them again with no preset, default or other file.
    pub text: String,
}

impl Configuration {
    /// `source` is a preset's name or a path. Each of `sets` is `KEY=VALUE`, and each of `sweeps` `KEY=[A, B]`.
    pub fn load(source: &str, sets: &[String], sweeps: &[String], presets: &[Preset]) -> Result<Self> {
        let mut settings = read_source(source, presets)?;
        let mut sweep = settings.remove("sweep").map(Sweep::from_value).transpose()?.unwrap_or_default();
        let mut overridden = Vec::new();
        for text in sets {
            let mut set = || {
                let (key, value) = parse_assignment(text)?;
                ensure!(key != "preset", "name it in place of PRESET_OR_FILE, or in the file");
                sweep.remove(&key);
                assign(&mut settings, &key, value).map(|()| key)
            };
            overridden.push(set().with_context(|| format!("--set {text}"))?);
        }
        let set_keys = overridden.len();
        for text in sweeps {
            let mut add = || {
                let (key, values) = parse_assignment(text)?;
                ensure!(!overridden.contains(&key), "{key} is already given on the command line");
                sweep.remove(&key);
                sweep.add(key.clone(), values).map(|()| key)
            };
            let key = add().with_context(|| format!("--sweep {text}"))?;
            overridden.push(key);
        }
        if let Some(key) = overridden[..set_keys].iter().find(|key| sweep.replaces(key)) {
            bail!("--set {key}: has no effect, since the table that holds it is swept");
        }
        let experiment = take_text(&mut settings, "experiment")?
            .context("experiment: missing; name one above the first [table], or start from a `preset`")?;
        let title = take_text(&mut settings, "title")?.unwrap_or_else(|| experiment.clone());
        let folder = Path::new(source).parent().unwrap_or(Path::new("")).into();
        Ok(Self { experiment, title, settings, sweep, folder, overridden })
    }

    /// The value of each of `file_keys` may be the path of a file that holds its table.
    pub fn resolve<S: Serialize + DeserializeOwned>(&self, file_keys: &[&str]) -> Result<Resolved<S>> {
        let expand = |key: &str, value: &Value| {
            let value = match value.as_str().filter(|_| file_keys.contains(&key)) {
                Some(path) if self.overridden.iter().any(|own| own == key) => read_table(Path::new(path)),
                Some(path) => read_table(&self.folder.join(path)),
                None => return Ok(value.clone()),
            };
            value.map(Value::from).context(key.to_string())
        };
        let mut points = Vec::new();
        for swept in self.sweep.points() {
            let settings = || {
                let mut table = Table::new();
                for (key, value) in self.settings.iter().filter(|(key, _)| swept.get(key).is_none()) {
                    table.insert(key.clone(), expand(key, value)?);
                }
                swept.0.iter().try_for_each(|(key, value)| assign(&mut table, key, expand(key, value)?))?;
                typed::<S>(table)
            };
            let settings = swept.locate(settings())?;
            points.push((swept, settings));
        }
        let mut resolved = Table::new();
        resolved.insert("experiment".into(), self.experiment.clone().into());
        resolved.insert("title".into(), self.title.clone().into());
        resolved.extend(Table::try_from(&points[0].1)?);
        let sweep = self.sweep.to_table(expand)?;
        if !sweep.is_empty() {
            resolved.insert("sweep".into(), sweep.into());
        }
        Ok(Resolved { points, text: resolved.to_string() })
    }
}

/// A preset, or a file laid over the preset that it names.
fn read_source(source: &str, presets: &[Preset]) -> Result<Table> {
    let names = presets.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
    let preset =
        |name: &str| presets.iter().find(|preset| preset.name == name).map(|p| p.text.parse::<Table>());
    let mut settings = match preset(source) {
        Some(table) => table?,
        None if Path::new(source).exists() => read_table(Path::new(source))?,
        None => bail!("`{source}` is neither a file nor one of the presets: {names}"),
    };
    let Some(name) = take_text(&mut settings, "preset")? else { return Ok(settings) };
    let mut base = preset(&name).with_context(|| format!("preset: `{name}` is not one of: {names}"))??;
    base.remove("title");
    base.extend(settings);
    Ok(base)
}

fn read_table(path: &Path) -> Result<Table> {
    let parse = || -> Result<Table> {
        let text = fs::read_to_string(path)?;
        let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
        Ok(if is_json { serde_json::from_str(text.trim_start_matches('\u{feff}'))? } else { text.parse()? })
    };
    parse().with_context(|| format!("cannot read {}", path.display()))
}

fn take_text(table: &mut Table, key: &str) -> Result<Option<String>> {
    let as_text = |value| match value {
        Value::String(text) => Ok(text),
        other => bail!("{key}: must be text in quotes, not {other}"),
    };
    table.remove(key).map(as_text).transpose()
}

fn typed<S: DeserializeOwned>(table: Table) -> Result<S> {
    table.iter().try_for_each(|(key, value)| ensure_finite(key, value))?;
    serde_path_to_error::deserialize(Value::Table(table)).map_err(|error| {
        let cause = error.inner().message();
        if error.path().iter().len() == 0 { anyhow!("{cause}") } else { anyhow!("{}: {cause}", error.path()) }
    })
}

/// TOML allows `nan` and `inf`; no setting does.
fn ensure_finite(key: &str, value: &Value) -> Result<()> {
    match value {
        Value::Float(number) if !number.is_finite() => bail!("{key}: must be a finite number, not {value}"),
        Value::Array(items) => {
            (0..).zip(items).try_for_each(|(i, item)| ensure_finite(&format!("{key}[{i}]"), item))
        }
        Value::Table(table) => {
            table.iter().try_for_each(|(name, item)| ensure_finite(&format!("{key}.{name}"), item))
        }
        _ => Ok(()),
    }
}
