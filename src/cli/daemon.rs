//! What `snell serve` and `snell worker` share.

use std::path::PathBuf;

use actix_web::rt;
use clap::{Args, value_parser};
use nix::sys::signal::{SigSet, Signal};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::jobs::{NatsServers, Place};

#[derive(Args)]
pub struct Daemon {
    /// How often processes may die while they price an item of a job, before it ends as an error
    #[arg(long, env = "SNELL_JOB_ATTEMPTS", value_name = "N", default_value_t = 10)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub job_attempts: u32,

    /// A NATS user's credentials file, with its JWT and seed
    #[arg(long, env = "SNELL_NATS_CREDENTIALS", value_name = "FILE", requires = "nats")]
    nats_credentials: Option<PathBuf>,

    /// PEM certificates to trust for NATS, in place of the system's
    #[arg(long, env = "SNELL_NATS_CA", value_name = "FILE", requires = "nats")]
    nats_ca: Option<PathBuf>,

    /// PEM certificate to show to NATS
    #[arg(long, env = "SNELL_NATS_CERT", value_name = "FILE", requires_all = ["nats", "nats_key"])]
    nats_cert: Option<PathBuf>,

    /// PEM key of that certificate
    #[arg(long, env = "SNELL_NATS_KEY", value_name = "FILE", requires = "nats_cert")]
    nats_key: Option<PathBuf>,

    /// off, error, warn, info or debug; debug adds probes and scrapes
    #[arg(long, env = "SNELL_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

impl Daemon {
    pub fn place_on_nats(&self, urls: &str) -> anyhow::Result<Place> {
        let identity = self.nats_cert.clone().zip(self.nats_key.clone());
        NatsServers::new(urls, self.nats_credentials.clone(), self.nats_ca.clone(), identity).map(Place::Nats)
    }

    /// Starts the log, and runs `main` with a message for each SIGTERM or Ctrl-C. SIGHUP is left as it was inherited,
    /// so that `nohup` works.
    pub fn run(
        &self,
        main: impl AsyncFnOnce(UnboundedReceiver<()>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        // Threads inherit this. A file past its size limit then fails one write, not the process.
        SigSet::from(Signal::SIGXFSZ).thread_block()?;
        log_as_json(self.log_level);
        rt::System::new().block_on(async {
            let (sender, signals) = mpsc::unbounded_channel();
            for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
                let (mut signal, sender) = (signal(kind)?, sender.clone());
                rt::spawn(async move { while signal.recv().await.is_some() && sender.send(()).is_ok() {} });
            }
            main(signals).await
        })
    }
}

/// One object a line on standard error, panics included. Libraries may only warn: their debug lines
/// could quote a header, and so a key. The NATS client may not even that, since it holds a password.
fn log_as_json(level: LevelFilter) {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    let targets = Targets::new().with_target("snell", level).with_target("async_nats", LevelFilter::OFF);
    let targets = targets.with_default(level.min(LevelFilter::WARN));
    tracing_subscriber::registry().with(lines.with_writer(std::io::stderr)).with(targets).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
