//! The effect of each column on a prediction, for any learner.

use std::ops::Range;

use super::model::Model;
use crate::linalg::{Matrix, Row};
use crate::multiclass::softmax;
use crate::preprocessing::Preprocessor;
use crate::typing::Schema;
use crate::{Control, Features, Result, parallel};

/// Perturbed rows are scored in batches of about this many values, which bounds the memory.
const BATCH_VALUES: usize = 1 << 20;
const CHUNK_ROWS: usize = 256;

/// What one column does to one row's prediction.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct FeatureEffect {
    /// An index into the model's features.
    pub column: usize,
    /// The predicted class's probability, minus its probability with the baseline in this column.
    pub effect: f64,
}

/// The preprocessed columns of one input column, and their baseline.
struct Baseline {
    column: usize,
    outputs: Range<usize>,
    /// The only output that may be non-zero.
    output_index: usize,
    value: f32,
    /// The output index and the baseline value of the column's missing-value indicator.
    indicator: Option<(usize, f32)>,
}

impl Model {
    /// For each row, up to `count` columns that move the probability of its predicted class most
    /// when replaced by its baseline: the mean, 0 in a column that is mostly zeros, or the
    /// most frequent category. The greatest comes first, and columns with no effect are left out.
    ///
    /// A row costs a prediction for each of its values that differs from the baseline.
    pub fn explain(
        &self,
        features: Features<'_>,
        count: usize,
        control: &Control,
    ) -> Result<Vec<Vec<FeatureEffect>>> {
        let (row_count, subtask) = (features.row_count(), control.create_subtask(0.0));
        parallel::with_threads(None, || {
            let codes = self.predict_with(features, &subtask)?.codes;
            let baselines = list_baselines(&self.preprocessor);
            let chunks = parallel::try_map((0..row_count).step_by(CHUNK_ROWS), |start| {
                let range = start..row_count.min(start + CHUNK_ROWS);
                let (matrix, _) = self.preprocessor.transform_range(features, range.clone())?;
                let mut effects =
                    self.compute_effects(&matrix, &codes[range], &baselines, &subtask)?;
                for row in &mut effects {
                    row.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
                    row.truncate(count);
                    row.shrink_to_fit();
                }
                control.advance(matrix.row_count() as f64 / row_count as f64);
                Ok(effects)
            })?;
            Ok(chunks.concat())
        })
    }

    /// The name of each feature or, where there are none, its number in the data.
    pub fn list_feature_names(&self) -> Vec<String> {
        let first = match &self.schema {
            Some(Schema { sparse: Some(layout), .. }) => layout.base as usize,
            Some(schema) => return schema.features().map(|field| field.name.clone()).collect(),
            None => 1,
        };
        (first..).take(self.column_count()).map(|number| number.to_string()).collect()
    }

    fn compute_effects(
        &self,
        matrix: &Matrix,
        codes: &[u32],
        baselines: &[Baseline],
        control: &Control,
    ) -> Result<Vec<Vec<FeatureEffect>>> {
        let before = self.compute_probabilities(matrix, codes.iter().copied(), control)?;
        let changes: Vec<(usize, &Baseline)> = (0..matrix.row_count())
            .flat_map(|row| {
                iter_non_baseline(matrix.row(row), baselines).map(move |baseline| (row, baseline))
            })
            .collect();
        let mut effects = vec![Vec::new(); matrix.row_count()];
        for changes in changes.chunks((BATCH_VALUES / matrix.values_per_row().max(16)).max(64)) {
            let mut perturbed = matrix.clone_empty();
            changes.iter().for_each(|&(row, baseline)| {
                baseline.push_perturbed_row(matrix.row(row), &mut perturbed)
            });
            let after = self.compute_probabilities(
                &perturbed,
                changes.iter().map(|&(row, _)| codes[row]),
                control,
            )?;
            for (&(row, baseline), after) in changes.iter().zip(after) {
                let effect = FeatureEffect { column: baseline.column, effect: before[row] - after };
                effects[row].extend((effect.effect != 0.0).then_some(effect));
            }
        }
        Ok(effects)
    }

    /// Each row's probability of the class in `codes`.
    fn compute_probabilities(
        &self,
        matrix: &Matrix,
        codes: impl Iterator<Item = u32>,
        control: &Control,
    ) -> Result<Vec<f64>> {
        let logits = self.predictor.compute_logits(matrix, control)?;
        let probabilities = logits.rows().into_iter().zip(codes).map(|(logits, code)| {
            let mut probabilities = logits.to_vec();
            softmax(&mut probabilities);
            self.present_classes.binary_search(&code).map_or(0.0, |class| probabilities[class])
        });
        Ok(probabilities.collect())
    }
}

fn list_baselines(preprocessor: &Preprocessor) -> Vec<Baseline> {
    let numbers = preprocessor.numeric_columns.iter().map(|column| {
        let output = column.output_index as usize;
        let dense = output < preprocessor.dense_count;
        let value = if dense { column.scaler.transform(f64::NAN) } else { 0.0 };
        // The baseline of a column that holds one value or nothing is the missing value.
        let is_constant = column.scaler.low == column.scaler.high;
        let indicator_value = f32::from(is_constant) * preprocessor.scaling.get_indicator_value();
        Baseline {
            column: column.input_index as usize,
            outputs: output..output + 1,
            output_index: output,
            value,
            indicator: column.indicator_index.map(|index| (index as usize, indicator_value)),
        }
    });
    let categories = preprocessor.categorical_columns.iter().map(|column| {
        let first = column.first_output_index as usize;
        Baseline {
            column: column.input_index as usize,
            outputs: first..first + column.levels.len(),
            output_index: first + column.mode_index as usize,
            value: 1.0,
            indicator: None,
        }
    });
    let mut baselines: Vec<Baseline> = numbers.chain(categories).collect();
    // Zero baselines come last, and are looked up from a row's stored values.
    baselines.sort_by_key(|baseline| (baseline.is_zero(), baseline.outputs.start));
    baselines
}

/// The columns in which a row differs from the baseline. The cost does not grow with the sparse column count.
fn iter_non_baseline<'a>(
    row: Row<'a>,
    baselines: &'a [Baseline],
) -> impl Iterator<Item = &'a Baseline> {
    let (others, zeros) =
        baselines.split_at(baselines.partition_point(|baseline| !baseline.is_zero()));
    let get_value = move |output: usize| match output.checked_sub(row.dense.len()) {
        None => row.dense[output],
        Some(target) => {
            let position = row.sparse.binary_search_by_key(&target, |&(column, _)| column as usize);
            position.map_or(0.0, |index| {
                let (_, value) = row.sparse[index];
                value
            })
        }
    };
    let non_zero =
        row.iter_values().filter(|&(_, value)| value != 0.0).filter_map(move |(output, _)| {
            Some(
                &zeros
                    [zeros.binary_search_by_key(&output, |baseline| baseline.output_index).ok()?],
            )
        });
    others
        .iter()
        .filter(move |baseline| {
            baseline.iter_values().any(|(output, value)| get_value(output) != value)
        })
        .chain(non_zero)
}

impl Baseline {
    /// Whether a row differs from the baseline only if it stores a value at `output_index`.
    fn is_zero(&self) -> bool {
        self.value == 0.0 && self.indicator.is_none()
    }

    fn iter_values(&self) -> impl Iterator<Item = (usize, f32)> {
        std::iter::once((self.output_index, self.value)).chain(self.indicator)
    }

    /// Adds `row` to `perturbed`, with this column at its baseline.
    fn push_perturbed_row(&self, row: Row<'_>, perturbed: &mut Matrix) {
        let (mut dense, offset) = (row.dense.to_vec(), row.dense.len());
        let mut sparse = row.sparse.to_vec();
        dense[self.outputs.start.min(offset)..self.outputs.end.min(offset)].fill(0.0);
        sparse.retain(|&(column, _)| !self.outputs.contains(&(offset + column as usize)));
        for (output, value) in self.iter_values() {
            if output < offset {
                dense[output] = value;
                continue;
            }
            let column = (output - offset) as u32;
            sparse.retain(|&(other, _)| other != column);
            let position = sparse.partition_point(|&(other, _)| other < column);
            sparse.splice(position..position, (value != 0.0).then_some((column, value)));
        }
        let unstored = row.squared_norm - Row::new(row.dense, row.sparse).squared_norm;
        let replaced = Row::new(&dense, &sparse);
        perturbed.push_row(Row { squared_norm: replaced.squared_norm + unstored, ..replaced });
    }
}
