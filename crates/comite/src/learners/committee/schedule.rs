//! Trains all partitions, at once or on growing samples under a time limit.

use std::time::Instant;

use super::fit_result::{SkippedWork, TrainedPartitions};
use super::partition::PartitionLayout;
use super::search::{compute_sample_order, take_sample};
use super::train::TrainingConfig;
use crate::multiclass::count_pairs;
use crate::training::TrainingSet;
use crate::training::sample_growth::{
    KERNEL_COST_EXPONENT, compute_initial_size, compute_time_ratio, plan_next_size,
};
use crate::{Control, Result};

/// The maximum number of class pairs in the first model, which is trained even after the deadline.
const INITIAL_PAIR_COUNT: usize = 2000;

/// The minimum mean row count of the partitions that bound the number of pairs.
const MIN_PARTITION_SIZE: usize = 2;

pub(super) fn train_partitions(
    training_set: TrainingSet,
    layout: Option<&PartitionLayout>,
    config: &TrainingConfig<'_>,
    control: &Control,
) -> Result<TrainedPartitions> {
    let Some(layout) = layout else {
        let training_set = training_set.limit_folds();
        let partition = config.train(&training_set, config.params.common.random_state, control)?;
        return Ok(TrainedPartitions::new(training_set.matrix.clone_empty(), vec![partition]));
    };
    let partitions = layout.train(|rows| Ok(training_set.select_rows(rows)), config, control)?;
    Ok(TrainedPartitions::new(layout.partitioner.centers.clone(), partitions))
}

/// Trains on ever larger samples while the last one's time predicts that the next will finish, so
/// that a complete model always exists. Rows gain more than a blend does, so the blend comes last.
pub(super) fn train_before_deadline(
    training_set: &TrainingSet,
    layout: Option<&PartitionLayout>,
    config: &TrainingConfig<'_>,
    control: &Control,
) -> Result<TrainedPartitions> {
    let order = compute_sample_order(&training_set.labels, config.params);
    let sampler = SampleTrainer { training_set, order, layout, config };
    let mut best = None;
    if count_pairs(config.class_count) > INITIAL_PAIR_COUNT && config.params.cell_size.is_none() {
        let can_train_all_pairs =
            sampler.grow_pair_count(&mut best, &control.create_subtask(0.0))?;
        if !can_train_all_pairs {
            return Ok(best.expect("the first model is required"));
        }
    }
    sampler.grow_sample(&mut best, control)?;
    Ok(best.expect("the first model is required"))
}

/// Trains models on prefixes of `order`.
struct SampleTrainer<'a> {
    training_set: &'a TrainingSet,
    order: Vec<u32>,
    /// The partitions of all rows.
    layout: Option<&'a PartitionLayout>,
    config: &'a TrainingConfig<'a>,
}

/// The size of one model.
#[derive(Clone, Copy)]
struct ModelSize {
    row_count: usize,
    /// `None` for the partitions of all rows.
    partition_count: Option<usize>,
    component_count: usize,
}

impl SampleTrainer<'_> {
    /// With many classes the time depends on the number of pairs, and a partition of s rows has at
    /// most about s²/2. Sets `best`, and returns whether there is time for all pairs.
    fn grow_pair_count(
        &self,
        best: &mut Option<TrainedPartitions>,
        control: &Control,
    ) -> Result<bool> {
        let (total, class_count) = (self.order.len(), self.config.class_count);
        let mut pair_count = INITIAL_PAIR_COUNT;
        while pair_count < count_pairs(class_count) {
            let start_time = Instant::now();
            let used = (2 * pair_count / MIN_PARTITION_SIZE).min(total);
            let partition_count = (used * used).div_ceil(2 * pair_count).max(2);
            let size = ModelSize {
                row_count: used,
                partition_count: Some(partition_count),
                component_count: 1,
            };
            let train = |control: &Control| self.train_sample(size, control);
            let Some(mut trained) = control.run_step(best.is_none(), train)? else {
                return Ok(false);
            };
            trained.skipped = Some(SkippedWork::Pairs { used, total });
            *best = Some(trained);
            let time_ratio = compute_time_ratio(start_time, control);
            match plan_next_size(pair_count, count_pairs(class_count), time_ratio, 1.0) {
                Some(next_count) => pair_count = next_count,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Replaces `best` by each model that finishes in time.
    fn grow_sample(&self, best: &mut Option<TrainedPartitions>, control: &Control) -> Result<()> {
        let (total, max_component_count) = (self.order.len(), self.config.hyperparameters.len());
        let mut row_count = compute_initial_size(self.training_set, 2);
        let mut component_count = if row_count == total { max_component_count } else { 1 };
        loop {
            let start_time = Instant::now();
            let is_last = (row_count, component_count) == (total, max_component_count);
            let partition_count = self
                .layout
                .map_or(0, |layout| layout.partitioner.partition_count() * row_count / total);
            let size = ModelSize {
                row_count,
                partition_count: (row_count < total).then_some(partition_count),
                component_count,
            };
            let subtask = control.create_subtask(f64::from(is_last));
            let train = |control: &Control| self.train_sample(size, control);
            let Some(mut trained) = subtask.run_step(best.is_none(), train)? else { return Ok(()) };
            let was_interrupted = control.is_timed_out()
                && trained.partitions.iter().any(|partition| partition.status.unconverged);
            trained.skipped = match row_count < total {
                true => Some(SkippedWork::Rows { used: row_count, total }),
                false if was_interrupted => Some(SkippedWork::Epochs),
                false => (!is_last).then_some(SkippedWork::Blend),
            };
            if best.is_none() || !was_interrupted {
                *best = Some(trained);
            }

            let time_ratio = compute_time_ratio(start_time, control);
            let exponent = if partition_count > 1 { 1.0 } else { KERNEL_COST_EXPONENT };
            let plan = |time_ratio| plan_next_size(row_count, total, time_ratio, exponent);
            let next = match plan(time_ratio / max_component_count as f64) {
                Some(next_size) if next_size == total => (total, max_component_count),
                _ => (plan(time_ratio).unwrap_or(0), 1),
            };
            if next <= (row_count, component_count) {
                return Ok(());
            }
            (row_count, component_count) = next;
        }
    }

    fn train_sample(&self, size: ModelSize, control: &Control) -> Result<TrainedPartitions> {
        let rows = take_sample(&self.order, size.row_count);
        let sample = self.training_set.select_rows(&rows);
        let seed = self.config.params.common.random_state;
        let sample_layout = (size.partition_count.filter(|&count| count > 1))
            .map(|count| PartitionLayout::new(&sample, count, seed, control))
            .transpose()?;
        let layout =
            if size.partition_count.is_none() { self.layout } else { sample_layout.as_ref() };
        let hyperparameters = &self.config.hyperparameters[..size.component_count];
        let config = TrainingConfig { hyperparameters, ..*self.config };
        let mut trained = train_partitions(sample, layout, &config, control)?;
        let partitions = trained.partitions.into_iter();
        trained.partitions = partitions.map(|partition| partition.remap_rows(&rows)).collect();
        Ok(trained)
    }
}
