//! Kernel functions.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A kernel function with all its parameters resolved.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    /// exp(−γ‖x − z‖²)
    Rbf {
        /// The scale γ.
        gamma: f64,
    },
    /// exp(−√γ ‖x − z‖)
    Laplace {
        /// The scale γ.
        gamma: f64,
    },
    /// (γ x·z + coef0)^degree
    Poly {
        /// The scale γ.
        gamma: f64,
        /// The constant term.
        coef0: f64,
        /// The exponent.
        degree: u32,
    },
    /// tanh(γ x·z + coef0)
    Sigmoid {
        /// The scale γ.
        gamma: f64,
        /// The constant term.
        coef0: f64,
    },
    /// x·z
    Linear,
}

impl Kernel {
    /// The Laplace kernel multiplies squared norms by this, so that a row's distance to itself
    /// rounds to 0. The square root would magnify any residual.
    pub const LAPLACE_NORM_FACTOR: f32 = 1.0 - 4.0 * f32::EPSILON;

    /// Polynomial values saturate here, so that their sums stay finite in f32.
    pub const MAX_VALUE: f32 = 1e32;

    /// The squared norm above which a dot product's rounding error affects a radial kernel.
    pub fn compute_large_norm_threshold(gamma: f64) -> f32 {
        (1024.0 / gamma) as f32
    }

    /// k(x, x), from the squared norm of x.
    pub fn compute_diagonal(&self, squared_norm: f32) -> f64 {
        match *self {
            Self::Rbf { .. } | Self::Laplace { .. } => 1.0,
            Self::Poly { gamma, coef0, degree } => {
                (gamma * f64::from(squared_norm) + coef0).powi(degree as i32)
            }
            Self::Sigmoid { gamma, coef0 } => (gamma * f64::from(squared_norm) + coef0).tanh(),
            Self::Linear => f64::from(squared_norm),
        }
    }
}

/// Fails if a value of the kernel matrix's `diagonal` reaches [`Kernel::MAX_VALUE`].
pub(crate) fn check_kernel_overflow(diagonal: impl IntoIterator<Item = f64>) -> Result<()> {
    match diagonal.into_iter().find(|value| value.abs() >= f64::from(Kernel::MAX_VALUE)) {
        None => Ok(()),
        Some(value) => Err(Error::data(format!(
            "kernel values overflow: k(x, x) is {value:.1e}, and the limit is {:e}; scale the \
             columns, or decrease gamma or degree",
            Kernel::MAX_VALUE
        ))),
    }
}
