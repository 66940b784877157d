//! Prices, batches, cost estimates, exercise decisions and implied volatilities.

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse, post};
use snell_api::tasks::{BatchTask, ExerciseTask, ImpliedVolatilityTask, PriceTask, Task};
use snell_api::wire::json;
use snell_api::wire::reply::{BatchReply, EstimateReply, ExerciseReply, ImpliedVolatilityReply, PriceReply};
use snell_api::wire::request::{BatchRequest, ExerciseRequest, ImpliedVolatilityRequest, PriceRequest};
use snell_pricing::Watch;

use crate::engine::{Call, Cost};
use crate::http::error::HttpError;
use crate::http::reply::send;
use crate::metrics::METRICS;

const PRICE_EXAMPLE: &str = include_str!("../../../examples/max-call.json");
const IMPLIED_EXAMPLE: &str = include_str!("../../../examples/implied-volatility.json");
pub(super) const BATCH_EXAMPLE: &str = include_str!("../../../examples/batch.json");
const EXERCISE_EXAMPLE: &str = include_str!("../../../examples/exercise.json");

/// Price an option.
///
/// At the time limit the reply has the wider interval reached so far, and `converged` is false.
#[utoipa::path(
    tag = "pricing",
    request_body(content = PriceRequest, example = json!(example(PRICE_EXAMPLE))),
    responses((status = OK, description = "The price and its bounds.", body = PriceReply))
)]
#[post("/v1/price")]
pub async fn price(request: HttpRequest, mut call: Call) -> Result<HttpResponse, HttpError> {
    let limits = call.limits();
    let reply = call.answer(move |body, _| PriceTask::read(body, limits)).await?;
    METRICS.record_price(&reply);
    send(&request, call, vec![json::write(&reply)?]).await
}

/// Price many options.
///
/// A bad item gets an `error` and the others are priced. A fault in the shared `market` or `scenarios`
/// refuses the whole batch. An item's time limit counts from its own start; the batch has 60 s.
#[utoipa::path(
    tag = "pricing",
    request_body(content = BatchRequest, example = json!(example(BATCH_EXAMPLE))),
    responses((status = OK, description = "A result or an error an item.", body = BatchReply))
)]
#[post("/v1/batch")]
pub async fn batch(request: HttpRequest, mut call: Call) -> Result<HttpResponse, HttpError> {
    let (limits, threads) = (call.limits(), call.threads());
    let rest =
        call.answer(move |body, watch| BatchTask::read(body, limits, threads, &*METRICS, watch)).await?;
    let cost = Cost::of(&rest, threads);
    let pieces = if rest.is_empty() { rest.run(&Watch::default())? } else { call.run(rest, cost).await? };
    send(&request, call, pieces).await
}

/// Estimate what a price would cost.
///
/// Prices nothing. The work bounds hold up to unknown constants, which are set to 1, with ε the width
/// over the largest spot. Predicted times are for an idle service.
#[utoipa::path(
    tag = "pricing",
    request_body(content = PriceRequest, example = json!(example(PRICE_EXAMPLE))),
    responses((status = OK, description = "Each method's cost.", body = EstimateReply))
)]
#[post("/v1/estimate")]
pub async fn estimate(request: HttpRequest, mut call: Call) -> Result<HttpResponse, HttpError> {
    let (limits, threads) = (call.limits(), call.threads());
    let reply = call.check(move |body, _| Ok(PriceTask::read(body, limits)?.estimate(threads))).await?;
    send(&request, call, vec![json::write(&reply)?]).await
}

/// Decide between exercise and holding.
///
/// The fitted rule is kept, so a request that differs only in `states` needs no new fit.
/// Nothing is bounded, so `accuracy.width` and the settings of the bounds play no part.
#[utoipa::path(
    tag = "pricing",
    request_body(content = ExerciseRequest, example = json!(example(EXERCISE_EXAMPLE))),
    responses((status = OK, description = "A decision a state.", body = ExerciseReply))
)]
#[post("/v1/exercise")]
pub async fn exercise(request: HttpRequest, mut call: Call) -> Result<HttpResponse, HttpError> {
    let (limits, rules, owner) = (call.limits(), Arc::clone(&call.engine.rules), call.owner);
    let reply = call.answer(move |body, _| ExerciseTask::read(body, limits, rules, owner, &*METRICS)).await?;
    send(&request, call, vec![reply]).await
}

/// Find the volatility that gives a price.
///
/// Where no volatility gives the price, or many do, the reply is a 422 that says why.
#[utoipa::path(
    tag = "pricing",
    request_body(content = ImpliedVolatilityRequest, example = json!(example(IMPLIED_EXAMPLE))),
    responses((status = OK, description = "The volatility.", body = ImpliedVolatilityReply))
)]
#[post("/v1/implied-volatility")]
pub async fn implied_volatility(request: HttpRequest, mut call: Call) -> Result<HttpResponse, HttpError> {
    let limits = call.limits();
    let reply = call.answer(move |body, _| ImpliedVolatilityTask::read(body, limits)).await?;
    send(&request, call, vec![json::write(&reply)?]).await
}

pub(super) fn example(text: &str) -> serde_json::Value {
    serde_json::from_str(text).expect("the examples are JSON")
}
