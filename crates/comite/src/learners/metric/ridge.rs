//! The validation loss of Laplace kernel ridge regression, differentiated by the rows' coordinates.
//!
//! With fitted rows A and validation rows B, α = (K_AA + λI)⁻¹ Y_A and R = K_BA α − Y_B. The loss
//! ½‖R‖² has ∂/∂K_BA = R αᵀ and ∂/∂K_AA = −β αᵀ, where β = (K_AA + λI)⁻¹ K_BAᵀ R.

use std::f32::consts::LOG2_E;

use bytemuck::cast_slice_mut;
use pulp::{Simd, WithSimd};

use crate::linalg::{LANES, LaneGroup, LeftOperand, add_product, compute_exp2_decay, dot};
use crate::simd;

/// A gradient step needs little precision, and the kernel's eigenvalues decay fast.
const MAX_ITERATIONS: usize = 25;
/// The gradient test needs an exact solution, to separate a wrong formula from truncation.
const SQUARED_TOLERANCE: f32 = if cfg!(test) { 1e-10 } else { 1e-3 };

/// The kernel is not differentiable at distance 0; closer rows count as duplicates.
const MIN_DISTANCE: f32 = 0.01;

/// A row-major matrix whose rows are padded with zeros to whole lane groups.
#[derive(Clone)]
pub(super) struct PaddedMatrix {
    groups: Vec<LaneGroup>,
    /// The padded length of a row.
    pub stride: usize,
}

impl PaddedMatrix {
    pub fn zeros(row_count: usize, column_count: usize) -> Self {
        let stride = column_count.next_multiple_of(LANES);
        Self { groups: vec![LaneGroup::ZERO; row_count * stride / LANES], stride }
    }

    pub fn row_count(&self) -> usize {
        self.groups.len() * LANES / self.stride
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[f32] {
        &LaneGroup::flatten(&self.groups)[index * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut LaneGroup::flatten_mut(&mut self.groups)[index * self.stride..][..self.stride]
    }

    /// `row_count` rows of `self`, or of its transpose, times the first `depth` rows of `right`.
    fn multiply(&self, transposed: bool, row_count: usize, right: &Self, depth: usize) -> Self {
        let (mut product, group_count) =
            (Self::zeros(row_count, right.stride), right.stride / LANES);
        let values = LaneGroup::flatten(&self.groups);
        let left = LeftOperand { values, stride: self.stride, transposed };
        add_product(left, &right.groups[..depth * group_count], group_count, &mut product.groups);
        product
    }
}

/// The gradient of the validation loss.
pub(super) struct RidgeGradient {
    /// By each coordinate of each row.
    pub rows: PaddedMatrix,
    /// By λ.
    pub regularization: f32,
}

/// The first `fit_count` of `rows` are fitted, and the others validate. `targets` holds one
/// centered vector over all rows for each output.
pub(super) fn differentiate_loss(
    rows: &PaddedMatrix,
    fit_count: usize,
    targets: &[Vec<f32>],
    regularization: f32,
) -> RidgeGradient {
    let (row_count, column_count) = (rows.row_count(), rows.stride);
    let mut fitted = PaddedMatrix::zeros(column_count, fit_count);
    for index in 0..fit_count {
        (0..column_count)
            .for_each(|column| fitted.row_mut(column)[index] = rows.row(index)[column]);
    }
    let mut kernel = rows.multiply(false, row_count, &fitted, column_count);
    let mut slopes = PaddedMatrix::zeros(row_count, fit_count);
    let norms: Vec<f32> = (0..row_count).map(|row| dot(rows.row(row), rows.row(row))).collect();
    // Infinitely distant padding has kernel value 0.
    let mut fitted_norms = PaddedMatrix::zeros(1, fit_count);
    fitted_norms.row_mut(0).fill(f32::MAX);
    fitted_norms.row_mut(0)[..fit_count].copy_from_slice(&norms[..fit_count]);
    simd::dispatch(Laplace {
        kernel: &mut kernel,
        slopes: &mut slopes,
        norms: &norms,
        fitted_norms,
    });

    let stride = kernel.stride;
    let mut coefficients = PaddedMatrix::zeros(targets.len(), fit_count);
    let mut adjoints = PaddedMatrix::zeros(targets.len(), row_count);
    let mut regularization_gradient = 0.0;
    for (output, target) in targets.iter().enumerate() {
        let alpha = solve_ridge(&kernel, &target[..fit_count], regularization);
        let adjoint = adjoints.row_mut(output);
        let mut projected = vec![0.0; stride];
        simd::run_vectorized(
            #[inline(always)]
            || {
                for row in fit_count..row_count {
                    adjoint[row] = dot(&kernel.row(row)[..fit_count], &alpha) - target[row];
                    add_scaled_values(&mut projected, kernel.row(row), adjoint[row]);
                }
            },
        );
        let beta = solve_ridge(&kernel, &projected[..fit_count], regularization);
        adjoint.iter_mut().zip(&beta).for_each(|(value, beta)| *value = -beta);
        regularization_gradient -= dot(&alpha, &beta);
        coefficients.row_mut(output)[..fit_count].copy_from_slice(&alpha);
    }

    // A pair (i, j) adds its factor times (xᵢ − xⱼ) to row i's gradient, and the opposite to j's.
    let mut factors = adjoints.multiply(true, row_count, &coefficients, targets.len());
    let (mut totals, mut column_totals) = (vec![0.0; row_count], vec![0.0; stride]);
    let ones = vec![1.0; stride];
    simd::run_vectorized(
        #[inline(always)]
        || {
            for (row, total) in totals.iter_mut().enumerate() {
                let factors = factors.row_mut(row);
                factors
                    .iter_mut()
                    .zip(slopes.row(row))
                    .for_each(|(factor, slope)| *factor *= slope);
                *total = dot(factors, &ones);
                add_scaled_values(&mut column_totals, factors, 1.0);
            }
        },
    );
    add_scaled_values(&mut totals, &column_totals[..fit_count], 1.0);
    let mut gradient = factors.multiply(false, row_count, rows, fit_count);
    let transposed = factors.multiply(true, fit_count, rows, row_count);
    for (row, total) in totals.into_iter().enumerate() {
        let gradient = gradient.row_mut(row);
        if row < fit_count {
            add_scaled_values(gradient, transposed.row(row), 1.0);
        }
        gradient.iter_mut().zip(rows.row(row)).for_each(|(sum, value)| *sum = total * value - *sum);
    }
    RidgeGradient { rows: gradient, regularization: regularization_gradient }
}

/// Solves (K + λI) x = `target` by conjugate gradients, where K is the top square of `kernel`.
fn solve_ridge(kernel: &PaddedMatrix, target: &[f32], regularization: f32) -> Vec<f32> {
    let size = target.len();
    let (mut solution, mut residual) = (vec![0.0; size], target.to_vec());
    let mut direction = PaddedMatrix::zeros(1, size);
    direction.row_mut(0)[..size].copy_from_slice(target);
    let mut squared_norm = dot(target, target);
    let min_squared_norm = SQUARED_TOLERANCE * squared_norm;
    for _ in 0..MAX_ITERATIONS {
        if squared_norm <= min_squared_norm {
            break;
        }
        let mut product = direction.multiply(false, 1, kernel, size);
        let (product, direction) =
            (&mut product.row_mut(0)[..size], &mut direction.row_mut(0)[..size]);
        add_scaled_values(product, direction, regularization);
        let step = squared_norm / dot(direction, product);
        add_scaled_values(&mut solution, direction, step);
        add_scaled_values(&mut residual, product, -step);
        let previous = std::mem::replace(&mut squared_norm, dot(&residual, &residual));
        for (value, residual) in direction.iter_mut().zip(&residual) {
            *value = residual + squared_norm / previous * *value;
        }
    }
    solution
}

#[inline(always)]
fn add_scaled_values(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// Replaces dot products by k = exp(−distance), and sets the slopes to −k / distance.
struct Laplace<'a> {
    kernel: &'a mut PaddedMatrix,
    slopes: &'a mut PaddedMatrix,
    norms: &'a [f32],
    fitted_norms: PaddedMatrix,
}

impl WithSimd for Laplace<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (zero, min_distance) = (simd.splat_f32s(0.0), simd.splat_f32s(MIN_DISTANCE));
        let fitted_norms = cast_slice_mut::<_, S::f32s>(&mut self.fitted_norms.groups);
        let kernel =
            cast_slice_mut::<_, S::f32s>(&mut self.kernel.groups).chunks_mut(fitted_norms.len());
        let slopes =
            cast_slice_mut::<_, S::f32s>(&mut self.slopes.groups).chunks_mut(fitted_norms.len());
        for ((kernel, slopes), &norm) in kernel.zip(slopes).zip(self.norms) {
            for ((value, slope), &fitted_norm) in kernel.iter_mut().zip(slopes).zip(&*fitted_norms)
            {
                let norms = simd.add_f32s(fitted_norm, simd.splat_f32s(norm));
                let squared = simd.mul_add_e_f32s(*value, simd.splat_f32s(-2.0), norms);
                let distance = simd.sqrt_f32s(simd.max_f32s(squared, zero));
                [*value] = compute_exp2_decay(simd, LOG2_E, [distance]);
                let ratio = simd.div_f32s(simd.neg_f32s(*value), distance);
                *slope = simd.select_f32s(simd.less_than_f32s(distance, min_distance), zero, ratio);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random;

    /// The loss in double precision, with α from Gauss-Seidel iterations.
    fn compute_loss(
        rows: &[Vec<f64>],
        fit_count: usize,
        target: &[f32],
        regularization: f64,
    ) -> f64 {
        let get_kernel = |i: usize, j: usize| {
            (-rows[i].iter().zip(&rows[j]).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()).exp()
        };
        let compute_residual = |alpha: &[f64], row: usize| {
            (0..fit_count).map(|j| get_kernel(row, j) * alpha[j]).sum::<f64>()
                - f64::from(target[row])
        };
        let mut alpha = vec![0.0; fit_count];
        for row in (0..fit_count).cycle().take(200 * fit_count) {
            alpha[row] -= (compute_residual(&alpha, row) + regularization * alpha[row])
                / (1.0 + regularization);
        }
        (fit_count..rows.len()).map(|row| compute_residual(&alpha, row).powi(2) / 2.0).sum()
    }

    #[test]
    fn test_gradient_matches_finite_differences() {
        for seed in 0..4 {
            let (mut generator, fit_count) = (random::create_generator(seed), 17);
            let rows: Vec<Vec<f64>> =
                (0..30).map(|_| (0..3).map(|_| generator.random()).collect()).collect();
            let target: Vec<f32> = rows.iter().map(|row| (row[0] - 0.5).signum() as f32).collect();
            let mut batch = PaddedMatrix::zeros(rows.len(), 3);
            for (index, row) in rows.iter().enumerate() {
                (0..3).for_each(|column| batch.row_mut(index)[column] = row[column] as f32);
            }
            let gradient =
                differentiate_loss(&batch, fit_count, std::slice::from_ref(&target), 0.5);
            let loss = compute_loss(&rows, fit_count, &target, 0.5);
            let (mut squared_error, mut squared_norm) = (0.0, 0.0);
            for index in 0..rows.len() {
                let mut moved = rows.clone();
                moved[index][index % 3] += 1e-6;
                let expected = (compute_loss(&moved, fit_count, &target, 0.5) - loss) / 1e-6;
                squared_error +=
                    (expected - f64::from(gradient.rows.row(index)[index % 3])).powi(2);
                squared_norm += expected * expected;
            }
            assert!(squared_error < 1e-4 * squared_norm, "{squared_error} of {squared_norm}");
            let expected = (compute_loss(&rows, fit_count, &target, 0.500_001) - loss) / 1e-6;
            assert!((f64::from(gradient.regularization) / expected - 1.0).abs() < 0.01);
        }
    }
}
