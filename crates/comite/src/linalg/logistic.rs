//! The logistic function and its log, for many values at once.

use std::f32::consts::LOG2_E;

use pulp::{Simd, WithSimd};

use super::exponential::compute_exp2_decay;
use super::strip::Strip;
use crate::simd;

/// Replaces each logit by its probability.
pub(crate) fn apply_sigmoid(logits: &mut [Strip]) {
    simd::dispatch(Logistic::<false>(logits));
}

/// Replaces each logit of the true class by its log loss, to within 1e-6.
pub(crate) fn apply_log_loss(logits: &mut [Strip]) {
    simd::dispatch(Logistic::<true>(logits));
}

struct Logistic<'a, const LOSS: bool>(&'a mut [Strip]);

impl<const LOSS: bool> WithSimd for Logistic<'_, LOSS> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (zero, one) = (simd.splat_f32s(0.0), simd.splat_f32s(1.0));
        for logit in bytemuck::cast_slice_mut::<_, S::f32s>(self.0) {
            let [odds] = compute_exp2_decay(simd, LOG2_E, [simd.abs_f32s(*logit)]);
            *logit = if LOSS {
                simd.sub_f32s(compute_ln_1p(simd, odds), simd.min_f32s(*logit, zero))
            } else {
                let numerator = simd.select_f32s(simd.less_than_f32s(*logit, zero), odds, one);
                simd.div_f32s(numerator, simd.add_f32s(one, odds))
            };
        }
    }
}

/// ln(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x)).
#[inline(always)]
fn compute_ln_1p<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let ratio = simd.div_f32s(x, simd.add_f32s(simd.splat_f32s(2.0), x));
    // Squares of much smaller ratios would be subnormal, which is slow.
    let clamped = simd.max_f32s(ratio, simd.splat_f32s(1e-9));
    let (square, mut sum) = (simd.mul_f32s(clamped, clamped), simd.splat_f32s(0.0));
    for power in [11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = simd.mul_add_e_f32s(sum, square, simd.splat_f32s(2.0 / power));
    }
    simd.mul_f32s(sum, ratio)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_sigmoid_and_log_loss_match_definitions() {
        let logits: Vec<f32> = (-600..=600).map(|step| step as f32 / 7.0).collect();
        let mut probabilities = Strip::from_values(logits.iter().copied());
        let mut losses = probabilities.clone();
        apply_sigmoid(&mut probabilities);
        apply_log_loss(&mut losses);
        for (index, &logit) in logits.iter().enumerate() {
            let odds = f64::from(-logit).exp();
            let is_close = |actual: &[Strip], expected: f64| {
                (f64::from(Strip::flatten(actual)[index]) - expected).abs()
                    < 1e-6 * expected.max(1.0)
            };
            assert!(
                is_close(&probabilities, 1.0 / (1.0 + odds)) && is_close(&losses, odds.ln_1p()),
                "{logit}"
            );
        }
    }
}
