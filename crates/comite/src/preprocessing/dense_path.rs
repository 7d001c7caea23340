//! A vectorized fast path for the most common input: an array of finite values, scaled linearly
//! into dense columns. Its output is bit-identical to that of the general path.

use std::ops::Range;

use ndarray::{ArrayView2, Axis, s};

use super::preprocessor::Preprocessor;
use super::scaler::{Scaler, Scaling, clip, round_output};
use crate::linalg::Matrix;
use crate::simd;

/// The minimum number of values per vectorized loop, however few columns there are.
const BLOCK_SIZE: usize = 256;

/// The number of values converted to row-major order at a time, small enough to stay in cache.
const TRANSPOSE_BLOCK_SIZE: usize = 1 << 13;

/// Fewer rows do not amortize the setup.
const MIN_ROW_COUNT: usize = 16;

/// The [`Scaler`] of each value in a block of rows, as a struct of arrays.
pub(crate) struct DenseTransformer {
    input_count: usize,
    /// A missing value, or one of greater magnitude, requires the general path.
    max_magnitude: Vec<f64>,
    low: Vec<f64>,
    high: Vec<f64>,
    shift: Vec<f64>,
    factor: Vec<f64>,
    /// The ranges of input columns that have outputs.
    used_ranges: Vec<Range<usize>>,
    /// The trailing outputs, which are 0 in a row with no missing value.
    indicator_count: usize,
}

impl DenseTransformer {
    pub fn new(preprocessor: &Preprocessor, row_count: usize) -> Option<Self> {
        let &Preprocessor {
            input_count,
            dense_count,
            sparse_count,
            scaling,
            numeric_columns: ref columns,
            ..
        } = preprocessor;
        let indicator_count = preprocessor.count_indicators();
        let is_applicable = row_count >= MIN_ROW_COUNT
            && (dense_count.max(1), sparse_count) == (columns.len() + indicator_count, 0)
            && scaling.is_affine()
            && columns.is_sorted_by(|a, b| a.input_index < b.input_index)
            && (0..).zip(columns).all(|(index, column)| column.output_index == index);
        if !is_applicable {
            return None;
        }
        let tile_field = |unused: f64, get_field: fn(&Scaler) -> f64| {
            let mut row = vec![unused; input_count];
            columns
                .iter()
                .for_each(|column| row[column.input_index as usize] = get_field(&column.scaler));
            row.repeat(BLOCK_SIZE.div_ceil(input_count))
        };
        let runs = columns.chunk_by(|a, b| a.input_index + 1 == b.input_index);
        Some(Self {
            input_count,
            indicator_count,
            max_magnitude: tile_field(
                if scaling == Scaling::None { 0.0 } else { f64::MAX },
                |_| f64::MAX,
            ),
            low: tile_field(0.0, |scaler| scaler.low),
            high: tile_field(0.0, |scaler| scaler.high),
            shift: tile_field(0.0, |scaler| scaler.shift),
            factor: tile_field(0.0, |scaler| scaler.factor),
            used_ranges: runs
                .map(|run| (run[0].input_index as usize, run.len()))
                .map(|(start, len)| start..start + len)
                .collect(),
        })
    }

    /// Appends a prefix of `rows` to `matrix`, stopping at a block that requires the general path.
    pub fn append_rows<T: Copy + Into<f64>>(
        &self,
        array: ArrayView2<'_, T>,
        rows: Range<usize>,
        matrix: &mut Matrix,
    ) {
        let rows = array.slice_move(s![rows, ..]);
        // Data frames are column-major.
        for rows in
            rows.axis_chunks_iter(Axis(0), TRANSPOSE_BLOCK_SIZE.div_ceil(self.input_count).max(8))
        {
            let rows = rows.as_standard_layout();
            if !self.try_append_values(rows.as_slice().unwrap_or_default(), matrix) {
                break;
            }
        }
    }

    /// Returns whether all `values` were appended.
    fn try_append_values<T: Copy + Into<f64>>(&self, values: &[T], matrix: &mut Matrix) -> bool {
        let (mut scaled, mut compacted) = (vec![0.0; self.low.len()], Vec::new());
        simd::run_vectorized(
            #[inline(always)]
            || {
                for block in values.chunks(scaled.len()) {
                    let scaled = &mut scaled[..block.len()];
                    if !self.scale_block(block, scaled) {
                        return false;
                    }
                    if matrix.column_count() == self.input_count && self.indicator_count == 0 {
                        matrix.push_dense_rows(scaled);
                        continue;
                    }
                    compacted.clear();
                    for row in scaled.chunks(self.input_count) {
                        self.used_ranges
                            .iter()
                            .for_each(|run| compacted.extend_from_slice(&row[run.clone()]));
                        compacted.resize(compacted.len() + self.indicator_count, 0.0);
                    }
                    matrix.push_dense_rows(&compacted);
                }
                true
            },
        )
    }

    /// Returns whether all `values` are within `max_magnitude`.
    #[inline(always)]
    fn scale_block<T: Copy + Into<f64>>(&self, values: &[T], scaled: &mut [f32]) -> bool {
        let count = values.len();
        let (max_magnitude, low, high) =
            (&self.max_magnitude[..count], &self.low[..count], &self.high[..count]);
        let (shift, factor, scaled) =
            (&self.shift[..count], &self.factor[..count], &mut scaled[..count]);
        let mut is_in_range = true;
        for index in 0..count {
            let x: f64 = values[index].into();
            let (low, high, shift, factor) = (low[index], high[index], shift[index], factor[index]);
            scaled[index] = round_output((clip(x, low, high) - shift) * factor);
            is_in_range &= x.abs() <= max_magnitude[index];
        }
        is_in_range
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, ShapeBuilder};
    use rand::RngExt;

    use super::super::transform::MissingAndUnknownCounts;
    use super::*;
    use crate::{Error, random};

    #[test]
    fn test_dense_path_matches_general_path() {
        let mut generator = random::create_generator(0);
        for case in 0..60 {
            let (row_count, column_count) =
                (generator.random_range(40..400), generator.random_range(3..40));
            let shape = (row_count, column_count);
            let mut values = Array2::from_shape_fn(shape, |_| generator.random_range(-9.0..9.0));
            if case % 2 == 0 {
                values.column_mut(1).fill(0.0);
            }
            let scaling = [Scaling::Standard, Scaling::Range, Scaling::None][case % 3];
            let preprocessor = Preprocessor::fit(values.view().into(), scaling, true).unwrap();
            assert!(DenseTransformer::new(&preprocessor, row_count).is_some());

            let special_value = [f64::NAN, 1e300, -7.0, f64::INFINITY, 0.0][case % 5];
            values[[generator.random_range(0..row_count), generator.random_range(0..3)]] =
                special_value;
            let mut column_major = Array2::zeros(shape.f());
            column_major.assign(&values);
            let transform = |values: &Array2<f64>| {
                preprocessor
                    .transform_range(values.view().into(), 3..row_count)
                    .map_err(|e| e.to_string())
            };
            // Single rows take the general path.
            let transform_each_row = || {
                let mut stacked = preprocessor.create_empty_matrix();
                let mut total_counts = MissingAndUnknownCounts::default();
                for row in 3..row_count {
                    let (matrix, counts) =
                        preprocessor.transform_range(values.view().into(), row..row + 1)?;
                    stacked.append(&matrix);
                    total_counts += counts;
                }
                Ok((stacked, total_counts))
            };
            let expected = transform_each_row().map_err(|error: Error| error.to_string());
            assert_eq!(
                [transform(&values), transform(&column_major)],
                [expected.clone(), expected],
                "case {case}"
            );
        }
    }
}
