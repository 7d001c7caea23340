//! Missing-value indicators and the rank scaling.

use comite::preprocessing::{Preprocessor, Scaling};
use comite::{Control, Learner, random};
use ndarray::{Array2, s};
use rand::RngExt;
use serde_json::json;

use crate::samples::Sample;

fn fit_preprocessor(x: &Array2<f64>, scaling: Scaling) -> Preprocessor {
    Preprocessor::fit(x.view().into(), scaling, true).unwrap()
}

/// The preprocessed rows, with sparse columns expanded.
fn transform_rows(preprocessor: &Preprocessor, x: &Array2<f64>) -> Array2<f64> {
    let matrix = preprocessor.transform(x.view().into()).unwrap();
    let mut rows = Array2::zeros((matrix.row_count(), matrix.column_count()));
    for row in 0..matrix.row_count() {
        assert!(matrix.row(row).sparse.is_sorted_by_key(|&(column, _)| column));
        matrix
            .row(row)
            .iter_values()
            .for_each(|(column, value)| rows[[row, column]] = value.into());
    }
    rows
}

#[test]
fn test_every_learner_learns_a_column_of_one_value_or_blank() {
    for value in [0.0, 1.0] {
        let mut data = Sample::generate(200, 3, 0, |x, _| i64::from(x[0] > 0.0));
        data.x.column_mut(0).mapv_inplace(|x| if x > 0.0 { value } else { f64::NAN });
        for learner in Learner::list_defaults() {
            let model = learner.fit(&data.as_training()).unwrap();
            assert!(data.compute_error(&model) < 0.02, "{}", learner.name());
        }
    }
}

#[test]
fn test_explanation_names_a_column_whose_absence_decides() {
    let mut data = Sample::generate(300, 3, 0, |_, uniform| i64::from(uniform < 0.4));
    let missing_rows: Vec<usize> = (0..300).filter(|&row| data.y.codes[row] == 1).collect();
    missing_rows.iter().for_each(|&row| data.x[[row, 1]] = f64::NAN);
    let effects =
        data.fit(json!({})).explain(data.x.view().into(), 1, &Control::default()).unwrap();
    assert!(
        missing_rows.iter().all(|&row| effects[row][0].column == 1 && effects[row][0].effect > 0.5)
    );
}

#[test]
fn test_indicators_mark_missing_values_and_are_limited_in_number() {
    let mut generator = random::create_generator(0);
    for (column_count, density) in [(4, 1.0), (100, 1.0), (100, 0.1)] {
        let mut x = Array2::from_shape_simple_fn((300, column_count), || {
            let value = f64::from(generator.random_bool(density)) * generator.random::<f64>();
            if generator.random_bool(0.05) { f64::NAN } else { value }
        });
        // Complete rows take the dense path, where it applies.
        x.slice_mut(s![..100, ..]).mapv_inplace(|value| if value.is_nan() { 0.0 } else { value });
        let preprocessor = fit_preprocessor(&x, Scaling::Standard);
        let rows = transform_rows(&preprocessor, &x);
        assert_eq!(rows.ncols(), column_count + column_count.min(32));
        assert_eq!(
            transform_rows(&preprocessor, &x.slice(s![..100, ..]).to_owned()),
            rows.slice(s![..100, ..])
        );
        for column in &preprocessor.numeric_columns {
            let Some(index) = column.indicator_index else { continue };
            let expected = x.column(column.input_index as usize).mapv(f64::is_nan);
            assert_eq!(rows.column(index as usize).mapv(|value| value != 0.0), expected);
        }
    }
}

#[test]
fn test_rank_scaling_averages_standardized_value_and_rank() {
    let x = Array2::from_shape_fn((1000, 1), |(row, _)| (row as f64 / 150.0).exp());
    let standard = transform_rows(&fit_preprocessor(&x, Scaling::Standard), &x);
    let preprocessor = fit_preprocessor(&x, Scaling::Rank);
    for (row, actual) in transform_rows(&preprocessor, &x).iter().enumerate() {
        let rank = (row as f64 - 499.5) / 1000.0 * 12f64.sqrt();
        assert!((actual - rank.midpoint(standard[[row, 0]])).abs() < 0.01, "row {row}");
    }
    assert!(preprocessor.numeric_columns[0].scaler.transform(f64::NAN).abs() < 1e-6);
}

#[test]
fn test_rank_scaling_is_monotone_and_preserves_sparse_zeros() {
    let mut generator = random::create_generator(0);
    for scale in [1e-300, 1.0, 1e307] {
        let x = Array2::from_shape_simple_fn((200, 60), || {
            f64::from(generator.random_bool(0.1)) * generator.random_range(-9.0..9.0) * scale
        });
        let preprocessor = fit_preprocessor(&x, Scaling::Rank);
        assert_eq!(preprocessor.sparse_count, 60);
        for column in &preprocessor.numeric_columns {
            let outputs: Vec<f32> =
                (-12..=12).map(|step| column.scaler.transform(f64::from(step) * scale)).collect();
            assert!(outputs.is_sorted() && outputs[12] == 0.0 && outputs[0] < outputs[24]);
        }
    }
}
