//! Reading of a complete file into memory, for training or for a summary.

mod description;
mod raw;
mod target;
mod training_set;

pub use description::{ColumnSummary, Description, describe_data};
pub use training_set::{TrainingSet, read_training};
pub(crate) use training_set::{combine_weights, parse_weights};
