//! The metrics by which hyperparameters and learners are ranked.

use serde::{Deserialize, Serialize};

/// A classification metric. scikit-learn's scorer names are accepted as aliases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The fraction of misclassified rows.
    #[serde(alias = "accuracy")]
    Error,
    /// The mean recall over classes.
    #[serde(alias = "balanced-accuracy")]
    BalancedAccuracy,
    /// The mean negative log probability of the true class.
    #[serde(alias = "neg_log_loss", alias = "log-loss")]
    LogLoss,
    /// The area under the ROC curve.
    #[serde(alias = "roc_auc")]
    Auc,
    /// The step-wise area under the precision-recall curve.
    #[serde(alias = "average-precision")]
    AveragePrecision,
    /// The F1 score of the positive class, or the macro average for more than two classes.
    #[serde(alias = "f1_macro")]
    F1,
    /// The Matthews correlation coefficient.
    #[serde(alias = "matthews_corrcoef")]
    Mcc,
}

impl Metric {
    /// Every metric.
    pub const ALL: [Self; 7] = [
        Self::Error,
        Self::BalancedAccuracy,
        Self::LogLoss,
        Self::Auc,
        Self::AveragePrecision,
        Self::F1,
        Self::Mcc,
    ];

    /// The name that parameters and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::BalancedAccuracy => "balanced_accuracy",
            Self::LogLoss => "log_loss",
            Self::Auc => "auc",
            Self::AveragePrecision => "average_precision",
            Self::F1 => "f1",
            Self::Mcc => "mcc",
        }
    }

    /// Whether the metric is minimized.
    pub fn lower_is_better(self) -> bool {
        matches!(self, Self::Error | Self::LogLoss)
    }

    /// Converts a value of this metric to a loss, for which lower is better and 0 is perfect.
    pub fn as_loss(self, value: f64) -> f64 {
        if self.lower_is_better() { value } else { 1.0 - value }
    }
}
