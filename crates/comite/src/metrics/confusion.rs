//! The confusion matrix, and the metrics that depend on decisions alone.

use serde::Serialize;

use super::arithmetic::{checked_divide, compute_mean};

/// A weighted confusion matrix. A metric is `None` where it would divide by zero.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(transparent)]
pub struct ConfusionMatrix {
    /// The total row weight, indexed by true class and then by predicted class.
    pub counts: Vec<Vec<f64>>,
}

impl ConfusionMatrix {
    /// Accumulates rows given as (true class, predicted class, weight).
    pub fn new(class_count: usize, rows: impl IntoIterator<Item = (u32, u32, f64)>) -> Self {
        let mut counts = vec![vec![0.0; class_count]; class_count];
        for (label, predicted, weight) in rows {
            counts[label as usize][predicted as usize] += weight;
        }
        Self { counts }
    }

    /// The total weight of the rows whose true class is `class`: its support.
    pub fn sum_true_class(&self, class: usize) -> f64 {
        self.counts[class].iter().sum()
    }

    /// The total weight of the rows predicted as `class`.
    pub fn sum_predicted_class(&self, class: usize) -> f64 {
        self.counts.iter().map(|row| row[class]).sum()
    }

    /// The weighted fraction of misclassified rows.
    pub fn compute_error(&self) -> Option<f64> {
        let total = self.sum_all();
        checked_divide(total - self.sum_over_classes(|class| self.counts[class][class]), total)
    }

    /// The error of always predicting the majority class of these rows.
    pub fn compute_majority_error(&self) -> Option<f64> {
        let max_support =
            self.iter_classes().map(|class| self.sum_true_class(class)).fold(0.0, f64::max);
        checked_divide(self.sum_all() - max_support, self.sum_all())
    }

    /// TP / (TP + FP) for `class`.
    pub fn compute_precision(&self, class: usize) -> Option<f64> {
        checked_divide(self.counts[class][class], self.sum_predicted_class(class))
    }

    /// TP / (TP + FN) for `class`.
    pub fn compute_recall(&self, class: usize) -> Option<f64> {
        checked_divide(self.counts[class][class], self.sum_true_class(class))
    }

    /// The harmonic mean of the precision and recall of `class`.
    pub fn compute_f1(&self, class: usize) -> Option<f64> {
        checked_divide(
            2.0 * self.counts[class][class],
            self.sum_true_class(class) + self.sum_predicted_class(class),
        )
    }

    /// The mean recall of the classes that have rows.
    pub fn compute_balanced_accuracy(&self) -> Option<f64> {
        compute_mean(self.iter_classes().filter_map(|class| self.compute_recall(class)))
    }

    /// The mean F1 of the classes that have rows or were predicted.
    pub fn compute_macro_f1(&self) -> Option<f64> {
        compute_mean(self.iter_classes().filter_map(|class| self.compute_f1(class)))
    }

    /// The multiclass Matthews correlation coefficient; 0 if labels or predictions are constant.
    pub fn compute_mcc(&self) -> Option<f64> {
        let (total, accuracy) = (self.sum_all(), 1.0 - self.compute_error()?);
        let true_fraction = |class| self.sum_true_class(class) / total;
        let predicted_fraction = |class| self.sum_predicted_class(class) / total;
        let expected_accuracy =
            self.sum_over_classes(|class| true_fraction(class) * predicted_fraction(class));
        let variance_product = (1.0 - self.sum_over_classes(|class| true_fraction(class).powi(2)))
            * (1.0 - self.sum_over_classes(|class| predicted_fraction(class).powi(2)));
        Some(
            checked_divide(accuracy - expected_accuracy, variance_product.sqrt())
                .map_or(0.0, |mcc| mcc.clamp(-1.0, 1.0)),
        )
    }

    fn iter_classes(&self) -> std::ops::Range<usize> {
        0..self.counts.len()
    }

    fn sum_over_classes(&self, term: impl Fn(usize) -> f64) -> f64 {
        self.iter_classes().map(term).sum()
    }

    fn sum_all(&self) -> f64 {
        self.sum_over_classes(|class| self.sum_true_class(class))
    }
}
