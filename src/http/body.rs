//! Receiving a request's body within limits of size, memory and time.

use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::header::ContentLength;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt};
use snell_api::wire::{ApiError, Code};

use super::error::HttpError;
use crate::engine::{Body, Engine};

/// A client that stalls must not hold memory for ever.
const UPLOAD_TIME: Duration = Duration::from_secs(60);

impl FromRequest for Body {
    type Error = HttpError;
    type Future = LocalBoxFuture<'static, Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let engine = request.app_data::<Data<Engine>>().expect("the app has an engine");
        let announced = request.get_header::<ContentLength>().map_or(0, usize::from);
        let upload =
            tokio::time::timeout(UPLOAD_TIME, receive(engine.empty_body(), announced, payload.take()));
        let late = |_| ApiError::new(Code::BodyTimeout, format!("the body took more than {UPLOAD_TIME:?}"));
        upload.map(move |outcome| Ok(outcome.map_err(late)??)).boxed_local()
    }
}

async fn receive(mut body: Body, announced: usize, mut payload: Payload) -> Result<Body, ApiError> {
    body.check_length(announced)?;
    while let Some(chunk) = payload.next().await {
        body.append(
            &chunk.map_err(|error| ApiError::new(Code::NotJson, format!("the body broke off: {error}")))?,
        )?;
    }
    Ok(body)
}
