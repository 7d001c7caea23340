//! Vectorized exponential and hyperbolic tangent.

use std::f64::consts::LOG2_E;

use pulp::Simd;

/// Results are at least 2⁻⁶⁰, so that their products never become subnormal, which is slow.
const MAX_EXPONENT: f32 = 60.0;

/// Adding this rounds to an integer, which is left in the low mantissa bits.
const ROUNDING_OFFSET: f32 = 12_582_912.0;

/// 2ˣ on [−½, ½] to a relative error of 2e-7, highest power first.
#[expect(clippy::approx_constant, reason = "a fitted coefficient, which is near ln 2")]
const EXP2_COEFFICIENTS: [f32; 6] =
    [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0];

/// 2^(−rate × distance). Each step is taken for all vectors before the next, so that their
/// chains of dependent operations overlap.
#[inline(always)]
pub(crate) fn compute_exp2_decay<S: Simd, const W: usize>(
    simd: S,
    rate: f32,
    distances: [S::f32s; W],
) -> [S::f32s; W] {
    let (max_distance, rate) = (simd.splat_f32s(MAX_EXPONENT / rate), simd.splat_f32s(-rate));
    let offset = simd.splat_f32s(ROUNDING_OFFSET);
    let (mut rounded, mut fractions) = (distances, distances);
    for vector in 0..W {
        let distance = simd.min_f32s(distances[vector], max_distance);
        rounded[vector] = simd.mul_add_e_f32s(distance, rate, offset);
        fractions[vector] =
            simd.mul_add_e_f32s(distance, rate, simd.sub_f32s(offset, rounded[vector]));
    }
    let mut values = [simd.splat_f32s(EXP2_COEFFICIENTS[0]); W];
    for &coefficient in &EXP2_COEFFICIENTS[1..] {
        for vector in 0..W {
            values[vector] = simd.mul_add_e_f32s(
                values[vector],
                fractions[vector],
                simd.splat_f32s(coefficient),
            );
        }
    }
    for vector in 0..W {
        let exponent_bits = simd
            .wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(rounded[vector]), simd.splat_u32s(23));
        values[vector] = simd.transmute_f32s_u32s(
            simd.add_u32s(simd.transmute_u32s_f32s(values[vector]), exponent_bits),
        );
    }
    values
}

/// The hyperbolic tangent, to an absolute error of about 1e-7.
#[inline(always)]
pub(crate) fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let one = simd.splat_f32s(1.0);
    let [exponential] = compute_exp2_decay(simd, 2.0 * LOG2_E as f32, [simd.abs_f32s(x)]);
    let magnitude = simd.div_f32s(simd.sub_f32s(one, exponential), simd.add_f32s(one, exponential));
    simd.xor_f32s(magnitude, simd.and_f32s(x, simd.splat_f32s(-0.0)))
}
