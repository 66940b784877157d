//! `snell book`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{Args, value_parser};
use snell_api::book::{self, Choices, Report};
use snell_api::wire::request::Market;
use snell_pricing::{Accuracy, MAX_SEED, Method};

use super::Resources;
use super::files::{Output, read_json, read_whole};
use super::tables::{Reading, named, tell};
use crate::terminal::progress_bar;

#[derive(Args)]
pub struct Book {
    /// The trades, a row each, as CSV or .xlsx; - is standard input
    #[arg(value_name = "TRADES.csv")]
    trades: PathBuf,

    /// The market, as in a price request, with a name for each asset
    #[arg(long, value_name = "MARKET.json")]
    market: PathBuf,

    /// Where to write the CSV [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Add each trade's Greeks, and the book's to the summary
    #[arg(long)]
    greeks: bool,

    #[command(flatten)]
    reading: Reading,

    /// The method for every trade
    #[arg(long, default_value = "auto", value_parser = named::<Method>)]
    method: Method,

    /// Width of each price's interval, in price units [default: as in a price request]
    #[arg(long, value_parser = width)]
    width: Option<f64>,

    /// Time limit of each trade
    #[arg(long, value_name = "MS", default_value_t = Accuracy::default().time_limit.as_millis() as u64)]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400_000))]
    time_limit_ms: u64,

    /// Starts the random numbers of each trade
    #[arg(long, default_value_t = 0, value_parser = value_parser!(u64).range(..=MAX_SEED))]
    seed: u64,

    #[command(flatten)]
    resources: Resources,
}

impl Book {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let market = read_json(&self.market, Market::of_book)?;
        let name = self.trades.display().to_string();
        let book = book::Book::read(&read_whole(&self.trades)?, &market, &self.reading.into())
            .context(name.clone())?;
        let output = Output::new(self.out, &[&self.trades, &self.market])?;

        let time_limit = Duration::from_millis(self.time_limit_ms);
        let accuracy = Accuracy { width: self.width, time_limit, ..Accuracy::default() };
        let choices = Choices { method: self.method, accuracy, greeks: self.greeks, seed: self.seed };
        let limits = self.resources.use_alone()?;
        book.table.notes().try_for_each(|note| tell(&name, note))?;
        let totals = output.write_csv(book.table.is_ascii(), |out| {
            let bar = progress_bar(book.table.rows(), "{bar:30} {pos} of {len} trades  {elapsed}");
            let mut report = Report::new(out, self.greeks)?;
            let totals = book.revalue(
                choices,
                limits,
                || bar.inc(1),
                |outcome| {
                    if let Err(error) = &outcome.valued {
                        bar.suspend(|| tell(&name, error))?;
                    }
                    Ok(report.add(&outcome)?)
                },
            )?;
            report.finish()?;
            Ok(totals)
        })?;
        io::stderr().write_all(totals.to_string().as_bytes())?;
        Ok(if totals.is_partial() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn width(text: &str) -> anyhow::Result<f64> {
    text.parse()
        .ok()
        .filter(|width: &f64| width.is_finite() && *width > 0.0)
        .context("must be a number above 0")
}
