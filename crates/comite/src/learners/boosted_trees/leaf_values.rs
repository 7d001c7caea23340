//! The values of a tree's leaves: regularized Newton steps.

use super::config::{BOOSTING, Hyperparameters};
use super::grower::LeafSplit;

/// The gradient and the Hessian of one output, summed over some rows.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Derivatives {
    pub gradient: f32,
    pub hessian: f32,
}

impl std::ops::AddAssign for Derivatives {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.gradient += other.gradient;
        self.hessian += other.hessian;
    }
}

/// The row-major leaf values, from the row-major `sums` of each leaf and output. Each split
/// is shrunk towards its parent by its gain relative to `null_gain`, the gain expected from noise.
pub(super) fn compute_leaf_values(
    splits: &[LeafSplit],
    mut sums: Vec<Derivatives>,
    null_gain: f32,
    hyperparameters: &Hyperparameters,
) -> Vec<f32> {
    let output_count = sums.len() / (splits.len() + 1);
    let compute_step = |sums: Derivatives| {
        let step = -sums.gradient / (sums.hessian + hyperparameters.l2_regularization);
        step.clamp(-BOOSTING.max_newton_step, BOOSTING.max_newton_step)
    };
    // Undoing the splits gives each one's parent, and the changes from it to the children.
    let mut changes = vec![[0.0; 2]; splits.len() * output_count];
    for (index, LeafSplit { leaf_index, split }) in splits.iter().enumerate().rev() {
        let factor = split.gain / (split.gain + BOOSTING.gain_shrinkage * null_gain);
        for output in 0..output_count {
            let right = sums[(index + 1) * output_count + output];
            let parent = &mut sums[leaf_index * output_count + output];
            let left = *parent;
            *parent += right;
            changes[index * output_count + output] =
                [left, right].map(|child| factor * (compute_step(child) - compute_step(*parent)));
        }
    }
    let mut values: Vec<f32> = sums[..output_count].iter().copied().map(compute_step).collect();
    for (split, changes) in splits.iter().zip(changes.chunks(output_count)) {
        for (index, [left, right]) in (split.leaf_index * output_count..).zip(changes) {
            values.push(values[index] + right);
            values[index] += left;
        }
    }
    values.iter().map(|value| value * hyperparameters.learning_rate).collect()
}
