//! Fits a [`Preprocessor`] to the training rows.

use super::config::PREPROCESSING;
use super::indicator::select_indicated_columns;
use super::numeric::{FittedColumn, NumericColumn, NumericFitter};
use super::one_hot::fit_categorical_columns;
use super::preprocessor::Preprocessor;
use super::scaler::Scaling;
use crate::{Control, Error, Features, Result};

impl Preprocessor {
    /// Fits the scalers and encoders. Dense scaled columns are always centered; unscaled ones
    /// only if `allow_centering`, which improves precision for distance-based learners.
    pub fn fit(features: Features<'_>, scaling: Scaling, allow_centering: bool) -> Result<Self> {
        Self::fit_with(features, scaling, allow_centering, &Control::default())
    }

    /// [`fit`](Self::fit), until `control` is cancelled.
    pub fn fit_with(
        features: Features<'_>,
        scaling: Scaling,
        allow_centering: bool,
        control: &Control,
    ) -> Result<Self> {
        let mut fitted_columns =
            NumericFitter { features: features.reborrow(), scaling, control }.fit_columns()?;
        let indicated = select_indicated_columns(&fitted_columns);
        let mut categorical_columns = fit_categorical_columns(features);
        let level_count: usize = categorical_columns.iter().map(|column| column.levels.len()).sum();

        let magnitude = fitted_columns.iter().map(|fitted| fitted.magnitude).fold(0.0, f64::max);
        let min_magnitude = PREPROCESSING.min_unscaled_magnitude;
        if scaling == Scaling::None
            && level_count == 0
            && magnitude > 0.0
            && magnitude < min_magnitude
        {
            return Err(Error::data(format!(
                "scaling=none requires a magnitude of at least {min_magnitude:e}, but the largest is {magnitude:e}; use another scaling"
            )));
        }

        // Sparse storage must save more than its overhead per row.
        let iter_low_density = || {
            fitted_columns.iter().filter(|fitted| fitted.density < PREPROCESSING.max_sparse_density)
        };
        let entries_per_row = iter_low_density().map(|fitted| fitted.density).sum::<f64>()
            + indicated.iter().map(|&index| fitted_columns[index].missing_fraction).sum::<f64>()
            + categorical_columns.len() as f64;
        let binary_count = level_count + indicated.len();
        let use_sparse = (iter_low_density().count() + binary_count) as f64
            > PREPROCESSING.sparse_entry_cost * entries_per_row + PREPROCESSING.sparse_row_cost;
        let sparse_numeric_count = if use_sparse { iter_low_density().count() } else { 0 };
        let sparse_count = if use_sparse { sparse_numeric_count + binary_count } else { 0 };
        let dense_count = fitted_columns.len() + binary_count - sparse_count;

        for (output_index, &index) in
            ((fitted_columns.len() + level_count) as u32..).zip(&indicated)
        {
            fitted_columns[index].column.indicator_index = Some(output_index);
        }
        let mut next_output_index = fitted_columns.len() as u32;
        let (mut dense_outputs, mut sparse_outputs) = (0.., dense_count as u32..);
        let assign_output = |FittedColumn { mut column, density, .. }| {
            let is_sparse = use_sparse && density < PREPROCESSING.max_sparse_density;
            if is_sparse || (scaling == Scaling::None && !allow_centering) {
                column.scaler.preserve_zero();
            }
            let outputs = if is_sparse { &mut sparse_outputs } else { &mut dense_outputs };
            NumericColumn { output_index: outputs.next().unwrap_or_default(), ..column }
        };
        let numeric_columns = fitted_columns.into_iter().map(assign_output).collect();
        for column in &mut categorical_columns {
            column.first_output_index = next_output_index;
            next_output_index += column.levels.len() as u32;
        }
        Ok(Self {
            scaling,
            input_count: features.column_count(),
            dense_count,
            sparse_count,
            numeric_columns,
            categorical_columns,
        })
    }
}
