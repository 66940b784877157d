//! Chains of quotes.

use actix_web::{HttpRequest, HttpResponse, post};
use snell_api::tasks::ChainTask;
use snell_api::wire::json;
use snell_api::wire::reply::ChainReply;
use snell_api::wire::request::ChainRequest;

use super::pricing::example;
use crate::engine::Call;
use crate::http::error::HttpError;
use crate::http::reply::send;

const EXAMPLE: &str = include_str!("../../../examples/chain.json");

/// Find the implied volatilities of many quotes on one asset.
///
/// Each quote gets a status, and a faulty one fails alone. With `fit`, the reply also has the asset with the yield curve
/// and the surface that give the quotes back.
#[utoipa::path(
    tag = "pricing",
    request_body(content = ChainRequest, example = json!(example(EXAMPLE))),
    responses((status = OK, description = "A result a quote.", body = ChainReply))
)]
#[post("/v1/chain")]
pub async fn chain(request: HttpRequest, mut call: Call) -> Result<HttpResponse, HttpError> {
    let limits = call.limits();
    let reply = call.answer(move |body, _| ChainTask::read(body, limits)).await?;
    send(&request, call, vec![json::write(&reply)?]).await
}
