//! The perceptron's parameters.

use serde::{Deserialize, Serialize};

use crate::params::{OneOrMany, declare_params, is_non_negative, is_positive};
use crate::solvers::EpochParams;
use crate::training::CommonParams;

declare_params! {
    /// The parameters of a perceptron, named as in scikit-learn.
    pub struct PerceptronParams {
        variant: Variant = Variant::Plain,
            "keep the last weights, those with the lowest training error, or their mean",
            "plain, pocket or averaged";
        eta0: f64 = 1.0,
            "the learning rate", "a number above 0",
            |params| is_positive(params.eta0);
        initial_weights: OneOrMany<f64> = 0.0.into(),
            "the initial weights and intercept",
            "a number, or a list with each hyperplane's weights and then its intercept",
            |params| params.initial_weights.all(f64::is_finite);
        fit_intercept: bool = true,
            "fit an intercept", "true or false";
        penalty: Option<Penalty> = None,
            "the regularization term", "l2, l1, elasticnet or none";
        alpha: f64 = 1e-4,
            "the strength of the penalty", "a number, at least 0",
            |params| is_non_negative(params.alpha);
        l1_ratio: f64 = 0.15,
            "the fraction of l1 in elasticnet", "a number from 0 to 1",
            |params| (0.0..=1.0).contains(&params.l1_ratio);
    }
    flatten {
        epochs: EpochParams = EpochParams::default();
        common: CommonParams = CommonParams::default();
    }
}

/// Which iterate of the weights becomes the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Variant {
    /// The last.
    Plain,
    /// The one with the lowest training error at the end of an epoch.
    Pocket,
    /// The mean over all steps.
    Averaged,
}

/// The regularization term.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Penalty {
    /// Half the squared Euclidean norm.
    L2,
    /// The sum of absolute values.
    L1,
    /// Both, mixed by `l1_ratio`.
    ElasticNet,
}
