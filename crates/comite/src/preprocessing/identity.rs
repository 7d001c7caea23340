//! Preprocessors that pass columns through unchanged.

use super::numeric::NumericColumn;
use super::preprocessor::Preprocessor;
use super::scaler::{Scaler, Scaling};

fn create_identity_column(input_index: usize, output_index: usize) -> NumericColumn {
    let scaler = Scaler {
        low: f64::MIN,
        high: f64::MAX,
        warp: None,
        shift: 0.0,
        factor: 1.0,
        rank: None,
        imputation_value: 0.0,
    };
    NumericColumn {
        input_index: input_index as u32,
        output_index: output_index as u32,
        scaler,
        indicator_index: None,
    }
}

/// Creates a preprocessor that leaves every column unchanged.
pub(crate) fn create_identity_preprocessor(column_count: usize) -> Preprocessor {
    Preprocessor {
        scaling: Scaling::None,
        input_count: column_count,
        dense_count: column_count,
        sparse_count: 0,
        numeric_columns: (0..column_count)
            .map(|column| create_identity_column(column, column))
            .collect(),
        categorical_columns: Vec::new(),
    }
}

/// Adds sparse outputs for unscaled columns that were all zero in the first batch, as most token
/// counts in a text stream are.
pub(crate) fn add_unseen_columns(mut preprocessor: Preprocessor) -> Preprocessor {
    if preprocessor.scaling != Scaling::None {
        return preprocessor;
    }
    let mut has_output = vec![false; preprocessor.input_count];
    let numeric = preprocessor.numeric_columns.iter().map(|column| column.input_index);
    let categorical = preprocessor.categorical_columns.iter().map(|column| column.input_index);
    numeric.chain(categorical).for_each(|index| has_output[index as usize] = true);
    for index in (0..preprocessor.input_count).filter(|&index| !has_output[index]) {
        let output_index = preprocessor.dense_count + preprocessor.sparse_count;
        preprocessor.numeric_columns.push(create_identity_column(index, output_index));
        preprocessor.sparse_count += 1;
    }
    preprocessor.numeric_columns.sort_by_key(|column| column.input_index);
    preprocessor
}
