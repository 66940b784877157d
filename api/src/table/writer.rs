//! Rows of results, and CSV in which users' text stays text.

use std::fmt::{Display, Write as _};
use std::io::Write;

use super::field::Kind;
use crate::text::printable;

/// What makes a spreadsheet take a cell as a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Empty,
    Number(f64),
    /// A number of the user's, which is written without a needless `.0`.
    Given(f64),
    Numbers(&'a [f64]),
    Flag(bool),
    Text(&'a str),
}

impl From<Option<f64>> for Cell<'_> {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Empty, Self::Number)
    }
}

/// Takes results a cell at a time, from left to right.
pub trait Rows {
    fn cell(&mut self, cell: Cell) -> csv::Result<()>;

    /// In this row.
    fn cells_left(&self) -> usize;

    fn next_row(&mut self) -> csv::Result<()>;

    /// Puts these texts in the last columns, and leaves those before them empty.
    fn end_row(&mut self, last: &[&str]) -> csv::Result<()> {
        (last.len()..self.cells_left()).try_for_each(|_| self.cell(Cell::Empty))?;
        last.iter().try_for_each(|text| self.cell(Cell::Text(text)))?;
        self.next_row()
    }
}

pub struct Writer<W: Write> {
    writer: csv::Writer<W>,
    columns: usize,
    /// Written so far in this row.
    cells: usize,
    /// Reused from cell to cell.
    cell: String,
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(out: W, header: &[(String, Kind)]) -> csv::Result<Self> {
        let mut writer =
            Self { writer: csv::Writer::from_writer(out), columns: 0, cells: 0, cell: String::new() };
        header.iter().try_for_each(|(heading, _)| writer.cell(Cell::Text(heading)))?;
        writer.columns = writer.cells;
        writer.end_row(&[]).map(|()| writer)
    }

    /// A cell as it is, so never a user's text.
    fn own(&mut self, value: impl Display) -> csv::Result<()> {
        self.cells += 1;
        self.cell.clear();
        write!(self.cell, "{value}").expect("a string takes any text");
        self.writer.write_field(&self.cell)
    }

    pub fn finish(mut self) -> csv::Result<()> {
        Ok(self.writer.flush()?)
    }
}

impl<W: Write> Rows for Writer<W> {
    fn cell(&mut self, cell: Cell) -> csv::Result<()> {
        match cell {
            Cell::Empty => self.own(""),
            Cell::Number(number) => self.own(format_args!("{number:?}")),
            Cell::Given(number) => self.own(number),
            // In brackets, since a spreadsheet would take `-0.4 0.3` as a formula.
            Cell::Numbers(numbers) => self.own(format_args!("{numbers:?}")),
            Cell::Flag(flag) => self.own(flag),
            Cell::Text(text) => self.own(inert(text)),
        }
    }

    fn cells_left(&self) -> usize {
        self.columns - self.cells
    }

    fn next_row(&mut self) -> csv::Result<()> {
        self.cells = 0;
        self.writer.write_record(None::<&str>)
    }
}

/// Puts an apostrophe before what could start a formula: at the start, and after a semicolon, where a spreadsheet
/// that is set to that separator begins a new cell.
fn inert(text: &str) -> String {
    let mut inert = String::new();
    for piece in printable(text).split_inclusive(';') {
        let start = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        inert.extend(start.starts_with(FORMULA_STARTS).then_some('\''));
        inert.push_str(piece);
    }
    inert
}
