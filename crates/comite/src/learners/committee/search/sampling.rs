//! The nested, stratified samples on which the search runs.

use super::config::SEARCH;
use crate::learners::committee::params::CommitteeParams;
use crate::split::compute_stratified_order;

/// A permutation of the row indices whose every prefix is a stratified sample.
pub(crate) fn compute_sample_order(labels: &[u32], params: &CommitteeParams) -> Vec<u32> {
    compute_stratified_order(labels, SEARCH.min_rows_per_class, params.common.random_state)
}

/// The first `size` row indices of `order`, sorted.
pub(crate) fn take_sample(order: &[u32], size: usize) -> Vec<u32> {
    let mut row_indices = order[..size.min(order.len())].to_vec();
    row_indices.sort_unstable();
    row_indices
}

pub(super) fn compute_first_sample_size(
    row_count: usize,
    class_count: usize,
    is_reduced: bool,
) -> usize {
    let pair_size =
        if is_reduced { SEARCH.reduced_first_sample_size } else { SEARCH.first_sample_size };
    let size = (pair_size as f64 * (class_count as f64 / 2.0).sqrt()) as usize;
    if row_count <= size + size / 2 { row_count } else { size }
}

/// The sample sizes, in increasing order.
pub(super) fn compute_sample_sizes(
    row_count: usize,
    class_count: usize,
    is_reduced: bool,
) -> Vec<usize> {
    let growth = SEARCH.sample_growth_factor;
    let first = compute_first_sample_size(row_count, class_count, is_reduced);
    let last = (row_count / growth).max(row_count.min(2 * first)).min(SEARCH.max_sample_size);
    let later = std::iter::successors(Some(last), |size| Some(size / growth))
        .take_while(|&size| size > first + first / 2);
    let mut sizes: Vec<usize> = later.chain([first]).collect();
    sizes.reverse();
    sizes
}
