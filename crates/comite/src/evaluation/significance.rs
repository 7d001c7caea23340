//! Significance tests for differences between learners. Every p-value is two-sided.

use serde::Serialize;
use statrs::function::{beta::beta_reg, erf::erfc, gamma::gamma_ur};

use super::deviation::MeanAndDeviation;

/// The result of a hypothesis test.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct TestResult {
    /// The test statistic.
    pub statistic: f64,
    /// The probability of a statistic at least as extreme if the learners do not differ.
    pub p_value: f64,
}

const NO_DIFFERENCE: TestResult = TestResult { statistic: 0.0, p_value: 1.0 };

/// Nadeau and Bengio's corrected resampled t-test on the differences of two or more folds.
/// Folds share training rows, so the variance is inflated by `test_train_ratio`.
pub fn run_corrected_t_test(differences: &[f64], test_train_ratio: f64) -> Option<TestResult> {
    let MeanAndDeviation { mean, standard_deviation } = MeanAndDeviation::from_values(differences)?;
    let count = differences.len() as f64;
    let standard_error = standard_deviation? * (1.0 / count + test_train_ratio).sqrt();
    if mean == 0.0 {
        return Some(NO_DIFFERENCE);
    }
    let (statistic, degrees_of_freedom) = (mean / standard_error, count - 1.0);
    let p_value = beta_reg(
        degrees_of_freedom / 2.0,
        0.5,
        degrees_of_freedom / (degrees_of_freedom + statistic * statistic),
    );
    Some(TestResult { statistic, p_value })
}

/// Ascending ranks from 1; tied values get their mean rank.
pub fn compute_ranks(values: &[f64]) -> Vec<f64> {
    let rank = |value: &f64| {
        let smaller_count = values.iter().filter(|&other| other < value).count();
        let tie_count = values.iter().filter(|&other| other == value).count();
        smaller_count as f64 + (tie_count as f64 + 1.0) / 2.0
    };
    values.iter().map(rank).collect()
}

/// Friedman's test with tie correction. `ranks` has a row per data set (at least two) and a column
/// per learner (at least three).
pub fn run_friedman_test(ranks: &[Vec<f64>]) -> Option<TestResult> {
    let learner_count = ranks.first()?.len();
    if learner_count < 3 || ranks.len() < 2 {
        return None;
    }
    let mean_rank = (learner_count as f64 + 1.0) / 2.0;
    let sum_deviations =
        |learner: usize| ranks.iter().map(|row| row[learner] - mean_rank).sum::<f64>();
    let between_squares: f64 =
        (0..learner_count).map(|learner| sum_deviations(learner).powi(2)).sum();
    if between_squares == 0.0 {
        return Some(NO_DIFFERENCE);
    }
    let total_squares: f64 = ranks.iter().flatten().map(|rank| (rank - mean_rank).powi(2)).sum();
    let degrees_of_freedom = learner_count as f64 - 1.0;
    let statistic = degrees_of_freedom * between_squares / total_squares;
    Some(TestResult { statistic, p_value: gamma_ur(degrees_of_freedom / 2.0, statistic / 2.0) })
}

/// Wilcoxon's signed-rank test, without the differences that are zero. As in SciPy, it is exact
/// up to 50 differences, or 13 if any are zero or tied, and otherwise a normal approximation.
pub fn run_wilcoxon_test(differences: &[f64]) -> TestResult {
    let non_zero: Vec<f64> =
        differences.iter().copied().filter(|&difference| difference != 0.0).collect();
    if non_zero.is_empty() {
        return NO_DIFFERENCE;
    }
    let mut magnitudes: Vec<f64> = non_zero.iter().map(|difference| difference.abs()).collect();
    let ranks = compute_ranks(&magnitudes);
    let total: f64 = ranks.iter().sum();
    let positive_rank_sum: f64 = ranks
        .iter()
        .zip(&non_zero)
        .map(|(rank, &difference)| rank * f64::from(difference > 0.0))
        .sum();
    let statistic = positive_rank_sum.min(total - positive_rank_sum);
    magnitudes.sort_by(f64::total_cmp);
    magnitudes.dedup();
    let max_exact_count = if magnitudes.len() == differences.len() { 50 } else { 13 };
    let p_value = if differences.len() <= max_exact_count {
        2.0 * compute_signed_rank_cdf(statistic, &ranks)
    } else {
        let variance = ranks.iter().map(|rank| rank * rank).sum::<f64>() / 4.0;
        erfc((total / 2.0 - statistic) / (2.0 * variance).sqrt())
    };
    TestResult { statistic, p_value: p_value.min(1.0) }
}

/// The probability that a uniformly random subset of `ranks` sums to at most `limit`.
fn compute_signed_rank_cdf(limit: f64, ranks: &[f64]) -> f64 {
    // Tied ranks are multiples of 0.5.
    let count_half_ranks = |rank: f64| (2.0 * rank) as usize;
    let mut probabilities = vec![0.0f64; count_half_ranks(limit) + 1];
    probabilities[0] = 1.0;
    for &rank in ranks {
        for sum in (0..probabilities.len()).rev() {
            let included =
                sum.checked_sub(count_half_ranks(rank)).map_or(0.0, |rest| probabilities[rest]);
            probabilities[sum] = probabilities[sum].midpoint(included);
        }
    }
    probabilities.iter().sum()
}

/// Holm's step-down correction for multiple comparisons.
pub fn apply_holm_correction(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut running_max) = (vec![0.0; order.len()], 0.0f64);
    for (position, &test) in order.iter().enumerate() {
        running_max = running_max.max(p_values[test] * (order.len() - position) as f64);
        adjusted[test] = running_max.min(1.0);
    }
    adjusted
}
