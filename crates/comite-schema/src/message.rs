//! Formatting of rows, columns and values in messages.

use std::fmt::{self, Display};

use comite_runtime::Remedy;

const MAX_QUOTED_CHARS: usize = 40;
const MAX_LIST_ITEMS: usize = 12;

/// An inference decision to report to the user.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Note {
    /// The decision, without the remedy.
    pub message: String,
    /// How the user can override the decision.
    pub remedy: Option<Remedy>,
}

impl Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Formats a row index as a location in the source, such as `line 12`.
pub type RowFormatter<'a> = &'a (dyn Fn(usize) -> String + Sync);

pub(crate) fn format_row_number(row: usize) -> String {
    format!("row {}", row + 1)
}

/// Quotes, escapes and truncates a value.
pub fn quote_value(text: &str) -> String {
    let prefix: String = text.chars().take(MAX_QUOTED_CHARS).collect();
    format!("{prefix:?}{}", if prefix.len() < text.len() { "…" } else { "" })
}

/// Formats `age` as `column age`. A generated name such as `column 3` is unchanged.
pub fn format_column_name(name: &str) -> String {
    format!("column {}", name.trim_prefix("column "))
}

/// Joins the first few items with commas, followed by the count of the remainder.
pub fn format_list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MAX_LIST_ITEMS).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        remaining_count => format!("{} and {remaining_count} more", shown.join(", ")),
    }
}
