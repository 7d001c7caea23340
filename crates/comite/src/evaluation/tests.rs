use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::significance::{
    TestResult, apply_holm_correction, compute_ranks, run_corrected_t_test, run_friedman_test,
    run_wilcoxon_test,
};
use super::*;
use crate::Labels;
use crate::metrics::{Metric, Ranking, compute_mean};
use crate::split::{Holdout, Split};
use crate::training::Training;

#[derive(Debug, Clone, Copy)]
struct Row {
    logits: [i8; 3],
    label: u32,
    weight: u8,
}

/// Uses few distinct logits, so that ties are frequent.
fn generate_rows() -> impl Strategy<Value = Vec<Row>> {
    let row = ([-2i8..3, -2i8..3, -2i8..3], 0u32..3, 0u8..4)
        .prop_map(|(logits, label, weight)| Row { logits, label, weight });
    prop::collection::vec(row, 0..20)
}

fn compute_loss(metric: Metric, rows: &[Row], class_count: usize, scale: f64) -> f64 {
    let logit = |(row, class): (usize, usize)| scale * f64::from(rows[row].logits[class]);
    let logits = Array2::from_shape_fn((rows.len(), class_count), logit);
    let labels: Vec<u32> = rows.iter().map(|row| row.label % class_count as u32).collect();
    let weights: Vec<f64> = rows.iter().map(|row| row.weight.into()).collect();
    metric.compute_loss(logits.view(), &labels, Some(&weights), 1)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn test_weight_equals_repetition(rows in generate_rows(), class_count in 2usize..4) {
        let repeats = |&row: &Row| vec![Row { weight: 1, ..row }; row.weight.into()];
        let repeated: Vec<Row> = rows.iter().flat_map(repeats).collect();
        for metric in Metric::ALL {
            let expected = compute_loss(metric, &repeated, class_count, 1.0);
            let difference = compute_loss(metric, &rows, class_count, 1.0) - expected;
            prop_assert!(difference.abs() < 1e-6, "{:?}", metric);
        }
    }

    #[test]
    fn test_loss_is_finite_for_huge_logits(rows in generate_rows(), class_count in 2usize..4) {
        for metric in Metric::ALL {
            prop_assert!((-1e-12..40.0).contains(&compute_loss(metric, &rows, class_count, 1e300)));
        }
    }

    #[test]
    fn test_auc_equals_pairwise_ranking_probability(rows in generate_rows()) {
        let scores = |positive: bool| {
            rows.iter().filter(move |row| (row.label == 1) == positive).map(|row| row.logits[0])
        };
        let wins = |a: i8| scores(false).map(move |b| f64::from((a - b).signum() + 1) / 2.0);
        let ranking =
            Ranking::new(rows.iter().map(|row| (row.logits[0].into(), row.label == 1, 1.0)));
        let round = |auc: f64| (auc * 1e9).round();
        let expected = compute_mean(scores(true).flat_map(wins));
        prop_assert_eq!(ranking.compute_auc().map(round), expected.map(round));
    }

    #[test]
    fn test_sample_split_keeps_groups(groups in prop::collection::vec(0u32..9, 30), seed: u64) {
        let features = Array2::<f64>::zeros((30, 1));
        let labels = Labels::from_integers(&[0, 1, 1].repeat(10));
        let holdout = Holdout::Groups(groups.clone());
        let data = Training { holdout, ..Training::new(features.view(), &labels) };
        let Split { train, test } = create_sample_split(&data, 15, seed).unwrap();
        prop_assert!(train.len() <= 15 && train.len() + test.len() == 30);
        prop_assert!(train.iter().all(|&a| test.iter().all(|&b| groups[a] != groups[b])));
    }
}

#[test]
fn test_significance_matches_closed_forms() {
    // Of the 64 ways to sign six ranks, only two are this one-sided.
    assert_eq!(run_wilcoxon_test(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]).p_value, 2.0 / 64.0);
    assert_eq!(apply_holm_correction(&[0.25, 0.0625, 0.1875]), [0.375, 0.1875, 0.375]);
    assert_eq!(compute_ranks(&[0.3, 0.1, 0.3]), [2.5, 1.0, 2.5]);
    // With two degrees of freedom, P(χ² > x) = exp(−x / 2).
    let unanimous = run_friedman_test(&vec![vec![1.0, 2.0, 3.0]; 4]).unwrap();
    assert!(unanimous.statistic == 8.0 && (unanimous.p_value - (-4.0f64).exp()).abs() < 1e-12);
    // With one degree of freedom, P(abs(t) > 1) = 0.5.
    assert!((run_corrected_t_test(&[1.0, 3.0], 1.5).unwrap().p_value - 0.5).abs() < 1e-12);
}

#[test]
fn test_significance_with_zero_variance_or_one_fold() {
    let p_value = |differences| run_corrected_t_test(differences, 0.1).map(|test| test.p_value);
    assert_eq!([&[0.0, 0.0][..], &[0.5, 0.5], &[0.5]].map(p_value), [Some(1.0), Some(0.0), None]);
    assert_eq!(run_wilcoxon_test(&[0.0; 20]).p_value, 1.0);
    assert_eq!(run_friedman_test(&vec![vec![2.0; 3]; 4]).unwrap().p_value, 1.0);
}

#[test]
fn test_cliques_exclude_significant_pairs() {
    let create_comparison = |(first, second)| {
        let adjusted_p = if second - first > 1 && second < 3 || second == 3 { 0.01 } else { 0.5 };
        let test = TestResult { statistic: 0.0, p_value: adjusted_p };
        PairwiseComparison { first, second, difference: 0.0, test, adjusted_p }
    };
    let comparisons = crate::multiclass::iter_pairs(4).map(create_comparison).collect();
    let mean_ranks = vec![1.0, 2.0, 3.0, 4.0];
    let summary = RankSummary { dataset_count: 9, mean_ranks, friedman: None, comparisons };
    assert_eq!(summary.find_cliques(), [[0, 1], [1, 2]]);
}
