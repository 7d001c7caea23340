//! File input and output for Comite: data readers, built-in examples, model files and ONNX export.
//!
//! ```
//! use comite::Control;
//! use comite_io::{ReadOptions, read_training};
//!
//! let boards = read_training("example:tic-tac-toe", &ReadOptions::default(), &Control::default())?;
//! assert_eq!(boards.labels.codes.len(), 958);
//! # Ok::<(), comite_io::Error>(())
//! ```

#![warn(missing_docs)]

mod atomic_file;
mod batches;
mod column_names;
mod dataset;
mod error;
mod examples;
mod formats;
mod limits;
pub mod model_file;
mod model_file_error;
pub mod onnx;
mod options;
mod source;
mod totals;

pub use atomic_file::AtomicFile;
pub use batches::{Batch, BatchOptions, BatchReader};
pub use dataset::{ColumnSummary, Description, TrainingSet, describe_data, read_training};
pub use error::{DataErrorKind, Error, Result};
pub use options::{ReadOptions, parse_codes, parse_delimiter};
pub use source::Source;
