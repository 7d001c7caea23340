//! A trained ensemble of trees, and its prediction.

use ndarray::Array2;

use serde::{Deserialize, Serialize};

use crate::calibration::{Link, Sigmoid};
use crate::linalg::{Matrix, Row, TILE_ROWS};
use crate::multiclass::count_class_outputs;
use crate::preprocessing::Preprocessor;
use crate::training::{CalibratedRef, Scorer};
use crate::{Control, Result, check_invariant, simd};

/// The scores are logits, so at this scale the prior of the link leaves them unchanged.
pub(super) const SCORE_SCALE: f64 = Sigmoid::DEFAULT.slope;
/// The number of rows evaluated together when there are too few for a tile.
const SMALL_BATCH_ROWS: usize = 8;

/// Gradient-boosted trees. The scores of a row are `base_scores` plus one leaf of each tree: a
/// logit for each class, or with two classes only the second's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BoostedTreesModel {
    /// The first features that splits refer to, in strictly increasing order of `output_index`.
    pub columns: Vec<TreeColumn>,
    /// The remaining features: encoding `i` is feature `columns.len() + i`.
    pub encodings: Vec<LevelEncoding>,
    /// The scores before the first tree.
    pub base_scores: Vec<f32>,
    /// One tree for each round.
    pub trees: Vec<Tree>,
    /// The mean log loss of the training rows after each round.
    pub round_losses: Vec<f64>,
}

/// A feature that is a column of the preprocessed matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TreeColumn {
    /// The column's index in the matrix.
    pub output_index: u32,
    /// The value is missing where this column of the matrix is not zero.
    pub indicator_index: Option<u32>,
}

/// A feature that maps the level of a one-hot encoded column to a number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LevelEncoding {
    /// The index in the matrix of the first level.
    pub first_output_index: u32,
    /// A value for each level, then one for an unknown level.
    pub values: Vec<f32>,
}

/// A decision tree, stored as the sequence of splits that grew it. Every row starts in leaf 0, and
/// split `i` moves the rows of its leaf that go right to leaf `i + 1`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// The splits, in the order in which they apply.
    pub splits: Vec<TreeSplit>,
    /// The row-major scores of the `splits.len() + 1` leaves.
    pub leaf_values: Vec<f32>,
}

/// A test of one feature.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TreeSplit {
    /// The leaf that is split; at most this split's own index.
    pub leaf_index: u32,
    /// An index into the model's `columns`, continued by its `encodings`.
    pub feature_index: u32,
    /// A row goes right if its value is greater.
    pub threshold: f32,
    /// The direction of a missing value.
    pub missing_goes_right: bool,
    /// The reduction of the training loss, for feature importances.
    pub gain: f32,
}

impl BoostedTreesModel {
    /// The uncalibrated logits of the rows of `matrix`, with a column for each class.
    pub fn compute_logits(&self, matrix: &Matrix, control: &Control) -> Result<Array2<f64>> {
        let link = Link::create_proportional(self.output_count(), 1.0);
        CalibratedRef { scorer: self, link: &link }.compute_logits(matrix, control)
    }

    /// Checks a loaded model against the columns of `layout`, so that using it cannot panic.
    pub fn validate(&self, layout: &Matrix, class_count: usize) -> Result<()> {
        let output_count = count_class_outputs(class_count);
        let is_column = |index: u32| (index as usize) < layout.column_count();
        let is_valid_column = |column: &TreeColumn| {
            is_column(column.output_index) && column.indicator_index.is_none_or(is_column)
        };
        let is_valid_encoding = |encoding: &LevelEncoding| {
            let end = encoding.first_output_index as usize + encoding.values.len();
            encoding.values.len() >= 2 && end - 1 <= layout.column_count()
        };
        check_invariant(
            self.columns.is_sorted_by(|a, b| a.output_index < b.output_index)
                && self.columns.iter().all(is_valid_column)
                && self.encodings.iter().all(is_valid_encoding),
            "a tree feature has an unsorted or out-of-range column index",
        )?;
        let is_valid_split = |(index, split): (usize, &TreeSplit)| {
            split.leaf_index as usize <= index
                && (split.feature_index as usize) < self.count_features()
        };
        let is_valid_tree = |tree: &Tree| {
            tree.leaf_values.len() == (tree.splits.len() + 1) * output_count
                && tree.splits.iter().enumerate().all(is_valid_split)
        };
        check_invariant(
            self.base_scores.len() == output_count && self.trees.iter().all(is_valid_tree),
            "a tree has an out-of-range index or the wrong number of leaf values",
        )
    }

    /// Each input column's fraction of the total gain of the splits.
    pub fn compute_importances(&self, preprocessor: &Preprocessor) -> Vec<f64> {
        let splits = self.trees.iter().flat_map(|tree| &tree.splits);
        let total_gain: f64 = splits.clone().map(|split| f64::from(split.gain)).sum();
        preprocessor.sum_by_input(splits.map(|split| {
            (
                self.get_output_index(split.feature_index) as usize,
                f64::from(split.gain) / total_gain,
            )
        }))
    }

    /// The index in the matrix of a feature's column, or of its first level.
    fn get_output_index(&self, feature_index: u32) -> u32 {
        match (feature_index as usize).checked_sub(self.columns.len()) {
            None => self.columns[feature_index as usize].output_index,
            Some(index) => self.encodings[index].first_output_index,
        }
    }

    fn count_features(&self) -> usize {
        self.columns.len() + self.encodings.len()
    }

    /// Writes the features of `row` to element `lane` of zeroed `values`; NaN if missing.
    #[inline(always)]
    fn write_features<const N: usize>(&self, row: Row<'_>, lane: usize, values: &mut [[f32; N]]) {
        let (column_values, encoding_values) = values.split_at_mut(self.columns.len());
        for &(offset, value) in row.sparse {
            let output_index = row.dense.len() as u32 + offset;
            let found = self.columns.binary_search_by_key(&output_index, |c| c.output_index);
            if let Ok(index) = found {
                column_values[index][lane] = value;
            }
        }
        for (column, values) in self.columns.iter().zip(column_values) {
            if let Some(&value) = row.dense.get(column.output_index as usize) {
                values[lane] = value;
            }
            if column.indicator_index.is_some_and(|index| row.get_value(index) != 0.0) {
                values[lane] = f32::NAN;
            }
        }
        for (encoding, values) in self.encodings.iter().zip(encoding_values) {
            let level = row.find_level(encoding.first_output_index, encoding.values.len() - 1);
            values[lane] = encoding.values[level];
        }
    }

    /// Scores up to `N` rows.
    #[inline(always)]
    fn score_batch<const N: usize>(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        let mut values = vec![[0.0; N]; self.count_features()];
        for (lane, &row) in rows.iter().enumerate() {
            self.write_features(matrix.row(row as usize), lane, &mut values);
        }
        let output_count = self.output_count();
        for (score, &base_score) in scores.iter_mut().zip(self.base_scores.iter().cycle()) {
            *score = f64::from(base_score);
        }
        for tree in &self.trees {
            let leaves = tree.find_leaves(&values);
            if output_count == 1 {
                for (score, &leaf) in scores.iter_mut().zip(&leaves) {
                    *score += f64::from(tree.leaf_values[leaf as usize]);
                }
                continue;
            }
            for (scores, &leaf) in scores.chunks_exact_mut(output_count).zip(&leaves) {
                let leaf_values = &tree.leaf_values[leaf as usize * output_count..];
                scores.iter_mut().zip(leaf_values).for_each(|(a, &b)| *a += f64::from(b));
            }
        }
    }
}

impl Tree {
    /// Applies every split to every row. That vectorizes and has no branch to mispredict, so it is
    /// faster than a traversal for each row.
    #[inline(always)]
    fn find_leaves<const N: usize>(&self, values: &[[f32; N]]) -> [u32; N] {
        let mut leaves = [0; N];
        for (right_leaf, split) in (1..).zip(&self.splits) {
            let missing_goes_right = split.missing_goes_right;
            for (leaf, &value) in leaves.iter_mut().zip(&values[split.feature_index as usize]) {
                let goes_right = (value > split.threshold) | (value.is_nan() & missing_goes_right);
                *leaf = if goes_right & (*leaf == split.leaf_index) { right_leaf } else { *leaf };
            }
        }
        leaves
    }
}

impl Scorer for BoostedTreesModel {
    fn output_count(&self) -> usize {
        self.base_scores.len()
    }

    fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        simd::run_vectorized(
            #[inline(always)]
            || match rows.len() {
                ..=SMALL_BATCH_ROWS => self.score_batch::<SMALL_BATCH_ROWS>(matrix, rows, scores),
                _ => self.score_batch::<TILE_ROWS>(matrix, rows, scores),
            },
        );
    }

    fn get_score_scale(&self) -> Option<f64> {
        Some(SCORE_SCALE)
    }

    fn create_default_link(&self, _: f64) -> Link {
        Link::create_proportional(self.output_count(), 1.0)
    }

    fn validate(&self, layout: &Matrix, class_count: usize) -> Result<()> {
        self.validate(layout, class_count)
    }
}
