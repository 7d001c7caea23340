//! Groups of rows, and their assignment to stratified folds.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::random;

pub(super) fn count_classes(labels: &[u32]) -> usize {
    labels.iter().max().map_or(0, |&last| last as usize + 1)
}

/// The row indices with each group contiguous: the largest first, and equal sizes in random order.
pub(super) fn list_shuffled_groups(group_ids: &[u32], seed: u64) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..group_ids.len() as u32).collect();
    rows.sort_by_key(|&row| group_ids[row as usize]);
    let mut groups: Vec<&[u32]> = iter_groups(&rows, group_ids).collect();
    // Sorted by first row, so that the values of the group ids do not affect the result.
    groups.sort_by_key(|group| group[0]);
    let mut groups = random::shuffle_items(groups, seed);
    groups.sort_by_key(|group| Reverse(group.len()));
    groups.concat()
}

/// Splits `rows`, in which each group is contiguous, into groups.
pub(super) fn iter_groups<'a>(
    rows: &'a [u32],
    group_ids: &'a [u32],
) -> impl Iterator<Item = &'a [u32]> {
    rows.chunk_by(|&a, &b| group_ids[a as usize] == group_ids[b as usize])
}

/// Stratified group k-fold: assigns each group to the fold with the smallest fraction of its
/// classes. A group that is a whole class is not tested.
pub(super) fn assign_test_folds<'a>(
    labels: &[u32],
    groups: impl Iterator<Item = &'a [u32]>,
    fold_count: usize,
) -> Vec<Option<u32>> {
    let class_count = count_classes(labels);
    let mut class_sizes = vec![0usize; class_count];
    labels.iter().for_each(|&label| class_sizes[label as usize] += 1);
    let mut class_counts = vec![vec![0usize; class_count]; fold_count];
    let mut fold_sizes = vec![0; fold_count];
    let mut test_folds = vec![None; labels.len()];
    for group in groups.filter(|group| fold_count >= 2 && group.len() < labels.len()) {
        let iter_labels = || group.iter().map(|&row| labels[row as usize] as usize);
        let first_label = labels[group[0] as usize] as usize;
        if class_sizes[first_label] == group.len()
            && iter_labels().all(|label| label == first_label)
        {
            continue;
        }
        let compute_load = |fold: usize| {
            let fractions = iter_labels()
                .map(|label| class_counts[fold][label] as f64 / class_sizes[label] as f64);
            (fractions.sum::<f64>(), fold)
        };
        let least_loaded =
            (0..fold_count).map(compute_load).min_by(|(load, fold), (other_load, other)| {
                load.total_cmp(other_load).then(fold_sizes[*fold].cmp(&fold_sizes[*other]))
            });
        let (_, fold) = least_loaded.unwrap_or_default();
        iter_labels().for_each(|label| class_counts[fold][label] += 1);
        fold_sizes[fold] += group.len();
        group.iter().for_each(|&row| test_folds[row as usize] = Some(fold as u32));
    }
    test_folds
}

/// Ids that join the groups which share a duplicate. If that would put half of the rows in one
/// group, only each duplicate moves, to the group of its first occurrence.
pub(super) fn merge_groups(group_ids: &[u32], duplicates: &[u32]) -> Vec<u32> {
    let mut first_rows = HashMap::default();
    let mut parents: Vec<u32> =
        (0..).zip(group_ids).map(|(row, id)| *first_rows.entry(id).or_insert(row)).collect();
    let find_root = |parents: &mut [u32], mut row: u32| {
        while parents[row as usize] != row {
            parents[row as usize] = parents[parents[row as usize] as usize];
            row = parents[row as usize];
        }
        row
    };
    for (row, &first) in (0..).zip(duplicates) {
        let root = find_root(&mut parents, row);
        parents[root as usize] = find_root(&mut parents, first);
    }
    let roots: Vec<u32> =
        (0..group_ids.len() as u32).map(|row| find_root(&mut parents, row)).collect();
    let mut sizes = vec![0; roots.len()];
    roots.iter().for_each(|&root| sizes[root as usize] += 1);
    if sizes.iter().all(|&size| 2 * size < roots.len()) {
        return roots;
    }
    duplicates.iter().map(|&first| group_ids[first as usize]).collect()
}
