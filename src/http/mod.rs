//! The HTTP service.

mod access_log;
mod auth;
mod body;
mod error;
mod openapi;
mod reply;
mod routes;
mod server;

pub use auth::{Access, ApiKeys};
pub use openapi::spec;
pub use server::{Service, serve_metrics};
