//! The batch kernel product: splits any number of target rows into tiles and parallel tasks.

use super::accumulate::KernelProduct;
use crate::linalg::{Matrix, Strip, TILE_ROWS};
use crate::{Control, Result, parallel};

/// The minimum number of multiply-adds that is worth a parallel task.
const MIN_TASK_COST: usize = 1 << 22;

/// The approximate costs, in multiply-adds, of applying the kernel function to a dot product, of
/// packing one value of a target row, and of post-processing one output.
const KERNEL_FUNCTION_COST: usize = 16;
const PACKING_COST: usize = 16;
const OUTPUT_COST: usize = 256;

/// The results of [`compute_kernel_products`] for consecutive target rows.
#[derive(Debug, Clone, Copy)]
pub struct ProductBlock<'a> {
    /// The number of target rows.
    pub row_count: usize,
    sums: &'a [Strip],
}

impl<'a> ProductBlock<'a> {
    /// The value of `output` for each row. Outputs are numbered consecutively across the products.
    #[inline]
    pub fn get_output(self, output: usize) -> &'a [f32] {
        &self.sums[output].0[..self.row_count]
    }
}

/// Evaluates `products` on `rows` of `matrix` in parallel, until `control` is cancelled.
///
/// `results` is row-major, with the same number of elements for each row. `write_block` receives
/// each block of values with its rows of `results`, so a thread holds only one block at a time
/// however many outputs there are.
pub fn compute_kernel_products<T: Send>(
    products: &[KernelProduct<'_>],
    matrix: &Matrix,
    rows: &[u32],
    results: &mut [T],
    control: &Control,
    write_block: impl Fn(ProductBlock<'_>, &mut [T]) + Sync,
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let stride = results.len() / rows.len();
    let output_count = products.iter().map(|product| product.expansion.outputs.len()).sum();
    let row_cost: usize = products.iter().map(|product| product.estimate_row_cost(matrix)).sum();
    let task_rows = MIN_TASK_COST.div_ceil(row_cost.max(1)).next_multiple_of(TILE_ROWS);
    let tasks = rows.chunks(task_rows).zip(results.chunks_mut(task_rows * stride));
    parallel::try_map(tasks, |(rows, results)| {
        let mut sums = Vec::with_capacity(output_count);
        for (rows, results) in rows.chunks(TILE_ROWS).zip(results.chunks_mut(TILE_ROWS * stride)) {
            control.check_cancelled()?;
            sums.clear();
            for product in products {
                let offset = sums.len();
                sums.resize(offset + product.expansion.outputs.len(), Strip::ZERO);
                product.accumulate_tile(matrix, rows, 0, &mut sums[offset..]);
            }
            write_block(ProductBlock { row_count: rows.len(), sums: &sums }, results);
        }
        Ok(())
    })
    .map(drop)
}

/// Running sums that a solver keeps for rows of the product's source matrix.
pub(crate) struct Accumulator<'a> {
    pub rows: &'a [u32],
    /// The position of the first term that `sums` does not include yet.
    pub start: usize,
    /// For each tile of `rows`, a strip for each output.
    pub sums: &'a mut [Strip],
}

impl Accumulator<'_> {
    fn split_tiles(self, output_count: usize) -> impl Iterator<Item = Self> {
        let Self { rows, start, sums } = self;
        let tiles = rows.chunks(TILE_ROWS).zip(sums.chunks_mut(output_count));
        tiles.map(move |(rows, sums)| Self { rows, start, sums })
    }
}

impl KernelProduct<'_> {
    /// Adds the remaining terms to `accumulator`, on the calling thread.
    pub(crate) fn accumulate(self, accumulator: Accumulator<'_>) {
        for tile in accumulator.split_tiles(self.expansion.outputs.len()) {
            self.accumulate_tile(self.source, tile.rows, tile.start, tile.sums);
        }
    }

    /// Adds the remaining terms to each of `accumulators`, in parallel.
    pub(crate) fn accumulate_parallel<'a>(
        self,
        accumulators: impl Iterator<Item = Accumulator<'a>>,
        control: &Control,
    ) -> Result<()> {
        let output_count = self.expansion.outputs.len();
        let tiles = accumulators.flat_map(|accumulator| accumulator.split_tiles(output_count));
        parallel::try_map(tiles, |tile| control.check_cancelled().map(|()| self.accumulate(tile)))
            .map(drop)
    }

    /// The approximate number of multiply-adds for one row of `targets`.
    fn estimate_row_cost(self, targets: &Matrix) -> usize {
        self.expansion.row_indices.len() * (KERNEL_FUNCTION_COST + self.source.values_per_row())
            + PACKING_COST * targets.values_per_row()
            + self.expansion.outputs.iter().map(|terms| OUTPUT_COST + terms.len()).sum::<usize>()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::kernel::{Expansion, Kernel};
    use crate::random;

    #[test]
    fn test_product_matches_definition_for_any_batch_size_and_thread_count() {
        let (mut generator, mut matrix) = (random::create_generator(0), Matrix::new(2, 1));
        let vectors: Vec<[f32; 3]> = (0..1500).map(|_| generator.random()).collect();
        vectors.iter().for_each(|vector| matrix.push_vector(vector));
        let expansion =
            Expansion::from_terms((0..500).map(|row| (row, generator.random_range(-1.0..1.0))));
        let kernels = [Kernel::Rbf { gamma: 1.0 }, Kernel::Linear];
        let products = kernels.each_ref().map(|kernel| KernelProduct {
            kernel,
            source: &matrix,
            expansion: &expansion,
        });
        let evaluate = |row_count: u32, thread_count| {
            let rows: Vec<u32> = (0..row_count).collect();
            let mut results = vec![[0.0; 2]; rows.len()];
            let write_block = |block: ProductBlock<'_>, results: &mut [[f32; 2]]| {
                for (row, result) in results.iter_mut().enumerate() {
                    *result = [0, 1].map(|output| block.get_output(output)[row]);
                }
            };
            parallel::with_threads(Some(thread_count), || {
                compute_kernel_products(
                    &products,
                    &matrix,
                    &rows,
                    &mut results,
                    &Control::default(),
                    write_block,
                )
                .unwrap();
            });
            results
        };
        let results = evaluate(1500, 3);
        for (target, [rbf, linear]) in vectors.iter().zip(&results) {
            let (mut expected_rbf, mut expected_linear) = (0.0, 0.0);
            for (row, coefficient) in expansion.iter_terms(0) {
                let pairs = || vectors[row as usize].iter().zip(target);
                expected_rbf +=
                    coefficient * (-pairs().map(|(x, z)| (x - z).powi(2)).sum::<f32>()).exp();
                expected_linear += coefficient * pairs().map(|(x, z)| x * z).sum::<f32>();
            }
            assert!((rbf - expected_rbf).abs() < 1e-3 && (linear - expected_linear).abs() < 1e-3);
        }
        for row_count in [0, 1, 64, 65, 1500] {
            assert_eq!(evaluate(row_count, 1), results[..row_count as usize]);
        }
    }
}
