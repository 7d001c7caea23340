//! The linear and kernel perceptrons as base learners. Each trains for a few epochs on a weighted
//! resample.

use rand::RngExt;

use super::model::{AdaBoostModel, Estimators};
use super::params::AdaBoostParams;
use super::weak_learner::WeakLearner;
use crate::data::gather_values;
use crate::kernel::Gamma;
use crate::kernel::Kernel;
use crate::kernel::{KernelMachine, KernelModel};
use crate::learners::perceptron::{LinearModel, PerceptronParams};
use crate::multiclass::{group_rows_by_class, predict_class};
use crate::solvers::kernel_perceptron::{BinaryProblem, RunConfig};
use crate::split::Folds;
use crate::training::{Scorer, TrainingSet, map_class_pairs};
use crate::{Control, Result, random};

/// A high error may be due to the sample, so a round is retried with new ones.
const MAX_RESAMPLE_ATTEMPTS: u64 = 10;

/// Draws `weights.len()` row indices with replacement, with probabilities proportional to
/// `weights`.
fn resample_rows(weights: &[f64], seed: u64) -> Vec<u32> {
    let mut total = 0.0;
    let cumulative_weights: Vec<f64> = weights
        .iter()
        .map(|weight| {
            total += weight;
            total
        })
        .collect();
    let mut generator = random::create_generator(seed);
    let draw_row = |_| {
        let point = total * generator.random::<f64>();
        cumulative_weights.partition_point(|&end| end <= point).min(cumulative_weights.len() - 1)
            as u32
    };
    (0..weights.len()).map(draw_row).collect()
}

fn predict_classes(
    estimator: &dyn Scorer,
    data: &TrainingSet,
    control: &Control,
) -> Result<Vec<u32>> {
    let scores = estimator.compute_scores(&data.matrix, &data.list_row_indices(), control)?;
    Ok(scores
        .as_slice()
        .unwrap_or_default()
        .chunks(estimator.output_count())
        .map(predict_class)
        .collect())
}

pub(super) struct PerceptronLearner {
    params: PerceptronParams,
    /// Unweighted, since resampling already applies the weights.
    data: TrainingSet,
}

impl PerceptronLearner {
    pub fn new(boosting: &AdaBoostParams, data: &TrainingSet) -> Self {
        let mut params = PerceptronParams::default();
        (params.epochs.max_iter, params.epochs.tol) = (boosting.base_epochs, None);
        Self {
            params,
            data: TrainingSet::from_labels(
                data.matrix.clone(),
                data.labels.clone(),
                data.class_count,
            ),
        }
    }
}

impl WeakLearner for PerceptronLearner {
    type Estimator = LinearModel;
    const MAX_ATTEMPTS: u64 = MAX_RESAMPLE_ATTEMPTS;

    fn fit_estimator(
        &self,
        weights: &[f64],
        seed: u64,
        control: &Control,
    ) -> Result<(LinearModel, Vec<u32>)> {
        let Self { params, data } = self;
        let sample = resample_rows(weights, seed);
        let model =
            params.train_from(&params.initialize_model(data), data, &sample, seed, control)?.scorer;
        let predictions = predict_classes(&model, data, control)?;
        Ok((model, predictions))
    }
}

/// The committee's base learner, one-vs-one.
pub(super) struct KernelPerceptronLearner<'a> {
    params: &'a AdaBoostParams,
    kernel: Kernel,
    data: &'a TrainingSet,
    no_folds: Folds,
}

impl<'a> KernelPerceptronLearner<'a> {
    pub fn new(params: &'a AdaBoostParams, data: &'a TrainingSet) -> Self {
        let gamma = if let Gamma::Value(gamma) = params.gamma { gamma } else { 1.0 };
        let kernel = params
            .kernel
            .create_kernel(gamma, params.degree, params.coef0)
            .expect("validation rejects a precomputed kernel");
        Self { params, kernel, data, no_folds: Folds::none(data.row_count()) }
    }

    pub fn merge_machines(&self, machines: &[KernelMachine]) -> Estimators {
        Estimators::KernelPerceptrons(KernelModel::new(self.kernel, &self.data.matrix, machines))
    }

    fn train_pair(
        &self,
        row_indices: Vec<u32>,
        positive_class: u32,
        seed: u64,
        control: &Control,
    ) -> Result<KernelMachine> {
        let get_sign =
            |&row: &u32| if self.data.labels[row as usize] == positive_class { 1.0 } else { -1.0 };
        let signs: Vec<f32> = row_indices.iter().map(get_sign).collect();
        if signs.iter().all(|&sign| sign == signs[0]) {
            let bias = signs.first().map_or(0.0, |&sign| sign.into());
            return Ok(KernelMachine { terms: Vec::new(), bias });
        }
        let weights = vec![1.0; row_indices.len()];
        let problem = BinaryProblem {
            matrix: &self.data.matrix,
            folds: &self.no_folds,
            row_indices,
            signs,
            weights,
            products: None,
        };
        let (softness, max_epochs) = (self.params.softness as f32, self.params.base_epochs);
        let config = RunConfig { softness, margin: 0.0, fold: None, max_epochs, seed };
        let member = problem.solve(&self.kernel, &[config], control)?.swap_remove(0);
        let mut terms: Vec<_> = problem.row_indices.into_iter().zip(member.coefficients).collect();
        terms.retain(|&(_, coefficient)| coefficient != 0.0);
        terms.sort_by_key(|&(row, _)| row);
        let merge_duplicates = |duplicates: &[(u32, f32)]| {
            (duplicates[0].0, duplicates.iter().map(|term| term.1).sum())
        };
        let terms = terms.chunk_by(|a, b| a.0 == b.0).map(merge_duplicates).collect();
        Ok(KernelMachine { terms, bias: member.bias.into() })
    }
}

impl WeakLearner for KernelPerceptronLearner<'_> {
    type Estimator = Vec<KernelMachine>;
    const MAX_ATTEMPTS: u64 = MAX_RESAMPLE_ATTEMPTS;

    fn fit_estimator(
        &self,
        weights: &[f64],
        seed: u64,
        control: &Control,
    ) -> Result<(Self::Estimator, Vec<u32>)> {
        let (sample, class_count) = (resample_rows(weights, seed), self.data.class_count);
        let positions_by_class =
            group_rows_by_class(&gather_values(&self.data.labels, &sample), class_count);
        let estimate_cost = |row_count| (row_count as f64).powi(2);
        let machines =
            map_class_pairs(&positions_by_class, control, estimate_cost, |pair, control| {
                // Sorting restores the order in which the rows were drawn.
                let mut positions = pair.rows.concat();
                positions.sort();
                self.train_pair(
                    gather_values(&sample, &positions),
                    pair.classes[1] as u32,
                    seed,
                    control,
                )
            })?;
        let single_round = AdaBoostModel {
            class_count,
            estimators: self.merge_machines(&machines),
            class_offsets: vec![0.0; class_count],
            estimator_weights: vec![1.0],
            estimator_errors: Vec::new(),
        };
        Ok((machines, predict_classes(&single_round, self.data, control)?))
    }
}
