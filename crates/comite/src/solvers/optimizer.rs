//! Adam, and stochastic gradient descent with momentum, on the weights of linear layers.

use std::ops::Range;

use crate::linalg::{LaneGroup, LinearLayer};
use crate::{parallel, simd};

/// The state between steps. The moments have the layout of the layers' weights.
#[derive(Debug, Clone, PartialEq)]
pub struct Optimizer {
    /// Adam's mean gradient, or SGD's velocity.
    pub first_moments: Vec<Vec<LaneGroup>>,
    /// Adam's mean squared gradient.
    pub second_moments: Vec<Vec<LaneGroup>>,
    /// The number of steps taken.
    pub step_count: u64,
    /// SGD's current learning rate, which a schedule may change.
    pub learning_rate: f64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Algorithm {
    Adam { learning_rate: f64, beta_1: f64, beta_2: f64, epsilon: f64 },
    Sgd { momentum: f64, nesterov: bool },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct OptimizerConfig {
    pub algorithm: Algorithm,
    /// The strength of the L2 penalty.
    pub alpha: f64,
    /// The number of parallel tasks that a step justifies.
    pub task_count: usize,
}

/// The scalars of one step.
#[derive(Clone, Copy, Default)]
struct UpdateRule {
    is_adam: bool,
    nesterov: bool,
    rate: f32,
    /// β₁, or the momentum.
    decay: f32,
    beta_2: f32,
    epsilon: f32,
    /// The reciprocal of the batch's total weight.
    scale: f32,
}

impl Optimizer {
    /// The state before the first step.
    pub fn new(layers: &[LinearLayer], learning_rate: f64) -> Self {
        let zeros = create_zeros_like(layers);
        Self { first_moments: zeros.clone(), second_moments: zeros, step_count: 0, learning_rate }
    }

    /// Whether the moments have the shapes of `layers`.
    pub fn matches_shapes(&self, layers: &[LinearLayer]) -> bool {
        [&self.first_moments, &self.second_moments].iter().all(|moments| {
            moments.iter().map(Vec::len).eq(layers.iter().map(|layer| layer.values.len()))
        })
    }

    fn begin_step(&mut self, algorithm: Algorithm, batch_weight: f64) -> UpdateRule {
        self.step_count = self.step_count.saturating_add(1);
        let (step, scale) = (self.step_count as f64, (1.0 / batch_weight) as f32);
        match algorithm {
            Algorithm::Adam { learning_rate, beta_1, beta_2, epsilon } => {
                let bias_correction = (1.0 - beta_2.powf(step)).sqrt() / (1.0 - beta_1.powf(step));
                UpdateRule {
                    is_adam: true,
                    nesterov: false,
                    rate: (learning_rate * bias_correction) as f32,
                    decay: beta_1 as f32,
                    beta_2: beta_2 as f32,
                    epsilon: (epsilon as f32).max(f32::MIN_POSITIVE),
                    scale,
                }
            }
            Algorithm::Sgd { momentum, nesterov } => {
                let (rate, decay) = (self.learning_rate as f32, momentum as f32);
                UpdateRule { nesterov, rate, decay, scale, ..UpdateRule::default() }
            }
        }
    }

    /// Takes one step. `add_gradient(layer_index, inputs, output)` adds the gradient of the batch's
    /// summed loss for a range of a layer's inputs, so that each chunk is updated while it is in
    /// cache. `gradients` is a scratch buffer that is all zeros before and after.
    pub(crate) fn update_weights(
        &mut self,
        config: &OptimizerConfig,
        layers: &mut [LinearLayer],
        gradients: &mut [Vec<LaneGroup>],
        batch_weight: f64,
        add_gradient: impl Fn(usize, Range<usize>, &mut [LaneGroup]) + Sync,
    ) {
        let rule = self.begin_step(config.algorithm, batch_weight);
        let chunk_count = if config.task_count == 1 { 1 } else { 2 * config.task_count };
        let moments = self.first_moments.iter_mut().zip(&mut self.second_moments);
        let states = layers.iter_mut().zip(gradients).zip(moments).enumerate();
        let chunks = states.flat_map(|(layer_index, ((layer, gradient), (first, second)))| {
            let (stride, input_count) = (layer.groups_per_row(), layer.input_count);
            let chunk_size = (input_count + 1).div_ceil(chunk_count).next_multiple_of(4);
            let [a, b, c, d] = [&mut layer.values, gradient, first, second]
                .map(|buffer| buffer.chunks_mut(chunk_size * stride));
            let chunks = a.zip(b).zip(c.zip(d)).zip((0..).step_by(chunk_size));
            chunks.map(move |(((a, b), (c, d)), start)| {
                (layer_index, start, stride, input_count, [a, b, c, d])
            })
        });
        run_tasks(
            config.task_count,
            chunks,
            |(layer_index, start, stride, input_count, mut buffers)| {
                let [weights, gradient, ..] = &mut buffers;
                let end = start + weights.len() / stride;
                add_gradient(layer_index, start..end, gradient);
                // The biases, which come last, are not penalized.
                let bias_offset = (end.min(input_count) - start) * stride;
                let penalized = buffers.each_mut().map(|buffer| &mut buffer[..bias_offset]);
                rule.apply_update(config.alpha as f32, penalized);
                rule.apply_update(0.0, buffers.map(|buffer| &mut buffer[bias_offset..]));
            },
        );
    }
}

impl UpdateRule {
    fn apply_update(self, alpha: f32, buffers: [&mut [LaneGroup]; 4]) {
        let Self { is_adam, nesterov, rate, decay, beta_2, epsilon, scale } = self;
        let [weights, gradients, first_moments, second_moments] =
            buffers.map(LaneGroup::flatten_mut);
        let moments = first_moments.iter_mut().zip(second_moments);
        let elements = weights.iter_mut().zip(gradients).zip(moments);
        simd::run_vectorized(
            #[inline(always)]
            || {
                for ((weight, gradient), (first, second)) in elements {
                    let gradient =
                        flush_to_zero((std::mem::take(gradient) + alpha * *weight) * scale);
                    let delta = if is_adam {
                        *first = flush_to_zero(decay * *first + (1.0 - decay) * gradient);
                        *second =
                            (beta_2 * *second + (1.0 - beta_2) * gradient * gradient).max(1e-36);
                        -rate * *first / (second.sqrt() + epsilon)
                    } else {
                        *first = flush_to_zero(decay * *first - rate * gradient);
                        if nesterov { decay * *first - rate * gradient } else { *first }
                    };
                    *weight = flush_to_zero(*weight + delta);
                }
            },
        );
    }
}

/// Weights without a gradient decay into subnormal numbers, which are many times slower.
#[inline(always)]
fn flush_to_zero(value: f32) -> f32 {
    if value.abs() < 1e-17 { 0.0 } else { value }
}

pub(crate) fn create_zeros_like(layers: &[LinearLayer]) -> Vec<Vec<LaneGroup>> {
    layers.iter().map(|layer| vec![LaneGroup::ZERO; layer.values.len()]).collect()
}

/// Bypasses the thread pool if `task_count` is 1, since a step may take under a microsecond.
pub(crate) fn run_tasks<T: Send>(
    task_count: usize,
    items: impl Iterator<Item = T>,
    run_task: impl Fn(T) + Send + Sync,
) {
    if task_count == 1 {
        items.for_each(run_task);
    } else {
        parallel::map(items, run_task);
    }
}
