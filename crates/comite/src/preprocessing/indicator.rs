//! The transformer that marks missing numbers, which imputation would hide.

use super::config::PREPROCESSING;
use super::numeric::FittedColumn;

/// The sorted indices of the columns that get an indicator: every constant column with missing
/// values, and those others whose indicator has the greatest variance.
pub(super) fn select_indicated_columns(columns: &[FittedColumn]) -> Vec<usize> {
    let (mut selected, mut varying): (Vec<usize>, Vec<usize>) = (0..columns.len())
        .filter(|&index| columns[index].missing_fraction > 0.0)
        .partition(|&index| columns[index].is_constant);
    let compute_imbalance = |index: usize| (columns[index].missing_fraction - 0.5).abs();
    varying.sort_by(|&a, &b| compute_imbalance(a).total_cmp(&compute_imbalance(b)));
    selected.extend(varying.into_iter().take(PREPROCESSING.max_indicator_count));
    selected.sort_unstable();
    selected
}
