//! The learners: the committee, perceptron, MLP, AdaBoost and SVM.
//!
//! All but the committee implement `Trainer` and `Scorer`, and leave preprocessing, held-out
//! scores and calibration to `training`. The committee trains its folds with the final model.

pub mod adaboost;
pub mod committee;
pub mod mlp;
pub mod perceptron;
pub mod svm;
