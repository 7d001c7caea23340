//! The one-vs-one decomposition of a multiclass problem into binary problems.

use crate::multiclass::iter_pairs;
use crate::{Control, Result, parallel};

/// One binary problem. Its score is positive for the second class.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ClassPair<'a> {
    /// The pair's position in the order of [`iter_pairs`].
    pub index: usize,
    /// The two classes, as indices into `rows_by_class`.
    pub classes: [usize; 2],
    /// The row indices of each of the two classes.
    pub rows: [&'a [u32]; 2],
}

/// Every pair of classes, in the order of [`iter_pairs`].
pub(crate) fn iter_class_pairs(rows_by_class: &[Vec<u32>]) -> impl Iterator<Item = ClassPair<'_>> {
    iter_pairs(rows_by_class.len()).enumerate().map(|(index, (first, second))| ClassPair {
        index,
        classes: [first, second],
        rows: [&rows_by_class[first], &rows_by_class[second]],
    })
}

/// Calls `train_pair` on every pair in parallel, and returns the results in pair order. A pair's
/// subtask gets a fraction of the progress that is proportional to `estimate_cost(row_count)`.
pub(crate) fn map_class_pairs<'a, T: Send>(
    rows_by_class: &'a [Vec<u32>],
    control: &Control,
    estimate_cost: impl Fn(usize) -> f64 + Sync,
    train_pair: impl Fn(ClassPair<'a>, &Control) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let get_cost = |pair: ClassPair<'_>| estimate_cost(pair.rows[0].len() + pair.rows[1].len());
    let total_cost: f64 = iter_class_pairs(rows_by_class).map(get_cost).sum();
    if total_cost == 0.0 {
        control.advance(1.0);
    }
    parallel::try_map(iter_class_pairs(rows_by_class), |pair| {
        control.check_cancelled()?;
        let fraction = get_cost(pair) / total_cost.max(f64::MIN_POSITIVE);
        train_pair(pair, &control.create_subtask(fraction))
    })
}
