//! A boosted ensemble.

use super::stump::Stump;
use crate::Result;
use crate::calibration::{Link, count_votes};
use crate::check_invariant;
use crate::kernel::KernelModel;
use crate::learners::perceptron::LinearModel;
use crate::linalg::Matrix;
use crate::multiclass::count_class_outputs;
use crate::multiclass::predict_class;
use crate::multiclass::{argmax, count_pairs};
use crate::preprocessing::Preprocessor;
use crate::training::Scorer;

/// A trained AdaBoost ensemble. Its scores are scikit-learn's: an estimator adds its normalized
/// weight to its predicted class, and subtracts it evenly from the other classes.
#[derive(Debug, Clone, PartialEq)]
pub struct AdaBoostModel {
    /// The number of classes.
    pub class_count: usize,
    /// The weak learners, in training order.
    pub estimators: Estimators,
    /// Each class's initial votes: the logarithm of its relative class weight.
    pub class_offsets: Vec<f64>,
    /// The weight of each estimator.
    pub estimator_weights: Vec<f64>,
    /// Each estimator's training error, under the row weights of its round.
    pub estimator_errors: Vec<f64>,
}

/// The weak learners of an ensemble.
#[derive(Debug, Clone, PartialEq)]
pub enum Estimators {
    /// One decision stump for each round.
    Stumps(Vec<Stump>),
    /// One linear perceptron for each round.
    Perceptrons(Vec<LinearModel>),
    /// For each round in turn, a machine for each pair of classes.
    KernelPerceptrons(KernelModel),
}

impl AdaBoostModel {
    /// With stumps, each input column's fraction of the total estimator weight.
    pub fn compute_importances(&self, preprocessor: &Preprocessor) -> Option<Vec<f64>> {
        let Estimators::Stumps(stumps) = &self.estimators else { return None };
        let mut input_indices = vec![0; preprocessor.dense_count + preprocessor.sparse_count];
        for output in preprocessor.list_outputs() {
            input_indices[output.output_index] = output.input_index;
        }
        let (mut importances, total_weight) =
            (vec![0.0; preprocessor.input_count], self.estimator_weights.iter().sum::<f64>());
        for (stump, weight) in stumps.iter().zip(&self.estimator_weights) {
            if let Some(column) = stump.get_column() {
                importances[input_indices[column]] += weight / total_weight;
            }
        }
        Some(importances)
    }

    /// Sets the weights of all but the first `round_count` estimators to 0. Keeps at least one.
    pub fn truncate_rounds(&mut self, round_count: usize) {
        self.estimator_weights.iter_mut().skip(round_count.max(1)).for_each(|weight| *weight = 0.0);
    }

    /// Calls `vote` with (offset in `rows`, round, class). Each row's rounds come in order.
    fn visit_votes(&self, matrix: &Matrix, rows: &[u32], mut vote: impl FnMut(usize, usize, u32)) {
        match &self.estimators {
            Estimators::Stumps(stumps) => {
                let rows: Vec<_> = rows.iter().map(|&row| matrix.row(row as usize)).collect();
                for (round, stump) in stumps.iter().enumerate() {
                    rows.iter().enumerate().for_each(|(row_offset, &row)| {
                        vote(row_offset, round, stump.predict_class(row))
                    });
                }
            }
            Estimators::Perceptrons(perceptrons) => {
                let mut scores = vec![0.0; rows.len() * self.output_count()];
                for (round, perceptron) in perceptrons.iter().enumerate() {
                    perceptron.compute_tile_scores(matrix, rows, &mut scores);
                    let score_rows = scores.chunks(self.output_count()).enumerate();
                    score_rows.for_each(|(row_offset, row_scores)| {
                        vote(row_offset, round, predict_class(row_scores))
                    });
                }
            }
            Estimators::KernelPerceptrons(model) => {
                let (pair_count, round_count) =
                    (count_pairs(self.class_count), self.estimator_weights.len());
                let mut scores = vec![0.0; rows.len() * round_count * pair_count];
                let mut wins = vec![0.0; self.class_count];
                model.compute_scores(matrix, rows, &mut scores);
                for (index, row_scores) in scores.chunks(pair_count).enumerate() {
                    count_votes(row_scores, true, &mut wins);
                    vote(index / round_count, index % round_count, argmax(&wins) as u32);
                }
            }
        }
    }
}

impl Scorer for AdaBoostModel {
    fn output_count(&self) -> usize {
        count_class_outputs(self.class_count)
    }

    fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        let mut votes = self.class_offsets.repeat(rows.len());
        self.visit_votes(matrix, rows, |row_offset, round, class| {
            votes[row_offset * self.class_count + class as usize] += self.estimator_weights[round];
        });
        let (total_weight, other_class_count) =
            (self.estimator_weights.iter().sum::<f64>(), (self.class_count - 1) as f64);
        if self.class_count == 2 {
            for (score, [first, second]) in scores.iter_mut().zip(votes.as_chunks().0) {
                *score = 2.0 * (second - first) / total_weight;
            }
        } else {
            let total_votes = total_weight + self.class_offsets.iter().sum::<f64>();
            for (score, class_votes) in scores.iter_mut().zip(votes) {
                *score =
                    (class_votes - (total_votes - class_votes) / other_class_count) / total_weight;
            }
        }
    }

    fn create_default_link(&self, _: f64) -> Link {
        Link::create_proportional(self.output_count(), 1.0 / (self.class_count - 1) as f64)
    }

    fn validate(&self, template: &Matrix, class_count: usize) -> Result<()> {
        let round_count = self.estimator_weights.len();
        let has_weight = self.estimator_weights.first().is_some_and(|&weight| weight > 0.0);
        check_invariant(
            [self.class_count, self.class_offsets.len()] == [class_count; 2] && has_weight,
            "the class count or the first estimator weight is invalid",
        )?;
        match &self.estimators {
            Estimators::Stumps(stumps) => {
                let is_in_bounds = stumps
                    .iter()
                    .all(|stump| stump.is_in_bounds(template.column_count(), class_count));
                check_invariant(
                    is_in_bounds && stumps.len() == round_count,
                    "a stump's column or class, or the stump count, is out of range",
                )
            }
            Estimators::Perceptrons(perceptrons) => {
                check_invariant(
                    perceptrons.len() == round_count,
                    "the estimator and weight counts differ",
                )?;
                perceptrons
                    .iter()
                    .try_for_each(|perceptron| perceptron.validate(template, class_count))
            }
            Estimators::KernelPerceptrons(model) => {
                model.validate(template, round_count.saturating_mul(count_pairs(class_count)))
            }
        }
    }
}
