//! What can go wrong, and what is worth a warning.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a fit or a prediction failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is outside its range.
    #[error("{name} must be {allowed}; got {value}")]
    Parameter {
        /// The parameter's name.
        name: String,
        /// The allowed values.
        allowed: String,
        /// The rejected value.
        value: String,
    },
    /// One value of the data is invalid.
    #[error("row {}, column {column}: {problem}", row + 1)]
    InvalidValue {
        /// The row index, from 0. The message counts from 1.
        row: usize,
        /// The column's name.
        column: String,
        /// Why the value is invalid.
        problem: String,
        /// The option that would make it valid.
        remedy: Option<Remedy>,
    },
    /// The data as a whole cannot be used.
    #[error("{0}")]
    Data(String),
    /// A loaded model violates an invariant.
    #[error("invalid model: {0}")]
    InvalidModel(String),
    /// The work was stopped through its [`Control`](crate::Control).
    #[error("interrupted")]
    Cancelled,
}

/// A setting that would resolve a problem. Messages omit it, so that each front end can name its
/// own flag or parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// Specify the decimal separator.
    SpecifyDecimalSeparator,
    /// Specify the order of day and month.
    SpecifyDateOrder,
    /// Declare the column categorical.
    DeclareCategorical,
    /// Specify the type of a column.
    SpecifyColumnType,
}

impl Error {
    /// A parameter is outside its range.
    pub fn parameter(name: &str, allowed: impl Display, value: impl Display) -> Self {
        Self::Parameter {
            name: name.into(),
            allowed: allowed.to_string(),
            value: value.to_string(),
        }
    }

    /// The data as a whole cannot be used.
    pub fn data(message: impl Display) -> Self {
        Self::Data(message.to_string())
    }
}

/// Checks one invariant of a loaded model; `part` names what is wrong if it fails.
pub fn check_invariant(holds: bool, part: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::InvalidModel(part.into())) }
}

/// A problem that did not stop the fit or the prediction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    /// The category.
    pub kind: WarningKind,
    /// The text for the user.
    pub message: String,
}

/// Lets a front end choose a warning's category.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningKind {
    /// Training stopped at its limit on epochs.
    Convergence,
    /// Work was skipped to keep to the time limit.
    TimeLimit,
    /// A parameter could not be honoured in full.
    Parameter,
    /// Something in the data looks wrong.
    Data,
}

impl Warning {
    /// Creates a warning.
    pub fn new(kind: WarningKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }
}

impl Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
