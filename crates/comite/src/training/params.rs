//! The parameters that every learner has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::calibration::Threshold;
use crate::metrics::Metric;
use crate::params::{declare_params, is_non_negative, is_positive};
use crate::preprocessing::Scaling;

declare_params! {
    /// The parameters that every learner has. `None` means selected from the data, or disabled.
    pub struct CommonParams {
        scaling: Option<Scaling> = None,
            "how numeric columns are scaled", "standard, range, asinh, rank or none";
        calibrate: bool = true,
            "calibrate probabilities on held-out scores", "true or false";
        class_weight: Option<ClassWeight> = None,
            "the weight of each class", "balanced, or a weight of at least 0 for each class named",
            |params| params.class_weight.as_ref().is_none_or(ClassWeight::is_in_range);
        threshold: Option<Threshold> = None,
            "the decision threshold for the positive class",
            "a probability from 0 to 1, recall=R or precision=P with a value above 0 and up to 1, \
             cost=FN:FP with both above 0, f1, balanced_accuracy or mcc",
            |params| params.threshold.is_none_or(Threshold::is_in_range);
        pos_label: Option<String> = None,
            "the positive class", "one of the classes";
        cv: usize = 5,
            "the number of folds for held-out scores", "an integer from 2 to 100",
            |params| (2..=100).contains(&params.cv);
        scoring: Option<Metric> = None,
            "the metric that selects hyperparameters and the default threshold; log_loss by default",
            "error, balanced_accuracy, log_loss, auc, average_precision, f1 or mcc";
        time_limit: Option<f64> = None,
            "return a usable model within this time", "a number of seconds above 0",
            |params| params.time_limit.is_none_or(is_positive);
        n_jobs: Option<usize> = None,
            "the number of threads; all cores by default", "an integer from 1 to 1024",
            |params| params.n_jobs.is_none_or(|count| (1..=1024).contains(&count));
        random_state: u64 = 0,
            "the random seed", "an integer, at least 0";
    }
}

/// Per-class weights. Probabilities then describe the reweighted classes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every class gets the same total weight.
    Balanced,
    /// A weight for each class named; the others have 1.
    #[serde(untagged)]
    ByName(BTreeMap<String, f64>),
}

impl ClassWeight {
    fn is_in_range(&self) -> bool {
        match self {
            Self::Balanced => true,
            Self::ByName(weights) => weights.values().copied().all(is_non_negative),
        }
    }
}
