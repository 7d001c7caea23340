//! Converts trees on bins to trees on the values of the matrix.

use std::collections::{BTreeMap, BTreeSet};

use super::binning::MISSING_BIN;
use super::booster::BinnedTree;
use super::features::{BinnedFeature, FeatureSource};
use super::grower::LeafSplit;
use super::histogram::BinSplit;
use super::model::{BoostedTreesModel, Tree, TreeColumn, TreeSplit};

/// The gain of one split, in terms of the input columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SplitGain {
    /// The preprocessor's input column.
    pub input_index: u32,
    /// In the units of the matrix. `None` for a split on a category, its encoding or missingness.
    pub threshold: Option<f32>,
    pub gain: f32,
}

fn iter_splits(trees: &[BinnedTree]) -> impl Iterator<Item = BinSplit> {
    trees.iter().flat_map(|tree| &tree.splits).map(|applied| applied.split)
}

pub(super) fn list_split_gains(
    features: &[&BinnedFeature],
    trees: &[BinnedTree],
) -> Vec<SplitGain> {
    let convert = |split: BinSplit| {
        let BinnedFeature { input_index, source, .. } = features[split.feature_index];
        let is_numeric = matches!(source, FeatureSource::Numeric { .. });
        let threshold = get_threshold(source, split).filter(|_| is_numeric);
        SplitGain { input_index: *input_index, threshold, gain: split.gain }
    };
    iter_splits(trees).map(convert).collect()
}

/// Builds a model that has only the features that `trees` split on.
pub(super) fn build_model(
    features: &[&BinnedFeature],
    base_scores: Vec<f32>,
    trees: &[BinnedTree],
    round_losses: Vec<f64>,
) -> BoostedTreesModel {
    let get_source = |split: BinSplit| &features[split.feature_index].source;
    let columns: BTreeSet<_> =
        iter_splits(trees).filter_map(|split| get_column(get_source(split), split)).collect();
    let columns = Vec::from_iter(columns);
    let (mut encodings, mut encoding_indices) = (Vec::new(), BTreeMap::new());
    let mut convert_split = |&LeafSplit { leaf_index, split }: &LeafSplit| {
        let source = get_source(split);
        let feature_index = match source {
            FeatureSource::Encoded { encoding, .. } => {
                *encoding_indices.entry(split.feature_index).or_insert_with(|| {
                    encodings.push(encoding.clone());
                    columns.len() + encodings.len() - 1
                })
            }
            _ => columns.partition_point(|&column| Some(column) < get_column(source, split)),
        };
        TreeSplit {
            leaf_index: leaf_index as u32,
            feature_index: feature_index as u32,
            threshold: get_threshold(source, split).unwrap_or(f32::MIN),
            missing_goes_right: split.goes_right(MISSING_BIN),
            gain: split.gain,
        }
    };
    let convert_tree = |tree: &BinnedTree| Tree {
        splits: tree.splits.iter().map(&mut convert_split).collect(),
        leaf_values: tree.leaf_values.clone(),
    };
    let trees = trees.iter().map(convert_tree).collect();
    BoostedTreesModel { columns, encodings, base_scores, trees, round_losses }
}

/// The column of the matrix that `split` tests; `None` for an encoding.
fn get_column(source: &FeatureSource, split: BinSplit) -> Option<TreeColumn> {
    match source {
        FeatureSource::Numeric { column, .. } => Some(*column),
        FeatureSource::Levels { output_indices } => {
            let output_index = output_indices[usize::from(split.first_bin) - 1];
            Some(TreeColumn { output_index, indicator_index: None })
        }
        FeatureSource::Encoded { .. } => None,
    }
}

/// `None` if `split` only separates the missing values.
fn get_threshold(source: &FeatureSource, split: BinSplit) -> Option<f32> {
    match source {
        FeatureSource::Numeric { thresholds, .. } | FeatureSource::Encoded { thresholds, .. } => {
            usize::from(split.first_bin).checked_sub(2).map(|index| thresholds[index])
        }
        FeatureSource::Levels { .. } => Some(0.0),
    }
}
