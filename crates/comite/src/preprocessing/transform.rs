//! Applies a [`Preprocessor`] to rows.

use std::ops::{AddAssign, Range};

use super::dense_path::DenseTransformer;
use super::numeric::NumericColumn;
use super::one_hot::{CategoricalColumn, OneHotEncoder};
use super::preprocessor::Preprocessor;
use super::scaler::{MAX_TRANSFORMED_VALUE, Scaling};
use crate::data::{SparseRows, Table, Values};
use crate::linalg::{Matrix, Row};
use crate::{Control, Error, Features, Result, parallel};

/// The number of values that one task transforms.
const VALUES_PER_CHUNK: usize = 1 << 15;

/// The number of values that are transformed between two checks for cancellation.
const VALUES_PER_CHECK: usize = 1 << 22;

/// Counts of the input values that were imputed or ignored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MissingAndUnknownCounts {
    /// Missing values. Numeric ones are replaced by the column's imputation value.
    pub missing: usize,
    /// Categorical values that did not occur in training.
    pub unknown: usize,
}

impl AddAssign for MissingAndUnknownCounts {
    fn add_assign(&mut self, other: Self) {
        self.missing += other.missing;
        self.unknown += other.unknown;
    }
}

/// Builds one chunk of the output matrix, row by row.
struct MatrixBuilder<'a> {
    preprocessor: &'a Preprocessor,
    matrix: Matrix,
    counts: MissingAndUnknownCounts,
    dense: Vec<f32>,
    /// Has one extra element, so that an entry can be written before testing it for zero.
    sparse: Vec<(u32, f32)>,
    sparse_len: usize,
    /// The current row's non-zero indicators, which are written last to keep `sparse` sorted.
    indicator_indices: Vec<u32>,
}

impl Preprocessor {
    /// Transforms all rows.
    pub fn transform(&self, features: Features<'_>) -> Result<Matrix> {
        self.transform_range(features, 0..features.row_count()).map(|(matrix, _)| matrix)
    }

    /// [`transform`](Self::transform), until `control` is cancelled.
    pub fn transform_with(&self, features: Features<'_>, control: &Control) -> Result<Matrix> {
        let row_count = features.row_count();
        let step = (VALUES_PER_CHECK / self.estimate_values_per_row(features)).max(64);
        let transform_from = |start: usize| {
            control.check_cancelled()?;
            self.transform_range(features, start..row_count.min(start + step))
        };
        let (mut matrix, _) = transform_from(0)?;
        matrix.reserve(row_count - matrix.row_count());
        for start in (step..row_count).step_by(step) {
            matrix.append(&transform_from(start)?.0);
        }
        Ok(matrix)
    }

    fn estimate_values_per_row(&self, features: Features<'_>) -> usize {
        match features {
            Features::Sparse(_) => self.dense_count + 16,
            _ => self.input_count.max(1),
        }
    }

    /// Transforms a range of rows, and counts its missing and unknown values.
    pub fn transform_range(
        &self,
        features: Features<'_>,
        rows: Range<usize>,
    ) -> Result<(Matrix, MissingAndUnknownCounts)> {
        if features.column_count() != self.input_count {
            let (actual, expected) = (features.column_count(), self.input_count);
            return Err(Error::data(format!(
                "the data has {actual} columns, but the model expects {expected}"
            )));
        }
        let encoders = self.create_encoders(features)?;
        let chunk_size = (VALUES_PER_CHUNK / self.estimate_values_per_row(features)).max(16);
        let is_array = matches!(features, Features::F32(_) | Features::F64(_));
        let dense_path = is_array.then(|| DenseTransformer::new(self, rows.len())).flatten();
        let transform = |rows| self.transform_chunk(features, &encoders, dense_path.as_ref(), rows);
        if rows.len() <= chunk_size || parallel::count_threads() == 1 {
            return transform(rows);
        }
        let starts: Vec<usize> = rows.clone().step_by(chunk_size).collect();
        let (mut matrix, mut counts) =
            (self.create_empty_matrix(), MissingAndUnknownCounts::default());
        matrix.reserve(rows.len());
        // Batching bounds the memory held in chunks.
        for batch in starts.chunks(32) {
            let transform_from =
                |&start: &usize| transform(start..rows.end.min(start + chunk_size));
            for (chunk, chunk_counts) in parallel::try_map(batch, transform_from)? {
                matrix.append(&chunk);
                counts += chunk_counts;
            }
        }
        Ok((matrix, counts))
    }

    fn create_encoders<'a>(&self, features: Features<'a>) -> Result<Vec<OneHotEncoder<'a>>> {
        let create_encoder = |column: &CategoricalColumn| match features {
            Features::Table(table)
                if let Values::Categories(categories) =
                    &table.columns()[column.input_index as usize].values =>
            {
                Ok(OneHotEncoder::new(column, categories))
            }
            _ => Err(create_type_error(features, column.input_index, "categorical")),
        };
        self.categorical_columns.iter().map(create_encoder).collect()
    }

    fn transform_chunk(
        &self,
        features: Features<'_>,
        encoders: &[OneHotEncoder<'_>],
        dense_path: Option<&DenseTransformer>,
        mut rows: Range<usize>,
    ) -> Result<(Matrix, MissingAndUnknownCounts)> {
        let mut builder = MatrixBuilder::new(self, rows.len());
        match (dense_path, features) {
            (Some(dense_path), Features::F32(array)) => {
                dense_path.append_rows(array, rows.clone(), &mut builder.matrix)
            }
            (Some(dense_path), Features::F64(array)) => {
                dense_path.append_rows(array, rows.clone(), &mut builder.matrix)
            }
            _ => {}
        }
        rows.start += builder.matrix.row_count();
        let result = match features {
            Features::F32(array) => {
                builder.append_dense_rows(rows, encoders, |row, column| array[[row, column]].into())
            }
            Features::F64(array) => {
                builder.append_dense_rows(rows, encoders, |row, column| array[[row, column]])
            }
            Features::Sparse(sparse) => builder.append_sparse_rows(rows, sparse),
            Features::Table(table) => {
                let columns = self.get_numeric_values(table)?;
                builder.append_dense_rows(rows, encoders, |row, column| {
                    columns[column].get(row).copied().unwrap_or(0.0)
                })
            }
        };
        match result {
            Err(column) => Err(create_infinity_error(features, column)),
            Ok(()) => Ok((builder.matrix, builder.counts)),
        }
    }

    /// The values of each column; an empty slice for a categorical one.
    fn get_numeric_values<'a>(&self, table: &'a Table) -> Result<Vec<&'a [f64]>> {
        let get_numbers = |values: &'a Values| {
            if let Values::Numbers(numbers) = values { &numbers[..] } else { &[] }
        };
        let columns: Vec<_> =
            table.columns().iter().map(|column| get_numbers(&column.values)).collect();
        match self
            .numeric_columns
            .iter()
            .find(|column| columns[column.input_index as usize].is_empty())
        {
            Some(column) => Err(create_type_error(table.into(), column.input_index, "numeric")),
            None => Ok(columns),
        }
    }
}

impl<'a> MatrixBuilder<'a> {
    fn new(preprocessor: &'a Preprocessor, row_count: usize) -> Self {
        let mut matrix = preprocessor.create_empty_matrix();
        matrix.reserve(row_count);
        let dense = vec![0.0; preprocessor.dense_count];
        Self {
            preprocessor,
            matrix,
            counts: MissingAndUnknownCounts::default(),
            dense,
            sparse: Vec::new(),
            sparse_len: 0,
            indicator_indices: Vec::new(),
        }
    }

    /// The error is the index of a column with an infinite value.
    fn append_dense_rows(
        &mut self,
        rows: Range<usize>,
        encoders: &[OneHotEncoder<'_>],
        get_value: impl Fn(usize, usize) -> f64,
    ) -> Result<(), usize> {
        let Preprocessor { numeric_columns: numbers, input_count, .. } = self.preprocessor;
        let mut used = numbers.iter().map(|column| column.input_index as usize).peekable();
        let unused: Vec<usize> =
            (0..*input_count).filter(|column| used.next_if_eq(column).is_none()).collect();
        self.sparse.resize(2 * numbers.len() + encoders.len() + 1, (0, 0.0));
        for row in rows {
            self.dense.fill(0.0);
            for column in numbers {
                self.write_number(column, get_value(row, column.input_index as usize))?;
            }
            for encoder in encoders {
                self.write_category(encoder, row);
            }
            let unused_norm = unused
                .iter()
                .map(|&column| self.compute_unused_square(column, get_value(row, column)));
            self.finish_row(unused_norm.sum::<Result<f64, usize>>()?);
        }
        Ok(())
    }

    fn append_sparse_rows(&mut self, rows: Range<usize>, sparse: &SparseRows) -> Result<(), usize> {
        let numbers = &self.preprocessor.numeric_columns;
        let unused = self.preprocessor.input_count.saturating_sub(numbers.len());
        let mut zero_row = self.dense.clone();
        for column in numbers
            .iter()
            .filter(|column| (column.output_index as usize) < self.dense.len())
            .take(self.dense.len())
        {
            zero_row[column.output_index as usize] = column.scaler.transform(0.0);
        }
        let find_column = |input_index: u32| {
            // A column's position is less than its input index by at most the unused column count.
            let end = numbers.len().min(input_index as usize + 1);
            let window = &numbers[end.min((input_index as usize).saturating_sub(unused))..end];
            window
                .binary_search_by_key(&input_index, |column| column.input_index)
                .ok()
                .map(|index| &window[index])
        };
        let iter_row_lengths = || rows.clone().map(|row| sparse.row(row).len());
        let entry_count: usize = iter_row_lengths().sum();
        // With more entries than columns, a lookup table is cheaper than a search per entry.
        let lookup_size = if self.preprocessor.input_count < entry_count {
            self.preprocessor.input_count
        } else {
            0
        };
        let lookup: Vec<_> = (0..lookup_size as u32).map(find_column).collect();
        self.sparse.resize(2 * iter_row_lengths().max().unwrap_or(0) + 1, (0, 0.0));
        self.matrix.reserve_sparse(entry_count);
        for row in rows {
            self.dense.copy_from_slice(&zero_row);
            let mut unused_norm = 0.0;
            for (input_index, x) in sparse.row(row) {
                match lookup
                    .get(input_index as usize)
                    .copied()
                    .unwrap_or_else(|| find_column(input_index))
                {
                    Some(column) => self.write_number(column, x)?,
                    None => unused_norm += self.compute_unused_square(input_index as usize, x)?,
                }
            }
            self.finish_row(unused_norm);
        }
        Ok(())
    }

    #[inline(always)]
    fn write_number(&mut self, column: &NumericColumn, x: f64) -> Result<(), usize> {
        if !x.is_finite() {
            if x.is_infinite() {
                return Err(column.input_index as usize);
            }
            self.counts.missing += 1;
            self.indicator_indices.extend(column.indicator_index);
        }
        self.write_output(column.output_index, column.scaler.transform(x));
        Ok(())
    }

    fn write_category(&mut self, encoder: &OneHotEncoder<'_>, row: usize) {
        let missing_code = encoder.outputs.len() - 1;
        let code = missing_code.min(encoder.codes[row] as usize);
        self.counts.missing += usize::from(code == missing_code);
        match encoder.outputs[code] {
            Some(output) => self.write_output(output, 1.0),
            None => self.counts.unknown += usize::from(code != missing_code),
        }
    }

    #[inline(always)]
    fn write_output(&mut self, output: u32, value: f32) {
        if let Some(element) = self.dense.get_mut(output as usize) {
            *element = value;
        } else {
            self.sparse[self.sparse_len] = (output - self.dense.len() as u32, value);
            self.sparse_len += usize::from(value != 0.0);
        }
    }

    /// The contribution to the row's squared norm of a value whose column has no output.
    #[inline(always)]
    fn compute_unused_square(&self, column: usize, x: f64) -> Result<f64, usize> {
        if x.is_infinite() {
            return Err(column);
        }
        let affects_norm = self.preprocessor.scaling == Scaling::None && !x.is_nan();
        Ok(if affects_norm { x.abs().min(MAX_TRANSFORMED_VALUE).powi(2) } else { 0.0 })
    }

    #[inline(always)]
    fn finish_row(&mut self, unused_norm: f64) {
        for offset in 0..self.indicator_indices.len() {
            let value = self.preprocessor.scaling.get_indicator_value();
            self.write_output(self.indicator_indices[offset], value);
        }
        self.indicator_indices.clear();
        let mut row = Row::new(&self.dense, &self.sparse[..self.sparse_len]);
        row.squared_norm += unused_norm as f32;
        self.matrix.push_row(row);
        self.sparse_len = 0;
    }
}

fn create_type_error(features: Features<'_>, column: u32, expected_type: &str) -> Error {
    let name = features.get_column_name(column as usize);
    Error::data(format!("column {name} must be {expected_type}, as it was in training"))
}

/// Creates the error for the first infinite value of `column`.
pub(crate) fn create_infinity_error(features: Features<'_>, column: usize) -> Error {
    let is_infinite = |&row: &usize| match features {
        Features::F32(array) => array[[row, column]].is_infinite(),
        Features::F64(array) => array[[row, column]].is_infinite(),
        Features::Sparse(sparse) => {
            sparse.row(row).any(|(index, x)| index as usize == column && x.is_infinite())
        }
        Features::Table(table) => {
            matches!(&table.columns()[column].values, Values::Numbers(x) if x[row].is_infinite())
        }
    };
    let row = (0..features.row_count()).find(is_infinite).unwrap_or_default();
    Error::InvalidValue {
        row,
        column: features.get_column_name(column),
        problem: "infinity is not supported".into(),
        remedy: None,
    }
}
