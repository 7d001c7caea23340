//! The supported feature containers.

use ndarray::{Array2, ArrayView2, Axis};

use super::sparse::SparseRows;
use crate::data::Table;

/// Borrowed features. Equal values give the same model in any of these containers.
#[derive(Debug, Clone, Copy)]
pub enum Features<'a> {
    /// A dense single-precision array; NaN is a missing value.
    F32(ArrayView2<'a, f32>),
    /// A dense double-precision array; NaN is a missing value.
    F64(ArrayView2<'a, f64>),
    /// A sparse matrix in CSR format.
    Sparse(&'a SparseRows),
    /// Named numeric and categorical columns.
    Table(&'a Table),
}

/// The owned counterpart of [`Features`].
#[derive(Debug, Clone, PartialEq)]
pub enum OwnedFeatures {
    /// See [`Features::F32`].
    F32(Array2<f32>),
    /// See [`Features::F64`].
    F64(Array2<f64>),
    /// See [`Features::Sparse`].
    Sparse(SparseRows),
    /// See [`Features::Table`].
    Table(Table),
}

impl Features<'_> {
    /// Shortens the lifetime, in which array views are invariant.
    pub fn reborrow(&self) -> Features<'_> {
        match self {
            Self::F32(array) => Features::F32(array.view()),
            Self::F64(array) => Features::F64(array.view()),
            Self::Sparse(sparse) => Features::Sparse(sparse),
            Self::Table(table) => Features::Table(table),
        }
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        match self {
            Self::F32(array) => array.nrows(),
            Self::F64(array) => array.nrows(),
            Self::Sparse(sparse) => sparse.row_count(),
            Self::Table(table) => table.rows(),
        }
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        match self {
            Self::F32(array) => array.ncols(),
            Self::F64(array) => array.ncols(),
            Self::Sparse(sparse) => sparse.column_count(),
            Self::Table(table) => table.columns().len(),
        }
    }

    /// The name of a column for messages; its 1-based position if it has none.
    pub fn get_column_name(&self, column: usize) -> String {
        match self {
            Self::Table(table) => table.columns()[column].name.clone(),
            _ => (column + 1).to_string(),
        }
    }

    /// [`select_rows`](Self::select_rows) for the indices that learners use.
    pub(crate) fn gather_rows(&self, row_indices: &[u32]) -> OwnedFeatures {
        self.select_rows(&row_indices.iter().map(|&row| row as usize).collect::<Vec<_>>())
    }

    /// Copies the rows at `row_indices`, in that order.
    pub fn select_rows(&self, row_indices: &[usize]) -> OwnedFeatures {
        match self {
            Self::F32(array) => OwnedFeatures::F32(array.select(Axis(0), row_indices)),
            Self::F64(array) => OwnedFeatures::F64(array.select(Axis(0), row_indices)),
            Self::Sparse(sparse) => OwnedFeatures::Sparse(sparse.select_rows(row_indices)),
            Self::Table(table) => OwnedFeatures::Table(table.select_rows(row_indices)),
        }
    }
}

impl OwnedFeatures {
    /// Borrows the features.
    pub fn view(&self) -> Features<'_> {
        match self {
            Self::F32(array) => Features::F32(array.view()),
            Self::F64(array) => Features::F64(array.view()),
            Self::Sparse(sparse) => Features::Sparse(sparse),
            Self::Table(table) => Features::Table(table),
        }
    }
}

impl<'a> From<ArrayView2<'a, f32>> for Features<'a> {
    fn from(array: ArrayView2<'a, f32>) -> Self {
        Self::F32(array)
    }
}

impl<'a> From<ArrayView2<'a, f64>> for Features<'a> {
    fn from(array: ArrayView2<'a, f64>) -> Self {
        Self::F64(array)
    }
}

impl<'a> From<&'a SparseRows> for Features<'a> {
    fn from(sparse: &'a SparseRows) -> Self {
        Self::Sparse(sparse)
    }
}

impl<'a> From<&'a Table> for Features<'a> {
    fn from(table: &'a Table) -> Self {
        Self::Table(table)
    }
}
