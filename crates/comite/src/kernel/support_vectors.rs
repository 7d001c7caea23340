//! Collects the support vectors that a model's expansions share.

use super::expansion::{Expansion, Term};
use crate::linalg::Matrix;

/// Copies each training row that has a coefficient once, however many expansions use it.
pub(crate) struct SupportVectorBuilder<'a> {
    training_rows: &'a Matrix,
    support_vectors: Matrix,
    /// Each training row's index in `support_vectors`, once it is copied.
    indices: Vec<Option<u32>>,
}

impl<'a> SupportVectorBuilder<'a> {
    pub fn new(training_rows: &'a Matrix) -> Self {
        let indices = vec![None; training_rows.row_count()];
        Self { training_rows, support_vectors: training_rows.clone_empty(), indices }
    }

    /// Converts `outputs`, each a list of (training row, coefficient), to an expansion over the
    /// support vectors.
    pub fn add_expansion(&mut self, outputs: &[&[(u32, f32)]]) -> Expansion {
        let mut expansion = Expansion::from_outputs(outputs);
        self.support_vectors.reserve(expansion.row_indices.len());
        for row in &mut expansion.row_indices {
            *row = *self.indices[*row as usize].get_or_insert_with(|| {
                self.support_vectors.push_row(self.training_rows.row(*row as usize));
                self.support_vectors.row_count() as u32 - 1
            });
        }
        expansion
    }

    /// [`add_expansion`](Self::add_expansion) for the linear kernel, which needs only one weight
    /// vector for each output.
    pub fn add_linear_expansion(&mut self, outputs: &[&[(u32, f32)]]) -> Expansion {
        let mut expansion = Expansion::default();
        for (position, &terms) in (0..).zip(outputs) {
            let mut weights = vec![0.0f64; self.training_rows.column_count()];
            for &(row, coefficient) in terms {
                let values = self.training_rows.row(row as usize).iter_values();
                values.for_each(|(column, value)| {
                    weights[column] += f64::from(coefficient) * f64::from(value)
                });
            }
            expansion.outputs.push(vec![Term { position, coefficient: 1.0 }]);
            expansion.row_indices.push(self.support_vectors.row_count() as u32);
            let weights: Vec<f32> = weights.into_iter().map(|weight| weight as f32).collect();
            self.support_vectors.push_vector(&weights);
        }
        expansion
    }

    /// The matrix that the returned expansions refer to.
    pub fn build(mut self) -> Matrix {
        self.support_vectors.shrink_to_fit();
        self.support_vectors
    }
}
