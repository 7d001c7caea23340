//! The trees of an ensemble, stored as parallel arrays.

use comite::learners::boosted_trees::{Tree, TreeSplit};
use serde::{Deserialize, Serialize};

use crate::model_file::convert::{Convert, Result, check_length};
use crate::model_file::packed::Packed;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeTable {
    /// The number of scores in a leaf; 0 if there are no trees.
    output_count: usize,
    /// One for each tree. The other arrays concatenate the trees' splits, or their leaves.
    split_counts: Packed<u32>,
    leaf_indices: Packed<u32>,
    feature_indices: Packed<u32>,
    thresholds: Packed<f32>,
    missing_goes_right: Packed<u8>,
    gains: Packed<f32>,
    leaf_values: Packed<f32>,
}

impl Convert<TreeTable> for Vec<Tree> {
    fn convert(self) -> Result<TreeTable> {
        let count_outputs = |tree: &Tree| tree.leaf_values.len() / (tree.splits.len() + 1);
        let iter_splits = || self.iter().flat_map(|tree| &tree.splits);
        Ok(TreeTable {
            output_count: self.first().map_or(0, count_outputs),
            split_counts: self.iter().map(|tree| tree.splits.len() as u32).collect(),
            leaf_indices: iter_splits().map(|split| split.leaf_index).collect(),
            feature_indices: iter_splits().map(|split| split.feature_index).collect(),
            thresholds: iter_splits().map(|split| split.threshold).collect(),
            missing_goes_right: iter_splits().map(|it| it.missing_goes_right.into()).collect(),
            gains: iter_splits().map(|split| split.gain).collect(),
            leaf_values: self.iter().flat_map(|tree| &tree.leaf_values).copied().collect(),
        })
    }
}

impl Convert<Vec<Tree>> for TreeTable {
    fn convert(self) -> Result<Vec<Tree>> {
        let split_counts = self.split_counts.0.iter().map(|&count| count as usize);
        let split_count = split_counts.clone().fold(0, usize::saturating_add);
        check_length("leaf_indices", self.leaf_indices.0.len(), split_count)?;
        check_length("feature_indices", self.feature_indices.0.len(), split_count)?;
        check_length("thresholds", self.thresholds.0.len(), split_count)?;
        check_length("missing_goes_right", self.missing_goes_right.0.len(), split_count)?;
        check_length("gains", self.gains.0.len(), split_count)?;
        let value_count = (split_count + split_counts.len()).saturating_mul(self.output_count);
        check_length("leaf_values", self.leaf_values.0.len(), value_count)?;
        let mut splits = (0..split_count).map(|index| TreeSplit {
            leaf_index: self.leaf_indices.0[index],
            feature_index: self.feature_indices.0[index],
            threshold: self.thresholds.0[index],
            missing_goes_right: self.missing_goes_right.0[index] != 0,
            gain: self.gains.0[index],
        });
        let mut leaf_values = self.leaf_values.0.iter().copied();
        let take_tree = |count: usize| Tree {
            splits: splits.by_ref().take(count).collect(),
            leaf_values: leaf_values.by_ref().take((count + 1) * self.output_count).collect(),
        };
        Ok(split_counts.map(take_tree).collect())
    }
}
