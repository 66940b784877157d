//! `snell worker`.

use std::net::SocketAddr;
use std::sync::Arc;

use clap::Args;

use super::Resources;
use super::daemon::Daemon;
use crate::engine::{Capacity, Scheduler};
use crate::http::serve_metrics;
use crate::jobs::{Jobs, Runner};

#[derive(Args)]
pub struct Worker {
    /// The NATS server, or several with commas; prefer the variable for a URL with a password
    #[arg(long, env = "SNELL_NATS", value_name = "URL", hide_env_values = true)]
    nats: String,

    /// Address on which to serve /metrics and /health, without a key
    #[arg(long, env = "SNELL_METRICS_BIND", value_name = "IP:PORT")]
    metrics_bind: Option<SocketAddr>,

    #[command(flatten)]
    resources: Resources,

    #[command(flatten)]
    daemon: Daemon,
}

impl Worker {
    pub fn run(self) -> anyhow::Result<()> {
        let place = self.daemon.place_on_nats(&self.nats)?;
        let (threads, memory_bytes) = (self.resources.threads(), self.resources.memory_bytes());
        self.daemon.run(async |mut signals| {
            let scheduler =
                Scheduler::start(Capacity { threads, memory_bytes, heavy_slots: 1, queue_limit: 0 })?;
            let (jobs, runner) = (Jobs::open(place).await?, Runner::new(scheduler, self.daemon.job_attempts));
            let url = self.metrics_bind.map(serve_metrics).transpose()?;
            tracing::info!(url, threads, memory_bytes, "working");
            Arc::new(jobs).run(None, Some(runner), async { signals.recv().await.unwrap_or_default() }).await;
            tracing::info!("stopped");
            Ok(())
        })
    }
}
