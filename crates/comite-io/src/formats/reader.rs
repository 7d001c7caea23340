//! The interface that all tabular formats implement.

use comite::typing::{DecimalSeparator, DeclaredType, RawColumn, Schema};

use crate::Result;
use crate::totals::LABEL_COLUMN_COUNT;

/// Why a file is read. The default is training.
#[derive(Clone, Copy, Default)]
pub struct ReadPurpose<'a> {
    /// In prediction, a row that may be data is never skipped.
    pub is_prediction: bool,
    /// Helps to distinguish a header from a data row.
    pub model_schema: Option<&'a Schema>,
    pub passthrough_columns: &'a [String],
}

/// A table with known columns, positioned before its first row.
pub struct TableFile {
    /// A human-readable description of the format and the dialect.
    pub format: String,
    /// Unique, non-empty column names.
    pub names: Vec<String>,
    /// The names that occur more than once in the header.
    pub duplicate_names: Vec<String>,
    /// Whether `names` come from the file.
    pub has_header: bool,
    pub declared: Vec<DeclaredType>,
    /// The index of the target column, if the file declares one.
    pub target: Option<usize>,
    /// The indices of the columns that a sheet hides.
    pub hidden_columns: Vec<usize>,
    /// In prediction, the lines that may be either further header rows or data.
    pub ambiguous_lines: Vec<u64>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
    /// The noun for a location in messages: `line` or `row`.
    pub location_unit: &'static str,
    pub reader: Box<dyn RowReader>,
}

impl TableFile {
    /// Creates a table with a header and no declared types, target or notes.
    pub fn new(
        format: String,
        names: Vec<String>,
        duplicate_names: Vec<String>,
        location_unit: &'static str,
        reader: impl RowReader + 'static,
    ) -> Self {
        Self {
            format,
            declared: vec![DeclaredType::Unknown; names.len()],
            names,
            duplicate_names,
            has_header: true,
            target: None,
            hidden_columns: Vec::new(),
            ambiguous_lines: Vec::new(),
            notes: Vec::new(),
            warnings: Vec::new(),
            location_unit,
            reader: Box::new(reader),
        }
    }

    /// Requests the columns that may label a row of totals, except those in `requests`.
    pub fn request_row_labels(&self, requests: &[ColumnRequest]) -> Vec<ColumnRequest> {
        (0..self.names.len().min(LABEL_COLUMN_COUNT))
            .filter(|&column| requests.iter().all(|request| request.column != column))
            .map(|column| ColumnRequest::verbatim(column).with_usage(ColumnUsage::RowLabel))
            .collect()
    }
}

/// The number of values that a reader of a binary format converts at a time.
pub const CHUNK_VALUE_COUNT: usize = 1 << 20;

/// The index of a column to read, and how to parse it.
#[derive(Debug, Clone, Copy)]
pub struct ColumnRequest {
    pub column: usize,
    pub declared: DeclaredType,
    /// The column's decimal separator in the training data.
    pub training_decimal: Option<DecimalSeparator>,
    pub usage: ColumnUsage,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ColumnUsage {
    /// A feature, a label or another input of the model.
    Value,
    /// Copied to the output, so its text must be exact.
    Passthrough,
    /// Only searched for a label such as `Total`, so an invalid value is not an error.
    RowLabel,
}

impl ColumnRequest {
    /// Reads the values as unparsed text.
    pub fn verbatim(column: usize) -> Self {
        Self { declared: DeclaredType::Categories, ..Self::inferred(column) }
    }

    /// Infers the type from the values.
    pub fn inferred(column: usize) -> Self {
        let usage = ColumnUsage::Value;
        Self { column, declared: DeclaredType::Unknown, training_decimal: None, usage }
    }

    pub fn with_usage(self, usage: ColumnUsage) -> Self {
        Self { usage, ..self }
    }

    pub fn create_column(&self) -> RawColumn {
        RawColumn::new("", self.declared, DecimalSeparator::Point)
    }
}

pub trait RowReader: Send {
    /// Appends the next rows to `columns`, one per request. `requests` must be the same in every
    /// call. Returns no chunks at end of file.
    fn read_rows(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<Vec<RowChunk>>;

    /// Estimates the unparsed bytes, if the file size is known.
    fn remaining_bytes(&self) -> Option<u64> {
        None
    }

    /// Returns a note for the summary; call it after the last row.
    fn take_note(&mut self) -> Option<String> {
        None
    }
}

/// The line numbers of consecutive rows.
#[derive(Default)]
pub struct RowChunk {
    /// The first line of each row.
    pub lines: Vec<u64>,
    /// The rows without any value, which are not appended to the columns.
    pub empty_lines: Vec<u64>,
    /// Each row's instance weight, if the format has them.
    pub weights: Vec<f64>,
}
