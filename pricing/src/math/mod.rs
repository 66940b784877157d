//! Scalar mathematics and random streams, which know nothing of options.

mod interpolation;
pub mod inversion;
mod least_squares;
pub mod normal;
pub mod quadrature;
mod streams;

pub use interpolation::interpolate;
pub use least_squares::LeastSquares;
pub use streams::{Purpose, Streams};
