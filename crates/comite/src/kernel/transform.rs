//! Turns a tile's dot products into kernel values.

use std::f64::consts::LOG2_E;

use pulp::Simd;

use super::function::Kernel;
use super::large_norm;
use super::tile::Tile;
use crate::linalg::{Matrix, Strip, compute_exp2_decay, tanh};

/// Fills `out[i]` with the kernel values between `tile` and row `others[i]` of `matrix`.
#[inline(always)]
pub(super) fn compute_kernel_values<S: Simd>(
    simd: S,
    kernel: &Kernel,
    tile: &Tile,
    matrix: &Matrix,
    others: &[u32],
    out: &mut [Strip],
) {
    let out = &mut out[..others.len()];
    if tile.row_count <= S::F32_LANES {
        tile.compute_dot_products::<S, 1>(simd, matrix, others, out);
        apply_kernel::<S, 1>(simd, kernel, tile, matrix, others, out);
    } else if S::REGISTER_COUNT >= 32 {
        tile.compute_dot_products::<S, 4>(simd, matrix, others, out);
        apply_kernel::<S, 4>(simd, kernel, tile, matrix, others, out);
    } else {
        tile.compute_dot_products::<S, 2>(simd, matrix, others, out);
        apply_kernel::<S, 2>(simd, kernel, tile, matrix, others, out);
    }
}

/// Replaces each product in `values[i]`, taken with row `others[i]`, by the kernel's value.
#[inline(always)]
pub(super) fn apply_kernel<S: Simd, const W: usize>(
    simd: S,
    kernel: &Kernel,
    tile: &Tile,
    matrix: &Matrix,
    others: &[u32],
    values: &mut [Strip],
) {
    // A macro, since a closure here would be compiled without the instruction set.
    macro_rules! map_products {
        (|$product:ident| $value:expr) => {
            for strip in &mut values[..others.len()] {
                for panel in 0..tile.count_panels::<S, W>() {
                    for product in &mut strip.panels_mut::<S, W>()[panel] {
                        let $product = *product;
                        *product = $value;
                    }
                }
            }
        };
    }
    match *kernel {
        Kernel::Rbf { gamma } => {
            apply_radial_kernel::<S, W, false>(simd, gamma, tile, matrix, others, values)
        }
        Kernel::Laplace { gamma } => {
            apply_radial_kernel::<S, W, true>(simd, gamma, tile, matrix, others, values)
        }
        Kernel::Poly { gamma, coef0, degree } => {
            let (gamma, coef0) = (simd.splat_f32s(gamma as f32), simd.splat_f32s(coef0 as f32));
            map_products!(|product| compute_power(
                simd,
                simd.mul_add_e_f32s(product, gamma, coef0),
                degree
            ));
        }
        Kernel::Sigmoid { gamma, coef0 } => {
            let (gamma, coef0) = (simd.splat_f32s(gamma as f32), simd.splat_f32s(coef0 as f32));
            map_products!(|product| tanh(simd, simd.mul_add_e_f32s(product, gamma, coef0)));
        }
        Kernel::Linear => {}
    }
}

/// exp(−rate × h), or exp(−rate × √h) with `SQRT`, where h is half the squared distance.
#[inline(always)]
fn apply_radial_kernel<S: Simd, const W: usize, const SQRT: bool>(
    simd: S,
    gamma: f64,
    tile: &Tile,
    matrix: &Matrix,
    others: &[u32],
    values: &mut [Strip],
) {
    let rate = if SQRT { (2.0 * gamma).sqrt() } else { 2.0 * gamma };
    let rate = (rate * LOG2_E).min(f32::MAX.into()) as f32;
    let norm_factor = if SQRT { 0.5 * Kernel::LAPLACE_NORM_FACTOR } else { 0.5 };
    let norm_threshold = Kernel::compute_large_norm_threshold(gamma);
    // The same operations as below, with the distances corrected before the exponential.
    if tile.max_squared_norm > norm_threshold {
        for (&other, strip) in others.iter().zip(values) {
            let other = matrix.row(other as usize);
            for (value, norm) in strip.0.iter_mut().zip(tile.squared_norms.0) {
                *value = (norm_factor * norm + norm_factor * other.squared_norm - *value).max(0.0);
            }
            if other.squared_norm > norm_threshold {
                large_norm::recompute_imprecise_distances(tile, other, norm_threshold, strip);
            }
            for panel in 0..tile.count_panels::<S, W>() {
                let half_distances = &mut strip.panels_mut::<S, W>()[panel];
                *half_distances = compute_radial_values::<S, W, SQRT>(simd, rate, *half_distances);
            }
        }
        return;
    }
    for panel in 0..tile.count_panels::<S, W>() {
        let mut tile_half_norms = tile.squared_norms.panels::<S, W>()[panel];
        for norm in &mut tile_half_norms {
            *norm = simd.mul_f32s(*norm, simd.splat_f32s(norm_factor));
        }
        for (&other, strip) in others.iter().zip(&mut *values) {
            let other_half_norm =
                simd.splat_f32s(norm_factor * matrix.squared_norm(other as usize));
            let products = &mut strip.panels_mut::<S, W>()[panel];
            let mut distances = *products;
            for vector in 0..W {
                let half_distance = simd.sub_f32s(
                    simd.add_f32s(tile_half_norms[vector], other_half_norm),
                    distances[vector],
                );
                distances[vector] = simd.max_f32s(half_distance, simd.splat_f32s(0.0));
            }
            *products = compute_radial_values::<S, W, SQRT>(simd, rate, distances);
        }
    }
}

#[inline(always)]
fn compute_radial_values<S: Simd, const W: usize, const SQRT: bool>(
    simd: S,
    rate: f32,
    mut half_distances: [S::f32s; W],
) -> [S::f32s; W] {
    if SQRT {
        for half_distance in &mut half_distances {
            *half_distance = simd.sqrt_f32s(*half_distance);
        }
    }
    compute_exp2_decay(simd, rate, half_distances)
}

/// `base` to the power `degree`. Saturates, so that an outlier gets a large score and never NaN.
#[inline(always)]
fn compute_power<S: Simd>(simd: S, mut base: S::f32s, mut degree: u32) -> S::f32s {
    let mut value = simd.splat_f32s(1.0);
    while degree > 0 {
        if degree & 1 == 1 {
            value = simd.mul_f32s(value, base);
        }
        base = simd.mul_f32s(base, base);
        degree >>= 1;
    }
    let max_value = simd.splat_f32s(Kernel::MAX_VALUE);
    simd.max_f32s(simd.min_f32s(value, max_value), simd.neg_f32s(max_value))
}
