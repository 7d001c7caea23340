//! What all learners share in training: validated data, held-out scores and calibration.

mod class_weighting;
mod fit_result;
mod input;
mod one_vs_one;
mod params;
pub(crate) mod sample_growth;
mod scorer;
mod trainer;
mod training_set;
mod validated_data;
mod validation_targets;

pub(crate) use class_weighting::ClassWeighting;
pub(crate) use fit_result::{FitResult, HeldOutLogits};
pub use input::Training;
pub(crate) use one_vs_one::{ClassPair, iter_class_pairs, map_class_pairs};
pub use params::{ClassWeight, CommonParams};
pub use scorer::Calibrated;
pub(crate) use scorer::{CalibratedRef, Scorer};
pub(crate) use trainer::{
    TrainedScorer, Trainer, create_timeout_warning, estimate_score_scale, fit_calibrated,
};
pub(crate) use training_set::TrainingSet;
pub(crate) use validated_data::ValidatedData;
pub(crate) use validation_targets::ValidationTargets;
