//! The parameters that select a kernel function.

use serde::{Deserialize, Serialize};

use super::function::Kernel;
use crate::linalg::Matrix;

/// A family of kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KernelKind {
    /// exp(−γ‖x − z‖²)
    Rbf,
    /// exp(−√γ ‖x − z‖)
    Laplace,
    /// (γ x·z + coef0)^degree
    Poly,
    /// x·z
    Linear,
    /// tanh(γ x·z + coef0). SVM only.
    Sigmoid,
    /// Column i of the data is the kernel value with training row i. SVM only.
    Precomputed,
}

/// A kernel's γ.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Gamma {
    /// The reciprocal of the total variance of the preprocessed columns. On unscaled data the SVM
    /// uses scikit-learn's formula, 1 / (column count × variance of all values).
    Scale,
    /// The reciprocal of the number of columns. SVM only.
    Auto,
    /// A specified value.
    #[serde(untagged)]
    Value(f64),
}

impl KernelKind {
    /// The kernel of this family, which ignores the parameters that it does not have; `None` for
    /// [`Precomputed`](Self::Precomputed).
    pub fn create_kernel(self, gamma: f64, degree: u32, coef0: f64) -> Option<Kernel> {
        Some(match self {
            Self::Rbf => Kernel::Rbf { gamma },
            Self::Laplace => Kernel::Laplace { gamma },
            Self::Poly => Kernel::Poly { gamma, coef0, degree },
            Self::Linear => Kernel::Linear,
            Self::Sigmoid => Kernel::Sigmoid { gamma, coef0 },
            Self::Precomputed => return None,
        })
    }

    /// The family of `kernel`, and its γ if it has one.
    pub fn from_kernel(kernel: &Kernel) -> (Self, Option<f64>) {
        match *kernel {
            Kernel::Rbf { gamma } => (Self::Rbf, Some(gamma)),
            Kernel::Laplace { gamma } => (Self::Laplace, Some(gamma)),
            Kernel::Poly { gamma, .. } => (Self::Poly, Some(gamma)),
            Kernel::Sigmoid { gamma, .. } => (Self::Sigmoid, Some(gamma)),
            Kernel::Linear => (Self::Linear, None),
        }
    }

    /// Whether the kernel depends only on the distance between two rows.
    pub(crate) fn is_radial(self) -> bool {
        matches!(self, Self::Rbf | Self::Laplace)
    }

    /// Whether the kernel matrix is positive semidefinite for any data and coef0 ≥ 0, as kernel
    /// perceptrons require.
    pub(crate) fn is_positive_semidefinite(self) -> bool {
        !matches!(self, Self::Sigmoid | Self::Precomputed)
    }
}

impl Gamma {
    /// The value of γ for data with `column_count` columns whose variances sum to
    /// `compute_variance()`.
    pub(crate) fn resolve(
        self,
        column_count: usize,
        compute_variance: impl FnOnce() -> f64,
    ) -> f64 {
        match self {
            Self::Scale => {
                let variance = compute_variance();
                if variance.is_normal() { 1.0 / variance } else { 1.0 }
            }
            Self::Auto => 1.0 / column_count as f64,
            Self::Value(gamma) => gamma,
        }
    }

    /// Whether kernel perceptrons accept this value.
    pub(crate) fn is_scale_or_positive(self) -> bool {
        match self {
            Self::Scale => true,
            Self::Auto => false,
            Self::Value(gamma) => gamma.is_finite() && gamma > 0.0,
        }
    }
}

/// The value of [`Gamma::Scale`] for `matrix`.
pub(crate) fn compute_scale_gamma(matrix: &Matrix) -> f64 {
    Gamma::Scale.resolve(matrix.column_count(), || matrix.compute_total_variance())
}
