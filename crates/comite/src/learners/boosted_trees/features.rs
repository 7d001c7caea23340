//! The binned features that trees are trained on.

use std::cmp::Reverse;

use super::binning::{
    MAX_VALUE_BIN_COUNT, MISSING_BIN, RowBins, compute_thresholds, compute_uniform_thresholds,
    find_bin,
};
use super::config::BOOSTING;
use super::model::{LevelEncoding, TreeColumn};
use crate::linalg::Matrix;
use crate::preprocessing::{CategoricalColumn, NumericColumn, Preprocessor};
use crate::training::{TargetEncoder, TrainingSet};
use crate::{Control, Result, parallel};

/// Adjacent columns share cache lines, so one task reads several.
const COLUMNS_PER_TASK: usize = 16;

pub(super) struct BinnedFeature {
    /// The preprocessor's input column.
    pub input_index: u32,
    pub source: FeatureSource,
    pub bins: RowBins,
}

/// What the bins of a feature mean in the matrix.
pub(super) enum FeatureSource {
    Numeric {
        column: TreeColumn,
        thresholds: Vec<f32>,
    },
    /// Unordered: bin `i + 1` is the level whose one-hot column is `output_indices[i]`.
    Levels {
        output_indices: Vec<u32>,
    },
    Encoded {
        encoding: LevelEncoding,
        thresholds: Vec<f32>,
    },
}

impl BinnedFeature {
    /// The number of bins besides [`MISSING_BIN`].
    pub fn count_value_bins(&self) -> usize {
        match &self.source {
            FeatureSource::Numeric { thresholds, .. }
            | FeatureSource::Encoded { thresholds, .. } => thresholds.len() + 1,
            FeatureSource::Levels { output_indices } => output_indices.len(),
        }
    }

    pub fn is_ordered(&self) -> bool {
        !matches!(self.source, FeatureSource::Levels { .. })
    }
}

/// Bins the features that do not depend on the labels, and so are shared by all folds.
pub(super) fn bin_shared_features(
    preprocessor: &Preprocessor,
    matrix: &Matrix,
    min_leaf_row_count: usize,
    control: &Control,
) -> Result<Vec<BinnedFeature>> {
    let reader = ColumnReader::new(matrix);
    let numeric =
        parallel::try_map(preprocessor.numeric_columns.chunks(COLUMNS_PER_TASK), |chunk| {
            control.check_cancelled()?;
            let bin_column = |column| bin_numeric_column(column, &reader, min_leaf_row_count);
            Ok(chunk.iter().filter_map(bin_column).collect::<Vec<_>>())
        })?;
    let categorical = parallel::map(&preprocessor.categorical_columns, |column| {
        bin_categorical_column(column, matrix)
    });
    Ok(numeric.into_iter().flatten().chain(categorical).collect())
}

/// Bins the target encodings that are fitted on `training_rows`.
pub(super) fn bin_target_encodings(
    preprocessor: &Preprocessor,
    training_set: &TrainingSet,
    training_rows: &[u32],
) -> Vec<BinnedFeature> {
    let columns = preprocessor
        .categorical_columns
        .iter()
        .filter(|column| column.levels.len() > BOOSTING.max_unencoded_level_count);
    let features = parallel::map(columns, |column| {
        let encoder = TargetEncoder::fit(column, training_set, training_rows);
        let outputs = encoder.iter_outputs().map(|(table, row_values)| {
            bin_encoding(column, table.to_vec(), &row_values.to_vec(), training_rows)
        });
        outputs.collect::<Vec<_>>()
    });
    features.into_iter().flatten().collect()
}

/// Returns `None` if the column has too few non-zeros for any split.
fn bin_numeric_column(
    column: &NumericColumn,
    reader: &ColumnReader<'_>,
    min_leaf_row_count: usize,
) -> Option<BinnedFeature> {
    let NumericColumn { input_index, output_index, indicator_index, .. } = *column;
    let column = TreeColumn { output_index, indicator_index };
    let entries = reader.list_entries(column);
    if entries.len() < min_leaf_row_count {
        return None;
    }
    let row_count = reader.matrix.row_count();
    let values = entries.iter().map(|&(_, value)| value);
    let thresholds = compute_thresholds(values, row_count - entries.len(), MAX_VALUE_BIN_COUNT);
    let bins = RowBins::new(&entries, row_count, &thresholds);
    Some(BinnedFeature { input_index, source: FeatureSource::Numeric { column, thresholds }, bins })
}

/// Gives each of the most frequent levels a bin.
fn bin_categorical_column(column: &CategoricalColumn, matrix: &Matrix) -> BinnedFeature {
    let level_count = column.levels.len();
    let levels: Vec<usize> = (0..matrix.row_count())
        .map(|row| matrix.row(row).find_level(column.first_output_index, level_count))
        .collect();
    let mut counts = vec![0usize; level_count + 1];
    levels.iter().for_each(|&level| counts[level] += 1);
    let mut frequent_levels: Vec<usize> = (0..level_count).collect();
    frequent_levels.sort_by_key(|&level| Reverse(counts[level]));
    frequent_levels.truncate(BOOSTING.max_one_hot_level_count);
    let mut level_bins = vec![MISSING_BIN; level_count + 1];
    (1..).zip(&frequent_levels).for_each(|(bin, &level)| level_bins[level] = bin);
    let output_indices =
        frequent_levels.iter().map(|&level| column.first_output_index + level as u32).collect();
    BinnedFeature {
        input_index: column.input_index,
        source: FeatureSource::Levels { output_indices },
        bins: RowBins::Dense(levels.iter().map(|&level| level_bins[level]).collect()),
    }
}

/// `values` has an element for each level, and `row_values` one for each row.
fn bin_encoding(
    column: &CategoricalColumn,
    values: Vec<f32>,
    row_values: &[f32],
    training_rows: &[u32],
) -> BinnedFeature {
    let training_values = training_rows.iter().map(|&row| row_values[row as usize]);
    let thresholds = compute_uniform_thresholds(training_values, BOOSTING.encoding_bin_count);
    let encoding = LevelEncoding { first_output_index: column.first_output_index, values };
    BinnedFeature {
        input_index: column.input_index,
        bins: RowBins::Dense(row_values.iter().map(|&x| find_bin(&thresholds, x)).collect()),
        source: FeatureSource::Encoded { encoding, thresholds },
    }
}

/// Column access to a row-major matrix.
struct ColumnReader<'a> {
    matrix: &'a Matrix,
    /// The (row, value) pairs of each sparse column.
    sparse_columns: Vec<Vec<(u32, f32)>>,
}

impl<'a> ColumnReader<'a> {
    fn new(matrix: &'a Matrix) -> Self {
        let mut sparse_columns = vec![Vec::new(); matrix.sparse_count];
        for row in 0..matrix.row_count() {
            for &(column, value) in matrix.sparse_row(row) {
                sparse_columns[column as usize].push((row as u32, value));
            }
        }
        Self { matrix, sparse_columns }
    }

    /// The (row, value) pairs that are not zero, with NaN for a missing value.
    fn list_entries(&self, column: TreeColumn) -> Vec<(u32, f32)> {
        let mut entries = self.list_non_zeros(column.output_index);
        if let Some(index) = column.indicator_index {
            entries.retain(|&(row, _)| self.matrix.row(row as usize).get_value(index) == 0.0);
            entries.extend(self.list_non_zeros(index).into_iter().map(|(row, _)| (row, f32::NAN)));
        }
        entries
    }

    fn list_non_zeros(&self, output_index: u32) -> Vec<(u32, f32)> {
        let Matrix { dense, dense_count, .. } = self.matrix;
        if let Some(column) = (output_index as usize).checked_sub(*dense_count) {
            return self.sparse_columns[column].clone();
        }
        let values = dense.iter().skip(output_index as usize).step_by(*dense_count).copied();
        (0..).zip(values).filter(|&(_, value)| value != 0.0).collect()
    }
}
