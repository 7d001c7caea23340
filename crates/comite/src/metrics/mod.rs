//! Classification metrics.

mod arithmetic;
mod confusion;
mod metric;

mod predictions;
mod ranking;

pub(crate) use arithmetic::{checked_divide, compute_mean};
pub use confusion::ConfusionMatrix;
pub use metric::Metric;
pub use predictions::{ClassMetrics, Evaluation, LabeledPredictions};
pub use ranking::Ranking;
