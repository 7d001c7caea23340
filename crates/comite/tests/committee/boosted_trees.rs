//! Gradient-boosted trees.

use comite::estimator::Predictor;
use comite::learners::boosted_trees::BoostedTreesModel;
use comite::{
    Categories, Column, Features, Labels, Model, SparseRows, Table, Training, Values, random,
};
use ndarray::Array2;
use rand::RngExt;
use serde_json::{Value, json};

use crate::learners::create_learner;
use crate::samples::Sample;

fn fit_trees(params: Value, training: &Training<'_>) -> Model {
    let model = create_learner("boosted-trees", params).fit(training).unwrap();
    model.validate().unwrap();
    model
}

fn get_trees(model: &Model) -> &BoostedTreesModel {
    let Predictor::BoostedTrees(calibrated) = &model.predictor else { panic!("not boosted trees") };
    &calibrated.scorer
}

fn compute_log_loss<'a>(model: &Model, features: impl Into<Features<'a>>, y: &Labels) -> f64 {
    let probabilities = model.predict(features.into()).unwrap().probabilities();
    let rows = y.codes.iter().enumerate();
    let total: f64 = rows.map(|(row, &code)| -probabilities[[row, code as usize]].ln()).sum();
    total / y.codes.len() as f64
}

/// The columns of `x`, then a categorical column.
fn create_table(x: &Array2<f64>, codes: Vec<u32>) -> Table {
    let levels = (0..=*codes.iter().max().unwrap()).map(|level| format!("level {level}")).collect();
    let numbers = x.columns().into_iter().map(|column| Values::Numbers(column.to_vec()));
    let values = numbers.chain([Values::Categories(Categories { levels, codes })]);
    let columns = values.enumerate().map(|(i, values)| Column { name: format!("x{i}"), values });
    Table::new(x.nrows(), columns.collect()).unwrap()
}

fn generate_codes(row_count: usize, level_count: u32, seed: u64) -> Vec<u32> {
    let mut generator = random::create_generator(seed);
    (0..row_count).map(|_| generator.random_range(0..level_count)).collect()
}

/// Mostly zeros, with some missing values. The label depends on the first eight columns.
fn generate_sparse(row_count: usize, column_count: usize, class_count: i64, seed: u64) -> Sample {
    let sparsify = |value: f64| match value.abs() {
        ..0.004 => f64::NAN,
        ..0.04 => value,
        _ => 0.0,
    };
    let mut sample = Sample::generate(row_count, column_count, seed, |x, uniform| {
        let is_active = |&value: &f64| sparsify(value).is_nan() || sparsify(value) > 0.0;
        let column = x[..8].iter().position(is_active).map_or(0, |column| column as i64 | 1);
        (column + i64::from(uniform < 0.02)) % class_count
    });
    sample.x.mapv_inplace(sparsify);
    sample
}

#[test]
fn test_predictions_reproduce_the_training_loss() {
    for (seed, class_count) in (0..).zip([2, 3, 6, 12]) {
        let mut dense = Sample::generate_rings(700, class_count, 0.1, seed);
        dense.x.mapv_inplace(|value| if (0.2..0.4).contains(&value) { f64::NAN } else { value });
        for sample in [dense, generate_sparse(700, 40, class_count, seed)] {
            let table = create_table(&sample.x, generate_codes(700, 5, seed));
            let params = json!({
                "n_estimators": 30, "early_stopping": false, "calibrate": false,
                "min_samples_leaf": 1,
            });
            let model = fit_trees(params, &Training::new(&table, &sample.y));
            let losses = model.curve().unwrap().values;
            let actual = compute_log_loss(&model, &table, &sample.y);
            assert!((actual - losses[29]).abs() < 1e-5, "{class_count} classes: {actual}");
            assert!(losses[29] < 0.9 * losses[0], "{class_count} classes: {losses:?}");
        }
    }
}

#[test]
fn test_rings_are_learned_with_few_and_many_classes() {
    for (class_count, max_error) in [(2, 0.04), (3, 0.07), (12, 0.3)] {
        let [sample, test_data] =
            [0, 1].map(|seed| Sample::generate_rings(2000, class_count, 0.0, seed));
        let error = test_data.compute_error(&fit_trees(json!({}), &sample.as_training()));
        assert!(error < max_error, "{class_count} classes: {error}");
    }
}

#[test]
fn test_model_is_independent_of_thread_count() {
    // Enough rows and columns for several chunks of scores and for parallel histograms.
    for class_count in [2, 9] {
        let sample = Sample::generate(20_000, 24, 0, |x, uniform| {
            ((x[0] * x[1] + uniform + 1.0) * 3.0) as i64 % class_count
        });
        let table = create_table(&sample.x, generate_codes(20_000, 40, 1));
        let [one, three] = [1, 3].map(|thread_count| {
            let params = json!({"n_estimators": 10, "max_features": 1, "n_jobs": thread_count});
            fit_trees(params, &Training::new(&table, &sample.y))
        });
        assert!(one == three, "{class_count} classes");
    }
}

#[test]
fn test_wide_sparse_input_equals_dense_and_finds_the_relevant_columns() {
    for seed in 0..2 {
        let sample = generate_sparse(1500, 400, 2, seed);
        let mut sparse = SparseRows::new(400);
        for row in sample.x.rows() {
            let entries = (0..).zip(row.to_vec()).filter(|&(_, value)| value != 0.0);
            sparse.push_row(&mut Vec::from_iter(entries)).unwrap();
        }
        let model = fit_trees(json!({}), &Training::new(&sparse, &sample.y));
        assert!(model.predictor == fit_trees(json!({}), &sample.as_training()).predictor);
        let error = generate_sparse(1500, 400, 2, seed + 10).compute_error(&model);
        assert!(error < 0.06, "{error}");
        let importances = get_trees(&model).compute_importances(&model.preprocessor);
        assert!(importances[..8].iter().sum::<f64>() > 0.6, "{:?}", &importances[..8]);
    }
}

#[test]
fn test_weights_determine_the_probabilities() {
    let sample = Sample::generate(3000, 1, 0, |_, uniform| i64::from(uniform < 0.5));
    let rows = sample.x.iter().zip(&sample.y.codes);
    let weights: Vec<f64> =
        rows.map(|(&x, &code)| if (x > 0.0) == (code == 1) { 4.0 } else { 1.0 }).collect();
    let model = fit_trees(json!({}), &Training { weights: Some(&weights), ..sample.as_training() });
    let probabilities = model.predict(sample.x.view()).unwrap().probabilities();
    let rows = sample.x.iter().enumerate();
    let total: f64 = rows.map(|(row, &x)| probabilities[[row, usize::from(x > 0.0)]]).sum();
    assert!((total / 3000.0 - 0.8).abs() < 0.03, "{total}");
}

#[test]
fn test_missing_values_are_separated_from_the_imputed_mean() {
    let x = [[-1.0], [0.0], [1.0], [f64::NAN]].repeat(30);
    for labels in [[0, 0, 0, 1], [1, 0, 0, 1], [0, 0, 1, 1], [0, 1, 0, 0]] {
        let sample = Sample::new(&x, &labels.repeat(30));
        let params = json!({"early_stopping": false, "calibrate": false});
        assert_eq!(sample.compute_error(&fit_trees(params, &sample.as_training())), 0.0);
    }
}

#[test]
fn test_many_valued_category_is_learned() {
    let generate = |seed, level_count| {
        let codes = generate_codes(3000, level_count, seed);
        let labels: Vec<i64> = codes.iter().map(|&code| i64::from(code % 3 == 0)).collect();
        // Without a noise column, the rows of a level would be duplicates and share a fold.
        let noise = Sample::generate(3000, 1, seed + 10, |_, _| 0).x;
        (create_table(&noise, codes), Labels::from_integers(&labels))
    };
    let ((table, labels), (test_table, test_labels)) = (generate(0, 300), generate(1, 300));
    let model = fit_trees(json!({}), &Training::new(&table, &labels));
    assert!(compute_log_loss(&model, &test_table, &test_labels) < 0.05);
    let (unknown_table, unknown_labels) = generate(2, 600);
    assert!(compute_log_loss(&model, &unknown_table, &unknown_labels).is_finite());
}

#[test]
fn test_random_labels_stay_at_chance() {
    let generate = |seed| {
        let sample = Sample::generate(400, 150, seed, |_, uniform| i64::from(uniform < 0.5));
        (create_table(&sample.x, generate_codes(400, 150, seed + 100)), sample.y)
    };
    let (test_table, test_labels) = generate(99);
    let (mut mean_estimate, mut mean_loss) = (0.0, 0.0);
    for seed in 0..10 {
        let (table, labels) = generate(seed);
        let model = fit_trees(json!({}), &Training::new(&table, &labels));
        mean_estimate += model.summary.held_out_error.unwrap() / 10.0;
        mean_loss += compute_log_loss(&model, &test_table, &test_labels) / 10.0;
    }
    assert!((mean_estimate - 0.5).abs() < 0.03, "{mean_estimate}");
    assert!((mean_loss - 2f64.ln()).abs() < 0.015, "{mean_loss}");
}

#[test]
fn test_best_params_reproduce_the_trees() {
    let sample = Sample::generate_rings(500, 3, 0.2, 0);
    let table = create_table(&sample.x, generate_codes(500, 20, 1));
    let training = Training::new(&table, &sample.y);
    let searched = fit_trees(json!({}), &training);
    let mut params = Value::from(searched.summary.best_params.clone());
    assert_eq!(params["n_estimators"], get_trees(&searched).trees.len());
    for calibrate in [true, false] {
        params["calibrate"] = calibrate.into();
        assert!(get_trees(&fit_trees(params.clone(), &training)) == get_trees(&searched));
    }
}

#[test]
fn test_tree_size_parameters_are_obeyed() {
    let sample = Sample::generate_rings(3000, 2, 0.3, 0);
    let count_max_leaves = |max_leaf_nodes: usize, min_samples_leaf: usize| {
        let params = json!({
            "n_estimators": 5, "early_stopping": false, "calibrate": false,
            "max_leaf_nodes": max_leaf_nodes, "min_samples_leaf": min_samples_leaf,
        });
        let model = fit_trees(params, &sample.as_training());
        get_trees(&model).trees.iter().map(|tree| tree.splits.len() + 1).max().unwrap()
    };
    assert_eq!([2, 7, 256].map(|count| count_max_leaves(count, 1)), [2, 7, 256]);
    assert!((2..=6).contains(&count_max_leaves(256, 500)));
}

#[test]
fn test_validation_rejects_out_of_range_indices() {
    let model = fit_trees(json!({}), &Sample::generate_rings(200, 2, 0.0, 0).as_training());
    let corruptions: [fn(&mut BoostedTreesModel); 4] = [
        |trees| trees.columns[1].output_index = 2,
        |trees| trees.trees[0].splits[0].feature_index = 2,
        |trees| trees.trees[0].splits[0].leaf_index = 1,
        |trees| trees.trees[0].leaf_values.truncate(1),
    ];
    for corrupt in corruptions {
        let mut trees = get_trees(&model).clone();
        corrupt(&mut trees);
        assert!(trees.validate(&model.preprocessor.create_empty_matrix(), 2).is_err());
    }
}
