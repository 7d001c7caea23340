//! The error type of the command, and its exit codes.

use std::fmt::Display;
use std::io::{self, Write};

pub type Result<T, E = CliError> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum CliError {
    /// The arguments are invalid regardless of the data.
    Usage(String),
    Runtime(String),
    Interrupted,
    /// The reader closed the output, as `head` does.
    BrokenPipe,
}

impl CliError {
    /// Prefixes `context`, usually a file name, which the core crate does not know.
    pub fn from_core(context: impl Display, error: comite::Error) -> Self {
        match error {
            comite::Error::Cancelled => Self::Interrupted,
            comite::Error::Parameter { .. } => Self::Usage(error.to_string()),
            _ => Self::Runtime(format!("{context}: {error}")),
        }
    }

    pub fn from_io(file: impl Display, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::BrokenPipe => Self::BrokenPipe,
            _ => Self::Runtime(format!("{file}: {cause}")),
        }
    }

    /// Prints the message, and returns the exit code.
    pub fn report_error(self) -> u8 {
        let (exit_code, message) = match self {
            Self::BrokenPipe => return 0,
            Self::Runtime(message) => (1, format!("error: {message}")),
            Self::Usage(message) => (2, format!("error: {message}")),
            Self::Interrupted => (130, "interrupted".into()),
        };
        print_to_stderr(message);
        exit_code
    }
}

impl From<comite_io::Error> for CliError {
    fn from(error: comite_io::Error) -> Self {
        match error {
            comite_io::Error::Usage(message) => Self::Usage(message),
            comite_io::Error::Cancelled => Self::Interrupted,
            comite_io::Error::Io { file, cause } => Self::from_io(file, cause),
            _ => Self::Runtime(error.to_string()),
        }
    }
}

/// Unlike `eprintln!`, does not panic if the write fails.
pub fn print_to_stderr(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
