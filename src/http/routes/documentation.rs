//! The OpenAPI document, and Swagger UI from the binary.
//!
//! Every address here is relative, so that a proxy may put the service under a sub-path.

use std::sync::Arc;

use actix_web::web::{Data, Json, Path, Redirect, ServiceConfig};
use actix_web::{HttpResponse, Responder, get};
use snell_api::wire::ApiError;
use utoipa::openapi::{OpenApi, Server};
use utoipa_swagger_ui::Config;

use crate::http::error::HttpError;

pub fn documentation(config: &mut ServiceConfig) {
    config.service((openapi, to_swagger_ui, swagger_openapi, swagger_ui));
}

#[get("/openapi.json")]
async fn openapi(spec: Data<OpenApi>) -> impl Responder {
    Json(spec)
}

/// The page loads its files by relative paths, so it needs the closing slash.
#[get("/docs")]
async fn to_swagger_ui() -> impl Responder {
    Redirect::to("docs/")
}

/// Swagger UI's own copy names the server. Without one, "Try it out" would call the root of the host.
#[get("/docs/openapi.json")]
async fn swagger_openapi(spec: Data<OpenApi>) -> impl Responder {
    let mut spec = OpenApi::clone(&spec);
    spec.servers = Some(vec![Server::new("..")]);
    Json(spec)
}

#[get("/docs/{file:.*}")]
async fn swagger_ui(name: Path<String>) -> Result<HttpResponse, HttpError> {
    // By default the page sends the document's address to an online validator.
    let config = Config::from("./openapi.json").validator_url("none").use_base_layout();
    let file = utoipa_swagger_ui::serve(&name, Arc::new(config)).map_err(ApiError::internal)?;
    let file = file.ok_or_else(super::not_found)?;
    Ok(HttpResponse::Ok().content_type(file.content_type).body(file.bytes.into_owned()))
}
