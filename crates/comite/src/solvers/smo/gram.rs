//! The solver's access to the kernel: values within a working set, and matrix-vector products.

use crate::kernel::{
    Expansion, Kernel, KernelProduct, PackedRows, check_kernel_overflow, compute_kernel_products,
};
use crate::linalg::Row;
use crate::linalg::{Strip, TILE_ROWS};
use crate::simd;
use crate::training::TrainingSet;
use crate::{Control, Result, parallel};

/// The amount of work that justifies a parallel task.
const MULTIPLICATIONS_PER_TASK: usize = 1 << 22;

/// With more dense columns than this, kernel rows are computed [`BATCH_SIZE`] at a time, which
/// amortizes each pass over the packed rows.
const MAX_UNBATCHED_COLUMNS: usize = 48;
const BATCH_SIZE: usize = 6;

/// The kernel matrix of the training rows. It is never materialized.
pub(crate) struct Gram<'a> {
    /// `None` for a precomputed kernel.
    pub kernel: Option<Kernel>,
    pub data: &'a TrainingSet,
}

/// A training row's index, with its dual coefficient or a change to it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DualTerm {
    pub row: u32,
    pub coefficient: f64,
}

/// The kernel matrix of a working set. Its rows are computed lazily.
#[derive(Default)]
pub(crate) struct KernelBlock {
    rows: Vec<u32>,
    packed: PackedRows,
    /// 1, or [`BATCH_SIZE`].
    batch_size: usize,
    /// The offset in `values` of each batch that has been computed.
    batch_offsets: Vec<Option<usize>>,
    values: Vec<Strip>,
    used_count: usize,
}

impl<'a> Gram<'a> {
    pub fn new(kernel: Option<Kernel>, data: &'a TrainingSet) -> Result<Self> {
        let gram = Self { kernel, data };
        check_kernel_overflow(
            (0..data.row_count() as u32).map(|row| gram.compute_diagonal(row).into()),
        )?;
        Ok(gram)
    }

    pub fn compute_diagonal(&self, row: u32) -> f32 {
        match &self.kernel {
            Some(kernel) => {
                kernel.compute_diagonal(self.data.matrix.squared_norm(row as usize)) as f32
            }
            None => self.get_precomputed(row, row),
        }
    }

    #[inline(always)]
    fn get_precomputed(&self, row: u32, other: u32) -> f32 {
        self.data.matrix.row(row as usize).dense[self.data.source_indices[other as usize]]
    }

    /// The approximate number of multiplications per kernel value.
    pub fn estimate_cost(&self) -> usize {
        self.kernel.map_or(100, |_| 16 + self.data.matrix.values_per_row())
    }

    /// Adds Σ coefficient × k(row, target) over `terms` to each target's sum.
    pub fn add_product(
        &self,
        terms: &[DualTerm],
        targets: &[u32],
        sums: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let matrix = &self.data.matrix;
        match &self.kernel {
            _ if terms.is_empty() => Ok(()),
            // Reading entire rows sequentially is faster than gathering many of their values.
            None if targets.len() * 16 > matrix.column_count() => {
                control.check_cancelled()?;
                let row_sum = self.sum_scaled_rows(terms);
                for (sum, &target) in sums.iter_mut().zip(targets) {
                    *sum += row_sum[self.data.source_indices[target as usize]];
                }
                Ok(())
            }
            None => self.run_in_chunks(terms.len(), targets, sums, control, |targets, sums| {
                for &DualTerm { row, coefficient } in terms {
                    for (sum, &target) in sums.iter_mut().zip(targets) {
                        *sum += coefficient * f64::from(self.get_precomputed(row, target));
                    }
                }
            }),
            Some(Kernel::Linear) => {
                let row_sum = self.sum_scaled_rows(terms);
                self.run_in_chunks(16, targets, sums, control, |targets, sums| {
                    simd::run_vectorized(
                        #[inline(always)]
                        || {
                            for (sum, &target) in sums.iter_mut().zip(targets) {
                                *sum += compute_dot_f64(matrix.row(target as usize), &row_sum);
                            }
                        },
                    );
                })
            }
            Some(kernel) => {
                let expansion = Expansion::from_terms(
                    terms.iter().map(|term| (term.row, term.coefficient as f32)),
                );
                let products = [KernelProduct { kernel, source: matrix, expansion: &expansion }];
                compute_kernel_products(
                    &products,
                    matrix,
                    targets,
                    &mut sums[..targets.len()],
                    control,
                    |block, sums| {
                        sums.iter_mut()
                            .zip(block.get_output(0))
                            .for_each(|(sum, &value)| *sum += f64::from(value));
                    },
                )
            }
        }
    }

    fn run_in_chunks(
        &self,
        values_per_target: usize,
        targets: &[u32],
        sums: &mut [f64],
        control: &Control,
        add: impl Fn(&[u32], &mut [f64]) + Sync,
    ) -> Result<()> {
        let chunk_size = MULTIPLICATIONS_PER_TASK
            .div_ceil(values_per_target * self.estimate_cost())
            .next_multiple_of(TILE_ROWS);
        let chunks = targets.chunks(chunk_size).zip(sums.chunks_mut(chunk_size));
        parallel::try_map(chunks, |(targets, sums)| {
            control.check_cancelled().map(|()| add(targets, sums))
        })?;
        Ok(())
    }

    /// Σ coefficient × row, which for the linear kernel is the primal weight vector.
    pub fn sum_scaled_rows(&self, terms: &[DualTerm]) -> Vec<f64> {
        let mut row_sum = vec![0.0; self.data.matrix.column_count()];
        simd::run_vectorized(
            #[inline(always)]
            || {
                for &DualTerm { row, coefficient } in terms {
                    add_scaled_row(&mut row_sum, self.data.matrix.row(row as usize), coefficient);
                }
            },
        );
        row_sum
    }
}

impl KernelBlock {
    /// Discards the computed values, and keeps the allocations.
    pub fn reset_rows(&mut self, gram: &Gram<'_>, rows: impl Iterator<Item = u32>) {
        self.rows.clear();
        self.rows.extend(rows);
        if gram.kernel.is_some() {
            self.packed.pack(&gram.data.matrix, &self.rows);
        }
        self.batch_size =
            if gram.kernel.is_some() && gram.data.matrix.dense_count() > MAX_UNBATCHED_COLUMNS {
                BATCH_SIZE
            } else {
                1
            };
        self.batch_offsets.clear();
        self.batch_offsets.resize(self.rows.len().div_ceil(self.batch_size), None);
        self.used_count = 0;
    }

    fn strip_count(&self) -> usize {
        self.rows.len().div_ceil(TILE_ROWS)
    }

    /// Computes the kernel row at `index` if necessary, and returns its offset.
    #[inline(always)]
    pub fn load_row(&mut self, gram: &Gram<'_>, index: usize) -> usize {
        let (batch, index_in_batch) = if self.batch_size == 1 {
            (index, 0)
        } else {
            (index / BATCH_SIZE, index % BATCH_SIZE)
        };
        self.batch_offsets[batch].unwrap_or_else(|| self.compute_batch(gram, batch))
            + index_in_batch * self.strip_count()
    }

    /// The kernel row at `offset`, padded to full strips with unspecified values.
    #[inline(always)]
    pub fn get_row(&self, offset: usize) -> &[Strip] {
        &self.values[offset..][..self.strip_count()]
    }

    #[inline(never)]
    fn compute_batch(&mut self, gram: &Gram<'_>, batch: usize) -> usize {
        let batch_rows =
            &self.rows[batch * self.batch_size..self.rows.len().min((batch + 1) * self.batch_size)];
        let start = self.used_count;
        self.used_count += batch_rows.len() * self.strip_count();
        self.values.resize(self.values.len().max(self.used_count), Strip::ZERO);
        let out = &mut self.values[start..self.used_count];
        match &gram.kernel {
            Some(kernel) => {
                self.packed.compute_kernel_rows(kernel, &gram.data.matrix, batch_rows, out)
            }
            None => {
                for (value, &row) in Strip::flatten_mut(out).iter_mut().zip(&self.rows) {
                    *value = gram.get_precomputed(batch_rows[0], row);
                }
            }
        }
        self.batch_offsets[batch] = Some(start);
        start
    }
}

/// `sums += coefficient × row`, in double precision.
#[inline(always)]
pub(crate) fn add_scaled_row(sums: &mut [f64], row: Row<'_>, coefficient: f64) {
    let (dense, sparse) = sums.split_at_mut(row.dense.len());
    dense
        .iter_mut()
        .zip(row.dense)
        .for_each(|(sum, &value)| *sum += coefficient * f64::from(value));
    for &(column, value) in row.sparse {
        sparse[column as usize] += coefficient * f64::from(value);
    }
}

/// In double precision, since unscaled columns make the terms far larger than their sum.
#[inline(always)]
fn compute_dot_f64(row: Row<'_>, row_sum: &[f64]) -> f64 {
    let (dense, sparse) = row_sum.split_at(row.dense.len());
    let ((values, tail_values), (weights, tail_weights)) =
        (row.dense.as_chunks::<8>(), dense.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (values, weights) in values.iter().zip(weights) {
        (0..8).for_each(|lane| sums[lane] += f64::from(values[lane]) * weights[lane]);
    }
    let tail_terms = tail_values.iter().zip(tail_weights).map(|(&x, weight)| f64::from(x) * weight);
    let sparse_terms = row.sparse.iter().map(|&(column, x)| f64::from(x) * sparse[column as usize]);
    sums.iter().sum::<f64>() + tail_terms.sum::<f64>() + sparse_terms.sum::<f64>()
}
