//! The JSON that users send and receive. Doc comments on its types become the OpenAPI descriptions.

mod error;
mod fault;
pub mod json;
mod object;
pub(crate) mod path;
pub mod reply;
pub mod request;
mod settings;
mod values;

pub use error::{ApiError, Code, FieldError};
pub use path::{FieldPath, Step};
