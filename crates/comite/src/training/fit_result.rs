//! What a learner's fit returns.

use ndarray::{Array2, Axis};
use serde_json::{Map, Value};

use crate::Warning;
use crate::multiclass::softmax_rows;
use crate::preprocessing::Preprocessor;

/// A trained predictor, with what the fit found out.
pub(crate) struct FitResult<P> {
    pub preprocessor: Preprocessor,
    pub predictor: P,
    pub held_out: HeldOutLogits,
    /// The parameters that were found from the data, in the form that sets them.
    pub best_params: Map<String, Value>,
    pub warnings: Vec<Warning>,
    /// The number of rows trained on, if `time_limit` did not allow all.
    pub sampled_row_count: Option<usize>,
}

impl<P> FitResult<P> {
    pub fn map_predictor<Q>(self, convert: impl FnOnce(P) -> Q) -> FitResult<Q> {
        FitResult {
            predictor: convert(self.predictor),
            preprocessor: self.preprocessor,
            held_out: self.held_out,
            best_params: self.best_params,
            warnings: self.warnings,
            sampled_row_count: self.sampled_row_count,
        }
    }
}

/// The final logits of some rows, from models that did not train on them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct HeldOutLogits {
    pub row_indices: Vec<u32>,
    /// A row for each of `row_indices`, and a column for each present class.
    pub logits: Array2<f64>,
    /// By how much the error of `logits` underestimates the model's, for instance because
    /// hyperparameters were selected on the same rows.
    pub optimism: f64,
    /// Present if `logits` passed through a link or a blend that was fitted on these rows.
    pub cross_fit: Option<CrossFit>,
}

/// Held-out logits whose link and blend never saw their own rows, for every reported figure.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CrossFit {
    pub logits: Array2<f64>,
    /// Each row's part; the other parts fitted its link.
    pub parts: Vec<u8>,
}

impl HeldOutLogits {
    pub fn new(row_indices: Vec<u32>, logits: Array2<f64>) -> Self {
        Self { row_indices, logits, optimism: 0.0, cross_fit: None }
    }

    pub fn empty(class_count: usize) -> Self {
        Self::new(Vec::new(), Array2::zeros((0, class_count)))
    }

    /// The weighted mean log loss; infinite if there are no rows.
    pub fn compute_log_loss(&self, labels: &[u32], weights: &[f32]) -> f64 {
        let mut probabilities: Vec<f64> = self.logits.iter().copied().collect();
        softmax_rows(&mut probabilities, self.logits.ncols());
        let (mut loss, mut total_weight) = (0.0, 0.0);
        for (&row, probabilities) in
            self.row_indices.iter().zip(probabilities.chunks(self.logits.ncols()))
        {
            let weight = f64::from(weights[row as usize]);
            loss -= weight * probabilities[labels[row as usize] as usize].max(f64::EPSILON).ln();
            total_weight += weight;
        }
        if total_weight > 0.0 { loss / total_weight } else { f64::INFINITY }
    }

    pub fn append(&mut self, other: &Self) {
        self.row_indices.extend(&other.row_indices);
        self.logits.append(Axis(0), other.logits.view()).expect("the column counts are equal");
    }

    /// Keeps the rows whose index `predicate` accepts.
    pub fn retain_rows(&mut self, predicate: impl Fn(u32) -> bool) {
        let rows = self.row_indices.iter().copied().enumerate();
        let offsets: Vec<usize>;
        (offsets, self.row_indices) = rows.filter(|&(_, row)| predicate(row)).unzip();
        self.logits = self.logits.select(Axis(0), &offsets);
    }
}
