//! Many kernel machines over shared support vectors, so that each kernel value is computed once.

use super::accumulate::KernelProduct;
use super::expansion::Expansion;
use super::function::Kernel;
use super::product::{ProductBlock, compute_kernel_products};
use super::support_vectors::SupportVectorBuilder;
use crate::linalg::Matrix;
use crate::{Control, Result, check_invariant};

/// Decision functions Σ aᵢ k(xᵢ, x) + b, one for each output of `expansion`.
#[derive(Debug, Clone, PartialEq)]
pub struct KernelModel {
    /// The kernel function k.
    pub kernel: Kernel,
    /// The rows xᵢ.
    pub support_vectors: Matrix,
    /// The coefficients aᵢ.
    pub expansion: Expansion,
    /// The bias b of each output.
    pub biases: Vec<f64>,
}

/// Σ aᵢ k(xᵢ, x) + b, over training rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct KernelMachine {
    /// (row, coefficient), with distinct rows.
    pub terms: Vec<(u32, f32)>,
    pub bias: f64,
}

impl KernelModel {
    /// Combines `machines`, whose terms refer to rows of `matrix`.
    pub(crate) fn new(kernel: Kernel, matrix: &Matrix, machines: &[KernelMachine]) -> Self {
        let outputs: Vec<_> = machines.iter().map(|machine| &machine.terms[..]).collect();
        let mut builder = SupportVectorBuilder::new(matrix);
        let expansion = builder.add_expansion(&outputs);
        let biases = machines.iter().map(|machine| machine.bias).collect();
        Self { kernel, support_vectors: builder.build(), expansion, biases }
    }

    /// Fills the row-major `scores` with each machine's score for each of `rows`.
    pub(crate) fn compute_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        let Self { kernel, support_vectors, expansion, biases } = self;
        let product = KernelProduct { kernel, source: support_vectors, expansion };
        let write_scores = |block: ProductBlock<'_>, scores: &mut [f64]| {
            for (row, scores) in scores.chunks_mut(biases.len()).enumerate() {
                for (output, (score, bias)) in scores.iter_mut().zip(biases).enumerate() {
                    *score = f64::from(block.get_output(output)[row]) + bias;
                }
            }
        };
        compute_kernel_products(
            &[product],
            matrix,
            rows,
            scores,
            &Control::default(),
            write_scores,
        )
        .expect("a new Control is not cancelled");
    }

    /// Checks that a loaded model has `machine_count` machines over the columns of `columns`.
    pub(crate) fn validate(&self, columns: &Matrix, machine_count: usize) -> Result<()> {
        self.support_vectors.validate(columns)?;
        self.expansion.validate(self.support_vectors.row_count(), machine_count)?;
        check_invariant(self.biases.len() == machine_count, "wrong number of kernel machine biases")
    }
}
