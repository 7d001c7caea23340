//! Turns scores that overflowed into errors, so that no prediction is NaN.

use ndarray::Array2;

use super::model::Model;
use crate::linalg::TILE_ROWS;
use crate::{Control, Error, Features, Result};

/// Bounds the check after a fit, since a row may have a score for each pair of classes.
const MAX_CHECKED_SCORES: usize = 1 << 20;

const OVERFLOW_REMEDY: &str = "scale the columns, or train with less extreme parameters";

impl Model {
    /// Fails if the model overflows on the first of its training rows.
    pub(super) fn check_overflow(&self, features: Features<'_>, control: &Control) -> Result<()> {
        let row_count = MAX_CHECKED_SCORES.div_ceil(self.present_classes.len().pow(2));
        let rows = 0..row_count.min(TILE_ROWS).min(features.row_count());
        let (matrix, _) = self.preprocessor.transform_range(features, rows)?;
        let logits = self.predictor.compute_logits(&matrix, &control.create_subtask(0.0))?;
        check_finite_scores(&logits, 0).map_err(|_| {
            Error::data(format!("the scores of the training rows overflow; {OVERFLOW_REMEDY}"))
        })
    }
}

/// `first_row` is the index in the caller's data of the first row of `scores`.
pub(super) fn check_finite_scores(scores: &Array2<f64>, first_row: usize) -> Result<()> {
    match scores.iter().position(|score| !score.is_finite()) {
        None => Ok(()),
        Some(offset) => {
            let number = first_row + offset / scores.ncols() + 1;
            Err(Error::data(format!("the scores of row {number} overflow; {OVERFLOW_REMEDY}")))
        }
    }
}
