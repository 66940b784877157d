//! Scalar mathematics and random streams, which know nothing of options.

pub mod normal;
pub mod quadrature;
mod streams;

pub use streams::{Purpose, Streams};
