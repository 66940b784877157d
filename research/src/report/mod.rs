//! Turns an experiment's findings into Parquet, CSV, SVG and one HTML page.

mod axis;
mod comparison;
mod figure;
pub mod frame;
mod page;
mod ranking;
mod table;

use std::fmt;

use anyhow::Result;
use polars::prelude::{CsvWriter, DataFrame, ParquetWriter, SerWriter};

pub use axis::Scale;
pub use comparison::Key;
pub use figure::{Figure, Series, Stroke};
pub use ranking::{Better, Difference, Scores, few_runs_warning};
pub use table::{Table, estimate, number, setting};

pub const PAGE: &str = "report.html";
/// A row for each variant, run and recorded step.
pub const RUNS: &str = "runs.parquet";
/// A row for each variant and recorded step.
pub const CURVES: &str = "curves.parquet";
/// A row for each variant.
pub const SUMMARY: &str = "summary.csv";

/// Of one experiment, or of one point of a sweep.
pub struct Findings {
    /// By the name of their file: [`RUNS`], [`CURVES`], [`SUMMARY`], and any that this kind of experiment adds.
    pub frames: Vec<(&'static str, DataFrame)>,
    /// The short table, for the terminal and the top of the page.
    pub headline: Table,
    /// What a reader of that table must know.
    pub warning: Option<String>,
    pub blocks: Vec<Block>,
    pub scores: Scores,
}

/// A piece of the page.
pub enum Block {
    Heading(String),
    Text(String),
    Table(Table),
    /// These stay folded under their caption.
    Folded(String, Vec<Block>),
    Figures(Vec<Figure>),
}

/// All that is written. It is displayed as the text and tables of its `lead`.
pub struct Report {
    frames: Vec<(&'static str, DataFrame)>,
    lead: Vec<Block>,
    blocks: Vec<Block>,
}

impl From<Findings> for Report {
    fn from(Findings { frames, headline, warning, blocks, .. }: Findings) -> Self {
        Self {
            frames,
            lead: [Block::Table(headline)].into_iter().chain(warning.map(Block::Text)).collect(),
            blocks,
        }
    }
}

impl Report {
    /// The name and content of each file to write.
    pub fn files(mut self, title: &str, status: &str, configuration: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let mut files = vec![(PAGE.into(), page::render(&self, title, status, configuration)?.into_bytes())];
        for (name, frame) in &mut self.frames {
            let mut bytes = Vec::new();
            if name.ends_with(".csv") {
                CsvWriter::new(&mut bytes).finish(frame)?;
            } else {
                ParquetWriter::new(&mut bytes).finish(frame)?;
            }
            files.push((name.to_string(), bytes));
        }
        for figure in figures_in(&mut self.blocks) {
            files.push((format!("figures/{}.svg", figure.name), figure.to_svg()?.into_bytes()));
        }
        Ok(files)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lead.iter().try_for_each(|block| match block {
            Block::Text(text) => write!(formatter, "{text}\n\n"),
            Block::Table(table) => write!(formatter, "{table}\n\n"),
            _ => Ok(()),
        })
    }
}

fn figures_in(blocks: &mut [Block]) -> Vec<&mut Figure> {
    let mut all = Vec::new();
    for block in blocks {
        match block {
            Block::Figures(figures) => all.extend(figures),
            Block::Folded(_, inner) => all.extend(figures_in(inner)),
            _ => {}
        }
    }
    all
}
