//! Backpropagation: the loss of a batch, and its gradient.
//!
//! The forward and backward passes are parallel over rows, and the gradient is parallel over
//! weights. Every sum runs over the rows in order, so results do not depend on the thread count.

use std::ops::Range;

use super::network::{Activations, Network};
use super::params::{Activation, Loss};
use crate::linalg::{LANES, LaneGroup, LeftOperand, add_product, add_scaled};
use crate::solvers::optimizer::run_tasks;
use crate::training::TrainingSet;
use crate::{Control, Result, parallel, simd};

/// The number of vector multiplications in a step that justifies a parallel task.
const MULTIPLICATIONS_PER_TASK: usize = 100_000;

/// The maximum number of vector multiplications between two checks for cancellation.
const MULTIPLICATIONS_PER_SHARD: usize = 1 << 26;

/// Smaller deltas are flushed to zero, since their products would be subnormal, which is slow.
const MIN_DELTA: f32 = 1e-12;

/// The buffers for one batch, with the results of the last one.
pub(crate) struct Backprop<'a> {
    data: &'a TrainingSet,
    /// The number of parallel tasks.
    pub task_count: usize,
    max_shard_size: usize,
    shards: Vec<Shard>,
    /// The transposed weights of each layer after the first.
    transposed: Vec<Vec<LaneGroup>>,
    shapes: Vec<LayerShape>,
}

#[derive(Clone, Copy)]
struct LayerShape {
    /// The number of [`LaneGroup`]s that hold one value for each unit.
    group_count: usize,
    input_count: usize,
}

#[derive(Default)]
struct Shard {
    rows: Vec<u32>,
    activations: Activations,
    /// The loss's derivative with respect to each pre-activation, in the layout of the outputs.
    deltas: Vec<Vec<LaneGroup>>,
    losses: Vec<f32>,
}

impl<'a> Backprop<'a> {
    pub fn new(network: &Network, data: &'a TrainingSet, batch_size: usize) -> Self {
        let shapes: Vec<_> = network
            .layers
            .iter()
            .map(|layer| LayerShape {
                group_count: layer.groups_per_row(),
                input_count: layer.input_count,
            })
            .collect();
        let later_layer_cost: usize =
            shapes[1..].iter().map(|shape| shape.group_count * shape.input_count).sum();
        let row_cost = shapes[0].group_count * data.matrix.values_per_row() + later_layer_cost;
        let multiplication_count = batch_size * row_cost;
        let max_shard_size = MULTIPLICATIONS_PER_SHARD.div_ceil(row_cost.max(1));
        let weights: usize = network.layers.iter().map(|layer| layer.values.len()).sum();
        let task_count = ((multiplication_count + 8 * weights) / MULTIPLICATIONS_PER_TASK)
            .clamp(1, parallel::count_threads());
        let transposed = vec![Vec::new(); shapes.len() - 1];
        Self { data, task_count, max_shard_size, shards: Vec::new(), transposed, shapes }
    }

    /// Runs both passes. Returns the weighted sum of the rows' losses, and the sum of their weights.
    pub fn propagate_batch(
        &mut self,
        network: &Network,
        batch: &[u32],
        control: &Control,
    ) -> Result<(f64, f64)> {
        for (layer, transposed) in network.layers[1..].iter().zip(&mut self.transposed) {
            let stride = layer.input_count.next_multiple_of(LANES);
            transposed.resize(layer.output_count * stride / LANES, LaneGroup::ZERO);
            for (unit, values) in LaneGroup::flatten_mut(transposed).chunks_mut(stride).enumerate()
            {
                values[..layer.input_count]
                    .iter_mut()
                    .zip(layer.iter_hyperplane(unit))
                    .for_each(|(target, weight)| *target = weight);
            }
        }
        let shard_size =
            batch.len().div_ceil(self.task_count).min(self.max_shard_size).next_multiple_of(4);
        self.shards.resize_with(batch.len().div_ceil(shard_size), Shard::default);
        let tasks = self.shards.iter_mut().zip(batch.chunks(shard_size));
        run_tasks(self.task_count, tasks, |(shard, rows)| {
            if control.check_cancelled().is_err() {
                return;
            }
            rows.clone_into(&mut shard.rows);
            network.run_forward(&self.data.matrix, rows, &mut shard.activations);
            shard.compute_output_deltas(network, self.data);
            shard.run_backward(network, &self.transposed);
        });
        control.check_cancelled()?;
        let losses =
            self.shards.iter().flat_map(|shard| &shard.losses).map(|&loss| f64::from(loss));
        Ok((losses.sum(), batch.iter().map(|&row| self.data.get_weight(row as usize)).sum()))
    }

    /// Adds the gradient of the summed loss for a range of a layer's inputs. The bias is the last
    /// input. After cancellation the gradient is incomplete.
    pub fn add_gradient(
        &self,
        layer: usize,
        input_range: Range<usize>,
        gradient: &mut [LaneGroup],
        control: &Control,
    ) {
        let LayerShape { group_count, input_count } = self.shapes[layer];
        let dense_inputs = if layer == 0 { self.data.matrix.dense_count() } else { input_count };
        let dense_count = dense_inputs.min(input_range.end).saturating_sub(input_range.start);
        for shard in self.shards.iter().take_while(|_| control.check_cancelled().is_ok()) {
            let deltas = &shard.deltas[layer];
            if dense_count > 0 {
                let (values, stride) = match layer.checked_sub(1) {
                    None => (&shard.activations.dense[..], dense_inputs),
                    Some(previous) => (
                        LaneGroup::flatten(&shard.activations.outputs[previous]),
                        self.shapes[previous].group_count * LANES,
                    ),
                };
                let left =
                    LeftOperand { values: &values[input_range.start..], stride, transposed: true };
                add_product(left, deltas, group_count, &mut gradient[..dense_count * group_count]);
            }
            simd::run_vectorized(
                #[inline(always)]
                || {
                    for (&row, deltas) in shard.rows.iter().zip(deltas.chunks_exact(group_count)) {
                        let non_zeros = if dense_inputs < input_count {
                            self.data.matrix.row(row as usize).sparse
                        } else {
                            &[]
                        };
                        for &(column, value) in non_zeros {
                            let input = dense_inputs + column as usize;
                            if input_range.contains(&input) {
                                add_scaled(
                                    &mut gradient[(input - input_range.start) * group_count..]
                                        [..group_count],
                                    deltas,
                                    value,
                                );
                            }
                        }
                        if input_range.end > input_count {
                            add_scaled(
                                &mut gradient[(input_count - input_range.start) * group_count..],
                                deltas,
                                1.0,
                            );
                        }
                    }
                },
            );
        }
    }
}

impl Shard {
    /// Computes each row's loss, and the output layer's deltas.
    fn compute_output_deltas(&mut self, network: &Network, data: &TrainingSet) {
        let last = network.layers.len() - 1;
        let (outputs, group_count) =
            (network.layers[last].output_count, network.layers[last].groups_per_row());
        self.deltas.resize(last + 1, Vec::new());
        self.deltas[last].clone_from(&self.activations.outputs[last]);
        self.losses.clear();
        for (&row, values) in self.rows.iter().zip(self.deltas[last].chunks_exact_mut(group_count))
        {
            let (label, weight) =
                (data.labels[row as usize] as usize, data.get_weight(row as usize) as f32);
            let values = &mut LaneGroup::flatten_mut(values)[..outputs];
            let loss = match (network.loss, &mut *values) {
                (Loss::SquaredError, _) => {
                    compute_squared_error(values, label, network.has_tanh_outputs())
                }
                (Loss::LogLoss, [score]) => compute_binary_log_loss(score, label),
                (Loss::LogLoss, _) => compute_log_loss(values, label),
            };
            values.iter_mut().for_each(|delta| {
                *delta = if delta.abs() < MIN_DELTA { 0.0 } else { *delta * weight }
            });
            self.losses.push(weight * loss);
        }
    }

    fn run_backward(&mut self, network: &Network, transposed: &[Vec<LaneGroup>]) {
        for (index, weights) in transposed.iter().enumerate().rev() {
            let (previous, next) = self.deltas.split_at_mut(index + 1);
            let (deltas, outputs) = (&mut previous[index], &self.activations.outputs[index]);
            deltas.clear();
            deltas.resize(outputs.len(), LaneGroup::ZERO);
            let stride = network.layers[index + 1].groups_per_row() * LANES;
            let left =
                LeftOperand { values: LaneGroup::flatten(&next[0]), stride, transposed: false };
            add_product(left, weights, network.layers[index].groups_per_row(), deltas);
            let units = LaneGroup::flatten_mut(deltas).iter_mut().zip(LaneGroup::flatten(outputs));
            simd::run_vectorized(
                #[inline(always)]
                || match network.activation {
                    Activation::Relu => {
                        units.for_each(|(delta, &y)| *delta = if y > 0.0 { *delta } else { 0.0 })
                    }
                    Activation::Tanh => units.for_each(|(delta, y)| *delta *= 1.0 - y * y),
                    Activation::Logistic => units.for_each(|(delta, y)| *delta *= y * (1.0 - y)),
                    Activation::Identity => {}
                },
            );
        }
    }
}

// Each of these returns a row's loss, and replaces its scores by the loss's derivatives.

fn compute_binary_log_loss(score: &mut f32, label: usize) -> f32 {
    let sign = if label == 1 { 1.0 } else { -1.0 };
    let (margin, odds) = (sign * *score, (-score.abs()).exp());
    *score = -sign * if margin > 0.0 { odds } else { 1.0 } / (1.0 + odds);
    (1.0 + odds).ln() + (-margin).max(0.0)
}

fn compute_log_loss(scores: &mut [f32], label: usize) -> f32 {
    let max_score = scores.iter().copied().fold(f32::MIN, f32::max);
    let label_deficit = max_score - scores[label];
    scores.iter_mut().for_each(|score| *score = (*score - max_score).max(-60.0).exp());
    let total: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|odds| *odds /= total);
    scores[label] -= 1.0;
    total.ln() + label_deficit
}

fn compute_squared_error(scores: &mut [f32], label: usize, tanh: bool) -> f32 {
    let first_class = usize::from(scores.len() == 1);
    let mut loss = 0.0;
    for (class, score) in (first_class..).zip(scores) {
        let target = f32::from(class == label);
        let (residual, derivative) = if tanh {
            let output = score.tanh();
            (output - (2.0 * target - 1.0), 1.0 - output * output)
        } else {
            let output = 1.0 / (1.0 + (-*score).exp());
            (output - target, output * (1.0 - output))
        };
        loss += residual * residual / 2.0;
        *score = residual * derivative;
    }
    loss
}
