//! What users send to Snell and get back, apart from how it travels.
//!
//! [`wire`] reads JSON requests, turns their dates into years, and writes replies. [`tasks`] answers a request with
//! the pricing library on the current rayon pool. [`book`] does both for a [`table`] of trades,
//! and [`chain`] for one of quotes. Nothing here opens a socket
//! or a file, so the service, the command line and a binding for another language can all share it.

pub mod book;
pub mod chain;
pub mod table;
pub mod tasks;
pub mod text;
pub mod wire;
