//! The estimator parameters that control type inference.

use comite::typing::Hints;
use pyo3::prelude::*;

/// Mirrors `SchemaOptions` in `comite/_schema_options.py`.
#[derive(FromPyObject)]
pub struct SchemaOptions {
    /// Pairs of a column index and its type.
    pub column_types: Vec<(usize, String)>,
    pub keep_all_columns: bool,
    /// Whether the columns' ranges are representative, so that new data is compared with them.
    pub records_ranges: bool,
    /// The parameters as JSON, unless all have their defaults.
    pub serialized_params: Option<String>,
}

impl SchemaOptions {
    pub fn create_hints(&self, get_name: impl Fn(usize) -> String) -> Hints {
        let list_names = |column_type: &str| {
            let columns = self.column_types.iter().filter(|(_, other)| other == column_type);
            columns.map(|&(index, _)| get_name(index)).collect()
        };
        Hints {
            categorical: list_names("categorical"),
            numeric: list_names("numeric"),
            date: list_names("date"),
            ignore: list_names("ignore"),
            keep_all_columns: self.keep_all_columns,
            ..Hints::default()
        }
    }
}
