//! Accumulates predictions and true labels across batches or folds.

use std::collections::HashMap;

use comite::data::Categories;
use comite::metrics::LabeledPredictions;
use comite::typing::find_class;
use comite::{Model, Prediction};
use ndarray::ArrayView2;

#[derive(Default)]
pub struct PredictionAccumulator {
    /// The model's classes, followed by the unknown labels.
    pub class_names: Vec<String>,
    class_indices: HashMap<String, u32>,
    logits: Vec<f64>,
    predicted: Vec<u32>,
    labels: Vec<u32>,
    weights: Vec<f64>,
}

impl PredictionAccumulator {
    pub fn new(model: &Model) -> Self {
        Self { class_names: model.classes.names.clone(), ..Self::default() }
    }

    /// Returns each label's index in `class_names`, or `None` for a missing label.
    pub fn encode_labels(&mut self, model: &Model, labels: &Categories) -> Vec<Option<u32>> {
        let mut cache = vec![None; labels.levels.len()];
        let encode_label = |&code: &u32| {
            let label = labels.levels.get(code as usize)?;
            Some(*cache[code as usize].get_or_insert_with(|| self.intern_label(model, label)))
        };
        labels.codes.iter().map(encode_label).collect()
    }

    fn intern_label(&mut self, model: &Model, label: &str) -> u32 {
        *self.class_indices.entry(label.into()).or_insert_with(|| {
            find_class(&model.classes, label).unwrap_or_else(|| {
                self.class_names.push(label.into());
                self.class_names.len() as u32 - 1
            })
        })
    }

    /// Either every row has a `weight`, or none has.
    pub fn add_row(&mut self, batch: &Prediction, row: usize, label: u32, weight: Option<f64>) {
        self.labels.push(label);
        self.predicted.push(batch.codes[row]);
        self.logits.extend(batch.logits.row(row));
        self.weights.extend(weight);
    }

    pub fn get_predictions(&self, model: &Model) -> LabeledPredictions<'_> {
        let shape = (self.labels.len(), model.classes.len());
        LabeledPredictions {
            logits: ArrayView2::from_shape(shape, &self.logits).expect("a logit for each class"),
            predicted: &self.predicted,
            labels: &self.labels,
            weights: Some(&self.weights[..]).filter(|weights| !weights.is_empty()),
            positive_class: model.positive_class.unwrap_or(1),
        }
    }
}
