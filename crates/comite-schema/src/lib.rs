//! Column type inference: from the values of a file or a data frame to a [`Table`].
//!
//! This crate is internal and unstable. `comite::typing` has the stable part, with an example.

#![warn(missing_docs)]

mod categories;
mod chunk;
mod column_names;
mod converter;
mod date;
mod date_parser;
mod decimal;
mod drift;
mod identifier;
mod inference;
mod interner;
mod kind_detection;
mod label_encoding;
mod labels;
mod leakage;
mod message;
mod number;
mod numeric_converter;
mod profile;
mod raw_column;
mod schema;
mod symbols;
mod table;
mod target;
mod text;
mod text_slice;

pub use chunk::ParsedChunk;
pub use column_names::{find_name, find_names, normalize_name};
pub use converter::Converter;
pub use date::{DateOrder, convert_unix_seconds_to_days, format_date, is_date};
pub use decimal::DecimalSeparator;
pub use drift::DriftDetector;
pub use identifier::is_id_name;
pub use inference::{Hints, MAX_ENCODED_LEVELS, TypedTable, infer, infer_with_row_formatter};
pub use label_encoding::{
    NA, encode_labels, find_class, normalize_labels, normalize_labels_with_na,
};
pub use labels::{Classes, LabelKind, Labels};
pub use leakage::detect_target_leakage;
pub use message::{Note, RowFormatter, format_column_name, format_list, quote_value};
pub use number::{DecimalDetector, parse_number};
pub use numeric_converter::{NumericColumn, parse_required_numbers};
pub use profile::sample_row_indices;
pub use raw_column::{DeclaredType, MAX_DISTINCT_STRINGS, RawColumn};
pub use schema::{Field, Kind, Role, Schema, SparseLayout};
pub use table::{Categories, Column, Table, Values};
pub use target::{
    MAX_CLASSES, TargetCheck, TargetError, has_many_numeric_classes, validate_target,
};
pub use text::{fold_case, is_missing, is_missing_number};
pub use text_slice::TextSlice;
