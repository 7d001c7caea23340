//! The options and the output of batch reading.

use comite::data::{Categories, OwnedFeatures};
use comite::typing::Schema;

/// The columns that a [`BatchReader`](crate::BatchReader) reads.
#[derive(Debug, Clone, Copy, Default)]
pub struct BatchOptions<'a> {
    /// The model's schema. Without one, the columns are numbers and match by position.
    pub schema: Option<&'a Schema>,
    /// The number of features that the model takes.
    pub feature_count: usize,
    /// Columns to return as unparsed text, by name or by one-based position.
    pub passthrough_columns: &'a [String],
    /// Whether to read the labels, and the weights if the options name them. A file with no
    /// target column is then an error.
    pub read_labels: bool,
    /// Whether the model has a class named [`NA`](comite::typing::NA).
    pub na_is_class: bool,
}

/// One or more consecutive rows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The model's features, in the model's order.
    pub features: OwnedFeatures,
    /// One column per [passthrough name](crate::BatchReader::passthrough_names). An empty value is
    /// missing. Unlike the other fields, these include the [`unpredicted_rows`](Self::unpredicted_rows).
    pub passthrough: Vec<Categories>,
    /// The labels, if requested. [`comite::typing::find_class`] maps a level to a model's class.
    pub labels: Option<Categories>,
    /// The sample weights, if labels were requested and the reader options name a weight column
    /// or the format has instance weights.
    pub weights: Option<Vec<f64>>,
    /// The rows of the file that hold no data to predict from, such as empty rows and totals, as
    /// ascending indices into the passthrough columns.
    pub unpredicted_rows: Vec<usize>,
}

/// What is known about a file before its rows are read.
pub struct FileMetadata {
    pub passthrough_names: Vec<String>,
    pub target: Option<String>,
    pub notes: Vec<String>,
}
