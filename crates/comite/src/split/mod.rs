//! Cross-validation folds and duplicate detection.

mod dependence;
pub(crate) mod duplicates;
mod folds;
mod groups;
mod inner_folds;

pub(crate) use dependence::{Dependence, detect_dependence};
pub(crate) use duplicates::{find_duplicate_groups, visit_value_hashes};
pub use folds::{Folds, Holdout, Split, compute_stratified_order};
