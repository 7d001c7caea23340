//! Quantizes the values of one feature to at most 256 bins.

/// The bin of a missing value, or of a category that has no bin of its own.
pub(super) const MISSING_BIN: u8 = 0;
/// The number of bins besides [`MISSING_BIN`].
pub(super) const MAX_VALUE_BIN_COUNT: usize = 255;
/// Quantiles are estimated from at most this many values.
const MAX_SAMPLE_SIZE: usize = 20_000;
/// With a smaller fraction of non-zeros, a list of them is faster than a bin for each row.
const MAX_SPARSE_DENSITY: f64 = 0.05;

/// The bin of each row.
pub(super) enum RowBins {
    Dense(Vec<u8>),
    /// Rows that have no (row, bin) entry are in `default_bin`.
    Sparse {
        default_bin: u8,
        entries: Vec<(u32, u8)>,
    },
}

impl RowBins {
    /// Quantizes a feature, given as its non-zero (row, value) pairs.
    pub fn new(entries: &[(u32, f32)], row_count: usize, thresholds: &[f32]) -> Self {
        let default_bin = find_bin(thresholds, 0.0);
        let is_sparse = (entries.len() as f64) < MAX_SPARSE_DENSITY * row_count as f64;
        let entries = entries.iter().map(|&(row, value)| (row, find_bin(thresholds, value)));
        if is_sparse {
            return Self::Sparse { default_bin, entries: entries.collect() };
        }
        let mut bins = vec![default_bin; row_count];
        entries.for_each(|(row, bin)| bins[row as usize] = bin);
        Self::Dense(bins)
    }

    /// A bin for each of `row_count` rows. A sparse feature is expanded into `buffer`.
    pub fn to_dense<'a>(&'a self, row_count: usize, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        match self {
            Self::Dense(bins) => bins,
            Self::Sparse { default_bin, entries } => {
                buffer.clear();
                buffer.resize(row_count, *default_bin);
                entries.iter().for_each(|&(row, bin)| buffer[row as usize] = bin);
                buffer
            }
        }
    }
}

/// Bin `i + 1` holds the values up to `thresholds[i]` that are in no earlier bin.
#[inline]
pub(super) fn find_bin(thresholds: &[f32], value: f32) -> u8 {
    match value.is_nan() {
        true => MISSING_BIN,
        false => 1 + thresholds.partition_point(|&threshold| threshold < value) as u8,
    }
}

/// The thresholds between up to `max_bin_count` bins of similar size, for `values` and
/// `zero_count` further zeros. NaN is ignored.
pub(super) fn compute_thresholds(
    values: impl ExactSizeIterator<Item = f32>,
    zero_count: usize,
    max_bin_count: usize,
) -> Vec<f32> {
    let step = values.len().div_ceil(MAX_SAMPLE_SIZE).max(1);
    let mut sample: Vec<f32> = values.step_by(step).filter(|value| !value.is_nan()).collect();
    sample.sort_unstable_by(f32::total_cmp);
    let mut value_counts: Vec<(f32, usize)> =
        sample.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() * step)).collect();
    if zero_count > 0 {
        let index = value_counts.partition_point(|&(value, _)| value < 0.0);
        value_counts.insert(index, (0.0, zero_count));
    }

    // A frequent value fills one bin, and must not take the quantiles of the other values.
    let total: usize = value_counts.iter().map(|&(_, count)| count).sum();
    let max_count = total.div_ceil(max_bin_count);
    value_counts.iter_mut().for_each(|(_, count)| *count = max_count.min(*count));
    let mut remaining_count: usize = value_counts.iter().map(|&(_, count)| count).sum();
    let (mut thresholds, mut bin_size) = (Vec::new(), 0);
    for (index, &[(low, count), (high, next_count)]) in value_counts.array_windows().enumerate() {
        let remaining_bin_count = max_bin_count - thresholds.len();
        bin_size += count;
        let is_full = (2 * bin_size + next_count) * remaining_bin_count > 2 * remaining_count;
        let has_bin_per_value = value_counts.len() - index <= remaining_bin_count;
        if remaining_bin_count > 1 && (is_full || has_bin_per_value) {
            thresholds.push(low.midpoint(high).min(high.next_down()));
            remaining_count -= std::mem::take(&mut bin_size);
        }
    }
    thresholds
}

/// The thresholds between `bin_count` bins of equal width. Unlike a few quantiles, they do not
/// merge clusters of values that are far apart.
pub(super) fn compute_uniform_thresholds(
    values: impl Iterator<Item = f32>,
    bin_count: usize,
) -> Vec<f32> {
    let (min, max) = values.fold((f32::MAX, f32::MIN), |(min, max), x| (min.min(x), max.max(x)));
    (1..bin_count).map(|index| min + (max - min) * index as f32 / bin_count as f32).collect()
}
