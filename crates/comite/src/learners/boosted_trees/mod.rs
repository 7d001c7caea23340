//! Gradient-boosted decision trees on histograms, for the log loss.
//!
//! Each round adds one tree, grown leaf-wise, whose leaves hold a score for each class. The models
//! of the folds and the final model are trained in lockstep, and the folds' held-out loss decides
//! the number of rounds.

mod binning;
mod booster;
mod config;
mod early_stopping;
mod export;
mod feature_sampler;
mod features;
mod fit;
mod grower;
mod histogram;
mod leaf_values;
mod learner;
mod model;
mod objective;
mod params;

pub(crate) use export::SplitGain;
pub(crate) use fit::{TreesFit, fit_trees};
pub(crate) use learner::fit;
pub use model::{BoostedTreesModel, LevelEncoding, Tree, TreeColumn, TreeSplit};
pub use params::BoostedTreesParams;
