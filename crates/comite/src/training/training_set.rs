//! Preprocessed rows with their labels, weights and folds: what every learner trains on.

use super::class_weighting::sum_class_weights;
use super::validated_data::ValidatedData;
use crate::data::gather_values;
use crate::linalg::Matrix;
use crate::split::Folds;

/// Preprocessed training rows. In a fold, a partition or a batch, a class may have no rows.
#[derive(Debug, Clone)]
pub(crate) struct TrainingSet {
    pub matrix: Matrix,
    /// If a transform was learned from labels, the rows under each fold's own; otherwise empty.
    pub fold_matrices: Vec<Matrix>,
    pub labels: Vec<u32>,
    /// Sample weight times class weight, scaled to mean 1 over the whole data set.
    pub weights: Vec<f32>,
    /// Restores the caller's scale of `weights`; see [`get_weight`](Self::get_weight).
    pub weight_scale: f64,
    /// The factor that each class contributes to `weights`.
    pub class_weights: Vec<f64>,
    /// Each row's index in the caller's data.
    pub source_indices: Vec<usize>,
    pub class_count: usize,
    pub folds: Folds,
}

impl TrainingSet {
    /// `matrix` holds the preprocessed rows of `data`.
    pub fn new(matrix: Matrix, data: &ValidatedData<'_>, folds: Folds) -> Self {
        // The mean has a rounding error, which would show in an SVM coefficient at its bound C.
        let is_unweighted = (data.mean_weight - 1.0).abs() < 1e-9
            && data.weights.iter().all(|&weight| weight == 1.0);
        Self {
            matrix,
            fold_matrices: Vec::new(),
            labels: data.labels.clone(),
            weights: data.weights.clone(),
            weight_scale: if is_unweighted { 1.0 } else { data.mean_weight },
            class_weights: data.class_weights.clone(),
            source_indices: data.source_indices.clone(),
            class_count: data.class_count(),
            folds,
        }
    }

    /// Rows of weight 1, with no folds.
    pub fn from_labels(matrix: Matrix, labels: Vec<u32>, class_count: usize) -> Self {
        let row_count = labels.len();
        Self {
            matrix,
            fold_matrices: Vec::new(),
            labels,
            weights: vec![1.0; row_count],
            weight_scale: 1.0,
            class_weights: vec![1.0; class_count],
            source_indices: (0..row_count).collect(),
            class_count,
            folds: Folds::none(row_count),
        }
    }

    pub fn row_count(&self) -> usize {
        self.labels.len()
    }

    pub fn list_row_indices(&self) -> Vec<u32> {
        (0..self.row_count() as u32).collect()
    }

    /// A row's weight on the caller's scale, which C and the penalties are relative to.
    #[inline]
    pub fn get_weight(&self, row: usize) -> f64 {
        f64::from(self.weights[row]) * self.weight_scale
    }

    /// [`get_weight`](Self::get_weight) without the class weight.
    pub fn get_sample_weight(&self, row: usize) -> f64 {
        self.get_weight(row) / self.class_weights[self.labels[row] as usize]
    }

    /// A copy of the rows at `row_indices`, in that order.
    pub fn select_rows(&self, row_indices: &[u32]) -> Self {
        self.select_with_matrix(row_indices, self.matrix.select_rows(row_indices))
    }

    /// [`select_rows`](Self::select_rows), where the caller has preprocessed those rows.
    pub fn select_with_matrix(&self, row_indices: &[u32], matrix: Matrix) -> Self {
        // A fold that tests none of the rows is dropped, and its matrix with it.
        let is_tested = |fold: usize| {
            row_indices.iter().any(|&row| self.folds.get_test_fold(row as usize) == Some(fold))
        };
        let fold_matrices =
            self.fold_matrices.iter().enumerate().filter(|&(fold, _)| is_tested(fold));
        let fold_matrices =
            fold_matrices.map(|(_, matrix)| matrix.select_rows(row_indices)).collect();
        Self {
            matrix,
            fold_matrices,
            labels: gather_values(&self.labels, row_indices),
            weights: gather_values(&self.weights, row_indices),
            class_weights: self.class_weights.clone(),
            source_indices: gather_values(&self.source_indices, row_indices),
            folds: self.folds.select_rows(row_indices),
            ..*self
        }
    }

    /// The log loss of predicting the weighted class frequencies.
    pub fn compute_prior_loss(&self) -> f64 {
        let weights = self.weights.iter().map(|&weight| f64::from(weight));
        let totals = sum_class_weights(&self.labels, weights, self.class_count);
        let total: f64 = totals.iter().sum();
        totals.iter().filter(|&&own| own > 0.0).map(|own| own / total * (total / own).ln()).sum()
    }

    /// The rows as the model of `fold` sees them.
    pub fn get_fold_matrix(&self, fold: usize) -> &Matrix {
        self.fold_matrices.get(fold).unwrap_or(&self.matrix)
    }

    /// Tests only the rows that `predicate` accepts.
    pub fn retain_test_rows(mut self, predicate: impl Fn(usize) -> bool) -> Self {
        let mut is_tested = vec![false; self.folds.len().max(self.fold_matrices.len())];
        let test_folds = (0..self.row_count())
            .filter(|&row| predicate(row))
            .filter_map(|row| self.folds.get_test_fold(row));
        test_folds.for_each(|fold| is_tested[fold] = true);
        let mut is_tested = is_tested.into_iter();
        self.fold_matrices.retain(|_| is_tested.next() == Some(true));
        self.folds = self.folds.retain_test_rows(predicate);
        self
    }

    /// Drops the folds beyond the validation size.
    pub fn limit_folds(mut self) -> Self {
        self.folds = self.folds.limit_to_validation_size(&self.labels, self.class_count);
        self
    }
}
