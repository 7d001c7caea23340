//! Computes metrics from predictions and true labels.

use ndarray::{ArrayView1, ArrayView2};
use serde::Serialize;

use super::arithmetic::{checked_divide, compute_mean};
use super::confusion::ConfusionMatrix;
use super::metric::Metric;
use super::ranking::Ranking;
use crate::multiclass::argmax;
use crate::parallel;

/// Predictions with their true labels. The metrics match scikit-learn's; with more than two
/// classes, AUC, average precision and F1 are one-vs-rest macro averages.
#[derive(Debug, Clone, Copy)]
pub struct LabeledPredictions<'a> {
    /// Shape (rows, classes); the softmax of a row gives its probabilities.
    pub logits: ArrayView2<'a, f64>,
    /// The predicted class codes, which differ from the argmax under a custom threshold.
    pub predicted: &'a [u32],
    /// The true class codes. A code beyond the last column is a class unknown to the model.
    pub labels: &'a [u32],
    /// The sample weights; `None` for uniform weights.
    pub weights: Option<&'a [f64]>,
    /// The code of the positive class; used only with two classes.
    pub positive_class: u32,
}

/// All metrics of a set of predictions. A metric is `None` where it is undefined.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// The number of rows.
    pub rows: usize,
    /// See [`Metric::Error`].
    pub error: Option<f64>,
    /// The error of always predicting the majority class.
    pub majority_error: Option<f64>,
    /// See [`Metric::BalancedAccuracy`].
    pub balanced_accuracy: Option<f64>,
    /// See [`Metric::LogLoss`].
    pub log_loss: Option<f64>,
    /// See [`Metric::Auc`].
    pub auc: Option<f64>,
    /// See [`Metric::AveragePrecision`].
    pub average_precision: Option<f64>,
    /// See [`Metric::F1`].
    pub f1: Option<f64>,
    /// See [`Metric::Mcc`].
    pub mcc: Option<f64>,
    /// Indexed by class code.
    pub per_class: Vec<ClassMetrics>,
    /// The weighted confusion matrix.
    pub confusion: ConfusionMatrix,
}

/// The one-vs-rest metrics of one class.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ClassMetrics {
    /// The total weight of the class's rows.
    pub support: f64,
    /// TP / (TP + FP).
    pub precision: Option<f64>,
    /// TP / (TP + FN).
    pub recall: Option<f64>,
    /// The harmonic mean of precision and recall.
    pub f1: Option<f64>,
}

struct RankingMetrics {
    auc: Option<f64>,
    average_precision: Option<f64>,
}

impl LabeledPredictions<'_> {
    /// Computes one metric; `None` if it is undefined for these rows.
    pub fn compute_metric(&self, metric: Metric) -> Option<f64> {
        match metric {
            Metric::Error => self.compute_confusion_matrix().compute_error(),
            Metric::BalancedAccuracy => self.compute_confusion_matrix().compute_balanced_accuracy(),
            Metric::LogLoss => self.compute_log_loss(),
            Metric::Auc => self.compute_ranking_metrics().auc,
            Metric::AveragePrecision => self.compute_ranking_metrics().average_precision,
            Metric::F1 => self.compute_f1(&self.compute_confusion_matrix()),
            Metric::Mcc => self.compute_confusion_matrix().compute_mcc(),
        }
    }

    /// Computes all metrics.
    pub fn evaluate(&self) -> Evaluation {
        let confusion = self.compute_confusion_matrix();
        let RankingMetrics { auc, average_precision } = self.compute_ranking_metrics();
        let compute_class_metrics = |class| ClassMetrics {
            support: confusion.sum_true_class(class),
            precision: confusion.compute_precision(class),
            recall: confusion.compute_recall(class),
            f1: confusion.compute_f1(class),
        };
        Evaluation {
            rows: self.labels.len(),
            error: confusion.compute_error(),
            majority_error: confusion.compute_majority_error(),
            balanced_accuracy: confusion.compute_balanced_accuracy(),
            log_loss: self.compute_log_loss(),
            auc,
            average_precision,
            f1: self.compute_f1(&confusion),
            mcc: confusion.compute_mcc(),
            per_class: (0..confusion.counts.len()).map(compute_class_metrics).collect(),
            confusion,
        }
    }

    /// The sample weight of `row`.
    pub fn get_weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Computes the confusion matrix, including classes unknown to the model.
    pub fn compute_confusion_matrix(&self) -> ConfusionMatrix {
        let class_counts = self.labels.iter().map(|&label| label as usize + 1);
        let rows = self.labels.iter().zip(self.predicted).enumerate();
        ConfusionMatrix::new(
            class_counts.fold(self.logits.ncols(), usize::max),
            rows.map(|(row, (&label, &predicted))| (label, predicted, self.get_weight(row))),
        )
    }

    /// Applies `function` to the ranking of the positive class or, with more than two classes, to
    /// each one-vs-rest ranking.
    pub fn map_rankings<T: Send>(
        &self,
        function: impl Fn(u32, Ranking) -> T + Send + Sync,
    ) -> Vec<T> {
        let map_ranking = |class: u32, score: &dyn Fn(usize) -> f64| {
            let rows = self.labels.iter().enumerate();
            let rows = rows.map(|(row, &label)| (score(row), label == class, self.get_weight(row)));
            function(class, Ranking::new(rows))
        };
        if self.logits.ncols() == 2 {
            // Probabilities round to 1 and tie where logits still differ.
            let (positive, negative) =
                (self.positive_class as usize, 1 - self.positive_class as usize);
            let score = |row| self.logits[[row, positive]] - self.logits[[row, negative]];
            return vec![map_ranking(self.positive_class, &score)];
        }
        let log_normalizers: Vec<f64> = self.logits.rows().into_iter().map(log_sum_exp).collect();
        parallel::map(0..self.logits.ncols(), |class| {
            map_ranking(class as u32, &|row| self.logits[[row, class]] - log_normalizers[row])
        })
    }

    fn compute_ranking_metrics(&self) -> RankingMetrics {
        let per_class = self.map_rankings(|_, ranking| RankingMetrics {
            auc: ranking.compute_auc(),
            average_precision: ranking.compute_average_precision(),
        });
        RankingMetrics {
            auc: compute_mean(per_class.iter().filter_map(|class| class.auc)),
            average_precision: compute_mean(
                per_class.iter().filter_map(|class| class.average_precision),
            ),
        }
    }

    fn compute_f1(&self, confusion: &ConfusionMatrix) -> Option<f64> {
        match self.logits.ncols() {
            2 => confusion.compute_f1(self.positive_class as usize),
            _ => confusion.compute_macro_f1(),
        }
    }

    fn compute_log_loss(&self) -> Option<f64> {
        // As in scikit-learn, probabilities are clipped to ε, so that the loss is finite.
        let max_loss = -f64::EPSILON.ln();
        let (mut loss, mut total) = (0.0, 0.0);
        for (row, (logits, &label)) in self.logits.rows().into_iter().zip(self.labels).enumerate() {
            let true_logit = logits.get(label as usize).copied().unwrap_or(f64::NEG_INFINITY);
            loss += self.get_weight(row) * (log_sum_exp(logits) - true_logit).min(max_loss);
            total += self.get_weight(row);
        }
        checked_divide(loss, total)
    }
}

impl Metric {
    /// The loss of predicting the argmax of `logits`. It is always finite: where the metric is
    /// undefined, it is 1 for any logits. `positive_class` applies only to two classes.
    pub fn compute_loss(
        self,
        logits: ArrayView2<'_, f64>,
        labels: &[u32],
        weights: Option<&[f64]>,
        positive_class: u32,
    ) -> f64 {
        let predicted: Vec<u32> = logits.rows().into_iter().map(|row| argmax(row) as u32).collect();
        let predictions = LabeledPredictions {
            logits: logits.view(),
            predicted: &predicted,
            labels,
            weights,
            positive_class,
        };
        predictions.compute_metric(self).map_or(1.0, |value| self.as_loss(value))
    }
}

fn log_sum_exp(logits: ArrayView1<'_, f64>) -> f64 {
    let max_logit = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    max_logit + logits.iter().map(|logit| (logit - max_logit).exp()).sum::<f64>().ln()
}
