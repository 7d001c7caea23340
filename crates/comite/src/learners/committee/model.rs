//! A trained committee: partitions → blend components → class pairs → voters.

use serde::{Deserialize, Serialize};

use super::params::{Combine, Hyperparameters};
use crate::Result;
use crate::calibration::Sigmoid;
use crate::check_invariant;
use crate::kernel::{Expansion, Kernel};
use crate::linalg::Matrix;
use crate::multiclass::count_pairs;

/// Committees for every partition of the feature space.
#[derive(Debug, Clone, PartialEq)]
pub struct CommitteeModel {
    /// The number of classes that had rows.
    pub class_count: usize,
    /// Each partition's center; empty if there is one partition. A row belongs to the first
    /// nearest.
    pub centers: Matrix,
    /// The model of each partition.
    pub partitions: Vec<PartitionModel>,
}

/// The model of one partition.
///
/// A pair's logit is the sum over `components` of its committee's calibrated score. The class
/// logits are the result of [`couple_pairs`](crate::multiclass::couple_pairs), times
/// `inverse_temperature`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartitionModel {
    /// The classes that have rows here, in order. Pairs are taken among these.
    pub classes: Vec<u32>,
    /// The logit of any other class is the maximum logit of `classes` plus this.
    pub absent_logit: f64,
    /// The rows that all components share. With the linear kernel, these are weight vectors.
    pub support_vectors: Matrix,
    /// The training rows that have a coefficient, in order.
    #[serde(with = "crate::packed")]
    pub support_indices: Vec<usize>,
    /// One for each set of hyperparameters in the blend.
    pub components: Vec<KernelCommittees>,
    /// The factor that calibrates the class logits.
    pub inverse_temperature: f64,
}

/// All class pairs' committees for one set of hyperparameters. They share kernel values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct KernelCommittees {
    /// The kernel, softness and margin of the members.
    pub hyperparameters: Hyperparameters,
    /// How the members' scores are combined.
    pub combine: Combine,
    /// Over the partition's support vectors, with an output for each voter of each committee in
    /// order.
    pub expansion: Expansion,
    /// In the order of [`iter_pairs`](crate::multiclass::iter_pairs).
    pub committees: Vec<PairCommittee>,
}

/// The committee of one pair of classes. Its score is positive for the second.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PairCommittee {
    /// One if the members' mean is taken; otherwise one for each member.
    pub voters: Vec<Voter>,
    /// The calibration, which includes this component's weight in the blend.
    pub sigmoid: Sigmoid,
    /// The number of members.
    pub n_members: usize,
    /// The threshold of the acceptance rule.
    pub min_distance: f64,
    /// The distances between the members, as a row-major `n_members` × `n_members` matrix.
    #[serde(with = "crate::packed")]
    pub distances: Vec<f32>,
}

/// A member, or the mean of the members. Its score is an output of the expansion plus `bias`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Voter {
    /// The intercept of its decision function.
    pub bias: f32,
    /// Its weight in a vote.
    pub weight: f32,
}

impl CommitteeModel {
    /// The training rows that have a coefficient, in order.
    pub fn list_support_indices(&self) -> Vec<usize> {
        let mut rows: Vec<usize> = self
            .partitions
            .iter()
            .flat_map(|partition| partition.support_indices.iter().copied())
            .collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// Each pair's logit as (weights on the preprocessed columns, bias); `None` unless the model
    /// has the linear kernel, `combine="mean"` and one partition.
    pub fn compute_hyperplanes(&self) -> Option<Vec<(Vec<f64>, f64)>> {
        let [partition] = &self.partitions[..] else { return None };
        let support_vectors = &partition.support_vectors;
        let mut hyperplanes = vec![
            (vec![0.0; support_vectors.column_count()], 0.0);
            count_pairs(partition.classes.len())
        ];
        for component in &partition.components {
            if component.hyperparameters.kernel != Kernel::Linear
                || component.combine != Combine::Mean
            {
                return None;
            }
            for (pair, committee) in component.committees.iter().enumerate() {
                let (weights, bias) = &mut hyperplanes[pair];
                *bias += committee.sigmoid.logit(committee.voters[0].bias.into());
                for (row, coefficient) in component.expansion.iter_terms(pair) {
                    let factor = committee.sigmoid.slope * f64::from(coefficient);
                    let values = support_vectors.row(row as usize).iter_values();
                    values.for_each(|(column, value)| weights[column] += factor * f64::from(value));
                }
            }
        }
        Some(hyperplanes)
    }

    /// Checks that a loaded model has `class_count` classes and the columns of `columns`.
    pub(crate) fn validate(&self, columns: &Matrix, class_count: usize) -> Result<()> {
        self.centers.validate(columns)?;
        check_invariant(self.class_count == class_count, "wrong number of committee classes")?;
        check_invariant(
            self.partitions.len() == self.centers.row_count().max(1),
            "the partition count differs from the center count",
        )?;
        self.partitions.iter().try_for_each(|partition| partition.validate(columns, class_count))
    }
}

impl PartitionModel {
    fn validate(&self, columns: &Matrix, class_count: usize) -> Result<()> {
        self.support_vectors.validate(columns)?;
        let in_range = self.classes.last().is_some_and(|&last| (last as usize) < class_count);
        check_invariant(
            in_range && self.classes.is_sorted_by(|a, b| a < b),
            "a partition's classes are unsorted or out of range",
        )?;
        check_invariant(!self.components.is_empty(), "a partition has no components")?;
        for KernelCommittees { expansion, committees, combine, .. } in &self.components {
            let output_count = committees.iter().map(|committee| committee.voters.len()).sum();
            expansion.validate(self.support_vectors.row_count(), output_count)?;
            check_invariant(
                committees.len() == count_pairs(self.classes.len()),
                "the committee count differs from the class pair count",
            )?;
            let is_consistent = |committee: &PairCommittee| {
                let voter_count =
                    if *combine == Combine::Mean { 1 } else { committee.n_members.max(1) };
                committee.voters.len() == voter_count
                    && committee.n_members.checked_pow(2) == Some(committee.distances.len())
            };
            check_invariant(
                committees.iter().all(is_consistent),
                "a committee's voters or distances do not match n_members",
            )?;
        }
        Ok(())
    }
}
