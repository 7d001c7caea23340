//! A trained perceptron.

use crate::calibration::{Link, Sigmoid};
use crate::linalg::{LinearLayer, Matrix};
use crate::multiclass::count_class_outputs;
use crate::training::Scorer;
use crate::{Result, check_invariant};

/// A trained perceptron.
#[derive(Debug, Clone, PartialEq)]
pub struct LinearModel {
    /// The weights in units of `learning_rate`, so that integer data keeps the arithmetic exact.
    pub layer: LinearLayer,
    /// The factor that converts `layer` to weights.
    pub learning_rate: f64,
    /// The last weights, if `layer` is their mean. Further training starts from them.
    pub last_iterate: Option<LinearLayer>,
    /// The number of rows visited, for each hyperplane.
    pub step_counts: Vec<f64>,
    /// Each epoch's fraction of misclassified rows, averaged over the hyperplanes.
    pub epoch_errors: Vec<f64>,
    /// The number of epochs that the last training call ran.
    pub last_epoch_count: usize,
}

impl LinearModel {
    /// The maximum number of rows that any hyperplane was trained on, counting repeats.
    pub fn rows_seen(&self) -> f64 {
        self.step_counts.iter().copied().fold(0.0, f64::max)
    }

    /// See [`LinearLayer::select_inputs`].
    pub(crate) fn select_inputs(&mut self, sources: &[Option<u32>]) {
        for layer in self.last_iterate.iter_mut().chain([&mut self.layer]) {
            *layer = layer.select_inputs(sources);
        }
    }

    pub(crate) fn weight_count(&self) -> usize {
        self.layer.weight_count()
    }

    /// Each hyperplane as (weights on the preprocessed columns, bias).
    pub fn compute_hyperplanes(&self) -> Vec<(Vec<f64>, f64)> {
        let compute_hyperplane = |output| {
            let mut weights: Vec<_> = self
                .layer
                .iter_hyperplane(output)
                .map(|weight| self.learning_rate * f64::from(weight))
                .collect();
            let bias = weights.pop().unwrap_or_default();
            (weights, bias)
        };
        (0..self.layer.output_count).map(compute_hyperplane).collect()
    }
}

impl Scorer for LinearModel {
    fn output_count(&self) -> usize {
        self.layer.output_count
    }

    fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        self.layer.compute_tile_scores(matrix, rows, scores);
        scores.iter_mut().for_each(|score| *score *= self.learning_rate);
    }

    fn create_default_link(&self, score_scale: f64) -> Link {
        Link::create_proportional(self.output_count(), Sigmoid::DEFAULT.slope / score_scale)
    }

    fn validate(&self, template: &Matrix, class_count: usize) -> Result<()> {
        let output_count = count_class_outputs(class_count);
        let mut layers = self.last_iterate.iter().chain([&self.layer]);
        let has_valid_shapes =
            layers.all(|layer| layer.has_shape(template.column_count(), output_count));
        check_invariant(
            has_valid_shapes && self.step_counts.len() == output_count,
            "the hyperplanes have the wrong shape",
        )
    }
}
