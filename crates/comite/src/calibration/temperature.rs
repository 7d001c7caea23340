//! Temperature scaling of the logits of several classes.

use ndarray::ArrayView2;

use crate::multiclass::softmax;

/// The prior on the inverse temperature is N(1, ½²).
const PRIOR_PRECISION: f64 = 4.0;

/// The factor on `logits` that minimizes the held-out log loss, by damped Newton steps.
pub(crate) fn fit_inverse_temperature(
    logits: ArrayView2<'_, f64>,
    labels: &[u32],
    weights: &[f32],
) -> f64 {
    let mut factor: f64 = 1.0;
    let mut probabilities = vec![0.0; logits.ncols()];
    for _ in 0..20 {
        let (mut gradient, mut curvature) = (PRIOR_PRECISION * (factor - 1.0), PRIOR_PRECISION);
        for ((row, &label), &weight) in logits.rows().into_iter().zip(labels).zip(weights) {
            probabilities.iter_mut().zip(row).for_each(|(scaled, logit)| *scaled = factor * logit);
            softmax(&mut probabilities);
            let mean: f64 = probabilities.iter().zip(row).map(|(p, logit)| p * logit).sum();
            let variance: f64 =
                probabilities.iter().zip(row).map(|(p, logit)| p * (logit - mean).powi(2)).sum();
            gradient += f64::from(weight) * (mean - row[label as usize]);
            curvature += f64::from(weight) * variance;
        }
        let next = (factor - gradient / curvature).clamp(factor / 1.5, factor * 1.5);
        if (std::mem::replace(&mut factor, next) - next).abs() < 0.01 {
            break;
        }
    }
    factor
}
