//! The preprocessed feature matrix that every learner trains on.

use serde::{Deserialize, Serialize};

use crate::check_invariant;
use crate::{Result, parallel};

/// Rows of f32 with a dense part and a sparse part. The dense columns come first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Matrix {
    /// The number of dense columns.
    pub dense_count: usize,
    /// The number of sparse columns.
    pub sparse_count: usize,
    /// The dense values, row-major.
    #[serde(with = "crate::packed")]
    pub dense: Vec<f32>,
    /// The start of each row in `sparse`, then the end of the last.
    #[serde(with = "crate::packed")]
    pub row_offsets: Vec<usize>,
    /// The concatenated [`Row::sparse`] of all rows.
    #[serde(with = "crate::packed")]
    pub sparse: Vec<(u32, f32)>,
    /// The [`Row::squared_norm`] of each row.
    #[serde(with = "crate::packed")]
    pub squared_norms: Vec<f32>,
}

/// One row of a [`Matrix`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row<'a> {
    /// The values of the dense columns.
    pub dense: &'a [f32],
    /// The non-zero (column, value) pairs, sorted by column, counted from the first sparse column.
    pub sparse: &'a [(u32, f32)],
    /// The squared norm. It may include columns that are not stored because no training row had
    /// them.
    pub squared_norm: f32,
}

impl<'a> Row<'a> {
    /// A row with these values; computes its squared norm.
    #[inline(always)]
    pub fn new(dense: &'a [f32], sparse: &'a [(u32, f32)]) -> Self {
        let norm = dot(dense, dense) + sparse.iter().map(|(_, value)| value * value).sum::<f32>();
        Self { dense, sparse, squared_norm: norm }
    }

    /// The stored (column, value) pairs, with columns counted across both parts.
    pub fn iter_values(self) -> impl Iterator<Item = (usize, f32)> + 'a {
        let offset = self.dense.len();
        let sparse =
            self.sparse.iter().map(move |&(column, value)| (offset + column as usize, value));
        self.dense.iter().copied().enumerate().chain(sparse)
    }

    /// The value of `column`, counted across both parts.
    #[inline]
    pub(crate) fn get_value(self, column: u32) -> f32 {
        let Some(offset) = column.checked_sub(self.dense.len() as u32) else {
            return self.dense[column as usize];
        };
        let found = self.sparse.binary_search_by_key(&offset, |&(column, _)| column);
        found.map_or(0.0, |index| self.sparse[index].1)
    }

    /// The offset of the non-zero among `level_count` one-hot columns, or else `level_count`.
    #[inline]
    pub(crate) fn find_level(self, first_column: u32, level_count: usize) -> usize {
        let level = match first_column.checked_sub(self.dense.len() as u32) {
            None => self.dense[first_column as usize..].iter().position(|&value| value != 0.0),
            Some(offset) => {
                let index = self.sparse.partition_point(|&(column, _)| column < offset);
                self.sparse.get(index).map(|&(column, _)| column.wrapping_sub(offset) as usize)
            }
        };
        level.map_or(level_count, |level| level.min(level_count))
    }

    /// The dot product with `weights`, which has an element for each column.
    #[inline(always)]
    pub(crate) fn dot(self, weights: &[f32]) -> f32 {
        let (dense, sparse) = weights.split_at(self.dense.len());
        let sparse_sum: f32 =
            self.sparse.iter().map(|&(column, value)| sparse[column as usize] * value).sum();
        dot(self.dense, dense) + sparse_sum
    }

    /// Adds `factor` times this row to `weights`, which has an element for each column.
    #[inline(always)]
    pub(crate) fn add_to(self, weights: &mut [f32], factor: f32) {
        let (dense, sparse) = weights.split_at_mut(self.dense.len());
        for (weight, value) in dense.iter_mut().zip(self.dense) {
            *weight += factor * value;
        }
        for &(column, value) in self.sparse {
            sparse[column as usize] += factor * value;
        }
    }
}

/// The dot product, with a fixed number of accumulators so that the compiler vectorizes it.
#[inline(always)]
pub(crate) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_remainder), (right, right_remainder)) =
        (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..8 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let remainder: f32 = left_remainder.iter().zip(right_remainder).map(|(a, b)| a * b).sum();
    let [a, b, c, d, e, f, g, h] = sums;
    ((a + e) + (c + g)) + ((b + f) + (d + h)) + remainder
}

impl Matrix {
    /// An empty matrix with `dense_count` dense and `sparse_count` sparse columns.
    pub fn new(dense_count: usize, sparse_count: usize) -> Self {
        let (dense, sparse, squared_norms) = Default::default();
        Self { dense_count, sparse_count, dense, row_offsets: vec![0], sparse, squared_norms }
    }

    /// A matrix with these columns and no rows.
    pub fn clone_empty(&self) -> Self {
        Self::new(self.dense_count, self.sparse_count)
    }

    /// Appends `row`. Panics if it does not have this matrix's number of dense columns.
    #[inline]
    pub fn push_row(&mut self, row: Row<'_>) {
        assert_eq!(row.dense.len(), self.dense_count);
        self.dense.extend_from_slice(row.dense);
        self.sparse.extend_from_slice(row.sparse);
        self.row_offsets.push(self.sparse.len());
        self.squared_norms.push(row.squared_norm);
    }

    /// Appends the row-major `values` to a matrix that has one or more columns, all dense.
    #[inline(always)]
    pub(crate) fn push_dense_rows(&mut self, values: &[f32]) {
        self.dense.extend_from_slice(values);
        for row in values.chunks_exact(self.dense_count) {
            self.squared_norms.push(Row::new(row, &[]).squared_norm);
        }
        self.row_offsets.resize(self.squared_norms.len() + 1, 0);
    }

    /// Appends `vector`, which has an element for each column.
    pub fn push_vector(&mut self, vector: &[f32]) {
        let (dense, sparse) = vector.split_at(self.dense_count);
        let sparse: Vec<_> =
            (0..).zip(sparse.iter().copied()).filter(|&(_, value)| value != 0.0).collect();
        self.push_row(Row::new(dense, &sparse));
    }

    /// Reserves capacity for `row_count` more rows.
    pub(crate) fn reserve(&mut self, row_count: usize) {
        self.dense.reserve(row_count * self.dense_count);
        self.row_offsets.reserve(row_count);
        self.squared_norms.reserve(row_count);
    }

    /// Reserves capacity for `value_count` more sparse values.
    pub(crate) fn reserve_sparse(&mut self, value_count: usize) {
        self.sparse.reserve(if self.sparse_count == 0 { 0 } else { value_count });
    }

    /// Releases unused capacity.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.dense.shrink_to_fit();
        self.sparse.shrink_to_fit();
        self.row_offsets.shrink_to_fit();
        self.squared_norms.shrink_to_fit();
    }

    /// Appends the rows of `other`, which must have the same columns.
    pub fn append(&mut self, other: &Self) {
        let offset = self.sparse.len();
        self.dense.extend_from_slice(&other.dense);
        self.sparse.extend_from_slice(&other.sparse);
        self.row_offsets.extend(other.row_offsets[1..].iter().map(|start| start + offset));
        self.squared_norms.extend_from_slice(&other.squared_norms);
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.squared_norms.len()
    }

    /// The number of columns, dense and sparse.
    pub fn column_count(&self) -> usize {
        self.dense_count + self.sparse_count
    }

    /// The number of dense columns.
    pub fn dense_count(&self) -> usize {
        self.dense_count
    }

    /// The number of sparse columns.
    pub fn sparse_count(&self) -> usize {
        self.sparse_count
    }

    /// The mean number of stored values per row, which determines the cost of a kernel value.
    pub(crate) fn values_per_row(&self) -> usize {
        self.dense_count + self.sparse.len() / self.row_count().max(1)
    }

    /// The row at index `row`.
    #[inline(always)]
    pub fn row(&self, row: usize) -> Row<'_> {
        Row {
            dense: self.dense_row(row),
            sparse: self.sparse_row(row),
            squared_norm: self.squared_norm(row),
        }
    }

    #[inline(always)]
    pub(crate) fn dense_row(&self, row: usize) -> &[f32] {
        &self.dense[row * self.dense_count..][..self.dense_count]
    }

    #[inline(always)]
    pub(crate) fn sparse_row(&self, row: usize) -> &[(u32, f32)] {
        // Not reading `row_offsets` saves a cache miss for each row of dense data.
        if self.sparse.is_empty() {
            &[]
        } else {
            &self.sparse[self.row_offsets[row]..self.row_offsets[row + 1]]
        }
    }

    /// A row's squared norm.
    #[inline(always)]
    pub fn squared_norm(&self, row: usize) -> f32 {
        self.squared_norms[row]
    }

    /// A copy of `rows`, in that order.
    pub fn select_rows(&self, rows: &[u32]) -> Self {
        let mut selected = self.clone_empty();
        selected.reserve(rows.len());
        rows.iter().for_each(|&row| selected.push_row(self.row(row as usize)));
        selected
    }

    /// The sum of the columns' variances.
    pub(crate) fn compute_total_variance(&self) -> f64 {
        let row_count = self.row_count().max(1) as f64;
        let compute_moments = |parity: usize| {
            let (mut sums, mut squares) = (vec![0.0; self.column_count()], 0.0);
            for row in (parity..self.row_count()).step_by(2).map(|row| self.row(row)) {
                row.iter_values().for_each(|(column, value)| sums[column] += f64::from(value));
                squares += f64::from(row.squared_norm);
            }
            (sums, squares)
        };
        let ((even_sums, even_squares), (odd_sums, odd_squares)) =
            parallel::join(|| compute_moments(0), || compute_moments(1));
        let mean_norm: f64 =
            even_sums.iter().zip(&odd_sums).map(|(a, b)| ((a + b) / row_count).powi(2)).sum();
        ((even_squares + odd_squares) / row_count - mean_norm).max(0.0)
    }

    /// Checks a loaded matrix, which must have the columns of `expected`.
    pub(crate) fn validate(&self, expected: &Self) -> Result<()> {
        let row_count = self.row_count();
        check_invariant(
            (self.dense_count, self.sparse_count) == (expected.dense_count, expected.sparse_count)
                && row_count.checked_mul(self.dense_count) == Some(self.dense.len())
                && self.row_offsets.len() == row_count + 1
                && self.row_offsets.is_sorted()
                && self.row_offsets[row_count] == self.sparse.len()
                && self.sparse.iter().all(|&(column, _)| (column as usize) < self.sparse_count),
            "a stored matrix has inconsistent dimensions or column indices",
        )
    }
}
