//! Training that continues from a model: batch by batch, or from a warm start.

use serde_json::Map;

use super::learner::Learner;
use super::model::{Model, Predictor};
use crate::learners::mlp::{MlpParams, Network, Solver};
use crate::learners::perceptron::PerceptronParams;
use crate::preprocessing::{Preprocessor, Scaling, add_unseen_columns};
use crate::split::Folds;
use crate::training::{
    Calibrated, FitResult, HeldOutLogits, Scorer, TrainedScorer, Trainer, Training, TrainingSet,
    ValidatedData, ValidationTargets, estimate_score_scale,
};
use crate::{Control, Error, Features, Result, Warning};

impl Learner {
    /// Trains a perceptron or an MLP for one epoch on `batch`, continuing from `model` if there is
    /// one. A column's scaling is fitted on the first batch in which it varies. The first batch's
    /// labels must list all the classes. The probabilities are not calibrated.
    pub fn partial_fit(
        &self,
        model: Option<&Model>,
        batch: &Training<'_>,
        control: &Control,
    ) -> Result<Model> {
        let mut single_epoch = self.clone();
        match &mut single_epoch {
            Self::Mlp(MlpParams { solver: Solver::Lbfgs, .. }) => {
                return Err(Error::parameter("solver", "adam or sgd to learn in batches", "lbfgs"));
            }
            Self::Perceptron(PerceptronParams { epochs, .. })
            | Self::Mlp(MlpParams { epochs, .. }) => *epochs = epochs.limit_to_one_epoch(),
            _ => {}
        }
        self.continue_fit(&single_epoch, model, batch, control)
    }

    /// Trains a perceptron or an MLP until it converges, from the weights and the preprocessor of
    /// `model`. The probabilities are not calibrated.
    pub fn fit_from(
        &self,
        model: &Model,
        training: &Training<'_>,
        control: &Control,
    ) -> Result<Model> {
        self.continue_fit(self, Some(model), training, control)
    }

    /// Trains with the parameters of `effective`, and records those of `self`.
    fn continue_fit(
        &self,
        effective: &Self,
        model: Option<&Model>,
        training: &Training<'_>,
        control: &Control,
    ) -> Result<Model> {
        self.run_validated(control, |control| {
            let (common, classes) = (self.common(), &training.labels.classes);
            let has_other_classes = |model: &Model| {
                model.classes != *classes || model.present_classes.len() != classes.len()
            };
            if classes.len() < 2 || model.is_some_and(has_other_classes) {
                return Err(Error::data(
                    "training can only continue with the same two or more classes that it began with",
                ));
            }
            let resolved = self.resolve_unweighted_params(training, control)?;
            let mut data = ValidatedData::from_batch(training, resolved.common())?;
            if let Some(model) = model.filter(|_| common.pos_label.is_none()) {
                data.positive_class = model.positive_class;
            }
            let result = effective.update_predictor(model, &data, control)?;
            let targets = ValidationTargets::new(training, &data);
            let mut updated = self.build_model(&targets, result, training.compute_hash())?;
            updated.check_overflow(data.features(), control)?;
            if let Some(model) = model {
                updated.summary.row_count += model.summary.row_count;
                (updated.schema, updated.extras) = (model.schema.clone(), model.extras.clone());
            }
            Ok(updated)
        })
    }

    fn update_predictor(
        &self,
        model: Option<&Model>,
        data: &ValidatedData<'_>,
        control: &Control,
    ) -> Result<FitResult<Predictor>> {
        let scaling = self.common().scaling.unwrap_or(Scaling::Standard);
        let (preprocessor, initial) = match model {
            Some(model) => {
                let (preprocessor, predictor) = extend_model(model, data.features(), control)?;
                (preprocessor, Some(predictor))
            }
            None => {
                let fitted = Preprocessor::fit_with(data.features(), scaling, false, control)?;
                (add_unseen_columns(fitted), None)
            }
        };
        if preprocessor.dense_count + preprocessor.sparse_count == 0 {
            return Err(Error::data(
                "no column varies in the first batch, which fixes the scaling; start with more \
                 rows, or set scaling to none",
            ));
        }
        let matrix = preprocessor.transform_with(data.features(), control)?;
        let batch = &TrainingSet::new(matrix, data, Folds::none(data.row_count()));
        let seed = self.common().random_state;
        let (predictor, warning) = match (self, initial) {
            (Self::Perceptron(params), None) => {
                let params = params.resolve_params(&preprocessor, batch, &mut Map::new())?;
                let trained = params.train(batch, seed, control)?;
                attach_default_link(trained, Predictor::Perceptron, batch, control)?
            }
            (Self::Perceptron(params), Some(Predictor::Perceptron(initial))) => {
                let rows = batch.list_row_indices();
                let trained = params.train_from(&initial.scorer, batch, &rows, seed, control)?;
                attach_default_link(trained, Predictor::Perceptron, batch, control)?
            }
            (Self::Mlp(params), initial @ (None | Some(Predictor::Mlp(_)))) => {
                let network = match initial {
                    Some(Predictor::Mlp(initial)) => initial.scorer,
                    _ => Network::initialize(params, batch, seed)?,
                };
                let trained = params.train_from(network, batch, seed, control)?;
                attach_default_link(trained, Predictor::Mlp, batch, control)?
            }
            _ => {
                let allowed = "perceptron or mlp, and the model's own, to continue training";
                return Err(Error::parameter("learner", allowed, self.name()));
            }
        };
        Ok(FitResult {
            preprocessor,
            predictor,
            held_out: HeldOutLogits::empty(data.class_count()),
            best_params: Map::new(),
            warnings: Vec::from_iter(warning),
            sampled_row_count: None,
        })
    }
}

/// The parts of `model`, with a zero weight for each column or category that is new in `batch`.
fn extend_model(
    model: &Model,
    batch: Features<'_>,
    control: &Control,
) -> Result<(Preprocessor, Predictor)> {
    let mut predictor = model.predictor.clone();
    let Some(extension) = model.preprocessor.extend(batch, control)? else {
        return Ok((model.preprocessor.clone(), predictor));
    };
    match &mut predictor {
        Predictor::Perceptron(model) => model.scorer.select_inputs(&extension.previous_indices),
        Predictor::Mlp(model) => model.scorer.select_inputs(&extension.previous_indices),
        _ => {}
    }
    Ok((extension.preprocessor, predictor))
}

fn attach_default_link<S: Scorer>(
    TrainedScorer { scorer, warning }: TrainedScorer<S>,
    create_predictor: fn(Calibrated<S>) -> Predictor,
    training_set: &TrainingSet,
    control: &Control,
) -> Result<(Predictor, Option<Warning>)> {
    let link = scorer.create_default_link(estimate_score_scale(&scorer, training_set, control)?);
    Ok((create_predictor(Calibrated { scorer, link }), warning))
}
