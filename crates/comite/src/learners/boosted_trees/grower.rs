//! Leaf-wise growth of one tree.

use std::ops::Range;

use super::config::{BOOSTING, Hyperparameters};
use super::features::BinnedFeature;
use super::histogram::{BinSplit, GradientSums, HistogramLayout};
use crate::{Control, Result, simd};

/// A split that was applied to a leaf.
#[derive(Debug, Clone, Copy)]
pub(super) struct LeafSplit {
    pub leaf_index: usize,
    pub split: BinSplit,
}

/// The inputs of one tree.
pub(super) struct TreeInput<'a, const N: usize> {
    pub features: &'a [&'a BinnedFeature],
    pub layout: &'a HistogramLayout<'a>,
    /// The gradients of each row. Only those of the sampled rows are read.
    pub row_sums: &'a [GradientSums<N>],
    pub hyperparameters: &'a Hyperparameters,
}

struct Leaf<const N: usize> {
    /// The leaf's part of [`TreeGrower::rows`].
    range: Range<usize>,
    total: GradientSums<N>,
    histogram: Vec<GradientSums<N>>,
    best_split: Option<BinSplit>,
    /// The factor on the gain that gives the leaf's priority; it decreases with depth.
    discount: f32,
}

/// Grows trees, and keeps its buffers between them.
#[derive(Default)]
pub(super) struct TreeGrower<const N: usize> {
    /// The sampled rows, which growth groups by leaf.
    pub rows: Vec<u32>,
    /// The leaf of every row, sampled or not, in the last tree.
    pub row_leaves: Vec<u8>,
    right_rows: Vec<u32>,
    gathered_sums: Vec<GradientSums<N>>,
    expanded_bins: Vec<u8>,
    histogram_pool: Vec<Vec<GradientSums<N>>>,
}

impl<const N: usize> TreeGrower<N> {
    /// Repeatedly splits the leaf with the largest discounted gain.
    pub fn grow_tree(
        &mut self,
        input: &TreeInput<'_, N>,
        control: &Control,
    ) -> Result<Vec<LeafSplit>> {
        self.row_leaves.clear();
        self.row_leaves.resize(input.row_sums.len(), 0);
        let mut leaves = vec![self.create_leaf(input, 0..self.rows.len())];
        leaves[0].find_best_split(input);
        let mut splits = Vec::new();
        while let Some(best) = select_next_split(&leaves) {
            control.check_cancelled()?;
            splits.push(best);
            self.assign_leaves(input, best, leaves.len() as u8);
            if leaves.len() + 1 == input.hyperparameters.max_leaf_count {
                break;
            }
            let left = &mut leaves[best.leaf_index];
            let mut right = self.split_leaf(input, left, best.leaf_index as u8);
            left.find_best_split(input);
            right.find_best_split(input);
            leaves.push(right);
        }
        self.histogram_pool.extend(leaves.into_iter().map(|leaf| leaf.histogram));
        Ok(splits)
    }

    /// The gain of each feature's best split of all sampled rows.
    pub fn compute_root_gains(&mut self, input: &TreeInput<'_, N>) -> Vec<f32> {
        let root = self.create_leaf(input, 0..self.rows.len());
        let mut gains = vec![0.0; input.features.len()];
        input.layout.visit_splits(&root.histogram, root.total, input.hyperparameters, |split| {
            gains[split.feature_index] = split.gain;
        });
        gains
    }

    fn create_leaf(&mut self, input: &TreeInput<'_, N>, range: Range<usize>) -> Leaf<N> {
        let rows = &self.rows[range.clone()];
        self.gathered_sums.clear();
        self.gathered_sums.extend(rows.iter().map(|&row| input.row_sums[row as usize]));
        let mut histogram = self.histogram_pool.pop().unwrap_or_default();
        let total = input.layout.build_histogram(rows, &self.gathered_sums, &mut histogram);
        Leaf { range, total, histogram, best_split: None, discount: 1.0 }
    }

    fn assign_leaves(&mut self, input: &TreeInput<'_, N>, applied: LeafSplit, right_leaf: u8) {
        let feature = input.features[applied.split.feature_index];
        let bins = feature.bins.to_dense(self.row_leaves.len(), &mut self.expanded_bins);
        let row_leaves = self.row_leaves.as_mut_slice();
        simd::run_vectorized(
            #[inline(always)]
            move || {
                let (left_leaf, split) = (applied.leaf_index as u8, applied.split);
                for (leaf, &bin) in row_leaves.iter_mut().zip(bins) {
                    let is_moved = (*leaf == left_leaf) & split.goes_right(bin);
                    *leaf += u8::from(is_moved) * (right_leaf - left_leaf);
                }
            },
        );
    }

    /// Turns `leaf` into its left child, and returns the right one. Only the smaller child's
    /// histogram is built; the other is the parent's minus that.
    fn split_leaf(&mut self, input: &TreeInput<'_, N>, leaf: &mut Leaf<N>, index: u8) -> Leaf<N> {
        let middle = self.partition_rows(leaf.range.clone(), index);
        let (left, right) = (leaf.range.start..middle, middle..leaf.range.end);
        let is_left_smaller = left.len() < right.len();
        let (smaller, larger) = if is_left_smaller { (left, right) } else { (right, left) };
        let mut sibling = self.create_leaf(input, smaller);
        (leaf.range, leaf.total) = (larger, leaf.total.subtract(sibling.total));
        leaf.discount *= BOOSTING.depth_discount;
        sibling.discount = leaf.discount;
        simd::run_vectorized(
            #[inline(always)]
            || {
                for (sums, &term) in leaf.histogram.iter_mut().zip(&sibling.histogram) {
                    *sums = sums.subtract(term);
                }
            },
        );
        if is_left_smaller {
            std::mem::swap(leaf, &mut sibling);
        }
        sibling
    }

    /// A stable, branchless partition of `range` that puts the rows of `left_leaf` first. Returns
    /// the index of the first other row.
    fn partition_rows(&mut self, range: Range<usize>, left_leaf: u8) -> usize {
        self.right_rows.resize(self.rows.len(), 0);
        let (rows, right_rows) = (&mut self.rows[range.clone()], self.right_rows.as_mut_slice());
        let (row_leaves, mut left_count) = (self.row_leaves.as_slice(), 0);
        for index in 0..rows.len() {
            let row = rows[index];
            (rows[left_count], right_rows[index - left_count]) = (row, row);
            left_count += usize::from(row_leaves[row as usize] == left_leaf);
        }
        rows[left_count..].copy_from_slice(&right_rows[..range.len() - left_count]);
        range.start + left_count
    }
}

impl<const N: usize> Leaf<N> {
    fn find_best_split(&mut self, input: &TreeInput<'_, N>) {
        self.best_split = None;
        if self.total.row_count() < 2.0 * input.hyperparameters.min_leaf_row_count {
            return;
        }
        input.layout.visit_splits(&self.histogram, self.total, input.hyperparameters, |split| {
            if self.best_split.is_none_or(|best| split.gain > best.gain) {
                self.best_split = Some(split);
            }
        });
    }
}

fn select_next_split<const N: usize>(leaves: &[Leaf<N>]) -> Option<LeafSplit> {
    let candidates = (leaves.iter().enumerate())
        .filter_map(|(leaf_index, leaf)| Some(LeafSplit { leaf_index, split: leaf.best_split? }));
    // Non-negative floats are ordered like their bits.
    candidates.max_by_key(|next| (next.split.gain * leaves[next.leaf_index].discount).to_bits())
}
