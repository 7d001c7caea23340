//! Multiclass classification: one-vs-one pairs, pairwise coupling, softmax and argmax.

use std::f64::consts::{LN_2, LOG2_E};

use crate::simd;

/// The pairs of classes, in the order that every model stores them. A pair's score is positive for
/// its second class.
pub fn iter_pairs(class_count: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..class_count)
        .flat_map(move |first| (first + 1..class_count).map(move |second| (first, second)))
}

/// The number of pairs that [`iter_pairs`] yields.
pub fn count_pairs(class_count: usize) -> usize {
    class_count * class_count.saturating_sub(1) / 2
}

/// The row indices of each class.
pub fn group_rows_by_class(labels: &[u32], class_count: usize) -> Vec<Vec<u32>> {
    let mut rows = vec![Vec::new(); class_count];
    (0..).zip(labels).for_each(|(row, &label)| rows[label as usize].push(row));
    rows
}

/// Pair logits are clamped to this magnitude, so that their exponentials are finite in f32.
pub const MAX_PAIR_LOGIT: f64 = 60.0;

/// Converts the pairs' logits to one for each class: log(1 / (1 + Σⱼ exp(−zᵢⱼ))). If the pairs are
/// consistent, these are exactly the log probabilities.
pub fn couple_pairs(pair_logits: &[f64], class_logits: &mut [f64]) {
    if let ([logit], [first, second]) = (pair_logits, &mut *class_logits) {
        (*first, *second) = (0.0, *logit);
        return;
    }
    class_logits.fill(1.0);
    for ((first, second), logit) in iter_pairs(class_logits.len()).zip(pair_logits) {
        let odds = f64::from((logit.clamp(-MAX_PAIR_LOGIT, MAX_PAIR_LOGIT) as f32).exp());
        class_logits[first] += odds;
        class_logits[second] += 1.0 / odds;
    }
    class_logits.iter_mut().for_each(|sum| *sum = -sum.ln());
}

/// Converts logits to probabilities, in place.
pub fn softmax(logits: &mut [f64]) {
    softmax_rows(logits, logits.len().max(1));
}

/// [`softmax`] for each row of the row-major `logits`.
pub fn softmax_rows(logits: &mut [f64], class_count: usize) {
    simd::run_vectorized(
        #[inline(always)]
        || {
            for row in logits.chunks_exact_mut(class_count) {
                let max = row.iter().fold(f64::MIN, |max, &x| if x > max { x } else { max });
                row.iter_mut().for_each(|logit| *logit -= max);
            }
            for logit in &mut *logits {
                *logit = exp_non_positive(*logit);
            }
            for row in logits.chunks_exact_mut(class_count) {
                let total: f64 = row.iter().sum();
                row.iter_mut().for_each(|odds| *odds /= total);
            }
        },
    );
}

/// eˣ for x ≤ 0, with no call or branch, so that a loop over it vectorizes.
#[inline(always)]
fn exp_non_positive(x: f64) -> f64 {
    const TAYLOR_COEFFICIENTS: [f64; 13] = {
        let (mut terms, mut power) = ([1.0; 13], 1);
        while power < terms.len() {
            terms[power] = terms[power - 1] / power as f64;
            power += 1;
        }
        terms
    };
    // Adding this rounds to an integer, and leaves it in the low bits as a biased exponent.
    const ROUNDING_OFFSET: f64 = (3u64 << 51) as f64 + 1023.0;
    let rounded = x * LOG2_E + ROUNDING_OFFSET;
    let remainder = x - (rounded - ROUNDING_OFFSET) * LN_2;
    let series = TAYLOR_COEFFICIENTS.iter().rfold(0.0, |sum, term| sum * remainder + term);
    if x < -708.0 { 0.0 } else { series * f64::from_bits(rounded.to_bits() << 52) }
}

/// The index of the first maximum.
#[inline]
pub fn argmax<'a>(values: impl IntoIterator<Item = &'a f64>) -> usize {
    let keep_greater = |best @ (_, max): (usize, f64), (index, &value): (usize, &f64)| {
        if value > max { (index, value) } else { best }
    };
    values.into_iter().enumerate().fold((0, f64::NEG_INFINITY), keep_greater).0
}

/// The number of scores of a one-vs-rest model: two classes need only the second's.
pub fn count_class_outputs(class_count: usize) -> usize {
    if class_count == 2 { 1 } else { class_count }
}

/// The class that a row of [`count_class_outputs`] scores predicts.
pub(crate) fn predict_class(scores: &[f64]) -> u32 {
    match scores {
        [score] => u32::from(*score > 0.0),
        _ => argmax(scores) as u32,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_softmax_matches_definition_until_underflow() {
        for difference in (0..7000).map(|step| f64::from(step) / 9.9) {
            let mut row = [3.0 - difference, 3.0, -2000.0];
            softmax(&mut row);
            let expected = 1.0 / (1.0 + difference.exp());
            assert!((row[0] / expected - 1.0).abs() < 1e-12, "{difference}");
            assert_eq!(row[2], 0.0);
        }
    }
}
