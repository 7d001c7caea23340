//! Balanced k-means: partitions of approximately equal size.

use serde::{Deserialize, Serialize};

use super::config::PARTITIONING;
use super::nearest::{NearestCenters, find_nearest_centers};
use crate::linalg::Matrix;
use crate::multiclass::group_rows_by_class;
use crate::{Control, Result, parallel, random};

/// Bounds the memory for distances.
const ASSIGNMENT_BATCH_SIZE: usize = 1 << 16;

/// The fitted cluster centers and the width of the overlap between partitions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Partitioner {
    pub centers: Matrix,
    /// A row with a smaller boundary distance also trains its second nearest partition.
    overlap_threshold: f32,
}

/// The partitions that train on a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PartitionAssignment {
    /// The partition with the nearest center, which would predict the row.
    pub primary: u32,
    /// The second nearest partition, if the row is near their boundary.
    pub overlap: Option<u32>,
}

impl Partitioner {
    /// Fits up to `partition_count` centers; fewer if there are too few distinct rows.
    pub fn fit(
        matrix: &Matrix,
        partition_count: usize,
        seed: u64,
        control: &Control,
    ) -> Result<Self> {
        let mut sample = random::shuffle_items(0..matrix.row_count() as u32, seed);
        sample.truncate(PARTITIONING.rows_per_center * partition_count);
        let matrix = &matrix.select_rows(&sample);
        let sample: Vec<u32> = (0..matrix.row_count() as u32).collect();
        // Random initialization puts more centers in dense regions, which balances the sizes.
        let mut centers = matrix.select_rows(&sample[..partition_count.min(sample.len())]);
        for iteration in 0..PARTITIONING.iteration_count {
            let nearest = find_nearest_centers(&centers, matrix, &sample, control)?;
            let mut clusters = group_by_center(&nearest, centers.row_count());
            if iteration < PARTITIONING.rebalancing_iteration_count {
                rebalance_clusters(&mut clusters, partition_count);
            }
            centers = compute_centroids(matrix, &clusters);
        }
        let neighbors = find_nearest_centers(&centers, matrix, &sample, control)?;
        let mut used_centers: Vec<u32> =
            neighbors.iter().map(|nearest| nearest.centers[0]).collect();
        used_centers.sort_unstable();
        used_centers.dedup();
        let mut distances: Vec<f32> = neighbors
            .iter()
            .enumerate()
            .map(|(row, nearest)| compute_boundary_distance(nearest, matrix.squared_norm(row)))
            .collect();
        let rank = (PARTITIONING.overlap_fraction * distances.len() as f64) as usize;
        let (_, &mut overlap_threshold, _) = distances.select_nth_unstable_by(rank, f32::total_cmp);
        Ok(Self { centers: centers.select_rows(&used_centers), overlap_threshold })
    }

    pub fn partition_count(&self) -> usize {
        self.centers.row_count()
    }

    pub fn assign_rows(
        &self,
        matrix: &Matrix,
        control: &Control,
    ) -> Result<Vec<PartitionAssignment>> {
        let row_indices: Vec<u32> = (0..matrix.row_count() as u32).collect();
        let assign_row = |(row, nearest): (usize, &NearestCenters)| PartitionAssignment {
            primary: nearest.centers[0],
            overlap: (compute_boundary_distance(nearest, matrix.squared_norm(row))
                < self.overlap_threshold)
                .then_some(nearest.centers[1]),
        };
        let mut assignments = Vec::with_capacity(row_indices.len());
        for row_indices in row_indices.chunks(ASSIGNMENT_BATCH_SIZE) {
            assignments.extend(
                row_indices
                    .iter()
                    .map(|&row| row as usize)
                    .zip(&find_nearest_centers(&self.centers, matrix, row_indices, control)?)
                    .map(assign_row),
            );
        }
        Ok(assignments)
    }
}

/// 0 on the boundary between the two nearest partitions; 1 at a center or with only one center.
fn compute_boundary_distance(nearest: &NearestCenters, squared_norm: f32) -> f32 {
    let [first, second] = nearest.distances.map(|distance| (distance + squared_norm).max(0.0));
    ((second - first) / (second + first)).min(1.0)
}

/// The row indices of each non-empty cluster.
fn group_by_center(neighbors: &[NearestCenters], center_count: usize) -> Vec<Vec<u32>> {
    let labels: Vec<u32> = neighbors.iter().map(|nearest| nearest.centers[0]).collect();
    group_rows_by_class(&labels, center_count)
        .into_iter()
        .filter(|row_indices| !row_indices.is_empty())
        .collect()
}

/// Drops small clusters and splits the largest until there are `cluster_count`. The halves are
/// random, so their centroids differ slightly and later iterations separate them.
fn rebalance_clusters(clusters: &mut Vec<Vec<u32>>, cluster_count: usize) {
    let row_count: usize = clusters.iter().map(Vec::len).sum();
    clusters.retain(|cluster| {
        PARTITIONING.small_cluster_divisor * cluster.len() * cluster_count >= row_count
    });
    while clusters.len() < cluster_count
        && let Some(largest) = clusters.iter_mut().max_by_key(|cluster| cluster.len())
        && largest.len() > 1
    {
        let half = largest.split_off(largest.len() / 2);
        clusters.push(half);
    }
}

fn compute_centroids(matrix: &Matrix, clusters: &[Vec<u32>]) -> Matrix {
    let mut centers = matrix.clone_empty();
    let centroids = parallel::map(clusters, |row_indices| {
        let mut mean = vec![0.0; matrix.column_count()];
        row_indices.iter().for_each(|&row| {
            matrix.row(row as usize).add_to(&mut mean, 1.0 / row_indices.len() as f32)
        });
        // Spherical k-means: very sparse rows would all be nearest to the shortest centroid.
        let norm = mean.iter().map(|x| x * x).sum::<f32>().sqrt();
        if matrix.dense_count() == 0 && norm.is_normal() {
            mean.iter_mut().for_each(|x| *x /= norm);
        }
        let mut center = matrix.clone_empty();
        center.push_vector(&mean);
        center
    });
    centroids.iter().for_each(|center| centers.append(center));
    centers
}
