//! The fitted preprocessor.

use serde::{Deserialize, Serialize};

use super::numeric::NumericColumn;
use super::one_hot::CategoricalColumn;
use super::scaler::Scaling;
use super::transformer::{ColumnTransformer, OutputColumn};
use crate::linalg::Matrix;
use crate::{Result, check_invariant};

/// The mapping from input columns to the output columns of a [`Matrix`].
///
/// Outputs below `dense_count` are dense; the rest are sparse. A column's storage depends on its
/// density, not on the input container.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preprocessor {
    /// The scaling of the numeric columns.
    pub scaling: Scaling,
    /// The number of input columns.
    pub input_count: usize,
    /// The number of dense output columns.
    pub dense_count: usize,
    /// The number of sparse output columns.
    pub sparse_count: usize,
    /// Sorted by input index. Columns that were constant in training are omitted. With
    /// [`Scaling::None`] only all-zero columns are, and they still contribute to a row's norm.
    pub numeric_columns: Vec<NumericColumn>,
    /// Sorted by input index.
    pub categorical_columns: Vec<CategoricalColumn>,
}

impl Preprocessor {
    /// Creates a matrix with the output columns and no rows.
    pub fn create_empty_matrix(&self) -> Matrix {
        Matrix::new(self.dense_count, self.sparse_count)
    }

    /// Converts the hyperplane `weights · transformed + bias` to (weights, bias) in input units,
    /// for rows with no missing or clipped value. Returns `None` for categorical columns or a nonlinear scaling.
    pub fn convert_to_input_units(
        &self,
        weights: &[f64],
        mut bias: f64,
    ) -> Option<(Vec<f64>, f64)> {
        if !self.categorical_columns.is_empty() || !self.scaling.is_affine() {
            return None;
        }
        let mut input_weights = vec![0.0; self.input_count];
        for NumericColumn { input_index, output_index, scaler, .. } in &self.numeric_columns {
            let weight = weights[*output_index as usize] * scaler.factor;
            input_weights[*input_index as usize] = weight;
            bias -= weight * scaler.shift;
        }
        Some((input_weights, bias))
    }

    /// The number of missing-value indicators.
    pub(super) fn count_indicators(&self) -> usize {
        self.numeric_columns.iter().filter(|column| column.indicator_index.is_some()).count()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let outputs = self.list_outputs();
        let is_in_range = |output: &OutputColumn| {
            output.input_index < self.input_count && output.output_index < outputs.len()
        };
        check_invariant(
            self.dense_count.checked_add(self.sparse_count) == Some(outputs.len())
                && outputs.iter().all(is_in_range)
                && self.iter_transformers().all(ColumnTransformer::is_valid),
            "preprocessor",
        )
    }
}
