//! Reproducible experiments in optimal stopping, stochastic approximation and reinforcement learning.
//! This file is the command line.

mod approximation;
mod catalogue;
mod environments;
mod policy_gradient;
mod report;
mod runner;
mod statistics;
mod stopping;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use catalogue::PRESETS;
use runner::{Configuration, Seed, Shard, Store};

/// Runs reproducible experiments and reports on them.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Runs an experiment, or resumes it, and writes its tables and report.
    Run {
        /// A name from `list`, or a TOML file.
        #[arg(value_name = "PRESET_OR_FILE")]
        source: String,
        /// Replaces one setting, as in `runs=16` or `beta.scale=70`.
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
        /// Runs the experiment at each value of a key, as in `learning_rate=[1e-3, 3e-3]`. Several give every combination.
        #[arg(long, value_name = "KEY=[A, B]")]
        sweep: Vec<String>,
        /// A new or empty folder, or one of this configuration, which may gain runs, epochs or a new title.
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// Worker threads, one a core by default. Results do not depend on it.
        #[arg(long, value_name = "N")]
        threads: Option<NonZeroUsize>,
        /// Does only the I-th of N parts of the runs, and leaves the report to `report`. I counts from 1.
        #[arg(long, value_name = "I/N")]
        shard: Option<Shard>,
    },
    /// Lists the presets.
    List,
    /// Writes a folder's tables and report again, from the runs that have finished.
    Report {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Folders of other shards, whose runs are copied into DIR first.
        #[arg(value_name = "SHARD_DIR")]
        others: Vec<PathBuf>,
    },
    /// Writes one report on several experiments of one kind, and ranks their variants.
    Compare {
        #[arg(value_name = "DIR", num_args = 2.., required = true)]
        folders: Vec<PathBuf>,
        /// A new or empty folder, or one that `compare` has written to before.
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Plays fresh episodes with each policy that a policy-gradient experiment has saved.
    Evaluate {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// For each policy.
        #[arg(long, value_name = "N", default_value = "1000")]
        episodes: NonZeroUsize,
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
    },
}

fn execute(command: Command) -> Result<()> {
    match command {
        Command::Run { source, set, sweep, out, threads, shard } => {
            let configuration = Configuration::load(&source, &set, &sweep, PRESETS)?;
            rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build_global()?;
            (catalogue::find(&configuration.experiment)?.run)(configuration, &out, shard)
        }
        Command::List => PRESETS.iter().try_for_each(|preset| {
            println!("{:<12} {}", preset.name, Configuration::load(preset.name, &[], &[], PRESETS)?.title);
            Ok(())
        }),
        Command::Report { folder, others } => {
            let store = Store::open(&folder)?;
            store.merge(&others)?;
            (catalogue::find(&store.manifest().experiment)?.report)(&store)
        }
        Command::Compare { folders, out } => {
            let stores = folders.iter().map(|folder| Store::open(folder)).collect::<Result<Vec<_>>>()?;
            (catalogue::find(&stores[0].manifest().experiment)?.compare)(&stores, &out)
        }
        Command::Evaluate { folder, episodes, seed } => {
            println!("{}", policy_gradient::evaluate(&Store::open(&folder)?, episodes.get(), Seed(seed))?);
            Ok(())
        }
    }
}

fn main() -> ExitCode {
    match execute(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
