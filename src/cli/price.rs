//! `snell price`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use serde_json::value::RawValue;
use snell_api::tasks::{Limits, PriceTask, Task};
use snell_api::wire::reply::PriceReply;
use snell_api::wire::{ApiError, json};
use snell_pricing::{Phase, Watch};

use super::summary::Summary;
use super::{Resources, files};
use crate::terminal::progress_bar;

#[derive(Args)]
pub struct Price {
    /// The request; - is standard input
    #[arg(value_name = "REQUEST.json")]
    request: PathBuf,

    /// The request's market, in place of its own
    #[arg(long, value_name = "MARKET.json")]
    market: Option<PathBuf>,

    #[command(flatten)]
    resources: Resources,
}

impl Price {
    /// A request that is no JSON object is left for its reading to refuse.
    fn body(&self) -> anyhow::Result<Vec<u8>> {
        let body = files::read(&self.request)?;
        let (Some(path), Ok(mut request)) =
            (&self.market, json::read::<BTreeMap<String, Box<RawValue>>>(&body))
        else {
            return Ok(body);
        };
        request.insert("market".into(), files::read_json(path, Ok)?);
        Ok(serde_json::to_vec(&request)?)
    }

    /// Standard output gets what the service would send: the reply, or the problem.
    pub fn run(self) -> anyhow::Result<()> {
        let (body, limits) = (self.body()?, self.resources.use_alone()?);

        match price(&body, limits).and_then(|reply| Ok((json::write(&reply)?, reply))) {
            Ok((json, reply)) => {
                io::stdout().write_all(&json)?;
                if io::stderr().is_terminal() {
                    eprint!("\n{}", Summary(&reply));
                }
                Ok(())
            }
            Err(error) => {
                writeln!(io::stdout(), "{}", serde_json::to_string(&error)?)?;
                bail!("{}", error.reason())
            }
        }
    }
}

fn price(body: &[u8], limits: Limits) -> Result<PriceReply, ApiError> {
    if body.len() > json::MAX_BYTES {
        return Err(ApiError::too_large(json::MAX_BYTES));
    }
    PriceTask::read(body, limits)?.run(&watch_with_progress_bar())
}

fn watch_with_progress_bar() -> Watch {
    let bar = progress_bar(100, "{msg:16} {bar:30} {percent:>3}%  {elapsed}");
    Watch::with_progress(move |phase, fraction| {
        bar.set_message(match phase {
            Phase::Fit => "fitting the rule",
            Phase::Pilot => "pilot run",
            Phase::LowerBound => "lower bound",
            Phase::UpperBound => "upper bound",
        });
        bar.set_position((100.0 * fraction) as u64);
    })
}
