//! A refusal as the exception `snell.Error`.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use snell_api::wire::{ApiError, Code, FieldError};

pyo3::import_exception!(snell, Error);

pub fn raise(error: ApiError) -> PyErr {
    let fault = |fault: &FieldError| {
        BTreeMap::from([("field", fault.field.to_string()), ("message", fault.message.clone())])
    };
    let faults: Vec<_> = error.errors.iter().map(fault).collect();
    Error::new_err((error.reason().to_owned(), error.code.name(), faults))
}

/// For a table that cannot be read at all.
pub fn unreadable(name: &str, error: anyhow::Error) -> ApiError {
    ApiError::field(Code::InvalidRequest, name, format!("{error:#}"))
}
