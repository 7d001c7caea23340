//! Sparse storage for the non-empty cells of a worksheet.

use std::borrow::Cow;

use calamine::{Data, Dimensions, ExcelDateTime, ExcelDateTimeType};
use comite::typing::format_date;

use super::number_format::format_padded_code;
use super::sheet_metadata::SheetMetadata;
use crate::{Result, limits};

#[derive(Clone)]
pub enum Cell {
    Number(f64),
    Date(f64),
    Text(Box<str>),
    Code(Box<PaddedCode>),
    /// A formula with no stored result.
    Uncalculated,
}

/// An integer whose number format pads it with zeros.
#[derive(Clone)]
pub struct PaddedCode {
    pub number: f64,
    pub text: String,
}

impl Cell {
    fn new(value: Data, format_code: &str) -> Option<Self> {
        Some(match value {
            Data::Float(number) if let Some(text) = format_padded_code(number, format_code) => {
                Self::Code(PaddedCode { number, text }.into())
            }
            Data::Empty => return None,
            Data::Int(number) => Self::Number(number as f64),
            Data::Float(number) => Self::Number(number),
            Data::DateTime(date) if date.is_duration() => Self::Number(date.as_f64()),
            Data::DateTime(date) => Self::Date(convert_to_serial_days(date)),
            Data::Error(_) => Self::Text("#N/A".into()),
            Data::String(text) if text.trim().is_empty() => return None,
            Data::String(text) => Self::Text(text.into()),
            other => Self::Text(other.to_string().into()),
        })
    }

    pub fn format_value(&self) -> Cow<'_, str> {
        match self {
            Self::Number(number) => number.to_string().into(),
            Self::Date(date) => format_date(*date).into(),
            Self::Text(text) => text.trim_ascii().into(),
            Self::Code(code) => code.number.to_string().into(),
            Self::Uncalculated => "#N/A".into(),
        }
    }
}

/// Converts a date to the 1900 date system; old Mac workbooks use the 1904 system.
fn convert_to_serial_days(date: ExcelDateTime) -> f64 {
    let serial = date.as_f64();
    let uses_1904_system = date == ExcelDateTime::new(serial, ExcelDateTimeType::DateTime, true);
    if uses_1904_system && serial >= 1.0 { serial + 1462.0 } else { serial }
}

/// Zero-based; ordered by row, then by column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    row: u32,
    column: u32,
}

struct Entry {
    position: Position,
    cell: Cell,
}

pub struct GridRow<'a> {
    /// The one-based row number in the sheet.
    pub number: u64,
    /// The cells up to the last non-empty one.
    pub cells: Vec<Option<&'a Cell>>,
}

pub struct Grid {
    entries: Vec<Entry>,
    /// The index in `entries` of each non-empty row's first cell.
    row_starts: Vec<usize>,
    /// The index in the sheet of the table's first column.
    pub first_column: u32,
    file_bytes: u64,
    expanded_bytes: u64,
}

impl Grid {
    pub fn new(file_bytes: u64) -> Self {
        Self {
            entries: Vec::new(),
            row_starts: Vec::new(),
            first_column: 0,
            file_bytes,
            expanded_bytes: 0,
        }
    }

    pub fn add_cell(
        &mut self,
        (row, column): (u32, u32),
        value: Data,
        format_code: &str,
    ) -> Result<()> {
        Cell::new(value, format_code)
            .map_or(Ok(()), |cell| self.push(Position { row, column }, cell))
    }

    fn push(&mut self, position: Position, cell: Cell) -> Result<()> {
        let text_bytes = if let Cell::Text(text) = &cell { text.len() } else { 0 };
        if text_bytes > limits::MAX_VALUE_BYTES {
            return Err(limits::create_value_size_error(format!(
                "row {}",
                u64::from(position.row) + 1
            )));
        }
        // Shared strings are stored once in the file, so their copies count as expansion.
        self.expanded_bytes += 8 + text_bytes as u64;
        self.entries.push(Entry { position, cell });
        limits::check_column_count(position.column as usize)?;
        limits::check_expansion(self.file_bytes, self.expanded_bytes)
    }

    /// Copies each merged cell, which is stored only in its top row, to every row that it spans.
    fn fill_merged_cells(&mut self, merged_ranges: &[Dimensions]) -> Result<()> {
        let stored_count = self.entries.len();
        let mut rows: Vec<u32> = self.entries.iter().map(|entry| entry.position.row).collect();
        rows.dedup();
        for &Dimensions { start: (top, column), end: (bottom, _) } in merged_ranges {
            let Ok(index) = self.entries[..stored_count]
                .binary_search_by_key(&Position { row: top, column }, |entry| entry.position)
            else {
                continue;
            };
            let rows_below = &rows[rows.partition_point(|&row| row <= top)..];
            for &row in rows_below.iter().take_while(|&&row| row <= bottom) {
                self.push(Position { row, column }, self.entries[index].cell.clone())?;
            }
        }
        self.entries.sort_by_key(|entry| entry.position);
        self.entries.dedup_by_key(|entry| entry.position);
        Ok(())
    }

    pub fn finish(mut self, metadata: &SheetMetadata) -> Result<Self> {
        for &(row, column) in &metadata.uncalculated_cells {
            self.push(Position { row, column }, Cell::Uncalculated)?;
        }
        // An uncalculated formula replaces the placeholder that is stored as its result.
        self.entries
            .sort_by_key(|entry| (entry.position, !matches!(entry.cell, Cell::Uncalculated)));
        self.entries.dedup_by_key(|entry| entry.position);
        self.fill_merged_cells(&metadata.merged_ranges)?;
        let get_row_index = |index: usize| self.entries[index].position.row;
        self.row_starts = (0..self.entries.len())
            .filter(|&index| index == 0 || get_row_index(index) != get_row_index(index - 1))
            .collect();
        let columns = self.entries.iter().map(|entry| entry.position.column);
        self.first_column = columns.clone().min().unwrap_or(0);
        let column_count = u64::from(columns.max().unwrap_or(0) - self.first_column);
        limits::check_expansion(self.file_bytes, column_count * self.row_starts.len() as u64)?;
        Ok(self)
    }

    /// The number of non-empty cells.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The number of non-empty rows.
    pub fn row_count(&self) -> usize {
        self.row_starts.len()
    }

    /// Returns the non-empty row with index `row`.
    pub fn get_row(&self, row: usize) -> GridRow<'_> {
        let entries = &self.entries
            [self.row_starts[row]..*self.row_starts.get(row + 1).unwrap_or(&self.len())];
        let mut cells = Vec::with_capacity(entries.len());
        for Entry { position, cell } in entries {
            cells.resize((position.column - self.first_column) as usize, None);
            cells.push(Some(cell));
        }
        GridRow { number: u64::from(entries[0].position.row) + 1, cells }
    }
}
