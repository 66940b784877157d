//! The page at `/`, whose files are built into the binary.

use actix_web::http::header;
use actix_web::web::{Path, ServiceConfig};
use actix_web::{HttpResponse, get};

use crate::http::error::HttpError;

/// The page may load its own files and call this service, and no script may turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

const INDEX: &str = include_str!("../../../page/site/index.html");

macro_rules! files {
    ($($content_type:literal: [$($name:literal),*],)*) => {
        &[$($(($name, $content_type, include_str!(concat!("../../../page/site/", $name))),)*)*]
    };
}

/// Name, content type and text.
const FILES: &[(&str, &str, &str)] = files! {
    "image/svg+xml": ["icon.svg"],
    "text/css": ["style.css"],
    "text/javascript": [
        "address.js", "api.js", "dom.js", "examples.js", "main.js", "results.js", "status.js",
        "request/draft.js", "request/faults.js", "request/fields.js", "request/numbers.js", "request/paths.js",
        "request/region.js", "request/schedule.js", "request/text.js",
        "views/boundary.js", "views/chart.js", "views/cost.js", "views/form.js", "views/format.js",
        "views/methods.js", "views/price.js"
    ],
};

pub fn page(config: &mut ServiceConfig) {
    config.service((index, file));
}

#[get("/")]
async fn index() -> HttpResponse {
    send("text/html", INDEX)
}

#[get("/page/{file:.*}")]
async fn file(wanted: Path<String>) -> Result<HttpResponse, HttpError> {
    let found = FILES.iter().find(|(name, ..)| *name == wanted.as_str());
    let (_, content_type, text) = found.ok_or_else(super::not_found)?;
    Ok(send(content_type, text))
}

fn send(content_type: &str, text: &'static str) -> HttpResponse {
    HttpResponse::Ok()
        .content_type(format!("{content_type}; charset=utf-8"))
        .insert_header((header::CONTENT_SECURITY_POLICY, POLICY))
        .insert_header((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        // Modules of two releases must not meet.
        .insert_header((header::CACHE_CONTROL, "no-cache"))
        .body(text)
}
