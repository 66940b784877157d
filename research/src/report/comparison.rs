//! One report on several *parts*: the points of a sweep, or the experiments of several folders.

use std::collections::BTreeSet;

use anyhow::Result;
use polars::prelude::{Column, DataFrame, DataType};
use toml::Value;

use super::frame::{FrameBuilder, stack};
use super::table::ABSENT;
use super::{
    Better, Block, Difference, Figure, Findings, Report, Scores, Series, Stroke, Table, estimate,
    few_runs_warning, figures_in, setting,
};
use crate::statistics::{ByRun, Estimate, interquartile_mean};

const RANKING: &str = "ranking.csv";
/// The share of a category's width over which its dots are spread, so that they do not hide each other.
const DODGE: f64 = 0.6;

/// A setting in which the parts differ. It becomes a column of every table.
pub struct Key {
    pub name: String,
    /// For each part.
    pub values: Vec<Option<Value>>,
    /// The axes together tell the parts apart. Each has a figure.
    pub is_axis: bool,
}

/// One variant of one part.
struct Entry<'a> {
    part: usize,
    label: &'a str,
    scores: &'a ByRun<f64>,
    estimate: Option<Estimate>,
    /// From the best entry.
    difference: Option<Difference>,
}

impl Report {
    pub fn comparing(keys: &[Key], parts: Vec<Findings>) -> Result<Self> {
        let scores = &parts[0].scores;
        let entries = entries(&parts);
        let ranked = rank(entries, scores.better);
        let mut frames = Vec::new();
        for (index, (name, _)) in parts[0].frames.iter().enumerate() {
            frames.push((
                *name,
                labelled(keys, parts.iter().map(|part| part.frames[index].1.clone()).enumerate())?,
            ));
        }
        frames.push((RANKING, ranking_frame(keys, &ranked)?));

        let headlines: Vec<_> =
            parts.iter().enumerate().map(|(part, own)| with_keys(keys, part, &own.headline)).collect();
        let mut lead = vec![
            Block::Text(verdict(keys, scores, &ranked)),
            Block::Table(ranking_table(keys, scores, &ranked)),
        ];
        lead.extend(few_runs_warning(ranked.iter().map(|entry| entry.scores.len())).map(Block::Text));
        let figures =
            keys.iter().filter(|key| key.is_axis).map(|key| figure(keys, key, &parts, &ranked)).collect();
        let mut blocks = vec![Block::Figures(figures), Block::Heading("Each in full".into())];
        lead.push(Block::Table(Table::stack(&headlines)));
        for (part, mut own) in parts.into_iter().enumerate() {
            figures_in(&mut own.blocks)
                .into_iter()
                .for_each(|figure| figure.name = format!("{part}/{}", figure.name));
            blocks.push(Block::Folded(describe(keys.iter(), part).join(", "), own.blocks));
        }
        Ok(Self { frames, lead, blocks })
    }
}

impl Key {
    fn text(&self, part: usize) -> String {
        self.values[part].as_ref().map_or(ABSENT.into(), setting)
    }

    /// A row for each part: numbers where all values are numbers, and otherwise text.
    fn column(&self) -> Column {
        let (name, values) = (self.name.as_str().into(), self.values.iter().map(Option::as_ref));
        let number = |value: &Value| value.as_float().or(value.as_integer().map(|integer| integer as f64));
        if values.clone().flatten().all(Value::is_integer) {
            Column::new(name, values.map(|value| value?.as_integer()).collect::<Vec<_>>())
        } else if values.clone().flatten().all(|value| number(value).is_some()) {
            Column::new(name, values.map(|value| number(value?)).collect::<Vec<_>>())
        } else {
            Column::new(name, values.map(|value| value.map(setting)).collect::<Vec<_>>())
        }
    }
}

/// `key = value` for each axis among `keys`.
fn describe<'a>(keys: impl Iterator<Item = &'a Key>, part: usize) -> Vec<String> {
    keys.filter(|key| key.is_axis).map(|key| format!("{} = {}", key.name, key.text(part))).collect()
}

/// Stacks frames, each behind the keys of its part. A key whose name a column has already is left out where the two
/// agree, and is otherwise called `swept_KEY`.
fn labelled(keys: &[Key], frames: impl Iterator<Item = (usize, DataFrame)>) -> Result<DataFrame> {
    let (parts, frames): (Vec<_>, Vec<_>) = frames.unzip();
    let rows = parts.iter().zip(&frames).flat_map(|(&part, frame)| vec![part as u32; frame.height()]);
    let rows: Vec<u32> = rows.collect();
    let mut all = stack(frames)?;
    for key in keys.iter().rev() {
        let mut column = key.column().take_slice(&rows)?;
        if let Ok(own) = all.column(&key.name) {
            if own.cast(&DataType::String)?.equals_missing(&column.cast(&DataType::String)?) {
                continue;
            }
            column.rename(format!("swept_{}", key.name).into());
        }
        all.insert_column(0, column)?;
    }
    Ok(all)
}

fn with_keys(keys: &[Key], part: usize, table: &Table) -> Table {
    let row = |row: &Vec<String>| keys.iter().map(|key| key.text(part)).chain(row.iter().cloned()).collect();
    Table::new(keys.iter().map(|key| &key.name).chain(&table.header), table.rows.iter().map(row))
}

fn entries(parts: &[Findings]) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for (part, own) in parts.iter().enumerate() {
        for (label, scores) in &own.scores.variants {
            let estimate =
                Estimate::bootstrap(&scores.values().copied().collect::<Vec<_>>(), interquartile_mean);
            entries.push(Entry { part, label, scores, estimate, difference: None });
        }
    }
    entries
}

/// The best comes first, and those without scores last.
fn rank(mut entries: Vec<Entry>, better: Better) -> Vec<Entry> {
    let sign = if better == Better::Higher { -1.0 } else { 1.0 };
    let order = |entry: &Entry| entry.estimate.map_or(f64::INFINITY, |estimate| sign * estimate.value);
    entries.sort_by(|a, b| order(a).total_cmp(&order(b)));
    let best = entries[0].scores;
    entries[1..]
        .iter_mut()
        .for_each(|entry| entry.difference = Difference::between([entry.scores, best], better));
    entries
}

fn verdict(keys: &[Key], scores: &Scores, ranked: &[Entry]) -> String {
    let (best, name) = (&ranked[0], scores.name);
    if best.estimate.is_none() {
        return format!("No variant has a {name} to rank it by.");
    }
    let others: Vec<_> = ranked.iter().filter_map(|entry| entry.difference.as_ref()).collect();
    format!(
        "Best {name}: {}, with {}. Its lead is clear over {} of the {} others. Each figure is an interquartile mean \
         (IQM) over the runs, and a difference pairs runs of the same number. The best of many owes some of its lead \
         to luck, so confirm it with another seed.",
        best.label,
        describe(keys.iter(), best.part).join(", "),
        others.iter().filter(|difference| difference.is_clear()).count(),
        others.len()
    )
}

fn ranking_table(keys: &[Key], scores: &Scores, ranked: &[Entry]) -> Table {
    let axes = || keys.iter().filter(|key| key.is_axis);
    let row = |entry: &Entry| {
        let own = [entry.label.into(), entry.scores.len().to_string(), estimate(entry.estimate)];
        axes()
            .map(|key| key.text(entry.part))
            .chain(own)
            .chain(Difference::cells(entry.difference.as_ref()))
            .collect()
    };
    let score = format!("{} (IQM)", scores.name);
    let header = ["variant", "runs", &score, "less the best", "runs won", "clear"];
    Table::new(axes().map(|key| key.name.as_str()).chain(header), ranked.iter().map(row))
}

fn ranking_frame(keys: &[Key], ranked: &[Entry]) -> Result<DataFrame> {
    let all = FrameBuilder::new(ranked)
        .column("label", |entry| entry.label.to_string())
        .column("runs", |entry| entry.scores.len() as u64)
        .estimate("score", |entry| entry.estimate)
        .estimate("difference", |entry| Some(entry.difference.as_ref()?.estimate))
        .column("wins", |entry| Some(entry.difference.as_ref()?.wins))
        .column("clear", |entry| Some(entry.difference.as_ref()?.is_clear()))
        .build()?;
    labelled(keys, (0..).zip(ranked).map(|(row, entry)| (entry.part, all.slice(row, 1))))
}

/// The score against `axis`, with a series for each variant and each combination of the other axes.
fn figure(keys: &[Key], axis: &Key, parts: &[Findings], ranked: &[Entry]) -> Figure {
    let categories = distinct((0..parts.len()).map(|part| axis.text(part)));
    let name = |part: usize, label: &str| {
        let others = describe(keys.iter().filter(|key| key.name != axis.name), part);
        [vec![label.into()], others].concat().join(", ")
    };
    let variants =
        parts.iter().enumerate().flat_map(|(part, own)| own.scores.variants.iter().map(move |v| (part, v)));
    let names = distinct(variants.map(|(part, (label, _))| name(part, label)));
    let series = |(index, own): (usize, &String)| {
        let offset = DODGE * ((index as f64 + 0.5) / names.len() as f64 - 0.5);
        let mut series = Series::new(own.clone(), Some(index), Stroke::Dots, Vec::new());
        for entry in ranked.iter().filter(|entry| name(entry.part, entry.label) == *own) {
            let place = categories.iter().position(|text| *text == axis.text(entry.part)).unwrap_or(0);
            let x = place as f64 + offset;
            series.points.extend(entry.estimate.map(|y| (x, y)));
            series.runs.push(entry.scores.values().map(|&y| (x, y)).collect());
        }
        series
    };
    let Scores { name: score, scale, .. } = parts[0].scores;
    Figure {
        name: format!("against-{}", axis.name.replace(['/', '\\'], "-")),
        title: format!("The {score} against {}", axis.name),
        x: (axis.name.clone(), super::Scale::Linear),
        y: (format!("{score}: IQM, and each run"), scale),
        series: names.iter().enumerate().map(series).collect(),
        categories,
    }
}

/// In the order in which they first come.
fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
