//! Input data: features and labels.

mod features;
mod sparse;

pub use features::{Features, OwnedFeatures};
pub use sparse::SparseRows;

pub use comite_schema::{Categories, Classes, Column, LabelKind, Labels, Table, Values};

/// The values at `indices`, in that order.
pub(crate) fn gather_values<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| values[index as usize]).collect()
}
