//! Scores trials, selects a blend, and estimates the selection bias.

use ndarray::Array2;

use super::config::{CostPolicy, SEARCH};
use super::coupling::MulticlassRows;
use super::space::GridPoint;
use crate::calibration::{BinaryPrediction, Threshold, maximize_metric};
use crate::learners::committee::pair::iter_held_out;
use crate::learners::committee::params::Hyperparameters;
use crate::linalg::Strip;
use crate::linalg::{apply_log_loss, dot};
use crate::metrics::Metric;
use crate::parallel;
use crate::solvers::kernel_perceptron::BinaryProblem;
use crate::split::Folds;
use crate::training::TrainingSet;

/// The folds of the nested cross-validation that estimates the selection bias.
const SELECTION_FOLD_COUNT: usize = 5;

/// Sums of this length keep their precision in f32.
const SUM_CHUNK_SIZE: usize = 1024;

/// Evaluated hyperparameters, with their held-out logits.
#[derive(Debug, Clone)]
pub(super) struct Trial {
    pub point: GridPoint,
    pub hyperparameters: Hyperparameters,
    /// The validation loss, including the cost penalty.
    pub loss: f64,
    /// The relative loss penalty for training time.
    cost_penalty: f64,
    pub converged: bool,
    logits: TrialLogits,
}

/// A trial's calibrated logits on the held-out rows.
#[derive(Debug, Clone, Default)]
pub(super) struct TrialLogits {
    /// Each pair's logits for the rows of its two classes.
    pub pairs: Vec<f32>,
    /// Only for a multiclass metric: row-major, with a column for each class.
    pub classes: Vec<f32>,
}

/// A held-out row, as a metric sees it.
#[derive(Debug, Clone, Copy)]
struct LabeledRow {
    label: u32,
    weight: f32,
    fold: u32,
}

/// A held-out row of one pair.
#[derive(Debug, Clone, Copy)]
struct HeldOutRow {
    sign: f32,
    weight: f32,
    pair_index: u32,
    /// The selection fold, which need not be the row's validation fold.
    fold: u32,
}

/// The labels and weights of the held-out rows.
pub(super) struct ValidationScorer {
    rows: Vec<HeldOutRow>,
    signs: Vec<f32>,
    /// The row weights with each selection fold zeroed in turn, then unmodified.
    weights: [Vec<f32>; SELECTION_FOLD_COUNT + 1],
    metric: Option<Metric>,
    /// The rows of [`TrialLogits::classes`]; empty unless the metric is multiclass.
    multiclass_rows: Vec<LabeledRow>,
    positive_class: u32,
    /// The weight of the held-out rows, each counted once however many pairs it is in.
    total_weight: f64,
}

impl ValidationScorer {
    /// `metric` is `None` for the log loss.
    pub fn new(
        problems: &[BinaryProblem<'_>],
        metric: Option<Metric>,
        positive_class: u32,
        subsets: &[TrainingSet],
        multiclass_rows: Option<&MulticlassRows<'_>>,
    ) -> Self {
        let sum_held_out_weights = |subset: &TrainingSet| {
            let held_out =
                (0..subset.row_count()).filter(|&row| subset.folds.get_test_fold(row).is_some());
            held_out.map(|row| f64::from(subset.weights[row])).sum::<f64>()
        };
        let label_row = |(subset, row): (&TrainingSet, usize)| LabeledRow {
            label: subset.labels[row],
            weight: subset.weights[row],
            fold: get_selection_fold(&subset.folds, row),
        };
        let multiclass_rows = multiclass_rows.into_iter().flat_map(MulticlassRows::iter_rows);
        let mut scorer = Self {
            rows: Vec::new(),
            signs: Vec::new(),
            weights: Default::default(),
            metric,
            multiclass_rows: multiclass_rows.map(label_row).collect(),
            positive_class,
            total_weight: subsets.iter().map(sum_held_out_weights).sum(),
        };
        scorer.set_problems(problems);
        scorer
    }

    /// Replaces the pairs of classes, which must come from the same subsets.
    pub fn set_problems(&mut self, problems: &[BinaryProblem<'_>]) {
        self.rows.clear();
        for (pair_index, problem) in (0..).zip(problems) {
            for (index, _) in iter_held_out(problem) {
                self.rows.push(HeldOutRow {
                    sign: problem.signs[index],
                    weight: problem.weights[index],
                    pair_index,
                    fold: get_selection_fold(problem.folds, problem.row_indices[index] as usize),
                });
            }
        }
        self.signs = self.rows.iter().map(|row| row.sign).collect();
        for (excluded_fold, weights) in (0..).zip(&mut self.weights) {
            *weights = self
                .rows
                .iter()
                .map(|row| if row.fold == excluded_fold { 0.0 } else { row.weight })
                .collect();
        }
    }

    pub fn create_trial(
        &self,
        point: GridPoint,
        hyperparameters: Hyperparameters,
        logits: TrialLogits,
        converged: bool,
        cost_penalty: f64,
    ) -> Trial {
        Trial {
            point,
            hyperparameters,
            loss: apply_cost_penalty(self.compute_loss(&logits, None), cost_penalty),
            cost_penalty,
            converged,
            logits,
        }
    }

    /// The loss on the held-out rows outside `excluded_fold`.
    fn compute_loss(&self, logits: &TrialLogits, excluded_fold: Option<u32>) -> f64 {
        let losses = self.compute_log_losses(&logits.pairs);
        let weights =
            &self.weights[excluded_fold.map_or(SELECTION_FOLD_COUNT, |fold| fold as usize)];
        let chunks = Strip::flatten(&losses)[..logits.pairs.len()]
            .chunks(SUM_CHUNK_SIZE)
            .zip(weights.chunks(SUM_CHUNK_SIZE));
        let log_loss = chunks.map(|(losses, weights)| f64::from(dot(losses, weights))).sum::<f64>()
            / self.total_weight;
        let Some(metric) = self.metric else { return log_loss };
        let metric_loss = match self.multiclass_rows.len() {
            0 => self.compute_binary_loss(metric, &logits.pairs, excluded_fold),
            _ => self.compute_multiclass_loss(metric, &logits.classes, excluded_fold),
        };
        metric_loss + SEARCH.tie_break_weight * log_loss
    }

    fn compute_binary_loss(
        &self,
        metric: Metric,
        logits: &[f32],
        excluded_fold: Option<u32>,
    ) -> f64 {
        let iter_rows =
            || self.rows.iter().zip(logits).filter(|(row, _)| Some(row.fold) != excluded_fold);
        if Threshold::from_metric(metric).is_some() {
            let direction = if self.positive_class == 1 { 1.0 } else { -1.0 };
            let rows = iter_rows().map(|(row, &logit)| BinaryPrediction {
                probability: 1.0 / (1.0 + f64::from(-direction * logit).exp()),
                is_positive: row.sign == direction,
                weight: row.weight.into(),
            });
            return maximize_metric(metric, rows.collect())
                .map_or(1.0, |value| metric.as_loss(value));
        }
        let (labels, weights): (Vec<u32>, Vec<f64>) =
            iter_rows().map(|(row, _)| (u32::from(row.sign > 0.0), f64::from(row.weight))).unzip();
        let margins: Vec<f32> = iter_rows().map(|(_, &logit)| logit).collect();
        let logits = Array2::from_shape_fn((margins.len(), 2), |(row, class)| {
            f64::from(margins[row]) * class as f64
        });
        metric.compute_loss(logits.view(), &labels, Some(&weights), self.positive_class)
    }

    fn compute_multiclass_loss(
        &self,
        metric: Metric,
        logits: &[f32],
        excluded_fold: Option<u32>,
    ) -> f64 {
        let class_count = logits.len() / self.multiclass_rows.len();
        let rows = self.multiclass_rows.iter().zip(logits.chunks(class_count));
        let rows: Vec<_> = rows.filter(|(row, _)| Some(row.fold) != excluded_fold).collect();
        let (labels, weights): (Vec<u32>, Vec<f64>) =
            rows.iter().map(|(row, _)| (row.label, f64::from(row.weight))).unzip();
        let logits = Array2::from_shape_fn((rows.len(), class_count), |(row, class)| {
            f64::from(rows[row].1[class])
        });
        metric.compute_loss(logits.view(), &labels, Some(&weights), self.positive_class)
    }

    fn compute_log_losses(&self, logits: &[f32]) -> Vec<Strip> {
        let mut losses =
            Strip::from_values(self.signs.iter().zip(logits).map(|(sign, logit)| sign * logit));
        apply_log_loss(&mut losses);
        losses
    }

    fn compute_blend_loss(&self, blend: &[&Trial], excluded_fold: Option<u32>) -> f64 {
        let cost_penalty =
            blend.iter().map(|trial| trial.cost_penalty).sum::<f64>() / blend.len() as f64;
        apply_cost_penalty(self.compute_loss(&average_logits(blend), excluded_fold), cost_penalty)
    }

    pub fn compute_pair_losses(&self, trial: &Trial) -> Vec<f32> {
        let mut losses = vec![0.0; self.rows.last().map_or(0, |row| row.pair_index as usize + 1)];
        for (row, loss) in
            self.rows.iter().zip(Strip::flatten(&self.compute_log_losses(&trial.logits.pairs)))
        {
            losses[row.pair_index as usize] += row.weight * loss;
        }
        losses
    }

    /// Greedy forward selection of a blend from `trials`, on the rows outside `excluded_fold`.
    pub fn select_blend<'a>(
        &self,
        trials: &'a [Trial],
        policy: CostPolicy,
        excluded_fold: Option<u32>,
    ) -> Vec<&'a Trial> {
        let compute_loss = |trial: &Trial| match excluded_fold {
            Some(_) => self.compute_blend_loss(&[trial], excluded_fold),
            None => trial.loss,
        };
        let mut ranked: Vec<_> = trials.iter().map(|trial| (compute_loss(trial), trial)).collect();
        ranked.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let mut candidates: Vec<&Trial> =
            ranked.iter().take(SEARCH.blend_candidate_count).map(|&(_, trial)| trial).collect();
        let mut blend = Vec::new();
        let mut loss_threshold = f64::INFINITY;
        while blend.len() < policy.max_component_count {
            let compute_loss_with = |trial: &&Trial| {
                self.compute_blend_loss(&[&blend[..], &[*trial]].concat(), excluded_fold)
            };
            let Some((best, loss)) = candidates
                .iter()
                .map(compute_loss_with)
                .enumerate()
                .min_by(|(_, a), (_, b)| a.total_cmp(b))
            else {
                break;
            };
            if loss >= loss_threshold {
                break;
            }
            loss_threshold = loss - policy.min_gain * loss.abs();
            blend.push(candidates.remove(best));
        }
        blend
    }

    /// The nested cross-validation error minus the held-out error of `blend`.
    pub fn estimate_optimism(&self, trials: &[Trial], blend: &[&Trial], policy: CostPolicy) -> f64 {
        let logits = average_logits(blend);
        self.compute_nested_error(trials, policy)
            - (0..SELECTION_FOLD_COUNT as u32)
                .map(|fold| self.compute_fold_error(fold, &logits))
                .sum::<f64>()
    }

    /// The error when each fold is scored by a blend selected on the other folds.
    pub fn compute_nested_error(&self, trials: &[Trial], policy: CostPolicy) -> f64 {
        let compute_error = |fold| {
            self.compute_fold_error(
                fold,
                &average_logits(&self.select_blend(trials, policy, Some(fold))),
            )
        };
        parallel::map(0..SELECTION_FOLD_COUNT as u32, compute_error).iter().sum()
    }

    /// One selection fold's contribution to the error rate.
    fn compute_fold_error(&self, fold: u32, logits: &TrialLogits) -> f64 {
        let held_out = self.rows.iter().zip(&logits.pairs);
        let misclassified =
            held_out.filter(|&(row, logit)| row.fold == fold && row.sign * logit <= 0.0);
        misclassified.map(|(row, _)| f64::from(row.weight)).sum::<f64>() / self.total_weight
    }
}

fn apply_cost_penalty(loss: f64, cost_penalty: f64) -> f64 {
    loss + cost_penalty * loss.abs()
}

/// A single validation fold is subdivided by row index.
fn get_selection_fold(folds: &Folds, row: usize) -> u32 {
    let key = folds.get_test_fold(row).filter(|_| folds.len() > 1).unwrap_or(row);
    (key % SELECTION_FOLD_COUNT) as u32
}

fn average_logits(blend: &[&Trial]) -> TrialLogits {
    let weight = 1.0 / blend.len() as f32;
    let compute_mean = |get_values: fn(&TrialLogits) -> &[f32]| {
        let mut mean = vec![0.0; blend.first().map_or(0, |trial| get_values(&trial.logits).len())];
        for trial in blend {
            let values = get_values(&trial.logits);
            mean.iter_mut().zip(values).for_each(|(sum, logit)| *sum += logit * weight);
        }
        mean
    };
    TrialLogits {
        pairs: compute_mean(|logits| &logits.pairs),
        classes: compute_mean(|logits| &logits.classes),
    }
}
