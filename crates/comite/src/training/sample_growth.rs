//! Training under a time limit on growing samples, so that a complete model always exists.

use std::time::Instant;

use super::trainer::{TrainedScorer, Trainer};
use super::training_set::TrainingSet;
use crate::split::compute_stratified_order;
use crate::{Control, Result};

/// The size of the first sample, unless its kernel matrix would cost more multiplications.
const INITIAL_ROW_COUNT: usize = 1000;
const MAX_INITIAL_MULTIPLICATIONS: usize = 1 << 31;

/// The rows of each class that are sampled first.
const MIN_ROWS_PER_CLASS: usize = 10;

/// The fraction of the remaining time that the next model is planned to take.
const PLANNED_FRACTION: f64 = 0.8;

/// The maximum ratio of successive sample sizes; longer extrapolations of time are unreliable.
const MAX_GROWTH: f64 = 4.0;

/// A kernel method's training time grows with the row count to about this power.
pub(crate) const KERNEL_COST_EXPONENT: f64 = 1.7;

/// The size of the first sample, whose model is trained even after the deadline.
pub(crate) fn compute_initial_size(training_set: &TrainingSet, rows_per_class: usize) -> usize {
    let max_size =
        (MAX_INITIAL_MULTIPLICATIONS / training_set.matrix.values_per_row().max(1)).isqrt();
    let min_size = rows_per_class * training_set.class_count;
    INITIAL_ROW_COUNT.min(max_size).max(min_size).min(training_set.row_count())
}

/// The time available for the next model, as a multiple of the time since `start_time`.
pub(crate) fn compute_time_ratio(start_time: Instant, control: &Control) -> f64 {
    let remaining_seconds = control.get_remaining_seconds().unwrap_or(f64::MAX);
    PLANNED_FRACTION * remaining_seconds / start_time.elapsed().as_secs_f64().max(1e-9)
}

/// The sample size, up to `total`, that takes `time_ratio` times as long as `size`. `None` if it is
/// not enough of an increase to justify another fit.
pub(crate) fn plan_next_size(
    size: usize,
    total: usize,
    time_ratio: f64,
    cost_exponent: f64,
) -> Option<usize> {
    let growth = time_ratio.powf(1.0 / cost_exponent);
    if size as f64 * growth >= total as f64 {
        return Some(total);
    }
    (growth >= 1.25).then(|| (size as f64 * growth.min(MAX_GROWTH)) as usize)
}

/// Returns the model, and its row count if the deadline did not allow all rows.
pub(super) fn train_before_deadline<T: Trainer>(
    params: &T,
    training_set: &TrainingSet,
    seed: u64,
    control: &Control,
) -> Result<(TrainedScorer<T::Scorer>, Option<usize>)> {
    let total = training_set.row_count();
    let mut size = compute_initial_size(training_set, 1);
    if !params.is_kernel_method() || control.get_remaining_seconds().is_none() || size == total {
        return Ok((params.train(training_set, seed, control)?, None));
    }
    let order = compute_stratified_order(&training_set.labels, MIN_ROWS_PER_CLASS, seed);
    let train_sample = |size: usize, control: &Control| {
        if size == total {
            return params.train(training_set, seed, control);
        }
        let mut rows = order[..size].to_vec();
        rows.sort_unstable();
        params.train(&training_set.select_rows(&rows), seed, &control.create_subtask(0.0))
    };
    let mut start_time = Instant::now();
    let mut trained = train_sample(size, control)?;
    while size < total {
        let time_ratio = compute_time_ratio(start_time, control);
        let Some(next_size) = plan_next_size(size, total, time_ratio, KERNEL_COST_EXPONENT) else {
            break;
        };
        start_time = Instant::now();
        match control.run_optional(|control| train_sample(next_size, control))? {
            Some(next) if next.warning.is_none() || !control.is_timed_out() => {
                (trained, size) = (next, next_size);
            }
            _ => break,
        }
    }
    Ok((trained, (size < total).then_some(size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_next_size_fits_the_available_time() {
        let plan = |time_ratio| plan_next_size(1000, 10_000, time_ratio, 2.0);
        let expected = [None, None, Some(3000), Some(4000), Some(10_000)];
        assert_eq!([0.0, 1.5, 9.0, 81.0, 100.0].map(plan), expected);
    }
}
