//! Invariants of the committee.

use comite::{Control, Training, WarningKind, parallel};
use ndarray::s;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::samples::{CommitteeAccess, Sample, create_learner};

const KERNELS: [&str; 4] = ["rbf", "laplace", "poly", "linear"];

/// Parameters that disable the search, extended by `overrides`.
fn create_fixed_params(kernel: &str, overrides: Value) -> Value {
    let mut params =
        json!({"kernel": kernel, "gamma": "scale", "softness": 0.3, "scaling": "standard"});
    params.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    params
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: proptest::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn test_members_satisfy_min_distance(seed: u64, kernel in 0..4usize, min_distance in proptest::option::of(0.0..0.8f64)) {
        let model = Sample::generate_rings(120, 3, 0.1, seed).fit(create_fixed_params(KERNELS[kernel], json!({"min_distance": min_distance})));
        let committees = &model.get_committee().partitions[0].components[0].committees;
        for committee in committees {
            prop_assert!(min_distance.map_or(committee.n_members == 10, |min_distance| (committee.min_distance - min_distance).abs() < 1e-6));
            for (index, &distance) in committee.distances.iter().enumerate() {
                prop_assert!(index % (committee.n_members + 1) == 0 || f64::from(distance) >= committee.min_distance);
            }
        }
        let warned = model.summary.warnings.iter().any(|warning| warning.kind == WarningKind::Parameter);
        prop_assert_eq!(warned, committees.iter().any(|committee| committee.n_members < 10));
    }

    #[test]
    fn test_mean_and_vote_combine_member_scores(seed: u64, kernel in 0..4usize) {
        let data = Sample::generate_rings(100, 2, 0.1, seed);
        let [mean, vote] = ["mean", "vote"].map(|combine| data.fit(create_fixed_params(KERNELS[kernel], json!({"combine": combine, "calibrate": false}))));
        // A voting model stores the same members individually.
        let partition = &vote.get_committee().partitions[0];
        let (component, rows) = (&partition.components[0], vote.preprocessor.transform(data.x.view().into()).unwrap());
        let product = comite::kernel::KernelProduct { kernel: &component.hyperparameters.kernel, source: &partition.support_vectors, expansion: &component.expansion };
        let mut sums = [[0.0; 10]; 64];
        comite::kernel::compute_kernel_products(&[product], &rows, &(0..64).collect::<Vec<_>>(), &mut sums, &comite::Control::default(), |block, sums| {
            sums.iter_mut().enumerate().for_each(|(row, sums)| *sums = std::array::from_fn(|output| block.get_output(output)[row]));
        }).unwrap();
        let [mean, vote] = [mean, vote.clone()].map(|model| model.predict(data.x.view()).unwrap().decision_function());
        for row in 0..64 {
            let scores = || sums[row].iter().zip(&component.committees[0].voters).map(|(sum, voter)| f64::from(sum + voter.bias));
            prop_assert!((mean[[row, 0]] / 2.0 - scores().sum::<f64>() / 10.0).abs() < 1e-3);
            prop_assert!((vote[[row, 0]] / 2.0 - scores().map(f64::signum).sum::<f64>() / 10.0).abs() < 2e-3);
        }
    }

    #[test]
    fn test_zero_softness_has_no_training_error(seed: u64, combine in prop::sample::select(&["mean", "vote", "weighted-vote"])) {
        let data = Sample::generate_rings(80, 2, 0.1, seed);
        let model = data.fit(create_fixed_params("laplace", json!({"softness": 0, "gamma": 10, "calibrate": false, "combine": combine})));
        prop_assert_eq!((data.compute_error(&model), model.summary.warnings.len()), (0.0, 0));
    }
}

#[test]
fn test_model_is_independent_of_thread_count() {
    let data = Sample::generate_rings(7000, 2, 0.1, 0);
    for cell_size in [json!(null), json!(1500)] {
        let [one, two, five] =
            [1, 2, 5].map(|threads| data.fit(json!({"n_jobs": threads, "cell_size": cell_size})));
        assert!(one == two && one == five);
        one.validate().unwrap();
    }
}

#[test]
fn test_logits_are_independent_of_batch() {
    let mut test_data = Sample::generate(5000, 30, 1, |x, _| (1.5 + x[0] + 0.5 * x[1]) as i64);
    test_data.x.slice_mut(s![.., 2..]).mapv_inplace(|x| if x > 0.8 { x } else { 0.0 });
    let data = test_data.select_rows(&(0..400).collect::<Vec<_>>());
    for (kernel, combine) in KERNELS.into_iter().zip(["mean", "vote", "mean", "weighted-vote"]) {
        let model =
            data.fit(create_fixed_params(kernel, json!({"combine": combine, "cell_size": 200})));
        let all = model.predict(test_data.x.view()).unwrap().logits;
        assert_eq!(
            parallel::with_threads(Some(1), || model.predict(test_data.x.view())).unwrap().logits,
            all
        );
        for batch in [&[4999][..], &[4999, 4999], &[4999; 17]] {
            let logits = model.predict(test_data.select_rows(batch).x.view()).unwrap().logits;
            assert!(logits.rows().into_iter().all(|row| row == all.row(4999)), "{kernel}");
        }
    }
}

#[test]
fn test_suggested_min_distance_is_feasible() {
    let data = Sample::generate_rings(200, 2, 0.1, 0);
    let warning = data
        .fit(create_fixed_params("rbf", json!({"min_distance": 1.5})))
        .summary
        .warnings
        .remove(0)
        .message;
    let suggested: f64 = warning
        .rsplit("min_distance=")
        .next()
        .unwrap()
        .split([' ', ',', ';', ')'])
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        data.fit(create_fixed_params("rbf", json!({"min_distance": suggested}))).summary.warnings,
        []
    );
}

#[test]
fn test_best_params_reproduce_the_model() {
    let data = Sample::generate_rings(300, 3, 0.1, 0);
    let searched = data.fit(json!({}));
    assert_eq!(data.fit(searched.summary.best_params.clone().into()).predictor, searched.predictor);
}

#[test]
fn test_search_preserves_specified_params() {
    let best_params = Sample::generate_rings(200, 2, 0.1, 0)
        .fit(json!({"gamma": 0.7, "softness": 0.25}))
        .summary
        .best_params;
    assert_eq!(
        ["gamma", "softness", "margin", "scaling"].map(|key| &best_params[key]),
        [&json!(0.7), &json!(0.25), &json!(0.0), &json!("none")]
    );
}

#[test]
fn test_zero_weight_equals_row_removal() {
    let data = Sample::generate_rings(200, 2, 0.1, 0);
    let weights: Vec<f64> = (0..200).map(|row| f64::from(row < 150) * 7.0).collect();
    let weighted = create_learner(json!({}))
        .fit(&Training { weights: Some(&weights), ..data.as_training() })
        .unwrap();
    assert_eq!(
        weighted.predictor,
        data.select_rows(&(0..150).collect::<Vec<_>>()).fit(json!({})).predictor
    );
}

#[test]
fn test_hyperplane_in_input_units_matches_decision_function() {
    let mut data = Sample::generate(200, 3, 0, |x, _| i64::from(x[0] > x[1]));
    data.x.column_mut(0).mapv_inplace(|x| 100.0 * x + 500.0);
    let model = data.fit(json!({"kernel": "linear"}));
    let (weights, bias) = &model.get_committee().compute_hyperplanes().unwrap()[0];
    let (weights, bias) = model.preprocessor.convert_to_input_units(weights, *bias).unwrap();
    let differences = data.x.dot(&ndarray::arr1(&weights)) + bias
        - model.predict(data.x.view()).unwrap().decision_function().column(0);
    assert!(differences.iter().all(|difference| difference.abs() < 1e-3));
}

#[test]
fn test_progress_ends_near_one() {
    for (rows, params) in [
        (300, json!({})),
        (6000, json!({})),
        (6000, create_fixed_params("rbf", json!({"cell_size": 1000}))),
    ] {
        let control = Control::default();
        create_learner(params)
            .fit_with(&Sample::generate_rings(rows, 3, 0.1, 0).as_training(), &control)
            .unwrap();
        assert!(control.get_progress() > 0.9, "{rows}: {}", control.get_progress());
    }
}
