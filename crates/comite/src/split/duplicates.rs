//! Distinguishes duplicated rows from rows that repeat naturally.
//!
//! A duplicate in the training folds leaks the label of a held-out row, so duplicates share a
//! fold. With low-cardinality columns, however, test rows also repeat training rows, and grouping
//! the repeats would overestimate the error.

use foldhash::{HashMap, HashMapExt};

use crate::data::Values;
use crate::{Features, random};

/// The constants that distinguish natural repeats from duplicates.
struct DuplicateConfig {
    /// Oversampling copies the rows of a class about equally often, so a row with this multiple of
    /// the median count, such as an all-default record, is a natural repeat.
    natural_count_ratio: usize,
    /// If every class has this median count, the rows may come from a small population, which
    /// [`is_small_population`] decides.
    frequent_median_count: usize,
    /// With fewer distinct rows, holding one out removes a whole region of the feature space.
    max_population_size: usize,
    /// Copies share a label, so this fraction of repeated rows with several labels rules them out.
    min_conflict_fraction: f64,
    /// One categorical column can have a level for each distinct row; a row that is this much less
    /// probable than such a level is identified by several columns.
    min_level_probability_ratio: f64,
    /// A repeat is natural if independent columns would explain this fraction of its count.
    min_expected_fraction: f64,
    /// Subtracted from a value's frequency, since a row is no evidence for itself. It is below 1
    /// to keep the logarithm finite.
    leave_one_out_discount: f64,
}

const DUPLICATES: DuplicateConfig = DuplicateConfig {
    natural_count_ratio: 10,
    frequent_median_count: 8,
    max_population_size: 30,
    min_conflict_fraction: 0.25,
    min_level_probability_ratio: 0.1,
    min_expected_fraction: 0.05,
    leave_one_out_discount: 0.99,
};

/// For each row, the index of the first row that it duplicates, or its own.
pub(crate) fn find_duplicate_groups(features: Features<'_>, labels: &[u32]) -> Vec<u32> {
    let row_count = labels.len();
    let mut hashes = vec![0u64; row_count];
    visit_value_hashes(features, |row, value_hash| {
        hashes[row] = hashes[row].wrapping_add(value_hash)
    });
    let mut first_row_by_hash = HashMap::with_capacity(row_count);
    let first_occurrences: Vec<u32> = (0..)
        .zip(&hashes)
        .map(|(row, hash)| *first_row_by_hash.entry(hash).or_insert(row))
        .collect();
    let create_singleton_groups = || (0..row_count as u32).collect();
    if first_row_by_hash.len() == row_count {
        return create_singleton_groups();
    }
    drop(first_row_by_hash);
    let median_counts = compute_median_counts(&first_occurrences, labels);
    let mut counts = vec![0u32; row_count];
    first_occurrences.iter().for_each(|&first| counts[first as usize] += 1);
    let log_probabilities = compute_log_probabilities(features, &counts);
    if median_counts.iter().all(|&count| count >= DUPLICATES.frequent_median_count)
        && is_small_population(&first_occurrences, &counts, &log_probabilities, labels)
    {
        return create_singleton_groups();
    }
    let max_median_count = median_counts.into_iter().max().unwrap_or(1);
    let is_natural = |first: usize| {
        counts[first] as usize >= DUPLICATES.natural_count_ratio * max_median_count
            || row_count as f64 * log_probabilities[first].exp()
                >= DUPLICATES.min_expected_fraction * f64::from(counts[first])
    };
    (0..)
        .zip(first_occurrences)
        .map(|(row, first)| if is_natural(first as usize) { row } else { first })
        .collect()
}

/// Whether rows that all repeat often are draws from few possible rows, rather than copies.
fn is_small_population(
    first_occurrences: &[u32],
    counts: &[u32],
    log_probabilities: &[f64],
    labels: &[u32],
) -> bool {
    let mut has_conflict = vec![false; labels.len()];
    for (&first, label) in first_occurrences.iter().zip(labels) {
        has_conflict[first as usize] |= labels[first as usize] != *label;
    }
    let distinct_count = counts.iter().filter(|&&count| count > 0).count();
    let compute_fraction = |predicate: &dyn Fn(usize) -> bool| {
        let iter_repeated = || (0..counts.len()).filter(|&row| counts[row] > 1);
        iter_repeated().filter(|&row| predicate(row)).count() as f64
            / iter_repeated().count() as f64
    };
    let level_probability = (1.0 - DUPLICATES.leave_one_out_discount) / distinct_count as f64;
    let min_log_probability = (DUPLICATES.min_level_probability_ratio * level_probability).ln();
    distinct_count <= DUPLICATES.max_population_size
        || compute_fraction(&|row| has_conflict[row]) >= DUPLICATES.min_conflict_fraction
        || compute_fraction(&|row| log_probabilities[row] >= min_log_probability) > 0.5
}

/// For each class, the median number of times that its distinct rows occur.
fn compute_median_counts(first_occurrences: &[u32], labels: &[u32]) -> Vec<usize> {
    let mut pairs: Vec<(u32, u32)> =
        labels.iter().copied().zip(first_occurrences.iter().copied()).collect();
    pairs.sort_unstable();
    let compute_median = |class: &[(u32, u32)]| {
        let mut counts: Vec<usize> = class.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
        let middle = counts.len() / 2;
        let (_, &mut median, _) = counts.select_nth_unstable(middle);
        median
    };
    pairs.chunk_by(|(a, _), (b, _)| a == b).map(compute_median).collect()
}

/// The log probability of each repeated row's non-zero values, assuming independent columns.
/// Frequencies are counted over distinct rows, so that duplicates do not inflate them.
fn compute_log_probabilities(features: Features<'_>, counts: &[u32]) -> Vec<f64> {
    let mut frequencies: HashMap<u64, u32> = HashMap::default();
    visit_value_hashes(features, |row, value_hash| {
        if counts[row] > 1 {
            frequencies.insert(value_hash, 0);
        }
    });
    visit_value_hashes(features, |row, value_hash| {
        if counts[row] > 0
            && let Some(frequency) = frequencies.get_mut(&value_hash)
        {
            *frequency += 1;
        }
    });
    let distinct_count = counts.iter().filter(|&&count| count > 0).count() as f64;
    let mut log_probabilities = vec![0.0; counts.len()];
    visit_value_hashes(features, |row, value_hash| {
        if counts[row] > 1 {
            let frequency = f64::from(frequencies[&value_hash]) - DUPLICATES.leave_one_out_discount;
            log_probabilities[row] += (frequency / distinct_count).ln();
        }
    });
    log_probabilities
}

/// Calls `visit(row, hash of column and value)` for each non-zero value.
pub(crate) fn visit_value_hashes(features: Features<'_>, mut visit: impl FnMut(usize, u64)) {
    let mut visit_value = |row: usize, column: usize, x: f64| {
        if x != 0.0 {
            let bits = if x.is_nan() { u64::MAX } else { x.to_bits() };
            visit(row, random::derive_seed(column as u64, bits));
        }
    };
    match features {
        Features::F32(array) => {
            array.indexed_iter().for_each(|((row, column), &x)| visit_value(row, column, x.into()))
        }
        Features::F64(array) => {
            array.indexed_iter().for_each(|((row, column), &x)| visit_value(row, column, x))
        }
        Features::Sparse(sparse) => {
            (0..sparse.row_count()).for_each(|row| {
                sparse.row(row).for_each(|(column, x)| visit_value(row, column as usize, x))
            });
        }
        Features::Table(table) => {
            for (column, data) in table.columns().iter().enumerate() {
                match &data.values {
                    Values::Numbers(numbers) => {
                        numbers.iter().enumerate().for_each(|(row, &x)| visit_value(row, column, x))
                    }
                    Values::Categories(categories) => {
                        let hash_level = |level: &String| {
                            (xxhash_rust::xxh3::xxh3_64(level.as_bytes()) >> 11) as f64 + 1.0
                        };
                        let level_hashes: Vec<f64> =
                            categories.levels.iter().map(hash_level).collect();
                        for (row, &code) in categories.codes.iter().enumerate() {
                            let value = level_hashes.get(code as usize).copied();
                            visit_value(row, column, value.unwrap_or(f64::NAN));
                        }
                    }
                }
            }
        }
    }
}
