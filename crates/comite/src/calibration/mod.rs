//! Links from scores to probabilities, and decision thresholds.

mod link;
mod pair;
mod sigmoid;
mod temperature;
mod threshold;

pub use link::{Link, count_votes};
pub(crate) use pair::{create_constant_sigmoids, fit_pair_sigmoids};
pub(crate) use sigmoid::BinaryScore;
pub use sigmoid::Sigmoid;
pub(crate) use temperature::fit_inverse_temperature;
pub use threshold::Threshold;
pub(crate) use threshold::{BinaryPrediction, maximize_metric};
