//! A book of trades: read from CSV as spreadsheets save it, revalued in one market, and written as CSV.
//!
//! `sheet` finds the header and the rows, `columns` says what each column holds, `cells` reads numbers and dates,
//! `trade` makes a contract of a row, and `failure` names the cell behind a row that has no price.

mod assets;
mod cells;
mod columns;
mod failure;
mod field;
mod outcome;
mod report;
mod sheet;
mod totals;
mod trade;

use std::collections::HashMap;
use std::sync::Arc;

use snell_pricing::{Accuracy, Method, Request, Watch};

use self::assets::Assets;
use self::cells::Notation;
pub use self::cells::{DateOrder, Decimal, Hints};
use self::columns::Columns;
use self::failure::Failure;
use self::field::Field;
pub use self::outcome::{Outcome, Valued};
pub use self::report::write_csv;
use self::sheet::Sheet;
pub use self::totals::Totals;
use self::trade::{Position, Reader};
use crate::tasks::{Limits, PriceTask, run_all};
use crate::wire::ApiError;
use crate::wire::request::ResolvedMarket;

/// How every trade is priced.
#[derive(Clone, Copy)]
pub struct Choices {
    pub method: Method,
    pub accuracy: Accuracy,
    pub greeks: bool,
    pub seed: u64,
}

impl Choices {
    fn apply(self, request: &mut Request) {
        (request.method, request.accuracy) = (self.method, self.accuracy);
        (request.greeks, request.seed) = (self.greeks, self.seed);
    }
}

/// A book whose header is understood. Its rows are read as they are priced.
pub struct Book<'a> {
    sheet: Sheet,
    columns: Columns,
    notation: Notation,
    assets: Assets<'a>,
    market: &'a ResolvedMarket,
}

impl<'a> Book<'a> {
    /// Fails where no row could be read, with a message that names the line.
    pub fn read(bytes: &[u8], market: &'a ResolvedMarket, hints: &Hints) -> anyhow::Result<Self> {
        let (sheet, assets) = (Sheet::read(bytes)?, Assets::of(market));
        let columns = Columns::read(&sheet.header, &assets, &hints.ignored)?;
        let notation = Notation::of(&sheet, &columns, hints);
        Ok(Self { sheet, columns, notation, assets, market })
    }

    pub fn trades(&self) -> usize {
        self.sheet.rows.len()
    }

    /// What was taken for granted in reading the file.
    pub fn notes(&self) -> impl Iterator<Item = &String> {
        self.sheet.note.iter().chain(&self.notation.notes)
    }

    /// Works on the current rayon pool, and calls `progress` after each trade.
    pub fn revalue(
        &self,
        choices: Choices,
        limits: Limits,
        progress: impl Fn() + Sync,
    ) -> Result<Vec<Outcome<'_>>, ApiError> {
        let first_lines = self.first_lines();
        let prepare = |index: usize| self.task(index, first_lines[index], choices, limits);
        run_all(self.trades(), limits, &Watch::default(), prepare, |index, outcome| {
            progress();
            let reader = self.reader(index);
            let valued =
                outcome.and_then(|(position, reply)| Ok(Valued::new(position, reply, choices.greeks)?));
            Ok(Outcome {
                id: reader.cell(Field::Id),
                valued: valued.map_err(|failure| reader.explain(failure)),
            })
        })
    }

    pub fn totals(&self, outcomes: &[Outcome]) -> Totals {
        Totals::new(&self.assets.names, outcomes)
    }

    fn task(
        &self,
        index: usize,
        first_line: usize,
        choices: Choices,
        limits: Limits,
    ) -> Result<(Position, PriceTask), Failure> {
        let (position, contract) = self.reader(index).read(first_line).map_err(Failure::Cell)?;
        let mut resolved = self.market.request(contract, Some(position.assets.clone()))?;
        choices.apply(&mut resolved.request);
        Ok((position, PriceTask::new(resolved, Arc::default(), limits)?))
    }

    fn reader(&self, index: usize) -> Reader<'_> {
        let Self { columns, notation, assets, .. } = self;
        Reader { columns, notation, assets, row: &self.sheet.rows[index] }
    }

    /// For each row, the line on which its id first stands.
    fn first_lines(&self) -> Vec<usize> {
        let mut lines = HashMap::with_capacity(self.trades());
        let readers = (0..self.trades()).map(|index| self.reader(index));
        readers.map(|reader| *lines.entry(reader.cell(Field::Id)).or_insert(reader.row.line)).collect()
    }
}
