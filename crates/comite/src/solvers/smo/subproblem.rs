//! Sequential minimal optimization (SMO) on one working set.
//!
//! With β = yα, the problem is to minimize ½ βᵀKβ − yᵀβ, where Σ β = 0 and each β lies between 0
//! and yC. Its gradient is g = Kβ − y. An iteration increases the βᵢ of minimum gradient and equally
//! decreases the βⱼ of maximum gain, (gⱼ − gᵢ)² / (Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ): the second-order selection of
//! Fan, Chen and Lin (JMLR 2005). The KKT violation is the maximum gradient among the coefficients
//! that can decrease, minus the minimum among those that can increase.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::gram::{Gram, KernelBlock};
use crate::linalg::{Strip, TILE_ROWS};
use crate::{Control, Result, simd};

/// The iterations between two checks for cancellation. Each may compute two batches of kernel rows.
const CHECK_INTERVAL: u64 = 16;

/// Replaces a non-positive curvature, as between duplicate rows. LIBSVM calls it τ.
const MIN_CURVATURE: f32 = 1e-12;

/// Added to the gradient of a coefficient that is at its bound, so that it is never selected.
const MASKED: f32 = f32::INFINITY;

/// A signed dual coefficient β, with its non-zero bound yC.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Coefficient {
    pub value: f64,
    pub bound: f64,
}

impl Coefficient {
    #[inline(always)]
    pub fn max_increase(self) -> f64 {
        self.bound.max(0.0) - self.value
    }

    #[inline(always)]
    pub fn max_decrease(self) -> f64 {
        self.value - self.bound.min(0.0)
    }

    pub fn is_free(self) -> bool {
        self.value != 0.0 && self.value != self.bound
    }
}

#[derive(Default)]
pub(crate) struct Subproblem {
    pub coefficients: Vec<Coefficient>,
    pub gradient: Vec<Strip>,
    diagonal: Vec<Strip>,
    /// 0 where a coefficient can increase, and [`MASKED`] elsewhere.
    increase_mask: Vec<Strip>,
    decrease_mask: Vec<Strip>,
    /// 0, 1, 2, …
    indices: Vec<Strip>,
    block: KernelBlock,
}

impl Subproblem {
    /// Sets the working set's rows. Call [`load_state`](Self::load_state) next.
    pub fn set_rows(&mut self, gram: &Gram<'_>, rows: impl ExactSizeIterator<Item = u32> + Clone) {
        let strip_count = rows.len().div_ceil(TILE_ROWS);
        fill_strips(
            &mut self.diagonal,
            strip_count,
            0.0,
            rows.clone().map(|row| gram.compute_diagonal(row)),
        );
        fill_strips(&mut self.indices, strip_count, 0.0, (0..rows.len()).map(|index| index as f32));
        self.block.reset_rows(gram, rows);
    }

    /// Sets each row's coefficient and gradient. All gradients may be shifted by a constant.
    pub fn load_state(
        &mut self,
        coefficients: impl Iterator<Item = Coefficient>,
        gradient: impl Iterator<Item = f32>,
    ) {
        let strip_count = self.indices.len();
        self.coefficients.clear();
        self.coefficients.extend(coefficients);
        fill_strips(&mut self.gradient, strip_count, 0.0, gradient);
        let iter_coefficients = || self.coefficients.iter();
        fill_strips(
            &mut self.increase_mask,
            strip_count,
            MASKED,
            iter_coefficients().map(|beta| create_mask(beta.max_increase())),
        );
        fill_strips(
            &mut self.decrease_mask,
            strip_count,
            MASKED,
            iter_coefficients().map(|beta| create_mask(beta.max_decrease())),
        );
    }

    /// Iterates until the KKT violation is below `tolerance`, and returns the iteration count.
    pub fn run_smo(
        &mut self,
        gram: &Gram<'_>,
        tolerance: f32,
        max_iterations: u64,
        control: &Control,
    ) -> Result<u64> {
        simd::dispatch(SmoLoop { subproblem: self, gram, tolerance, max_iterations, control })
    }

    /// Increases βᵢ and decreases βⱼ by `delta`, clipped to the bounds. Returns the clipped delta.
    #[inline(always)]
    fn update_pair(&mut self, i: usize, j: usize, delta: f64) -> f64 {
        let (max_increase, max_decrease) =
            (self.coefficients[i].max_increase(), self.coefficients[j].max_decrease());
        let delta = delta.min(max_increase).min(max_decrease);
        // Assign a bound exactly, because an addition could leave a rounding error.
        let Coefficient { value, bound } = &mut self.coefficients[i];
        *value = if delta == max_increase { bound.max(0.0) } else { *value + delta };
        let Coefficient { value, bound } = &mut self.coefficients[j];
        *value = if delta == max_decrease { bound.min(0.0) } else { *value - delta };
        for index in [i, j] {
            let coefficient = self.coefficients[index];
            Strip::flatten_mut(&mut self.increase_mask)[index] =
                create_mask(coefficient.max_increase());
            Strip::flatten_mut(&mut self.decrease_mask)[index] =
                create_mask(coefficient.max_decrease());
        }
        delta
    }

    /// Adds `delta` times the difference of two kernel rows to the gradient. Returns the next i,
    /// and the KKT violation.
    #[inline(always)]
    fn update_gradient<S: Simd>(
        &mut self,
        simd: S,
        delta: f32,
        offsets: [usize; 2],
    ) -> (usize, f32) {
        let gradient: &mut [S::f32s] = cast_slice_mut(&mut self.gradient);
        let vector_count = gradient.len();
        let (row_i, row_j) = (self.block.get_row(offsets[0]), self.block.get_row(offsets[1]));
        let (row_i, row_j) =
            (cast_to_vectors::<S>(row_i, vector_count), cast_to_vectors::<S>(row_j, vector_count));
        let increase_mask = cast_to_vectors::<S>(&self.increase_mask, vector_count);
        let decrease_mask = cast_to_vectors::<S>(&self.decrease_mask, vector_count);
        let indices = cast_to_vectors::<S>(&self.indices, vector_count);
        let delta = simd.splat_f32s(delta);
        let (mut argmin, mut max_gradient) = (Argmin::new(simd), simd.splat_f32s(-MASKED));
        for position in 0..vector_count {
            let value = simd.mul_add_e_f32s(
                delta,
                simd.sub_f32s(row_i[position], row_j[position]),
                gradient[position],
            );
            gradient[position] = value;
            argmin.update_lanes(
                simd,
                simd.add_f32s(value, increase_mask[position]),
                indices[position],
            );
            max_gradient =
                simd.max_f32s(max_gradient, simd.sub_f32s(value, decrease_mask[position]));
        }
        let (index, min_gradient) = argmin.reduce_lanes(simd);
        (index, simd.reduce_max_f32s(max_gradient) - min_gradient)
    }

    /// The j that gives the maximum gain together with `i`, if any gain is positive.
    #[inline(always)]
    fn select_second_index<S: Simd>(&self, simd: S, i: usize, offset: usize) -> Option<usize> {
        let vector_count = self.gradient.len() * TILE_ROWS / S::F32_LANES;
        let (gradient, kernel_row) = (
            cast_to_vectors::<S>(&self.gradient, vector_count),
            cast_to_vectors::<S>(self.block.get_row(offset), vector_count),
        );
        let (diagonal, indices) = (
            cast_to_vectors::<S>(&self.diagonal, vector_count),
            cast_to_vectors::<S>(&self.indices, vector_count),
        );
        let decrease_mask = cast_to_vectors::<S>(&self.decrease_mask, vector_count);
        let gradient_i = simd.splat_f32s(Strip::flatten(&self.gradient)[i]);
        let diagonal_i = simd.splat_f32s(Strip::flatten(&self.diagonal)[i]);
        let [zero, minus_two, min_curvature] = [0.0, -2.0, MIN_CURVATURE];
        let mut argmin = Argmin::new(simd);
        for position in 0..vector_count {
            let masked_gradient = simd.sub_f32s(gradient[position], decrease_mask[position]);
            let slope =
                simd.max_f32s(simd.sub_f32s(masked_gradient, gradient_i), simd.splat_f32s(zero));
            let sum = simd.add_f32s(diagonal_i, diagonal[position]);
            let curvature =
                simd.mul_add_e_f32s(simd.splat_f32s(minus_two), kernel_row[position], sum);
            let curvature = simd.max_f32s(curvature, simd.splat_f32s(min_curvature));
            let gain = simd.div_f32s(simd.mul_f32s(slope, slope), curvature);
            argmin.update_lanes(simd, simd.neg_f32s(gain), indices[position]);
        }
        let (index, change) = argmin.reduce_lanes(simd);
        (change < 0.0).then_some(index)
    }
}

struct SmoLoop<'a> {
    subproblem: &'a mut Subproblem,
    gram: &'a Gram<'a>,
    tolerance: f32,
    max_iterations: u64,
    control: &'a Control,
}

impl WithSimd for SmoLoop<'_> {
    type Output = Result<u64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<u64> {
        let Self { subproblem, gram, tolerance, max_iterations, control } = self;
        let (mut delta, mut offsets) = (0.0, [subproblem.block.load_row(gram, 0); 2]);
        let mut iteration_count = 0;
        loop {
            let (i, violation) = subproblem.update_gradient(simd, delta as f32, offsets);
            if iteration_count == max_iterations || violation < tolerance || !violation.is_finite()
            {
                return Ok(iteration_count);
            }
            offsets[0] = subproblem.block.load_row(gram, i);
            let Some(j) = subproblem.select_second_index(simd, i, offsets[0]) else {
                return Ok(iteration_count);
            };
            offsets[1] = subproblem.block.load_row(gram, j);
            // Computed from the kernel rows, so that the step equalizes the two stored gradients.
            let (row_i, row_j) = (
                Strip::flatten(subproblem.block.get_row(offsets[0])),
                Strip::flatten(subproblem.block.get_row(offsets[1])),
            );
            let curvature = ((row_i[i] - row_j[i]) + (row_j[j] - row_i[j])).max(MIN_CURVATURE);
            let gradient = Strip::flatten(&subproblem.gradient);
            let newton_step = f64::from(gradient[j] - gradient[i]) / f64::from(curvature);
            delta = subproblem.update_pair(i, j, newton_step);
            iteration_count += 1;
            if iteration_count % CHECK_INTERVAL == 0 {
                control.check_cancelled()?;
            }
        }
    }
}

/// The running minimum of each SIMD lane, and its index.
struct Argmin<S: Simd> {
    values: S::f32s,
    indices: S::f32s,
}

impl<S: Simd> Argmin<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { values: simd.splat_f32s(MASKED), indices: simd.splat_f32s(0.0) }
    }

    #[inline(always)]
    fn update_lanes(&mut self, simd: S, values: S::f32s, indices: S::f32s) {
        self.indices =
            simd.select_f32s(simd.less_than_f32s(values, self.values), indices, self.indices);
        self.values = simd.min_f32s(self.values, values);
    }

    /// The first index of the minimum, and the minimum.
    #[inline(always)]
    fn reduce_lanes(&self, simd: S) -> (usize, f32) {
        let minimum = simd.reduce_min_f32s(self.values);
        let is_minimum = simd.equal_f32s(self.values, simd.splat_f32s(minimum));
        let indices = simd.select_f32s(is_minimum, self.indices, simd.splat_f32s(f32::MAX));
        (simd.reduce_min_f32s(indices) as usize, minimum)
    }
}

#[inline(always)]
fn cast_to_vectors<S: Simd>(strip_count: &[Strip], vector_count: usize) -> &[S::f32s] {
    &cast_slice(strip_count)[..vector_count]
}

#[inline(always)]
fn create_mask(distance_to_bound: f64) -> f32 {
    if distance_to_bound > 0.0 { 0.0 } else { MASKED }
}

fn fill_strips(
    target: &mut Vec<Strip>,
    strip_count: usize,
    padding: f32,
    values: impl Iterator<Item = f32>,
) {
    target.clear();
    target.resize(strip_count, Strip([padding; TILE_ROWS]));
    Strip::flatten_mut(target).iter_mut().zip(values).for_each(|(element, value)| *element = value);
}
