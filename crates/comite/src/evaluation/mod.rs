//! Model evaluation: cross-validation, significance tests and permutation importance.

mod comparison;
mod cross_validation;
mod deviation;
mod holdout_check;
mod importance;
mod significance;
mod subset;
#[cfg(test)]
mod tests;

pub use comparison::{PairwiseComparison, RankSummary, SIGNIFICANCE_LEVEL};
pub use cross_validation::{CrossValidation, CrossValidator, FoldResult};
pub use deviation::MeanAndDeviation;
pub use holdout_check::{HoldoutRemedies, check_holdout};
pub use importance::{Importance, compute_permutation_importance};
pub use significance::TestResult;
pub use subset::{OwnedTraining, create_sample_split};
