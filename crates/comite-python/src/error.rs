//! Conversion of Rust errors, panics and warnings for Python.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use comite::{Remedy, Warning, WarningKind};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Wraps `PyErr` so that `?` converts each crate's error to an exception.
pub struct BindingError(PyErr);

pub type Result<T> = std::result::Result<T, BindingError>;

impl From<BindingError> for PyErr {
    fn from(BindingError(error): BindingError) -> Self {
        error
    }
}

impl From<PyErr> for BindingError {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<comite::Error> for BindingError {
    fn from(error: comite::Error) -> Self {
        Self(match error {
            comite::Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            comite::Error::InvalidValue { remedy, .. } => {
                PyValueError::new_err(append_remedy(error, remedy))
            }
            _ => PyValueError::new_err(error.to_string()),
        })
    }
}

/// Formats `message`, followed by the parameter that applies `remedy`.
pub fn append_remedy(message: impl Display, remedy: Option<Remedy>) -> String {
    let advice = match remedy {
        None => return message.to_string(),
        Some(Remedy::SpecifyDecimalSeparator) => "the parameter decimal specifies the separator",
        Some(Remedy::SpecifyDateOrder) => "date_order='dmy', 'mdy' or 'ymd' specifies the order",
        Some(Remedy::DeclareCategorical | Remedy::SpecifyColumnType) => {
            "column_types specifies a column's type"
        }
    };
    format!("{message} ({advice})")
}

impl From<comite_io::Error> for BindingError {
    fn from(error: comite_io::Error) -> Self {
        Self(match &error {
            // The error kind selects the OSError subclass, such as FileNotFoundError.
            comite_io::Error::Io { cause, .. } => {
                std::io::Error::new(cause.kind(), error.to_string()).into()
            }
            comite_io::Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            _ => PyValueError::new_err(error.to_string()),
        })
    }
}

impl From<serde_json::Error> for BindingError {
    fn from(error: serde_json::Error) -> Self {
        Self(PyValueError::new_err(error.to_string()))
    }
}

/// Converts a panic to a `RuntimeError`. PyO3's `PanicException` is not caught by
/// `except Exception`, so it would abort a whole grid search.
pub fn catch_panic<T>(task: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(task)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| payload.downcast_ref::<&str>().copied());
        let message = format!("internal error in comite: {}", message.unwrap_or("no message"));
        Err(PyRuntimeError::new_err(message).into())
    })
}

/// A warning, which Python receives as a dict.
#[derive(IntoPyObject)]
pub struct WarningRecord {
    is_convergence: bool,
    message: String,
}

pub fn convert_warnings(warnings: &[Warning]) -> Vec<WarningRecord> {
    let convert_warning = |warning: &Warning| WarningRecord {
        is_convergence: warning.kind == WarningKind::Convergence,
        message: warning.message.clone(),
    };
    warnings.iter().map(convert_warning).collect()
}
