//! Error estimates, probabilities and thresholds must generalize to test data.

use comite::split::Holdout;
use comite::{Labels, Training, WarningKind};
use ndarray::Array2;
use serde_json::json;

use crate::samples::{Sample, create_learner};

fn compute_true_probability(x: &[f64]) -> f64 {
    1.0 / (1.0 + (2.0 - 3.0 * x[0] - x[1]).exp())
}

fn generate_logistic(row_count: usize, seed: u64) -> Sample {
    Sample::generate(row_count, 4, seed, |x, uniform| {
        i64::from(uniform < compute_true_probability(x))
    })
}

#[test]
fn test_probabilities_are_calibrated() {
    let test_data = generate_logistic(2000, 1);
    let probabilities = generate_logistic(2000, 0)
        .fit(json!({}))
        .predict(test_data.x.view())
        .unwrap()
        .probabilities();
    let differences = test_data
        .x
        .rows()
        .into_iter()
        .zip(probabilities.column(1))
        .map(|(x, p)| (compute_true_probability(x.as_slice().unwrap()) - p).abs());
    assert!(differences.sum::<f64>() / 2000.0 < 0.035);
}

#[test]
fn test_held_out_error_is_unbiased_on_random_labels() {
    let gain = |seed| {
        let summary = Sample::generate(120, 5, seed, |_, uniform| i64::from(uniform < 0.5))
            .fit(json!({}))
            .summary;
        summary.majority_error - summary.held_out_error.unwrap()
    };
    let mean = (0..40).map(gain).sum::<f64>() / 40.0;
    assert!(mean.abs() < 0.02, "{mean}");
}

#[test]
fn test_duplicate_rows_share_a_fold() {
    let data = generate_logistic(600, 0);
    let oversampled: Vec<usize> =
        (0..600).chain((0..600).filter(|&row| data.y.codes[row] == 1)).collect();
    let weights: Vec<f64> = data.y.codes.iter().map(|&code| f64::from(code + 1)).collect();
    let weighted = create_learner(json!({}))
        .fit(&Training { weights: Some(&weights), ..data.as_training() })
        .unwrap();
    let oversampled = data.select_rows(&oversampled).fit(json!({}));
    assert!(
        (oversampled.summary.held_out_error.unwrap() - weighted.summary.held_out_error.unwrap())
            .abs()
            < 0.03
    );
    let test_data = generate_logistic(4000, 1);
    assert!(
        (test_data.compute_error(&oversampled) - test_data.compute_error(&weighted)).abs() < 0.02
    );
}

#[test]
fn test_natural_repeats_are_split_across_folds() {
    let x = Array2::from_shape_fn((800, 3), |(row, column)| ((row >> column) & 1) as f64);
    let labels: Vec<i64> = (0..800u32).map(|row| ((row & 7).count_ones() & 1).into()).collect();
    let data = Sample { x, y: Labels::from_integers(&labels) };
    let model = data.fit(json!({}));
    assert_eq!((data.compute_error(&model), model.summary.held_out_error), (0.0, Some(0.0)));
}

#[test]
fn test_frequent_default_row_is_not_a_duplicate() {
    let mut data = generate_logistic(1500, 0);
    data.x.slice_mut(ndarray::s![..500, ..]).fill(3.0);
    data.y.codes[..500].fill(0);
    // In a single fold, these rows would be predicted positive, like their neighbors.
    assert!(data.fit(json!({})).summary.held_out_error.unwrap() < 0.17);
}

#[test]
fn test_group_and_time_splits_prevent_leakage() {
    // Ten consecutive near-duplicates per group, with a random label per group.
    let mut data = Sample::generate(100, 4, 0, |_, uniform| i64::from(uniform < 0.5))
        .select_rows(&(0..1000).map(|row| row / 10).collect::<Vec<_>>());
    data.x += &(generate_logistic(1000, 1).x * 0.01);
    let estimate = |holdout| {
        create_learner(json!({}))
            .fit(&Training { holdout, ..data.as_training() })
            .unwrap()
            .summary
            .held_out_error
            .unwrap()
    };
    assert!(estimate(Holdout::Random) < 0.02);
    assert!(estimate(Holdout::Groups((0..1000).map(|row| row / 10).collect())) > 0.35);
    assert!(estimate(Holdout::Time((0..1000).map(f64::from).collect())) > 0.3);
}

#[test]
fn test_thresholds_meet_their_targets_on_test_data() {
    let (data, test_data) = (generate_logistic(4000, 0), generate_logistic(10_000, 1));
    let baseline = data.fit(json!({}));
    let evaluate_threshold = |threshold: &str| {
        let mut params = baseline.summary.best_params.clone();
        params.insert("threshold".into(), json!(threshold));
        let model = data.fit(params.into());
        assert_eq!(model.predictor, baseline.predictor);
        let predicted = test_data.predict_codes(&model);
        let true_positives =
            f64::from(predicted.iter().zip(&test_data.y.codes).map(|(a, b)| a * b).sum::<u32>());
        let recall = true_positives / f64::from(test_data.y.codes.iter().sum::<u32>());
        let precision = true_positives / f64::from(predicted.iter().sum::<u32>());
        (recall, precision, model.threshold.unwrap())
    };
    let (recall, _, _) = evaluate_threshold("recall=0.9");
    assert!((recall - 0.9).abs() < 0.03);
    let (_, precision, _) = evaluate_threshold("precision=0.7");
    assert!((precision - 0.7).abs() < 0.05);
    let (_, _, threshold) = evaluate_threshold("cost=4:1");
    assert!((threshold - 0.2).abs() < 0.08);
}

#[test]
fn test_calibration_preserves_balanced_class_weights() {
    let generate_imbalanced = |row_count, seed| {
        Sample::generate(row_count, 2, seed, |x, uniform| {
            i64::from(uniform < 0.3 * x[0].max(0.0).powi(4))
        })
    };
    let (data, test_data) = (generate_imbalanced(3000, 0), generate_imbalanced(10_000, 1));
    let predicted = test_data.predict_codes(&data.fit(json!({"class_weight": "balanced"})));
    let true_positives: u32 = predicted.iter().zip(&test_data.y.codes).map(|(a, b)| a * b).sum();
    assert!(f64::from(true_positives) > 0.8 * f64::from(test_data.y.codes.iter().sum::<u32>()));
}

#[test]
fn test_expired_time_limit_returns_a_model_with_warnings() {
    let model = Sample::generate_rings(20_000, 2, 0.0, 0).fit(json!({"time_limit": 1e-6}));
    assert!(Sample::generate_rings(1000, 2, 0.0, 1).compute_error(&model) < 0.2);
    assert!(
        model.summary.warnings.len() == 2
            && model.summary.warnings.iter().all(|warning| warning.kind == WarningKind::TimeLimit)
    );
}

#[test]
fn test_expired_time_limit_with_many_classes_trains_nearby_pairs() {
    let generate_grid = |row_count, seed| {
        let find_index = |value: f64| ((value + 1.0) * 7.0) as i64;
        Sample::generate(row_count, 2, seed, |x, _| 14 * find_index(x[0]) + find_index(x[1]))
    };
    let model = generate_grid(3000, 0).fit(json!({"kernel": "rbf", "time_limit": 1e-6}));
    model.validate().unwrap();
    let warnings = &model.summary.warnings;
    assert!(warnings.iter().any(|warning| warning.message.contains("pairs of nearby classes")));
    assert!(generate_grid(3000, 1).compute_error(&model) < 0.5);
}
