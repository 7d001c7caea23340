//! The sections on predictive performance: metrics, confusion matrix, ROC and calibration curves.

use comite::metrics::LabeledPredictions;
use comite::multiclass::{argmax, softmax};
use maud::{Markup, html};

use super::chart::{PALETTE, Series, render_unit_chart};
use super::html::{SectionWidth, render_heatmap, render_list, render_section, render_table};
use crate::summary::evaluation::EvaluationSummary;

/// The minimum size of a calibration bin, unless that exceeds a tenth of the rows.
const MIN_BIN_ROWS: usize = 25;

struct CalibrationSample {
    probability: f64,
    /// 1 if the row has the class that `probability` refers to, and otherwise 0.
    outcome: f64,
    weight: f64,
}

/// `caption` describes the rows that were predicted.
pub fn render_sections(
    predictions: &LabeledPredictions,
    summary: &EvaluationSummary,
    caption: &str,
) -> Vec<Markup> {
    let metrics = render_list(&summary.list_metrics());
    let mut sections = vec![render_section(SectionWidth::Column, "Metrics", caption, metrics)];
    sections.push(render_confusion_matrix(summary));
    sections.extend(render_roc_curves(predictions, &summary.class_names));
    sections.push(render_calibration_curve(predictions, &summary.class_names));
    sections
}

fn render_confusion_matrix(summary: &EvaluationSummary) -> Markup {
    let (matrix, table) = (&summary.metrics.confusion, summary.build_confusion_table());
    let get_intensity = |actual: usize, predicted: usize| {
        (matrix.counts[actual][predicted] / matrix.sum_true_class(actual)).max(0.0).sqrt()
    };
    let body = html! {
        @if summary.has_full_matrix() { (render_heatmap(&table, get_intensity)) }
        @else { (render_table(&table, &[])) }
        (render_table(&summary.build_class_table(), &[]))
    };
    let char_count: usize = summary.class_names.iter().map(|s| s.chars().count().max(4)).sum();
    let width = if char_count > 28 { SectionWidth::Full } else { SectionWidth::Column };
    render_section(width, "Confusion matrix", "Row counts by true and predicted class.", body)
}

fn render_roc_curves(
    predictions: &LabeledPredictions<'_>,
    class_names: &[String],
) -> Option<Markup> {
    let curves = predictions.map_rankings(|class, ranking| {
        let auc = ranking.compute_auc()?;
        let name = format!("{} (AUC {auc:.3})", class_names[class as usize]);
        Some((auc, Series { name, points: ranking.compute_roc_curve()? }))
    });
    let mut curves: Vec<_> = curves.into_iter().flatten().collect();
    let mut caption = "Each point is a threshold. The diagonal is a random classifier.".to_owned();
    if curves.len() > PALETTE.len() {
        curves.sort_by(|(auc, _), (other_auc, _)| auc.total_cmp(other_auc));
        curves.truncate(PALETTE.len());
        caption += " Only the classes with the lowest AUC are shown.";
    }
    let series: Vec<Series> = curves.into_iter().map(|(_, series)| series).collect();
    let chart = render_unit_chart("false positive rate", "true positive rate", &series);
    (!series.is_empty()).then(|| render_section(SectionWidth::Column, "ROC curve", &caption, chart))
}

fn render_calibration_curve(
    predictions: &LabeledPredictions<'_>,
    class_names: &[String],
) -> Markup {
    let positive = (predictions.logits.ncols() == 2).then_some(predictions.positive_class as usize);
    let samples = predictions.labels.iter().enumerate().map(|(row, &label)| {
        let mut probabilities = predictions.logits.row(row).to_vec();
        softmax(&mut probabilities);
        let class = positive.unwrap_or_else(|| argmax(&probabilities));
        let (probability, outcome) = (probabilities[class], f64::from(label as usize == class));
        CalibrationSample { probability, outcome, weight: predictions.get_weight(row) }
    });
    let name = positive.map_or("the most probable class", |class| &class_names[class]).into();
    let series = Series { name, points: compute_calibration_bins(samples.collect()) };
    let chart = render_unit_chart("predicted probability", "observed frequency", &[series]);
    let caption =
        "The diagonal is perfect calibration: a probability of 70% occurs 70% of the time.";
    render_section(SectionWidth::Column, "Calibration", caption, chart)
}

/// Returns the weighted mean probability and outcome in each of ten equal-width bins. A bin with
/// few samples is merged with its neighbor.
fn compute_calibration_bins(mut samples: Vec<CalibrationSample>) -> Vec<(f64, f64)> {
    samples.retain(|sample| sample.weight > 0.0);
    samples.sort_by(|a, b| a.probability.total_cmp(&b.probability));
    let min_size = MIN_BIN_ROWS.min(samples.len() / 10);
    let get_bin = |sample: &CalibrationSample| ((sample.probability * 10.0) as usize).min(9);
    let (mut points, mut start, mut end) = (Vec::new(), 0, 0);
    for chunk in samples.chunk_by(|a, b| get_bin(a) == get_bin(b)) {
        end += chunk.len();
        if end == samples.len() || (end - start).min(samples.len() - end) >= min_size {
            let bin = &samples[start..end];
            let weight: f64 = bin.iter().map(|sample| sample.weight).sum();
            let probability: f64 =
                bin.iter().map(|sample| sample.probability * sample.weight).sum();
            let outcome: f64 = bin.iter().map(|sample| sample.outcome * sample.weight).sum();
            points.push((probability / weight, outcome / weight));
            start = end;
        }
    }
    points
}
