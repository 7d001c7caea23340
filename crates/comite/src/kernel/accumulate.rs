//! The innermost loop of the kernel product, where most of a fit or a prediction is spent.

use std::cell::RefCell;

use pulp::{Simd, WithSimd};

use super::expansion::{Expansion, Term};
use super::function::Kernel;
use super::single_row;
use super::tile::{Tile, add_scaled};
use super::transform::compute_kernel_values;
use crate::linalg::{Matrix, Strip};
use crate::simd;

/// Source rows whose kernel values are held at once; they must fit in the L1 cache.
const CHUNK_ROWS: usize = 96;

/// The product K(targets, source) · A of a kernel matrix and an expansion's coefficients.
///
/// Terms are added one by one in order, so results do not depend on tiling or on the thread count.
#[derive(Debug, Clone, Copy)]
pub struct KernelProduct<'a> {
    /// The kernel function.
    pub kernel: &'a Kernel,
    /// The matrix that the expansion's row indices refer to.
    pub source: &'a Matrix,
    /// The coefficients A, with a column for each output.
    pub expansion: &'a Expansion,
}

struct Scratch {
    tile: Tile,
    values: Vec<Strip>,
    cursors: Vec<usize>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> =
        const { RefCell::new(Scratch { tile: Tile::new(), values: Vec::new(), cursors: Vec::new() }) };
}

impl KernelProduct<'_> {
    /// Adds each output's terms from position `start` to `sums[output]`, for one tile of `rows`.
    pub(super) fn accumulate_tile(
        self,
        matrix: &Matrix,
        rows: &[u32],
        start: usize,
        sums: &mut [Strip],
    ) {
        if start >= self.expansion.row_indices.len() {
            return;
        }
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.tile.pack(matrix, rows);
            scratch.values.resize(CHUNK_ROWS, Strip::ZERO);
            scratch.cursors.clear();
            let find_first_term =
                |terms: &Vec<Term>| terms.partition_point(|term| (term.position as usize) < start);
            scratch.cursors.extend(self.expansion.outputs.iter().map(find_first_term));
            simd::dispatch(AccumulateTile { product: self, start, scratch, sums });
        });
    }
}

struct AccumulateTile<'a> {
    product: KernelProduct<'a>,
    start: usize,
    scratch: &'a mut Scratch,
    sums: &'a mut [Strip],
}

impl WithSimd for AccumulateTile<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { product: KernelProduct { kernel, source, expansion }, start, scratch, sums } =
            self;
        let Scratch { tile, values, cursors } = scratch;
        if tile.row_count == 1
            && start == 0
            && expansion.outputs.len() >= single_row::INTERLEAVED_OUTPUTS
        {
            let mut kernel_row = Vec::with_capacity(expansion.row_indices.len());
            for rows in expansion.row_indices.chunks(CHUNK_ROWS) {
                compute_kernel_values(simd, kernel, tile, source, rows, values);
                kernel_row.extend(values[..rows.len()].iter().map(|strip| strip.0[0]));
            }
            return single_row::accumulate_outputs(simd, &expansion.outputs, &kernel_row, sums);
        }
        for (chunk, rows) in expansion.row_indices[start..].chunks(CHUNK_ROWS).enumerate() {
            compute_kernel_values(simd, kernel, tile, source, rows, values);
            let chunk =
                Chunk { start: (start + chunk * CHUNK_ROWS) as u32, values: &values[..rows.len()] };
            for ((terms, cursor), sum) in
                expansion.outputs.iter().zip(&mut *cursors).zip(&mut *sums)
            {
                let terms = &terms[*cursor..];
                *cursor += if tile.count_panels::<S, 1>() == 1 {
                    chunk.add_terms::<S, 1>(simd, tile, terms, sum)
                } else if S::F32_LANES == 16 {
                    chunk.add_terms::<S, 4>(simd, tile, terms, sum)
                } else {
                    chunk.add_terms::<S, 8>(simd, tile, terms, sum)
                };
            }
        }
    }
}

/// The kernel values of the rows from position `start` on.
struct Chunk<'a> {
    start: u32,
    values: &'a [Strip],
}

impl Chunk<'_> {
    /// Adds the leading terms that are in this chunk, and returns their count.
    #[inline(always)]
    fn add_terms<S: Simd, const W: usize>(
        &self,
        simd: S,
        tile: &Tile,
        terms: &[Term],
        sum: &mut Strip,
    ) -> usize {
        let mut term_count = 0;
        for panel in 0..tile.count_panels::<S, W>() {
            let mut sums = sum.panels::<S, W>()[panel];
            term_count = 0;
            while let Some(&Term { position, coefficient }) = terms.get(term_count)
                && let Some(values) = self.values.get((position - self.start) as usize)
            {
                add_scaled(simd, &mut sums, &values.panels::<S, W>()[panel], coefficient);
                term_count += 1;
            }
            sum.panels_mut::<S, W>()[panel] = sums;
        }
        term_count
    }
}
