//! Listening, and stopping without losing a call.

use std::any::Any;
use std::net::SocketAddr;
use std::time::Duration;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::middleware::{Next, from_fn};
use actix_web::web::{self, Data};
use actix_web::{App, Error, HttpServer, rt};
use anyhow::Context;
use futures_util::FutureExt;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use utoipa_actix_web::AppExt;

use super::{Access, access_log, auth, openapi, routes};
use crate::engine::Engine;
use crate::jobs::{Jobs, Runner, Terms};

/// HTTP workers only move bytes, so a few serve any number of pricing threads.
const MOST_HTTP_WORKERS: usize = 4;
/// Load balancers commonly reuse a connection for 60 s, and fail a call if the service closes it first.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// The memory budget allows a connection for each of these. An idle one takes about a quarter of it.
const BYTES_A_CONNECTION: usize = 32 << 10;
/// Open files that connections leave to the job store and the rest of the process.
const OTHER_FILES: usize = 64;
/// Seconds for the last replies to leave, after the engine has drained.
const FLUSH_SECONDS: u64 = 5;

pub struct Service {
    pub engine: Engine,
    pub access: Access,
    pub jobs: Jobs,
    pub terms: Terms,
    pub runner: Option<Runner>,
}

impl Service {
    /// Serves until the first signal, then gives the calls in flight `grace` to finish. A second signal ends the
    /// grace at once.
    pub async fn serve(
        self,
        bind: SocketAddr,
        mut signals: UnboundedReceiver<()>,
        grace: Duration,
    ) -> anyhow::Result<()> {
        let capacity = self.engine.capacity();
        let (engine, access, spec) =
            (Data::new(self.engine), Data::new(self.access), Data::new(openapi::spec()));
        let (jobs, terms) = (Data::new(self.jobs), Data::new(self.terms));

        let ((stop_jobs, jobs_stop), its_engine, its_jobs) =
            (oneshot::channel::<()>(), engine.clone(), jobs.clone());
        let shutdown = async move {
            signals.recv().await;
            tracing::info!("draining");
            drop(stop_jobs);
            its_engine.drain(async { drop(tokio::time::timeout(grace, signals.recv()).await) }).await;
        };

        let app = move || {
            App::new()
                .into_utoipa_app()
                .configure(routes::api)
                .into_app()
                .configure(routes::documentation)
                .configure(routes::page)
                .default_service(web::to(routes::fallback))
                .app_data(engine.clone())
                .app_data(access.clone())
                .app_data(spec.clone())
                .app_data(jobs.clone())
                .app_data(terms.clone())
                .wrap(from_fn(auth::guard))
                .wrap(from_fn(head_as_get))
                .wrap(from_fn(access_log::record))
        };
        let workers = capacity.threads.min(MOST_HTTP_WORKERS);
        let connections =
            most_files()?.saturating_sub(OTHER_FILES).min(capacity.memory_bytes / BYTES_A_CONNECTION);
        let server = HttpServer::new(app)
            .workers(workers)
            .max_connections(connections.div_ceil(workers).max(1))
            .on_connect(|connection, _| limit_unread_time(connection))
            .tcp_nodelay(true)
            .keep_alive(KEEP_ALIVE)
            .client_request_timeout(KEEP_ALIVE)
            // Otherwise the handler of a client that hung up lives on, and its work with it.
            .h1_allow_half_closed(false)
            .shutdown_signal(shutdown)
            .shutdown_timeout(FLUSH_SECONDS)
            .bind(bind)
            .with_context(|| format!("cannot listen on {bind}"))?;

        let url = format!("http://{}", server.addrs()[0]);
        tracing::info!(
            url,
            threads = capacity.threads,
            memory_bytes = capacity.memory_bytes,
            connections,
            "listening"
        );
        let background = its_jobs
            .into_inner()
            .run(Some(self.terms), self.runner, async { jobs_stop.await.unwrap_or_default() });
        tokio::try_join!(server.run(), background.map(Ok))?;
        tracing::info!("stopped");
        Ok(())
    }
}

/// Serves `/health` and `/metrics` alone, in the background and to anyone. Returns the URL.
pub fn serve_metrics(bind: SocketAddr) -> anyhow::Result<String> {
    let app = || App::new().configure(routes::of_worker).wrap(from_fn(head_as_get));
    let server = HttpServer::new(app).workers(1).disable_signals().bind(bind);
    let server = server.with_context(|| format!("cannot listen on {bind}"))?;
    let url = format!("http://{}", server.addrs()[0]);
    rt::spawn(server.run());
    Ok(url)
}

/// The connection remembers the real method, and leaves out the body.
async fn head_as_get(
    mut request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    if request.method() == Method::HEAD {
        request.head_mut().method = Method::GET;
    }
    next.call(request).await
}

/// Raises the limit on open files, which is commonly 1,024, as far as the system allows.
fn most_files() -> nix::Result<usize> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    // macOS refuses a hard limit of infinity as the soft one, but takes 10,240.
    let is_set = |limit: &_| *limit > soft && setrlimit(Resource::RLIMIT_NOFILE, *limit, hard).is_ok();
    Ok([hard, hard.min(10_240)].into_iter().find(is_set).unwrap_or(soft) as usize)
}

/// Has the kernel close a connection whose client has stopped reading. actix has no timeout for that.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn limit_unread_time(connection: &dyn Any) {
    #[cfg(target_os = "linux")]
    if let Some(socket) = connection.downcast_ref::<rt::net::TcpStream>() {
        use nix::sys::socket::{setsockopt, sockopt};
        let _ = setsockopt(socket, sockopt::TcpUserTimeout, &(KEEP_ALIVE.as_millis() as u32));
    }
}
