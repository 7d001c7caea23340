//! The constants that determine the fitted preprocessor.

pub(super) struct PreprocessingConfig {
    /// A column with a smaller fraction of non-zeros is cheaper to multiply in sparse form.
    pub max_sparse_density: f64,
    /// The cost of a sparse entry, and the overhead of a sparse row, in units of a dense value.
    pub sparse_entry_cost: f64,
    pub sparse_row_cost: f64,
    /// Squares of smaller values underflow in f32.
    pub min_unscaled_magnitude: f64,
    /// Only the most frequent levels of a column get outputs, which bounds the model size.
    pub max_level_count: usize,
    /// At most this many varying columns get a missing-value indicator, so that scattered missing
    /// values in a wide table neither double its columns nor dominate its distances.
    pub max_indicator_count: usize,
    /// The number of linear segments that approximate a column's ranks, each within 1/32 of the rows.
    pub rank_segment_count: usize,
    /// Clipping bounds ignore one in this many values at each end, so outliers cannot move them.
    pub trimmed_value_divisor: usize,
    /// A mean this many median absolute deviations from the median is dominated by outliers.
    pub max_mean_deviations: f64,
    /// That test needs a sort, and is skipped if one of the first few values is within this
    /// multiple of their minimum spacing from the mean.
    pub max_mean_spacings: f64,
    pub spacing_sample_size: usize,
}

pub(super) const PREPROCESSING: PreprocessingConfig = PreprocessingConfig {
    max_sparse_density: 0.4,
    sparse_entry_cost: 2.0,
    sparse_row_cost: 12.0,
    min_unscaled_magnitude: 1e-16,
    max_level_count: comite_schema::MAX_ENCODED_LEVELS,
    max_indicator_count: 32,
    rank_segment_count: 32,
    trimmed_value_divisor: 100,
    max_mean_deviations: 64.0,
    max_mean_spacings: 512.0,
    spacing_sample_size: 12,
};
