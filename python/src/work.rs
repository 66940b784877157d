//! Runs work without the interpreter's lock, where Ctrl-C can stop it.
//!
//! No thread outlives a call, and rayon's global pool is never used. So a process may fork between calls, as
//! `multiprocessing` does, and calls from several Python threads never wait for one another.

use std::env;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::available_parallelism;
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use snell_api::tasks::{Limits, Task, isolate};
use snell_api::wire::ApiError;
use snell_pricing::Watch;

use crate::error::raise;

/// A task that is predicted to take less than this is not worth starting threads for.
const BRIEF: Duration = Duration::from_millis(2);
/// How often a waiting caller looks for Ctrl-C, and reports progress.
const POLL: Duration = Duration::from_millis(50);
/// rayon never frees the few kB of a pool that is made of the calling thread, so only this many threads get one.
const MOST_OWN_POOLS: usize = 256;

/// The variables that the `snell` command reads, with its ranges.
fn setting(name: &str, range: RangeInclusive<usize>) -> PyResult<Option<usize>> {
    let check = |text: std::ffi::OsString| {
        let number = text.to_str().and_then(|text| text.parse().ok());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            let (least, most) = (range.start(), range.end());
            PyValueError::new_err(format!(
                "{name} must be a whole number from {least} to {most}, not {text:?}"
            ))
        })
    };
    env::var_os(name).map(check).transpose()
}

pub fn threads() -> PyResult<usize> {
    Ok(setting("SNELL_THREADS", 1..=1024)?
        .unwrap_or_else(|| available_parallelism().map_or(1, NonZeroUsize::get)))
}

/// As for the command: no cap on the time limit, and half of the memory budget.
pub fn limits() -> PyResult<Limits> {
    let budget = setting("SNELL_MEMORY_MB", 128..=u32::MAX as usize)?.unwrap_or(2048) << 20;
    Ok(Limits { time: Duration::MAX, bytes: budget / 2 })
}

/// Reads a task and runs it: on the calling thread if it is brief, and otherwise as [`on_all_threads`] does.
pub fn answer<T: Task>(
    py: Python<'_>,
    read: impl FnOnce() -> Result<T, ApiError> + Send,
) -> PyResult<T::Output> {
    let begun = on_this_thread(py, || {
        let task = read()?;
        Ok(if task.demand(1).time < BRIEF { Ok(task.run(&Watch::default())?) } else { Err(task) })
    })?;
    begun.or_else(|task| on_all_threads(py, |watch| task.run(watch), || Ok(())))
}

/// For brief work, which Ctrl-C waits for.
pub fn on_this_thread<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, ApiError> + Send,
) -> PyResult<T> {
    static OWN_POOLS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static OWN_POOL: Option<ThreadPool> = (OWN_POOLS.fetch_add(1, Relaxed) < MOST_OWN_POOLS)
        .then(|| ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok())
        .flatten());

    match OWN_POOL.with(Option::is_some) {
        true => py.detach(|| isolate(work)).map_err(raise),
        false => on_threads(py, 1, |_| work(), || Ok(())),
    }
}

/// Calls `report` now and then. An exception from it or from a signal handler cancels the work, and is raised.
pub fn on_all_threads<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> Result<T, ApiError> + Send,
    report: impl Fn() -> PyResult<()> + Sync,
) -> PyResult<T> {
    on_threads(py, threads()?, work, report)
}

fn on_threads<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Watch) -> Result<T, ApiError> + Send,
    report: impl Fn() -> PyResult<()> + Sync,
) -> PyResult<T> {
    let watch = &Watch::default();
    let wait = |pool: &ThreadPool| {
        let (sender, outcome) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(isolate(|| work(watch)))));
            loop {
                match outcome.recv_timeout(POLL) {
                    Ok(outcome) => return outcome.map_err(raise),
                    Err(RecvTimeoutError::Disconnected) => unreachable!("the work sends even its panic"),
                    Err(RecvTimeoutError::Timeout) => {
                        // A daemon thread may still be here while the interpreter shuts down.
                        let polled = Python::try_attach(|py| py.check_signals().and_then(|()| report()));
                        polled.unwrap_or(Ok(())).inspect_err(|_| watch.cancel())?
                    }
                }
            }
        })
    };
    py.detach(|| ThreadPoolBuilder::new().num_threads(threads).build_scoped(|thread| thread.run(), wait))
        .map_err(|error| PyOSError::new_err(format!("cannot start {threads} threads: {error}")))?
}
