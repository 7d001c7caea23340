//! Progress, cancellation and deadlines, shared between a task and its caller.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// The fixed-point value of 100% progress, so that threads can add to it atomically.
const TOTAL_UNITS: f64 = (1u64 << 40) as f64;

/// A handle to a running task. A clone on another thread can monitor or cancel it.
#[derive(Debug, Clone)]
pub struct Control {
    shared: Arc<SharedState>,
    /// The fraction of the root task that this handle represents.
    fraction: f64,
    deadline: Option<Instant>,
    /// Inside [`run_optional`](Self::run_optional), the deadline that acts as cancellation.
    abort_deadline: Option<Instant>,
}

#[derive(Debug, Default)]
struct SharedState {
    cancelled: AtomicBool,
    completed_units: AtomicU64,
    stage: Mutex<&'static str>,
}

impl Default for Control {
    fn default() -> Self {
        Self { shared: Arc::default(), fraction: 1.0, deadline: None, abort_deadline: None }
    }
}

impl Control {
    /// Requests cancellation; the task then returns [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.shared.cancelled.store(true, Relaxed);
    }

    /// The completed fraction of the root task, from 0 to 1.
    pub fn get_progress(&self) -> f64 {
        (self.shared.completed_units.load(Relaxed) as f64 / TOTAL_UNITS).min(1.0)
    }

    /// The name of the current stage.
    pub fn get_stage(&self) -> &'static str {
        *self.shared.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns [`Error::Cancelled`] after cancellation. Cheap enough for inner loops.
    pub fn check_cancelled(&self) -> Result<()> {
        let is_aborted = self.abort_deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if is_aborted || self.shared.cancelled.load(Relaxed) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }

    /// Runs a task whose result the caller can omit. The deadline cancels it, so every cancellation
    /// check in it is also a timeout check; the result is then `None`.
    pub fn run_optional<T>(&self, task: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        if self.deadline.is_none() {
            return task(self).map(Some);
        }
        let subtask = Self { abort_deadline: self.deadline, ..self.clone() };
        match subtask.check_cancelled().and_then(|()| task(&subtask)) {
            Err(Error::Cancelled) => self.check_cancelled().map(|()| None),
            result => result.map(Some),
        }
    }

    /// Runs `task` unconditionally if `is_required`, otherwise as in
    /// [`run_optional`](Self::run_optional).
    pub fn run_step<T>(
        &self,
        is_required: bool,
        task: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if is_required { task(self).map(Some) } else { self.run_optional(task) }
    }

    /// Creates a handle for a subtask that is `fraction` of this task.
    pub fn create_subtask(&self, fraction: f64) -> Self {
        Self { fraction: self.fraction * fraction, ..self.clone() }
    }

    /// Records that a further `fraction` of this task is complete.
    pub fn advance(&self, fraction: f64) {
        self.shared
            .completed_units
            .fetch_add((self.fraction * fraction * TOTAL_UNITS) as u64, Relaxed);
    }

    /// Sets the name of the current stage.
    pub fn set_stage(&self, stage: &'static str) {
        *self.shared.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    }

    /// Creates a handle whose deadline is `seconds` from now, or this handle's if that is earlier.
    pub fn with_time_limit(&self, seconds: Option<f64>) -> Self {
        let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let deadline = limit.and_then(|limit| Instant::now().checked_add(limit));
        Self { deadline: deadline.into_iter().chain(self.deadline).min(), ..self.clone() }
    }

    /// Creates a handle whose deadline is after `fraction` of the remaining time.
    pub fn limit_time_to_fraction(&self, fraction: f64) -> Self {
        self.with_time_limit(self.get_remaining_seconds().map(|seconds| seconds * fraction))
    }

    /// The seconds that remain, if there is a time limit.
    pub fn get_remaining_seconds(&self) -> Option<f64> {
        self.deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64())
    }

    /// Whether the deadline has passed, so that the task should return its current result.
    pub fn is_timed_out(&self) -> bool {
        self.get_remaining_seconds() == Some(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_deadline_aborts_only_optional_tasks() {
        let expired = Control::default().with_time_limit(Some(0.0));
        assert_eq!(expired.run_step(true, Control::check_cancelled), Ok(Some(())));
        assert_eq!(expired.run_optional(Control::check_cancelled), Ok(None));
        expired.cancel();
        assert_eq!(expired.run_optional(Control::check_cancelled), Err(Error::Cancelled));
    }

    #[test]
    fn test_subtask_deadline_does_not_abort_an_optional_task() {
        let control = Control::default().with_time_limit(Some(1e6));
        let result =
            control.run_optional(|task| task.limit_time_to_fraction(0.0).check_cancelled());
        assert_eq!(result, Ok(Some(())));
    }
}
