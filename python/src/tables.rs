//! Books and chains, whose columns cross whole: numbers as arrays of doubles, and the rest as lists.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyByteArray, PyList, PyString};
use serde::Deserialize;
use serde_json::value::RawValue;
use snell_api::book::{Book, Choices, Tail, read_scenarios};
use snell_api::chain::{Implied, Quotes};
use snell_api::table::{DateOrder, Decimal, Frame, Given, Hints, Source, Values};
use snell_api::wire::request::{Accuracy, ChainExercise, ChainMarket, Fit, Market, Scenarios};
use snell_api::wire::{ApiError, json};
use snell_pricing::{Method, Watch};

use crate::error::{raise, unreadable};
use crate::work::{limits, on_all_threads};

/// Each with its heading.
type Columns<'py> = Vec<(String, Bound<'py, PyAny>)>;

/// The results, the place of the given column of ids, and what to know about how the table was read.
type Results<'py> = (Columns<'py>, Option<usize>, Vec<String>);

/// The keywords that say how to read a table.
#[derive(Deserialize)]
struct Reading {
    columns: BTreeMap<String, String>,
    ignore: Vec<String>,
    decimal: Option<Decimal>,
    date_order: Option<DateOrder>,
}

impl From<Reading> for Hints {
    fn from(Reading { columns, ignore, decimal, date_order }: Reading) -> Self {
        Self { decimal, date_order, ignored: ignore, renamed: columns.into_iter().collect() }
    }
}

/// The other keywords of `snell.book`.
#[derive(Deserialize)]
struct BookOptions {
    market: Market,
    method: Method,
    accuracy: Accuracy,
    greeks: bool,
    seed: u64,
}

#[derive(Deserialize)]
struct ChainOptions {
    market: Box<RawValue>,
    exercise: ChainExercise,
    fit: Vec<Fit>,
}

/// `progress` is told now and then how many trades are done.
#[pyfunction]
pub fn book<'py>(
    py: Python<'py>,
    trades: Columns<'py>,
    scenarios: Option<Columns<'py>>,
    options: &str,
    progress: Py<PyAny>,
) -> PyResult<Results<'py>> {
    let (trades, scenarios) = (hold(trades)?, scenarios.map(hold).transpose()?);
    let (limits, done) = (limits()?, AtomicUsize::new(0));
    let work = |watch: &Watch| {
        let hints = Hints::from(json::read::<Reading>(options.as_bytes())?);
        let BookOptions { market, method, accuracy, greeks, seed } = json::read(options.as_bytes())?;
        let market = market.of_book()?;
        let book = Book::read(Source::Columns(&given(&trades)), &market, &hints)
            .map_err(|e| unreadable("trades", e))?;
        let hints = Hints { renamed: vec![], ..hints };
        let (scenarios, mut notes) = match &scenarios {
            Some(table) => read_scenarios(Source::Columns(&given(table)), &market, &hints)
                .map_err(|e| unreadable("scenarios", e))?,
            None => (Scenarios::default(), vec![]),
        };
        notes.extend(book.table.notes().cloned());

        let (accuracy, scenarios) = (accuracy.into(), Arc::new(scenarios));
        let choices = Choices { method, accuracy, greeks, seed, scenarios, confidence: 0.99 };
        choices.check()?;
        let mut results = Frame::new(choices.header());
        let count = || _ = done.fetch_add(1, Relaxed);
        book.revalue(&choices, limits, watch, count, |outcome| Ok(outcome.write(&mut results)?))
            .map_err(ApiError::internal)?;
        Ok((results, book.table.place("id"), notes))
    };
    let report = || Python::attach(|py| progress.call1(py, (done.load(Relaxed),)).map(drop));
    let (results, ids, notes) = on_all_threads(py, work, report)?;
    Ok((columns(py, results, ids)?, ids, notes))
}

/// Also gives the JSON of the fitted asset or `null`, and whether each row has one result.
#[pyfunction]
pub fn chain<'py>(
    py: Python<'py>,
    quotes: Columns<'py>,
    options: &str,
) -> PyResult<(Results<'py>, String, bool)> {
    let (quotes, limits) = (hold(quotes)?, limits()?);
    let work = |watch: &Watch| {
        let hints = Hints::from(json::read::<Reading>(options.as_bytes())?);
        let ChainOptions { market, exercise, fit } = json::read(options.as_bytes())?;
        let market = ChainMarket::read(&market)?;
        let quotes =
            Quotes::read(Source::Columns(&given(&quotes)), &hints).map_err(|e| unreadable("quotes", e))?;
        let implied = quotes.solve(market, exercise, &fit, limits, watch)?;
        let asset = serde_json::to_string(&implied.reply.asset).map_err(ApiError::internal)?;
        let notes = quotes.table.notes().chain(&implied.reply.warnings).cloned().collect();
        let (mut results, by_row) = (Frame::new(Implied::header()), !quotes.table.has_sides());
        implied.write(&mut results).map_err(ApiError::internal)?;
        Ok((results, quotes.table.place("id").filter(|_| by_row), notes, asset, by_row))
    };
    let (results, ids, notes, asset, by_row) = on_all_threads(py, work, || Ok(()))?;
    Ok(((columns(py, results, ids)?, ids, notes), asset, by_row))
}

/// Takes each scenario's changes by trade. Gives the value at risk, the expected shortfall and the worst's place.
#[pyfunction]
pub fn value_at_risk(
    py: Python<'_>,
    changes: Vec<PyBuffer<f64>>,
    confidence: f64,
) -> PyResult<(f64, f64, usize)> {
    let sum = |changes: &PyBuffer<f64>| Ok(changes.to_vec(py)?.iter().fold(0.0, |sum, change| sum + change));
    let sums = changes.iter().map(sum).collect::<PyResult<Vec<f64>>>()?;
    let Tail { value_at_risk, expected_shortfall, worst } =
        Tail::checked(&sums, confidence).map_err(raise)?;
    Ok((value_at_risk, expected_shortfall, worst))
}

/// A column that no Python thread can change while it is read.
enum Held {
    Numbers(Vec<f64>),
    Texts(Vec<PyBackedStr>),
}

fn hold(columns: Columns) -> PyResult<Vec<(String, Held)>> {
    let column = |(heading, cells): (String, Bound<PyAny>)| {
        Ok(match cells.is_instance_of::<PyList>() {
            true => (heading, Held::Texts(cells.extract()?)),
            false => (heading, Held::Numbers(PyBuffer::get(&cells)?.to_vec(cells.py())?)),
        })
    };
    columns.into_iter().map(column).collect()
}

fn given(columns: &[(String, Held)]) -> Vec<(String, Given<'_>)> {
    let cells = columns.iter().map(|(heading, cells)| match cells {
        Held::Numbers(numbers) => (heading.clone(), Given::Numbers(numbers)),
        Held::Texts(texts) => (heading.clone(), Given::Texts(texts.iter().map(AsRef::as_ref).collect())),
    });
    cells.collect()
}

/// Doubles cross as their bytes. The kind of a list is told by its tag, since it may hold nothing but `None`.
/// Where the table had a column of `ids`, Python takes that in place of the first, so none crosses.
fn columns(py: Python<'_>, mut frame: Frame, ids: Option<usize>) -> PyResult<Columns<'_>> {
    if ids.is_some() {
        frame.columns[0].1 = Values::Texts(vec![]);
    }
    let column = |(heading, values)| {
        let cells = match values {
            Values::Numbers(numbers) => {
                let bytes: Vec<[u8; 8]> = numbers.into_iter().map(f64::to_ne_bytes).collect();
                ("numbers", PyByteArray::new(py, bytes.as_flattened())).into_bound_py_any(py)
            }
            Values::Texts(texts) => {
                // Neighbours are mostly equal, and then share one string.
                let runs = texts.chunk_by(PartialEq::eq).flat_map(|run| {
                    repeat_n((!run[0].is_empty()).then(|| PyString::new(py, &run[0])), run.len())
                });
                let texts: Vec<_> = runs.collect();
                ("texts", texts).into_bound_py_any(py)
            }
            Values::Flags(flags) => ("flags", flags).into_bound_py_any(py),
            Values::Lists(lists) => ("lists", lists).into_bound_py_any(py),
        };
        Ok((heading, cells?))
    };
    frame.columns.into_iter().map(column).collect()
}
