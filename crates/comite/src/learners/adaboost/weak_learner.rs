//! The interface between boosting and its base learners.

use crate::{Control, Result};

/// Fits base estimators to weighted rows.
pub(super) trait WeakLearner {
    type Estimator;

    /// The number of attempts at a round before an estimator no better than random ends boosting.
    const MAX_ATTEMPTS: u64;

    /// Returns an estimator, and its predicted class for each training row.
    fn fit_estimator(
        &self,
        weights: &[f64],
        seed: u64,
        control: &Control,
    ) -> Result<(Self::Estimator, Vec<u32>)>;
}
