//! Prediction: logits, probabilities and classes.

use std::ops::Range;

use ndarray::{Array2, Axis};

use super::model::{Model, Predictor, PredictorView};
use super::overflow::check_finite_scores;
use crate::linalg::Matrix;
use crate::linalg::TILE_ROWS;
use crate::multiclass::{argmax, softmax, softmax_rows};
use crate::preprocessing::MissingAndUnknownCounts;
use crate::{Control, Features, Result, parallel};

/// Rows are preprocessed in batches of about this many values, which bounds the memory.
const BATCH_VALUES: usize = 1 << 22;

/// Rows whose logits one thread finishes at a time.
const CHUNK_ROWS: usize = 1024;

/// Multiplications that take about a third of a millisecond.
const SMALL_BATCH_MULTIPLICATIONS: usize = 1 << 24;

/// How far below the lowest logit a class that had no rows is set: its probability is exactly 0.
const ABSENT_CLASS_OFFSET: f64 = 1000.0;

/// A model's output for some rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The predicted class of each row, as an index into the model's classes.
    pub codes: Vec<u32>,
    /// A logit for each row and class; their softmax is the probability.
    pub logits: Array2<f64>,
    /// The missing values and unknown categories in the rows.
    pub value_counts: MissingAndUnknownCounts,
}

impl Prediction {
    /// The probability of each class for each row.
    pub fn probabilities(&self) -> Array2<f64> {
        let mut probabilities = self.logits.as_standard_layout().into_owned();
        let class_count = probabilities.ncols().max(1);
        let values = probabilities.as_slice_mut().unwrap_or_default();
        parallel::map(values.chunks_mut(CHUNK_ROWS * class_count), |chunk| {
            softmax_rows(chunk, class_count)
        });
        probabilities
    }

    /// The logits as scikit-learn has them: with two classes, one column for the second.
    pub fn decision_function(&self) -> Array2<f64> {
        match self.logits.ncols() {
            2 => (&self.logits.column(1) - &self.logits.column(0)).insert_axis(Axis(1)),
            _ => self.logits.clone(),
        }
    }
}

impl Model {
    /// Predicts on all_logits cores, or on those of an enclosing [`parallel::with_threads`].
    /// A row's result does not depend on the other rows or on the thread count.
    pub fn predict<'a>(&self, features: impl Into<Features<'a>>) -> Result<Prediction> {
        self.predict_with(features.into(), &Control::default())
    }

    /// Predicts, reporting to `control` and stopping when it is cancelled.
    pub fn predict_with(&self, features: Features<'_>, control: &Control) -> Result<Prediction> {
        crate::simd::get_instruction_set()?;
        parallel::with_threads(self.is_small_batch(features.row_count()).then_some(1), || {
            let row_count = features.row_count();
            let values_per_row =
                self.preprocessor.dense_count + self.preprocessor.sparse_count.min(256);
            let batch_size = (BATCH_VALUES / values_per_row.max(16)).max(1024);
            let (logits, value_counts) = if (1..=batch_size).contains(&row_count) {
                self.compute_logits(features, 0..row_count, control)?
            } else {
                self.compute_logits_in_batches(features, batch_size, control)?
            };
            let values = logits.as_slice().unwrap_or_default();
            let chunks = parallel::map(values.chunks(CHUNK_ROWS * logits.ncols()), |chunk| {
                chunk
                    .chunks_exact(logits.ncols())
                    .map(|row| self.decide_class(row))
                    .collect::<Vec<_>>()
            });
            let codes = chunks.concat();
            Ok(Prediction { codes, logits, value_counts })
        })
    }

    /// Whether predicting `row_count` rows takes less time than waking other threads.
    pub fn is_small_batch(&self, row_count: usize) -> bool {
        let weight_count = match &self.predictor {
            Predictor::Perceptron(model) => model.scorer.weight_count(),
            Predictor::Mlp(model) => model.scorer.weight_count(),
            _ => return row_count <= TILE_ROWS,
        };
        // Preprocessing a value or finishing a logit takes as long as many multiplications.
        let row_cost = weight_count + 32 * (self.preprocessor.dense_count + self.classes.len());
        row_count <= TILE_ROWS.max(SMALL_BATCH_MULTIPLICATIONS / row_cost)
    }

    fn compute_logits_in_batches(
        &self,
        features: Features<'_>,
        batch_size: usize,
        control: &Control,
    ) -> Result<(Array2<f64>, MissingAndUnknownCounts)> {
        let row_count = features.row_count();
        let mut logits = Array2::zeros((row_count, self.classes.len()));
        let mut value_counts = MissingAndUnknownCounts::default();
        for (start, mut output) in
            (0..).step_by(batch_size).zip(logits.axis_chunks_iter_mut(Axis(0), batch_size))
        {
            let subtask = control.create_subtask(output.nrows() as f64 / row_count as f64);
            let (batch, count) =
                self.compute_logits(features, start..start + output.nrows(), &subtask)?;
            output.assign(&batch);
            value_counts += count;
        }
        Ok((logits, value_counts))
    }

    fn compute_logits(
        &self,
        features: Features<'_>,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<(Array2<f64>, MissingAndUnknownCounts)> {
        let (matrix, value_counts) = self.preprocessor.transform_range(features, rows.clone())?;
        let logits = self.predictor.compute_logits(&matrix, control)?;
        check_finite_scores(&logits, rows.start)?;
        if self.present_classes.len() == self.classes.len() && logits.is_standard_layout() {
            return Ok((logits, value_counts));
        }
        let mut all_logits = Array2::zeros((logits.nrows(), self.classes.len()));
        for (mut output, logits) in all_logits.rows_mut().into_iter().zip(logits.rows()) {
            output.fill(logits.iter().copied().fold(0.0, f64::min) - ABSENT_CLASS_OFFSET);
            self.present_classes
                .iter()
                .zip(logits)
                .for_each(|(&code, &logit)| output[code as usize] = logit);
        }
        Ok((all_logits, value_counts))
    }

    #[inline]
    fn decide_class(&self, logits: &[f64]) -> u32 {
        let (Some(threshold), Some(positive), &[first, second]) =
            (self.threshold, self.positive_class, logits)
        else {
            return argmax(logits) as u32;
        };
        let mut probabilities = [first, second];
        softmax(&mut probabilities);
        if probabilities[positive as usize] >= threshold { positive } else { 1 - positive }
    }
}

impl Predictor {
    /// The logits of the classes that had rows.
    pub(crate) fn compute_logits(&self, matrix: &Matrix, control: &Control) -> Result<Array2<f64>> {
        match self.as_view() {
            PredictorView::Committee(committee) => committee.compute_logits(matrix, control),
            PredictorView::Calibrated(model) => model.compute_logits(matrix, control),
        }
    }
}
