//! The revalued book as CSV: a row a trade, in the book's order.

use std::fmt::{Display, Write as _};
use std::io::Write;

use super::outcome::{Outcome, Valued};
use crate::text::printable;
use crate::wire::reply::{Estimate, Greeks};

/// What makes a spreadsheet take a cell as a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub fn write_csv(outcomes: &[Outcome], with_greeks: bool, out: impl Write) -> csv::Result<()> {
    let mut header =
        ["id", "quantity", "price", "low", "high", "value", "method", "converged"].map(String::from).to_vec();
    if with_greeks {
        header.extend(Greeks::NAMES.map(String::from));
        header.extend(Greeks::NAMES.map(|name| format!("{name}_std_error")));
    }
    header.extend(["warnings", "error"].map(String::from));

    let mut table = Table { writer: csv::Writer::from_writer(out), cells: 0, cell: String::new() };
    table.writer.write_record(&header)?;
    for Outcome { id, valued } in outcomes {
        table.text(id)?;
        let (warnings, error) = match valued {
            Ok(valued) => table.valued(valued).map(|()| (valued.warnings.join("; "), ""))?,
            Err(error) => (String::new(), error.as_str()),
        };
        (table.cells..header.len() - 2).try_for_each(|_| table.own(""))?;
        table.text(&warnings)?;
        table.text(error)?;
        table.cells = 0;
        table.writer.write_record(None::<&str>)?;
    }
    Ok(table.writer.flush()?)
}

struct Table<W: Write> {
    writer: csv::Writer<W>,
    /// Written so far in this row.
    cells: usize,
    /// Reused from cell to cell.
    cell: String,
}

impl<W: Write> Table<W> {
    fn valued(&mut self, valued: &Valued) -> csv::Result<()> {
        self.own(valued.position.quantity)?;
        for number in [valued.price, valued.low, valued.high, valued.value()] {
            self.own(format_args!("{number:?}"))?;
        }
        self.own(valued.method.name())?;
        self.own(valued.converged)?;
        for part in [|estimate: &Estimate| estimate.value, |estimate: &Estimate| estimate.std_error] {
            for estimates in valued.greeks.iter().flat_map(|greeks| greeks.lists()) {
                match estimates {
                    [only] => self.own(format_args!("{:?}", part(only)))?,
                    // In brackets, since a spreadsheet would take `-0.4 0.3` as a formula.
                    _ => self.own(format_args!("{:?}", estimates.iter().map(part).collect::<Vec<_>>()))?,
                }
            }
        }
        Ok(())
    }

    /// A cell as it is, so never a user's text.
    fn own(&mut self, value: impl Display) -> csv::Result<()> {
        self.cells += 1;
        self.cell.clear();
        write!(self.cell, "{value}").expect("a string takes any text");
        self.writer.write_field(&self.cell)
    }

    fn text(&mut self, text: &str) -> csv::Result<()> {
        self.own(inert(text))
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
