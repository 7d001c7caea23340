//! Metric learning: a weight and a monotone warp for each column, applied before the kernel.
//!
//! The splits of boosted trees give the warps and the initial weights. Gradient descent on the
//! validation loss of kernel ridge regression then refines the weights (automatic relevance
//! determination), which finds the interactions that trees miss.

mod basis;
mod config;
mod fit;
mod model;
mod relevance;
mod ridge;

pub(crate) use fit::fit_metric;
pub use model::{ColumnWarp, LearnedMetric, LevelEncoding};
