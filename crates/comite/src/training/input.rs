//! The training data as a caller passes it.

use crate::params::is_non_negative;
use crate::split::{Holdout, visit_value_hashes};
use crate::{Error, Features, Labels, Result, random};

/// Row indices are `u32`, with the top bit reserved.
const MAX_ROW_COUNT: usize = u32::MAX as usize / 2;

/// Rows to learn from.
#[derive(Debug, Clone)]
pub struct Training<'a> {
    /// The feature columns.
    pub features: Features<'a>,
    /// The class of each row.
    pub labels: &'a Labels,
    /// A weight for each row. Only their ratios matter, and 0 excludes the row.
    pub weights: Option<&'a [f64]>,
    /// How rows are held out for calibration and for the error estimate.
    pub holdout: Holdout,
}

impl<'a> Training<'a> {
    /// Independent rows of equal weight.
    pub fn new(features: impl Into<Features<'a>>, labels: &'a Labels) -> Self {
        Self { features: features.into(), labels, weights: None, holdout: Holdout::Random }
    }

    pub(crate) fn get_weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub(crate) fn check_shapes(&self) -> Result<()> {
        let Labels { classes, codes } = self.labels;
        let row_count = self.features.row_count();
        let message = match self.weights {
            _ if row_count == 0 => "there are no rows to learn from".into(),
            _ if row_count > MAX_ROW_COUNT => {
                format!("the data has {row_count} rows; the maximum is {MAX_ROW_COUNT}")
            }
            _ if self.features.column_count() == 0 => "there are no columns to learn from".into(),
            _ if codes.len() != row_count => {
                format!("there are {row_count} rows and {} labels", codes.len())
            }
            _ if codes.iter().any(|&code| code as usize >= classes.len()) => {
                format!("a label's code is not below the class count, {}", classes.len())
            }
            Some(weights) if weights.len() != row_count => {
                format!("there are {row_count} rows and {} weights", weights.len())
            }
            Some(weights)
                if let Some(row) = weights.iter().position(|&weight| !is_non_negative(weight)) =>
            {
                let (number, weight) = (row + 1, weights[row]);
                format!(
                    "row {number} has weight {weight}; a weight must be finite and not negative"
                )
            }
            _ => return self.holdout.validate(row_count),
        };
        Err(Error::data(message))
    }

    /// A hash of the values, labels and weights that does not depend on their storage format.
    pub(crate) fn compute_hash(&self) -> u64 {
        let hash_label = |(row, &code): (usize, &u32)| {
            random::derive_seed(code.into(), self.get_weight(row).to_bits())
        };
        let mut hashes: Vec<u64> = self.labels.codes.iter().enumerate().map(hash_label).collect();
        visit_value_hashes(self.features, |row, hash| hashes[row] = hashes[row].wrapping_add(hash));
        hashes.into_iter().fold(0, random::derive_seed)
    }
}
