//! A block of a problem's rows with every run's scores, laid out in tiles.

use super::problem::BinaryProblem;
use super::state::PerceptronState;
use crate::kernel::{Accumulator, KernelProduct};
use crate::linalg::{Strip, TILE_ROWS};
use crate::{Control, Result};

/// Tiles in a block.
pub(crate) const BLOCK_TILES: usize = 4;
pub(crate) const BLOCK_ROWS: usize = BLOCK_TILES * TILE_ROWS;

/// The rows of one pass of the blocked solver.
pub(crate) struct RowBlock {
    pub indices: Vec<u32>,
    pub rows: Vec<u32>,
    pub weights: Vec<f32>,
    /// For each fold, then for no fold: the signs, with NaN for rows skipped or past the end.
    signs: Vec<[f32; BLOCK_ROWS]>,
    /// For each tile, a strip for each run.
    pub scores: Vec<Strip>,
    /// The number of update log entries that the scores include.
    pub cursor: usize,
}

impl RowBlock {
    /// Gathers the rows at `indices`. `scores` is row-major, with a column for each run.
    pub fn load(
        problem: &BinaryProblem<'_>,
        indices: &[u32],
        scores: &[f32],
        run_count: usize,
    ) -> Self {
        let create_signs = |fold: Option<usize>| {
            std::array::from_fn(|offset| {
                indices
                    .get(offset)
                    .map_or(f32::NAN, |&index| problem.get_sign(index as usize, fold))
            })
        };
        let mut strips = vec![Strip::ZERO; indices.len().div_ceil(TILE_ROWS) * run_count];
        for (strips, indices) in strips.chunks_mut(run_count).zip(indices.chunks(TILE_ROWS)) {
            for (offset, &index) in (0..TILE_ROWS).zip(indices) {
                let row_scores = &scores[index as usize * run_count..][..run_count];
                strips
                    .iter_mut()
                    .zip(row_scores)
                    .for_each(|(strip, &score)| strip.0[offset] = score);
            }
        }
        Self {
            indices: indices.to_vec(),
            rows: indices.iter().map(|&index| problem.row_indices[index as usize]).collect(),
            weights: indices.iter().map(|&index| problem.weights[index as usize]).collect(),
            signs: (0..problem.folds.len()).map(Some).chain([None]).map(create_signs).collect(),
            scores: strips,
            cursor: 0,
        }
    }

    /// The reverse of [`load`](Self::load).
    pub fn store(&self, scores: &mut [f32], run_count: usize) {
        for (strips, indices) in self.scores.chunks(run_count).zip(self.indices.chunks(TILE_ROWS)) {
            for (offset, &index) in (0..TILE_ROWS).zip(indices) {
                let row_scores = &mut scores[index as usize * run_count..][..run_count];
                row_scores
                    .iter_mut()
                    .zip(strips)
                    .for_each(|(score, strip)| *score = strip.0[offset]);
            }
        }
    }

    pub fn get_signs(&self, fold: Option<usize>) -> &[f32; BLOCK_ROWS] {
        &self.signs[fold.unwrap_or(self.signs.len() - 1)]
    }

    /// Each row's minimum margin residual over the included runs; infinite if none trains on it.
    pub fn compute_min_residuals(
        &self,
        states: &[PerceptronState],
        is_included: impl Fn(usize) -> bool,
    ) -> [f32; BLOCK_ROWS] {
        let mut minima = [f32::INFINITY; BLOCK_ROWS];
        for (run, state) in states.iter().enumerate().filter(|&(run, _)| is_included(run)) {
            let signs = self.get_signs(state.config.fold).as_chunks::<TILE_ROWS>().0;
            let tiles = minima
                .as_chunks_mut::<TILE_ROWS>()
                .0
                .iter_mut()
                .zip(signs)
                .zip(self.scores.chunks(states.len()));
            for ((minima, signs), strips) in tiles {
                for offset in 0..TILE_ROWS {
                    let residual =
                        state.compute_margin_residual(signs[offset], strips[run].0[offset]);
                    minima[offset] =
                        if residual < minima[offset] { residual } else { minima[offset] };
                }
            }
        }
        minima
    }

    /// The scores, to which the terms from position `start` are to be added.
    pub fn as_accumulator(&mut self, start: usize) -> Accumulator<'_> {
        Accumulator { rows: &self.rows, start, sums: &mut self.scores }
    }
}

/// Applies the pending entries of the update `log` to the scores of `blocks`, in parallel.
pub(crate) fn apply_updates(
    blocks: &mut [RowBlock],
    log: KernelProduct<'_>,
    control: &Control,
) -> Result<()> {
    let end = log.expansion.row_indices.len();
    let accumulators = blocks.iter_mut().filter(|block| block.cursor < end).map(|block| {
        let start = std::mem::replace(&mut block.cursor, end);
        block.as_accumulator(start)
    });
    log.accumulate_parallel(accumulators, control)
}
