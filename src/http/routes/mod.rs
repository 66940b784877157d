//! The routes, with their OpenAPI annotations.

mod chain;
mod documentation;
mod jobs;
mod operations;
mod page;
mod pricing;

use actix_web::http::header::{self, HeaderValue};
use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse};
pub use documentation::documentation;
pub use page::page;
use snell_api::wire::{ApiError, Code};
use utoipa::openapi::OpenApi;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::http::error::HttpError;

/// The routes that the OpenAPI document describes.
pub fn api(config: &mut ServiceConfig) {
    config.service(pricing::price).service(pricing::estimate).service(pricing::exercise);
    config.service(pricing::batch).service(pricing::implied_volatility).service(chain::chain);
    config
        .service(jobs::submit_job)
        .service(jobs::list_jobs)
        .service(jobs::job_status)
        .service(jobs::job_results)
        .service(jobs::cancel_job);
    config.service(operations::health).service(operations::ready).service(operations::metrics);
}

/// The routes of a worker.
pub fn of_worker(config: &mut actix_web::web::ServiceConfig) {
    config.service((operations::health, operations::metrics));
}

/// Answers what no route took: a wrong method on a known path, or an unknown path.
pub async fn fallback(request: HttpRequest, spec: Data<OpenApi>) -> HttpResponse {
    let Some(pattern) = request.match_pattern() else {
        return HttpResponse::from_error(HttpError(not_found()));
    };
    let allowed = match spec.paths.get_path_item(&pattern) {
        Some(item) if item.post.is_some() && item.get.is_some() => "GET, HEAD, POST",
        Some(item) if item.post.is_some() => "POST",
        Some(item) if item.delete.is_some() => "GET, HEAD, DELETE",
        _ => "GET, HEAD",
    };
    let problem = ApiError::new(Code::MethodNotAllowed, format!("{pattern} takes only {allowed}"));
    let mut response = HttpResponse::from_error(HttpError(problem));
    response.headers_mut().insert(header::ALLOW, HeaderValue::from_static(allowed));
    response
}

fn not_found() -> ApiError {
    ApiError::new(Code::NotFound, "there is no such route; /docs lists them")
}
