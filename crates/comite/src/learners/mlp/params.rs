//! The MLP's parameters.

use serde::{Deserialize, Serialize};

use crate::params::{OneOrMany, declare_params, is_non_negative, is_positive};
use crate::solvers::EpochParams;
use crate::training::CommonParams;

declare_params! {
    /// The parameters of a multi-layer perceptron, named as in scikit-learn.
    pub struct MlpParams {
        hidden_layer_sizes: OneOrMany<usize> = 100.into(),
            "the number of units in each hidden layer",
            "an integer from 1 to 100000, or a list of them",
            |params| params.hidden_layer_sizes.all(|size| (1..=100_000).contains(&size));
        activation: Activation = Activation::Relu,
            "the activation function of the hidden layers", "relu, tanh, logistic or identity";
        loss: Loss = Loss::LogLoss,
            "the loss function", "log_loss or squared_error";
        solver: Solver = Solver::Adam,
            "the optimization algorithm", "adam, sgd or lbfgs";
        alpha: f64 = 1e-4,
            "the strength of the L2 penalty", "a number, at least 0",
            |params| is_non_negative(params.alpha);
        batch_size: BatchSize = BatchSize::Auto,
            "the number of rows in a mini-batch; auto is 200", "auto or an integer, at least 1",
            |params| params.batch_size != BatchSize::Rows(0);
        learning_rate: Schedule = Schedule::Constant,
            "the learning rate schedule of sgd", "constant, invscaling or adaptive";
        learning_rate_init: f64 = 1e-3,
            "the initial learning rate", "a number above 0",
            |params| is_positive(params.learning_rate_init);
        power_t: f64 = 0.5,
            "the exponent of invscaling", "a number, at least 0",
            |params| is_non_negative(params.power_t);
        momentum: f64 = 0.9,
            "the momentum of sgd", "a number from 0 to 1",
            |params| (0.0..=1.0).contains(&params.momentum);
        nesterovs_momentum: bool = true,
            "use Nesterov's momentum", "true or false";
        beta_1: f64 = 0.9,
            "the decay rate of adam's first moment", "a number from 0 up to, but not including, 1",
            |params| (0.0..1.0).contains(&params.beta_1);
        beta_2: f64 = 0.999,
            "the decay rate of adam's second moment", "a number from 0 up to, but not including, 1",
            |params| (0.0..1.0).contains(&params.beta_2);
        epsilon: f64 = 1e-8,
            "added to adam's denominator for numerical stability", "a number above 0",
            |params| is_positive(params.epsilon);
        max_fun: usize = 15_000,
            "the maximum number of loss evaluations in lbfgs", "an integer, at least 1",
            |params| params.max_fun >= 1;
        initial_weights: OneOrMany<f64> = OneOrMany::default(),
            "the range of the uniform initial weights; Glorot's by default",
            "a list of two numbers, the lower first",
            |params| match params.initial_weights.0[..] {
                [] => true,
                [low, high] => is_non_negative(high - low),
                _ => false,
            };
    }
    flatten {
        epochs: EpochParams = EpochParams {
            max_iter: 200,
            tol: Some(1e-4),
            n_iter_no_change: 10,
            ..EpochParams::default()
        };
        common: CommonParams = CommonParams::default();
    }
}

/// The activation function of the hidden layers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// max(0, x)
    Relu,
    /// tanh(x)
    Tanh,
    /// 1 / (1 + exp(−x))
    Logistic,
    /// x
    Identity,
}

/// The loss function.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// Cross-entropy.
    LogLoss,
    /// ½ (target − output)². A tanh network has tanh outputs and targets ±1; any other has
    /// logistic outputs and targets 0 and 1.
    SquaredError,
}

/// The optimization algorithm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Solver {
    /// Adam (Kingma and Ba, 2015).
    Adam,
    /// Stochastic gradient descent with momentum.
    Sgd,
    /// Full-batch limited-memory BFGS.
    Lbfgs,
}

/// The number of rows in a mini-batch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchSize {
    /// 200 rows.
    Auto,
    /// The specified number of rows.
    #[serde(untagged)]
    Rows(usize),
}

/// The learning rate schedule of [`Solver::Sgd`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Schedule {
    /// Always `learning_rate_init`.
    Constant,
    /// Divided by the number of rows seen, to the power `power_t`.
    InvScaling,
    /// Divided by 5 on each plateau.
    Adaptive,
}
