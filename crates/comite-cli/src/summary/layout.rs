//! The two layouts of a summary: key-value lists and tables.

use std::fmt::{self, Display};
use std::ops::Range;

use comfy_table::{CellAlignment, Table, presets};

use crate::format::sanitize_text;

#[derive(Default)]
pub struct KeyValueList {
    pub entries: Vec<(&'static str, String)>,
}

pub struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// These are right-aligned.
    pub numeric_columns: Range<usize>,
}

impl KeyValueList {
    pub fn add_entry(&mut self, key: &'static str, value: impl Display) {
        self.entries.push((key, value.to_string()));
    }

    pub fn add_entries(&mut self, key: &'static str, values: impl IntoIterator<Item: Display>) {
        values.into_iter().for_each(|value| self.add_entry(key, value));
    }
}

impl Display for KeyValueList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.entries.iter().map(|(key, _)| key.len()).max().unwrap_or_default();
        let format_line =
            |(key, value): &(_, String)| format!("{key:width$}  {}", sanitize_text(value));
        f.write_str(&Vec::from_iter(self.entries.iter().map(format_line)).join("\n"))
    }
}

impl TextTable {
    /// Creates a table in which all columns but the first are numeric.
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header: Vec<String> = header.into_iter().map(Into::into).collect();
        Self { numeric_columns: 1..header.len(), header, rows: Vec::new() }
    }

    pub fn add_row(&mut self, row: impl IntoIterator<Item = String>) {
        self.rows.push(row.into_iter().collect());
    }
}

impl Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sanitize_row = |row: &Vec<String>| Vec::from_iter(row.iter().map(|s| sanitize_text(s)));
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(sanitize_row(&self.header));
        table.add_rows(self.rows.iter().map(sanitize_row));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.numeric_columns.contains(&index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        f.write_str(&table.trim_fmt())
    }
}
