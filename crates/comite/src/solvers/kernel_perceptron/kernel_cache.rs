//! A cache of kernel matrix rows, each computed at the first update of its row.

use std::sync::OnceLock;

use crate::kernel::{Kernel, PackedRows};
use crate::linalg::{Matrix, Strip};
use crate::{Control, Result, parallel};

/// Rows whose dot products are computed together, which is several times faster than one by one.
const BATCH_ROWS: usize = 48;

/// Every dot product among some rows, from which any kernel's values follow cheaply.
#[derive(Debug)]
pub(crate) struct DotProducts {
    packed: PackedRows,
    /// For each batch of [`BATCH_ROWS`] rows, the products in row-major order.
    values: Vec<Vec<Strip>>,
}

impl DotProducts {
    pub fn new(matrix: &Matrix, rows: &[u32], control: &Control) -> Result<Self> {
        control.check_cancelled()?;
        let packed = PackedRows::new(matrix, rows);
        let values = parallel::try_map(rows.chunks(BATCH_ROWS), |rows| {
            control.check_cancelled()?;
            let mut values = vec![Strip::ZERO; rows.len() * packed.strip_count()];
            packed.compute_kernel_rows(&Kernel::Linear, matrix, rows, &mut values);
            Ok(values)
        })?;
        Ok(Self { packed, values })
    }

    fn get_row(&self, index: usize) -> &[Strip] {
        let strip_count = self.packed.strip_count();
        &self.values[index / BATCH_ROWS][index % BATCH_ROWS * strip_count..][..strip_count]
    }
}

/// The kernel matrix of `rows`, computed lazily.
pub(crate) struct KernelCache<'a> {
    matrix: &'a Matrix,
    kernel: &'a Kernel,
    rows: &'a [u32],
    products: Option<&'a DotProducts>,
    packed: OnceLock<PackedRows>,
    values: Vec<OnceLock<Vec<Strip>>>,
}

impl<'a> KernelCache<'a> {
    pub fn new(matrix: &'a Matrix, kernel: &'a Kernel, rows: &'a [u32]) -> Self {
        let values = vec![OnceLock::new(); rows.len()];
        Self { matrix, kernel, rows, products: None, packed: OnceLock::new(), values }
    }

    /// Computes kernel rows from `products`, which does not change their values.
    pub fn with_products(self, products: Option<&'a DotProducts>) -> Self {
        Self { products, ..self }
    }

    #[inline(always)]
    pub fn get_row(&self, index: usize) -> &[Strip] {
        self.values[index].get_or_init(|| self.compute_row(index))
    }

    fn compute_row(&self, index: usize) -> Vec<Strip> {
        let row = self.rows[index];
        let (packed, products) = match self.products {
            Some(products) => (&products.packed, Some(products.get_row(index))),
            None => (self.packed.get_or_init(|| PackedRows::new(self.matrix, self.rows)), None),
        };
        let mut values = packed.compute_kernel_row(self.kernel, self.matrix, row, products);
        // Rounding error in the distance would otherwise make the diagonal too small.
        Strip::flatten_mut(&mut values)[index] =
            self.kernel.compute_diagonal(self.matrix.squared_norm(row as usize)) as f32;
        values
    }
}
