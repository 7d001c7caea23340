//! The perceptron, the MLP, AdaBoost and the SVM.

use comite::estimator::Predictor;
use comite::split::Holdout;
use comite::{Control, Error, Learner, Model, Training, WarningKind};
use ndarray::{Array2, Axis, concatenate, s};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::samples::Sample;

fn create_learner(name: &str, params: Value) -> Learner {
    let mut learner = Learner::from_name(name).unwrap();
    for (name, value) in params.as_object().unwrap() {
        learner.set_param(name, value.clone()).unwrap();
    }
    learner
}

fn fit(name: &str, params: Value, sample: &Sample) -> Model {
    create_learner(name, params).fit(&sample.as_training()).unwrap()
}

/// One configuration for each model representation of each learner.
fn list_learner_variants() -> Vec<Learner> {
    vec![
        create_learner("perceptron", json!({})),
        create_learner("perceptron", json!({"variant": "averaged"})),
        create_learner("mlp", json!({"learning_rate_init": 0.01, "max_iter": 60})),
        create_learner("adaboost", json!({})),
        create_learner("adaboost", json!({"base": "perceptron", "n_estimators": 8})),
        create_learner("adaboost", json!({"base": "kernel-perceptron", "n_estimators": 8})),
        create_learner("svm", json!({})),
        create_learner("svm", json!({"kernel": "linear"})),
    ]
}

/// Classes in strips along the first column, with 10% of the labels changed to the next class.
fn generate_strips(row_count: usize, column_count: usize, class_count: i64, seed: u64) -> Sample {
    Sample::generate(row_count, column_count, seed, |x, uniform| {
        (((x[0] + 1.0) / 2.0 * class_count as f64) as i64 + i64::from(uniform < 0.1)) % class_count
    })
}

fn validate_model(model: &Model) -> Model {
    model.validate().unwrap();
    model.clone()
}

#[test]
fn test_logits_are_independent_of_batch_and_reload() {
    for class_count in [2, 3] {
        let (sample, test_data) =
            (generate_strips(200, 19, class_count, 0), generate_strips(5000, 19, class_count, 1));
        for learner in list_learner_variants() {
            let model = learner.fit(&sample.as_training()).unwrap();
            let all = model.predict(test_data.x.view()).unwrap().logits;
            let single_row =
                validate_model(&model).predict(test_data.x.slice(s![4999.., ..])).unwrap().logits;
            assert_eq!(single_row.row(0), all.row(4999), "{learner:?}");
        }
    }
}

#[test]
fn test_model_is_independent_of_thread_count() {
    let sample = generate_strips(1500, 60, 2, 2);
    let wide = create_learner("mlp", json!({"hidden_layer_sizes": [128, 64], "max_iter": 2}));
    for mut learner in
        [wide, create_learner("svm", json!({})), create_learner("adaboost", json!({}))]
    {
        learner.common_mut().calibrate = false;
        let [one, three] = [1, 3].map(|threads| {
            learner.common_mut().n_jobs = Some(threads);
            learner.fit(&sample.as_training()).unwrap()
        });
        assert!(one == three, "{}", learner.name());
    }
}

#[test]
fn test_zero_weight_class_is_never_predicted() {
    let sample = Sample::create_three_clusters();
    let weights = [1.0, 1.0, 0.0, 0.0, 1.0, 1.0];
    for learner in list_learner_variants() {
        let model =
            learner.fit(&Training { weights: Some(&weights), ..sample.as_training() }).unwrap();
        let prediction = model.predict(sample.x.view()).unwrap();
        assert_eq!([0, 1, 4, 5].map(|row| prediction.codes[row]), [0, 0, 2, 2], "{learner:?}");
        assert_eq!(prediction.probabilities().column(1).sum(), 0.0);
    }
}

#[test]
fn test_two_rows_are_separated() {
    let sample = Sample::new(&[[1.0, 2.0], [99999.0, 99999.0]], &[0, 1]);
    let quadratic = json!({"kernel": "poly", "degree": 2, "scaling": "none", "gamma": 1});
    for learner in list_learner_variants().into_iter().chain([create_learner("svm", quadratic)]) {
        assert_eq!(
            sample.compute_error(&learner.fit(&sample.as_training()).unwrap()),
            0.0,
            "{learner:?}"
        );
    }
}

#[test]
fn test_predictions_are_invariant_to_scale_and_constant_columns() {
    let sample = generate_strips(120, 2, 2, 3);
    let padded = concatenate![Axis(1), sample.x, Array2::from_elem((120, 1), 2024.0)];
    for learner in list_learner_variants() {
        let predicted = |x: Array2<f64>| {
            let transformed = Sample { x, y: sample.y.clone() };
            transformed.predict_codes(&learner.fit(&transformed.as_training()).unwrap())
        };
        let expected = predicted(sample.x.clone());
        for x in [padded.clone(), &sample.x * 1e-12, &sample.x * 1e200] {
            assert_eq!(predicted(x), expected, "{learner:?}");
        }
    }
}

#[test]
fn test_constant_features_predict_the_majority_class() {
    let labels: Vec<i64> = (0..30).map(|row| i64::from(row % 3 > 0)).collect();
    let sample = Sample::new(&[[14.62]; 30], &labels);
    for learner in list_learner_variants() {
        let model = learner.fit(&sample.as_training()).unwrap();
        let prediction = validate_model(&model).predict(sample.x.view()).unwrap();
        assert!(prediction.logits.iter().all(|logit| logit.is_finite()));
        assert_eq!(prediction.codes, [1; 30], "{learner:?}");
    }
}

#[test]
fn test_calibration_handles_rare_and_absent_classes() {
    let mut sample = generate_strips(100, 2, 2, 4);
    let mut labels: Vec<i64> = sample.y.codes.iter().map(|&code| code.into()).collect();
    labels[..2].copy_from_slice(&[2, 3]);
    sample.y = comite::Labels::from_integers(&labels);
    for holdout in [Holdout::Random, Holdout::Groups((0..100).map(|row| row / 10).collect())] {
        for learner in list_learner_variants() {
            let model = learner
                .fit(&Training { holdout: holdout.clone(), ..sample.as_training() })
                .unwrap();
            let probabilities = model.predict(sample.x.view()).unwrap().probabilities();
            assert_eq!(probabilities.ncols(), 4);
            assert!((probabilities.sum() - 100.0).abs() < 1e-9, "{learner:?}");
            assert!(model.summary.held_out_error.unwrap() < 0.45, "{learner:?}");
        }
    }
}

#[test]
fn test_error_estimate_and_threshold_generalize() {
    let generate_linear =
        |rows, seed| Sample::generate(rows, 3, seed, |x, uniform| i64::from(x[0] + 0.5 > uniform));
    let (sample, test_data) = (generate_linear(1000, 5), generate_linear(4000, 6));
    for name in ["perceptron", "mlp", "adaboost", "svm"] {
        let mut params = json!({"threshold": "recall=0.8"});
        if name == "perceptron" {
            params["variant"] = "averaged".into();
        }
        let model = fit(name, params, &sample);
        let estimate = model.summary.held_out_error.unwrap();
        assert!((estimate - test_data.compute_error(&model)).abs() < 0.05, "{name}");
        let pairs = test_data.predict_codes(&model).into_iter().zip(&test_data.y.codes);
        let predicted_on_positives: Vec<u32> =
            pairs.filter_map(|(code, &label)| (label == 1).then_some(code)).collect();
        let recall = f64::from(predicted_on_positives.iter().sum::<u32>())
            / predicted_on_positives.len() as f64;
        assert!((recall - 0.8).abs() < 0.08, "{name}: {recall}");
    }
}

#[test]
fn test_cancellation_fails_and_timeout_returns_a_model() {
    let sample = generate_strips(3000, 4, 2, 7);
    for mut learner in list_learner_variants() {
        let control = Control::default();
        control.cancel();
        assert_eq!(learner.fit_with(&sample.as_training(), &control).err(), Some(Error::Cancelled));
        learner.common_mut().time_limit = Some(1e-9);
        let model = validate_model(&learner.fit(&sample.as_training()).unwrap());
        assert!(
            model.summary.warnings.iter().any(|warning| warning.kind == WarningKind::TimeLimit)
        );
        assert!(model.predict(sample.x.view()).unwrap().logits.iter().all(|z| z.is_finite()));
    }
}

#[test]
fn test_boosting_stops_at_a_perfect_or_chance_level_learner() {
    let rows = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
    for (labels, error, warnings) in [([0, 0, 1, 1], 0.0, 0), ([0, 1, 1, 0], 0.5, 1)] {
        let sample = Sample::new(&rows, &labels);
        let model = validate_model(&fit("adaboost", json!({"calibrate": false}), &sample));
        assert_eq!(model.curve().unwrap().values, [error]);
        assert_eq!((sample.compute_error(&model), model.summary.warnings.len()), (error, warnings));
    }
}

/// Features in {−1, 0, 1}, with labels that are not linearly separable.
fn generate_boards() -> Sample {
    let sample = Sample::generate(60, 9, 8, |x, _| i64::from(x[0] + x[4] + x[8] > 0.0));
    Sample { x: sample.x.mapv(f64::round), y: sample.y }
}

#[test]
fn test_perceptron_matches_reference_implementation() {
    let sample = generate_boards();
    // Divided by the learning rate, so that a score of 0 is exact.
    let (mut scaled_weights, mut errors) = ([5.0; 10], Vec::new());
    for _ in 0..30 {
        let mut mistakes = 0.0;
        for (row, &label) in sample.x.rows().into_iter().zip(&sample.y.codes) {
            let (x, y) = ([row.to_vec(), vec![1.0]].concat(), 2.0 * f64::from(label) - 1.0);
            if y * x.iter().zip(scaled_weights).map(|(x, w)| x * w).sum::<f64>() <= 0.0 {
                scaled_weights.iter_mut().zip(x).for_each(|(w, x)| *w += y * x);
                mistakes += 1.0;
            }
        }
        errors.push(mistakes / 60.0);
    }
    let params = json!({"eta0": 0.2, "initial_weights": 1, "max_iter": 30, "tol": null,
        "shuffle": false, "scaling": "none", "calibrate": false});
    let model = fit("perceptron", params, &sample);
    let Predictor::Perceptron(perceptron) = &model.predictor else { panic!() };
    let (weights, bias) = perceptron.scorer.compute_hyperplanes().remove(0);
    assert_eq!([weights, vec![bias]].concat(), scaled_weights.map(|w| 0.2 * w));
    assert_eq!(model.curve().unwrap().values, errors);
}

#[test]
fn test_mlp_matches_reference_backpropagation() {
    let sample = generate_boards();
    let layers = |rate: f64| {
        let params = json!({"hidden_layer_sizes": 9, "activation": "tanh", "loss": "squared_error",
            "solver": "sgd", "batch_size": 1, "learning_rate_init": rate, "momentum": 0, "alpha": 0,
            "initial_weights": [0, 1], "max_iter": 20, "tol": null, "shuffle": false,
            "scaling": "none", "calibrate": false});
        let Predictor::Mlp(mlp) = fit("mlp", params, &sample).predictor else { panic!() };
        <[Array2<f64>; 2]>::try_from(mlp.scorer.export_weights()).unwrap()
    };
    let [mut first, mut second] = layers(1e-30);
    assert!(first.iter().chain(&second).all(|weight| (0.0..=1.0).contains(weight)));
    let append_bias = |values| concatenate![Axis(1), values, Array2::ones((1, 1))];
    for row in (0..20).flat_map(|_| 0..60) {
        let x = append_bias(sample.x.slice(s![row..=row, ..]).to_owned());
        let hidden = append_bias(x.dot(&first).mapv(f64::tanh));
        let output = hidden.dot(&second)[[0, 0]].tanh();
        let error =
            (output - (2.0 * f64::from(sample.y.codes[row]) - 1.0)) * (1.0 - output * output);
        let errors = &second.t() * error * hidden.mapv(|h| 1.0 - h * h);
        first.scaled_add(-0.01, &x.t().dot(&errors.slice(s![.., ..9])));
        second.scaled_add(-0.01 * error, &hidden.t());
    }
    for (actual, expected) in layers(0.01).iter().zip([first, second]) {
        assert!((actual - expected).iter().all(|difference| difference.abs() < 1e-4));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    /// Checks the Karush-Kuhn-Tucker conditions on the predicted scores.
    #[test]
    fn test_svm_satisfies_kkt_conditions(
        rows in 20..2500usize,
        c in 0.1..20.0,
        kernel in prop::sample::select(vec!["rbf", "poly", "linear"]),
        shrinking: bool,
        seed: u64,
    ) {
        let sample = generate_strips(rows, 4, 2, seed);
        let params = json!({"C": c, "kernel": kernel, "shrinking": shrinking, "calibrate": false});
        let model = fit("svm", params, &sample);
        let Predictor::Svm(svm) = &model.predictor else { panic!() };
        let (solution, mut alphas) = (&svm.scorer.solutions[0], vec![0.0; rows]);
        for (&position, signed) in solution.support_positions.iter().zip(&solution.coefficients) {
            alphas[svm.scorer.support_indices[position as usize]] = signed.abs();
        }
        prop_assert!(solution.coefficients.iter().sum::<f64>().abs() < 1e-8);
        let scores = model.scores(sample.x.view().into(), &Control::default()).unwrap();
        for ((score, &label), alpha) in scores.iter().zip(&sample.y.codes).zip(alphas) {
            let margin = score * (2.0 * f64::from(label) - 1.0);
            prop_assert!(alpha <= c && (alpha == c || margin > 0.99) && (alpha == 0.0 || margin < 1.01));
        }
    }
}

#[test]
fn test_kernel_methods_train_on_a_sample_after_the_deadline() {
    let (sample, test_data) = (generate_strips(20_000, 4, 2, 7), generate_strips(1000, 4, 2, 8));
    for (name, params) in [
        ("svm", json!({"time_limit": 1e-9})),
        ("adaboost", json!({"time_limit": 1e-9, "base": "kernel-perceptron"})),
    ] {
        let model = fit(name, params, &sample);
        let messages: Vec<_> = model.summary.warnings.iter().map(ToString::to_string).collect();
        for expected in [
            "preprocessing alone took longer than time_limit",
            "time_limit allowed training on 1000 of the 20000 rows",
        ] {
            assert!(messages.iter().any(|message| message == expected), "{name}: {messages:?}");
        }
        assert!(test_data.compute_error(&model) < 0.4, "{name}");
    }
}

#[test]
fn test_distant_deadline_does_not_change_the_model() {
    let sample = generate_strips(1100, 3, 3, 7);
    for mut learner in list_learner_variants() {
        learner.common_mut().cv = 2;
        let expected = learner.fit(&sample.as_training()).unwrap().predictor;
        learner.common_mut().time_limit = Some(1e9);
        assert!(learner.fit(&sample.as_training()).unwrap().predictor == expected, "{learner:?}");
    }
}
