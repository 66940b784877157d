//! Errors as RFC 9457 problem details, and the one table from code to HTTP status.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::Serialize;
use snell_pricing::{Refusal, RefusalKind, Stopped};
use utoipa::ToSchema;

use super::path::{FieldPath, field};

macro_rules! codes {
    ($($code:ident = $name:tt, $status:literal $title:literal;)*) => {
        /// What went wrong. These names are stable; messages are not.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
        #[schema(as = ErrorCode, example = "invalid_request")]
        pub enum Code {
            $(#[serde(rename = $name)] $code,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }

            /// The HTTP status.
            pub fn status(self) -> u16 {
                match self { $(Self::$code => $status,)* }
            }

            fn title(self) -> &'static str {
                match self { $(Self::$code => $title,)* }
            }
        }
    };
}

codes! {
    NotJson = "not_json", 400 "Bad Request";
    Unauthorized = "unauthorized", 401 "Unauthorized";
    Forbidden = "forbidden", 403 "Forbidden";
    NotFound = "not_found", 404 "Not Found";
    MethodNotAllowed = "method_not_allowed", 405 "Method Not Allowed";
    BodyTimeout = "body_timeout", 408 "Request Timeout";
    IdempotencyConflict = "idempotency_conflict", 409 "Conflict";
    BodyTooLarge = "body_too_large", 413 "Payload Too Large";
    InvalidRequest = "invalid_request", 422 "Unprocessable Entity";
    PastLimit = "past_limit", 422 "Unprocessable Entity";
    OutOfTime = "out_of_time", 422 "Unprocessable Entity";
    TooManyJobs = "too_many_jobs", 429 "Too Many Requests";
    Internal = "internal", 500 "Internal Server Error";
    Busy = "busy", 503 "Service Unavailable";
    ShuttingDown = "shutting_down", 503 "Service Unavailable";
    JobsUnavailable = "jobs_unavailable", 503 "Service Unavailable";
}

/// Why there is no answer, as RFC 9457 problem details.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ApiError {
    /// The name of the HTTP status.
    #[schema(example = "Unprocessable Entity")]
    title: &'static str,
    /// The HTTP status.
    #[schema(minimum = 400, maximum = 599, example = 422)]
    status: u16,
    /// What went wrong, for programs.
    pub code: Code,
    /// What went wrong, for people.
    #[schema(example = "market.assets[1].spot: is required")]
    detail: String,
    /// The faulty fields. Empty where no field is at fault.
    pub errors: Vec<FieldError>,
    #[serde(skip)]
    pub retry_after: Option<Duration>,
    /// For the operator's log; never sent.
    #[serde(skip)]
    pub cause: Option<String>,
}

/// One fault in a request.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FieldError {
    /// The path of the field. Empty for the request as a whole.
    #[schema(value_type = String, example = "market.assets[1].spot")]
    pub field: FieldPath,
    /// What is wrong with it.
    #[schema(example = "is required")]
    pub message: String,
}

impl ApiError {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        Self {
            title: code.title(),
            status: code.status(),
            code,
            detail: detail.into(),
            errors: Vec::new(),
            retry_after: None,
            cause: None,
        }
    }

    pub fn field(code: Code, field: impl Into<FieldPath>, message: impl Into<String>) -> Self {
        Self::fields(code, vec![FieldError { field: field.into(), message: message.into() }])
    }

    pub fn invalid(field: impl Into<FieldPath>, message: impl Into<String>) -> Self {
        Self::field(Code::InvalidRequest, field, message)
    }

    pub fn too_large(limit_bytes: usize) -> Self {
        Self::new(Code::BodyTooLarge, format!("the request is past the limit of {limit_bytes} bytes"))
    }

    pub fn busy(detail: impl Into<String>, retry_after: Duration) -> Self {
        Self::new(Code::Busy, detail).retry_in(retry_after)
    }

    pub fn shutting_down() -> Self {
        Self::new(Code::ShuttingDown, "the service is shutting down").retry_in(Duration::from_secs(1))
    }

    pub fn retry_in(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    pub fn internal(cause: impl Display) -> Self {
        let error = Self::new(Code::Internal, "Snell failed on this request; its log has the cause");
        Self { cause: Some(cause.to_string()), ..error }
    }

    /// For whoever runs Snell, and so may know the cause.
    pub fn reason(&self) -> &str {
        self.cause.as_deref().unwrap_or(&self.detail)
    }

    /// The one place where the library's paths are parsed. `adjust` sees each of its errors.
    pub(super) fn from_refusal(refusal: Refusal, adjust: impl Fn(&mut FieldError)) -> Self {
        let code = match refusal.kind {
            RefusalKind::Invalid => Code::InvalidRequest,
            RefusalKind::PastLimit => Code::PastLimit,
        };
        let errors = refusal.errors.into_iter().map(|error| {
            let mut error =
                FieldError { field: FieldPath::from_library(&error.field), message: error.message };
            adjust(&mut error);
            error
        });
        Self::fields(code, errors.collect())
    }

    fn fields(code: Code, errors: Vec<FieldError>) -> Self {
        let lines: Vec<_> = errors.iter().map(FieldError::to_string).collect();
        Self { errors, ..Self::new(code, lines.join("; ")) }
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject: &dyn Display = if self.field.0.is_empty() { &"the request" } else { &self.field };
        write!(f, "{subject}: {}", self.message)
    }
}

impl Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for ApiError {}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> Self {
        Self::from_refusal(refusal, |_| {})
    }
}

impl From<Stopped> for ApiError {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::OutOfTime => Self::field(
                Code::OutOfTime,
                field!("accuracy", "time_limit_ms"),
                "passed before a rule was fitted: raise it, or lower settings.training_paths",
            ),
            // Work is cancelled only once nobody waits for its answer.
            Stopped::Cancelled => Self::internal(stopped),
        }
    }
}
