//! The OpenAPI document: the routes' own annotations, and the errors and keys that they share.

use actix_web::App;
use snell_api::wire::{ApiError, Code, json};
use utoipa::OpenApi;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, ContentBuilder, HeaderBuilder, Object, Ref, ResponseBuilder, Type};
use utoipa_actix_web::AppExt;

use super::error::PROBLEM_JSON;
use super::{auth, routes};
use crate::jobs::no_such_job;

const KEY_SCHEME: &str = "api_key";

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Snell",
        description = "Prices American and Bermudan options with lower and upper bounds. \
            Times are in years, rates are continuously compounded, and 0.2 means 20%.",
        license(name = "MIT", identifier = "MIT"),
    ),
    tags((name = "pricing"), (name = "jobs"), (name = "operations")),
    components(schemas(ApiError))
)]
struct Preamble;

pub fn spec() -> openapi::OpenApi {
    let app = App::new().into_utoipa_app().openapi(Preamble::openapi()).configure(routes::api);
    let (_, mut spec) = app.split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    spec.components.get_or_insert_default().add_security_scheme(KEY_SCHEME, bearer);

    for (path, item) in &mut spec.paths.paths {
        for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten() {
            let (has_body, of_jobs) = (operation.request_body.is_some(), path.starts_with("/v1/jobs"));
            let occurs = |code: &Code| match code {
                Code::MethodNotAllowed => false,
                Code::NotFound => path.contains("{id}"),
                Code::JobsUnavailable => of_jobs,
                Code::IdempotencyConflict | Code::TooManyJobs => of_jobs && has_body,
                Code::InvalidRequest | Code::Internal | Code::Busy => of_jobs || has_body,
                _ => has_body,
            };
            add_errors(operation, Code::ALL.iter().copied().filter(occurs));
            if path == "/ready" {
                add_errors(operation, [Code::ShuttingDown, Code::JobsUnavailable]);
            }
            if !auth::is_public(path) {
                add_errors(operation, [Code::Unauthorized, Code::Forbidden]);
                // The empty requirement: a service without keys asks for none.
                let key = SecurityRequirement::new(KEY_SCHEME, Vec::<String>::new());
                operation.security = Some(vec![key, SecurityRequirement::default()]);
            }
        }
    }
    spec
}

fn add_errors(operation: &mut Operation, codes: impl IntoIterator<Item = Code>) {
    let codes: Vec<_> = codes.into_iter().collect();
    for alike in codes.chunk_by(|a, b| a.status() == b.status()) {
        let names: Vec<_> = alike.iter().map(|code| format!("`{}`", code.name())).collect();
        let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem")));
        let content = content.example(serde_json::to_value(example(alike[0])).ok());
        let mut response =
            ResponseBuilder::new().description(names.join(", ")).content(PROBLEM_JSON, content.build());
        if matches!(alike[0].status(), 429 | 503) {
            let header = HeaderBuilder::new().schema(Some(Object::with_type(Type::Integer)));
            response = response.header("Retry-After", header.description(Some("Seconds to wait.")).build());
        }
        operation.responses.responses.insert(alike[0].status().to_string(), response.into());
    }
}

fn example(code: Code) -> ApiError {
    let detail = match code {
        Code::InvalidRequest => return ApiError::invalid("market.assets[1].spot", "is required"),
        Code::BodyTooLarge => return ApiError::too_large(json::MAX_BYTES),
        Code::NotFound => return no_such_job(),
        Code::ShuttingDown => return ApiError::shutting_down(),
        Code::NotJson => "the request: is not JSON: EOF while parsing an object at line 1 column 1",
        Code::Unauthorized => "send a valid API key in the header `Authorization: Bearer KEY`",
        Code::Forbidden => "without API keys, the service takes no call from another web site",
        Code::BodyTimeout => "the body took more than 60s",
        Code::IdempotencyConflict => "this Idempotency-Key belongs to a job that has another body",
        Code::TooManyJobs => "the quota of 1000 unfinished jobs is used up: wait for one, or cancel one",
        Code::Busy => "the queue is full",
        _ => "Snell failed on this request; its log has the cause",
    };
    ApiError::new(code, detail)
}
