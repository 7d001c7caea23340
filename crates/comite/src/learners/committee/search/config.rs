//! The constants that determine the result of the search.

use std::ops::RangeInclusive;

/// The trade-off between validation loss and training time.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CostPolicy {
    /// The maximum number of trials in a blend.
    pub max_component_count: usize,
    /// The relative loss reduction that each additional trial of a blend must achieve.
    pub min_gain: f64,
    /// The relative loss penalty per e-fold increase in the update count.
    pub cost_weight: f64,
}

pub(super) struct SearchConfig {
    /// Rows per pair of classes in the first sample, which must be small enough for the full grid.
    pub first_sample_size: usize,
    /// The same for one committee of a blend, which matters less than one that stands alone.
    pub reduced_first_sample_size: usize,
    /// For the same reason, its training cost counts this many times as much.
    pub reduced_cost_factor: f64,
    /// The maximum ratio of consecutive sample sizes, and of all rows to the last sample.
    pub sample_growth_factor: usize,
    /// The best hyperparameters hardly change beyond this sample size.
    pub max_sample_size: usize,
    /// Rows sampled from each class first, so that every fold contains rare classes.
    pub min_rows_per_class: usize,

    /// The grid's bounds, in [`GridPoint`](super::space::GridPoint) units; they end local search.
    pub log2_gamma_range: RangeInclusive<i32>,
    pub softness_range: RangeInclusive<i32>,
    pub margin_range: RangeInclusive<i32>,
    /// Local search starts from a coarse grid's optimum, so a few steps suffice.
    pub max_local_steps: usize,
    /// Local search stops at a smaller relative loss reduction, which is within noise.
    pub min_local_gain: f64,
    /// The trials of a blend that advance to the next sample, where each trial costs more.
    pub max_promoted_from_blend: usize,
    /// A kernel kind advances if its relative excess loss is within this; more rows may favor it.
    pub promotion_tolerance: f64,

    /// A trial that needs more epochs is too hard for its data, and is scored unconverged.
    pub max_trial_epochs: usize,
    /// Members without a margin have high variance, so each fold averages this many.
    pub zero_margin_members_per_fold: usize,
    /// Most pairs of classes are easy: only `factor × √pairs + offset` of them are evaluated.
    pub hard_pair_factor: f64,
    pub hard_pair_offset: usize,
    /// The weight of the log loss that breaks the ties of piecewise constant metrics.
    pub tie_break_weight: f64,
    /// Only this many of the best trials may join a blend, which limits selection bias.
    pub blend_candidate_count: usize,

    /// An unconverged trial is assumed to need this multiple of the updates that it made.
    pub unconverged_cost_factor: f64,
    /// A kernel evaluation costs at least as much as a dot product of this length.
    pub min_values_per_row: usize,
    /// Each policy with the minimum cost of a fit, in multiplications, at which it applies. Every
    /// trial of a blend costs a fit, so expensive fits require larger gains.
    pub cost_policies: [(u64, CostPolicy); 3],

    /// Users expect standardization, so another scaling must reduce the loss by this fraction.
    pub min_scaling_gain: f64,
    /// With at least this many columns, the features may share a unit, as pixels and counts do.
    pub min_unscaled_column_count: usize,
    /// A row is an outlier if its squared norm exceeds this multiple of the percentile below.
    pub outlier_norm_ratio: f32,
    pub inlier_norm_percentile: usize,
}

pub(super) const SEARCH: SearchConfig = SearchConfig {
    first_sample_size: 1600,
    reduced_first_sample_size: 1000,
    reduced_cost_factor: 2.0,
    sample_growth_factor: 3,
    max_sample_size: 30_000,
    min_rows_per_class: 40,

    log2_gamma_range: -8..=16,
    softness_range: -6..=1,
    margin_range: -1..=1,
    max_local_steps: 4,
    min_local_gain: 0.005,
    max_promoted_from_blend: 2,
    promotion_tolerance: 0.25,

    max_trial_epochs: 60,
    zero_margin_members_per_fold: 3,
    hard_pair_factor: 2.0,
    hard_pair_offset: 3,
    tie_break_weight: 0.05,
    blend_candidate_count: 10,

    unconverged_cost_factor: 3.0,
    min_values_per_row: 32,
    cost_policies: [
        (0, CostPolicy { max_component_count: 3, min_gain: 0.005, cost_weight: 0.003 }),
        (1_000_000_000, CostPolicy { max_component_count: 3, min_gain: 0.01, cost_weight: 0.015 }),
        (200_000_000_000, CostPolicy { max_component_count: 3, min_gain: 0.05, cost_weight: 0.03 }),
    ],

    min_scaling_gain: 0.01,
    min_unscaled_column_count: 50,
    outlier_norm_ratio: 100.0,
    inlier_norm_percentile: 90,
};
