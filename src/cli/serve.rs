//! `snell serve`.

use std::env;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::builder::BoolishValueParser;
use clap::{Args, value_parser};

use super::Resources;
use super::daemon::Daemon;
use crate::engine::{Capacity, Engine};
use crate::http::{Access, ApiKeys, Service};
use crate::jobs::{Jobs, Place, Runner, Terms};

#[derive(Args)]
pub struct Serve {
    /// Address to listen on; any but loopback needs --api-keys or --no-auth
    #[arg(long, env = "SNELL_BIND", value_name = "IP:PORT", default_value = super::DEFAULT_ADDRESS)]
    bind: SocketAddr,

    #[command(flatten)]
    resources: Resources,

    /// Gives one request at most one of this many equal parts of the threads and of its usual memory
    #[arg(long, env = "SNELL_HEAVY_SLOTS", value_name = "N", default_value_t = 1)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    heavy_slots: u16,

    /// Calls of one API key and about one size that may wait
    #[arg(long, env = "SNELL_QUEUE_LIMIT", value_name = "N", default_value_t = 256)]
    queue_limit: u16,

    /// Seconds that calls in flight get after SIGTERM, before they reply with the interval so far
    #[arg(long, env = "SNELL_DRAIN_SECONDS", value_name = "SECONDS", default_value_t = 20)]
    drain_seconds: u16,

    /// Keys that clients send as bearer tokens; prefer the variable, since other users can see flags
    #[arg(long, env = "SNELL_API_KEYS", value_name = "KEY,…", value_delimiter = ',', hide_env_values = true)]
    api_keys: Vec<String>,

    /// Serve anyone without a key: on an address other than loopback, or through a proxy
    #[arg(long, env = "SNELL_NO_AUTH", value_parser = BoolishValueParser::new())]
    no_auth: bool,

    /// Folder of the file that keeps jobs [default: ~/.local/state/snell]
    #[arg(long, env = "SNELL_DATA", value_name = "DIR")]
    data: Option<PathBuf>,

    /// Keep jobs on this NATS server instead, or on several with commas; prefer the variable for a password
    #[arg(long, env = "SNELL_NATS", value_name = "URL", hide_env_values = true)]
    nats: Option<String>,

    /// Leave the pricing of jobs to other processes; needs --nats
    #[arg(long, env = "SNELL_NO_WORKER", value_parser = BoolishValueParser::new())]
    no_worker: bool,

    /// How long a job is kept after its end
    #[arg(long, env = "SNELL_JOB_RETENTION_HOURS", value_name = "HOURS", default_value = "168", value_parser = hours)]
    job_retention_hours: Duration,

    /// Unfinished jobs that one API key may have
    #[arg(long, env = "SNELL_JOB_QUOTA", value_name = "N", default_value_t = 1000)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    job_quota: u16,

    #[command(flatten)]
    daemon: Daemon,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<()> {
        let access = match (self.api_keys.is_empty(), self.no_auth) {
            (false, false) => Access::Keys(ApiKeys::new(self.api_keys)?),
            (false, true) => bail!("--no-auth contradicts --api-keys: give one"),
            (true, true) => Access::Anyone,
            (true, false) if self.bind.ip().is_loopback() => Access::Local,
            (true, false) => {
                bail!("other machines could reach {}: set SNELL_API_KEYS, or pass --no-auth", self.bind)
            }
        };
        let capacity = Capacity {
            threads: self.resources.threads(),
            memory_bytes: self.resources.memory_bytes(),
            heavy_slots: self.heavy_slots.into(),
            queue_limit: self.queue_limit.into(),
        };
        ensure!(
            capacity.threads.is_multiple_of(capacity.heavy_slots),
            "--heavy-slots must divide the {} threads evenly",
            capacity.threads
        );

        ensure!(self.nats.is_some() || !self.no_worker, "--no-worker needs --nats, or no job would ever run");
        let place = match (self.data, self.nats) {
            (Some(_), Some(_)) => bail!("--data contradicts --nats: give one"),
            (Some(folder), None) => Place::Folder(folder),
            (None, Some(urls)) => self.daemon.place_on_nats(&urls)?,
            (None, None) => Place::Default(default_folder()),
        };

        let terms = Terms { retention: self.job_retention_hours, quota: self.job_quota.into() };
        let grace = Duration::from_secs(self.drain_seconds.into());
        self.daemon.run(async |signals| {
            let (engine, jobs) = (Engine::new(capacity)?, Jobs::open(place).await?);
            let runner = (!self.no_worker)
                .then(|| Runner::new(Arc::clone(&engine.scheduler), self.daemon.job_attempts));
            Service { engine, access, jobs, terms, runner }.serve(self.bind, signals, grace).await
        })
    }
}

fn default_folder() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("snell"))
}

fn hours(text: &str) -> Result<Duration, &'static str> {
    let hours = text.parse().ok().filter(|hours| (1e-4..=1e6).contains(hours));
    hours.map(|hours: f64| Duration::from_secs_f64(3600.0 * hours)).ok_or("give hours from 0.0001 to 1000000")
}
