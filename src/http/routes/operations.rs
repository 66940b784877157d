//! Probes and metrics.

use actix_web::web::Data;
use actix_web::{HttpResponse, get};
use prometheus::{TEXT_FORMAT, TextEncoder};
use snell_api::wire::ApiError;

use crate::engine::Engine;
use crate::http::error::HttpError;
use crate::jobs::Jobs;

/// Whether the process is alive.
#[utoipa::path(tag = "operations", responses((status = OK, description = "Alive.", body = String)))]
#[get("/health")]
pub async fn health() -> &'static str {
    "ok\n"
}

/// Whether the service takes new work.
///
/// A busy service is still ready: it refuses single requests instead. One whose job store is full or
/// unreachable is not.
#[utoipa::path(tag = "operations", responses((status = OK, description = "Ready.", body = String)))]
#[get("/ready")]
pub async fn ready(engine: Data<Engine>, jobs: Data<Jobs>) -> Result<String, HttpError> {
    engine.check_ready()?;
    Ok(jobs.check_ready()?.map_or("ok\n".into(), |remark| format!("ok, but {remark}\n")))
}

/// Prometheus metrics.
#[utoipa::path(tag = "operations", responses((status = OK, description = "In text format.", body = String)))]
#[get("/metrics")]
pub async fn metrics() -> Result<HttpResponse, HttpError> {
    let text = TextEncoder::new().encode_to_string(&prometheus::gather()).map_err(ApiError::internal)?;
    Ok(HttpResponse::Ok().content_type(TEXT_FORMAT).body(text))
}
