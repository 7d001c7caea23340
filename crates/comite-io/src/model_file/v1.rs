//! Format 1, read-only, and its migration to format 2.
//!
//! Released files contain these names, so only what follows `as` or `for` may change.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::convert::{Convert, Result, check_length, create_invalid_error, define_records};
use super::packed::Packed;
use super::v2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    schema: Option<Schema>,
    classes: Classes,
    present: Vec<u32>,
    positive: Option<u32>,
    threshold: Option<f64>,
    preparation: Preparation,
    predictor: Predictor,
    summary: Summary,
    extras: BTreeMap<String, String>,
}

impl Convert<v2::Model> for Model {
    fn convert(self) -> Result<v2::Model> {
        Ok(v2::Model {
            task: v2::Task::Classification {
                classes: self.classes.convert()?,
                present_classes: self.present,
                positive_class: self.positive,
                threshold: self.threshold,
            },
            schema: self.schema.convert()?,
            preprocessor: self.preparation.convert()?,
            predictor: self.predictor.convert()?,
            summary: self.summary.convert()?,
            extras: self.extras,
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    name: String,
    kind: Kind,
    role: Role,
    levels: Vec<String>,
    unit: Option<String>,
    decimal: Decimal,
    date_order: Option<DateOrder>,
    range: Option<[f64; 2]>,
    percentages: bool,
}

impl Convert<v2::Field> for Field {
    fn convert(self) -> Result<v2::Field> {
        // A full list may lack training levels, so an unlisted category is no evidence of drift.
        const MAX_LEVELS: usize = 4096;
        Ok(v2::Field {
            name: self.name,
            kind: self.kind.convert()?,
            role: self.role.convert()?,
            new_level_rate: if self.levels.len() < MAX_LEVELS { 0.0 } else { 1.0 },
            levels: self.levels,
            unit: self.unit,
            decimal_separator: self.decimal.convert()?,
            date_order: self.date_order.convert()?,
            range: self.range,
            has_percent_sign: self.percentages,
            currencies: Vec::new(),
            dotted_date_order: Some(v2::DateOrder::DayFirst),
            first_year: Some(1930),
            rejects_censored_values: true,
            log_magnitude: None,
            missing_rate: 0.0,
        })
    }
}

/// One entry, from the learner's name to its parameters.
#[derive(Deserialize)]
pub struct Learner(BTreeMap<String, Map<String, Value>>);

impl Convert<v2::Learner> for Learner {
    fn convert(self) -> Result<v2::Learner> {
        check_length("learner", self.0.len(), 1)?;
        let (name, params) = self.0.into_iter().next().unwrap_or_default();
        Ok(v2::Learner { name, params })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Preparation {
    scaling: Scaling,
    width: usize,
    dense_width: usize,
    sparse_width: usize,
    numbers: Vec<NumberColumn>,
    categories: Vec<CategoryColumn>,
}

impl Convert<v2::Preprocessor> for Preparation {
    fn convert(self) -> Result<v2::Preprocessor> {
        Ok(v2::Preprocessor {
            scaling: self.scaling.convert()?,
            input_count: self.width,
            dense_count: self.dense_width,
            sparse_count: self.sparse_width,
            transformers: vec![
                v2::Transformer::Numeric(self.numbers.convert()?),
                v2::Transformer::OneHot(self.categories.convert()?),
            ],
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NumberColumn {
    source: u32,
    output: u32,
    scale: Scale,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scale {
    low: f64,
    high: f64,
    warp: Option<Warp>,
    shift: f64,
    factor: f64,
    typical: f64,
}

impl Convert<v2::NumericColumn> for NumberColumn {
    fn convert(self) -> Result<v2::NumericColumn> {
        let Scale { low: min, high: max, warp, shift, factor, typical: imputation_value } =
            self.scale;
        Ok(v2::NumericColumn {
            input_index: self.source,
            output_index: self.output,
            scaler: v2::Scaler {
                min,
                max,
                asinh: warp.convert()?,
                rank: None,
                shift,
                factor,
                imputation_value,
            },
            indicator_index: None,
        })
    }
}

/// Each entry has an index in its low half, and the bits of an `f32` in its high half.
#[derive(Deserialize)]
pub struct Entries(Packed<u64>);

impl Convert<v2::SparseValues> for Entries {
    fn convert(self) -> Result<v2::SparseValues> {
        let Self(Packed(entries)) = self;
        Ok(v2::SparseValues {
            indices: entries.iter().map(|&entry| entry as u32).collect(),
            values: entries.iter().map(|&entry| f32::from_bits((entry >> 32) as u32)).collect(),
        })
    }
}

const LANE_COUNT: usize = 16;
type Lanes = [f32; LANE_COUNT];

/// `values` has a row of `stride` values for each input, then one of biases.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    inputs: usize,
    outputs: usize,
    stride: usize,
    values: Vec<Lanes>,
}

impl Layer {
    /// Transposes `values`, which are laid out like this layer's, and removes their padding.
    fn remove_padding(&self, values: &[Lanes]) -> Result<v2::LinearLayer> {
        let Self { inputs, outputs, stride, .. } = *self;
        if !(1..=stride).contains(&outputs) {
            return Err(create_invalid_error(format!("outputs is {outputs}; stride is {stride}")));
        }
        let value_count = inputs.saturating_add(1).saturating_mul(stride);
        check_length("layer values", values.len(), value_count.div_ceil(LANE_COUNT))?;
        let values = &values.as_flattened()[..value_count];
        let weights = (0..outputs).flat_map(|output| values[output..].iter().step_by(stride));
        let weights = weights.copied().collect();
        Ok(v2::LinearLayer { input_count: inputs, output_count: outputs, weights })
    }
}

impl Convert<v2::LinearLayer> for Layer {
    fn convert(self) -> Result<v2::LinearLayer> {
        self.remove_padding(&self.values)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    layers: Vec<Layer>,
    activation: Activation,
    loss: Loss,
    optimizer: Option<Optimizer>,
    losses: Vec<f64>,
    validation_scores: Vec<f64>,
    rows_seen: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Optimizer {
    means: Vec<Vec<Lanes>>,
    squares: Vec<Vec<Lanes>>,
    steps: u64,
    rate: f64,
}

impl Convert<v2::Network> for Network {
    fn convert(self) -> Result<v2::Network> {
        let migrate_moments = |moments: Vec<Vec<Lanes>>| -> Result<Vec<_>> {
            check_length("optimizer state", moments.len(), self.layers.len())?;
            let pairs = self.layers.iter().zip(moments);
            pairs.map(|(layer, values)| layer.remove_padding(&values)).collect()
        };
        let migrate_optimizer = |optimizer: Optimizer| {
            Ok(v2::Optimizer {
                first_moments: migrate_moments(optimizer.means)?,
                second_moments: migrate_moments(optimizer.squares)?,
                step_count: optimizer.steps,
                learning_rate: optimizer.rate,
            })
        };
        Ok(v2::Network {
            optimizer: self.optimizer.map(migrate_optimizer).transpose()?,
            layers: self.layers.convert()?,
            activation: self.activation.convert()?,
            loss: self.loss.convert()?,
            epoch_losses: self.losses,
            validation_scores: self.validation_scores,
            rows_seen: self.rows_seen,
        })
    }
}

define_records! {
    one_way:

    struct Classes for v2::Classes { kind: LabelKind, names: Vec<String> }
    enum LabelKind for v2::LabelKind { Text, Integer, Float, Boolean }

    struct Summary for v2::Summary {
        version: String,
        learner: Learner,
        best_params: Map<String, Value>,
        rows as row_count: usize,
        data_hash: String,
        held_out_error: Option<f64>,
        held_out_rows as held_out_row_count: usize,
        majority_error: f64,
        at_threshold: Option<Rates>,
        warnings: Vec<Warning>,
    }
    struct Rates for v2::ThresholdMetrics { recall: Option<f64>, precision: Option<f64> }
    struct Warning for v2::Warning { kind: WarningKind, message: String }
    enum WarningKind for v2::WarningKind { Convergence, TimeLimit, Settings as Parameter, Data }

    struct Schema for v2::Schema {
        columns: Vec<Field>,
        named as has_names: bool,
        target: Option<String>,
        codes: Vec<(String, f64)>,
        sparse: Option<SparseLayout>,
    }
    struct SparseLayout for v2::SparseLayout {
        base as first_index: u32,
        width as column_count: usize,
    }
    enum Kind for v2::ColumnKind { Number, Boolean, Date, Category, Text }
    enum Role for v2::ColumnRole {
        Feature, Target, Weight, Group, Time,
        Ignored, RunningNumber as RowNumber, Id, FreeText, Empty,
    }
    enum Decimal for v2::DecimalSeparator { Point, Comma }
    enum DateOrder for v2::DateOrder { DayFirst, MonthFirst }

    enum Scaling for v2::Scaling { Standard, Range, Asinh, None }
    struct Warp for v2::AsinhWarp { median: f64, spread: f64 }
    struct CategoryColumn for v2::CategoricalColumn {
        source as input_index: u32,
        first_output as first_output_index: u32,
        levels: Vec<Option<String>>,
        typical as mode_index: u32,
    }

    enum Kernel for v2::Kernel {
        Rbf { gamma: f64 },
        Laplace { gamma: f64 },
        Poly { gamma: f64, coef0: f64, degree: u32 },
        Sigmoid { gamma: f64, coef0: f64 },
        Linear,
    }
    struct Matrix for v2::Matrix {
        dense_width as dense_count: usize,
        sparse_width as sparse_count: usize,
        dense: Packed<f32>,
        starts as row_offsets: Packed<u64>,
        sparse: Entries,
        norms as squared_norms: Packed<f32>,
    }
    struct Expansion for v2::Expansion {
        rows as row_indices: Packed<u32>,
        lanes as outputs: Vec<Entries>,
    }
    struct KernelSums for v2::KernelModel {
        kernel: Kernel,
        kept as support_vectors: Matrix,
        expansion: Expansion,
        biases: Vec<f64>,
    }
    struct Sigmoid for v2::Sigmoid { slope: f64, intercept: f64 }
    enum Link for v2::Link {
        Binary(sigmoid: Sigmoid),
        Classes { classes as class_count: usize, slope: f64 },
        Pairs {
            classes as class_count: usize,
            slopes: Vec<[f64; 2]>,
            power as inverse_temperature: f64,
            break_ties: bool,
        },
    }

    enum Predictor for v2::Predictor {
        Committee(model: CommitteeModel),
        Perceptron(model: CalibratedPlanes),
        Mlp(model: CalibratedNetwork),
        AdaBoost(model: CalibratedBoosted),
        Svm(model: CalibratedSupportVectors),
    }

    struct CommitteeModel for v2::CommitteeModel {
        classes as class_count: usize,
        centres as centers: Matrix,
        cells as partitions: Vec<Cell>,
    }
    struct Cell for v2::Partition {
        classes: Vec<u32>,
        absent_logit: f64,
        kept as support_vectors: Matrix,
        support as support_indices: Packed<u64>,
        machines as components: Vec<Machine>,
        power as inverse_temperature: f64,
    }
    struct Machine for v2::KernelCommittees {
        setting as hyperparameters: Setting,
        combine: Combine,
        expansion: Expansion,
        committees: Vec<Committee>,
    }
    struct Setting for v2::Hyperparameters { kernel: Kernel, softness: f64, margin: f64 }
    enum Combine for v2::Combine { Mean, Vote, #[serde(rename = "weighted-vote")] WeightedVote }
    struct Committee for v2::PairCommittee {
        voters: Vec<Voter>,
        sigmoid: Sigmoid,
        n_members as member_count: usize,
        min_distance: f64,
        distances: Packed<f32>,
    }
    struct Voter for v2::Voter { bias: f32, weight: f32 }

    struct CalibratedPlanes for v2::CalibratedPerceptron { scorer: Planes, link: Link }
    struct Planes for v2::LinearModel {
        layer: Layer,
        rate as learning_rate: f64,
        latest as last_iterate: Option<Layer>,
        steps as step_counts: Vec<f64>,
        errors as epoch_errors: Vec<f64>,
        last_epochs as last_epoch_count: usize,
    }

    struct CalibratedNetwork for v2::CalibratedMlp { scorer: Network, link: Link }
    enum Activation for v2::Activation { Relu, Tanh, Logistic, Identity }
    enum Loss for v2::Loss { LogLoss, SquaredError }

    struct CalibratedBoosted for v2::CalibratedAdaBoost { scorer: Boosted, link: Link }
    struct Boosted for v2::AdaBoostModel {
        classes as class_count: usize,
        voters as estimators: Voters,
        head_starts as class_offsets: Vec<f64>,
        weights as estimator_weights: Vec<f64>,
        errors as estimator_errors: Vec<f64>,
    }
    enum Voters for v2::Estimators {
        Stumps(stumps: Vec<Stump>),
        Perceptrons(models: Vec<Planes>),
        KernelPerceptrons(model: KernelSums),
    }
    struct Stump for v2::Stump {
        column: Option<u32>,
        threshold: f32,
        classes as leaf_classes: [u32; 2],
    }

    struct CalibratedSupportVectors for v2::CalibratedSvm { scorer: SupportVectors, link: Link }
    struct SupportVectors for v2::SvmModel {
        support as support_indices: Vec<u64>,
        class_sizes as support_counts: Vec<usize>,
        solutions: Vec<DualSolution>,
        break_ties: bool,
        form as decision_function: Form,
    }
    struct DualSolution for v2::DualSolution {
        positions as support_positions: Vec<u32>,
        coefficients: Vec<f64>,
        bias: f64,
        steps as iteration_count: u64,
        converged: bool,
    }
    enum Form for v2::DecisionFunction {
        Kernel(model: KernelSums),
        Linear(layer: Layer),
        Precomputed,
    }
}
