//! Finds the two nearest cluster centers of each row.

use crate::kernel::{Kernel, PackedRows};
use crate::linalg::Matrix;
use crate::linalg::{Strip, TILE_ROWS};
use crate::{Control, Result, parallel, simd};

/// Centers per matrix product.
const CENTER_CHUNK_SIZE: usize = 48;

/// The two nearest centers of a row, nearest first.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct NearestCenters {
    pub centers: [u32; 2],
    /// Squared distances minus the row's squared norm.
    pub distances: [f32; 2],
}

/// The primary partition of each row.
pub(crate) fn assign_partitions(
    centers: &Matrix,
    matrix: &Matrix,
    control: &Control,
) -> Result<Vec<u32>> {
    if centers.row_count() < 2 {
        return Ok(vec![0; matrix.row_count()]);
    }
    let row_indices: Vec<u32> = (0..matrix.row_count() as u32).collect();
    Ok(find_nearest_centers(centers, matrix, &row_indices, control)?
        .into_iter()
        .map(|nearest| nearest.centers[0])
        .collect())
}

pub(crate) fn find_nearest_centers(
    centers: &Matrix,
    matrix: &Matrix,
    row_indices: &[u32],
    control: &Control,
) -> Result<Vec<NearestCenters>> {
    let center_indices: Vec<u32> = (0..centers.row_count() as u32).collect();
    let chunks = parallel::try_map(row_indices.chunks(16 * TILE_ROWS), |row_indices| {
        let mut packed = PackedRows::default();
        let mut nearest = Vec::with_capacity(row_indices.len());
        for row_indices in row_indices.chunks(TILE_ROWS) {
            control.check_cancelled()?;
            packed.pack(matrix, row_indices);
            nearest.extend(
                find_nearest_in_tile(centers, &center_indices, &packed).take(row_indices.len()),
            );
        }
        Ok(nearest)
    })?;
    Ok(chunks.concat())
}

fn find_nearest_in_tile(
    centers: &Matrix,
    center_indices: &[u32],
    tile: &PackedRows,
) -> impl Iterator<Item = NearestCenters> + use<> {
    let mut products = [Strip::ZERO; CENTER_CHUNK_SIZE];
    let (mut first, mut second) = ([0; TILE_ROWS], [0; TILE_ROWS]);
    let (mut first_distance, mut second_distance) =
        ([f32::INFINITY; TILE_ROWS], [f32::INFINITY; TILE_ROWS]);
    for chunk in center_indices.chunks(CENTER_CHUNK_SIZE) {
        tile.compute_kernel_rows(&Kernel::Linear, centers, chunk, &mut products);
        simd::run_vectorized(
            #[inline(always)]
            || {
                for (&center, products) in chunk.iter().zip(&products) {
                    let norm = centers.squared_norm(center as usize);
                    for lane in 0..TILE_ROWS {
                        let distance = norm - 2.0 * products.0[lane];
                        let (is_nearest, is_in_top_two) =
                            (distance < first_distance[lane], distance < second_distance[lane]);
                        let new_second = if is_in_top_two {
                            (center, distance)
                        } else {
                            (second[lane], second_distance[lane])
                        };
                        (second[lane], second_distance[lane]) = if is_nearest {
                            (first[lane], first_distance[lane])
                        } else {
                            new_second
                        };
                        (first[lane], first_distance[lane]) = if is_nearest {
                            (center, distance)
                        } else {
                            (first[lane], first_distance[lane])
                        };
                    }
                }
            },
        );
    }
    (0..TILE_ROWS).map(move |lane| NearestCenters {
        centers: [first[lane], second[lane]],
        distances: [first_distance[lane], second_distance[lane]],
    })
}
