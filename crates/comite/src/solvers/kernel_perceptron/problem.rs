//! The input of the solvers: a binary problem, and the configuration of each run.

use std::sync::Arc;

use super::kernel_cache::DotProducts;
use crate::data::gather_values;
use crate::kernel::{Kernel, check_kernel_overflow};
use crate::linalg::Matrix;
use crate::random;
use crate::split::Folds;
use crate::training::TrainingSet;
use crate::{Control, Result};

/// Up to this many rows, every computed kernel row is cached (at most 26 MB).
const MAX_CACHED_ROWS: usize = 2560;

/// Packing all rows at once takes memory for each sparse column, so their count is bounded too.
const MAX_CACHED_SPARSE_COLUMNS: usize = 1 << 14;

/// With this many values per row, a dot product costs more to compute than to load.
const MIN_VALUES_TO_CACHE_PRODUCTS: usize = 16;

/// A binary classification problem whose rows are already shuffled.
#[derive(Debug, Clone)]
pub(crate) struct BinaryProblem<'a> {
    pub matrix: &'a Matrix,
    /// Indexed like `matrix`.
    pub folds: &'a Folds,
    /// Rows of `matrix`. The fields below and a [`Member`](super::Member)'s vectors are in this
    /// order.
    pub row_indices: Vec<u32>,
    /// ±1
    pub signs: Vec<f32>,
    pub weights: Vec<f32>,
    /// See [`cache_products`](Self::cache_products).
    pub products: Option<Arc<DotProducts>>,
}

/// One perceptron to train.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RunConfig {
    pub softness: f32,
    pub margin: f32,
    /// The fold whose training rows it uses; all rows if `None`.
    pub fold: Option<usize>,
    pub max_epochs: usize,
    pub seed: u64,
}

impl<'a> BinaryProblem<'a> {
    /// The problem of separating the rows `positives` from the rows `negatives`.
    pub fn new(
        training_set: &'a TrainingSet,
        negatives: &[u32],
        positives: &[u32],
        seed: u64,
    ) -> Self {
        let TrainingSet { matrix, labels, weights, folds, .. } = training_set;
        let row_indices = random::shuffle_items(negatives.iter().chain(positives).copied(), seed);
        let positive_class = labels[positives[0] as usize];
        let get_sign = |&row: &u32| if labels[row as usize] == positive_class { 1.0 } else { -1.0 };
        let signs = row_indices.iter().map(get_sign).collect();
        let weights = gather_values(weights, &row_indices);
        Self { matrix, folds, row_indices, signs, weights, products: None }
    }

    pub fn row_count(&self) -> usize {
        self.row_indices.len()
    }

    /// The sign at `index`, or NaN if `fold` does not train on that row. NaN never compares as a
    /// margin violation.
    #[inline]
    pub fn get_sign(&self, index: usize, fold: Option<usize>) -> f32 {
        let is_training_row = fold
            .is_none_or(|fold| self.folds.is_training_row(fold, self.row_indices[index] as usize));
        if is_training_row { self.signs[index] } else { f32::NAN }
    }

    /// [`get_sign`](Self::get_sign) for every row.
    pub fn get_fold_signs(&self, fold: Option<usize>) -> Vec<f32> {
        (0..self.row_count()).map(|index| self.get_sign(index, fold)).collect()
    }

    /// κ, the mean k(x, x), which scales the softness and the step size.
    pub(super) fn compute_mean_diagonal(&self, kernel: &Kernel) -> Result<f32> {
        let diagonal = self
            .row_indices
            .iter()
            .map(|&row| kernel.compute_diagonal(self.matrix.squared_norm(row as usize)));
        check_kernel_overflow(diagonal.clone())?;
        let mean = (diagonal.sum::<f64>() / self.row_count() as f64) as f32;
        Ok(if mean.is_normal() { mean } else { 1.0 })
    }

    pub(super) fn fits_kernel_cache(&self) -> bool {
        self.row_count() <= MAX_CACHED_ROWS
            && self.matrix.sparse_count() <= MAX_CACHED_SPARSE_COLUMNS
    }

    /// Precomputes all dot products, if that is faster when most rows violate the margin. They are
    /// valid for every kernel, and change no result.
    pub fn cache_products(&mut self, control: &Control) -> Result<()> {
        if self.products.is_none()
            && self.fits_kernel_cache()
            && self.matrix.values_per_row() >= MIN_VALUES_TO_CACHE_PRODUCTS
        {
            self.products =
                Some(Arc::new(DotProducts::new(self.matrix, &self.row_indices, control)?));
        }
        Ok(())
    }
}
