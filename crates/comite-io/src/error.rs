//! The error type.

use std::fmt::Display;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use comite::Remedy;
use comite::typing::Note;

use crate::model_file_error::ModelFileError;

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in reading or writing a file. The message includes the file name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An operating system call failed.
    #[error("{file}: {cause}")]
    Io {
        /// The file name.
        file: String,
        /// The underlying error.
        cause: io::Error,
    },
    /// The contents of a data file are invalid.
    #[error("{file}{}{location}: {message}", if location.is_empty() { "" } else { ", " })]
    #[non_exhaustive]
    Data {
        /// The file name.
        file: String,
        /// The category of the error.
        kind: DataErrorKind,
        /// Such as `line 3, column age`; empty if the error applies to the entire file.
        location: String,
        /// The description, without the file name and the location.
        message: String,
    },
    /// A model file is invalid.
    #[error("{file}: {cause}")]
    Model {
        /// The file name.
        file: String,
        /// The reason.
        cause: ModelFileError,
    },
    /// An option is invalid, regardless of the file's contents.
    #[error("{0}")]
    Usage(String),
    /// The caller cancelled the task.
    #[error("interrupted")]
    Cancelled,
}

/// The category of an [`Error::Data`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataErrorKind {
    /// The file's format has no reader.
    UnsupportedFormat,
    /// A binary or compressed file is corrupt or truncated.
    Corrupt,
    /// The bytes are not valid text in the detected or specified encoding.
    Encoding,
    /// The file exceeds a size limit.
    LimitExceeded,
    /// A column that the options or the model require is absent.
    MissingColumn,
    /// The target column is ambiguous, or does not contain classes.
    InvalidTarget,
    /// Any other malformed or unusable content.
    InvalidContent,
}

impl Error {
    pub(crate) fn with_kind(kind: DataErrorKind, message: impl Display) -> Self {
        let (file, location) = Default::default();
        Self::Data { file, kind, location, message: message.to_string() }
    }

    pub(crate) fn data(message: impl Display) -> Self {
        Self::with_kind(DataErrorKind::InvalidContent, message)
    }

    pub(crate) fn at_location(location: String, message: impl Display) -> Self {
        Self::data(message).with_location(location)
    }

    pub(crate) fn at_line(line: u64, message: impl Display) -> Self {
        Self::data(message).with_line(line)
    }

    pub(crate) fn with_line(self, line: u64) -> Self {
        self.with_location(format!("line {line}"))
    }

    pub(crate) fn with_location(mut self, new_location: String) -> Self {
        if let Self::Data { location, .. } = &mut self {
            *location = new_location;
        }
        self
    }

    /// Sets the file name, which the format readers do not know.
    pub(crate) fn in_file(mut self, name: impl Display) -> Self {
        if let Self::Io { file, .. } | Self::Data { file, .. } | Self::Model { file, .. } =
            &mut self
        {
            *file = name.to_string();
        }
        self
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        // This crate's `Read` adapters wrap an `Error` in an `io::Error`.
        cause.downcast().unwrap_or_else(|cause| Self::Io { file: String::new(), cause })
    }
}

impl From<comite::Error> for Error {
    fn from(error: comite::Error) -> Self {
        match error {
            comite::Error::Cancelled => Self::Cancelled,
            comite::Error::Parameter { .. } => Self::Usage(error.to_string()),
            _ => Self::data(error),
        }
    }
}

/// Formats `message`, followed by the flag that applies `remedy`.
pub(crate) fn append_remedy(message: impl Display, remedy: Option<Remedy>) -> String {
    let advice = match remedy {
        None => return message.to_string(),
        Some(Remedy::SpecifyDecimalSeparator) => "--decimal specifies the separator",
        Some(Remedy::SpecifyDateOrder) => "--date-order dmy, mdy or ymd specifies the order",
        Some(Remedy::SpecifyColumnType) => "--numeric or --categorical specifies a column's type",
        Some(Remedy::DeclareCategorical) => "--categorical reads each distinct text as a category",
    };
    format!("{message} ({advice})")
}

pub(crate) fn format_note(note: Note) -> String {
    append_remedy(note.message, note.remedy)
}

/// Calls a third-party parser that may panic on a corrupt file.
pub(crate) fn catch_panic<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(parse))
        .unwrap_or_else(|_| Err(Error::with_kind(DataErrorKind::Corrupt, "the file is corrupt")))
}
