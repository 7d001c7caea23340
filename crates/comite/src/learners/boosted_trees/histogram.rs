//! Histograms of gradients over the features of one tree, and the search for the best split.

use std::ops::Range;

use rand::RngExt;

use super::binning::{MISSING_BIN, RowBins};
use super::config::Hyperparameters;
use super::features::BinnedFeature;
use crate::random::Generator;
use crate::{parallel, simd};

/// Features accumulated in one pass over the rows. Their additions are independent, and overlap.
const GROUP_SIZE: usize = 4;
/// A histogram with fewer updates is not worth distributing over threads.
const MIN_PARALLEL_UPDATE_COUNT: usize = 100_000;

/// The sums over some rows of `N - 1` gradients and Hessians. The last of `hessians` is the row
/// count and the last of `gradients` is zero, so that adding a row is one vector operation.
#[derive(Debug, Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct GradientSums<const N: usize> {
    pub gradients: [f32; N],
    pub hessians: [f32; N],
}

impl<const N: usize> GradientSums<N> {
    pub const ZERO: Self = Self { gradients: [0.0; N], hessians: [0.0; N] };

    #[inline(always)]
    pub fn row_count(&self) -> f32 {
        self.hessians[N - 1]
    }

    #[inline(always)]
    pub fn add(mut self, other: Self) -> Self {
        for lane in 0..N {
            self.gradients[lane] += other.gradients[lane];
            self.hessians[lane] += other.hessians[lane];
        }
        self
    }

    #[inline(always)]
    pub fn subtract(mut self, other: Self) -> Self {
        for lane in 0..N {
            self.gradients[lane] -= other.gradients[lane];
            self.hessians[lane] -= other.hessians[lane];
        }
        self
    }

    /// Twice the loss reduction of a Newton step on these rows.
    #[inline(always)]
    fn compute_score(&self, l2_regularization: f32) -> f32 {
        let mut score = 0.0;
        for lane in 0..N - 1 {
            // Subtraction can leave a Hessian slightly below zero.
            let hessian = self.hessians[lane].abs() + l2_regularization;
            score += self.gradients[lane] * self.gradients[lane] / hessian;
        }
        score
    }
}

/// A split on the bins of a feature.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct BinSplit {
    pub feature_index: usize,
    /// Rows go right if their bin is from `first_bin` to `last_bin`, wrapping from 255 to 0.
    pub first_bin: u8,
    pub last_bin: u8,
    pub gain: f32,
}

impl BinSplit {
    #[inline(always)]
    pub fn goes_right(&self, bin: u8) -> bool {
        bin.wrapping_sub(self.first_bin) <= self.last_bin.wrapping_sub(self.first_bin)
    }
}

/// The part of a histogram that belongs to one feature. Runs of `stride` adjacent value bins are
/// merged, with a random `phase` for each tree: histograms stay small, and over many trees every
/// threshold is available.
struct Segment {
    feature_index: usize,
    range: Range<usize>,
    stride: usize,
    phase: usize,
    is_ordered: bool,
}

impl Segment {
    /// The offset in `range` that `bin` is added to.
    fn get_offset(&self, bin: u8) -> usize {
        (usize::from(bin) + self.phase).div_ceil(self.stride) * usize::from(bin != MISSING_BIN)
    }
}

/// Dense features that are accumulated together.
struct DenseGroup<'a> {
    bins: Vec<&'a [u8]>,
    /// For each feature and bin, the offset from the start of the group.
    offsets: [[u16; 256]; GROUP_SIZE],
    length: usize,
}

/// The arrangement of some features in a histogram: first the dense ones, then the sparse ones.
/// The segment of an ordered feature holds cumulative sums.
pub(super) struct HistogramLayout<'a> {
    segments: Vec<Segment>,
    dense_groups: Vec<DenseGroup<'a>>,
    /// For each sparse feature, the histogram index of its default bin.
    default_indices: Vec<usize>,
    /// The histogram indices of each row's sparse entries, in compressed row format.
    sparse_indices: Vec<u32>,
    row_offsets: Vec<usize>,
}

impl<'a> HistogramLayout<'a> {
    pub fn new(
        features: &[&'a BinnedFeature],
        feature_indices: &[usize],
        row_count: usize,
        max_bin_count: usize,
        generator: &mut Generator,
    ) -> Self {
        let (mut dense, mut sparse) = (Vec::new(), Vec::new());
        for &index in feature_indices {
            match &features[index].bins {
                RowBins::Dense(bins) => dense.push((index, bins.as_slice())),
                RowBins::Sparse { default_bin, entries } => {
                    sparse.push((index, *default_bin, entries.as_slice()));
                }
            }
        }
        let mut end = 0;
        let create_segment = |feature_index: usize| {
            let feature = features[feature_index];
            let (bin_count, is_ordered) = (feature.count_value_bins(), feature.is_ordered());
            let stride = if is_ordered { bin_count.div_ceil(max_bin_count) } else { 1 };
            let (start, phase) = (end, generator.random_range(0..stride as u32) as usize);
            end += 1 + (bin_count + phase).div_ceil(stride);
            Segment { feature_index, range: start..end, stride, phase, is_ordered }
        };
        let indices = dense.iter().map(|&(index, _)| index);
        let indices = indices.chain(sparse.iter().map(|&(index, ..)| index));
        let segments: Vec<Segment> = indices.map(create_segment).collect();
        let (dense_segments, sparse_segments) = segments.split_at(dense.len());
        let dense_groups = (dense.chunks(GROUP_SIZE).zip(dense_segments.chunks(GROUP_SIZE)))
            .map(|(dense, segments)| DenseGroup::new(dense.iter().map(|&(_, bins)| bins), segments))
            .collect();

        // A counting sort of the sparse entries by row.
        let mut row_offsets = vec![0; if sparse.is_empty() { 0 } else { row_count + 1 }];
        for &(row, _) in sparse.iter().flat_map(|&(.., entries)| entries) {
            row_offsets[row as usize] += 1;
        }
        let mut entry_count = 0;
        for offset in &mut row_offsets {
            entry_count += *offset;
            *offset = entry_count;
        }
        let (mut sparse_indices, mut default_indices) = (vec![0; entry_count], Vec::new());
        for (&(_, default_bin, entries), segment) in sparse.iter().zip(sparse_segments) {
            let get_index = |bin| segment.range.start + segment.get_offset(bin);
            default_indices.push(get_index(default_bin));
            for &(row, bin) in entries {
                row_offsets[row as usize] -= 1;
                sparse_indices[row_offsets[row as usize]] = get_index(bin) as u32;
            }
        }
        Self { segments, dense_groups, default_indices, sparse_indices, row_offsets }
    }

    /// Overwrites `histogram` with that of `rows`, whose gradients are `row_sums`, in the same
    /// order. Returns their total.
    pub fn build_histogram<const N: usize>(
        &self,
        rows: &[u32],
        row_sums: &[GradientSums<N>],
        histogram: &mut Vec<GradientSums<N>>,
    ) -> GradientSums<N> {
        histogram.clear();
        histogram.resize(self.segments.last().map_or(0, |last| last.range.end), GradientSums::ZERO);
        let mut remainder = histogram.as_mut_slice();
        let tasks = self.dense_groups.iter().map(|group| {
            (group, remainder.split_off_mut(..group.length).expect("the groups fit the histogram"))
        });
        let accumulate = |(group, output): (&DenseGroup<'_>, _)| {
            group.accumulate(rows, row_sums, output);
        };
        // Each bin is summed in row order by one thread, so the thread count has no effect.
        if rows.len() * self.dense_groups.len() * GROUP_SIZE >= MIN_PARALLEL_UPDATE_COUNT {
            parallel::map(tasks, accumulate);
        } else {
            tasks.for_each(accumulate);
        }
        simd::run_vectorized(
            #[inline(always)]
            || {
                let total = sum_all(row_sums);
                self.accumulate_sparse(rows, row_sums, total, histogram);
                for segment in self.segments.iter().filter(|segment| segment.is_ordered) {
                    let mut cumulative = GradientSums::ZERO;
                    for sums in &mut histogram[segment.range.clone()] {
                        cumulative = cumulative.add(*sums);
                        *sums = cumulative;
                    }
                }
                total
            },
        )
    }

    #[inline(always)]
    fn accumulate_sparse<const N: usize>(
        &self,
        rows: &[u32],
        row_sums: &[GradientSums<N>],
        total: GradientSums<N>,
        histogram: &mut [GradientSums<N>],
    ) {
        if self.default_indices.is_empty() {
            return;
        }
        for (&row, &sums) in rows.iter().zip(row_sums) {
            let entries = self.row_offsets[row as usize]..self.row_offsets[row as usize + 1];
            for &index in &self.sparse_indices[entries] {
                histogram[index as usize] = histogram[index as usize].add(sums);
            }
        }
        for (segment, &index) in self.segments.iter().rev().zip(self.default_indices.iter().rev()) {
            let remainder = total.subtract(sum_all(&histogram[segment.range.clone()]));
            histogram[index] = histogram[index].add(remainder);
        }
    }

    /// Calls `visit` with the best split of each feature that has one with a positive gain.
    #[inline(always)]
    pub fn visit_splits<const N: usize>(
        &self,
        histogram: &[GradientSums<N>],
        total: GradientSums<N>,
        hyperparameters: &Hyperparameters,
        mut visit: impl FnMut(BinSplit),
    ) {
        simd::run_vectorized(
            #[inline(always)]
            || {
                let search = SplitSearch::new(total, hyperparameters);
                for segment in &self.segments {
                    let sums = &histogram[segment.range.clone()];
                    if let Some(split) = search.find_split(segment, sums) {
                        visit(split);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn sum_all<const N: usize>(terms: &[GradientSums<N>]) -> GradientSums<N> {
    let mut total = GradientSums::ZERO;
    for &term in terms {
        total = total.add(term);
    }
    total
}

impl<'a> DenseGroup<'a> {
    fn new(bins: impl Iterator<Item = &'a [u8]>, segments: &[Segment]) -> Self {
        let (mut offsets, mut length) = ([[0; 256]; GROUP_SIZE], 0);
        for (offsets, segment) in offsets.iter_mut().zip(segments) {
            // `get_offset` for every bin, without its division.
            offsets[usize::from(MISSING_BIN)] = length as u16;
            let (mut offset, mut run_length) = (length + 1, segment.phase);
            length += segment.range.len();
            for element in offsets[1..].iter_mut().take(segment.range.len() * segment.stride) {
                *element = offset as u16;
                run_length += 1;
                if run_length == segment.stride {
                    (offset, run_length) = (offset + 1, 0);
                }
            }
        }
        Self { bins: bins.collect(), offsets, length }
    }

    fn accumulate<const N: usize>(
        &self,
        rows: &[u32],
        row_sums: &[GradientSums<N>],
        histogram: &mut [GradientSums<N>],
    ) {
        simd::run_vectorized(
            #[inline(always)]
            || match self.bins[..] {
                [a, b, c, d] => add_rows([a, b, c, d], &self.offsets, rows, row_sums, histogram),
                [a, b, c] => add_rows([a, b, c], &self.offsets, rows, row_sums, histogram),
                [a, b] => add_rows([a, b], &self.offsets, rows, row_sums, histogram),
                _ => add_rows([self.bins[0]], &self.offsets, rows, row_sums, histogram),
            },
        );
    }
}

#[inline(always)]
fn add_rows<const N: usize, const FEATURES: usize>(
    mut bins: [&[u8]; FEATURES],
    offsets: &[[u16; 256]; GROUP_SIZE],
    rows: &[u32],
    row_sums: &[GradientSums<N>],
    histogram: &mut [GradientSums<N>],
) {
    // Equal lengths let the features share one bounds check.
    let row_count = bins[0].len();
    for bins in &mut bins {
        *bins = &bins[..row_count];
    }
    for (&row, &sums) in rows.iter().zip(row_sums) {
        for feature in 0..FEATURES {
            let bin = usize::from(bins[feature][row as usize]);
            let element = &mut histogram[usize::from(offsets[feature][bin])];
            *element = element.add(sums);
        }
    }
}

/// The search for the best split of one leaf.
struct SplitSearch<const N: usize> {
    total: GradientSums<N>,
    parent_score: f32,
    l2_regularization: f32,
    min_row_count: f32,
}

impl<const N: usize> SplitSearch<N> {
    #[inline(always)]
    fn new(total: GradientSums<N>, hyperparameters: &Hyperparameters) -> Self {
        let Hyperparameters { l2_regularization, min_leaf_row_count, .. } = *hyperparameters;
        let parent_score = total.compute_score(l2_regularization);
        Self { total, parent_score, l2_regularization, min_row_count: min_leaf_row_count }
    }

    #[inline(always)]
    fn find_split(&self, segment: &Segment, sums: &[GradientSums<N>]) -> Option<BinSplit> {
        let feature_index = segment.feature_index;
        if !segment.is_ordered {
            let (gain, index) = self.find_best_side(&sums[1..], GradientSums::ZERO);
            let bin = index as u8 + 1;
            let split = BinSplit { feature_index, first_bin: bin, last_bin: bin, gain };
            return (gain > 0.0).then_some(split);
        }
        let (missing, candidates) = (sums[usize::from(MISSING_BIN)], &sums[..sums.len() - 1]);
        let (mut gain, mut offset) = self.find_best_side(candidates, GradientSums::ZERO);
        // Without missing values in this leaf, any later ones follow the majority.
        let mut missing_goes_right = 2.0 * sums[offset].row_count() < self.total.row_count();
        if missing.row_count() > 0.0 {
            let (right_gain, right_offset) = self.find_best_side(candidates, missing);
            missing_goes_right = right_gain > gain;
            if missing_goes_right {
                (gain, offset) = (right_gain, right_offset);
            }
        }
        let first_bin = (offset * segment.stride).saturating_sub(segment.phase) as u8 + 1;
        let last_bin = if missing_goes_right { MISSING_BIN } else { u8::MAX };
        (gain > 0.0).then_some(BinSplit { feature_index, first_bin, last_bin, gain })
    }

    /// The maximum gain and its index, where one side of a split is a candidate minus `excluded`.
    #[inline(always)]
    fn find_best_side(
        &self,
        candidates: &[GradientSums<N>],
        excluded: GradientSums<N>,
    ) -> (f32, usize) {
        // The index replaces the low byte of the gain, so that the argmax is an integer maximum,
        // which vectorizes.
        let mut best_key = 0;
        for (index, candidate) in candidates.iter().enumerate() {
            let side = candidate.subtract(excluded);
            let other_side = self.total.subtract(side);
            let gain = side.compute_score(self.l2_regularization)
                + other_side.compute_score(self.l2_regularization)
                - self.parent_score;
            let is_allowed = (side.row_count() >= self.min_row_count)
                & (other_side.row_count() >= self.min_row_count);
            let key = (gain.to_bits().cast_signed() & !0xff) | index as i32;
            best_key = best_key.max(if is_allowed { key } else { 0 });
        }
        (f32::from_bits((best_key & !0xff).cast_unsigned()), (best_key & 0xff) as usize)
    }
}
