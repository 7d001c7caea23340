//! The constants that determine when and how rows are partitioned.

pub(super) struct PartitionConfig {
    /// Below this row count, an unpartitioned fit takes a few seconds at most.
    pub min_auto_row_count: usize,
    /// Above this row count, an unpartitioned fit may take many minutes.
    pub max_unpartitioned_row_count: usize,
    /// An unpartitioned fit is fast while rows × support vectors is below this.
    pub max_fast_kernel_evaluations: f64,
    /// The size of the trial that compares both modes, small enough to be a fraction of the fit.
    pub trial_row_count: usize,
    pub trial_partition_count: usize,
    pub trial_member_count: usize,
    /// The increase in Brier score that is accepted in exchange for the shorter fit.
    pub brier_tolerance: f64,

    /// A partition trains and calibrates on its own rows, so it needs some outside the largest
    /// class: this many, or this fraction of `cell_size` if that is fewer.
    pub min_minority_row_count: f64,
    pub min_minority_fraction: f64,
    /// To hold those, a partition grows to at most this multiple of `cell_size`.
    pub max_growth_factor: f64,

    /// The k-means sample size per center; the centers need not be precise.
    pub rows_per_center: usize,
    /// Lloyd iterations, of which the first few also rebalance; the rest let split clusters settle.
    pub iteration_count: usize,
    pub rebalancing_iteration_count: usize,
    /// Clusters smaller than the mean size divided by this have too few rows to train on.
    pub small_cluster_divisor: usize,
    /// The fraction of rows, nearest a boundary, that also train the adjacent partition.
    pub overlap_fraction: f64,

    /// Identical rows cannot be split, so a partition is subsampled to the larger of this row count
    /// and this multiple of its intended size.
    pub max_partition_size: usize,
    pub max_size_factor: usize,
    /// The partitions used by the hyperparameter search, whose cost is proportional to this.
    pub search_partition_count: usize,
}

pub(super) const PARTITIONING: PartitionConfig = PartitionConfig {
    min_auto_row_count: 64_000,
    max_unpartitioned_row_count: 300_000,
    max_fast_kernel_evaluations: 1e9,
    trial_row_count: 24_000,
    trial_partition_count: 6,
    trial_member_count: 3,
    brier_tolerance: 0.002,

    min_minority_row_count: 200.0,
    min_minority_fraction: 0.02,
    max_growth_factor: 50.0,

    rows_per_center: 300,
    iteration_count: 10,
    rebalancing_iteration_count: 7,
    small_cluster_divisor: 4,
    overlap_fraction: 0.25,

    max_partition_size: 100_000,
    max_size_factor: 4,
    search_partition_count: 2,
};
