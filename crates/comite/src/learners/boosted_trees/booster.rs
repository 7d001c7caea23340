//! The boosting of one model, on one subset of the rows.

use rand::RngExt;

use super::config::Hyperparameters;
use super::feature_sampler::FeatureSampler;
use super::features::BinnedFeature;
use super::grower::{LeafSplit, TreeGrower, TreeInput};
use super::histogram::{GradientSums, HistogramLayout};
use super::leaf_values::compute_leaf_values;
use super::objective::{Projection, RowChunk};
use crate::multiclass::count_class_outputs;
use crate::random::{self, Generator};
use crate::training::TrainingSet;
use crate::{Control, Result, parallel};

/// A constant, so that sums and samples do not depend on the thread count.
const CHUNK_ROWS: usize = 16_384;
/// Added to the weight of each class, so that an absent class has a finite base score.
const PSEUDO_CLASS_WEIGHT: f64 = 0.5;

/// A tree whose splits refer to bins.
pub(super) struct BinnedTree {
    pub splits: Vec<LeafSplit>,
    pub leaf_values: Vec<f32>,
}

/// A model in training. It keeps the scores of all rows, including those it is not trained on.
pub(super) struct Booster<'a, const N: usize> {
    pub features: Vec<&'a BinnedFeature>,
    pub base_scores: Vec<f32>,
    pub trees: Vec<BinnedTree>,
    hyperparameters: Hyperparameters,
    chunks: Vec<RowChunk<'a>>,
    row_sums: Vec<GradientSums<N>>,
    feature_sampler: FeatureSampler,
    grower: TreeGrower<N>,
    generator: Generator,
}

impl<'a, const N: usize> Booster<'a, N> {
    pub fn new(
        features: Vec<&'a BinnedFeature>,
        training_set: &'a TrainingSet,
        training_rows: &[u32],
        hyperparameters: Hyperparameters,
        seed: u64,
    ) -> Self {
        let mut weights = vec![0.0; training_set.row_count()];
        let mut class_weights = vec![PSEUDO_CLASS_WEIGHT; training_set.class_count];
        for row in training_rows.iter().map(|&row| row as usize) {
            weights[row] = training_set.weights[row];
            class_weights[training_set.labels[row] as usize] += f64::from(weights[row]);
        }
        let first_class = class_weights.len() - count_class_outputs(class_weights.len());
        let base_scores: Vec<f32> = (class_weights[first_class..].iter())
            .map(|weight| (weight / class_weights[0]).ln() as f32)
            .collect();
        let chunks = training_set.labels.chunks(CHUNK_ROWS).zip(weights.chunks(CHUNK_ROWS));
        let chunks = chunks.enumerate().map(|(index, (labels, weights))| {
            RowChunk::new(index * CHUNK_ROWS, labels, weights, &base_scores)
        });
        Self {
            chunks: chunks.collect(),
            feature_sampler: FeatureSampler::new(features.len(), hyperparameters.max_features),
            features,
            base_scores,
            trees: Vec::new(),
            hyperparameters,
            row_sums: vec![GradientSums::ZERO; weights.len()],
            grower: TreeGrower::default(),
            generator: random::create_generator(seed),
        }
    }

    /// The current scores of `row`.
    pub fn iter_scores(&self, row: usize) -> impl Iterator<Item = f32> {
        self.chunks[row / CHUNK_ROWS].iter_scores(row % CHUNK_ROWS)
    }

    /// The current unweighted log loss of `row`.
    pub fn compute_loss(&self, row: usize) -> f32 {
        self.chunks[row / CHUNK_ROWS].compute_loss(row % CHUNK_ROWS)
    }

    /// The current weighted log loss of the training rows.
    pub fn sum_training_loss(&self) -> f64 {
        parallel::map(&self.chunks, RowChunk::sum_training_loss).iter().sum()
    }

    /// Adds one tree.
    pub fn run_round(&mut self, control: &Control) -> Result<()> {
        control.check_cancelled()?;
        let null_gain = self.sample_rows();
        let Self { features, hyperparameters, row_sums, generator, .. } = self;
        let create_layout = |indices: &[usize], generator: &mut Generator| {
            let bin_count = hyperparameters.histogram_bin_count;
            HistogramLayout::new(features, indices, row_sums.len(), bin_count, generator)
        };
        if self.feature_sampler.needs_screening(self.trees.len()) {
            let layout = &create_layout(&Vec::from_iter(0..features.len()), generator);
            let input = TreeInput { features, layout, row_sums, hyperparameters };
            self.feature_sampler.set_root_gains(self.grower.compute_root_gains(&input));
        }
        let layout = &create_layout(&self.feature_sampler.sample_features(generator), generator);
        let input = TreeInput { features, layout, row_sums, hyperparameters };
        let splits = self.grower.grow_tree(&input, control)?;
        self.feature_sampler.record_splits(&splits);

        let row_leaves = &self.grower.row_leaves;
        let chunk_sums =
            parallel::map(&self.chunks, |chunk| chunk.sum_by_leaf(row_leaves, splits.len() + 1));
        let sums = chunk_sums.into_iter().reduce(|mut sums, terms| {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            sums
        });
        let leaf_values =
            compute_leaf_values(&splits, sums.unwrap_or_default(), null_gain, hyperparameters);
        parallel::map(&mut self.chunks, |chunk| chunk.add_tree(row_leaves, &leaf_values));
        self.trees.push(BinnedTree { splits, leaf_values });
        Ok(())
    }

    /// Samples the rows of the next tree. Returns the expected gain of an uninformative split.
    fn sample_rows(&mut self) -> f32 {
        let (projections, seed) = (self.create_projections(), self.generator.random());
        let chunks = self.chunks.iter().zip(self.row_sums.chunks_mut(CHUNK_ROWS));
        let samples = parallel::map((0..).zip(chunks), |(index, (chunk, row_sums))| {
            let generator = random::create_generator(random::derive_seed(seed, index));
            chunk.sample_rows(&projections, row_sums, generator)
        });
        self.grower.rows.clear();
        let (mut squared_gradient_sum, mut hessian_sum) = (0.0, f32::MIN_POSITIVE);
        for sample in samples {
            self.grower.rows.extend(sample.rows);
            squared_gradient_sum += sample.squared_gradient_sum;
            hessian_sum += sample.hessian_sum;
        }
        projections.len().min(N - 1) as f32 * squared_gradient_sum / hessian_sum
    }

    /// Assigns the outputs to the lanes of a histogram. If there are more outputs than lanes, this
    /// is a count sketch: splits are found on random signed sums of the gradients.
    fn create_projections(&mut self) -> Vec<Projection> {
        let ranks = random::shuffle_items(0..self.base_scores.len(), self.generator.random());
        let project = |rank| (rank % (N - 1), if self.generator.random() { 1.0 } else { -1.0 });
        ranks.into_iter().map(project).collect()
    }
}
