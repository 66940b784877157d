//! A chain of quotes: read from a [`table`](crate::table), and written with what each implies.

use serde_json::{Map, Value};
use snell_pricing::{QuoteStatus, Right, Watch};

use crate::table::Kind::{self, *};
use crate::table::{Cell, Column, Field, Hints, Record, Rows, Schema, Source, Table};
use crate::tasks::{ChainTask, Limits, Task};
use crate::wire::reply::ChainReply;
use crate::wire::request::{ChainExercise, ChainMarket, Fit};
use crate::wire::{ApiError, json};

/// What names a quote. CBOE heads its columns of symbols `Calls` and `Puts`, and Yahoo `Contract Name`.
const NAMES: &[Field] = &[
    Field::new("id", Text),
    Field::new("symbol", Text).or(&["calls", "puts", "contract_name", "option_symbol"]),
];

/// A row for each field of a request's quote.
const QUOTE: &[Field] = &[
    Field::new("right", Kind::Right).or(&["type", "option_type", "call/put", "put/call", "cp_flag"]),
    Field::new("strike", Price).or(&["strike_price"]),
    Field::new("maturity", YearsOr("expiry")),
    Field::new("expiry", Date).or(&["expiration", "expiration_date", "expiry_date"]),
    Field::new("price", Price),
    Field::new("bid", Price),
    Field::new("ask", Price),
];

/// The fields that the results repeat.
const GIVEN: [(&str, Kind); 7] = [
    ("right", Kind::Right),
    ("strike", Price),
    ("expiry", Date),
    ("maturity", Number),
    ("price", Price),
    ("bid", Price),
    ("ask", Price),
];

/// A file of quotes whose header is understood.
pub struct Quotes {
    pub table: Table,
}

/// What a file's quotes imply.
pub struct Implied<'a> {
    /// Its errors name lines and columns.
    pub reply: ChainReply,
    /// Each quote's row and its fields, as far as they could be read.
    rows: Vec<Record<'a>>,
}

impl Quotes {
    /// Exports hold many columns that play no part, so those that are not known are passed over, with a note.
    pub fn read(source: Source, hints: &Hints) -> anyhow::Result<Self> {
        let schema = Schema {
            fields: NAMES,
            object: QUOTE,
            other: &|_| Some(Column::Unused),
            other_names: "",
            has_sides: true,
        };
        let table = Table::read(source, schema, hints)?;
        if !table.has("symbol") {
            table.require(&["strike"])?;
            table.require(&["expiry", "maturity"])?;
            if !table.has_sides() {
                table.require(&["right"])?;
            }
        }
        table.require(&["price", "bid"])?;
        table.require(&["price", "ask"])?;
        anyhow::ensure!(table.rows() > 0, "has no quotes");
        Ok(Self { table })
    }

    /// Works on the current rayon pool.
    pub fn solve(
        &self,
        market: ChainMarket,
        exercise: ChainExercise,
        fit: &[Fit],
        limits: Limits,
        watch: &Watch,
    ) -> Result<Implied<'_>, ApiError> {
        let records = (0..self.table.rows()).map(|row| self.table.record(row));
        let is_quoted =
            |side: &Record| ["price", "bid", "ask"].iter().any(|field| !side.cell(field).is_empty());
        let rows: Vec<Record> = match self.table.has_sides() {
            true => records
                .flat_map(|row| [Right::Call, Right::Put].map(|side| row.on_side(side)))
                .filter(is_quoted)
                .collect(),
            false => records.collect(),
        };
        let quotes = rows.iter().map(|row| {
            let quote = terms(row).map_err(|_| ApiError::invalid("", "cannot be read"));
            quote.and_then(|quote| json::from_value(&quote.into())).map_err(|error| (None, error.into()))
        });
        let task = ChainTask::new(market.request(quotes, exercise, fit)?, limits)?;
        let mut reply = task.run(watch)?;
        for ((quote, entry), row) in reply.quotes.iter_mut().zip(&task.entries).zip(&rows) {
            quote.error = entry.fault.as_ref().map(|error| {
                terms(row).err().unwrap_or_else(|| row.explain(error, |error| row.blame(error, &[])))
            });
        }
        Ok(Implied { reply, rows })
    }
}

/// The row as a quote of a request. The error names the line and the column.
fn terms(row: &Record) -> Result<Map<String, Value>, String> {
    let read = || {
        row.check_stray_cells()?;
        let mut quote = row.object()?;
        row.complete_terms(&mut quote).map(|()| quote)
    };
    read().map_err(|fault| row.describe([fault]))
}

impl Implied<'_> {
    /// The columns that [`write`](Self::write) fills.
    pub fn header() -> Vec<(String, Kind)> {
        let numbers = ["volatility", "bid_volatility", "ask_volatility", "delta", "vega"];
        let columns = [("id", Text)].into_iter().chain(GIVEN).chain([("status", Name)]);
        let columns =
            columns.chain(numbers.map(|name| (name, Number))).chain([("exercise", Flag), ("error", Text)]);
        columns.map(|(name, kind)| (name.into(), kind)).collect()
    }

    pub fn write(&self, rows: &mut impl Rows) -> csv::Result<()> {
        for (quote, row) in self.reply.quotes.iter().zip(&self.rows) {
            rows.cell(Cell::Text(
                Some(row.cell("id")).filter(|id| !id.is_empty()).unwrap_or(row.cell("symbol")),
            ))?;
            let terms = terms(row).unwrap_or_default();
            for (name, _) in GIVEN {
                rows.cell(match terms.get(name) {
                    Some(Value::String(text)) => Cell::Text(text),
                    other => other.and_then(Value::as_f64).into(),
                })?;
            }
            rows.cell(Cell::Text(quote.status.name()))?;
            for number in
                [quote.volatility, quote.bid_volatility, quote.ask_volatility, quote.delta, quote.vega]
            {
                rows.cell(number.into())?;
            }
            rows.cell(Cell::Flag(quote.exercise))?;
            rows.end_row(&[quote.error.as_deref().unwrap_or_default()])?;
        }
        Ok(())
    }

    /// How many quotes have each status, and how many should be exercised.
    pub fn summary(&self) -> String {
        let quotes = || self.reply.quotes.iter();
        let statuses = QuoteStatus::ALL
            .map(|status| (quotes().filter(|quote| quote.status == status).count(), status.name()));
        let counts = statuses
            .into_iter()
            .chain([(quotes().filter(|quote| quote.exercise).count(), "to exercise today")]);
        counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
