//! Format 2: its records, each declared with the runtime type that it stores.
//!
//! Files contain the names in this module. When a runtime name changes, edit only what follows
//! `as` or `for`. A new learner, column transformer or task is a new variant of [`Predictor`],
//! [`Transformer`] or [`Task`], and needs no new format version.

mod runtime;

use std::collections::BTreeMap;

use comite::learners::{adaboost, committee, mlp, perceptron, svm};
use comite::training::Calibrated;
use comite::{calibration, estimator, kernel, preprocessing, typing as schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::convert::{Convert, Result, define_records};
use super::packed::Packed;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub task: Task,
    pub schema: Option<Schema>,
    pub preprocessor: Preprocessor,
    pub predictor: Predictor,
    pub summary: Summary,
    pub extras: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Task {
    Classification {
        classes: Classes,
        present_classes: Vec<u32>,
        positive_class: Option<u32>,
        threshold: Option<f64>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learner {
    pub name: String,
    /// An open map: an absent parameter takes its default, and an unknown one is ignored.
    pub params: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preprocessor {
    pub scaling: Scaling,
    pub input_count: usize,
    pub dense_count: usize,
    pub sparse_count: usize,
    pub transformers: Vec<Transformer>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transformer {
    Numeric(Vec<NumericColumn>),
    OneHot(Vec<CategoricalColumn>),
}

/// Two arrays of equal length.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SparseValues {
    pub indices: Packed<u32>,
    pub values: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LinearLayer {
    pub input_count: usize,
    pub output_count: usize,
    /// For each output, its weights and then its bias, without SIMD padding.
    pub weights: Packed<f32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    pub layers: Vec<LinearLayer>,
    pub activation: Activation,
    pub loss: Loss,
    pub optimizer: Option<Optimizer>,
    pub epoch_losses: Vec<f64>,
    pub validation_scores: Vec<f64>,
    pub rows_seen: u64,
}

/// The moments have the shapes of the network's layers.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Optimizer {
    pub first_moments: Vec<LinearLayer>,
    pub second_moments: Vec<LinearLayer>,
    pub step_count: u64,
    pub learning_rate: f64,
}

define_records! {
    two_way:

    struct Classes for schema::Classes { kind: LabelKind, names: Vec<String> }
    enum LabelKind for schema::LabelKind { Text, Integer, Float, Boolean }

    struct Summary for estimator::Summary {
        version: String,
        learner: Learner,
        best_params: Map<String, Value>,
        row_count: usize,
        data_hash: String,
        held_out_error: Option<f64>,
        held_out_row_count: usize,
        majority_error: f64,
        at_threshold: Option<ThresholdMetrics>,
        warnings: Vec<Warning>,
    }
    struct ThresholdMetrics for estimator::ThresholdMetrics {
        recall: Option<f64>,
        precision: Option<f64>,
    }
    struct Warning for comite::Warning { kind: WarningKind, message: String }
    enum WarningKind for comite::WarningKind { Convergence, TimeLimit, Parameter, Data }

    struct Schema for schema::Schema {
        columns: Vec<Field>,
        has_names as named: bool,
        target: Option<String>,
        codes: Vec<(String, f64)>,
        sparse: Option<SparseLayout>,
    }
    struct SparseLayout for schema::SparseLayout {
        first_index as base: u32,
        column_count as width: usize,
    }
    struct Field for schema::Field {
        name: String,
        kind: ColumnKind,
        role: ColumnRole,
        levels: Vec<String>,
        unit: Option<String>,
        decimal_separator as decimal: DecimalSeparator,
        date_order: Option<DateOrder>,
        range: Option<[f64; 2]>,
        has_percent_sign as percentages: bool,
        currencies: Vec<String>,
        dotted_date_order: Option<DateOrder>,
        first_year: Option<i16>,
        rejects_censored_values: bool,
        log_magnitude: Option<[f64; 2]>,
        missing_rate: f64,
        new_level_rate: f64,
    }
    enum ColumnKind for schema::Kind { Number, Boolean, Date, Category, Text }
    enum ColumnRole for schema::Role {
        Feature, Target, Weight, Group, Time,
        Ignored, RowNumber, Id, FreeText, Empty,
    }
    enum DecimalSeparator for schema::DecimalSeparator { Point, Comma }
    enum DateOrder for schema::DateOrder { DayFirst, MonthFirst, YearFirst }

    enum Scaling for preprocessing::Scaling { Standard, Range, Asinh, Rank, None }
    struct NumericColumn for preprocessing::NumericColumn {
        input_index: u32,
        output_index: u32,
        scaler: Scaler,
        indicator_index: Option<u32>,
    }
    struct Scaler for preprocessing::Scaler {
        min as low: f64,
        max as high: f64,
        asinh as warp: Option<AsinhWarp>,
        shift: f64,
        factor: f64,
        rank: Option<RankTable>,
        imputation_value: f64,
    }
    struct RankTable for preprocessing::RankTable { knots: Vec<f64>, values: Vec<f64> }
    struct AsinhWarp for preprocessing::AsinhWarp { median: f64, spread: f64 }
    struct CategoricalColumn for preprocessing::CategoricalColumn {
        input_index: u32,
        first_output_index: u32,
        levels: Vec<Option<String>>,
        mode_index: u32,
    }

    enum Kernel for kernel::Kernel {
        Rbf { gamma: f64 },
        Laplace { gamma: f64 },
        Poly { gamma: f64, coef0: f64, degree: u32 },
        Sigmoid { gamma: f64, coef0: f64 },
        Linear,
    }
    struct Matrix for comite::linalg::Matrix {
        dense_count: usize,
        sparse_count: usize,
        dense: Packed<f32>,
        row_offsets: Packed<u64>,
        sparse: SparseValues,
        squared_norms: Packed<f32>,
    }
    struct Expansion for kernel::Expansion { row_indices: Packed<u32>, outputs: Vec<SparseValues> }
    struct KernelModel for kernel::KernelModel {
        kernel: Kernel,
        support_vectors: Matrix,
        expansion: Expansion,
        biases: Vec<f64>,
    }
    struct Sigmoid for calibration::Sigmoid { slope: f64, intercept: f64 }
    enum Link for calibration::Link {
        Binary(sigmoid: Sigmoid),
        Classes { class_count: usize, slope: f64 },
        Pairs {
            class_count: usize,
            slopes: Vec<[f64; 2]>,
            inverse_temperature: f64,
            break_ties: bool,
        },
    }

    enum Predictor for estimator::Predictor {
        Committee(model: CommitteeModel),
        Perceptron(model: CalibratedPerceptron),
        Mlp(model: CalibratedMlp),
        #[serde(rename = "adaboost")]
        AdaBoost(model: CalibratedAdaBoost),
        Svm(model: CalibratedSvm),
    }

    struct CommitteeModel for committee::CommitteeModel {
        class_count: usize,
        centers: Matrix,
        partitions: Vec<Partition>,
    }
    struct Partition for committee::PartitionModel {
        classes: Vec<u32>,
        absent_logit: f64,
        support_vectors: Matrix,
        support_indices: Packed<u64>,
        components: Vec<KernelCommittees>,
        inverse_temperature: f64,
    }
    struct KernelCommittees for committee::KernelCommittees {
        hyperparameters: Hyperparameters,
        combine: Combine,
        expansion: Expansion,
        committees: Vec<PairCommittee>,
    }
    struct Hyperparameters for committee::Hyperparameters {
        kernel: Kernel,
        softness: f64,
        margin: f64,
    }
    enum Combine for committee::Combine { Mean, Vote, WeightedVote }
    struct PairCommittee for committee::PairCommittee {
        voters: Vec<Voter>,
        sigmoid: Sigmoid,
        member_count as n_members: usize,
        min_distance: f64,
        distances: Packed<f32>,
    }
    struct Voter for committee::Voter { bias: f32, weight: f32 }

    struct CalibratedPerceptron for Calibrated<perceptron::LinearModel> {
        scorer: LinearModel,
        link: Link,
    }
    struct LinearModel for perceptron::LinearModel {
        layer: LinearLayer,
        learning_rate: f64,
        last_iterate: Option<LinearLayer>,
        step_counts: Vec<f64>,
        epoch_errors: Vec<f64>,
        last_epoch_count: usize,
    }

    struct CalibratedMlp for Calibrated<mlp::Network> { scorer: Network, link: Link }
    enum Activation for mlp::Activation { Relu, Tanh, Logistic, Identity }
    enum Loss for mlp::Loss { LogLoss, SquaredError }

    struct CalibratedAdaBoost for Calibrated<adaboost::AdaBoostModel> {
        scorer: AdaBoostModel,
        link: Link,
    }
    struct AdaBoostModel for adaboost::AdaBoostModel {
        class_count: usize,
        estimators: Estimators,
        class_offsets: Vec<f64>,
        estimator_weights: Vec<f64>,
        estimator_errors: Vec<f64>,
    }
    enum Estimators for adaboost::Estimators {
        Stumps(stumps: Vec<Stump>),
        Perceptrons(models: Vec<LinearModel>),
        KernelPerceptrons(model: KernelModel),
    }
    struct Stump for adaboost::Stump {
        column: Option<u32>,
        threshold: f32,
        leaf_classes: [u32; 2],
    }

    struct CalibratedSvm for Calibrated<svm::SvmModel> { scorer: SvmModel, link: Link }
    struct SvmModel for svm::SvmModel {
        support_indices: Packed<u64>,
        support_counts: Vec<usize>,
        solutions: Vec<DualSolution>,
        break_ties: bool,
        decision_function: DecisionFunction,
    }
    struct DualSolution for svm::DualSolution {
        support_positions: Packed<u32>,
        coefficients: Packed<f64>,
        bias: f64,
        iteration_count: u64,
        converged: bool,
    }
    enum DecisionFunction for svm::DecisionFunction {
        Kernel(model: KernelModel),
        Linear(layer: LinearLayer),
        Precomputed,
    }
}
