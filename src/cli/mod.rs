//! The command line: a file a command.

mod book;
mod chain;
mod daemon;
mod files;
mod health;
mod price;
mod serve;
mod summary;
mod tables;
mod worker;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::thread::available_parallelism;
use std::time::Duration;

use clap::{Args, Parser, value_parser};
use rayon::ThreadPoolBuilder;
use snell_api::tasks::Limits;

use crate::engine::Capacity;

const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

#[derive(Parser)]
#[command(version, about)]
pub enum Command {
    /// Run the HTTP service
    Serve(serve::Serve),
    /// Work on the jobs that services have queued on NATS
    Worker(worker::Worker),
    /// Price one request, and print the same JSON as POST /v1/price
    Price(price::Price),
    /// Revalue a file of trades in one market, and print a row a trade
    Book(book::Book),
    /// Find the implied volatilities of a file of quotes, and fit a market to them
    Chain(chain::Chain),
    /// Ask a running service whether it is alive; for container health checks
    Health(health::Health),
    /// Print the OpenAPI document
    Openapi,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(serve) => serve.run()?,
            Self::Worker(worker) => worker.run()?,
            Self::Price(price) => price.run()?,
            Self::Book(book) => return book.run(),
            Self::Chain(chain) => return chain.run(),
            Self::Health(health) => health.run()?,
            Self::Openapi => writeln!(io::stdout(), "{}", crate::http::spec().to_pretty_json()?)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What pricing may use of the machine.
#[derive(Args)]
struct Resources {
    /// Pricing threads [default: one a core]
    #[arg(long, env = "SNELL_THREADS", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// Memory budget in MiB; one request may take half of it
    #[arg(long, env = "SNELL_MEMORY_MB", value_name = "MIB", default_value_t = 2048)]
    #[arg(value_parser = value_parser!(u32).range(128..))]
    memory_mb: u32,
}

impl Resources {
    fn threads(&self) -> usize {
        self.threads.map_or_else(|| available_parallelism().map_or(1, NonZeroUsize::get), usize::from)
    }

    /// Sets up the threads of a command that prices without a service. The calling thread is one of them.
    fn use_alone(&self) -> anyhow::Result<Limits> {
        ThreadPoolBuilder::new().num_threads(self.threads()).use_current_thread().build_global()?;
        Ok(Limits { time: Duration::MAX, bytes: Capacity::heavy_bytes(self.memory_bytes()) })
    }

    fn memory_bytes(&self) -> usize {
        (self.memory_mb as usize) << 20
    }
}
