//! Assembles trained committees into a partition model with shared support vectors.

use super::model::{KernelCommittees, PartitionModel};
use super::pair::TrainedCommittee;
use super::params::{Combine, Hyperparameters};
use crate::kernel::{Kernel, SupportVectorBuilder};
use crate::linalg::Matrix;

/// `committees` has every class pair's committee for each set of hyperparameters. The caller sets
/// the partition's classes.
pub(crate) fn assemble_partition(
    hyperparameters: &[Hyperparameters],
    combine: Combine,
    matrix: &Matrix,
    committees: Vec<Vec<&TrainedCommittee>>,
) -> PartitionModel {
    let mut builder = SupportVectorBuilder::new(matrix);
    let mut is_support = vec![false; matrix.row_count()];
    let components = hyperparameters.iter().zip(committees).map(|(&hyperparameters, pairs)| {
        let outputs: Vec<&[(u32, f32)]> =
            pairs.iter().flat_map(|pair| &pair.terms).map(Vec::as_slice).collect();
        outputs.iter().copied().flatten().for_each(|&(row, _)| is_support[row as usize] = true);
        let expansion = match hyperparameters.kernel {
            Kernel::Linear => builder.add_linear_expansion(&outputs),
            _ => builder.add_expansion(&outputs),
        };
        let committees = pairs.iter().map(|pair| pair.committee.clone()).collect();
        KernelCommittees { hyperparameters, combine, expansion, committees }
    });
    let components = components.collect();
    PartitionModel {
        classes: Vec::new(),
        absent_logit: 0.0,
        support_vectors: builder.build(),
        support_indices: (0..matrix.row_count()).filter(|&row| is_support[row]).collect(),
        components,
        inverse_temperature: 1.0,
    }
}
