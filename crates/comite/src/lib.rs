//! A classifier for tables: a committee of balanced kernel perceptrons.
//!
//! ```
//! use comite::{Labels, Learner, Training};
//!
//! let rows = ndarray::array![[0.0, 0.1], [0.2, 0.0], [5.0, 5.1], [5.2, 4.9]];
//! let labels = Labels::from_text(&["low", "low", "high", "high"]);
//! let model = Learner::default().fit(&Training::new(rows.view(), &labels))?;
//! let prediction = model.predict(ndarray::array![[4.8, 5.0]].view())?;
//! assert_eq!(model.classes.names[prediction.codes[0] as usize], "high");
//! # Ok::<(), comite::Error>(())
//! ```
//!
//! Scaling, kernel and softness are found from the data unless [`CommitteeParams`] gives them.
//!
//! The API is what this page lists. The hidden modules serve Comite's other crates; they are
//! unstable and may change in any release.

#![warn(missing_docs)]

pub mod typing;

// Hidden only under `cfg(doc)`, because `missing_docs` skips everything in a hidden module.
#[cfg_attr(doc, doc(hidden))]
pub mod calibration;
#[cfg_attr(doc, doc(hidden))]
pub mod data;
#[cfg_attr(doc, doc(hidden))]
pub mod estimator;
#[cfg_attr(doc, doc(hidden))]
pub mod evaluation;
#[cfg_attr(doc, doc(hidden))]
pub mod kernel;
#[cfg_attr(doc, doc(hidden))]
pub mod learners;
#[cfg_attr(doc, doc(hidden))]
pub mod linalg;
#[cfg_attr(doc, doc(hidden))]
pub mod metrics;
#[cfg_attr(doc, doc(hidden))]
pub mod multiclass;
mod packed;
#[cfg_attr(doc, doc(hidden))]
pub mod params;
#[cfg_attr(doc, doc(hidden))]
pub mod preprocessing;
#[cfg_attr(doc, doc(hidden))]
pub mod solvers;
#[cfg_attr(doc, doc(hidden))]
pub mod split;
#[cfg_attr(doc, doc(hidden))]
pub mod training;

use comite_runtime::check_invariant;
#[doc(hidden)]
pub use comite_runtime::{Remedy, parallel, random, simd};

pub use calibration::Threshold;
#[doc(inline)]
pub use comite_runtime::{Control, Error, Result, Warning, WarningKind};
#[doc(inline)]
pub use data::{Categories, Classes, Column, Features, Labels, SparseRows, Table, Values};
pub use estimator::{Learner, Model, Prediction, Summary, TrainingCurve};
pub use evaluation::{CrossValidation, CrossValidator, FoldResult};
pub use kernel::{Gamma, KernelKind};
pub use learners::adaboost::{AdaBoostParams, Base};
pub use learners::boosted_trees::BoostedTreesParams;
pub use learners::committee::{Combine, CommitteeParams};
pub use learners::mlp::{Activation, BatchSize, Loss, MlpParams, Schedule, Solver};
pub use learners::perceptron::{Penalty, PerceptronParams, Variant};
pub use learners::svm::SvmParams;
pub use metrics::Metric;
pub use params::OneOrMany;
pub use preprocessing::Scaling;
pub use solvers::EpochParams;
pub use split::{Holdout, Split};
pub use training::{ClassWeight, CommonParams, Training};
