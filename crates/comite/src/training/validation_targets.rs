//! The true labels of held-out rows, and the estimates made from them.

use super::class_weighting::sum_class_weights;
use super::fit_result::HeldOutLogits;
use super::input::Training;
use super::validated_data::ValidatedData;
use crate::calibration::BinaryPrediction;
use crate::data::Classes;
use crate::multiclass::argmax;

/// Labels under the caller's sample weights. Class weights steer the learner, but an error or a
/// recall describes the rows as they occur.
pub(crate) struct ValidationTargets<'a> {
    pub classes: &'a Classes,
    pub present_classes: &'a [u32],
    pub positive_class: Option<u32>,
    /// Indexed, like `weights`, by [`HeldOutLogits::row_indices`].
    pub labels: &'a [u32],
    pub weights: Vec<f64>,
    /// The number of training rows.
    pub row_count: usize,
    /// The weight of each present class among the training rows.
    pub class_totals: Vec<f64>,
}

impl<'a> ValidationTargets<'a> {
    pub fn new(training: &Training<'_>, data: &'a ValidatedData<'_>) -> Self {
        let weights = data.source_indices.iter().map(|&row| training.get_weight(row));
        Self {
            classes: data.classes,
            present_classes: &data.present_classes,
            positive_class: data.positive_class,
            labels: &data.labels,
            class_totals: sum_class_weights(&data.labels, weights.clone(), data.class_count()),
            weights: weights.collect(),
            row_count: data.row_count(),
        }
    }

    /// The held-out rows as a binary problem; none unless there are two classes.
    pub fn list_binary_predictions(&self, held_out: &HeldOutLogits) -> Vec<BinaryPrediction> {
        let Some(positive) = self.positive_class else { return Vec::new() };
        let rows = held_out.row_indices.iter().zip(held_out.logits.rows());
        rows.map(|(&row, logits)| {
            let log_odds_against = logits[1 - positive as usize] - logits[positive as usize];
            BinaryPrediction {
                probability: 1.0 / (1.0 + log_odds_against.exp()),
                is_positive: self.labels[row as usize] == positive,
                weight: self.weights[row as usize],
            }
        })
        .collect()
    }

    /// The expected error on new rows, unless no row was held out. Under a threshold, `decisions`
    /// holds each row with whether it is predicted positive.
    pub fn estimate_error(
        &self,
        held_out: &HeldOutLogits,
        decisions: Option<&[(BinaryPrediction, bool)]>,
    ) -> Option<f64> {
        let error = match decisions {
            _ if held_out.row_indices.is_empty() => return None,
            Some(rows) => compute_error_rate(
                rows.iter().map(|(row, is_flagged)| (*is_flagged != row.is_positive, row.weight)),
            ),
            None => held_out.compute_error(self.labels, &self.weights),
        };
        Some((error + held_out.optimism).clamp(0.0, 1.0))
    }

    /// The error of predicting the majority class. It is measured on the held-out rows if there
    /// are any, since later rows may have other class frequencies.
    pub fn compute_majority_error(&self, held_out: &HeldOutLogits) -> f64 {
        let mut totals = self.class_totals.clone();
        if !held_out.row_indices.is_empty() {
            totals.fill(0.0);
            for &row in &held_out.row_indices {
                totals[self.labels[row as usize] as usize] += self.weights[row as usize];
            }
        }
        1.0 - totals[argmax(&totals)] / totals.iter().sum::<f64>()
    }
}

impl HeldOutLogits {
    /// The weighted error of predicting each row's most probable class.
    pub fn compute_error(&self, labels: &[u32], weights: &[impl Copy + Into<f64>]) -> f64 {
        compute_error_rate(self.row_indices.iter().zip(self.logits.rows()).map(|(&row, logits)| {
            (argmax(logits) != labels[row as usize] as usize, weights[row as usize].into())
        }))
    }
}

/// `rows` yields whether a row is misclassified, and its weight.
fn compute_error_rate(rows: impl Iterator<Item = (bool, f64)>) -> f64 {
    let (mut error_weight, mut total_weight) = (0.0, 0.0);
    for (is_error, weight) in rows {
        error_weight += weight * f64::from(is_error);
        total_weight += weight;
    }
    error_weight / total_weight
}
