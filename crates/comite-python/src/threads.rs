//! Runs tasks without the GIL, within Python's thread limits, and cancels them on Ctrl-C.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use comite::{Control, Error, parallel};
use pyo3::prelude::*;

use crate::error::{Result, catch_panic};

/// The interval between signal checks and between progress callbacks.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

const MAX_THREADS: i64 = 1024;

/// The core count, limited by `OMP_NUM_THREADS`, which joblib and Dask set in their workers, and by
/// threadpoolctl.
fn count_available_threads(py: Python<'_>) -> Result<usize> {
    let variable = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
    let limit = variable.split(',').next().and_then(|outermost| outermost.trim().parse().ok());
    let openmp_limit: Option<usize> =
        py.import("comite._threads")?.call_method0("get_openmp_limit")?.extract()?;
    let limits = limit.into_iter().chain(openmp_limit).filter(|&limit| limit > 0);
    Ok(limits.fold(parallel::count_available_threads(), usize::min))
}

/// Interprets `n_jobs` as joblib does: -1 is all available threads, -2 is all but one.
fn resolve_thread_count(py: Python<'_>, n_jobs: Option<i64>) -> Result<usize> {
    match n_jobs.unwrap_or(-1) {
        count @ 1..=MAX_THREADS => Ok(count as usize),
        offset @ ..=-1 => Ok((count_available_threads(py)? as i64 + 1 + offset).max(1) as usize),
        invalid => {
            let range = format!("from 1 to {MAX_THREADS}, or negative to count from all cores");
            Err(Error::parameter("n_jobs", range, invalid).into())
        }
    }
}

/// Runs a short task on the calling thread, without the GIL.
pub fn run_without_gil<T: Send>(
    py: Python<'_>,
    task: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    py.detach(|| catch_panic(task))
}

/// Runs `task` on worker threads while the calling thread handles signals and calls
/// `progress_callback(fraction, stage)`. An exception from either cancels the task, and is raised
/// after the task has stopped.
pub fn run_interruptible<T: Send>(
    py: Python<'_>,
    n_jobs: Option<i64>,
    progress_callback: Option<&Py<PyAny>>,
    task: impl FnOnce(&Control) -> Result<T> + Send,
) -> Result<T> {
    let thread_count = Some(resolve_thread_count(py, n_jobs)?);
    let context = &Control::default();
    let poll_python = |py: Python<'_>| -> PyResult<()> {
        py.check_signals()?;
        if let Some(callback) = progress_callback {
            callback.call1(py, (context.get_progress(), context.get_stage()))?;
        }
        Ok(())
    };
    run_without_gil(py, || {
        std::thread::scope(|scope| {
            let (sender, receiver) = channel();
            let task = move || parallel::with_threads(thread_count, || task(context));
            std::thread::Builder::new()
                .spawn_scoped(scope, move || drop(sender.send(catch_panic(task))))
                .map_err(PyErr::from)?;
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Ok(result) => return result,
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled.into()),
                    // A daemon thread may outlive the interpreter.
                    Err(RecvTimeoutError::Timeout) => {
                        let polled = Python::try_attach(poll_python).transpose();
                        polled.inspect_err(|_| context.cancel())?;
                    }
                }
            }
        })
    })
}
