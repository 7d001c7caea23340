//! Greedy member selection: candidates are visited in order, and one is accepted if and only if
//! its distance to every member is at least the threshold.

use crate::solvers::kernel_perceptron::Distances;

/// The maximum distance between two unit vectors.
const MAX_DISTANCE: f64 = 2.0;

/// The accepted candidates and the threshold that they satisfy.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct MemberSelection {
    pub member_indices: Vec<usize>,
    pub threshold: f64,
    /// The largest lower threshold that would have changed any decision.
    next_threshold: f64,
}

/// Selects up to `member_count` candidates whose pairwise distances are at least `threshold`.
pub(crate) fn select_members(
    distances: &Distances,
    member_count: usize,
    threshold: f64,
) -> MemberSelection {
    let mut selection =
        MemberSelection { member_indices: Vec::new(), threshold, next_threshold: 0.0 };
    for candidate in 0..distances.len() {
        let min_distance = selection
            .member_indices
            .iter()
            .map(|&member| distances.get_distance(member, candidate))
            .fold(MAX_DISTANCE, f64::min);
        if min_distance < threshold {
            selection.next_threshold = selection.next_threshold.max(min_distance);
        } else if selection.member_indices.len() < member_count {
            selection.member_indices.push(candidate);
        }
    }
    selection
}

/// Uses the largest threshold that selects `member_count` members. The count is not monotonic in
/// the threshold, so every breakpoint is tried in decreasing order.
pub(crate) fn select_with_max_threshold(
    distances: &Distances,
    member_count: usize,
) -> MemberSelection {
    if member_count == 1 {
        return select_members(distances, member_count, 0.0);
    }
    let mut selection = select_members(distances, member_count, MAX_DISTANCE);
    while selection.member_indices.len() < member_count && selection.threshold > 0.0 {
        selection = select_members(distances, member_count, selection.next_threshold);
    }
    selection
}
