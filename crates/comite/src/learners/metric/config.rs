//! The constants that determine the learned metric.

pub(super) struct MetricConfig {
    /// A kernel value's cost grows with this; further columns carry little of the gain.
    pub max_column_count: usize,
    /// A column with a smaller fraction of the total variance hardly changes a distance.
    pub min_variance_fraction: f32,
    /// The resolution of a warp, which bounds the model's size.
    pub max_knot_count: usize,
    /// Quantiles and gradient steps use at most this many rows.
    pub max_sample_size: usize,
    /// Spread evenly over the columns, so that a column without splits has a nonzero gradient.
    pub prior_gain_fraction: f32,
    /// The initial weights of the linear, rank and split-gain forms of a column.
    pub basis_weights: [f32; 3],
    /// With more levels, one-hot columns are too sparse, so the column is also target-encoded.
    pub max_unencoded_level_count: usize,
    /// Rows that the ridge regression of one step is fitted on; as many validate it.
    pub max_batch_size: usize,
    pub step_count: usize,
    /// Adam's first step size, in log weights; the last is a third of it.
    pub learning_rate: f32,
    /// The total variance at the start, in units of the kernel's squared bandwidth.
    pub initial_variance: f32,
    /// λ at the start, and at least; conjugate gradients converge slowly below that.
    pub initial_regularization: f32,
    pub min_regularization: f32,
}

pub(super) const METRIC: MetricConfig = MetricConfig {
    max_column_count: 96,
    min_variance_fraction: 3e-4,
    max_knot_count: 128,
    max_sample_size: 6000,
    prior_gain_fraction: 0.1,
    basis_weights: [0.15, 0.15, 0.7],
    max_unencoded_level_count: 8,
    max_batch_size: 320,
    step_count: 30,
    learning_rate: 0.15,
    initial_variance: 0.5,
    initial_regularization: 0.5,
    min_regularization: 0.02,
};
