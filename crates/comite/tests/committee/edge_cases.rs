//! Degenerate and invalid inputs.

use comite::data::{Column, SparseRows, Table, Values};
use comite::{Control, Error, Features, Labels, Learner, Training, WarningKind};
use ndarray::{Array2, Axis, concatenate, s};
use serde_json::json;

use crate::samples::{Sample, create_learner};

#[test]
fn test_zero_weight_class_has_zero_probability() {
    let data = Sample::create_three_clusters();
    let training =
        Training { weights: Some(&[1.0, 1.0, 0.0, 0.0, 1.0, 1.0]), ..data.as_training() };
    let prediction = Learner::default().fit(&training).unwrap().predict(data.x.view()).unwrap();
    assert_eq!(prediction.probabilities().column(1).sum(), 0.0);
    assert_eq!([0, 1, 4, 5].map(|row| prediction.codes[row]), [0, 0, 2, 2]);
}

#[test]
fn test_invalid_data_error_names_the_cause() {
    let data = Sample::create_three_clusters();
    let get_error_message =
        |training: Training<'_>| Learner::default().fit(&training).unwrap_err().to_string();
    for (weight, expected) in [(0.0, "weight"), (-1.0, "-1"), (f64::NAN, "NaN")] {
        assert!(
            get_error_message(Training { weights: Some(&[weight; 6]), ..data.as_training() })
                .contains(expected)
        );
    }
    assert!(get_error_message(data.select_rows(&[0, 1]).as_training()).contains("class"));
    assert!(get_error_message(data.select_rows(&[]).as_training()).contains("row"));
    let mut infinite = Sample::create_three_clusters();
    infinite.x[[3, 0]] = f64::INFINITY;
    assert!(get_error_message(infinite.as_training()).contains("row 4"));
    assert!(matches!(
        data.fit(json!({})).predict(infinite.x.view()),
        Err(Error::InvalidValue { row: 3, .. })
    ));
}

#[test]
fn test_parameter_error_has_name_range_and_value() {
    let error = create_learner(json!({"softness": -1})).validate().unwrap_err().to_string();
    assert!(["softness", "from 0", "-1"].iter().all(|part| error.contains(part)), "{error}");
    assert!(create_learner(json!({"gamma": [1, 2], "softness": [1, 2, 3]})).validate().is_err());
}

#[test]
fn test_tiny_data_is_fitted_with_every_seed() {
    let two_rows = Sample::new(&[[0.0, 1.0], [1.0, 3.0]], &[0, 1]);
    let four_rows = Sample::new(&[[0.0], [0.1], [5.0], [5.1]], &[0, 0, 1, 1]);
    let singleton_class = Sample::new(&[[0.0], [0.1], [0.2], [0.3], [9.0]], &[0, 0, 0, 0, 1]);
    for (data, seed) in [two_rows, four_rows, singleton_class, Sample::create_three_clusters()]
        .iter()
        .flat_map(|data| (0..20).map(move |seed| (data, seed)))
    {
        let prediction = data.fit(json!({"random_state": seed})).predict(data.x.view()).unwrap();
        assert_eq!(prediction.codes, data.y.codes, "seed {seed}");
        assert!(
            prediction
                .probabilities()
                .sum_axis(Axis(1))
                .iter()
                .all(|sum| (sum - 1.0).abs() < 1e-12)
        );
    }
}

#[test]
fn test_class_with_one_or_two_rows_is_learned() {
    for rare_count in 1..=2 {
        let labels: Vec<i64> = (0..98 + rare_count).map(|row| row / 49).collect();
        let mut data = Sample::generate(labels.len(), 2, 0, |_, _| 0);
        data.x
            .column_mut(0)
            .iter_mut()
            .zip(&labels)
            .for_each(|(x, &label)| *x += 6.0 * label as f64);
        data.y = Labels::from_integers(&labels);
        assert_eq!(data.compute_error(&data.fit(json!({}))), 0.0, "{rare_count} rare rows");
    }
}

#[test]
fn test_conflicting_duplicates_get_the_majority_label() {
    for (seed, majority) in (0..12).zip([0, 1].into_iter().cycle()) {
        let background = Sample::generate(60, 2, seed, |x, _| i64::from(x[0] > 0.0));
        let labels: Vec<i64> = background
            .y
            .codes
            .iter()
            .map(|&code| code.into())
            .chain([majority; 7])
            .chain([1 - majority; 3])
            .collect();
        let data = Sample {
            x: concatenate![Axis(0), background.x, Array2::from_elem((10, 2), 6.0)],
            y: Labels::from_integers(&labels),
        };
        assert_eq!(
            i64::from(data.predict_codes(&data.fit(json!({"random_state": seed})))[60]),
            majority,
            "seed {seed}"
        );
        let hard_margin = data.fit(json!({"softness": 0, "max_epochs": 50}));
        assert_eq!(hard_margin.summary.warnings[0].kind, WarningKind::Convergence);
    }
}

#[test]
fn test_quadratic_kernel_converges_on_large_values() {
    let data = Sample::new(&[[1.0, 2.0], [99999.0, 99999.0]], &[0, 1]);
    for gamma in [json!(null), json!(1)] {
        let model = data.fit(json!({"kernel": "poly", "degree": 2, "gamma": gamma}));
        assert_eq!((data.compute_error(&model), model.summary.warnings.len()), (0.0, 0));
    }
}

#[test]
fn test_constant_column_does_not_change_logits() {
    let data = Sample::generate_rings(200, 2, 0.0, 0);
    let expected = data.fit(json!({})).predict(data.x.view()).unwrap().logits;
    for value in [2024.0, 14.62, f64::NAN] {
        let wider = Sample {
            x: concatenate![Axis(1), data.x, Array2::from_elem((200, 1), value)],
            y: data.y.clone(),
        };
        assert_eq!(wider.fit(json!({})).predict(wider.x.view()).unwrap().logits, expected);
    }
}

#[test]
fn test_constant_features_predict_class_priors() {
    for params in [json!({}), json!({"calibrate": false}), json!({"gamma": 1, "softness": 1})] {
        for majority in 0..2 {
            let labels: Vec<i64> =
                (0..100).map(|row| if row < 52 { majority } else { 1 - majority }).collect();
            let data =
                Sample { x: Array2::from_elem((100, 2), 14.62), y: Labels::from_integers(&labels) };
            let probabilities =
                data.fit(params.clone()).predict(data.x.view()).unwrap().probabilities();
            assert!((probabilities[[0, majority as usize]] - 0.52).abs() < 1e-6);
        }
    }
}

#[test]
fn test_predictions_are_shift_and_scale_invariant() {
    for transform in [|x| x + 1e9, |x| x * 1e-12, |x| x * 1e200] as [fn(f64) -> f64; 3] {
        let mut data = Sample::create_three_clusters();
        data.x.mapv_inplace(transform);
        for scaling in [json!(null), json!("standard"), json!("range"), json!("asinh")] {
            assert_eq!(data.compute_error(&data.fit(json!({"scaling": scaling}))), 0.0);
        }
    }
}

#[test]
fn test_scaling_is_robust_to_an_outlier() {
    let mut data = Sample::generate_rings(400, 2, 0.0, 0);
    data.x[[7, 0]] = 1e6;
    for scaling in ["standard", "range", "asinh"] {
        assert!(
            Sample::generate_rings(1000, 2, 0.0, 1)
                .compute_error(&data.fit(json!({"scaling": scaling})))
                < 0.04
        );
    }
}

#[test]
fn test_homogeneous_columns_are_unscaled_without_outliers() {
    // Most columns are low-amplitude noise, which any scaling would amplify.
    let mut data = Sample::generate(6000, 60, 0, |x, _| i64::from(x[0] * x[1] > 0.0));
    data.x.slice_mut(s![.., 2..]).mapv_inplace(|x| x / 100.0);
    let select_scaling = |data: &Sample| {
        data.fit(json!({"kernel": "rbf", "gamma": "scale", "softness": 1})).summary.best_params["scaling"].clone()
    };
    assert_eq!(select_scaling(&data), "none");
    for (row, outlier) in [(0, 1e6), (1, 1e6), (2, 1e6), (3, 1e200)] {
        let inlier = std::mem::replace(&mut data.x[[row, 0]], outlier);
        assert_ne!(select_scaling(&data), "none");
        data.x[[row, 0]] = inlier;
    }
}

#[test]
fn test_model_is_independent_of_input_container() {
    let mut data = Sample::generate(150, 40, 0, |x, _| i64::from(x[0] + x[1] > 0.0));
    data.x.mapv_inplace(|x| f64::from(x as f32));
    data.x.slice_mut(s![.., 2..]).mapv_inplace(|x| if x > 0.8 { x } else { 0.0 });
    let (single_precision, transposed) =
        (data.x.mapv(|x| x as f32), data.x.t().as_standard_layout().into_owned());
    let mut sparse = SparseRows::new(40);
    for row in data.x.rows() {
        let mut entries: Vec<(u32, f64)> =
            (0..).zip(row.iter().copied()).filter(|&(_, x)| x != 0.0).collect();
        entries.reverse();
        sparse.push_row(&mut entries).unwrap();
    }
    let column = |column: usize| Column {
        name: column.to_string(),
        values: Values::Numbers(data.x.column(column).to_vec()),
    };
    let table = Table::new(150, (0..40).map(column).collect()).unwrap();
    let expected = data.fit(json!({}));
    assert!(expected.preprocessor.sparse_count > 0);
    let containers: [Features<'_>; 4] =
        [single_precision.view().into(), transposed.t().into(), (&sparse).into(), (&table).into()];
    for features in containers {
        assert_eq!(Learner::default().fit(&Training::new(features, &data.y)).unwrap(), expected);
        assert_eq!(expected.predict(features).unwrap(), expected.predict(data.x.view()).unwrap());
    }
}

#[test]
fn test_unknown_and_missing_values_are_counted() {
    let create_table = |categories: [&str; 4], numbers: [f64; 4]| {
        let categories = Column {
            name: "word".into(),
            values: Values::Categories(categories.into_iter().map(Some).collect()),
        };
        Table::new(
            4,
            vec![
                categories,
                Column { name: "number".into(), values: Values::Numbers(numbers.into()) },
            ],
        )
        .unwrap()
    };
    let (training, labels) = (
        create_table(["a", "a", "b", "b"], [0.0, 0.1, 1.0, 1.1]),
        Labels::from_integers(&[0, 0, 1, 1]),
    );
    let model = Learner::default().fit(&Training::new(&training, &labels)).unwrap();
    let prediction = model.predict(&create_table(["b", "new", "a", "b"], [f64::NAN; 4])).unwrap();
    assert_eq!((prediction.value_counts.unknown, prediction.value_counts.missing), (1, 4));
    assert_eq!([0, 2].map(|row| prediction.codes[row]), [1, 0]);
}

#[test]
fn test_cancelled_fit_returns_an_error() {
    let control = Control::default();
    control.cancel();
    let data = Sample::generate_rings(5000, 2, 0.1, 0);
    assert_eq!(Learner::default().fit_with(&data.as_training(), &control), Err(Error::Cancelled));
}

#[test]
fn test_calibration_preserves_accuracy_with_many_small_classes() {
    let generate_corners = |row_count, seed| {
        let mut data = Sample::generate(row_count, 6, seed, |x, _| {
            x.iter().fold(0, |corner, &x| 2 * corner + i64::from(x > 0.0))
        });
        data.x.mapv_inplace(|x| x + 0.15 * x.signum());
        data
    };
    let (data, test_data) = (generate_corners(400, 1), generate_corners(2000, 2));
    let error = |calibrate| {
        let params =
            json!({"kernel": "rbf", "gamma": "scale", "softness": 0.3, "calibrate": calibrate});
        test_data.compute_error(&data.fit(params))
    };
    assert!(error(true) <= error(false) + 0.02, "{} and {}", error(true), error(false));
}
