//! `snell book`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::{Args, value_parser};
use snell_api::book::{self, Choices, Valued};
use snell_api::table::{Hints, Source, Writer};
use snell_api::wire::request::{Market, ResolvedMarket, Scenarios};
use snell_pricing::{Accuracy, MAX_SEED, Method, Watch};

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

    /// Moves of the market, a row each; adds each trade's profit and loss in them, and the book's value at risk
    #[arg(long, value_name = "FILE.csv")]
    scenarios: Option<PathBuf>,

    /// Of the value at risk and the expected shortfall, as a fraction
    #[arg(long, default_value_t = 0.99, requires = "scenarios", value_parser = confidence)]
    confidence: f64,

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
        let limits = self.resources.use_alone()?;
        let market = read_json(&self.market, Market::of_book)?;
        let name = self.trades.display().to_string();
        let hints = Hints::from(self.reading);
        let book = book::Book::read(Source::File(&read_whole(&self.trades)?), &market, &hints)
            .context(name.clone())?;
        let scenarios = self
            .scenarios
            .as_ref()
            .map(|path| scenarios(path, &market, hints))
            .transpose()?
            .unwrap_or_default();
        let inputs: Vec<&Path> =
            [&self.trades, &self.market].into_iter().chain(&self.scenarios).map(AsRef::as_ref).collect();
        let output = Output::new(self.out, &inputs)?;

        let time_limit = Duration::from_millis(self.time_limit_ms);
        let accuracy = Accuracy { width: self.width, time_limit, ..Accuracy::default() };
        let choices = Choices {
            method: self.method,
            accuracy,
            greeks: self.greeks,
            seed: self.seed,
            scenarios: scenarios.into(),
            confidence: self.confidence,
        };
        book.table.notes().try_for_each(|note| tell(&name, note))?;
        let totals = output.write_csv(
            book.table.is_ascii() && choices.scenarios.labels().all(|label| label.is_ascii()),
            |out| {
                let bar = progress_bar(book.table.rows(), "{bar:30} {pos} of {len} trades  {elapsed}");
                let mut report = Writer::new(out, &choices.header())?;
                let totals = book.revalue(
                    &choices,
                    limits,
                    &Watch::default(),
                    || bar.inc(1),
                    |outcome| {
                        if let Err(error) | Ok(Valued { gap: Some(error), .. }) = &outcome.valued {
                            bar.suspend(|| tell(&name, error))?;
                        }
                        Ok(outcome.write(&mut report)?)
                    },
                )?;
                report.finish()?;
                Ok(totals)
            },
        )?;
        io::stderr().write_all(totals.to_string().as_bytes())?;
        Ok(if totals.is_partial() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// `--column` speaks of the trades alone.
fn scenarios(path: &Path, market: &ResolvedMarket, hints: Hints) -> anyhow::Result<Scenarios> {
    let (name, hints) = (path.display().to_string(), Hints { renamed: vec![], ..hints });
    let (scenarios, notes) =
        book::read_scenarios(Source::File(&read_whole(path)?), market, &hints).context(name.clone())?;
    notes.iter().try_for_each(|note| tell(&name, note))?;
    Ok(scenarios)
}

fn confidence(text: &str) -> anyhow::Result<f64> {
    let share = text.parse().ok().filter(|share| (0.5..1.0).contains(share));
    share.context("must be a fraction from 0.5 to under 1, such as 0.99")
}

fn width(text: &str) -> anyhow::Result<f64> {
    text.parse()
        .ok()
        .filter(|width: &f64| width.is_finite() && *width > 0.0)
        .context("must be a number above 0")
}
