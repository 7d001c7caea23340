//! The constants that decide which candidates are trained and kept.

#[derive(Clone, Copy)]
pub(super) struct TreeBudget {
    pub learning_rate: f64,
    pub max_round_count: usize,
}

pub(super) struct BlendConfig {
    /// With more columns for each row, as in gene tables, trees and a metric mostly fit noise.
    pub max_columns_per_row: usize,
    /// With fewer rows on average, held-out rows cannot decide the weights.
    pub min_rows_per_class: usize,
    /// A committee's cost grows with the square of this, so that a second one is not worth it.
    pub max_class_count: usize,
    /// See [`are_columns_homogeneous`](super::candidates::are_columns_homogeneous).
    pub min_signal_column_count: usize,
    /// The plain committee suffices for signal columns if its loss is below this fraction of the
    /// loss of the class frequencies.
    pub max_signal_loss_ratio: f64,
    /// With fewer rows the metric is noisy, and is learned only if the trees beat the committee,
    /// which shows that the columns differ in relevance.
    pub min_large_row_count: usize,
    /// Below and from that row count. A blend gains little from the trees' last rounds.
    pub small_tree_budget: TreeBudget,
    pub large_tree_budget: TreeBudget,
    /// A linear committee joins if its loss is at most this multiple of the best other's.
    /// Otherwise its weight only adds variance.
    pub max_linear_loss_ratio: f64,
    /// A linear committee has far more rows than parameters, so it needs no search.
    pub linear_softness: f64,
    pub linear_margin: f64,
    /// A candidate with a smaller fraction of the weight is not worth its prediction time.
    pub min_weight_fraction: f64,
    /// From this many rows on, a pilot fit on a sample selects the candidates.
    pub min_pilot_row_count: usize,
    pub pilot_sample_size: usize,
    /// Trees pass the pilot if their loss is at most this multiple of the plain committee's, and
    /// the metric replaces the plain committee if its loss is at most the second multiple.
    pub max_pilot_trees_ratio: f64,
    pub max_pilot_metric_ratio: f64,
    /// A pilot candidate has learned nothing above this fraction of the class frequencies' loss.
    pub max_pilot_loss_ratio: f64,
}

pub(super) const BLEND: BlendConfig = BlendConfig {
    max_columns_per_row: 4,
    min_rows_per_class: 10,
    max_class_count: 100,
    min_signal_column_count: 64,
    max_signal_loss_ratio: 1.0 / 3.0,
    min_large_row_count: 1500,
    small_tree_budget: TreeBudget { learning_rate: 0.2, max_round_count: 150 },
    large_tree_budget: TreeBudget { learning_rate: 0.1, max_round_count: 600 },
    max_linear_loss_ratio: 1.02,
    linear_softness: 1.0,
    linear_margin: 1.0,
    min_weight_fraction: 0.05,
    min_pilot_row_count: 20_000,
    pilot_sample_size: 4000,
    max_pilot_trees_ratio: 1.5,
    max_pilot_metric_ratio: 0.99,
    max_pilot_loss_ratio: 0.995,
};
