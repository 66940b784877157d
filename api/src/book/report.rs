//! The revalued book as a table: a row a trade, in the book's order.

use super::Choices;
use super::outcome::{Outcome, Valued};
use crate::table::Kind::{self, *};
use crate::table::{Cell, Rows};
use crate::wire::reply::{Greek, Greeks};

impl Choices {
    /// The columns that [`Outcome::write`] fills.
    pub fn header(&self) -> Vec<(String, Kind)> {
        let mut header = vec![("id".into(), Text)];
        header.extend(["quantity", "price", "low", "high", "value"].map(|name| (name.into(), Number)));
        header.extend([("method".into(), Name), ("converged".into(), Flag)]);
        for part in ["", "_std_error", "_bias"].into_iter().filter(|_| self.greeks) {
            header.extend(Greeks::NAMES.map(|name| (format!("{name}{part}"), Numbers)));
        }
        header.extend(self.scenarios.labels().map(|label| (format!("pnl {label}"), Number)));
        header.extend((!self.scenarios.common.is_empty()).then(|| ("pnl_error".into(), Number)));
        header.extend(["warnings", "error"].map(|name| (name.into(), Text)));
        header
    }
}

impl Outcome<'_> {
    pub fn write(&self, rows: &mut impl Rows) -> csv::Result<()> {
        rows.cell(Cell::Text(self.id))?;
        match &self.valued {
            Ok(valued) => valued.write(rows),
            Err(error) => rows.end_row(&[error]),
        }
    }
}

impl Valued {
    fn write(&self, rows: &mut impl Rows) -> csv::Result<()> {
        rows.cell(Cell::Given(self.position.quantity))?;
        for number in [self.price, self.low, self.high, self.sums.value] {
            rows.cell(Cell::Number(number))?;
        }
        rows.cell(Cell::Text(self.method.name()))?;
        rows.cell(Cell::Flag(self.converged))?;
        for part in [|greek: &Greek| greek.value, |greek: &Greek| greek.std_error, |greek: &Greek| greek.bias]
        {
            for estimates in self.greeks.iter().flat_map(|greeks| greeks.lists()) {
                match estimates {
                    [only] => rows.cell(Cell::Number(part(only)))?,
                    _ => rows.cell(Cell::Numbers(&estimates.iter().map(part).collect::<Vec<_>>()))?,
                }
            }
        }
        for (index, &change) in self.sums.changes.iter().enumerate() {
            rows.cell(if self.sums.gaps.contains(&index) { Cell::Empty } else { Cell::Number(change) })?;
        }
        if !self.sums.changes.is_empty() {
            rows.cell(Cell::Number(self.change_error))?;
        }
        rows.end_row(&[&self.warnings.join("; "), self.gap.as_deref().unwrap_or_default()])
    }
}
