//! The constants that determine the trees, and the hyperparameters that depend on the data size.

use super::params::BoostedTreesParams;

pub(super) struct BoostingConfig {
    /// The default `n_estimators` with early stopping, and without it.
    pub max_round_count: usize,
    pub fixed_round_count: usize,
    /// The rounds between evaluations of the held-out loss, at which the threads synchronize.
    pub checkpoint_interval: usize,
    /// Boosting stops after this many rounds without improvement, plus this fraction of the best
    /// round count, since late improvements are slow.
    pub min_rounds_without_improvement: usize,
    pub fraction_without_improvement: f64,
    /// A smaller relative decrease of the loss is not worth the larger model.
    pub min_relative_improvement: f64,
    /// Added to each row's loss for that test, so that boosting also stops on separable data.
    pub loss_offset: f32,
    /// The final model has more rows than a fold's, so it overfits later.
    pub final_round_factor: f64,

    /// Only the most frequent levels of a column can be split off singly. At most 255.
    pub max_one_hot_level_count: usize,
    /// A column with more levels is also target-encoded.
    pub max_unencoded_level_count: usize,
    /// Few, because fine bins let a tree identify the inner fold of a row, and so fit its noise.
    pub encoding_bin_count: usize,

    /// The expected fraction of the rows that a tree's splits are found on, at most.
    pub row_fraction: f32,
    /// The weight of uniform sampling relative to sampling by gradient norm. It bounds the factors
    /// that keep the sums unbiased.
    pub uniform_row_weight: f32,
    /// The default `max_features`.
    pub feature_fraction: f64,
    /// By default a tree gets at most this many features plus the square root of their total.
    pub max_sampled_feature_count: usize,
    /// Where that limit applies, all features are evaluated at this interval of rounds, and this
    /// fraction of the sample is uniform, to find features that matter only in interactions.
    pub screening_interval: usize,
    pub uniform_feature_fraction: f32,
    /// Below 1, so that the strongest feature does not mask the others in every tree.
    pub max_feature_probability: f32,

    /// The default `max_leaf_nodes` and the histogram size, per square root of the row count.
    pub leaves_per_sqrt_row: f64,
    pub bins_per_sqrt_row: f64,
    /// The default `min_samples_leaf`.
    pub min_leaf_row_count: usize,
    /// The factor per level on a leaf's priority for splitting. Deep chains generalize worse.
    pub depth_discount: f32,
    /// A split whose gain is this multiple of the gain expected from noise has half its effect.
    /// That lets one tree size serve both noisy and clean data.
    pub gain_shrinkage: f32,
    /// Bounds the step of a leaf whose Hessian is nearly zero.
    pub max_newton_step: f32,
}

pub(super) const BOOSTING: BoostingConfig = BoostingConfig {
    max_round_count: 1000,
    fixed_round_count: 100,
    checkpoint_interval: 5,
    min_rounds_without_improvement: 20,
    fraction_without_improvement: 0.15,
    min_relative_improvement: 0.0005,
    loss_offset: 0.02,
    final_round_factor: 1.1,
    max_one_hot_level_count: 128,
    max_unencoded_level_count: 16,
    encoding_bin_count: 16,
    row_fraction: 0.45,
    uniform_row_weight: 0.5,
    feature_fraction: 0.7,
    max_sampled_feature_count: 40,
    screening_interval: 20,
    uniform_feature_fraction: 0.3,
    max_feature_probability: 0.8,
    leaves_per_sqrt_row: 0.5,
    bins_per_sqrt_row: 0.8,
    min_leaf_row_count: 3,
    depth_discount: 0.7,
    gain_shrinkage: 4.0,
    max_newton_step: 4.0,
};

/// The hyperparameters of a fit, with none left to select.
#[derive(Debug, Clone, Copy)]
pub(super) struct Hyperparameters {
    pub learning_rate: f32,
    pub max_leaf_count: usize,
    pub min_leaf_row_count: f32,
    pub l2_regularization: f32,
    pub max_features: Option<f64>,
    /// The number of bins of a numeric feature in the histograms of one tree.
    pub histogram_bin_count: usize,
}

impl Hyperparameters {
    pub fn new(params: &BoostedTreesParams, row_count: usize) -> Self {
        let scale_by_sqrt_rows = |factor: f64| (factor * (row_count as f64).sqrt()) as usize;
        let leaf_count = scale_by_sqrt_rows(BOOSTING.leaves_per_sqrt_row).clamp(6, 128);
        // A tiny data set must still be splittable.
        let leaf_row_count = BOOSTING.min_leaf_row_count.min(row_count.div_ceil(20));
        Self {
            learning_rate: params.learning_rate as f32,
            max_leaf_count: params.max_leaf_nodes.unwrap_or(leaf_count),
            min_leaf_row_count: params.min_samples_leaf.unwrap_or(leaf_row_count) as f32,
            // The lower bound keeps the gain finite where the Hessians vanish.
            l2_regularization: (params.l2_regularization as f32).max(1e-3),
            max_features: params.max_features,
            histogram_bin_count: scale_by_sqrt_rows(BOOSTING.bins_per_sqrt_row).clamp(12, 255),
        }
    }
}
