//! Evidence that a row is a header, from comparing each field with the values below it.

use comite::typing::{Schema, is_missing, is_missing_number};
use foldhash::HashSet;

use super::sample::{SampleRow, parse_numeric};
use crate::column_names::is_target_name;

const MAX_COMPARED_ROWS: usize = 100;
/// Half are taken from the end of the row, where the target usually is.
const MAX_COMPARED_COLUMNS: usize = 200;

#[derive(Debug, Default)]
pub struct HeaderEvidence {
    string_above_number_count: usize,
    /// Strings that do not recur, above a low-cardinality column.
    unique_string_count: usize,
    /// Fields that recur in their column, or are categories in the model's schema.
    recurring_count: usize,
    /// Tokens for a missing value, such as `?` or `unknown`.
    missing_count: usize,
    numbers: Vec<f64>,
    has_target_name: bool,
}

impl HeaderEvidence {
    pub fn collect(
        row: &SampleRow,
        following_rows: &[SampleRow],
        model_schema: Option<&Schema>,
    ) -> Self {
        let mut following_rows: Vec<&SampleRow> =
            following_rows.iter().take(MAX_COMPARED_ROWS).collect();
        // Concatenated files repeat their header.
        if row.cannot_be_data(&following_rows) {
            following_rows.retain(|next| next.fields != row.fields);
        }
        // R's header omits the row names, so its fields align from the right.
        let column_offset = usize::from(
            following_rows.iter().all(|next| next.fields.len() == row.fields.len() + 1),
        );
        let mut result = Self::default();
        let is_compared = |&(index, _): &(usize, _)| {
            index.min(row.fields.len() - index) < MAX_COMPARED_COLUMNS / 2
        };
        for (index, field) in row.fields.iter().enumerate().filter(is_compared) {
            let column =
                following_rows.iter().filter_map(|next| next.fields.get(index + column_offset));
            let column = column.map(|field| field.trim()).filter(|field| !is_missing(field));
            result.add_field(field.trim(), column, model_schema);
        }
        result
    }

    fn add_field<'a>(
        &mut self,
        field: &str,
        column: impl Iterator<Item = &'a str> + Clone,
        model_schema: Option<&Schema>,
    ) {
        if is_missing(field) {
            self.missing_count += usize::from(!field.is_empty());
            return;
        }
        if let Some(number) = parse_numeric(field) {
            return self.numbers.push(number);
        }
        if column.clone().any(|other| other.eq_ignore_ascii_case(field))
            || is_known_category(model_schema, field)
        {
            self.recurring_count += 1;
            return;
        }
        if is_missing_number(field) {
            self.missing_count += 1;
            return;
        }
        self.has_target_name |= is_target_name(field);
        let first_values = column.clone().take(10);
        if first_values.clone().filter_map(parse_numeric).count() * 4 > first_values.count() * 3 {
            self.string_above_number_count += 1;
        } else if column.clone().collect::<HashSet<_>>().len() * 2 < column.count() {
            self.unique_string_count += 1;
        }
    }

    fn compute_header_score(&self) -> usize {
        2 * self.string_above_number_count
            + self.unique_string_count
            + 2 * usize::from(self.has_target_name)
    }

    pub fn is_header(&self) -> bool {
        let data_score = self.recurring_count + self.numbers.len();
        (data_score == 0 && self.missing_count == 0)
            || self.compute_header_score() > data_score
            || (self.recurring_count == 0 && self.has_numeric_names())
    }

    /// Whether there is evidence for a header, not only an absence of evidence against one.
    pub fn has_positive_evidence(&self) -> bool {
        self.compute_header_score() > 0
    }

    /// Whether the row differs from the data in type or has a target's name, as no data row would.
    pub fn is_conclusive(&self) -> bool {
        self.string_above_number_count > 0 || self.has_target_name
    }

    /// Detects numeric column names: years, wavelengths, and pandas' default 0, 1, 2.
    fn has_numeric_names(&self) -> bool {
        let numbers = &self.numbers;
        let mut prefix = numbers.iter().take(MAX_COMPARED_COLUMNS / 4).zip(0..);
        let is_range_index = prefix.all(|(&number, index)| number == f64::from(index));
        let is_monotonic = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        let are_years = numbers.iter().all(|year| year.is_nan() || (1900.0..2100.0).contains(year));
        let is_evenly_spaced = numbers.array_windows().all(|[a, b, c]| b - a == c - b);
        match self.compute_header_score() {
            0 => is_range_index && numbers.len() >= 4,
            1 if is_range_index || (is_monotonic && are_years) => numbers.len() >= 2,
            1 => is_monotonic && numbers.len() >= if is_evenly_spaced { 3 } else { 6 },
            _ => {
                self.has_target_name
                    || is_range_index
                    || are_years
                    || (is_monotonic && numbers.len() >= 3)
            }
        }
    }

    /// Whether no field is a number or a value that recurs in its column.
    pub fn has_no_data_values(&self) -> bool {
        self.numbers.is_empty() && self.recurring_count == 0
    }

    /// Whether a row below the header contains units or annotations, and no data values.
    pub fn is_annotation_row(&self) -> bool {
        self.string_above_number_count > 0 && self.has_no_data_values()
    }
}

pub fn is_known_category(model_schema: Option<&Schema>, field: &str) -> bool {
    let mut columns = model_schema.into_iter().flat_map(|schema| &schema.columns);
    columns.any(|column| column.levels.binary_search_by(|level| (**level).cmp(field)).is_ok())
}
