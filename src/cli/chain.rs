//! `snell chain`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use clap::Args;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use snell_api::chain::{Implied, Quotes};
use snell_api::table::{Source, Writer};
use snell_api::wire::request::{ChainExercise, ChainMarket, Fit};
use snell_pricing::Watch;

use super::Resources;
use super::files::{Output, read_json, read_whole};
use super::tables::{Reading, named, tell};

#[derive(Args)]
pub struct Chain {
    /// The quotes, as CSV or .xlsx; - is standard input
    #[arg(value_name = "QUOTES.csv")]
    quotes: PathBuf,

    /// The market, as in a price request, with one asset that has no volatility
    #[arg(long, value_name = "MARKET.json")]
    market: PathBuf,

    /// Where to write the CSV [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Of all the options
    #[arg(long, value_name = "american|european", default_value = "american", value_parser = named::<ChainExercise>)]
    exercise: ChainExercise,

    /// What to fit to the quotes [default: both with --market-out, and otherwise nothing]
    #[arg(long, value_name = "yield_curve,volatility_surface", value_delimiter = ',', value_parser = named::<Fit>)]
    fit: Vec<Fit>,

    /// Where to write the market with its fitted asset, for `snell book` or a price request
    #[arg(long, value_name = "FILE")]
    market_out: Option<PathBuf>,

    #[command(flatten)]
    reading: Reading,

    #[command(flatten)]
    resources: Resources,
}

impl Chain {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let limits = self.resources.use_alone()?;
        let (market, written) =
            read_json(&self.market, |raw: Box<RawValue>| Ok((ChainMarket::read(&raw)?, raw)))?;
        let name = self.quotes.display().to_string();
        let quotes = Quotes::read(Source::File(&read_whole(&self.quotes)?), &self.reading.into())
            .context(name.clone())?;
        let fit = match (&self.market_out, self.fit.as_slice()) {
            (Some(_), []) => &[Fit::YieldCurve, Fit::VolatilitySurface],
            (None, fit) if fit.contains(&Fit::VolatilitySurface) => {
                anyhow::bail!("--fit volatility_surface needs --market-out, the file that gets the surface")
            }
            (_, fit) => fit,
        };
        let inputs = [&*self.quotes, &*self.market];
        let output = Output::new(self.out, &inputs)?;
        let market_out = self.market_out.map(|path| Output::new(Some(path), &inputs)).transpose()?;
        anyhow::ensure!(
            market_out.as_ref() != Some(&output),
            "--market-out and --out must go to different places"
        );

        quotes.table.notes().try_for_each(|note| tell(&name, note))?;
        let implied = quotes
            .solve(market, self.exercise, fit, limits, &Watch::default())
            .map_err(|error| anyhow!("{error}"))?;
        output.write_csv(quotes.table.is_ascii(), |out| {
            let mut table = Writer::new(out, &Implied::header())?;
            implied.write(&mut table)?;
            Ok(table.finish()?)
        })?;
        if let Some(output) = market_out {
            let mut market: Value = serde_json::from_str(written.get())?;
            market["assets"] = json!([implied.reply.asset]);
            output.write(|out| Ok(writeln!(out, "{market:#}")?))?;
        }

        let errors: Vec<_> = implied.reply.quotes.iter().filter_map(|quote| quote.error.as_ref()).collect();
        errors.iter().copied().chain(&implied.reply.warnings).try_for_each(|line| tell(&name, line))?;
        writeln!(io::stderr(), "quotes  {}", implied.summary())?;
        Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
