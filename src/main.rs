//! The Snell service and its command line.
//!
//! A request comes in through [`http`] or [`cli`], and [`snell_api`] makes a task of it.
//! The service's [`engine`] decides whether and where each task runs, and [`jobs`] keeps batches for later.

mod cli;
mod engine;
mod http;
mod jobs;
mod metrics;
mod owner;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use snell_api::text::printable;

fn main() -> ExitCode {
    cli::Command::parse().run().unwrap_or_else(|error| {
        eprintln!("snell: {}", printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}
