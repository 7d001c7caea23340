//! A compressed sparse row (CSR) matrix.

use crate::{Error, Result};

/// A CSR matrix in canonical form: each row's column indices are sorted and unique.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseRows {
    column_count: usize,
    row_offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl SparseRows {
    /// Creates a matrix with no rows.
    pub fn new(column_count: usize) -> Self {
        Self { column_count, row_offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    /// Validates SciPy's `indptr`, `indices` and `data` arrays and converts them to canonical form.
    pub fn from_parts(
        column_count: usize,
        row_offsets: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f64>,
    ) -> Result<Self> {
        let invalid_offsets = || {
            Error::data(format!(
                "invalid sparse matrix: row offsets must be non-empty, sorted and at most {}",
                indices.len().min(values.len())
            ))
        };
        let (&first, &end_offset) =
            row_offsets.first().zip(row_offsets.last()).ok_or_else(invalid_offsets)?;
        if !row_offsets.is_sorted() || end_offset > indices.len().min(values.len()) {
            return Err(invalid_offsets());
        }
        check_column_index(indices[first..end_offset].iter().copied().max(), column_count)?;
        // In canonical form, indices decrease only between rows. Counting is branch-free.
        let descent_count =
            indices[first..end_offset].array_windows().filter(|[a, b]| a >= b).count();
        let boundary_descents = row_offsets.array_windows().filter(|&&[start, end]| {
            start < end && end < end_offset && indices[end - 1] >= indices[end]
        });
        let is_canonical = descent_count == boundary_descents.count();
        let matrix = Self { column_count, row_offsets, indices, values };
        if is_canonical
            && (first, end_offset, end_offset) == (0, matrix.indices.len(), matrix.values.len())
        {
            return Ok(matrix);
        }
        let (mut canonical, mut entries) = (Self::new(column_count), Vec::new());
        for row in 0..matrix.row_count() {
            entries.clear();
            entries.extend(matrix.row(row));
            canonical.push_row(&mut entries)?;
        }
        Ok(canonical)
    }

    /// Appends a row of (column, value) entries in any order. As in SciPy, duplicates are summed.
    pub fn push_row(&mut self, entries: &mut [(u32, f64)]) -> Result<()> {
        let is_canonical = entries.is_sorted_by(|(a, _), (b, _)| a < b);
        if !is_canonical {
            entries.sort_by_key(|&(column, _)| column);
        }
        check_column_index(entries.last().map(|&(column, _)| column), self.column_count)?;
        if is_canonical {
            self.indices.extend(entries.iter().map(|&(column, _)| column));
            self.values.extend(entries.iter().map(|&(_, value)| value));
        } else {
            for duplicates in entries.chunk_by(|(a, _), (b, _)| a == b) {
                let (column, _) = duplicates[0];
                self.indices.push(column);
                self.values.push(duplicates.iter().map(|&(_, value)| value).sum());
            }
        }
        self.row_offsets.push(self.indices.len());
        Ok(())
    }

    /// Increases the column count to at least `column_count`, for streaming readers.
    pub fn grow_columns(&mut self, column_count: usize) {
        self.column_count = self.column_count.max(column_count);
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.row_offsets.len() - 1
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// The stored entries of a row, as (column, value).
    #[inline]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = (u32, f64)> + '_ {
        let range = self.row_offsets[row]..self.row_offsets[row + 1];
        self.indices[range.clone()].iter().copied().zip(self.values[range].iter().copied())
    }

    /// Copies the rows at `row_indices`, in that order.
    pub fn select_rows(&self, row_indices: &[usize]) -> Self {
        let mut selected = Self::new(self.column_count);
        for &row in row_indices {
            let range = self.row_offsets[row]..self.row_offsets[row + 1];
            selected.indices.extend_from_slice(&self.indices[range.clone()]);
            selected.values.extend_from_slice(&self.values[range]);
            selected.row_offsets.push(selected.indices.len());
        }
        selected
    }
}

fn check_column_index(max_index: Option<u32>, column_count: usize) -> Result<()> {
    match max_index {
        Some(index) if index as usize >= column_count => Err(Error::data(format!(
            "sparse column index {index} is out of range for {column_count} columns"
        ))),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random;

    #[test]
    fn test_from_parts_matches_push_row() {
        let mut generator = random::create_generator(0);
        for _ in 0..500 {
            let (mut pushed, mut row_offsets, mut all_entries) =
                (SparseRows::new(6), vec![0], Vec::new());
            for _ in 0..3 {
                let length = generator.random_range(0..3);
                let mut entries: Vec<_> = (1..=length)
                    .map(|value| (generator.random_range(0..6), f64::from(value)))
                    .collect();
                all_entries.extend_from_slice(&entries);
                row_offsets.push(all_entries.len());
                pushed.push_row(&mut entries).unwrap();
            }
            let (indices, values) = all_entries.into_iter().unzip();
            assert_eq!(SparseRows::from_parts(6, row_offsets, indices, values).unwrap(), pushed);
        }
    }

    #[test]
    fn test_from_parts_rejects_invalid_arrays() {
        for (row_offsets, last) in
            [(vec![0, 2], 6), (vec![0, 3], 1), (vec![0, 2, 1], 1), (vec![], 1)]
        {
            assert!(SparseRows::from_parts(6, row_offsets, vec![0, last], vec![1.0; 2]).is_err());
        }
    }
}
