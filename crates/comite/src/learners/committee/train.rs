//! Trains one partition: every class pair under every component of the blend, then the calibration.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::assemble::assemble_partition;
use super::model::PartitionModel;
use super::pair::{TrainedCommittee, TrainedPair, iter_held_out, train_pair};
use super::params::{CommitteeParams, Hyperparameters};
use crate::calibration::{create_constant_sigmoids, fit_inverse_temperature, fit_pair_sigmoids};
use crate::data::gather_values;
use crate::kernel::Kernel;
use crate::multiclass::group_rows_by_class;
use crate::solvers::kernel_perceptron::BinaryProblem;
use crate::split::Folds;
use crate::training::{ClassPair, HeldOutLogits, TrainingSet, map_class_pairs};
use crate::{Control, Error, Result, parallel, random};

/// What every partition of a model is trained with.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TrainingConfig<'a> {
    pub params: &'a CommitteeParams,
    /// One for each component of the blend.
    pub hyperparameters: &'a [Hyperparameters],
    /// The number of classes in the whole data set.
    pub class_count: usize,
}

pub(crate) struct TrainedPartition {
    pub model: PartitionModel,
    pub held_out: HeldOutLogits,
    pub status: TrainingStatus,
}

/// What training could not achieve.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrainingStatus {
    pub unconverged: bool,
    /// If fewer than `n_members` were accepted, a `min_distance` that would accept enough.
    pub feasible_min_distance: Option<f64>,
}

impl TrainedPartition {
    /// Keeps the held-out rows of the first fold only.
    pub fn retain_first_fold(mut self, folds: &Folds) -> Self {
        self.held_out.retain_rows(|row| folds.get_test_fold(row as usize) == Some(0));
        self
    }

    /// Maps the held-out rows from indices into `selection` to its values.
    pub fn remap_rows(mut self, selection: &[u32]) -> Self {
        self.held_out.row_indices = gather_values(selection, &self.held_out.row_indices);
        self
    }
}

impl TrainingStatus {
    pub fn merge(self, other: Self) -> Self {
        let distances = self.feasible_min_distance.into_iter().chain(other.feasible_min_distance);
        Self {
            unconverged: self.unconverged || other.unconverged,
            feasible_min_distance: distances.reduce(f64::min),
        }
    }
}

/// One class pair's committees, one for each component of the blend.
struct PairBlend {
    components: Vec<TrainedPair>,
    /// The rows of [`TrainedPair::held_out`].
    held_out_rows: Vec<u32>,
}

impl TrainingConfig<'_> {
    pub fn train(
        &self,
        training_set: &TrainingSet,
        seed: u64,
        control: &Control,
    ) -> Result<TrainedPartition> {
        let TrainingSet { matrix, labels, weights, source_indices, .. } = training_set;
        let class_rows = (0..).zip(group_rows_by_class(labels, self.class_count));
        let (classes, class_rows): (Vec<u32>, Vec<_>) =
            class_rows.filter(|(_, rows)| !rows.is_empty()).unzip();
        let pairs = self.train_pairs(training_set, &class_rows, seed, control)?;
        let statuses = pairs.iter().flat_map(|pair| &pair.components).map(|pair| TrainingStatus {
            unconverged: !pair.converged,
            feasible_min_distance: pair.feasible_min_distance,
        });
        let status = statuses.fold(TrainingStatus::default(), TrainingStatus::merge);

        // As if exactly one row of the partition were of a class that it lacks.
        let absent_logit = -((labels.len() * (self.class_count - classes.len()) + 1) as f64).ln();
        let assemble_model = |select: &(dyn Fn(&TrainedPair) -> &TrainedCommittee + Sync)| {
            let components = (0..self.hyperparameters.len())
                .map(|index| pairs.iter().map(|pair| select(&pair.components[index])).collect());
            let model = assemble_partition(
                self.hyperparameters,
                self.params.combine,
                matrix,
                components.collect(),
            );
            PartitionModel { classes: classes.clone(), absent_logit, ..model }
        };
        let mut model = assemble_model(&|pair| &pair.committee);
        model.support_indices.iter_mut().for_each(|row| *row = source_indices[*row]);
        let mut held_out = match &pairs[..] {
            [pair] if self.class_count == 2 => pair.compute_held_out_logits(),
            _ => {
                let assemble_fold = |fold: usize| assemble_model(&|pair| &pair.folds[fold]);
                self.predict_folds(training_set, assemble_fold, &control.create_subtask(0.0))?
            }
        };
        if self.params.common.calibrate && classes.len() > 2 {
            let labels = gather_values(labels, &held_out.row_indices);
            let weights = gather_values(weights, &held_out.row_indices);
            model.inverse_temperature =
                fit_inverse_temperature(held_out.logits.view(), &labels, &weights);
            held_out.logits *= model.inverse_temperature;
        }
        Ok(TrainedPartition { model, held_out, status })
    }

    fn train_pairs(
        &self,
        training_set: &TrainingSet,
        class_rows: &[Vec<u32>],
        seed: u64,
        control: &Control,
    ) -> Result<Vec<PairBlend>> {
        let blend = self.hyperparameters;
        // Without a margin, few rows are ever updated, so few kernel rows are needed.
        let needs_most_products = blend
            .iter()
            .any(|component| component.margin > 0.0 && component.kernel != Kernel::Linear);
        let estimate_cost = |row_count: usize| (row_count as f64).powi(2);
        map_class_pairs(class_rows, control, estimate_cost, |pair, subtask| {
            let ClassPair { index, rows: [negatives, positives], .. } = pair;
            let seed = random::derive_seed(seed, index as u64);
            let mut problem = BinaryProblem::new(training_set, negatives, positives, seed);
            if needs_most_products {
                problem.cache_products(subtask)?;
            }
            let subtask = subtask.create_subtask(1.0 / blend.len() as f64);
            let mut components = parallel::try_map((0..).zip(blend), |(index, component)| {
                train_pair(
                    &problem,
                    component,
                    self.params,
                    random::derive_seed(seed, index),
                    &subtask,
                )
            })?;
            self.calibrate_pair(&problem, &mut components, class_rows.len());
            let held_out_rows =
                iter_held_out(&problem).map(|(index, _)| problem.row_indices[index]);
            Ok(PairBlend { components, held_out_rows: held_out_rows.collect() })
        })
    }

    /// Gives one pair's committees the sigmoids whose sum is the blend's logit.
    fn calibrate_pair(
        &self,
        problem: &BinaryProblem<'_>,
        components: &mut [TrainedPair],
        class_count: usize,
    ) {
        let get_row = |&row: &u32| problem.matrix.row(row as usize);
        let first_row = get_row(&problem.row_indices[0]);
        let sigmoids = if problem.row_indices.iter().all(|row| get_row(row) == first_row) {
            // With identical rows the scores are noise, and only the class prior is informative.
            let sum_weights = |class_sign: f32| {
                let rows = problem.signs.iter().zip(&problem.weights);
                rows.map(|(&sign, &weight)| f64::from(weight) * f64::from(sign == class_sign))
                    .sum::<f64>()
            };
            create_constant_sigmoids((sum_weights(1.0) / sum_weights(-1.0)).ln(), components.len())
        } else {
            let scores: Vec<_> = components.iter().map(|pair| &pair.held_out[..]).collect();
            let scores = self.params.common.calibrate.then_some(&scores[..]);
            fit_pair_sigmoids(scores, components.len(), class_count)
        };
        for (pair, sigmoid) in components.iter_mut().zip(sigmoids) {
            for trained in pair.folds.iter_mut().chain([&mut pair.committee]) {
                trained.committee.sigmoid = sigmoid;
            }
        }
    }

    /// Coupling needs every pair's score for a row, so each fold's model predicts its test rows.
    fn predict_folds(
        &self,
        training_set: &TrainingSet,
        assemble_fold: impl Fn(usize) -> PartitionModel + Sync,
        control: &Control,
    ) -> Result<HeldOutLogits> {
        let TrainingSet { matrix, folds, .. } = training_set;
        let fold_logits = parallel::try_map(0..folds.len(), |fold| {
            let rows: Vec<u32> = folds.get_split(fold).test.iter().map(|&row| row as u32).collect();
            let logits =
                assemble_fold(fold).compute_logits(matrix, &rows, self.class_count, control)?;
            let logits = Array2::from_shape_vec((rows.len(), self.class_count), logits);
            Ok(HeldOutLogits::new(rows, logits.map_err(Error::data)?))
        })?;
        let mut held_out = HeldOutLogits::empty(self.class_count);
        fold_logits.iter().for_each(|fold| held_out.append(fold));
        Ok(held_out)
    }
}

impl PairBlend {
    /// With two classes, the solver's own held-out scores suffice.
    fn compute_held_out_logits(&self) -> HeldOutLogits {
        let compute_logit = |index: usize| {
            let components = self.components.iter();
            components
                .map(|pair| {
                    pair.committee.committee.sigmoid.logit(pair.held_out[index].score.into())
                })
                .sum()
        };
        let logits = Array2::from_shape_fn((self.held_out_rows.len(), 2), |(index, class)| {
            if class == 1 { compute_logit(index) } else { 0.0 }
        });
        HeldOutLogits::new(self.held_out_rows.clone(), logits)
    }
}
