//! A second division of the rows, which crosses the test folds so that each fold's training rows
//! cover every inner fold.

use foldhash::HashMap;

use super::folds::Folds;
use crate::random;

const FOLD_COUNT: usize = Folds::INNER_FOLD_COUNT;

/// Several periods for each inner fold, so that the earlier half of the rows covers them all.
const PERIOD_COUNT: usize = 4 * FOLD_COUNT;

/// Assigns the groups of each test fold and class round-robin.
pub(super) fn assign_by_group<'a>(
    labels: &[u32],
    groups: impl Iterator<Item = &'a [u32]>,
    test_folds: &[Option<u32>],
) -> Vec<u8> {
    let mut inner_folds = vec![0; labels.len()];
    let mut counters: HashMap<(u32, u32), usize> = HashMap::default();
    for group in groups {
        let first = group[0] as usize;
        let (test_fold, label) = (test_folds[first].unwrap_or(0), labels[first]);
        // Staggered starts spread a rare class. The step is coprime to the fold count.
        let start = 3 * test_fold as usize + label as usize;
        let counter = counters.entry((test_fold, label)).or_insert(start);
        group.iter().for_each(|&row| inner_folds[row as usize] = (*counter % FOLD_COUNT) as u8);
        *counter += 1;
    }
    inner_folds
}

/// Assigns contiguous periods round-robin, since rows that are close in time are correlated.
pub(super) fn assign_by_time(times: &[f64], duplicates: &[u32]) -> Vec<u8> {
    let mut rows: Vec<usize> = (0..times.len()).collect();
    rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let mut inner_folds = vec![0; times.len()];
    for (rank, row) in rows.into_iter().enumerate() {
        inner_folds[row] = (rank * PERIOD_COUNT / times.len() % FOLD_COUNT) as u8;
    }
    duplicates.iter().map(|&first| inner_folds[first as usize]).collect()
}

/// Gives each block of consecutive rows a random rotation of the inner folds, so that their sizes
/// are equal and periodic labels do not align with them.
pub(super) fn assign_by_hash(row_count: usize) -> Vec<u8> {
    let assign_row = |row: usize| {
        let rotation = random::derive_seed(0, (row / FOLD_COUNT) as u64) % FOLD_COUNT as u64;
        ((row + rotation as usize) % FOLD_COUNT) as u8
    };
    (0..row_count).map(assign_row).collect()
}
