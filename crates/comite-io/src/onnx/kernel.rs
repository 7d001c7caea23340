//! Kernel functions and expansions as operators.

use comite::kernel::{Expansion, Kernel, Term};
use comite::linalg::Matrix;

use super::graph::{Graph, TensorId};
use super::preprocessing::FeatureTensors;
use crate::error::Result;

/// The dot product of each input row with each row of `matrix`.
pub fn compute_dot_products(
    graph: &Graph,
    features: FeatureTensors,
    matrix: &Matrix,
) -> Result<TensorId> {
    let transposed = (0..matrix.row_count()).flat_map(|row| {
        matrix.row(row).iter_values().map(move |(column, value)| (column, row, value))
    });
    graph.multiply_matrix(features.values, [features.column_count, matrix.row_count()], transposed)
}

/// The kernel's value for each input row and support vector, from their `dot_products`.
pub fn compute_kernel_values(
    graph: &Graph,
    kernel: Kernel,
    dot_products: TensorId,
    features: FeatureTensors,
    support_vectors: &Matrix,
) -> TensorId {
    // The stored norms are rounded, which would distort small distances.
    let compute_squared_norm = |row| -> f64 {
        support_vectors.row(row).iter_values().map(|(_, value)| f64::from(value).powi(2)).sum()
    };
    // Squared norms up to `threshold` are multiplied by the Laplace kernel's factor.
    let compute_squared_distances = |threshold: f64| {
        let (factor, norms) = (f64::from(Kernel::LAPLACE_NORM_FACTOR), features.squared_norms);
        let is_large = graph.apply_scalar("Greater", norms, threshold);
        let norms =
            graph.apply_op("Where", &[is_large, norms, graph.apply_scalar("Mul", norms, factor)]);
        let doubled = graph.apply_op("Add", &[dot_products, dot_products]);
        let partial_sums = graph.apply_op("Sub", &[norms, doubled]);
        let support_norms = (0..support_vectors.row_count())
            .map(compute_squared_norm)
            .map(|norm| if norm > threshold { norm } else { factor * norm });
        graph.apply_scalar("Max", graph.apply_per_column("Add", partial_sums, support_norms), 0.0)
    };
    let apply_decay = |distances, rate: f64| {
        graph.apply_op("Exp", &[graph.apply_scalar("Mul", distances, -rate)])
    };
    let apply_affine = |gamma, coef0| {
        graph.apply_scalar("Add", graph.apply_scalar("Mul", dot_products, gamma), coef0)
    };
    match kernel {
        Kernel::Rbf { gamma } => apply_decay(compute_squared_distances(0.0), gamma),
        Kernel::Laplace { gamma } => {
            let squares =
                compute_squared_distances(Kernel::compute_large_norm_threshold(gamma).into());
            apply_decay(graph.apply_op("Sqrt", &[squares]), gamma.sqrt())
        }
        Kernel::Poly { gamma, coef0, degree } => {
            let powers = graph.apply_scalar("Pow", apply_affine(gamma, coef0), degree.into());
            graph.clip_values(powers, Kernel::MAX_VALUE.into())
        }
        Kernel::Sigmoid { gamma, coef0 } => graph.apply_op("Tanh", &[apply_affine(gamma, coef0)]),
        Kernel::Linear => dot_products,
    }
}

/// A column for each output of `expansion`, from `support_count` columns of `kernel_values`.
pub fn evaluate_expansion(
    graph: &Graph,
    expansion: &Expansion,
    kernel_values: TensorId,
    support_count: usize,
) -> Result<TensorId> {
    let coefficients = expansion.outputs.iter().enumerate().flat_map(|(output, terms)| {
        terms.iter().map(move |&Term { position: index, coefficient }| {
            (expansion.row_indices[index as usize] as usize, output, coefficient)
        })
    });
    graph.multiply_matrix(kernel_values, [support_count, expansion.outputs.len()], coefficients)
}
