//! Kernel functions, kernel matrix rows, kernel models and the batch kernel product.

mod accumulate;
mod expansion;
mod function;
mod gram;
mod large_norm;
mod model;
mod params;
mod product;
mod single_row;
mod support_vectors;
mod tile;
mod transform;

pub use accumulate::KernelProduct;
pub use expansion::{Expansion, Term};
pub use function::Kernel;
pub(crate) use function::check_kernel_overflow;
pub(crate) use gram::{PackedRows, add_rows};
pub(crate) use model::KernelMachine;
pub use model::KernelModel;
pub(crate) use params::compute_scale_gamma;
pub use params::{Gamma, KernelKind};
pub(crate) use product::Accumulator;
pub use product::{ProductBlock, compute_kernel_products};
pub(crate) use support_vectors::SupportVectorBuilder;
