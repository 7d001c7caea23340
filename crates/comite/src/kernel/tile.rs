//! The tile: 64 rows stored across vector lanes, and their products with any other rows.
//!
//! Every lane of a vector does the same operations in the same order, so a row's result does not
//! depend on its neighbors in the tile.

use pulp::Simd;

use crate::linalg::{Matrix, Strip, TILE_ROWS};

/// Rows multiplied by a tile at once. Six keeps every accumulator in a register with AVX2, AVX-512
/// and NEON.
const GROUP_ROWS: usize = 6;

/// Up to [`TILE_ROWS`] rows, with a strip for each column.
#[derive(Debug)]
pub(crate) struct Tile {
    pub row_count: usize,
    pub dense: Vec<Strip>,
    pub squared_norms: Strip,
    pub max_squared_norm: f32,
    /// A strip of zeros, then one for each sparse column that these rows use.
    sparse: Vec<Strip>,
    used_columns: Vec<u32>,
    /// Each sparse column's index in `sparse`.
    strip_indices: Vec<u32>,
    /// The rows' concatenated sparse values, delimited by `row_offsets`.
    nonzeros: Vec<(u32, f32)>,
    row_offsets: [usize; TILE_ROWS + 1],
}

impl Tile {
    pub const fn new() -> Self {
        Self {
            row_count: 0,
            dense: Vec::new(),
            squared_norms: Strip::ZERO,
            max_squared_norm: 0.0,
            sparse: Vec::new(),
            used_columns: Vec::new(),
            strip_indices: Vec::new(),
            nonzeros: Vec::new(),
            row_offsets: [0; TILE_ROWS + 1],
        }
    }

    /// Replaces the tile's rows, reusing the allocations.
    pub fn pack(&mut self, matrix: &Matrix, rows: &[u32]) {
        self.row_count = rows.len();
        self.dense.resize(matrix.dense_count(), Strip::ZERO);
        self.used_columns.drain(..).for_each(|column| self.strip_indices[column as usize] = 0);
        if self.strip_indices.len() < matrix.sparse_count() {
            self.strip_indices = vec![0; matrix.sparse_count()];
        }
        self.sparse.clear();
        self.sparse.push(Strip::ZERO);
        self.nonzeros.clear();
        self.max_squared_norm = 0.0;
        for (index, &row) in (0..TILE_ROWS).zip(rows) {
            let row = matrix.row(row as usize);
            self.squared_norms.0[index] = row.squared_norm;
            self.max_squared_norm = self.max_squared_norm.max(row.squared_norm);
            self.nonzeros.extend_from_slice(row.sparse);
            self.row_offsets[index + 1] = self.nonzeros.len();
            for (strip, &value) in self.dense.iter_mut().zip(row.dense) {
                strip.0[index] = value;
            }
            for &(column, value) in row.sparse {
                let strip_index = &mut self.strip_indices[column as usize];
                if *strip_index == 0 {
                    *strip_index = self.sparse.len() as u32;
                    self.sparse.push(Strip::ZERO);
                    self.used_columns.push(column);
                }
                self.sparse[*strip_index as usize].0[index] = value;
            }
        }
    }

    pub fn has_sparse_values(&self) -> bool {
        !self.nonzeros.is_empty()
    }

    pub fn sparse_row(&self, index: usize) -> &[(u32, f32)] {
        &self.nonzeros[self.row_offsets[index]..self.row_offsets[index + 1]]
    }

    /// The number of panels of `W` vectors that hold rows.
    #[inline(always)]
    pub fn count_panels<S: Simd, const W: usize>(&self) -> usize {
        self.row_count.div_ceil(W * S::F32_LANES).min(TILE_ROWS / (W * S::F32_LANES))
    }

    /// Fills `out[i]` with the dot products of this tile and row `others[i]` of `matrix`.
    #[inline(always)]
    pub fn compute_dot_products<S: Simd, const W: usize>(
        &self,
        simd: S,
        matrix: &Matrix,
        others: &[u32],
        out: &mut [Strip],
    ) {
        let out = &mut out[..others.len()];
        let ((groups, remainder), (group_outs, remainder_outs)) =
            (others.as_chunks::<GROUP_ROWS>(), out.as_chunks_mut());
        for (group, out) in groups.iter().zip(group_outs) {
            self.compute_dense_products::<S, W, GROUP_ROWS>(simd, matrix, group, out);
        }
        for (&other, out) in remainder.iter().zip(remainder_outs) {
            self.compute_dense_products::<S, W, 1>(
                simd,
                matrix,
                &[other],
                std::array::from_mut(out),
            );
        }
        if self.has_sparse_values() {
            for (&other, out) in others.iter().zip(out.iter_mut()) {
                let nonzeros = matrix.sparse_row(other as usize);
                // One other row at a time leaves registers for wider panels.
                if W == 2 {
                    self.add_sparse_products::<S, 8>(simd, nonzeros, out);
                } else {
                    self.add_sparse_products::<S, W>(simd, nonzeros, out);
                }
            }
        }
    }

    #[inline(always)]
    fn compute_dense_products<S: Simd, const W: usize, const N: usize>(
        &self,
        simd: S,
        matrix: &Matrix,
        others: &[u32; N],
        out: &mut [Strip; N],
    ) {
        let column_count = self.dense.len();
        let mut rows: [&[f32]; N] = [&[]; N];
        for other in 0..N {
            rows[other] = &matrix.dense_row(others[other] as usize)[..column_count];
        }
        for panel in 0..self.count_panels::<S, W>() {
            let mut sums = [[simd.splat_f32s(0.0); W]; N];
            for (column, strip) in (0..column_count).zip(&self.dense) {
                let tile_values = strip.panels::<S, W>()[panel];
                for other in 0..N {
                    add_scaled(simd, &mut sums[other], &tile_values, rows[other][column]);
                }
            }
            for other in 0..N {
                out[other].panels_mut::<S, W>()[panel] = sums[other];
            }
        }
    }

    #[inline(always)]
    fn add_sparse_products<S: Simd, const W: usize>(
        &self,
        simd: S,
        nonzeros: &[(u32, f32)],
        out: &mut Strip,
    ) {
        for panel in 0..self.count_panels::<S, W>() {
            let mut sums = out.panels::<S, W>()[panel];
            for &(column, value) in nonzeros {
                let strip = &self.sparse[self.strip_indices[column as usize] as usize];
                add_scaled(simd, &mut sums, &strip.panels::<S, W>()[panel], value);
            }
            out.panels_mut::<S, W>()[panel] = sums;
        }
    }
}

/// `sums += factor × values`
#[inline(always)]
pub(crate) fn add_scaled<S: Simd, const W: usize>(
    simd: S,
    sums: &mut [S::f32s; W],
    values: &[S::f32s; W],
    factor: f32,
) {
    let factor = simd.splat_f32s(factor);
    for vector in 0..W {
        sums[vector] = simd.mul_add_e_f32s(values[vector], factor, sums[vector]);
    }
}
