//! Decides whether to partition the rows.

use super::config::PARTITIONING;
use super::layout::PartitionLayout;
use crate::learners::committee::params::CommitteeParams;
use crate::learners::committee::search::compute_sample_order;
use crate::learners::committee::train::{TrainedPartition, TrainingConfig};
use crate::multiclass::softmax;
use crate::training::TrainingSet;
use crate::{Control, Result};

/// The default `cell_size`: large enough that a local committee is as accurate as a global one.
pub(crate) const DEFAULT_PARTITION_SIZE: usize = 10_000;

/// The decision that follows from the row count, the labels and the parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PartitionMode {
    Off,
    On {
        partition_count: usize,
    },
    /// [`is_partitioning_beneficial`] decides.
    Try {
        partition_count: usize,
    },
}

/// `cell_size`, or more if the rows outside the largest class are rare.
pub(super) fn compute_partition_size(labels: &[u32], params: &CommitteeParams) -> usize {
    let size = params.cell_size.unwrap_or(DEFAULT_PARTITION_SIZE) as f64;
    let mut counts = vec![0; labels.iter().max().map_or(0, |&last| last as usize + 1)];
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    let minority_count = labels.len() - counts.into_iter().max().unwrap_or(0);
    let required_count =
        PARTITIONING.min_minority_row_count.min(PARTITIONING.min_minority_fraction * size);
    let required_size = required_count * labels.len() as f64 / minority_count.max(1) as f64;
    required_size.clamp(size, PARTITIONING.max_growth_factor * size) as usize
}

/// `labels` may be those of a sample of the `row_count` rows.
pub(crate) fn select_partition_mode(
    row_count: usize,
    labels: &[u32],
    params: &CommitteeParams,
) -> PartitionMode {
    use crate::kernel::KernelKind::Linear;
    let size = compute_partition_size(labels, params);
    let partition_count = row_count.saturating_add(size / 2).checked_div(size).unwrap_or(0);
    // The linear kernel's cost is already linear, and its users expect one hyperplane.
    let is_linear = !params.kernel.0.is_empty() && params.kernel.all(|kind| kind == Linear);
    match params.cell_size {
        _ if partition_count < 2 => PartitionMode::Off,
        Some(_) => PartitionMode::On { partition_count },
        None if is_linear || row_count < PARTITIONING.min_auto_row_count => PartitionMode::Off,
        None if row_count > PARTITIONING.max_unpartitioned_row_count => {
            PartitionMode::On { partition_count }
        }
        None => PartitionMode::Try { partition_count },
    }
}

/// Whether partitioning saves time without losing accuracy, measured on a sample. The sample's
/// partitions are smaller than the final ones, so the test is conservative.
pub(crate) fn is_partitioning_beneficial(
    data: &TrainingSet,
    config: &TrainingConfig<'_>,
    control: &Control,
) -> Result<bool> {
    let mut sample = compute_sample_order(&data.labels, config.params);
    sample.truncate(PARTITIONING.trial_row_count);
    let sample = data.select_rows(&sample).limit_folds();
    let mut params = CommitteeParams {
        n_members: config.params.n_members.min(PARTITIONING.trial_member_count),
        min_distance: Some(0.0),
        ..config.params.clone()
    };
    params.common.calibrate = true;
    let config = TrainingConfig {
        params: &params,
        hyperparameters: &config.hyperparameters[..1],
        ..*config
    };
    let seed = params.common.random_state;
    let unpartitioned =
        config.train(&sample, seed, &control.create_subtask(0.6))?.retain_first_fold(&sample.folds);
    let support_fraction =
        unpartitioned.model.support_indices.len() as f64 / sample.row_count() as f64;
    if support_fraction * (data.row_count() as f64).powi(2)
        < PARTITIONING.max_fast_kernel_evaluations
    {
        return Ok(false);
    }
    let partitions =
        PartitionLayout::new(&sample, PARTITIONING.trial_partition_count, seed, control)?.train(
            |row_indices| Ok(sample.select_rows(row_indices)),
            &config,
            &control.create_subtask(0.4),
        )?;
    let (partitioned_score, unpartitioned_score) =
        (compute_brier_score(&partitions, &sample), compute_brier_score(&[unpartitioned], &sample));
    Ok(partitioned_score <= unpartitioned_score + PARTITIONING.brier_tolerance)
}

/// The weighted mean Brier score, which has far lower variance than the error rate.
fn compute_brier_score(partitions: &[TrainedPartition], data: &TrainingSet) -> f64 {
    let (mut total, mut weight) = (0.0, 0.0);
    for held_out in partitions.iter().map(|partition| &partition.held_out) {
        for (&row, logits) in held_out.row_indices.iter().zip(held_out.logits.rows()) {
            let mut residuals = logits.to_vec();
            softmax(&mut residuals);
            residuals[data.labels[row as usize] as usize] -= 1.0;
            total += f64::from(data.weights[row as usize])
                * residuals.iter().map(|residual| residual * residual).sum::<f64>();
            weight += f64::from(data.weights[row as usize]);
        }
    }
    total / weight
}
