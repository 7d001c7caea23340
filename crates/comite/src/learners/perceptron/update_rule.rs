//! The perceptron update rule, for up to `L` hyperplanes in the lanes of a SIMD vector.
//!
//! Where y (w·x + b) ≤ 0, w increases by the row's weight times y x, in units of the learning rate.
//! A hyperplane has converged when its loss, the mean of max(0, −y (w·x + b)), stops decreasing.

use std::ops::Range;

use rand::seq::SliceRandom;

use super::model::LinearModel;
use super::params::{Penalty, PerceptronParams, Variant};
use crate::linalg::Row;
use crate::linalg::scaled_sum;
use crate::simd;
use crate::solvers::Plateau;
use crate::training::TrainingSet;
use crate::{Control, Result, random};

/// The maximum numbers of rows and of values between two checks for cancellation and timeout, if
/// there is no penalty.
const MAX_CHUNK_ROWS: usize = 4096;
const MAX_CHUNK_VALUES: usize = 1 << 22;

const PREFETCH_ROW_COUNT: usize = 32;

/// Shuffled rows miss the cache. Loading several together overlaps the misses.
#[inline(always)]
fn prefetch_rows(data: &TrainingSet, row_indices: &[u32]) {
    let load_row = |&row_index: &u32| {
        let Row { dense, sparse, .. } = data.matrix.row(row_index as usize);
        let ends =
            [sparse.first(), sparse.last()].map(|entry| entry.map_or(0, |&(column, _)| column));
        ends[0]
            ^ ends[1]
            ^ dense.last().map_or(0, |x| x.to_bits())
            ^ data.labels[row_index as usize]
    };
    std::hint::black_box(row_indices.iter().map(load_row).fold(0, |all, bits| all ^ bits));
}

pub(crate) struct TrainingRun<'a> {
    pub params: &'a PerceptronParams,
    pub initial: &'a LinearModel,
    pub data: &'a TrainingSet,
    pub training_rows: &'a [u32],
    pub validation_rows: &'a [u32],
    pub seed: u64,
    pub control: &'a Control,
}

/// One trained hyperplane. Its bias is the last weight.
#[derive(Default)]
pub(crate) struct HyperplaneFit {
    pub weights: Vec<f32>,
    pub last_iterate: Vec<f32>,
    pub step_count: f64,
    pub epoch_errors: Vec<f64>,
    pub converged: bool,
}

struct PerceptronGroup<const L: usize> {
    /// Each lane's positive class.
    classes: [u32; L],
    /// 1 while a lane trains, then 0.
    active_mask: [f32; L],
    weights: Vec<[f32; L]>,
    /// For averaging: the sum of each weight delta times the number of steps before it.
    timed_deltas: Vec<[f64; L]>,
    step_count: f64,
}

/// Sums over the rows of a pass.
struct EpochStats<const L: usize> {
    mistakes: [f64; L],
    loss: [f64; L],
    row_count: usize,
}

impl TrainingRun<'_> {
    pub fn train_hyperplanes<const L: usize>(
        &self,
        outputs: Range<usize>,
    ) -> Result<Vec<HyperplaneFit>> {
        let (epochs, variant) = (&self.params.epochs, self.params.variant);
        let mut group = PerceptronGroup::<L>::new(self, outputs.clone());
        let mut fits: Vec<HyperplaneFit> =
            outputs.clone().map(|_| HyperplaneFit::default()).collect();
        let (mut plateaus, mut best_errors) = ([Plateau::START; L], [f64::INFINITY; L]);
        let (mut order, mut generator) =
            (self.training_rows.to_vec(), random::create_generator(self.seed));
        let mut epoch_count = 0;
        while group.active_mask != [0.0; L] {
            if epochs.shuffle {
                order.shuffle(&mut generator);
            }
            let stats = self.run_epoch(&mut group, &order)?;
            epoch_count += 1;
            let training_errors = (variant == Variant::Pocket)
                .then(|| self.compute_errors(&group, self.training_rows));
            let validation_errors = (!self.validation_rows.is_empty())
                .then(|| self.compute_errors(&group, self.validation_rows));
            let is_last_epoch = epoch_count == epochs.max_iter || self.control.is_timed_out();
            for (lane, fit) in fits.iter_mut().enumerate() {
                if group.active_mask[lane] == 0.0 {
                    continue;
                }
                fit.epoch_errors.push(stats.mistakes[lane] / stats.row_count as f64);
                if let Some(errors) =
                    training_errors.filter(|errors| errors[lane] < best_errors[lane])
                {
                    (best_errors[lane], fit.weights) = (errors[lane], group.extract_weights(lane));
                }
                let loss = self.params.eta0 * stats.loss[lane] / stats.row_count as f64;
                plateaus[lane]
                    .record_loss(validation_errors.map_or(loss, |errors| errors[lane]), epochs.tol);
                fit.converged = plateaus[lane].epoch_count >= epochs.n_iter_no_change;
                if fit.converged || is_last_epoch {
                    self.finish_lane(&mut group, lane, outputs.start + lane, fit);
                }
            }
            self.control.advance(1.0 / epochs.max_iter as f64);
        }
        self.control.advance(1.0 - epoch_count as f64 / epochs.max_iter as f64);
        Ok(fits)
    }

    fn run_epoch<const L: usize>(
        &self,
        group: &mut PerceptronGroup<L>,
        order: &[u32],
    ) -> Result<EpochStats<L>> {
        let matrix = &self.data.matrix;
        // A penalty updates every weight, so it is applied lazily, at an interval that amortizes
        // it.
        let penalty_interval = 16 * matrix.column_count() / matrix.values_per_row().max(1) + 1;
        let chunk_size =
            MAX_CHUNK_VALUES.div_ceil(matrix.values_per_row().max(1)).min(MAX_CHUNK_ROWS);
        let mut stats = EpochStats { mistakes: [0.0; L], loss: [0.0; L], row_count: 0 };
        for chunk in order.chunks(self.params.penalty.map_or(chunk_size, |_| penalty_interval)) {
            self.control.check_cancelled()?;
            simd::run_vectorized(
                #[inline(always)]
                || group.run_pass(self, chunk, &mut stats),
            );
            if let Some(penalty) = self.params.penalty {
                group.apply_penalty(self.params, penalty, chunk.len());
            }
            if self.control.is_timed_out() {
                break;
            }
        }
        Ok(stats)
    }

    /// Each lane's weighted error on the given rows.
    fn compute_errors<const L: usize>(&self, group: &PerceptronGroup<L>, rows: &[u32]) -> [f64; L] {
        let (mut error_weights, mut total_weight) = ([0.0; L], 0.0);
        simd::run_vectorized(
            #[inline(always)]
            || {
                for row in rows.iter().map(|&row| row as usize) {
                    let scores = group.compute_scores(self.data.matrix.row(row));
                    let (label, weight) = (self.data.labels[row], self.data.get_weight(row));
                    for lane in 0..L {
                        let is_error = (scores[lane] > 0.0) != (group.classes[lane] == label);
                        error_weights[lane] += if is_error { weight } else { 0.0 };
                    }
                    total_weight += weight;
                }
            },
        );
        error_weights.map(|weight| weight / total_weight)
    }

    fn finish_lane<const L: usize>(
        &self,
        group: &mut PerceptronGroup<L>,
        lane: usize,
        output: usize,
        fit: &mut HyperplaneFit,
    ) {
        group.active_mask[lane] = 0.0;
        let previous_steps = self.initial.step_counts[output];
        fit.step_count = previous_steps + group.step_count;
        match self.params.variant {
            Variant::Plain => fit.weights = group.extract_weights(lane),
            Variant::Pocket => {}
            Variant::Averaged => {
                fit.last_iterate = group.extract_weights(lane);
                let rescale = self.initial.learning_rate / self.params.eta0;
                let terms = self
                    .initial
                    .layer
                    .iter_hyperplane(output)
                    .zip(&fit.last_iterate)
                    .zip(&group.timed_deltas);
                let sums = terms.map(|((mean, &last_iterate), timed_deltas)| {
                    previous_steps * rescale * f64::from(mean)
                        + group.step_count * f64::from(last_iterate)
                        - timed_deltas[lane]
                });
                fit.weights = sums.map(|sum| (sum / fit.step_count) as f32).collect();
            }
        }
    }
}

impl<const L: usize> PerceptronGroup<L> {
    fn new(run: &TrainingRun<'_>, outputs: Range<usize>) -> Self {
        let layer = run.initial.last_iterate.as_ref().unwrap_or(&run.initial.layer);
        let rescale = (run.initial.learning_rate / run.params.eta0) as f32;
        let (mut weights, mut active_mask) = (vec![[0.0; L]; layer.input_count + 1], [0.0; L]);
        for (lane, output) in outputs.clone().enumerate() {
            active_mask[lane] = 1.0;
            weights
                .iter_mut()
                .zip(layer.iter_hyperplane(output))
                .for_each(|(lanes, weight)| lanes[lane] = rescale * weight);
        }
        let is_averaged = run.params.variant == Variant::Averaged;
        let timed_deltas = vec![[0.0; L]; if is_averaged { weights.len() } else { 0 }];
        let first = if layer.output_count == 1 { 1 } else { outputs.start };
        let classes = std::array::from_fn(|lane| (first + lane) as u32);
        Self { classes, active_mask, weights, timed_deltas, step_count: 0.0 }
    }

    fn extract_weights(&self, lane: usize) -> Vec<f32> {
        self.weights.iter().map(|lanes| lanes[lane]).collect()
    }

    #[inline(always)]
    fn compute_scores(&self, row: Row<'_>) -> [f32; L] {
        let bias = self.weights[self.weights.len() - 1];
        if L == 1 {
            return [row.dot(self.weights.as_flattened()) + bias[0]; L];
        }
        // Two accumulators hide the latency of an addition.
        let (mut even, mut odd) = (bias, [0.0; L]);
        let (dense, sparse) = self.weights.split_at(row.dense.len());
        for (lanes, &value) in dense.iter().zip(row.dense) {
            (even, odd) = (odd, scaled_sum(even, *lanes, value));
        }
        for &(column, value) in row.sparse {
            (even, odd) = (odd, scaled_sum(even, sparse[column as usize], value));
        }
        scaled_sum(even, odd, 1.0)
    }

    #[inline(always)]
    fn run_pass(&mut self, run: &TrainingRun<'_>, order: &[u32], stats: &mut EpochStats<L>) {
        let (mut mistakes, mut loss) = ([0.0f32; L], [0.0f32; L]);
        for (step, row_index) in order.iter().map(|&row| row as usize).enumerate() {
            if step % PREFETCH_ROW_COUNT == 0 {
                prefetch_rows(run.data, &order[step..order.len().min(step + PREFETCH_ROW_COUNT)]);
            }
            let (row, label) = (run.data.matrix.row(row_index), run.data.labels[row_index]);
            let (scores, mut signs, mut has_mistake) = (self.compute_scores(row), [0.0; L], false);
            for lane in 0..L {
                let sign = if self.classes[lane] == label { 1.0 } else { -1.0 };
                let is_correct = sign * scores[lane] > 0.0;
                signs[lane] = if is_correct { 0.0 } else { sign * self.active_mask[lane] };
                has_mistake |= signs[lane] != 0.0;
            }
            if has_mistake {
                for lane in 0..L {
                    mistakes[lane] += signs[lane].abs();
                    loss[lane] -= signs[lane] * scores[lane];
                }
                // As in scikit-learn, a class weight applies only where that class is the positive
                // one.
                let positive_weight = run.data.get_weight(row_index) as f32;
                let negative_weight = if L == 1 {
                    positive_weight
                } else {
                    run.data.get_sample_weight(row_index) as f32
                };
                let deltas = signs
                    .map(|sign| sign * if sign > 0.0 { positive_weight } else { negative_weight });
                self.update_weights(row, deltas, f32::from(run.params.fit_intercept), step);
            }
        }
        for lane in 0..L {
            stats.mistakes[lane] += f64::from(mistakes[lane]);
            stats.loss[lane] += f64::from(loss[lane]);
        }
        stats.row_count += order.len();
        self.step_count += order.len() as f64;
    }

    #[inline(always)]
    fn update_weights(&mut self, row: Row<'_>, deltas: [f32; L], constant: f32, step: usize) {
        let bias = self.weights.len() - 1;
        let (dense, sparse) = self.weights.split_at_mut(row.dense.len());
        for (lanes, &value) in dense.iter_mut().zip(row.dense) {
            *lanes = scaled_sum(*lanes, deltas, value);
        }
        for &(column, value) in row.sparse {
            sparse[column as usize] = scaled_sum(sparse[column as usize], deltas, value);
        }
        self.weights[bias] = scaled_sum(self.weights[bias], deltas, constant);
        if !self.timed_deltas.is_empty() {
            let previous_steps = self.step_count + step as f64;
            for (column, value) in row.iter_values().chain([(bias, constant)]) {
                for (timed_deltas, delta) in self.timed_deltas[column].iter_mut().zip(deltas) {
                    *timed_deltas += previous_steps * f64::from(delta * value);
                }
            }
        }
    }

    /// Applies the accumulated penalty of `row_count` rows. The bias is not penalized.
    fn apply_penalty(&mut self, params: &PerceptronParams, penalty: Penalty, row_count: usize) {
        let l1_ratio = match penalty {
            Penalty::L2 => 0.0,
            Penalty::L1 => 1.0,
            Penalty::ElasticNet => params.l1_ratio,
        };
        let decay = (1.0 - (1.0 - l1_ratio) * params.eta0 * params.alpha).max(0.0);
        let factor = decay.powf(row_count as f64) as f32;
        let l1_threshold = (l1_ratio * params.alpha * row_count as f64) as f32;
        let input_count = self.weights.len() - 1;
        for (input, lanes) in self.weights[..input_count].iter_mut().enumerate() {
            let before = *lanes;
            *lanes = before
                .map(|weight| (factor * weight.abs() - l1_threshold).max(0.0).copysign(weight));
            for (lane, timed_deltas) in
                self.timed_deltas.get_mut(input).into_iter().flatten().enumerate()
            {
                *timed_deltas += self.step_count * f64::from(lanes[lane] - before[lane]);
            }
        }
    }
}
