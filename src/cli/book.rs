//! `snell book`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use clap::{Args, value_parser};
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use snell_api::book::{self, Choices, DateOrder, Decimal, Hints, write_csv};
use snell_api::text::printable;
use snell_api::wire::json;
use snell_api::wire::request::Market;
use snell_pricing::{Accuracy, MAX_SEED, Method};

use super::Resources;
use super::files::{Output, read};
use crate::terminal::progress_bar;

#[derive(Args)]
pub struct Book {
    /// The trades, a row each; - is standard input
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

    /// Columns to pass over, such as notes
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    ignore: Vec<String>,

    /// How to read 1,234 and 1.234 [default: as the rest of the book shows]
    #[arg(long, value_name = "point|comma", value_parser = named::<Decimal>)]
    decimal: Option<Decimal>,

    /// How to read 03/04/2027 [default: as the rest of the book shows]
    #[arg(long, value_name = "dmy|mdy", value_parser = named::<DateOrder>)]
    date_order: Option<DateOrder>,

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
        let market = json::read(&read_whole(&self.market)?).and_then(Market::shared).map_err(|error| {
            anyhow!("{}: {}", self.market.display(), error.to_string().replace("the request", "the file"))
        })?;
        let hints = Hints { decimal: self.decimal, date_order: self.date_order, ignored: self.ignore };
        let name = self.trades.display().to_string();
        let book = book::Book::read(&read_whole(&self.trades)?, &market, &hints).context(name.clone())?;
        let output = Output::new(self.out, &[&self.trades, &self.market])?;

        let time_limit = Duration::from_millis(self.time_limit_ms);
        let accuracy = Accuracy { width: self.width, time_limit, ..Accuracy::default() };
        let choices = Choices { method: self.method, accuracy, greeks: self.greeks, seed: self.seed };
        let limits = self.resources.use_alone()?;
        let bar = progress_bar(book.trades(), "{bar:30} {pos} of {len} trades  {elapsed}");
        let outcomes =
            book.revalue(choices, limits, move || bar.inc(1)).map_err(|error| anyhow!("{error}"))?;
        output.write(|out| Ok(write_csv(&outcomes, self.greeks, out)?))?;

        let mut stderr = BufWriter::new(io::stderr());
        let errors: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.valued.as_ref().err()).collect();
        for line in book.notes().chain(errors.iter().copied()) {
            writeln!(stderr, "snell: {}", printable(&format!("{name}: {line}")))?;
        }
        write!(stderr, "{}", book.totals(&outcomes))?;
        stderr.flush()?;
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn read_whole(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = read(path)?;
    ensure!(
        bytes.len() <= json::MAX_BYTES,
        "{} is past the limit of {} MiB",
        path.display(),
        json::MAX_BYTES >> 20
    );
    Ok(bytes)
}

/// An enum by its name in a request.
fn named<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(name.into_deserializer())
}

fn width(text: &str) -> anyhow::Result<f64> {
    text.parse()
        .ok()
        .filter(|width: &f64| width.is_finite() && *width > 0.0)
        .context("must be a number above 0")
}
