//! Distances between close rows of large norm, such as rows that share a sentinel value like
//! −99999. In f32, ‖x‖² + ‖z‖² − 2 x·z suffers catastrophic cancellation on them.

use super::tile::Tile;
use crate::linalg::{Row, Strip, TILE_ROWS};

/// A squared distance below this fraction of the two squared norms has lost too many digits.
const CANCELLATION_THRESHOLD: f32 = 1.0 / 1024.0;

/// The rounding error is below this fraction of the squared norms. Any excess comes from columns
/// that are not stored.
const MAX_RELATIVE_ERROR: f32 = 1e-4;

/// Recomputes, from differences, the imprecise half squared distances between `other` and the
/// tile's rows. Whether a pair is recomputed depends on that pair alone.
#[inline(always)]
pub(super) fn recompute_imprecise_distances(
    tile: &Tile,
    other: Row<'_>,
    norm_threshold: f32,
    half_distances: &mut Strip,
) {
    let mut is_imprecise = [false; TILE_ROWS];
    for ((is_imprecise, &norm), &half_distance) in
        is_imprecise.iter_mut().zip(&tile.squared_norms.0).zip(&half_distances.0)
    {
        *is_imprecise = (norm > norm_threshold)
            & (2.0 * half_distance < CANCELLATION_THRESHOLD * (norm + other.squared_norm));
    }
    if !is_imprecise.contains(&true) {
        return;
    }
    let mut squares = Strip::ZERO;
    for (strip, &value) in tile.dense.iter().zip(other.dense) {
        for (sum, tile_value) in squares.0.iter_mut().zip(strip.0) {
            *sum += (tile_value - value) * (tile_value - value);
        }
    }
    if tile.has_sparse_values() || !other.sparse.is_empty() {
        for index in (0..tile.row_count).filter(|&index| is_imprecise[index]) {
            squares.0[index] +=
                compute_sparse_squared_distance(tile.sparse_row(index), other.sparse);
        }
    }
    for (index, half_distance) in half_distances.0.iter_mut().enumerate() {
        let lower_bound = *half_distance
            - MAX_RELATIVE_ERROR * (tile.squared_norms.0[index] + other.squared_norm);
        *half_distance = if is_imprecise[index] {
            lower_bound.max(0.5 * squares.0[index])
        } else {
            *half_distance
        };
    }
}

/// The squared distance between two sparse rows, each sorted by column.
fn compute_sparse_squared_distance(left: &[(u32, f32)], right: &[(u32, f32)]) -> f32 {
    let (mut sum, mut right) = (0.0, right.iter().peekable());
    for &(column, value) in left {
        while let Some((_, other)) = right.next_if(|&&(other_column, _)| other_column < column) {
            sum += other * other;
        }
        let matching = right.next_if(|&&(other_column, _)| other_column == column);
        sum += (value - matching.map_or(0.0, |&(_, other)| other)).powi(2);
    }
    right.fold(sum, |sum, (_, other)| sum + other * other)
}
