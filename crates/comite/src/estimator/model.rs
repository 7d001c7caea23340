//! A trained model: a preprocessor, a predictor and a decision rule.

use super::learner::Learner;
use crate::check_invariant;
use crate::data::Classes;
use crate::learners::adaboost::AdaBoostModel;
use crate::learners::committee::CommitteeModel;
use crate::learners::mlp::Network;
use crate::learners::perceptron::LinearModel;
use crate::learners::svm::SvmModel;
use crate::preprocessing::Preprocessor;
use crate::training::{Calibrated, CalibratedRef};
use crate::typing::Schema;
use crate::{Result, Warning};
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// Everything needed to predict, and a record of how it was trained.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    /// The inferred types of the input columns. The reader of the data sets it after the fit.
    pub schema: Option<Schema>,
    /// The class labels.
    pub classes: Classes,
    /// The codes of the classes that had rows. The predictor knows only these.
    pub present_classes: Vec<u32>,
    /// With two classes, the one that counts as positive.
    pub positive_class: Option<u32>,
    /// The positive class is predicted from this probability up; otherwise the most probable.
    pub threshold: Option<f64>,
    /// Maps input columns to the predictor's.
    #[doc(hidden)]
    pub preprocessor: Preprocessor,
    /// The trained learner.
    #[doc(hidden)]
    pub predictor: Predictor,
    /// How it was trained.
    pub summary: Summary,
    /// A front end's own metadata, such as the labels' exact type.
    pub extras: BTreeMap<String, String>,
}

/// The part of a model that turns preprocessed rows into a logit for each class.
#[derive(Debug, Clone, PartialEq)]
pub enum Predictor {
    /// A committee, or one kernel perceptron.
    Committee(CommitteeModel),
    /// A linear perceptron.
    Perceptron(Calibrated<LinearModel>),
    /// A multi-layer perceptron.
    Mlp(Calibrated<Network>),
    /// An AdaBoost ensemble.
    AdaBoost(Calibrated<AdaBoostModel>),
    /// A support vector machine.
    Svm(Calibrated<SvmModel>),
}

/// How a model was trained. It holds nothing that depends on the clock or the thread count.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    /// The version of this library that trained it.
    pub version: String,
    /// The parameters as they were specified, seed included.
    pub learner: Learner,
    /// What was found from the data. Setting these on `learner` skips the search.
    pub best_params: Map<String, Value>,
    /// Rows that were trained on: those with a weight above 0, or as many as a time limit allowed.
    pub row_count: usize,
    /// A hash of the values, labels and weights, whatever their storage format.
    pub data_hash: String,
    /// The expected error on new rows, if any were held out.
    pub held_out_error: Option<f64>,
    /// The number of rows behind that estimate.
    pub held_out_row_count: usize,
    /// The error of always predicting the majority class, on those rows if there are any.
    pub majority_error: f64,
    /// What the threshold achieves on those rows.
    pub at_threshold: Option<ThresholdMetrics>,
    /// The warnings of the fit.
    pub warnings: Vec<Warning>,
}

/// How well the positive class is found. A metric is `None` where it would divide by zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ThresholdMetrics {
    /// The fraction of positive rows that are predicted positive.
    pub recall: Option<f64>,
    /// The fraction of predicted positives that are positive.
    pub precision: Option<f64>,
}

impl Model {
    /// The number of input columns.
    pub fn column_count(&self) -> usize {
        self.preprocessor.input_count
    }

    /// The predictor, if it is a committee.
    #[doc(hidden)]
    pub fn as_committee(&self) -> Option<&CommitteeModel> {
        match &self.predictor {
            Predictor::Committee(committee) => Some(committee),
            _ => None,
        }
    }

    /// Checks that a loaded model's parts fit together, so that using it cannot panic.
    pub fn validate(&self) -> Result<()> {
        let is_class = |&code: &u32| (code as usize) < self.classes.len();
        let present = &self.present_classes;
        check_invariant(
            present.len() >= 2
                && present.is_sorted_by(|a, b| a < b)
                && present.iter().all(is_class),
            "present_classes must be two or more sorted class codes",
        )?;
        let has_valid_decision = self
            .positive_class
            .map_or(self.threshold.is_none(), |positive| positive < 2 && self.classes.len() == 2);
        check_invariant(has_valid_decision, "a threshold or a positive class needs two classes")?;
        check_invariant(
            self.schema.as_ref().is_none_or(|schema| schema.feature_count() == self.column_count()),
            "the schema and the preprocessor have different column counts",
        )?;
        self.preprocessor.validate()?;
        let layout = self.preprocessor.create_empty_matrix();
        match self.predictor.as_view() {
            PredictorView::Committee(committee) => committee.validate(&layout, present.len()),
            PredictorView::Calibrated(model) => model.validate(&layout, present.len()),
        }
    }
}

/// A predictor, with the learners that share an interface merged.
pub(super) enum PredictorView<'a> {
    Committee(&'a CommitteeModel),
    Calibrated(CalibratedRef<'a>),
}

impl Predictor {
    pub(super) fn as_view(&self) -> PredictorView<'_> {
        PredictorView::Calibrated(match self {
            Self::Committee(committee) => return PredictorView::Committee(committee),
            Self::Perceptron(model) => model.into(),
            Self::Mlp(model) => model.into(),
            Self::AdaBoost(model) => model.into(),
            Self::Svm(model) => model.into(),
        })
    }
}
