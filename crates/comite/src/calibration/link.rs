//! Link functions, from a learner's raw scores to a logit for each class.

use std::collections::BTreeSet;

use ndarray::{Array2, ArrayView2, Axis};

use super::pair::fit_pair_slopes;
use super::sigmoid::{BinaryScore, Sigmoid};
use super::temperature::fit_inverse_temperature;
use crate::multiclass::{argmax, count_pairs, couple_pairs, group_rows_by_class, iter_pairs};
use crate::parallel;

/// How far the winner of a vote is raised above a class that coupling would have preferred.
const WINNER_MARGIN: f64 = 1e-6;
const CHUNK_ROWS: usize = 64;

/// Maps a row of scores to a row of logits.
#[derive(Debug, Clone, PartialEq)]
pub enum Link {
    /// One score for two classes.
    Binary(Sigmoid),
    /// A score for each class, all multiplied by `slope`.
    Classes {
        /// The number of classes.
        class_count: usize,
        /// The factor from score to logit.
        slope: f64,
    },
    /// A score for each class pair, decided by vote. A pair's logit has a slope on each side of 0
    /// and no intercept, so that the probabilities never contradict a decision.
    Pairs {
        /// The number of classes.
        class_count: usize,
        /// Each pair's two slopes.
        slopes: Vec<[f64; 2]>,
        /// The factor applied to the coupled logits.
        inverse_temperature: f64,
        /// Whether the scores break a tied vote.
        break_ties: bool,
    },
}

impl Link {
    /// Logits that are `slope` times the scores.
    pub(crate) fn create_proportional(output_count: usize, slope: f64) -> Self {
        match output_count {
            1 => Self::Binary(Sigmoid { slope, intercept: 0.0 }),
            class_count => Self::Classes { class_count, slope },
        }
    }

    /// The uncalibrated link of a one-vs-one vote.
    pub(crate) fn create_voting(class_count: usize, break_ties: bool) -> Self {
        let slopes = vec![[Sigmoid::DEFAULT.slope; 2]; count_pairs(class_count)];
        Self::Pairs { class_count, slopes, inverse_temperature: 1.0, break_ties }
    }

    pub(crate) fn class_count(&self) -> usize {
        match *self {
            Self::Binary(_) => 2,
            Self::Classes { class_count, .. } | Self::Pairs { class_count, .. } => class_count,
        }
    }

    fn score_count(&self) -> usize {
        match self {
            Self::Binary(_) => 1,
            Self::Classes { class_count, .. } => *class_count,
            Self::Pairs { slopes, .. } => slopes.len(),
        }
    }

    /// Whether it maps `score_count` scores to `class_count` logits.
    pub(crate) fn has_shape(&self, score_count: usize, class_count: usize) -> bool {
        (!matches!(self, Self::Pairs { .. }) || score_count == count_pairs(class_count))
            && (self.score_count(), self.class_count()) == (score_count, class_count)
    }

    /// Maps row-major `scores` to row-major `logits`.
    pub(crate) fn write_logits(&self, scores: &[f64], logits: &mut [f64]) {
        match self {
            Self::Binary(sigmoid) => {
                for (row, &score) in logits.as_chunks_mut().0.iter_mut().zip(scores) {
                    *row = [0.0, sigmoid.logit(score)];
                }
            }
            Self::Classes { slope, .. } => {
                logits.iter_mut().zip(scores).for_each(|(logit, score)| *logit = slope * score);
            }
            Self::Pairs { class_count, slopes, inverse_temperature, break_ties } => {
                let mut pair_logits = vec![0.0; slopes.len()];
                let mut votes = vec![0.0; *class_count];
                for (scores, row) in scores.chunks(slopes.len()).zip(logits.chunks_mut(votes.len()))
                {
                    for ((logit, &score), slope) in pair_logits.iter_mut().zip(scores).zip(slopes) {
                        *logit = score * slope[usize::from(score > 0.0)];
                    }
                    couple_pairs(&pair_logits, row);
                    row.iter_mut().for_each(|logit| *logit *= inverse_temperature);
                    count_votes(scores, *break_ties, &mut votes);
                    let (winner, most_probable) = (argmax(&votes), argmax(&*row));
                    if winner != most_probable {
                        row[winner] = row[most_probable] + WINNER_MARGIN;
                    }
                }
            }
        }
    }

    pub(crate) fn compute_logits(&self, scores: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut logits = Array2::zeros((scores.nrows(), self.class_count()));
        if let (Some(scores), Some(output)) = (scores.as_slice(), logits.as_slice_mut()) {
            let chunks = scores.chunks(CHUNK_ROWS * self.score_count().max(1));
            let chunks = chunks.zip(output.chunks_mut(CHUNK_ROWS * self.class_count()));
            parallel::map(chunks, |(scores, output)| self.write_logits(scores, output));
        }
        logits
    }

    /// A link of the same kind, fitted to held-out `scores` of scale 1.
    pub(crate) fn fit(&self, scores: ArrayView2<'_, f64>, labels: &[u32], weights: &[f32]) -> Self {
        let get_score = |row: usize, output: usize, positive_class: usize| BinaryScore {
            score: scores[[row, output]] as f32,
            positive: labels[row] as usize == positive_class,
            weight: weights[row],
        };
        let fit_factor = |link: Self| {
            fit_inverse_temperature(link.compute_logits(scores).view(), labels, weights)
        };
        match *self {
            Self::Binary(_) => {
                let rows: Vec<_> = (0..labels.len()).map(|row| get_score(row, 0, 1)).collect();
                Self::Binary(Sigmoid::fit(&rows))
            }
            Self::Classes { class_count, .. } => {
                let create_link = |slope| Self::Classes { class_count, slope };
                let slope = Sigmoid::DEFAULT.slope;
                create_link(slope * fit_factor(create_link(slope)))
            }
            Self::Pairs { class_count, break_ties, .. } => {
                let class_rows = group_rows_by_class(labels, class_count);
                let pairs = iter_pairs(class_count).enumerate();
                let slopes = parallel::map(pairs, |(pair, (first, second))| {
                    let rows = class_rows[first].iter().chain(&class_rows[second]);
                    fit_pair_slopes(rows.map(|&row| get_score(row as usize, pair, second)))
                });
                let create_link = |inverse_temperature| {
                    let slopes = slopes.clone();
                    Self::Pairs { class_count, slopes, inverse_temperature, break_ties }
                };
                create_link(if class_count > 2 { fit_factor(create_link(1.0)) } else { 1.0 })
            }
        }
    }

    /// The logits of `scores`, each part's by a link that is fitted on the other parts.
    pub(crate) fn cross_fit(
        &self,
        scores: ArrayView2<'_, f64>,
        labels: &[u32],
        weights: &[f32],
        parts: &[u8],
    ) -> Array2<f64> {
        let mut logits = Array2::zeros((scores.nrows(), self.class_count()));
        for part in BTreeSet::from_iter(parts) {
            let (own, others): (Vec<usize>, Vec<usize>) =
                (0..parts.len()).partition(|&row| parts[row] == *part);
            let (labels, weights): (Vec<u32>, Vec<f32>) =
                others.iter().map(|&row| (labels[row], weights[row])).unzip();
            let link = self.fit(scores.select(Axis(0), &others).view(), &labels, &weights);
            let own_logits = link.compute_logits(scores.select(Axis(0), &own).view());
            own.iter()
                .zip(own_logits.rows())
                .for_each(|(&row, own)| logits.row_mut(row).assign(&own));
        }
        logits
    }

    /// The same link for scores that are `score_scale` times as large.
    pub(crate) fn rescale_scores(mut self, score_scale: f64) -> Self {
        match &mut self {
            Self::Binary(Sigmoid { slope, .. }) | Self::Classes { slope, .. } => {
                *slope /= score_scale;
            }
            Self::Pairs { slopes, .. } => {
                slopes.iter_mut().flatten().for_each(|slope| *slope /= score_scale);
            }
        }
        self
    }
}

/// Counts each class's wins among the pairs. With `break_ties`, the sum of its scores adds less
/// than a third of a vote, as in scikit-learn's one-vs-rest decision function.
pub fn count_votes(pair_scores: &[f64], break_ties: bool, votes: &mut [f64]) {
    votes.fill(0.0);
    if break_ties {
        for ((first, second), score) in iter_pairs(votes.len()).zip(pair_scores) {
            votes[first] -= score;
            votes[second] += score;
        }
        votes.iter_mut().for_each(|sum| *sum /= 3.0 * (sum.abs() + 1.0));
    }
    for ((first, second), &score) in iter_pairs(votes.len()).zip(pair_scores) {
        votes[if score > 0.0 { second } else { first }] += 1.0;
    }
}
