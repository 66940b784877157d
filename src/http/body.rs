//! Receiving a request's body within limits of size, memory and time.

use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::http::header::{self, ContentLength};
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest};
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, StreamExt};
use snell_api::wire::{ApiError, Code};

use super::error::HttpError;
use crate::engine::{Call, Engine};

/// The longest that a body may take to arrive, or a reply to wait for its reader.
pub const TRANSFER_TIME: Duration = Duration::from_secs(60);
/// A transfer makes progress each time that this many bytes have moved.
pub const PROGRESS_BYTES: usize = 64 << 10;

impl FromRequest for Call {
    type Error = HttpError;
    type Future = LocalBoxFuture<'static, Result<Self, HttpError>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let upload = tokio::time::timeout(TRANSFER_TIME, receive(request.clone(), payload.take()));
        let late = |_| ApiError::new(Code::BodyTimeout, format!("the body took more than {TRANSFER_TIME:?}"));
        upload.map(move |outcome| Ok(outcome.map_err(late)??)).boxed_local()
    }
}

async fn receive(request: HttpRequest, mut payload: Payload) -> Result<Call, ApiError> {
    let engine = request.app_data::<Data<Engine>>().expect("the app has an engine");
    let owner = *request.extensions().get().expect("the guard names the owner");
    let mut call = Call::new(engine.clone().into_inner(), owner);
    call.check_length(request.get_header::<ContentLength>().map_or(0, usize::from))?;
    call.is_gzip = is_gzip(&request)?;

    let (mut stalled, mut arrived) = (Box::pin(call.reservation.stalled()), 0);
    loop {
        let chunk = tokio::select! {
            biased;
            chunk = payload.next() => chunk,
            () = &mut stalled => {
                return Err(ApiError::new(Code::BodyTimeout, "the body stalled while other requests needed its memory"));
            }
        };
        let Some(chunk) = chunk else { return Ok(call) };
        let chunk =
            chunk.map_err(|error| ApiError::new(Code::NotJson, format!("the body broke off: {error}")))?;
        call.append(&chunk).await?;
        arrived += chunk.len();
        if arrived >= PROGRESS_BYTES {
            stalled.set(call.reservation.stalled());
            arrived = 0;
        }
    }
}

fn is_gzip(request: &HttpRequest) -> Result<bool, ApiError> {
    match request
        .headers()
        .get(header::CONTENT_ENCODING)
        .map(|name| name.as_bytes().to_ascii_lowercase())
        .as_deref()
    {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(_) => Err(ApiError::new(Code::NotJson, "Content-Encoding must be gzip, or be left out")),
    }
}
