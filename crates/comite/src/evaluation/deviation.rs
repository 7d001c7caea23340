//! Summary statistics of a sample.

use crate::metrics::{checked_divide, compute_mean};

/// The mean and standard deviation of a sample.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MeanAndDeviation {
    /// The arithmetic mean.
    pub mean: f64,
    /// The sample standard deviation; `None` for a single value.
    pub standard_deviation: Option<f64>,
}

impl MeanAndDeviation {
    /// Returns `None` if `values` is empty.
    pub fn from_values(values: &[f64]) -> Option<Self> {
        let mean = compute_mean(values.iter().copied())?;
        let sum_of_squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Some(Self {
            mean,
            standard_deviation: checked_divide(sum_of_squares, values.len() as f64 - 1.0)
                .map(f64::sqrt),
        })
    }
}
