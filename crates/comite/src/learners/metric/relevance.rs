//! Automatic relevance determination: stochastic gradient descent on the log weights of the bases.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::basis::BASIS_COUNT;
use super::config::METRIC;
use super::ridge::{PaddedMatrix, differentiate_loss};
use crate::linalg::Matrix;
use crate::random::{self, Generator};
use crate::split::Folds;
use crate::training::TrainingSet;
use crate::{Control, Result};

/// With more classes, each step regresses on this many random ±1 codes of the classes.
const MAX_OUTPUT_COUNT: usize = 3;

/// The weight of each basis of one output column.
pub(super) type BasisWeights = [f32; BASIS_COUNT];

/// A sample of training rows, in each standardized basis.
pub(super) struct RelevanceProblem<'a> {
    /// Its matrix is unused.
    pub sample: &'a TrainingSet,
    pub bases: [Matrix; BASIS_COUNT],
    /// For each output column, its input column, numbered from 0 without gaps.
    pub groups: Vec<usize>,
}

impl RelevanceProblem<'_> {
    /// Refines `weights`, which are in units of the kernel's bandwidth.
    pub fn optimize(
        &self,
        weights: &mut [BasisWeights],
        seed: u64,
        control: &Control,
    ) -> Result<()> {
        let mut generator = random::create_generator(seed);
        let sampler = BatchSampler::new(self.sample);
        let group_count = self.groups.iter().max().map_or(0, |last| last + 1);
        let basis_offset = group_count + 2;
        // The parameters are log λ, the log of a common factor, of each group's, and of each basis's.
        let mut optimizer = Adam::new(basis_offset + BASIS_COUNT * weights.len());
        let mut regularization = METRIC.initial_regularization;
        for step_index in 0..METRIC.step_count {
            control.check_cancelled()?;
            if control.is_timed_out() {
                break;
            }
            let (rows, fit_count) = sampler.draw_batch(&mut generator);
            if fit_count == 0 || fit_count == rows.len() {
                continue;
            }
            let mut batch = PaddedMatrix::zeros(rows.len(), weights.len());
            for (index, &row) in rows.iter().enumerate() {
                let [linear, rank, warped] =
                    self.bases.each_ref().map(|basis| basis.row(row).dense);
                for (column, (value, [a, b, c])) in
                    batch.row_mut(index).iter_mut().zip(&*weights).enumerate()
                {
                    *value = a * linear[column] + b * rank[column] + c * warped[column];
                }
            }
            let targets = self.encode_labels(&rows, fit_count, &mut generator);
            let loss_gradient = differentiate_loss(&batch, fit_count, &targets, regularization);

            let mut gradient = vec![0.0; basis_offset + BASIS_COUNT * weights.len()];
            gradient[0] = regularization * loss_gradient.regularization;
            for (basis_index, basis) in self.bases.iter().enumerate() {
                let mut sums = vec![0.0; weights.len()];
                for (index, &row) in rows.iter().enumerate() {
                    let products = basis.row(row).dense.iter().zip(loss_gradient.rows.row(index));
                    sums.iter_mut().zip(products).for_each(|(sum, (a, b))| *sum += a * b);
                }
                for (column, sum) in sums.into_iter().enumerate() {
                    let own = basis_offset + BASIS_COUNT * column + basis_index;
                    for index in [1, 2 + self.groups[column], own] {
                        gradient[index] += sum * weights[column][basis_index];
                    }
                }
            }
            if !gradient.iter().all(|value| value.is_finite()) {
                continue;
            }
            let progress = step_index as f32 / METRIC.step_count as f32;
            let rate = METRIC.learning_rate * (1.0 - progress / 1.5);
            let steps = optimizer.compute_steps(&gradient, rate);
            regularization = (regularization * steps[0].exp()).max(METRIC.min_regularization);
            for (column, weights) in weights.iter_mut().enumerate() {
                let own_steps = &steps[basis_offset + BASIS_COUNT * column..];
                for (weight, own) in weights.iter_mut().zip(own_steps) {
                    *weight *= (steps[1] / 2.0 + steps[2 + self.groups[column]] + own).exp();
                }
            }
        }
        Ok(())
    }

    /// Regression targets for `rows`, centered on the mean of the first `fit_count`.
    fn encode_labels(
        &self,
        rows: &[usize],
        fit_count: usize,
        generator: &mut Generator,
    ) -> Vec<Vec<f32>> {
        let class_count = self.sample.class_count;
        let encode_output = |output: usize| {
            let get_code = |class| match class_count {
                2 => class as f32,
                ..=MAX_OUTPUT_COUNT => f32::from(class == output),
                _ => f32::from(generator.random::<bool>()),
            };
            let codes: Vec<f32> = (0..class_count).map(get_code).collect();
            let values = rows.iter().map(|&row| codes[self.sample.labels[row] as usize]);
            let mean = values.clone().take(fit_count).sum::<f32>() / fit_count as f32;
            values.map(|value| value - mean).collect()
        };
        (0..if class_count == 2 { 1 } else { MAX_OUTPUT_COUNT }).map(encode_output).collect()
    }
}

/// Draws rows by weight, with rare classes oversampled so that every batch has some.
struct BatchSampler<'a> {
    folds: &'a Folds,
    cumulative_weights: Vec<f64>,
}

impl<'a> BatchSampler<'a> {
    fn new(sample: &'a TrainingSet) -> Self {
        let rows = sample.labels.iter().zip(&sample.weights);
        let mut totals = vec![0.0; sample.class_count];
        rows.clone().for_each(|(&label, &weight)| totals[label as usize] += f64::from(weight));
        let cumulative_weights = rows.scan(0.0, |sum, (&label, &weight)| {
            *sum += f64::from(weight) / totals[label as usize].sqrt();
            Some(*sum)
        });
        Self { folds: &sample.folds, cumulative_weights: cumulative_weights.collect() }
    }

    /// Distinct rows, and how many of the first are to be fitted. An inner fold lies on one side
    /// only, so that duplicates and groups do not reward memorizing.
    fn draw_batch(&self, generator: &mut Generator) -> (Vec<usize>, usize) {
        let row_count = self.cumulative_weights.len();
        let mut is_fitted: [bool; Folds::INNER_FOLD_COUNT] =
            std::array::from_fn(|fold| fold % 2 == 0);
        is_fitted.shuffle(generator);
        let (mut sides, mut is_drawn) = ([Vec::new(), Vec::new()], vec![false; row_count]);
        let total = self.cumulative_weights.last().copied().unwrap_or_default();
        for _ in 0..(2 * row_count).min(3 * METRIC.max_batch_size) {
            let point = total * generator.random::<f64>();
            let row = self.cumulative_weights.partition_point(|&sum| sum < point);
            let side = &mut sides[usize::from(is_fitted[self.folds.get_inner_fold(row)])];
            if side.len() < METRIC.max_batch_size && !std::mem::replace(&mut is_drawn[row], true) {
                side.push(row);
            }
        }
        let [validation, fitted] = sides;
        let fit_count = fitted.len();
        ([fitted, validation].concat(), fit_count)
    }
}

/// Adam, with the short memory that a few dozen steps need.
struct Adam {
    means: Vec<f32>,
    squares: Vec<f32>,
    step_count: i32,
}

impl Adam {
    const MEAN_DECAY: f32 = 0.5;
    const SQUARE_DECAY: f32 = 0.9;

    fn new(parameter_count: usize) -> Self {
        Self {
            means: vec![0.0; parameter_count],
            squares: vec![0.0; parameter_count],
            step_count: 0,
        }
    }

    fn compute_steps(&mut self, gradient: &[f32], rate: f32) -> Vec<f32> {
        self.step_count += 1;
        let correction = 1.0 - Self::SQUARE_DECAY.powi(self.step_count);
        for ((mean, square), value) in self.means.iter_mut().zip(&mut self.squares).zip(gradient) {
            *mean += (1.0 - Self::MEAN_DECAY) * (value - *mean);
            *square += (1.0 - Self::SQUARE_DECAY) * (value * value - *square);
        }
        let moments = self.means.iter().zip(&self.squares);
        moments
            .map(|(mean, square)| -rate * mean / ((square / correction).sqrt() + 1e-12))
            .collect()
    }
}
