//! The revalued book as CSV: a row a trade, in the book's order.

use std::io::Write;

use super::outcome::{Outcome, Valued};
use crate::table::Writer;
use crate::wire::reply::{Greek, Greeks};
use crate::wire::request::Scenarios;

pub struct Report<W: Write>(Writer<W>);

impl<W: Write> Report<W> {
    /// Writes the header.
    pub fn new(out: W, with_greeks: bool, scenarios: &Scenarios) -> csv::Result<Self> {
        let mut header = ["id", "quantity", "price", "low", "high", "value", "method", "converged"]
            .map(String::from)
            .to_vec();
        if with_greeks {
            header.extend(Greeks::NAMES.map(String::from));
            header.extend(Greeks::NAMES.map(|name| format!("{name}_std_error")));
            header.extend(Greeks::NAMES.map(|name| format!("{name}_bias")));
        }
        header.extend(scenarios.labels().map(|label| format!("pnl {label}")));
        header.extend((!scenarios.common.is_empty()).then(|| "pnl_error".into()));
        header.extend(["warnings", "error"].map(String::from));
        Writer::new(out, header).map(Self)
    }

    pub fn add(&mut self, Outcome { id, valued }: &Outcome) -> csv::Result<()> {
        self.0.text(id)?;
        match valued {
            Ok(valued) => self.numbers(valued).and_then(|()| {
                self.0.end_row(&[&valued.warnings.join("; "), valued.gap.as_deref().unwrap_or_default()])
            }),
            Err(error) => self.0.end_row(&[error]),
        }
    }

    pub fn finish(self) -> csv::Result<()> {
        self.0.finish()
    }

    fn numbers(&mut self, valued: &Valued) -> csv::Result<()> {
        self.0.own(valued.position.quantity)?;
        for number in [valued.price, valued.low, valued.high, valued.sums.value] {
            self.0.own(format_args!("{number:?}"))?;
        }
        self.0.own(valued.method.name())?;
        self.0.own(valued.converged)?;
        for part in [|greek: &Greek| greek.value, |greek: &Greek| greek.std_error, |greek: &Greek| greek.bias]
        {
            for estimates in valued.greeks.iter().flat_map(|greeks| greeks.lists()) {
                match estimates {
                    [only] => self.0.own(format_args!("{:?}", part(only)))?,
                    // In brackets, since a spreadsheet would take `-0.4 0.3` as a formula.
                    _ => self.0.own(format_args!("{:?}", estimates.iter().map(part).collect::<Vec<_>>()))?,
                }
            }
        }
        for (index, change) in valued.sums.changes.iter().enumerate() {
            if valued.sums.gaps.contains(&index) {
                self.0.own("")?
            } else {
                self.0.own(format_args!("{change:?}"))?
            }
        }
        if !valued.sums.changes.is_empty() {
            self.0.own(format_args!("{:?}", valued.change_error))?;
        }
        Ok(())
    }
}
