//! Assigns training rows to partitions, and trains each partition.

use super::config::PARTITIONING;
use super::kmeans::Partitioner;
use super::mode::compute_partition_size;
use crate::learners::committee::search::{compute_sample_order, take_sample};
use crate::learners::committee::train::{TrainedPartition, TrainingConfig};
use crate::training::TrainingSet;
use crate::{Control, Result, parallel, random};

/// The assignment of the training rows to partitions.
pub(crate) struct PartitionLayout {
    pub partitioner: Partitioner,
    primary_partitions: Vec<u32>,
    /// The sorted primary and overlap rows of each partition.
    row_indices: Vec<Vec<u32>>,
}

impl PartitionLayout {
    pub fn new(
        data: &TrainingSet,
        partition_count: usize,
        seed: u64,
        control: &Control,
    ) -> Result<Self> {
        let partitioner = Partitioner::fit(&data.matrix, partition_count, seed, control)?;
        let assignments = partitioner.assign_rows(&data.matrix, control)?;
        let mut row_indices = vec![Vec::new(); partitioner.partition_count()];
        for (row, assignment) in (0..).zip(&assignments) {
            let partitions = assignment.overlap.into_iter().chain([assignment.primary]);
            partitions.for_each(|partition| row_indices[partition as usize].push(row));
        }
        Ok(Self {
            partitioner,
            primary_partitions: assignments.iter().map(|assignment| assignment.primary).collect(),
            row_indices,
        })
    }

    /// Copies the rows of `partition`.
    pub fn select_partition(&self, data: &TrainingSet, partition: usize) -> TrainingSet {
        self.exclude_overlap_from_tests(data.select_rows(&self.row_indices[partition]), partition)
    }

    /// Overlap rows are not scored, since their primary partition would predict them.
    fn exclude_overlap_from_tests(&self, mut subset: TrainingSet, partition: usize) -> TrainingSet {
        subset.folds = subset.folds.retain_test_rows(|row| {
            self.primary_partitions[self.row_indices[partition][row] as usize] as usize == partition
        });
        subset
    }

    /// The hardest partitions: those with the most rows outside their majority class.
    pub fn find_search_partitions(&self, labels: &[u32], class_count: usize) -> Vec<usize> {
        let count_minority_rows = |partition: usize| {
            let mut counts = vec![0; class_count];
            self.row_indices[partition]
                .iter()
                .for_each(|&row| counts[labels[row as usize] as usize] += 1);
            self.row_indices[partition].len() - counts.into_iter().max().unwrap_or(0)
        };
        let mut partitions: Vec<usize> = (0..self.row_indices.len()).collect();
        partitions
            .sort_by_cached_key(|&partition| std::cmp::Reverse(count_minority_rows(partition)));
        partitions.truncate(PARTITIONING.search_partition_count);
        partitions
    }

    /// Trains every partition. `select_rows` returns the training set for the given row indices.
    pub fn train(
        &self,
        select_rows: impl Fn(&[u32]) -> Result<TrainingSet> + Sync,
        config: &TrainingConfig<'_>,
        control: &Control,
    ) -> Result<Vec<TrainedPartition>> {
        let total_row_count: usize = self.row_indices.iter().map(Vec::len).sum();
        // A blocked thread may steal another partition, so batching bounds the memory in use.
        let partitions: Vec<usize> = (0..self.row_indices.len()).collect();
        let batches = partitions.chunks(4 * parallel::count_threads()).map(|batch| {
            parallel::try_map(batch, |&partition| {
                let row_indices = &self.row_indices[partition];
                let subtask =
                    control.create_subtask(row_indices.len() as f64 / total_row_count as f64);
                let subset = self.exclude_overlap_from_tests(select_rows(row_indices)?, partition);
                Ok(config.train_partition(subset, partition, &subtask)?.remap_rows(row_indices))
            })
        });
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

impl TrainingConfig<'_> {
    /// Trains one partition, seeded by its index so that scheduling does not affect the result.
    pub fn train_partition(
        &self,
        data: TrainingSet,
        partition: usize,
        control: &Control,
    ) -> Result<TrainedPartition> {
        let seed = random::derive_seed(self.params.common.random_state, !(partition as u64) - 1);
        let max_size = PARTITIONING.max_partition_size.max(
            compute_partition_size(&data.labels, self.params)
                .saturating_mul(PARTITIONING.max_size_factor),
        );
        let mut sample: Vec<u32> = (0..data.row_count() as u32).collect();
        let data = if data.row_count() <= max_size {
            data
        } else {
            sample = take_sample(&compute_sample_order(&data.labels, self.params), max_size);
            data.select_rows(&sample)
        };
        let data = data.limit_folds();
        // Fold counts differ between partitions, so only the first fold weights them equally.
        Ok(self.train(&data, seed, control)?.retain_first_fold(&data.folds).remap_rows(&sample))
    }
}
