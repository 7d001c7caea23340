//! Cross-fitted target encoding: a category is replaced by its smoothed class frequencies.

use std::cmp::Reverse;

use ndarray::{Array2, ArrayView1, Axis};

use super::training_set::TrainingSet;
use crate::preprocessing::CategoricalColumn;

/// The weight of the prior in a level's class frequencies, in rows.
const PRIOR_WEIGHT: f64 = 10.0;
/// Only the most frequent classes are encoded, which bounds the number of outputs.
const MAX_OUTPUT_COUNT: usize = 8;

/// The target encoding of one categorical column, fitted on a subset of the training rows.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TargetEncoder {
    /// A row for each level, then the prior for an unknown level. With two classes the one column
    /// is the frequency of the second; otherwise each of the most frequent classes has a column.
    pub table: Array2<f32>,
    /// The encoding of every training row: from the other inner folds of the subset for a row of
    /// the subset, and from `table` for any other row.
    pub row_values: Array2<f32>,
}

impl TargetEncoder {
    /// The number of columns of `table`.
    pub fn count_outputs(class_count: usize) -> usize {
        crate::multiclass::count_class_outputs(class_count).min(MAX_OUTPUT_COUNT)
    }

    /// Reads the labels of `row_indices` only.
    pub fn fit(
        column: &CategoricalColumn,
        training_set: &TrainingSet,
        row_indices: &[u32],
    ) -> Self {
        let TrainingSet { matrix, labels, weights, folds, .. } = training_set;
        let level_count = column.levels.len();
        let levels: Vec<usize> = (0..training_set.row_count())
            .map(|row| matrix.row(row).find_level(column.first_output_index, level_count))
            .collect();
        let classes = select_classes(training_set, row_indices);
        // The last column is the weight of all classes.
        let sum_weights = |rows: &[u32]| {
            let mut sums = Array2::<f64>::zeros((level_count + 1, classes.len() + 1));
            for row in rows.iter().map(|&row| row as usize) {
                let weight = f64::from(weights[row]);
                sums[[levels[row], classes.len()]] += weight;
                if let Some(output) = classes.iter().position(|&class| class == labels[row]) {
                    sums[[levels[row], output]] += weight;
                }
            }
            sums
        };
        let total_sums = sum_weights(row_indices);
        let table = compute_frequencies(&total_sums);
        let shape = (levels.len(), classes.len());
        let mut row_values =
            Array2::from_shape_fn(shape, |(row, output)| table[[levels[row], output]]);

        let get_inner_fold = |&row: &u32| folds.get_inner_fold(row as usize);
        let mut sorted_rows = row_indices.to_vec();
        sorted_rows.sort_by_key(get_inner_fold);
        for rows in sorted_rows.chunk_by(|a, b| get_inner_fold(a) == get_inner_fold(b)) {
            let fold_table = compute_frequencies(&(&total_sums - sum_weights(rows)));
            for row in rows.iter().map(|&row| row as usize) {
                for output in 0..classes.len() {
                    row_values[[row, output]] = fold_table[[levels[row], output]];
                }
            }
        }
        Self { table, row_values }
    }

    /// For each output, its column of `table` and its column of `row_values`.
    pub fn iter_outputs(&self) -> impl Iterator<Item = (ArrayView1<'_, f32>, ArrayView1<'_, f32>)> {
        self.table.columns().into_iter().zip(self.row_values.columns())
    }
}

fn select_classes(training_set: &TrainingSet, row_indices: &[u32]) -> Vec<u32> {
    if training_set.class_count == 2 {
        return vec![1];
    }
    let mut class_sizes = vec![0usize; training_set.class_count];
    row_indices
        .iter()
        .for_each(|&row| class_sizes[training_set.labels[row as usize] as usize] += 1);
    let mut classes: Vec<u32> = (0..training_set.class_count as u32).collect();
    classes.sort_by_key(|&class| Reverse(class_sizes[class as usize]));
    classes.truncate(MAX_OUTPUT_COUNT);
    classes.sort_unstable();
    classes
}

/// Converts each level's class weights to frequencies that are shrunk towards the prior.
fn compute_frequencies(sums: &Array2<f64>) -> Array2<f32> {
    let (unknown_level, output_count) = (sums.nrows() - 1, sums.ncols() - 1);
    let totals = sums.sum_axis(Axis(0));
    let priors = &totals / totals[output_count].max(f64::EPSILON);
    Array2::from_shape_fn((sums.nrows(), output_count), |(level, output)| {
        if level == unknown_level {
            return priors[output] as f32;
        }
        let smoothed_weight = sums[[level, output]] + PRIOR_WEIGHT * priors[output];
        (smoothed_weight / (sums[[level, output_count]] + PRIOR_WEIGHT)) as f32
    })
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::linalg::Matrix;
    use crate::random;

    const LEVEL_COUNT: usize = 4;

    fn fit_encoder(training_set: &TrainingSet, row_indices: &[u32]) -> TargetEncoder {
        let levels = vec![None; LEVEL_COUNT];
        let column =
            CategoricalColumn { input_index: 0, first_output_index: 0, levels, mode_index: 0 };
        TargetEncoder::fit(&column, training_set, row_indices)
    }

    /// Row `i` has level `i % LEVEL_COUNT`.
    fn create_training_set(labels: Vec<u32>, class_count: usize) -> TrainingSet {
        let mut matrix = Matrix::new(0, LEVEL_COUNT);
        for row in 0..labels.len() {
            let mut one_hot = [0.0; LEVEL_COUNT];
            one_hot[row % LEVEL_COUNT] = 1.0;
            matrix.push_vector(&one_hot);
        }
        TrainingSet::from_labels(matrix, labels, class_count)
    }

    #[test]
    fn test_table_holds_smoothed_frequencies_and_the_prior() {
        let training_set = create_training_set([1, 0, 0, 0].repeat(10), 2);
        let table = fit_encoder(&training_set, &training_set.list_row_indices()).table;
        assert_eq!(table.column(0).to_vec(), [0.625, 0.125, 0.125, 0.125, 0.25]);
    }

    #[test]
    fn test_row_value_is_independent_of_its_label() {
        let mut generator = random::create_generator(0);
        let labels: Vec<u32> = (0..60).map(|_| generator.random_range(0..3)).collect();
        let subset: Vec<u32> = (0..45).collect();
        let expected = fit_encoder(&create_training_set(labels.clone(), 3), &subset);
        for row in 0..labels.len() {
            let mut changed = labels.clone();
            changed[row] = (changed[row] + 1) % 3;
            let actual = fit_encoder(&create_training_set(changed, 3), &subset);
            assert_eq!(actual.row_values.row(row), expected.row_values.row(row));
            assert_eq!(actual == expected, row >= subset.len());
        }
    }
}
