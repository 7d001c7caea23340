//! The summary of a model's metrics on labeled rows.

use comite::Model;
use comite::metrics::{Evaluation, LabeledPredictions, Metric};
use serde_json::{Value, json};

use super::layout::{KeyValueList, TextTable};
use crate::format::{format_integer, format_metric, format_rate};

/// A larger confusion matrix is unreadable, so its largest off-diagonal entries are listed instead.
const MAX_MATRIX_CLASSES: usize = 30;

const MAX_LISTED_ERRORS: usize = 15;

pub struct EvaluationSummary {
    pub metrics: Evaluation,
    pub class_names: Vec<String>,
    positive_class: Option<String>,
    threshold: Option<f64>,
}

impl EvaluationSummary {
    /// `class_names` has the model's classes, followed by any unknown labels.
    pub fn new(
        predictions: &LabeledPredictions<'_>,
        class_names: &[String],
        model: &Model,
    ) -> Self {
        Self {
            metrics: predictions.evaluate(),
            class_names: class_names.to_vec(),
            positive_class: model.positive_class.map(|class| class_names[class as usize].clone()),
            threshold: model.threshold,
        }
    }

    pub fn list_metrics(&self) -> KeyValueList {
        use Metric::{Auc, AveragePrecision, BalancedAccuracy, F1, LogLoss, Mcc};
        let metrics = &self.metrics;
        let mut list = KeyValueList::default();
        list.add_entry("Rows", format_integer(metrics.rows));
        let [error, baseline] = [metrics.error, metrics.majority_error].map(format_rate);
        list.add_entry("Error", format!("{error} (majority-class baseline: {baseline})"));
        for (key, metric, value, hint) in [
            ("Balanced accuracy", BalancedAccuracy, metrics.balanced_accuracy, "mean recall"),
            ("Log loss", LogLoss, metrics.log_loss, "0 is perfect"),
            ("AUC", Auc, metrics.auc, "0.5 is random, 1 is perfect"),
            ("Average precision", AveragePrecision, metrics.average_precision, "1 is perfect"),
            ("F1", F1, metrics.f1, "1 is perfect"),
            ("MCC", Mcc, metrics.mcc, "0 is random, 1 is perfect"),
        ] {
            list.add_entry(key, format!("{} ({hint})", format_metric(metric, value)));
        }
        if let Some(class) = &self.positive_class {
            let suffix = self.threshold.map(|value| format!(", at threshold {value:.4}"));
            list.add_entry("Positive class", format!("{class}{}", suffix.unwrap_or_default()));
        }
        list
    }

    pub fn build_class_table(&self) -> TextTable {
        let mut table = TextTable::new(["class", "rows", "precision", "recall", "F1"]);
        for (class, scores) in self.class_names.iter().zip(&self.metrics.per_class) {
            let [precision, recall] = [scores.precision, scores.recall].map(format_rate);
            let f1 = format_metric(Metric::F1, scores.f1);
            table.add_row([class.clone(), format_weight(scores.support), precision, recall, f1]);
        }
        table
    }

    /// Whether [`build_confusion_table`](Self::build_confusion_table) returns the full matrix.
    pub fn has_full_matrix(&self) -> bool {
        self.class_names.len() <= MAX_MATRIX_CLASSES
    }

    pub fn build_confusion_table(&self) -> TextTable {
        if !self.has_full_matrix() {
            return self.build_top_errors_table();
        }
        let names = &self.class_names;
        let mut table = TextTable::new([&["true \\ predicted".into()], &names[..]].concat());
        for (class, row) in names.iter().zip(&self.metrics.confusion.counts) {
            table
                .add_row([class.clone()].into_iter().chain(row.iter().copied().map(format_weight)));
        }
        table
    }

    fn build_top_errors_table(&self) -> TextTable {
        let (matrix, names) = (&self.metrics.confusion.counts, &self.class_names);
        let get_weight = |&(actual, predicted): &(usize, usize)| matrix[actual][predicted];
        let pairs = (0..matrix.len()).flat_map(|i| (0..matrix[i].len()).map(move |j| (i, j)));
        let mut errors: Vec<_> = pairs.filter(|&(i, j)| i != j && matrix[i][j] > 0.0).collect();
        errors.sort_by(|a, b| get_weight(b).total_cmp(&get_weight(a)));
        let mut table = TextTable::new(["most frequent errors: true", "predicted", "rows"]);
        table.numeric_columns = 2..3;
        for &(actual, predicted) in errors.iter().take(MAX_LISTED_ERRORS) {
            let weight = format_weight(matrix[actual][predicted]);
            table.add_row([names[actual].clone(), names[predicted].clone(), weight]);
        }
        table
    }

    pub fn to_text(&self) -> String {
        let (classes, confusion) = (self.build_class_table(), self.build_confusion_table());
        format!("{}\n\n{classes}\n\n{confusion}", self.list_metrics())
    }

    pub fn to_json(&self) -> Value {
        let mut json = json!(self.metrics);
        let rows = self.metrics.confusion.counts.iter();
        json["confusion"] =
            rows.map(|row| Value::from_iter(row.iter().map(encode_weight))).collect();
        for (index, scores) in self.metrics.per_class.iter().enumerate() {
            json["per_class"][index]["support"] = encode_weight(&scores.support);
            json["per_class"][index]["class"] = json!(self.class_names[index]);
        }
        json["classes"] = json!(self.class_names);
        json["positive"] = json!(self.positive_class);
        json["threshold"] = json!(self.threshold);
        json
    }
}

/// Encodes a total weight as an integer, unless it is fractional.
fn encode_weight(&weight: &f64) -> Value {
    if weight.fract() == 0.0 && weight < 1e15 { (weight as u64).into() } else { weight.into() }
}

fn format_weight(weight: f64) -> String {
    let row_count = encode_weight(&weight).as_u64();
    row_count.map_or_else(|| format!("{weight:.2}"), |count| format_integer(count as usize))
}
