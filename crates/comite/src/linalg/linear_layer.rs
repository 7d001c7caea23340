//! An affine map: a layer of the MLP, or the hyperplanes of a linear model.

use super::matrix::Matrix;
use super::matrix_product::{LANES, LaneGroup, LeftOperand, add_product, add_scaled};
use crate::simd;

/// A row of weights for each input, then a row of biases. Padding is 0.
#[derive(Debug, Clone, PartialEq)]
pub struct LinearLayer {
    /// The number of inputs.
    pub input_count: usize,
    /// The number of outputs.
    pub output_count: usize,
    /// The length of a row: the output count padded to whole vectors, or 1 for a single hyperplane.
    pub stride: usize,
    /// The weights and biases, row-major.
    pub values: Vec<LaneGroup>,
}

impl LinearLayer {
    /// A layer whose weights and biases are all 0.
    pub fn zeros(input_count: usize, output_count: usize) -> Self {
        Self::with_stride(input_count, output_count, output_count.next_multiple_of(LANES))
    }

    fn with_stride(input_count: usize, output_count: usize, stride: usize) -> Self {
        let values = vec![LaneGroup::ZERO; ((input_count + 1) * stride).div_ceil(LANES)];
        Self { input_count, output_count, stride, values }
    }

    /// From each output's weights, with its bias last. Only for [`Self::compute_tile_scores`].
    pub fn from_hyperplanes(hyperplanes: &[Vec<f32>]) -> Self {
        let stride =
            if hyperplanes.len() == 1 { 1 } else { hyperplanes.len().next_multiple_of(LANES) };
        let mut layer = Self::with_stride(hyperplanes[0].len() - 1, hyperplanes.len(), stride);
        for (output, hyperplane) in hyperplanes.iter().enumerate() {
            hyperplane
                .iter()
                .enumerate()
                .for_each(|(input, &value)| *layer.get_weight_mut(input, output) = value);
        }
        layer
    }

    /// A layer whose input i has the weights of input `sources[i]`, or zeros if that is `None`.
    pub(crate) fn select_inputs(&self, sources: &[Option<u32>]) -> Self {
        let mut layer = Self::with_stride(sources.len(), self.output_count, self.stride);
        let values = LaneGroup::flatten(&self.values);
        let rows = LaneGroup::flatten_mut(&mut layer.values).chunks_mut(self.stride);
        for (row, source) in rows.zip(sources.iter().chain(&[Some(self.input_count as u32)])) {
            if let &Some(source) = source {
                row.copy_from_slice(&values[source as usize * self.stride..][..self.stride]);
            }
        }
        layer
    }

    /// The number of stored values, including padding and biases.
    pub(crate) fn weight_count(&self) -> usize {
        self.values.len() * LANES
    }

    /// An output's weights, then its bias.
    pub fn iter_hyperplane(&self, output: usize) -> impl Iterator<Item = f32> {
        let values = LaneGroup::flatten(&self.values)[output..].iter();
        values.step_by(self.stride).take(self.input_count + 1).copied()
    }

    /// One weight; input `input_count` is the bias.
    pub fn get_weight_mut(&mut self, input: usize, output: usize) -> &mut f32 {
        &mut LaneGroup::flatten_mut(&mut self.values)[input * self.stride + output]
    }

    /// The number of [`LaneGroup`]s in a row; 0 for a single hyperplane.
    pub(crate) fn groups_per_row(&self) -> usize {
        self.stride / LANES
    }

    /// Whether a loaded layer has these dimensions, and storage that matches them.
    pub fn has_shape(&self, input_count: usize, output_count: usize) -> bool {
        let is_padded = output_count.checked_next_multiple_of(LANES) == Some(self.stride);
        let size =
            input_count.checked_add(1).and_then(|row_count| row_count.checked_mul(self.stride));
        (self.input_count, self.output_count) == (input_count, output_count)
            && output_count > 0
            && (is_padded || (output_count, self.stride) == (1, 1))
            && size.map(|size| size.div_ceil(LANES)) == Some(self.values.len())
    }

    /// Sets `out` to the outputs of `row_count` rows of `input`, which holds the first
    /// `input_count` inputs.
    pub(crate) fn apply(
        &self,
        input: LeftOperand<'_>,
        input_count: usize,
        row_count: usize,
        out: &mut Vec<LaneGroup>,
    ) {
        let group_count = self.groups_per_row();
        out.clear();
        (0..row_count)
            .for_each(|_| out.extend_from_slice(&self.values[self.input_count * group_count..]));
        add_product(input, &self.values[..input_count * group_count], group_count, out);
    }

    /// Sets `out` to the outputs of `rows`, and `dense` to their concatenated dense parts.
    pub(crate) fn apply_to_rows(
        &self,
        (matrix, rows): (&Matrix, &[u32]),
        dense: &mut Vec<f32>,
        out: &mut Vec<LaneGroup>,
    ) {
        dense.clear();
        rows.iter().for_each(|&row| dense.extend_from_slice(matrix.row(row as usize).dense));
        let (stride, group_count) = (matrix.dense_count(), self.groups_per_row());
        self.apply(
            LeftOperand { values: dense, stride, transposed: false },
            stride,
            rows.len(),
            out,
        );
        if matrix.sparse_count() == 0 {
            return;
        }
        let sparse_weights = &self.values[stride * group_count..];
        simd::run_vectorized(
            #[inline(always)]
            || {
                for (&row, sums) in rows.iter().zip(out.chunks_exact_mut(group_count)) {
                    for &(column, value) in matrix.row(row as usize).sparse {
                        add_scaled(
                            sums,
                            &sparse_weights[column as usize * group_count..][..group_count],
                            value,
                        );
                    }
                }
            },
        );
    }

    /// Fills the row-major `scores` with `output_count` scores for each of `rows`.
    pub(crate) fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        if self.stride == 1 {
            let (weights, bias) = LaneGroup::flatten(&self.values).split_at(self.input_count);
            for (score, &row) in scores.iter_mut().zip(rows) {
                *score = (matrix.row(row as usize).dot(weights) + bias[0]).into();
            }
            return;
        }
        let (mut dense, mut out) = (Vec::with_capacity(rows.len() * matrix.dense_count()), vec![]);
        self.apply_to_rows((matrix, rows), &mut dense, &mut out);
        self.copy_without_padding(&out, scores);
    }

    /// Copies this layer's results without their padding.
    pub(crate) fn copy_without_padding(&self, results: &[LaneGroup], scores: &mut [f64]) {
        let rows = LaneGroup::flatten(results).chunks(self.stride);
        for (scores, row) in scores.chunks_mut(self.output_count).zip(rows) {
            scores.iter_mut().zip(row).for_each(|(score, &value)| *score = value.into());
        }
    }
}
