//! The service's routes as functions from JSON to JSON.

use std::sync::{Arc, LazyLock};

use pyo3::prelude::*;
use snell_api::tasks::{BatchTask, ExerciseTask, ImpliedVolatilityTask, PriceTask, RuleCache, Task};
use snell_api::wire::{ApiError, json};
use snell_pricing::{ExerciseRule, Watch};

use crate::error::raise;
use crate::work::{answer, limits, on_all_threads, on_this_thread, threads};

/// As much as the service keeps by default.
const RULE_CACHE_BYTES: usize = 256 << 20;

#[pyfunction]
pub fn price(py: Python<'_>, request: &str) -> PyResult<Vec<u8>> {
    let limits = limits()?;
    json::write(&answer(py, || PriceTask::read(body(request)?, limits))?).map_err(raise)
}

#[pyfunction]
pub fn batch(py: Python<'_>, request: &str) -> PyResult<Vec<u8>> {
    let (limits, threads) = (limits()?, threads()?);
    let work = |watch: &Watch| {
        let rest = BatchTask::read(body(request)?, limits, threads, &(), watch)?.run(watch)?;
        Ok(rest.run(watch)?.concat())
    };
    on_all_threads(py, work, || Ok(()))
}

#[pyfunction]
pub fn estimate(py: Python<'_>, request: &str) -> PyResult<Vec<u8>> {
    let (limits, threads) = (limits()?, threads()?);
    on_this_thread(py, || json::write(&PriceTask::read(body(request)?, limits)?.estimate(threads)))
}

#[pyfunction]
pub fn exercise(py: Python<'_>, request: &str) -> PyResult<Vec<u8>> {
    static RULES: LazyLock<Arc<RuleCache<ExerciseRule>>> =
        LazyLock::new(|| RuleCache::new(RULE_CACHE_BYTES).into());
    let limits = limits()?;
    answer(py, || ExerciseTask::read(body(request)?, limits, Arc::clone(&RULES), (), &()))
}

#[pyfunction]
pub fn implied_volatility(py: Python<'_>, request: &str) -> PyResult<Vec<u8>> {
    let limits = limits()?;
    json::write(&answer(py, || ImpliedVolatilityTask::read(body(request)?, limits))?).map_err(raise)
}

fn body(request: &str) -> Result<&[u8], ApiError> {
    if request.len() > json::MAX_BYTES {
        Err(ApiError::too_large(json::MAX_BYTES))
    } else {
        Ok(request.as_bytes())
    }
}
