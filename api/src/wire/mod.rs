//! The JSON that users send and receive. Doc comments on its types become the OpenAPI descriptions.

mod error;
pub mod json;
mod object;
pub mod reply;
pub mod request;
mod settings;
mod values;

pub use error::{ApiError, Code, FieldError};
