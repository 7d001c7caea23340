//! AdaBoost's parameters.

use serde::{Deserialize, Serialize};

use crate::kernel::{Gamma, KernelKind};
use crate::params::{declare_params, is_non_negative, is_positive};
use crate::training::CommonParams;

declare_params! {
    /// The parameters of AdaBoost, named as in scikit-learn.
    pub struct AdaBoostParams {
        n_estimators: usize = 50,
            "the maximum number of boosting rounds", "an integer, at least 1",
            |params| params.n_estimators >= 1;
        learning_rate: f64 = 1.0,
            "the factor on each estimator's weight", "a number above 0 and up to 1e6",
            |params| is_positive(params.learning_rate) && params.learning_rate <= 1e6;
        base: Base = Base::Stump,
            "the base learner", "stump, perceptron or kernel-perceptron";
        // Few, because a converged perceptron would end boosting in the first round.
        base_epochs: usize = 5,
            "the number of epochs for a perceptron or kernel-perceptron base",
            "an integer, at least 1",
            |params| params.base_epochs >= 1;
        kernel: KernelKind = KernelKind::Rbf,
            "the kernel perceptron's kernel function", "rbf, laplace, poly or linear",
            |params| params.kernel.is_positive_semidefinite();
        gamma: Gamma = Gamma::Scale,
            "the kernel coefficient", "scale or a number above 0",
            |params| params.gamma.is_scale_or_positive();
        degree: u32 = 3,
            "the degree of the poly kernel", "an integer from 1 to 20",
            |params| (1..=20).contains(&params.degree);
        coef0: f64 = 1.0,
            "the constant term of the poly kernel", "a number, at least 0",
            |params| is_non_negative(params.coef0);
        softness: f64 = 0.0,
            "the kernel perceptron's regularization, like 1/C", "a number from 0 to 1e6",
            |params| (0.0..=1e6).contains(&params.softness);
    }
    flatten {
        common: CommonParams = CommonParams::default();
    }
}

/// The base learner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Base {
    /// A threshold on one column.
    Stump,
    /// A linear perceptron, trained on a weighted resample.
    Perceptron,
    /// A kernel perceptron, trained on a weighted resample.
    KernelPerceptron,
}
