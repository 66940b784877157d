//! Prices, batches, cost estimates, exercise decisions and implied volatilities.

use std::sync::Arc;

use actix_web::http::header::ContentType;
use actix_web::web::{Data, ReqData};
use actix_web::{HttpResponse, post};
use snell_api::tasks::{BatchTask, ExerciseTask, ImpliedVolatilityTask, PriceTask};
use snell_api::wire::json;
use snell_api::wire::reply::{BatchReply, EstimateReply, ExerciseReply, ImpliedVolatilityReply, PriceReply};
use snell_api::wire::request::{BatchRequest, ExerciseRequest, ImpliedVolatilityRequest, PriceRequest};
use snell_pricing::Watch;

use crate::engine::{Body, Call, Engine};
use crate::http::error::HttpError;
use crate::jobs::Owner;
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
pub async fn price(engine: Data<Engine>, body: Body) -> Result<HttpResponse, HttpError> {
    let limits = engine.capacity.limits();
    let (call, task) = Call::open(&engine, body, move |body| PriceTask::read(body, limits)).await?;
    let reply = call.run(task).await?;
    METRICS.record_price(&reply);
    Ok(ok(json::write(&reply)?))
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
pub async fn batch(engine: Data<Engine>, body: Body) -> Result<HttpResponse, HttpError> {
    let (limits, threads) = (engine.capacity.limits(), engine.capacity.heavy_threads());
    let (call, task) = Call::open(&engine, body, move |body| {
        BatchTask::read(body, limits, threads, &*METRICS, &Watch::default())
    })
    .await?;
    Ok(ok(call.run(task).await?))
}

/// Estimate what a price would cost.
///
/// Prices nothing. The work bounds hold up to unknown constants, which are set to 1, with ε the width
/// over the largest spot. Predicted times are for all the threads of a heavy slot, without the queue.
#[utoipa::path(
    tag = "pricing",
    request_body(content = PriceRequest, example = json!(example(PRICE_EXAMPLE))),
    responses((status = OK, description = "Each method's cost.", body = EstimateReply))
)]
#[post("/v1/estimate")]
pub async fn estimate(engine: Data<Engine>, body: Body) -> Result<HttpResponse, HttpError> {
    let (limits, threads) = (engine.capacity.limits(), engine.capacity.heavy_threads());
    let read = move |body: &[u8]| Ok(PriceTask::read(body, limits)?.estimate(threads));
    let (_, reply) = Call::open(&engine, body, read).await?;
    Ok(ok(json::write(&reply)?))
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
pub async fn exercise(
    engine: Data<Engine>,
    owner: ReqData<Owner>,
    body: Body,
) -> Result<HttpResponse, HttpError> {
    let (limits, rules) = (engine.capacity.limits(), Arc::clone(&engine.rules));
    let read = move |body: &[u8]| ExerciseTask::read(body, limits, rules, *owner, &*METRICS);
    let (call, task) = Call::open(&engine, body, read).await?;
    Ok(ok(call.run(task).await?))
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
pub async fn implied_volatility(engine: Data<Engine>, body: Body) -> Result<HttpResponse, HttpError> {
    let limits = engine.capacity.limits();
    let (call, task) =
        Call::open(&engine, body, move |body| ImpliedVolatilityTask::read(body, limits)).await?;
    Ok(ok(json::write(&call.run(task).await?)?))
}

pub(super) fn ok(json: Vec<u8>) -> HttpResponse {
    HttpResponse::Ok().content_type(ContentType::json()).body(json)
}

pub(super) fn example(text: &str) -> serde_json::Value {
    serde_json::from_str(text).expect("the examples are JSON")
}
