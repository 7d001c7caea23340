//! Spatial partitioning: rows are clustered by k-means and each partition trains its own
//! committees, so the cost is linear in the row count instead of quadratic.

mod config;
pub(crate) mod kmeans;
mod layout;
pub(crate) mod mode;
pub(crate) mod nearest;

pub(crate) use layout::PartitionLayout;
