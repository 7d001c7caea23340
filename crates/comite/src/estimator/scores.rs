//! Raw scores and training curves of a model.

use super::model::{Model, Predictor, PredictorView};
use super::overflow::check_finite_scores;
use crate::training::CalibratedRef;
use crate::{Control, Features, Result, parallel};
use ndarray::Array2;

/// A training curve: a value for each epoch, or for each round of boosting that was used.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct TrainingCurve<'a> {
    /// The JSON key: `epoch_errors`, `epoch_losses` or `round_errors`.
    pub key: &'static str,
    /// "epoch" or "round"
    pub step: &'static str,
    /// What the values are, in a few words.
    pub measure: &'static str,
    /// A value for each step.
    pub values: &'a [f64],
}

impl Model {
    /// The training curve of the learners that work in epochs or rounds.
    pub fn curve(&self) -> Option<TrainingCurve<'_>> {
        let (key, step, measure, values) = match &self.predictor {
            Predictor::Perceptron(model) => {
                ("epoch_errors", "epoch", "training error", &model.scorer.epoch_errors)
            }
            Predictor::Mlp(model) => {
                ("epoch_losses", "epoch", "training loss", &model.scorer.epoch_losses)
            }
            Predictor::AdaBoost(model) => {
                ("round_errors", "round", "weighted error", &model.scorer.estimator_errors)
            }
            _ => return None,
        };
        Some(TrainingCurve { key, step, measure, values })
    }

    /// A learner's raw scores, before calibration. The SVM has one for each pair of the classes
    /// that had rows, positive for the second. The others have one for each such class, or with
    /// two classes only the second's. A committee has only logits, and gives those.
    pub fn scores(&self, features: Features<'_>, control: &Control) -> Result<Array2<f64>> {
        let PredictorView::Calibrated(CalibratedRef { scorer, .. }) = self.predictor.as_view()
        else {
            return Ok(self.predict_with(features, control)?.decision_function());
        };
        parallel::with_threads(self.is_small_batch(features.row_count()).then_some(1), || {
            let matrix = self.preprocessor.transform_with(features, control)?;
            let rows: Vec<u32> = (0..matrix.row_count() as u32).collect();
            let scores = scorer.compute_scores(&matrix, &rows, control)?;
            check_finite_scores(&scores, 0).map(|()| scores)
        })
    }
}
