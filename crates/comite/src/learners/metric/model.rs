//! A learned metric, as a transform of the preprocessed rows.

use serde::{Deserialize, Serialize};

use crate::learners::boosted_trees::LevelEncoding;
use crate::linalg::Matrix;
use crate::{Control, Result, check_invariant, parallel};

const CHUNK_ROWS: usize = 1024;

/// Maps preprocessed rows to dense ones, between which Euclidean distance is the learned metric.
/// The outputs are the `warps`, then the `encodings`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LearnedMetric {
    /// Functions of one column each.
    pub warps: Vec<ColumnWarp>,
    /// Functions of one categorical column's level each.
    pub encodings: Vec<LevelEncoding>,
}

/// A monotone piecewise-linear function of one column, constant beyond its outer knots.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnWarp {
    /// The preprocessed column.
    pub column_index: u32,
    /// At least two, strictly increasing.
    pub knots: Vec<f32>,
    /// The output at each knot.
    pub values: Vec<f32>,
}

impl ColumnWarp {
    #[inline]
    pub(super) fn interpolate(&self, input: f32) -> f32 {
        let Self { knots, values, .. } = self;
        let upper = knots[1..knots.len() - 1].partition_point(|&knot| knot < input) + 1;
        let fraction = (input - knots[upper - 1]) / (knots[upper] - knots[upper - 1]);
        values[upper - 1] + fraction.clamp(0.0, 1.0) * (values[upper] - values[upper - 1])
    }
}

impl LearnedMetric {
    /// The number of outputs.
    pub fn output_count(&self) -> usize {
        self.warps.len() + self.encodings.len()
    }

    pub(crate) fn transform(&self, matrix: &Matrix, control: &Control) -> Result<Matrix> {
        self.transform_with(matrix, control, |index, row| {
            let LevelEncoding { first_output_index, values } = &self.encodings[index];
            values[matrix.row(row).find_level(*first_output_index, values.len() - 1)]
        })
    }

    /// `encode` gives the value of an encoding for a row, in training its cross-fitted one.
    pub(super) fn transform_with(
        &self,
        matrix: &Matrix,
        control: &Control,
        encode: impl Fn(usize, usize) -> f32 + Sync,
    ) -> Result<Matrix> {
        let row_count = matrix.row_count();
        let mut output = Matrix::new(self.output_count(), 0);
        output.reserve(row_count);
        let starts: Vec<usize> = (0..row_count).step_by(CHUNK_ROWS).collect();
        // In batches, so that the output is never held twice.
        for starts in starts.chunks(64) {
            control.check_cancelled()?;
            let chunks = parallel::map(starts, |&start| {
                let mut values = Vec::with_capacity(CHUNK_ROWS * self.output_count());
                for index in start..row_count.min(start + CHUNK_ROWS) {
                    let row = matrix.row(index);
                    let get_input = |warp: &ColumnWarp| row.get_value(warp.column_index);
                    values.extend(self.warps.iter().map(|warp| warp.interpolate(get_input(warp))));
                    values
                        .extend((0..self.encodings.len()).map(|encoding| encode(encoding, index)));
                }
                values
            });
            chunks.iter().for_each(|values| output.push_dense_rows(values));
        }
        Ok(output)
    }

    /// Checks a loaded metric against the number of preprocessed columns.
    pub(crate) fn validate(&self, column_count: usize) -> Result<()> {
        let is_valid_warp = |ColumnWarp { column_index, knots, values }: &ColumnWarp| {
            (*column_index as usize) < column_count
                && knots.len() >= 2
                && knots.len() == values.len()
                && knots.is_sorted_by(|a, b| a < b)
        };
        let is_valid_encoding = |encoding: &LevelEncoding| {
            (2..=(column_count + 1).saturating_sub(encoding.first_output_index as usize))
                .contains(&encoding.values.len())
        };
        check_invariant(
            self.output_count() > 0
                && self.warps.iter().all(is_valid_warp)
                && self.encodings.iter().all(is_valid_encoding),
            "the learned metric has no columns, unsorted knots, or a column index out of range",
        )
    }
}
