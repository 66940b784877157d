//! The Snell service and its command line.
//!
//! A request comes in through `http` or `cli`, and [`snell_api`] makes a task of it.
//! The service's `engine` decides whether and where each task runs, and `jobs` keeps batches for later.

mod cli;
mod engine;
mod http;
mod jobs;
mod metrics;
mod owner;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use snell_api::text::printable;

/// Runs the `snell` command, for its own binary and for the Python package. The first argument is the program's name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    cli::Command::parse_from(arguments).run().unwrap_or_else(|error| {
        eprintln!("snell: {}", printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}
