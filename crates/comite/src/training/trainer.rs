//! The fit of any learner that yields raw scores: preprocessing, folds and calibration.

use serde_json::{Map, Value};

use super::fit_result::{FitResult, HeldOutLogits};
use super::params::CommonParams;
use super::sample_growth::train_before_deadline;
use super::scorer::{Calibrated, CalibratedRef, Scorer};
use super::training_set::TrainingSet;
use super::validated_data::ValidatedData;
use crate::calibration::Threshold;
use crate::data::gather_values;
use crate::preprocessing::{Preprocessor, Scaling};
use crate::split::{Folds, Split};
use crate::{Control, Result, Warning, WarningKind, parallel, random};

/// The number of training rows on which the scale of the scores is measured.
const SCALE_SAMPLE_ROWS: usize = 256;

/// The fraction of the remaining time that the folds get; the link is fitted in the rest.
const FOLD_TIME_FRACTION: f64 = 0.75;

/// A learner's parameters, which know how to train it.
pub(crate) trait Trainer: Sync + Sized + Clone {
    type Scorer: Scorer;

    fn common(&self) -> &CommonParams;

    fn fit_preprocessor(
        &self,
        data: &ValidatedData<'_>,
        control: &Control,
    ) -> Result<Preprocessor> {
        Preprocessor::fit_with(data.features(), self.scaling(), false, control)
    }

    /// Whether training time is superlinear in the row count. Under a time limit such a learner
    /// trains on a sample, since its unfinished solution is no better than chance.
    fn is_kernel_method(&self) -> bool {
        false
    }

    /// Resolves the parameters that depend on the data, once for all folds, and adds to
    /// `best_params` those that a user could specify.
    fn resolve_params(
        &self,
        _preprocessor: &Preprocessor,
        _training_set: &TrainingSet,
        _best_params: &mut Map<String, Value>,
    ) -> Result<Self> {
        Ok(self.clone())
    }

    /// Advances `control` to completion. On timeout it returns the current model.
    fn train(
        &self,
        training_set: &TrainingSet,
        seed: u64,
        control: &Control,
    ) -> Result<TrainedScorer<Self::Scorer>>;

    /// Whether training needs inner folds that obey groups and duplicates, even without calibration.
    fn uses_inner_folds(&self) -> bool {
        false
    }

    fn scaling(&self) -> Scaling {
        self.common().scaling.unwrap_or(Scaling::Standard)
    }
}

pub(crate) struct TrainedScorer<S> {
    pub scorer: S,
    pub warning: Option<Warning>,
}

impl CommonParams {
    /// Whether the link or the threshold is fitted on held-out scores.
    pub(crate) fn needs_held_out(&self) -> bool {
        self.calibrate || self.has_fitted_threshold()
    }

    fn has_fitted_threshold(&self) -> bool {
        self.threshold.or(self.get_scoring_threshold()).is_some_and(Threshold::needs_held_out)
    }

    /// The default threshold for two classes, which maximizes the metric of `scoring`.
    pub(crate) fn get_scoring_threshold(&self) -> Option<Threshold> {
        self.scoring.and_then(Threshold::from_metric)
    }
}

/// Trains the model and one for each fold, and fits the link on the folds' held-out scores.
pub(crate) fn fit_calibrated<T: Trainer>(
    params: &T,
    data: &ValidatedData<'_>,
    control: &Control,
) -> Result<FitResult<Calibrated<T::Scorer>>> {
    let common = params.common();
    let preprocessor = params.fit_preprocessor(data, control)?;
    let matrix = preprocessor.transform_with(data.features(), control)?;
    let folds = match common.needs_held_out() {
        true => data.create_folds(common, control)?,
        false if params.uses_inner_folds() => {
            data.create_folds(common, control)?.retain_test_rows(|_| false)
        }
        false => Folds::none(data.row_count()),
    };
    let training_set = TrainingSet::new(matrix, data, folds).limit_folds();
    let mut best_params = Map::new();
    let params = params.resolve_params(&preprocessor, &training_set, &mut best_params)?;

    let mut warnings = Vec::from_iter(create_preprocessing_warning(control));

    control.set_stage("training");
    let fold_count = training_set.folds.len();
    let subtask = control.create_subtask(1.0 / (fold_count + 1) as f64);
    // Under a time limit the model has priority, but leaves time if its threshold needs the folds.
    let train_model = || {
        let time_fraction = if common.has_fitted_threshold() { 0.5 } else { 1.0 };
        let subtask = subtask.limit_time_to_fraction(time_fraction);
        train_before_deadline(&params, &training_set, common.random_state, &subtask)
    };
    let score_folds = || {
        let subtask = subtask.limit_time_to_fraction(FOLD_TIME_FRACTION);
        parallel::try_map(0..fold_count, |fold| score_fold(&params, &training_set, fold, &subtask))
    };
    let (trained, fold_scores) = match control.get_remaining_seconds() {
        Some(_) => (train_model(), score_folds()),
        None => parallel::join(train_model, score_folds),
    };
    let (TrainedScorer { scorer, warning }, sampled_row_count) = trained?;
    let fold_scores: Vec<_> = fold_scores?.into_iter().flatten().collect();

    warnings.extend(warning);
    if let Some(used) = sampled_row_count {
        let total = training_set.row_count();
        let message = format!("time_limit allowed training on {used} of the {total} rows");
        warnings.push(Warning::new(WarningKind::TimeLimit, message));
    }
    if fold_scores.len() < fold_count {
        let message = format!(
            "time_limit allowed {} of {fold_count} folds for calibration and the error estimate",
            fold_scores.len()
        );
        warnings.push(Warning::new(WarningKind::TimeLimit, message));
    }
    let (predictor, held_out) =
        fit_link(scorer, &training_set, fold_scores, common.calibrate, control)?;
    Ok(FitResult { preprocessor, predictor, held_out, best_params, warnings, sampled_row_count })
}

/// The raw scores of a fold's test rows, normalized to scale 1. `None` on timeout, since a
/// half-trained model says little about a finished one.
fn score_fold<T: Trainer>(
    params: &T,
    training_set: &TrainingSet,
    fold: usize,
    control: &Control,
) -> Result<Option<HeldOutLogits>> {
    let is_required = fold == 0 && params.common().has_fitted_threshold();
    control.run_step(is_required, |control| {
        let Split { train, test } = training_set.folds.get_split(fold);
        let [train, test] =
            [train, test].map(|rows| Vec::from_iter(rows.iter().map(|&row| row as u32)));
        let fold_set = training_set.select_rows(&train);
        let seed = random::derive_seed(params.common().random_state, fold as u64);
        let (trained, _) = train_before_deadline(params, &fold_set, seed, control)?;
        let scorer: &dyn Scorer = &trained.scorer;
        let scores =
            scorer.compute_scores(&training_set.matrix, &test, &control.create_subtask(0.0))?;
        Ok(HeldOutLogits::new(test, scores / estimate_score_scale(scorer, &fold_set, control)?))
    })
}

fn fit_link<S: Scorer>(
    scorer: S,
    training_set: &TrainingSet,
    fold_scores: Vec<HeldOutLogits>,
    calibrate: bool,
    control: &Control,
) -> Result<(Calibrated<S>, HeldOutLogits)> {
    let TrainingSet { matrix, labels, weights, .. } = training_set;
    let score_scale = estimate_score_scale(&scorer, training_set, control)?;
    let mut link = scorer.create_default_link(score_scale);
    // With many classes the scores are large, so each fold's are dropped as they are merged.
    let merged = fold_scores.into_iter().reduce(|mut merged, fold| {
        merged.append(&fold);
        merged
    });
    let Some(HeldOutLogits { row_indices, logits: scores, .. }) = merged else {
        return Ok((Calibrated { scorer, link }, HeldOutLogits::empty(training_set.class_count)));
    };
    if calibrate {
        let labels = gather_values(labels, &row_indices);
        let weights = gather_values(weights, &row_indices);
        link = link.fit(scores.view(), &labels, &weights).rescale_scores(score_scale);
    }
    let logits = link.compute_logits((scores * score_scale).view());
    let model = Calibrated { scorer, link };

    // The last epoch or round may be far worse than the folds' were, and no model does better on
    // new rows than on its training rows.
    let training_logits = CalibratedRef::from(&model)
        .compute_logits(&matrix.select_rows(&row_indices), &control.create_subtask(0.0))?;
    let training_error =
        HeldOutLogits::new(row_indices.clone(), training_logits).compute_error(labels, weights);
    let mut held_out = HeldOutLogits::new(row_indices, logits);
    held_out.optimism = (training_error - held_out.compute_error(labels, weights)).max(0.0);
    Ok((model, held_out))
}

/// The mean margin of the best class over the second. It normalizes the scores of different folds.
pub(crate) fn estimate_score_scale(
    scorer: &dyn Scorer,
    training_set: &TrainingSet,
    control: &Control,
) -> Result<f64> {
    if let Some(scale) = scorer.get_score_scale() {
        return Ok(scale);
    }
    let row_count = training_set.row_count();
    let sample: Vec<u32> =
        (0..row_count as u32).step_by(row_count.div_ceil(SCALE_SAMPLE_ROWS)).collect();
    let scores =
        scorer.compute_scores(&training_set.matrix, &sample, &control.create_subtask(0.0))?;
    let margins = scores.rows().into_iter().map(|row| {
        let initial = if row.len() == 1 { 0.0 } else { f64::MIN };
        let (best, second) = row.fold((initial, f64::MIN), |(best, second), &score| {
            (best.max(score), second.max(best.min(score)))
        });
        best - second
    });
    let mean = margins.sum::<f64>() / sample.len() as f64;
    Ok(if mean.is_normal() { mean } else { 1.0 })
}

/// The warning for preprocessing that has ended after the deadline.
pub(crate) fn create_preprocessing_warning(control: &Control) -> Option<Warning> {
    let message = "preprocessing alone took longer than time_limit";
    control.is_timed_out().then(|| Warning::new(WarningKind::TimeLimit, message))
}

/// The warning for training that a timeout stopped.
pub(crate) fn create_timeout_warning() -> Warning {
    Warning::new(WarningKind::TimeLimit, "time_limit stopped training before it converged")
}
