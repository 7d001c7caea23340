//! Combines members into one score for a pair of classes.

use super::model::Voter;
use super::params::Combine;
use crate::solvers::kernel_perceptron::{BinaryProblem, Member};

/// A tie is broken by the mean score times this factor, which never outweighs a vote.
pub const TIE_SCALE: f32 = 1e-3;

/// A vote below this magnitude is a tie; weights that cancel leave a rounding error.
pub const TIE_TOLERANCE: f32 = 1e-6;

/// Members with scale factors that equalize their norms and make the difference between the
/// classes' mean training scores 2.
pub(crate) struct MemberEnsemble<'a> {
    members: Vec<&'a Member>,
    factors: Vec<f32>,
    /// Weights that sum to 1; `None` for `combine=mean`.
    vote_weights: Option<Vec<f32>>,
    /// Whether the training rows contain both classes. If not, the scores are uninformative.
    pub has_both_classes: bool,
}

/// The score of a vote, from each voter's weight and score.
#[inline]
pub(crate) fn count_weighted_votes(
    weighted_scores: impl ExactSizeIterator<Item = (f32, f32)>,
) -> f32 {
    let voter_count = weighted_scores.len() as f32;
    let (mut votes, mut total) = (0.0, 0.0);
    for (weight, score) in weighted_scores {
        votes += if score > 0.0 { weight } else { -weight };
        total += score;
    }
    if votes.abs() < TIE_TOLERANCE {
        TIE_SCALE * (total / voter_count).clamp(-1.0, 1.0)
    } else {
        votes
    }
}

impl<'a> MemberEnsemble<'a> {
    /// `signs` is NaN for the rows that the members did not train on.
    pub fn new(members: Vec<&'a Member>, signs: &[f32], combine: Combine) -> Self {
        let count_rows =
            |class_sign: f32| signs.iter().filter(|&&sign| sign == class_sign).count() as f32;
        let (positive_count, negative_count) = (count_rows(1.0), count_rows(-1.0));
        let has_both_classes = positive_count > 0.0 && negative_count > 0.0;
        let get_contrast = |sign: f32| {
            if sign > 0.0 {
                1.0 / positive_count
            } else if sign < 0.0 {
                -1.0 / negative_count
            } else {
                0.0
            }
        };
        let contrasts: Vec<f32> = signs.iter().map(|&sign| get_contrast(sign)).collect();
        let compute_separation =
            |member: &Member| f64::from(crate::linalg::dot(&contrasts, &member.scores));
        let norms: Vec<f64> = members.iter().map(|member| member.compute_norm()).collect();
        let mean_separation = members
            .iter()
            .zip(&norms)
            .map(|(member, norm)| compute_separation(member) / norm)
            .sum::<f64>()
            / members.len() as f64;
        let scale =
            if has_both_classes && mean_separation > 0.0 { 2.0 / mean_separation } else { 1.0 };
        let factors = norms.iter().map(|norm| (scale / norm) as f32).collect();
        let vote_weights =
            (combine != Combine::Mean).then(|| compute_vote_weights(&members, signs, combine));
        Self { members, factors, vote_weights, has_both_classes }
    }

    /// The combined score of the problem's row at `index`.
    pub fn compute_score(&self, index: usize) -> f32 {
        let scores = self
            .members
            .iter()
            .zip(&self.factors)
            .map(|(member, factor)| factor * (member.scores[index] + member.bias));
        match &self.vote_weights {
            None => scores.sum::<f32>() / self.members.len() as f32,
            Some(weights) => count_weighted_votes(weights.iter().copied().zip(scores)),
        }
    }

    /// Each voter with its dense coefficients. `combine=mean` yields a single voter.
    fn build_voters(&self) -> Vec<(Voter, Vec<f32>)> {
        let scaled = self.members.iter().zip(&self.factors);
        let Some(weights) = &self.vote_weights else {
            let (mut bias, mut coefficients) = (0.0, vec![0.0; self.members[0].coefficients.len()]);
            for (member, factor) in
                scaled.map(|(member, factor)| (member, factor / self.members.len() as f32))
            {
                bias += factor * member.bias;
                coefficients
                    .iter_mut()
                    .zip(&member.coefficients)
                    .for_each(|(sum, coefficient)| *sum += factor * coefficient);
            }
            return vec![(Voter { bias, weight: 1.0 }, coefficients)];
        };
        let create_voter = |((member, &factor), &weight): ((&&Member, &f32), &f32)| {
            (
                Voter { bias: factor * member.bias, weight },
                member.coefficients.iter().map(|coefficient| factor * coefficient).collect(),
            )
        };
        scaled.zip(weights).map(create_voter).collect()
    }

    /// The voters, and the non-zero terms of each as (row index in the matrix, coefficient).
    pub fn build_sparse_voters(
        &self,
        problem: &BinaryProblem<'_>,
    ) -> (Vec<Voter>, Vec<Vec<(u32, f32)>>) {
        let list_terms = |coefficients: Vec<f32>| {
            problem
                .row_indices
                .iter()
                .copied()
                .zip(coefficients)
                .filter(|&(_, coefficient)| coefficient != 0.0)
                .collect()
        };
        self.build_voters()
            .into_iter()
            .map(|(voter, coefficients)| (voter, list_terms(coefficients)))
            .unzip()
    }
}

fn compute_vote_weights(members: &[&Member], signs: &[f32], combine: Combine) -> Vec<f32> {
    let margins: Vec<f64> =
        members.iter().map(|member| member.compute_geometric_margin(signs)).collect();
    let total: f64 = margins.iter().sum();
    if combine == Combine::WeightedVote && total.is_normal() {
        margins.iter().map(|margin| (margin / total) as f32).collect()
    } else {
        vec![1.0 / members.len() as f32; members.len()]
    }
}
