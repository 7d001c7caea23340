//! The sections that need out-of-fold predictions. The final model was fitted on all rows, so its
//! hyperparameters are refitted on each fold.

use comite::evaluation::OwnedTraining;
use comite::metrics::Metric;
use comite::split::{Folds, compute_stratified_order};
use comite::{Control, Error, Learner, Model, Result, Training};
use maud::{Markup, html};

use super::chart::{Series, render_line_chart};
use super::html::{SectionWidth, render_section};
use super::importance::ImportanceAccumulator;
use super::metrics;
use crate::accumulator::PredictionAccumulator;
use crate::format::format_count;
use crate::summary::evaluation::EvaluationSummary;
use crate::summary::model::get_positive_class;

const MAX_FOLDS: usize = 5;

/// The remaining folds are skipped once this many rows have been held out.
const TARGET_HELD_OUT_ROWS: usize = 3000;

/// The fractions of a fold's training rows at which the learning curve is evaluated.
const TRAIN_FRACTIONS: [f64; 4] = [0.125, 0.25, 0.5, 1.0];

struct FoldEvaluator {
    learner: Learner,
    folds: Folds,
    predictions: PredictionAccumulator,
    importance: ImportanceAccumulator,
    learning_curve: [LearningCurveSums; TRAIN_FRACTIONS.len()],
}

/// Sums over the folds at one training fraction.
#[derive(Default)]
struct LearningCurveSums {
    fold_count: f64,
    row_count: f64,
    error_percent: f64,
}

pub fn render_sections(model: &Model, data: &Training, context: &Control) -> Result<Vec<Markup>> {
    let seed = model.summary.learner.common().random_state;
    let folds = Folds::new(data.features, &data.labels.codes, &data.holdout, MAX_FOLDS, seed);
    let mut evaluator = FoldEvaluator {
        learner: build_refit_learner(model)?,
        folds: folds.truncate_to_test_size(TARGET_HELD_OUT_ROWS),
        predictions: PredictionAccumulator::new(model),
        importance: ImportanceAccumulator::new(model.column_count()),
        learning_curve: Default::default(),
    };
    let fold_count = evaluator.folds.len();
    for fold in 0..fold_count {
        evaluator.evaluate_fold(data, fold, &context.create_subtask(1.0 / fold_count as f64))?;
    }
    let predictions = evaluator.predictions.get_predictions(model);
    if predictions.labels.is_empty() {
        let caption = "There are too few rows for cross-validation.";
        return Ok(vec![render_section(SectionWidth::Column, "Metrics", caption, html! {})]);
    }
    let caption = format!(
        "Out-of-fold predictions for {}, with the selected hyperparameters. These are new fits, so the error varies randomly from the estimate above, and is not corrected for selection bias.",
        format_count(predictions.labels.len(), "row")
    );
    let evaluation = EvaluationSummary::new(&predictions, &model.classes.names, model);
    let mut sections = metrics::render_sections(&predictions, &evaluation, &caption);
    sections
        .extend([evaluator.importance.render_ranking(model), evaluator.render_learning_curve()]);
    Ok(sections)
}

/// Returns the model's learner with the selected hyperparameters, so that it runs no search.
fn build_refit_learner(model: &Model) -> Result<Learner> {
    let mut learner = model.summary.learner.clone();
    for (key, value) in &model.summary.best_params {
        learner.set_param(key, value.clone())?;
    }
    learner.common_mut().pos_label = get_positive_class(model).map(String::from);
    Ok(learner)
}

impl FoldEvaluator {
    fn evaluate_fold(&mut self, data: &Training<'_>, fold: usize, context: &Control) -> Result<()> {
        let split = self.folds.get_split(fold);
        let test_set = OwnedTraining::from_rows(data, &split.test);
        let labels: Vec<u32> = split.train.iter().map(|&row| data.labels.codes[row]).collect();
        let order = compute_stratified_order(&labels, 1, 0);
        for (fraction, sums) in TRAIN_FRACTIONS.into_iter().zip(&mut self.learning_curve) {
            let sample = &order[..(order.len() as f64 * fraction) as usize];
            let mut indices: Vec<usize> = sample.iter().map(|&i| split.train[i as usize]).collect();
            indices.sort_unstable();
            let (train_set, fit_context) =
                (OwnedTraining::from_rows(data, &indices), context.create_subtask(0.35 * fraction));
            let model = match self.learner.fit_with(&train_set.as_training(), &fit_context) {
                // A small sample may lack a class, or the positives that a threshold requires.
                Err(Error::Data(_)) => continue,
                model => model?,
            };
            let prediction =
                model.predict_with(test_set.features.view(), &context.create_subtask(0.01))?;
            if let Some(error) =
                test_set.score_prediction(&model, &prediction).compute_metric(Metric::Error)
            {
                sums.fold_count += 1.0;
                sums.row_count += indices.len() as f64;
                sums.error_percent += 100.0 * error;
            }
            if indices.len() == order.len() {
                for (row, &label) in test_set.labels.codes.iter().enumerate() {
                    let weight = test_set.weights.as_ref().map(|weights| weights[row]);
                    self.predictions.add_row(&prediction, row, label, weight);
                }
                self.importance.add_fold(
                    &model,
                    &test_set,
                    self.folds.len(),
                    &context.create_subtask(0.3),
                )?;
            }
        }
        Ok(())
    }

    fn render_learning_curve(&self) -> Markup {
        let points = (self.learning_curve.iter().filter(|sums| sums.fold_count > 0.0))
            .map(|sums| (sums.row_count / sums.fold_count, sums.error_percent / sums.fold_count));
        let series = Series { name: "held-out rows".into(), points: points.collect() };
        let chart = render_line_chart("training rows", "error (%)", series);
        let caption = "If the error is still decreasing at the right, more rows would reduce it.";
        render_section(SectionWidth::Column, "Learning curve", caption, chart)
    }
}
