//! The compiled part of the Python package `snell`. Every answer comes from [`snell_api`].
//!
//! [`routes`] takes and gives JSON, and [`tables`] columns. [`work`] runs both without the interpreter's lock.

mod error;
mod routes;
mod tables;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _snell {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::routes::{batch, estimate, exercise, implied_volatility, price};
    #[pymodule_export]
    use crate::tables::{book, chain, value_at_risk};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `snell` command, and gives its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| u8::from(snell::main(arguments) != ExitCode::SUCCESS))
    }
}
