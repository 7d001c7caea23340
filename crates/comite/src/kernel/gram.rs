//! Rows of a kernel matrix, computed on demand.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::function::Kernel;
use super::tile::{Tile, add_scaled};
use super::transform::{apply_kernel, compute_kernel_values};
use crate::linalg::{Matrix, Strip, TILE_ROWS};
use crate::simd;

/// A list of rows packed into tiles, ready to be multiplied by other rows many times.
///
/// Each tile takes 4 bytes for every sparse column of the matrix and 256 for each that it uses,
/// so pack few rows at a time when the sparse part is very wide.
#[derive(Debug, Default)]
pub(crate) struct PackedRows {
    tiles: Vec<Tile>,
    tile_count: usize,
}

impl PackedRows {
    pub fn new(matrix: &Matrix, rows: &[u32]) -> Self {
        let mut packed = Self::default();
        packed.pack(matrix, rows);
        packed
    }

    /// Replaces the packed rows, reusing the allocations.
    pub fn pack(&mut self, matrix: &Matrix, rows: &[u32]) {
        self.tile_count = rows.len().div_ceil(TILE_ROWS);
        self.tiles.resize_with(self.tile_count.max(self.tiles.len()), Tile::new);
        for (tile, rows) in self.tiles.iter_mut().zip(rows.chunks(TILE_ROWS)) {
            tile.pack(matrix, rows);
        }
    }

    /// The number of strips in one row of kernel values.
    pub fn strip_count(&self) -> usize {
        self.tile_count
    }

    /// Fills `out` with [`strip_count`](Self::strip_count) strips for each of `others`: its kernel
    /// values with the packed rows. Values past the last packed row are unspecified. Multiples of
    /// six rows at a time are fastest.
    pub fn compute_kernel_rows(
        &self,
        kernel: &Kernel,
        matrix: &Matrix,
        others: &[u32],
        out: &mut [Strip],
    ) {
        simd::dispatch(KernelRows {
            tiles: &self.tiles[..self.tile_count],
            kernel,
            matrix,
            others,
            out,
        });
    }

    /// The kernel row of `other`. Its dot `products` with the packed rows are reused if specified.
    pub fn compute_kernel_row(
        &self,
        kernel: &Kernel,
        matrix: &Matrix,
        other: u32,
        products: Option<&[Strip]>,
    ) -> Vec<Strip> {
        simd::dispatch(KernelRow {
            tiles: &self.tiles[..self.tile_count],
            kernel,
            matrix,
            other,
            products,
        })
    }
}

struct KernelRows<'a> {
    tiles: &'a [Tile],
    kernel: &'a Kernel,
    matrix: &'a Matrix,
    others: &'a [u32],
    out: &'a mut [Strip],
}

impl WithSimd for KernelRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        const BATCH_ROWS: usize = 12;
        let Self { tiles, kernel, matrix, others, out } = self;
        let mut values = [Strip::ZERO; BATCH_ROWS];
        for (tile_index, tile) in tiles.iter().enumerate() {
            for (batch, others) in others.chunks(BATCH_ROWS).enumerate() {
                compute_kernel_values(simd, kernel, tile, matrix, others, &mut values);
                for (other, strip) in values[..others.len()].iter().enumerate() {
                    out[(batch * BATCH_ROWS + other) * tiles.len() + tile_index] = *strip;
                }
            }
        }
    }
}

struct KernelRow<'a> {
    tiles: &'a [Tile],
    kernel: &'a Kernel,
    matrix: &'a Matrix,
    other: u32,
    products: Option<&'a [Strip]>,
}

impl WithSimd for KernelRow<'_> {
    type Output = Vec<Strip>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<Strip> {
        let Self { tiles, kernel, matrix, other, products } = self;
        let mut values = Vec::with_capacity(tiles.len());
        for (tile_index, tile) in tiles.iter().enumerate() {
            values.push(products.map_or(Strip::ZERO, |products| products[tile_index]));
            let out = &mut values[tile_index..];
            if products.is_some() {
                apply_kernel::<S, 4>(simd, kernel, tile, matrix, &[other], out);
            } else {
                compute_kernel_values(simd, kernel, tile, matrix, &[other], out);
            }
        }
        values
    }
}

/// Adds each (kernel row, coefficient) product to `sums`, in order.
pub(crate) fn add_rows(sums: &mut [Strip], rows: &[(&[Strip], f32)]) {
    simd::dispatch(AddRows { sums, rows });
}

struct AddRows<'a> {
    sums: &'a mut [Strip],
    rows: &'a [(&'a [Strip], f32)],
}

impl WithSimd for AddRows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        // Eight accumulators saturate the FMA units, and a strip has at least four vectors.
        let offset = self.add_panels::<S, 8>(simd, 0);
        self.add_panels::<S, 4>(simd, offset);
    }
}

impl AddRows<'_> {
    /// Processes all complete panels of `W` vectors from `offset`, and returns the end offset.
    #[inline(always)]
    fn add_panels<S: Simd, const W: usize>(&mut self, simd: S, mut offset: usize) -> usize {
        for panel in cast_slice_mut::<_, S::f32s>(self.sums)[offset..].as_chunks_mut::<W>().0 {
            let mut sums = *panel;
            for &(row, coefficient) in self.rows {
                let values = &cast_slice::<_, S::f32s>(row)[offset..offset + W];
                add_scaled(simd, &mut sums, &values.as_chunks().0[0], coefficient);
            }
            (*panel, offset) = (sums, offset + W);
        }
        offset
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random;

    #[test]
    fn test_radial_kernels_are_accurate_for_large_norms_in_any_tile() {
        let mut generator = random::create_generator(0);
        for case in 0..20 {
            let mut matrix = Matrix::new(case % 5, 4 - case % 5);
            let offsets = [0.0, 0.0, 30.0, 1e3, -1e5];
            let mut rows = [[0f32; 4]; 100];
            for row in &mut rows {
                row.fill_with(|| generator.random_range(-1f32..2.0).max(0.0));
                row[case % 4] += offsets[generator.random_range(0..offsets.len())];
                matrix.push_vector(row);
            }
            let row_indices: Vec<u32> = (0..100).collect();
            let packed = PackedRows::new(&matrix, &row_indices);
            for (kernel, power) in
                [(Kernel::Rbf { gamma: 2.0 }, 1.0), (Kernel::Laplace { gamma: 2.0 }, 0.5)]
            {
                for (other, left) in (0..).zip(&rows) {
                    let values = packed.compute_kernel_row(&kernel, &matrix, other, None);
                    for ((row, right), &value) in (0..).zip(&rows).zip(Strip::flatten(&values)) {
                        let squares: f32 =
                            left.iter().zip(right).map(|(a, b)| (a - b).powi(2)).sum();
                        let expected = (-(2.0 * squares).powf(power)).exp();
                        assert!(
                            (value - expected).abs() < 5e-3,
                            "{left:?} {right:?}: {value}, {expected}"
                        );
                        let single_row = PackedRows::new(&matrix, &[row]);
                        assert_eq!(
                            single_row.compute_kernel_row(&kernel, &matrix, other, None)[0].0[0],
                            value
                        );
                    }
                }
            }
        }
    }
}
