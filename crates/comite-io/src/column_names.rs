//! Resolution of the column names and positions in the reader options.

use comite::typing::{find_name, format_list, normalize_name};

use crate::error::DataErrorKind;
use crate::{Error, Result};

/// Whether `name` is a conventional name for the target column.
pub fn is_target_name(name: &str) -> bool {
    ["class", "label", "target"].contains(&normalize_name(name).as_str())
}

/// Finds `requested` by exact name, then as a one-based position, then by normalized name.
pub fn find_index(names: &[impl AsRef<str>], requested: &str) -> Option<usize> {
    let position = requested.parse().ok().filter(|index| (1..=names.len()).contains(index));
    let exact = names.iter().position(|name| name.as_ref() == requested);
    exact.or(position.map(|index: usize| index - 1)).or_else(|| find_name(names, requested))
}

/// Returns the index of the column `requested`; `option` is the flag to name in the error.
pub fn resolve_column(names: &[impl AsRef<str>], requested: &str, option: &str) -> Result<usize> {
    find_index(names, requested).ok_or_else(|| {
        let names = format_list(names.iter().map(AsRef::as_ref));
        Error::with_kind(
            DataErrorKind::MissingColumn,
            format!("there is no column {requested:?} for --{option}; the columns are {names}"),
        )
    })
}

/// Like [`resolve_column`], for a repeatable option whose values may be comma-separated lists.
pub fn resolve_columns(
    names: &[impl AsRef<str>],
    requested: &[String],
    option: &str,
) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for item in requested {
        let is_name = names.iter().any(|name| name.as_ref() == item);
        for part in item.split(|c| c == ',' && !is_name) {
            columns.push(resolve_column(names, if is_name { part } else { part.trim() }, option)?);
        }
    }
    Ok(columns)
}
