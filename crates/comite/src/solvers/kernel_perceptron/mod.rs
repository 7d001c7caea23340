//! Trains many kernel perceptrons on one binary problem, as *runs* that share kernel values.
//!
//! A run keeps coefficients a, a bias b, and for every row the score
//! Fᵢ = Σⱼ aⱼ k(xⱼ, xᵢ) + λᵢ κ aᵢ, where κ is the mean k(x, x). It visits the rows in its own order.
//! Where yᵢ(Fᵢ + b) ≤ margin it moves aᵢ and b towards yᵢ, by the update rule in `state`. It stops
//! after an epoch with no margin violation, or at `max_epochs`.
//!
//! The linear, cached-kernel and blocked solvers differ only in how they keep F up to date.

mod blocked;
mod cached;
mod kernel_cache;
mod linear;
mod member;
mod problem;
mod row_block;
mod state;
#[cfg(test)]
mod tests;
mod visit_orders;

pub(crate) use member::{Distances, Member};
pub(crate) use problem::{BinaryProblem, RunConfig};

use crate::kernel::Kernel;
use crate::{Control, Result};

impl BinaryProblem<'_> {
    /// Trains a perceptron for each of `runs`, and advances `control` to completion.
    pub(crate) fn solve(
        &self,
        kernel: &Kernel,
        runs: &[RunConfig],
        control: &Control,
    ) -> Result<Vec<Member>> {
        let mean_diagonal = self.compute_mean_diagonal(kernel)?;
        let fits_cache = self.fits_kernel_cache();
        match kernel {
            Kernel::Linear if !fits_cache || self.matrix.values_per_row() < self.row_count() => {
                linear::solve(self, mean_diagonal, runs, control)
            }
            _ if fits_cache => cached::solve(self, kernel, mean_diagonal, runs, control),
            _ => blocked::solve(self, kernel, mean_diagonal, runs, control),
        }
    }
}
