//! The perceptron update rule, and one run's pass over one block of rows.

use super::kernel_cache::KernelCache;
use super::member::Member;
use super::problem::RunConfig;
use crate::linalg::Strip;
use crate::random;
use crate::random::Generator;
use crate::simd;

/// The bias moves by this fraction of a step.
const BIAS_STEP_FACTOR: f32 = 0.1;

/// A step also corrects this fraction of the row's margin violation, which saves repeated updates.
const VIOLATION_STEP_FACTOR: f32 = 0.5;

/// Late violations are mostly caused by other late updates. The learning rate is therefore the
/// ratio of the last epoch's update count to the first's, to this power.
const LEARNING_RATE_EXPONENT: f32 = 0.6;
const MIN_LEARNING_RATE: f32 = 0.05;

/// Added to both update counts, so that the learning rate stays near 1 when violations are few.
const UPDATE_COUNT_SMOOTHING: f32 = 100.0;

/// With softness, steps decay over this final fraction of `max_epochs`, so that the last few
/// updates do not dominate a run that does not converge.
const DECAY_FRACTION: f32 = 0.25;

/// The state of a run, apart from its coefficients and scores.
#[derive(Debug, Clone)]
pub(crate) struct PerceptronState {
    pub config: RunConfig,
    pub bias: f32,
    pub generator: Generator,
    /// The number of epochs started.
    pub epoch_count: usize,
    /// The number of updates in the current epoch.
    pub epoch_updates: usize,
    mean_diagonal: f32,
    first_epoch_updates: usize,
    previous_updates: usize,
    /// The change in a typical row's score per step; initially 1.
    learning_rate: f32,
    /// Decreases from 1 towards 0 as a run with softness approaches `max_epochs`.
    decay_factor: f32,
}

/// One update: what it adds to the row's coefficient, and to its score through the diagonal.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Update {
    pub delta: f32,
    pub slack: f32,
}

/// The rows of one pass, in the order of their [`KernelCache`].
pub(crate) struct Block<'a, const STRIPS: usize> {
    /// The index of the first row in the [`KernelCache`].
    pub offset: usize,
    /// NaN for rows that the run skips, and padded with NaN to the length of `scores`.
    pub signs: &'a [f32],
    pub weights: &'a [f32],
    pub scores: &'a mut [Strip; STRIPS],
}

impl PerceptronState {
    pub fn new(config: RunConfig, mean_diagonal: f32) -> Self {
        Self {
            config,
            bias: 0.0,
            generator: random::create_generator(config.seed),
            epoch_count: 0,
            epoch_updates: 0,
            mean_diagonal,
            first_epoch_updates: 0,
            previous_updates: 0,
            learning_rate: 1.0,
            decay_factor: 1.0,
        }
    }

    pub fn start_epoch(&mut self) {
        if self.epoch_count == 1 {
            self.first_epoch_updates = self.epoch_updates;
        }
        let [last, first] = [self.epoch_updates, self.first_epoch_updates]
            .map(|count| count as f32 + UPDATE_COUNT_SMOOTHING);
        self.learning_rate =
            (last / first).powf(LEARNING_RATE_EXPONENT).clamp(MIN_LEARNING_RATE, 1.0);
        if self.config.softness > 0.0 {
            let remaining_fraction =
                (self.config.max_epochs - self.epoch_count) as f32 / self.config.max_epochs as f32;
            self.decay_factor = (remaining_fraction / DECAY_FRACTION).min(1.0).powi(2);
        }
        self.epoch_count += 1;
        self.previous_updates += std::mem::take(&mut self.epoch_updates);
    }

    pub fn create_member(
        &self,
        coefficients: Vec<f32>,
        scores: Vec<f32>,
        converged: bool,
    ) -> Member {
        Member {
            coefficients,
            scores,
            bias: self.bias,
            converged,
            update_count: self.previous_updates + self.epoch_updates,
        }
    }

    pub fn has_epochs_left(&self) -> bool {
        self.epoch_count < self.config.max_epochs
    }

    /// y(F + b) − margin. The row violates the margin unless this is positive.
    #[inline(always)]
    pub fn compute_margin_residual(&self, sign: f32, score: f32) -> f32 {
        sign * (score + self.bias) - self.config.margin
    }

    /// Updates on a violating row whose k(x, x) is `diagonal`. With a radial kernel and a learning
    /// rate of 1 this is the classic step 1 / (1 + λᵢ), plus a fraction of the violation. A row of
    /// above-average norm takes a smaller step, to avoid overshooting.
    #[inline(always)]
    pub fn update(&mut self, sign: f32, weight: f32, diagonal: f32, residual: f32) -> Update {
        let softness = self.config.softness / weight;
        let step =
            sign * self.decay_factor * (self.learning_rate - VIOLATION_STEP_FACTOR * residual)
                / ((diagonal / self.mean_diagonal).max(1.0) + softness);
        self.bias += BIAS_STEP_FACTOR * step;
        self.epoch_updates += 1;
        Update { delta: step / self.mean_diagonal, slack: step * softness }
    }

    /// Visits the block's rows in `order`, and calls `on_update` with the index, the kernel row and
    /// the coefficient delta of each update.
    pub fn run_pass<'a, const STRIPS: usize>(
        &mut self,
        block: Block<'_, STRIPS>,
        order: &[u16],
        cache: &'a KernelCache<'_>,
        mut on_update: impl FnMut(usize, &'a [Strip], f32),
    ) {
        let Block { offset, signs, weights, scores } = block;

        simd::run_vectorized(
            #[inline(always)]
            || {
                let scores = Strip::flatten_mut(scores);
                let signs = &signs[..scores.len()];
                // Most late passes have no violation, which this vectorized count detects quickly.
                let violations = signs.iter().zip(&*scores).map(|(&sign, &score)| {
                    u32::from(self.compute_margin_residual(sign, score) <= 0.0)
                });
                if violations.sum::<u32>() == 0 {
                    return;
                }
                for index in order.iter().map(|&index| usize::from(index)) {
                    let residual = self.compute_margin_residual(signs[index], scores[index]);
                    if residual <= 0.0 {
                        let row = cache.get_row(offset + index);
                        let values = &Strip::flatten(row)[offset..];
                        let Update { delta, slack } =
                            self.update(signs[index], weights[index], values[index], residual);
                        for (score, value) in scores.iter_mut().zip(values) {
                            *score += delta * value;
                        }
                        scores[index] += slack;
                        on_update(index, row, delta);
                    }
                }
            },
        );
    }
}
