//! Who may call the service.

use std::net::IpAddr;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderMap};
use actix_web::http::{Uri, Version};
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{Error, HttpMessage};
use anyhow::ensure;
use snell_api::wire::{ApiError, Code};
use subtle::{Choice, ConstantTimeEq};

use super::error::HttpError;
use crate::owner::Owner;

const SHORTEST_KEY: usize = 16;

pub enum Access {
    Keys(ApiKeys),
    /// Programs on this machine. A browser is one, so the web sites that it shows are kept out.
    Local,
    Anyone,
}

/// Sent as bearer tokens. No `Debug`, so that they cannot reach a log.
pub struct ApiKeys(Vec<String>);

impl ApiKeys {
    pub fn new(keys: Vec<String>) -> anyhow::Result<Self> {
        for (number, key) in (1..).zip(&keys) {
            ensure!(
                key.len() >= SHORTEST_KEY && key.bytes().all(|byte| byte.is_ascii_graphic()),
                "API key {number} needs at least {SHORTEST_KEY} ASCII characters and no spaces; \
                 `openssl rand -hex 24` makes one"
            );
        }
        Ok(Self(keys))
    }

    /// Takes the same time whichever key matches, and wherever a wrong key differs.
    fn contain(&self, given: &str) -> bool {
        let matches = self.0.iter().map(|key| key.as_bytes().ct_eq(given.as_bytes()));
        matches.fold(Choice::from(0), |any, this| any | this).into()
    }
}

/// Probes, documentation and the page need no key. Every other path does, so a new route is closed by default.
pub fn is_public(path: &str) -> bool {
    matches!(path, "/" | "/health" | "/ready" | "/openapi.json" | "/docs")
        || path.starts_with("/docs/")
        || path.starts_with("/page/")
}

pub async fn guard(
    access: Data<Access>,
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> Result<ServiceResponse, Error> {
    if !is_public(request.path()) {
        match access.admit(request.headers(), request.version()) {
            Ok(owner) => request.extensions_mut().insert(owner),
            Err(problem) => return Ok(request.error_response(HttpError(problem))),
        };
    }
    next.call(request).await
}

impl Access {
    fn admit(&self, headers: &HeaderMap, version: Version) -> Result<Owner, ApiError> {
        match self {
            Self::Keys(keys) => match bearer(headers).filter(|key| keys.contain(key)) {
                Some(key) => Ok(Owner::of(Some(key))),
                None => Err(ApiError::new(
                    Code::Unauthorized,
                    "send a valid API key in the header `Authorization: Bearer KEY`",
                )),
            },
            Self::Local if !is_local(headers) => Err(ApiError::new(
                Code::Forbidden,
                "without API keys, the service takes no call from another web site, nor under a name other than \
                 localhost: start it with SNELL_API_KEYS, or with --no-auth",
            )),
            Self::Local if is_forwarded(headers, version) => Err(ApiError::new(
                Code::Forbidden,
                "without API keys, the service takes no call that a proxy may have forwarded, as its headers or HTTP/1.0 \
                 show: start it with SNELL_API_KEYS, or with --no-auth",
            )),
            Self::Local | Self::Anyone => Ok(Owner::of(None)),
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

/// By default nginx adds no header, but forwards in HTTP/1.0.
fn is_forwarded(headers: &HeaderMap, version: Version) -> bool {
    let tells =
        |name: &str| matches!(name, "forwarded" | "via" | "x-real-ip") || name.starts_with("x-forwarded-");
    version < Version::HTTP_11 || headers.keys().any(|name| tells(name.as_str()))
}

/// A site's call shows in `Origin`, or in `Host` where the site has pointed its own name at this machine.
fn is_local(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST) else { return true };
    let is_own_name = |name: &str| {
        name.eq_ignore_ascii_case("localhost") || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    };
    let is_own_origin = |origin: &[u8]| origin.strip_prefix(b"http://") == Some(host.as_bytes());
    Uri::try_from(host.as_bytes()).is_ok_and(|uri| uri.host().is_some_and(is_own_name))
        && headers.get(header::ORIGIN).is_none_or(|origin| is_own_origin(origin.as_bytes()))
}
