//! Optimization algorithms.

mod epochs;
pub mod kernel_perceptron;
pub(crate) mod lbfgs;
pub mod optimizer;
pub(crate) mod smo;

pub use epochs::EpochParams;
pub(crate) use epochs::Plateau;
