//! The mapping from row indices to line numbers, for messages.

use comite::typing::format_column_name;

use crate::Error;
use crate::error::append_remedy;

/// The first row of a run of consecutive lines.
struct Run {
    row: usize,
    line: u64,
}

/// The line number of each row, run-length encoded.
pub struct RowLocations {
    location_unit: &'static str,
    runs: Vec<Run>,
    row_count: usize,
}

impl RowLocations {
    pub fn new(location_unit: &'static str) -> Self {
        Self { location_unit, runs: Vec::new(), row_count: 0 }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn extend(&mut self, lines: impl IntoIterator<Item = u64>) {
        for line in lines {
            let continues_run = |run: &Run| run.line + (self.row_count - run.row) as u64 == line;
            if !self.runs.last().is_some_and(continues_run) {
                self.runs.push(Run { row: self.row_count, line });
            }
            self.row_count += 1;
        }
    }

    pub fn get_line(&self, row: usize) -> u64 {
        let run = &self.runs[self.runs.partition_point(|run| run.row <= row) - 1];
        run.line + (row - run.row) as u64
    }

    pub fn describe_row(&self, row: usize) -> String {
        format!("{} {}", self.location_unit, self.get_line(row))
    }

    pub fn select(&self, row_indices: &[usize]) -> Self {
        let mut selected = Self::new(self.location_unit);
        selected.extend(row_indices.iter().map(|&row| self.get_line(row)));
        selected
    }

    /// Converts the row index in a type inference error to a location in the file.
    pub fn locate_error(&self, error: comite::Error) -> Error {
        match error {
            comite::Error::InvalidValue { row, column, problem, remedy } => Error::at_location(
                format!("{}, {}", self.describe_row(row), format_column_name(&column)),
                append_remedy(problem, remedy),
            ),
            error => error.into(),
        }
    }
}
