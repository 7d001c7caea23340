//! Permutation feature importance.

use std::ops::Range;

use ndarray::s;

use super::subset::OwnedTraining;
use crate::data::{Column, OwnedFeatures, SparseRows, Table};
use crate::estimator::Model;
use crate::metrics::Metric;
use crate::{Control, Result, random};

/// The increase in loss when a block of columns is permuted across rows.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Importance {
    /// The increase in error rate.
    pub error: f64,
    /// The increase in log loss.
    pub log_loss: f64,
}

/// Computes the importance of each block of columns on `data`, which should be held out.
pub fn compute_permutation_importance(
    model: &Model,
    data: &OwnedTraining,
    blocks: &[Range<usize>],
    seed: u64,
    control: &Control,
) -> Result<Vec<Importance>> {
    let control = control.create_subtask(1.0 / (blocks.len() + 1) as f64);
    let compute_losses = |features: &OwnedFeatures| {
        let prediction = model.predict_with(features.view(), &control)?;
        let predictions = data.score_prediction(model, &prediction);
        Ok([Metric::Error, Metric::LogLoss]
            .map(|metric| predictions.compute_metric(metric).unwrap_or(0.0)))
    };
    let [error, log_loss] = compute_losses(&data.features)?;
    let permutation = random::shuffle_items(0..data.labels.codes.len(), seed);
    let compute_importance = |block: &Range<usize>| {
        let [permuted_error, permuted_log_loss] =
            compute_losses(&permute_columns(&data.features, &permutation, block)?)?;
        Ok(Importance { error: permuted_error - error, log_loss: permuted_log_loss - log_loss })
    };
    blocks.iter().map(compute_importance).collect()
}

/// Copies `features` with the rows of the columns in `block` reordered by `permutation`.
fn permute_columns(
    features: &OwnedFeatures,
    permutation: &[usize],
    block: &Range<usize>,
) -> Result<OwnedFeatures> {
    fn permute_dense<T: Clone>(
        array: &ndarray::Array2<T>,
        permutation: &[usize],
        block: Range<usize>,
    ) -> ndarray::Array2<T> {
        let (mut copy, block) = (array.clone(), s![.., block]);
        copy.slice_mut(block).assign(&array.slice(block).select(ndarray::Axis(0), permutation));
        copy
    }
    Ok(match features {
        OwnedFeatures::F32(array) => {
            OwnedFeatures::F32(permute_dense(array, permutation, block.clone()))
        }
        OwnedFeatures::F64(array) => {
            OwnedFeatures::F64(permute_dense(array, permutation, block.clone()))
        }
        OwnedFeatures::Table(table) => {
            let mut columns = table.columns().to_vec();
            for Column { values, .. } in &mut columns[block.clone()] {
                *values = values.select_rows(permutation);
            }
            OwnedFeatures::Table(Table::new(table.rows(), columns)?)
        }
        OwnedFeatures::Sparse(sparse) => {
            let is_in_block = |&(column, _): &(u32, f64)| block.contains(&(column as usize));
            let mut copy = SparseRows::new(sparse.column_count());
            for (row, &source_row) in permutation.iter().enumerate() {
                let unchanged = sparse.row(row).filter(|entry| !is_in_block(entry));
                copy.push_row(
                    &mut unchanged
                        .chain(sparse.row(source_row).filter(is_in_block))
                        .collect::<Vec<_>>(),
                )?;
            }
            OwnedFeatures::Sparse(copy)
        }
    })
}
