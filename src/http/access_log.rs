//! Gives each request an id, one log line and its counts, also when the client hangs up.

use std::time::Instant;

use actix_web::Error;
use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::middleware::Next;
use snell_api::wire::{ApiError, Code};
use tracing::Level;
use uuid::Uuid;

use super::error::HttpError;
use crate::metrics::METRICS;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
/// The customary status of a request whose client closed the connection.
const HUNG_UP: u16 = 499;

pub async fn record(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> Result<ServiceResponse<impl MessageBody>, Error> {
    let mut entry = Entry {
        id: given_id(&request).map_or_else(|| Uuid::new_v4().to_string(), str::to_owned),
        method: request.method().clone(),
        route: request.match_pattern().unwrap_or_else(|| "unmatched".into()),
        arrived: Instant::now(),
        status: HUNG_UP,
        problem: None,
    };
    let mut response = next.call(request).await?;
    entry.status = response.status().as_u16();
    entry.problem =
        response.response().error().and_then(Error::as_error).map(|HttpError(error)| error.clone());
    response.headers_mut().insert(REQUEST_ID, HeaderValue::from_str(&entry.id)?);
    Ok(response)
}

/// The caller's id, if it is short and plain.
fn given_id(request: &ServiceRequest) -> Option<&str> {
    let id = request.headers().get(REQUEST_ID)?.to_str().ok()?;
    let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte));
    (plain && (1..=128).contains(&id.len())).then_some(id)
}

/// Written when dropped: a hang-up drops the handler, and nothing after its `await` runs.
struct Entry {
    id: String,
    method: Method,
    route: String,
    arrived: Instant,
    status: u16,
    problem: Option<ApiError>,
}

impl Drop for Entry {
    fn drop(&mut self) {
        let elapsed = self.arrived.elapsed();
        let code = self.problem.as_ref().map(|problem| problem.code);
        METRICS.requests.with_label_values(&[&self.route, &self.status.to_string()]).inc();
        METRICS.request_seconds.with_label_values(&[&self.route]).observe(elapsed.as_secs_f64());
        METRICS.cancellations.inc_by(u64::from(self.status == HUNG_UP));
        if let Some(code) = code {
            METRICS.refusals.with_label_values(&[code.name()]).inc();
        }

        // tracing needs each level as a constant.
        macro_rules! log {
            ($level:expr) => {
                tracing::event!(
                    $level,
                    request_id = self.id,
                    method = self.method.as_str(),
                    route = self.route,
                    status = self.status,
                    elapsed_ms = elapsed.as_micros() as f64 / 1e3,
                    code = code.map(Code::name),
                    cause = self.problem.as_ref().and_then(|problem| problem.cause.as_deref()),
                    "request"
                )
            };
        }
        match (code, self.route.as_str()) {
            (Some(Code::Internal), _) => log!(Level::ERROR),
            (None, "/health" | "/ready" | "/metrics") => log!(Level::DEBUG),
            _ => log!(Level::INFO),
        }
    }
}
