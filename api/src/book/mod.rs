//! A book of trades: read from CSV as spreadsheets save it, revalued in one market, and written as CSV.
//!
//! [`sheet`] finds the header and the rows, [`columns`] says what each column holds, [`cells`] reads numbers and
//! dates, [`trade`] makes a contract of a row, and [`failure`] names the cell behind a row that has no price.

mod assets;
mod cells;
mod columns;
mod failure;
mod report;
mod sheet;
mod totals;
mod trade;

use std::collections::HashMap;
use std::sync::Arc;

use snell_pricing::{Accuracy, Method, Request, Watch};

use self::assets::Assets;
use self::cells::Notation;
pub use self::cells::{DateOrder, Decimal};
use self::columns::{Columns, Field};
use self::failure::Failure;
pub use self::report::write_csv;
use self::sheet::Sheet;
pub use self::totals::Totals;
use self::trade::{Position, Reader};
use crate::tasks::{Limits, PriceTask, spread};
use crate::wire::reply::{Greeks, PriceReply};
use crate::wire::request::Quotes;
use crate::wire::{ApiError, Code};

/// What the user says of a file that cannot say it itself.
pub struct Hints {
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
    /// Headings of columns that are not about pricing.
    pub ignored: Vec<String>,
}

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
    market: &'a Quotes,
}

/// What became of a row.
pub struct Outcome<'a> {
    pub id: &'a str,
    /// The error names the line and the column.
    pub valued: Result<Valued, String>,
}

/// A position with the price of one option.
pub struct Valued {
    position: Position,
    price: f64,
    low: f64,
    high: f64,
    method: Method,
    converged: bool,
    warnings: Vec<String>,
    greeks: Option<Box<Greeks>>,
}

impl<'a> Book<'a> {
    /// Fails where no row could be read, with a message that names the line.
    pub fn read(bytes: &[u8], market: &'a Quotes, hints: &Hints) -> anyhow::Result<Self> {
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
        spread(self.trades(), limits, &Watch::default(), prepare, |index, outcome| {
            progress();
            let reader = self.reader(index);
            let valued = outcome.and_then(|(position, reply)| Ok(Valued::new(position, reply, choices)?));
            Ok(Outcome {
                id: reader.cell(Field::Id),
                valued: valued.map_err(|failure| reader.explain(failure)),
            })
        })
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
        Reader { book: self, row: &self.sheet.rows[index] }
    }

    /// For each row, the line on which its id first stands.
    fn first_lines(&self) -> Vec<usize> {
        let mut lines = HashMap::with_capacity(self.trades());
        let readers = (0..self.trades()).map(|index| self.reader(index));
        readers.map(|reader| *lines.entry(reader.cell(Field::Id)).or_insert(reader.row.line)).collect()
    }
}

impl Valued {
    fn new(position: Position, reply: PriceReply, choices: Choices) -> Result<Self, ApiError> {
        let PriceReply { price, interval, method, converged, warnings, greeks, .. } = reply;
        // Its price would count in the book's value, and its risk in nothing.
        if choices.greeks && greeks.is_none() {
            return Err(ApiError::new(
                Code::OutOfTime,
                "the time limit passed before the Greeks: raise --time-limit-ms",
            ));
        }
        let estimates = greeks.iter().flat_map(Greeks::lists).flatten();
        let numbers =
            estimates.flat_map(|e| [e.value, e.std_error]).chain([price, interval.low, interval.high]);
        if numbers.map(f64::is_finite).any(|finite| !finite) {
            return Err(ApiError::internal("a result is not a finite number"));
        }
        let (low, high, greeks) = (interval.low, interval.high, greeks.map(Box::new));
        Ok(Self { position, price, low, high, method, converged, warnings, greeks })
    }

    /// Adding 0 turns the −0 of a worthless short position into 0.
    fn value(&self) -> f64 {
        self.position.quantity * self.price + 0.0
    }
}
