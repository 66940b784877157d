//! CSV in which users' text stays text.

use std::fmt::{Display, Write as _};
use std::io::Write;

use crate::text::printable;

/// What makes a spreadsheet take a cell as a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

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
    pub fn new(out: W, header: impl IntoIterator<Item = impl AsRef<str>>) -> csv::Result<Self> {
        let mut writer =
            Self { writer: csv::Writer::from_writer(out), columns: 0, cells: 0, cell: String::new() };
        header.into_iter().try_for_each(|heading| writer.text(heading.as_ref()))?;
        writer.columns = writer.cells;
        writer.end_row(&[]).map(|()| writer)
    }

    /// A cell as it is, so never a user's text.
    pub fn own(&mut self, value: impl Display) -> csv::Result<()> {
        self.cells += 1;
        self.cell.clear();
        write!(self.cell, "{value}").expect("a string takes any text");
        self.writer.write_field(&self.cell)
    }

    pub fn text(&mut self, text: &str) -> csv::Result<()> {
        self.own(inert(text))
    }

    /// Puts these texts in the last columns, and leaves those before them empty.
    pub fn end_row(&mut self, last: &[&str]) -> csv::Result<()> {
        (self.cells..self.columns - last.len()).try_for_each(|_| self.own(""))?;
        last.iter().try_for_each(|text| self.text(text))?;
        self.cells = 0;
        self.writer.write_record(None::<&str>)
    }

    pub fn finish(mut self) -> csv::Result<()> {
        Ok(self.writer.flush()?)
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
