//! Jobs. What [`suite`] tests holds on both stores.

pub mod client;
mod nats;
mod nats_access;
mod site;
mod sqlite;
mod suite;
