//! Statistical comparison of learners, on one data set and across several.

use super::cross_validation::CrossValidation;
use super::significance::{
    TestResult, apply_holm_correction, compute_ranks, run_corrected_t_test, run_friedman_test,
    run_wilcoxon_test,
};
use crate::metrics::{Metric, compute_mean};
use crate::multiclass::iter_pairs;

/// A difference is significant if its adjusted p-value is below this.
pub const SIGNIFICANCE_LEVEL: f64 = 0.05;

/// The comparison of two learners.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PairwiseComparison {
    /// The smaller learner index.
    pub first: usize,
    /// The larger learner index.
    pub second: usize,
    /// The mean of the first learner's metric minus the second's.
    pub difference: f64,
    /// The unadjusted test.
    pub test: TestResult,
    /// The p-value after Holm's adjustment for all the pairs.
    pub adjusted_p: f64,
}

/// The ranks of learners across several data sets.
#[derive(Debug, Clone, PartialEq)]
pub struct RankSummary {
    /// The number of data sets used: those on which the metric is defined for every learner.
    pub dataset_count: usize,
    /// The mean rank of each learner; 1 is best.
    pub mean_ranks: Vec<f64>,
    /// Friedman's test; `None` with fewer than three learners.
    pub friedman: Option<TestResult>,
    /// Wilcoxon's signed-rank test for each pair.
    pub comparisons: Vec<PairwiseComparison>,
}

impl PairwiseComparison {
    /// Whether the adjusted p-value is below [`SIGNIFICANCE_LEVEL`].
    pub fn is_significant(&self) -> bool {
        self.adjusted_p < SIGNIFICANCE_LEVEL
    }

    /// Finds the comparison of learners `a` and `b`, in either order.
    pub fn find_pair(comparisons: &[Self], a: usize, b: usize) -> Option<&Self> {
        comparisons
            .iter()
            .find(|comparison| (comparison.first, comparison.second) == (a.min(b), a.max(b)))
    }

    /// Tests every pair that has enough differences.
    fn test_all_pairs(
        learner_count: usize,
        differences: impl Fn(usize, usize) -> Vec<f64>,
        test: impl Fn(&[f64]) -> Option<TestResult>,
    ) -> Vec<Self> {
        let compare = |(first, second)| {
            let differences = differences(first, second);
            let test = test(&differences)?;
            Some(Self {
                first,
                second,
                difference: compute_mean(differences)?,
                test,
                adjusted_p: 1.0,
            })
        };
        let comparisons: Vec<Self> = iter_pairs(learner_count).filter_map(compare).collect();
        let adjusted = apply_holm_correction(
            &comparisons.iter().map(|comparison| comparison.test.p_value).collect::<Vec<_>>(),
        );
        comparisons
            .into_iter()
            .zip(adjusted)
            .map(|(comparison, adjusted_p)| Self { adjusted_p, ..comparison })
            .collect()
    }
}

impl CrossValidation {
    /// The learner with the best mean; the first, if several tie.
    pub fn find_best_learner(&self, metric: Metric) -> Option<usize> {
        let loss =
            |learner| Some((learner, metric.as_loss(self.compute_mean_score(learner, metric)?)));
        let losses = (0..self.fold_results.len()).filter_map(loss);
        losses.min_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(learner, _)| learner)
    }

    /// Compares every pair of learners by the corrected resampled t-test, which needs two folds.
    pub fn compare_pairs(&self, metric: Metric) -> Vec<PairwiseComparison> {
        let folds = self.fold_results.iter().take(1).flatten();
        let test_row_count: usize = folds.clone().map(|fold| fold.test_row_count).sum();
        let train_row_count: usize = folds.map(|fold| fold.train_row_count).sum();
        let differences = |a: usize, b: usize| {
            let folds = self.fold_results[a].iter().zip(&self.fold_results[b]);
            folds.filter_map(|(a, b)| Some(a.get_score(metric)? - b.get_score(metric)?)).collect()
        };
        let test = |differences: &[f64]| {
            run_corrected_t_test(differences, test_row_count as f64 / train_row_count as f64)
        };
        PairwiseComparison::test_all_pairs(self.fold_results.len(), differences, test)
    }

    fn compute_mean_score(&self, learner: usize, metric: Metric) -> Option<f64> {
        self.summarize_metric(learner, metric).map(|summary| round_for_ties(summary.mean))
    }
}

impl RankSummary {
    /// Returns `None` with fewer than two learners or two data sets.
    pub fn from_results<'a>(
        results: impl IntoIterator<Item = &'a CrossValidation>,
        metric: Metric,
    ) -> Option<Self> {
        let means = |result: &CrossValidation| -> Option<Vec<f64>> {
            (0..result.fold_results.len())
                .map(|learner| result.compute_mean_score(learner, metric))
                .collect()
        };
        let table: Vec<Vec<f64>> = results.into_iter().filter_map(means).collect();
        let learner_count =
            table.get(1).map(Vec::len).filter(|&learner_count| learner_count > 1)?;
        let losses = |row: &Vec<f64>| row.iter().map(|&x| metric.as_loss(x)).collect::<Vec<_>>();
        let ranks: Vec<Vec<f64>> = table.iter().map(|row| compute_ranks(&losses(row))).collect();
        let mean_rank = |learner: usize| compute_mean(ranks.iter().map(|row| row[learner]));
        let differences =
            |a: usize, b: usize| table.iter().map(|row| round_for_ties(row[a] - row[b])).collect();
        Some(Self {
            dataset_count: table.len(),
            mean_ranks: (0..learner_count).filter_map(mean_rank).collect(),
            friedman: run_friedman_test(&ranks),
            comparisons: PairwiseComparison::test_all_pairs(
                learner_count,
                differences,
                |differences| Some(run_wilcoxon_test(differences)),
            ),
        })
    }

    /// The minimum data set count at which winning on all is significant after Holm's correction.
    pub fn count_required_datasets(&self) -> usize {
        (2.0 * self.comparisons.len() as f64 / SIGNIFICANCE_LEVEL).log2() as usize + 1
    }

    /// The learners from best to worst.
    pub fn sort_by_rank(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.mean_ranks.len()).collect();
        order.sort_by(|&a, &b| self.mean_ranks[a].total_cmp(&self.mean_ranks[b]));
        order
    }

    /// The maximal runs of [`sort_by_rank`](Self::sort_by_rank) without a significant difference.
    pub fn find_cliques(&self) -> Vec<Vec<usize>> {
        let order = self.sort_by_rank();
        let is_indistinguishable = |a, b| {
            !PairwiseComparison::find_pair(&self.comparisons, a, b)
                .is_some_and(PairwiseComparison::is_significant)
        };
        let (mut cliques, mut covered_end) = (Vec::new(), 0);
        for start in 0..order.len() {
            let extends_clique = |&next: &usize| {
                order[start..next].iter().all(|&a| is_indistinguishable(a, order[next]))
            };
            let end =
                (start..order.len()).find(|next| !extends_clique(next)).unwrap_or(order.len());
            if end > covered_end && end - start > 1 {
                cliques.push(order[start..end].to_vec());
                covered_end = end;
            }
        }
        cliques
    }
}

/// Rounds away the summation error, so that equal means tie.
fn round_for_ties(value: f64) -> f64 {
    (value * 1e12).round() / 1e12
}
