//! [`BoostedTreesModel`] as a `TreeEnsembleRegressor`.

use comite::calibration::{Link, Sigmoid};
use comite::learners::boosted_trees::{BoostedTreesModel, Tree, TreeColumn, TreeSplit};
use comite::training::Calibrated;

use super::graph::{Graph, TensorId};
use super::level_encoding::encode_levels;
use super::outputs::convert_to_logits;
use super::preprocessing::FeatureTensors;
use super::proto::{Attribute, DataType};
use crate::error::{Error, Result};

pub fn compute_logits(
    graph: &Graph,
    model: &Calibrated<BoostedTreesModel>,
    features: FeatureTensors,
) -> Result<TensorId> {
    let (slope, intercept) = match model.link {
        Link::Binary(Sigmoid { slope, intercept }) => (slope, intercept),
        Link::Classes { slope, .. } => (slope, 0.0),
        Link::Pairs { .. } => return Err(Error::data("boosted trees cannot have a pairwise link")),
    };
    let scores = graph.apply_scalar("Mul", compute_scores(graph, &model.scorer, features)?, slope);
    let scores = graph.apply_scalar("Add", scores, intercept);
    Ok(convert_to_logits(graph, scores, model.scorer.base_scores.len()))
}

/// A column for each of the model's `base_scores`.
pub fn compute_scores(
    graph: &Graph,
    model: &BoostedTreesModel,
    features: FeatureTensors,
) -> Result<TensorId> {
    let blocks = [
        select_tree_columns(graph, &model.columns, features.values),
        encode_levels(graph, &model.encodings, features)?,
    ];
    let inputs = match &Vec::from_iter(blocks.into_iter().flatten())[..] {
        [] => features.values,
        blocks => graph.concat_columns(blocks),
    };
    // The base scores are a tree of one leaf, because the operator requires at least one tree.
    let base_tree = Tree { splits: Vec::new(), leaf_values: model.base_scores.clone() };
    let (mut ensemble, output_count) = (Ensemble::default(), model.base_scores.len());
    for (tree_index, tree) in (0..).zip([&base_tree].into_iter().chain(&model.trees)) {
        ensemble.push_tree(tree_index, tree, output_count);
    }
    let attributes = ensemble.into_attributes(output_count);
    let scores = graph.apply_op_with("TreeEnsembleRegressor", &[inputs], attributes);
    Ok(graph.cast_values(scores, DataType::Double))
}

/// The values of `columns`, if there are any, with NaN where an indicator is not zero.
fn select_tree_columns(
    graph: &Graph,
    columns: &[TreeColumn],
    matrix: TensorId,
) -> Option<TensorId> {
    if columns.is_empty() {
        return None;
    }
    let values =
        graph.select_columns(matrix, columns.iter().map(|column| column.output_index as usize));
    let indicator_indices = columns.iter().map(|column| column.indicator_index);
    let indicators = graph
        .select_columns(matrix, indicator_indices.clone().map(|index| index.unwrap_or(0) as usize));
    let has_indicator = indicator_indices.map(|index| index.is_some().into());
    let indicators = graph.apply_per_column("Mul", indicators, has_indicator);
    let is_missing = graph.cast_values(indicators, DataType::Bool);
    Some(graph.apply_op("Where", &[is_missing, graph.add_scalar(f64::NAN), values]))
}

/// The operator's two tables. In each tree, node 0 is the root, and split `i` has the children
/// `2i + 1` (left) and `2i + 2` (right).
#[derive(Default)]
struct Ensemble {
    nodes: Vec<Node>,
    targets: Vec<Target>,
}

struct Node {
    tree_index: i64,
    node_index: i64,
    /// The split and its left child; `None` for a leaf.
    branch: Option<(TreeSplit, i64)>,
}

/// One score of one leaf.
struct Target {
    tree_index: i64,
    node_index: i64,
    output_index: i64,
    value: f32,
}

impl Ensemble {
    fn push_tree(&mut self, tree_index: i64, tree: &Tree, output_count: usize) {
        let mut branches = vec![None; 2 * tree.splits.len() + 1];
        let mut leaf_nodes = vec![0];
        for (index, split) in (0..).zip(&tree.splits) {
            let (leaf_node, left) = (&mut leaf_nodes[split.leaf_index as usize], 2 * index + 1);
            branches[*leaf_node as usize] = Some((*split, left));
            *leaf_node = left;
            leaf_nodes.push(left + 1);
        }
        let create_node = |(node_index, branch)| Node { tree_index, node_index, branch };
        self.nodes.extend((0..).zip(branches).map(create_node));
        for (node_index, values) in
            leaf_nodes.into_iter().zip(tree.leaf_values.chunks(output_count))
        {
            let create_target =
                |(output_index, &value)| Target { tree_index, node_index, output_index, value };
            self.targets.extend((0..).zip(values).map(create_target));
        }
    }

    fn into_attributes(self, output_count: usize) -> [Attribute; 13] {
        let Self { nodes, targets } = self;
        let collect_nodes = |name, get_value: fn(&Node) -> i64| {
            Attribute::from_ints(name, nodes.iter().map(get_value).collect())
        };
        let branches = nodes.iter().map(|node| node.branch);
        let collect_branches = |name, get_value: fn((TreeSplit, i64)) -> i64| {
            let values = branches.clone().map(|branch| branch.map_or(0, get_value));
            Attribute::from_ints(name, values.collect())
        };
        let collect_targets = |name, get_value: fn(&Target) -> i64| {
            Attribute::from_ints(name, targets.iter().map(get_value).collect())
        };
        let modes = branches.clone().map(|branch| branch.map_or("LEAF", |_| "BRANCH_LEQ").into());
        let thresholds =
            branches.clone().map(|branch| branch.map_or(0.0, |(split, _)| split.threshold));
        [
            Attribute::from_int("n_targets", output_count as i64),
            collect_nodes("nodes_treeids", |node| node.tree_index),
            collect_nodes("nodes_nodeids", |node| node.node_index),
            Attribute::from_strings("nodes_modes", modes.collect()),
            Attribute::from_floats("nodes_values", thresholds.collect()),
            collect_branches("nodes_featureids", |(split, _)| split.feature_index.into()),
            collect_branches("nodes_truenodeids", |(_, left)| left),
            collect_branches("nodes_falsenodeids", |(_, left)| left + 1),
            collect_branches("nodes_missing_value_tracks_true", |(split, _)| {
                (!split.missing_goes_right).into()
            }),
            collect_targets("target_treeids", |target| target.tree_index),
            collect_targets("target_nodeids", |target| target.node_index),
            collect_targets("target_ids", |target| target.output_index),
            Attribute::from_floats("target_weights", targets.iter().map(|it| it.value).collect()),
        ]
    }
}
