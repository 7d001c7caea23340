//! A trained model: a preprocessor, a predictor and a decision rule.

mod compatibility;
mod distributed;
mod explain;
mod fit;
mod incremental;
mod learner;
mod model;
mod overflow;
mod predict;
mod scores;

pub use distributed::{DatasetCounts, DistributedFit, PartitionData, PartitionFit};
pub use explain::FeatureEffect;
pub use learner::Learner;
pub use model::{Model, Predictor, Summary, ThresholdMetrics};
pub use predict::Prediction;
pub use scores::TrainingCurve;
