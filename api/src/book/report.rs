//! The revalued book as CSV: a row a trade, in the book's order.

use std::io::Write;

use super::outcome::{Outcome, Valued};
use crate::table::Writer;
use crate::wire::reply::{Estimate, Greeks};

pub struct Report<W: Write>(Writer<W>);

impl<W: Write> Report<W> {
    /// Writes the header.
    pub fn new(out: W, with_greeks: bool) -> csv::Result<Self> {
        let mut header = ["id", "quantity", "price", "low", "high", "value", "method", "converged"]
            .map(String::from)
            .to_vec();
        if with_greeks {
            header.extend(Greeks::NAMES.map(String::from));
            header.extend(Greeks::NAMES.map(|name| format!("{name}_std_error")));
        }
        header.extend(["warnings", "error"].map(String::from));
        Writer::new(out, header).map(Self)
    }

    pub fn add(&mut self, Outcome { id, valued }: &Outcome) -> csv::Result<()> {
        self.0.text(id)?;
        match valued {
            Ok(valued) => {
                self.numbers(valued).and_then(|()| self.0.end_row(&[&valued.warnings.join("; "), ""]))
            }
            Err(error) => self.0.end_row(&[error]),
        }
    }

    pub fn finish(self) -> csv::Result<()> {
        self.0.finish()
    }

    fn numbers(&mut self, valued: &Valued) -> csv::Result<()> {
        self.0.own(valued.position.quantity)?;
        for number in [valued.price, valued.low, valued.high, valued.value()] {
            self.0.own(format_args!("{number:?}"))?;
        }
        self.0.own(valued.method.name())?;
        self.0.own(valued.converged)?;
        for part in [|estimate: &Estimate| estimate.value, |estimate: &Estimate| estimate.std_error] {
            for estimates in valued.greeks.iter().flat_map(|greeks| greeks.lists()) {
                match estimates {
                    [only] => self.0.own(format_args!("{:?}", part(only)))?,
                    // In brackets, since a spreadsheet would take `-0.4 0.3` as a formula.
                    _ => self.0.own(format_args!("{:?}", estimates.iter().map(part).collect::<Vec<_>>()))?,
                }
            }
        }
        Ok(())
    }
}
