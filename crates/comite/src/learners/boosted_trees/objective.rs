//! The scores of a chunk of rows, and the derivatives of their log loss.

use std::f32::consts::LOG2_E;

use pulp::{Simd, WithSimd};
use rand::RngExt;

use super::config::BOOSTING;
use super::histogram::GradientSums;
use super::leaf_values::Derivatives;
use crate::linalg::{Strip, apply_sigmoid, compute_exp2_decay};
use crate::random::Generator;
use crate::simd;

/// Keeps losses finite, and squared gradients from becoming subnormal, which is slow.
const MIN_PROBABILITY: f32 = 1e-7;

/// The lane of [`GradientSums`] that an output is added to, and its sign there.
pub(super) type Projection = (usize, f32);

/// Consecutive rows, the unit of parallel work on scores.
pub(super) struct RowChunk<'a> {
    first_row: usize,
    labels: &'a [u32],
    /// Zero for a row that is not trained on.
    weights: Vec<f32>,
    /// For each output, a value for each row.
    scores: Vec<Vec<Strip>>,
    probabilities: Vec<Vec<Strip>>,
    derivatives: Vec<Vec<Derivatives>>,
}

/// The rows of a chunk that one tree is grown on.
pub(super) struct RowSample {
    pub rows: Vec<u32>,
    /// Sums over all training rows of the chunk.
    pub squared_gradient_sum: f32,
    pub hessian_sum: f32,
}

impl<'a> RowChunk<'a> {
    pub fn new(first_row: usize, labels: &'a [u32], weights: &[f32], base_scores: &[f32]) -> Self {
        let fill = |&score: &f32| Strip::from_values(std::iter::repeat_n(score, labels.len()));
        let scores: Vec<_> = base_scores.iter().map(fill).collect();
        let mut chunk = Self {
            first_row,
            labels,
            weights: weights.to_vec(),
            probabilities: scores.clone(),
            derivatives: vec![vec![Derivatives::default(); labels.len()]; scores.len()],
            scores,
        };
        chunk.update_derivatives();
        chunk
    }

    /// The scores of the row at `offset` in this chunk.
    pub fn iter_scores(&self, offset: usize) -> impl Iterator<Item = f32> {
        self.scores.iter().map(move |scores| Strip::flatten(scores)[offset])
    }

    /// The unweighted log loss of the row at `offset` in this chunk.
    pub fn compute_loss(&self, offset: usize) -> f32 {
        let label = self.labels[offset] as usize;
        let probability = match &self.probabilities[..] {
            [positive] => (Strip::flatten(positive)[offset] - (1 - label) as f32).abs(),
            classes => Strip::flatten(&classes[label])[offset],
        };
        -probability.max(MIN_PROBABILITY).ln()
    }

    /// The weighted log loss of the training rows.
    pub fn sum_training_loss(&self) -> f64 {
        let weights = self.weights.iter().enumerate();
        weights.map(|(offset, weight)| f64::from(weight * self.compute_loss(offset))).sum()
    }

    /// Adds a tree, whose leaf for each row of the training set is in `row_leaves`.
    pub fn add_tree(&mut self, row_leaves: &[u8], leaf_values: &[f32]) {
        let row_leaves = &row_leaves[self.first_row..][..self.labels.len()];
        let (output_count, mut values) = (self.scores.len(), [0.0; 256]);
        for (output, scores) in self.scores.iter_mut().enumerate() {
            let output_values = leaf_values[output..].iter().step_by(output_count);
            values.iter_mut().zip(output_values).for_each(|(a, &b)| *a = b);
            for (score, &leaf) in Strip::flatten_mut(scores).iter_mut().zip(row_leaves) {
                *score += values[usize::from(leaf)];
            }
        }
        self.update_derivatives();
    }

    /// The row-major sums of each leaf and output, over all training rows.
    pub fn sum_by_leaf(&self, row_leaves: &[u8], leaf_count: usize) -> Vec<Derivatives> {
        let output_count = self.scores.len();
        let mut sums = vec![Derivatives::default(); leaf_count * output_count];
        for (output, derivatives) in self.derivatives.iter().enumerate() {
            for (&derivatives, &leaf) in derivatives.iter().zip(&row_leaves[self.first_row..]) {
                sums[usize::from(leaf) * output_count + output] += derivatives;
            }
        }
        sums
    }

    /// Samples rows with a probability that grows with the norm of their gradient, and writes
    /// their derivatives, divided by that probability, to this chunk's `row_sums`.
    pub fn sample_rows<const N: usize>(
        &self,
        projections: &[Projection],
        row_sums: &mut [GradientSums<N>],
        mut generator: Generator,
    ) -> RowSample {
        simd::run_vectorized(
            #[inline(always)]
            || {
                let (mut norms, mut hessians) =
                    (vec![0.0; row_sums.len()], vec![0.0; row_sums.len()]);
                for derivatives in &self.derivatives {
                    for ((norm, hessian), term) in
                        norms.iter_mut().zip(&mut hessians).zip(derivatives)
                    {
                        *norm += term.gradient * term.gradient;
                        *hessian += term.hessian;
                    }
                }
                let (squared_gradient_sum, hessian_sum) =
                    (sum_values(&norms), sum_values(&hessians));
                norms.iter_mut().for_each(|norm| *norm = norm.sqrt());
                let mean_norm = sum_values(&norms) / sum_values(&self.weights);
                let uniform_norm = BOOSTING.uniform_row_weight * mean_norm;
                let scale = BOOSTING.row_fraction / (mean_norm + uniform_norm);
                let mut probabilities = norms;
                for (value, &weight) in probabilities.iter_mut().zip(&self.weights) {
                    let probability = (scale * (*value + weight * uniform_norm)).min(1.0);
                    *value = if weight > 0.0 { probability } else { 0.0 };
                }

                let (mut rows, mut count) = (vec![0; row_sums.len()], 0);
                for (offset, &probability) in (0..).zip(&probabilities) {
                    rows[count] = offset;
                    count += usize::from(generator.random::<f32>() < probability);
                }
                rows.truncate(count);
                let mut empty = GradientSums::ZERO;
                empty.hessians[N - 1] = 1.0;
                rows.iter().for_each(|&offset| row_sums[offset as usize] = empty);
                for (derivatives, &(lane, sign)) in self.derivatives.iter().zip(projections) {
                    for offset in rows.iter().map(|&offset| offset as usize) {
                        let (sums, factor) = (&mut row_sums[offset], 1.0 / probabilities[offset]);
                        sums.gradients[lane] += sign * factor * derivatives[offset].gradient;
                        sums.hessians[lane] += factor * derivatives[offset].hessian;
                    }
                }
                rows.iter_mut().for_each(|row| *row += self.first_row as u32);
                RowSample { rows, squared_gradient_sum, hessian_sum }
            },
        )
    }

    fn update_derivatives(&mut self) {
        self.probabilities.clone_from(&self.scores);
        let first_class = match &mut self.probabilities[..] {
            [positive] => {
                apply_sigmoid(positive);
                1
            }
            classes => {
                simd::dispatch(Softmax(classes));
                0
            }
        };
        let outputs = self.probabilities.iter().zip(&mut self.derivatives);
        for (class, (probabilities, derivatives)) in (first_class..).zip(outputs) {
            let rows = Strip::flatten(probabilities).iter().zip(self.labels).zip(&self.weights);
            simd::run_vectorized(
                #[inline(always)]
                move || {
                    for (output, ((probability, &label), weight)) in
                        derivatives.iter_mut().zip(rows)
                    {
                        let probability = probability.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY);
                        output.gradient = weight * (probability - f32::from(label == class));
                        output.hessian = weight * probability * (1.0 - probability);
                    }
                },
            );
        }
    }
}

/// A sum with a fixed number of accumulators, so that the compiler vectorizes it.
#[inline(always)]
fn sum_values(values: &[f32]) -> f32 {
    let (chunks, remainder) = values.as_chunks::<16>();
    let mut sums = [0.0; 16];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, value)| *sum += value);
    }
    sums.iter().chain(remainder).sum()
}

/// Converts logits to probabilities, where each class has its own vector of rows.
struct Softmax<'a>(&'a mut [Vec<Strip>]);

impl WithSimd for Softmax<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let mut classes: Vec<&mut [S::f32s]> =
            self.0.iter_mut().map(|strips| bytemuck::cast_slice_mut(strips)).collect();
        for index in 0..classes[0].len() {
            let (mut max, mut total) = (classes[0][index], simd.splat_f32s(0.0));
            for values in &classes {
                max = simd.max_f32s(max, values[index]);
            }
            for values in &mut classes {
                [values[index]] =
                    compute_exp2_decay(simd, LOG2_E, [simd.sub_f32s(max, values[index])]);
                total = simd.add_f32s(total, values[index]);
            }
            for values in &mut classes {
                values[index] = simd.div_f32s(values[index], total);
            }
        }
    }
}
