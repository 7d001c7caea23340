//! Boosted trees as a learner of their own.

use ndarray::s;
use serde_json::Map;

use super::fit::{TreesFit, fit_trees};
use super::model::{BoostedTreesModel, SCORE_SCALE};
use super::params::BoostedTreesParams;
use crate::preprocessing::{Preprocessor, Scaling};
use crate::training::{
    Calibrated, FitResult, HeldOutLogits, Scorer, TrainingSet, ValidatedData,
    create_timeout_warning, fit_link,
};
use crate::{Control, Result};

/// Trains the trees, and fits the link on the held-out scores of their folds.
pub(crate) fn fit(
    params: &BoostedTreesParams,
    data: &ValidatedData<'_>,
    control: &Control,
) -> Result<FitResult<Calibrated<BoostedTreesModel>>> {
    let common = &params.common;
    let scaling = common.scaling.unwrap_or(Scaling::Standard);
    let preprocessor = Preprocessor::fit_with(data.features(), scaling, false, control)?;
    let matrix = preprocessor.transform_with(data.features(), control)?;
    // Target encoding needs the inner folds even if no row is tested.
    let needs_held_out = common.needs_held_out() || params.early_stopping;
    let folds = data.create_folds(common, control)?.retain_test_rows(|_| needs_held_out);
    let training_set = TrainingSet::new(matrix, data, folds).limit_folds();

    control.set_stage("training");
    let TreesFit { model, held_out, round_count, .. } =
        fit_trees(params, &preprocessor, &training_set, control)?;
    let warnings = Vec::from_iter(control.is_timed_out().then(create_timeout_warning));
    let mut best_params = Map::new();
    best_params.insert("n_estimators".into(), round_count.into());
    best_params.insert("early_stopping".into(), false.into());

    let first_class = training_set.class_count - model.output_count();
    let scores = &held_out.logits.slice(s![.., first_class..]) / SCORE_SCALE;
    let fold_scores =
        (!scores.is_empty()).then(|| HeldOutLogits::new(held_out.row_indices, scores));
    let (predictor, held_out) =
        fit_link(model, &training_set, Vec::from_iter(fold_scores), common.calibrate, control)?;
    Ok(FitResult {
        preprocessor,
        predictor,
        held_out,
        best_params,
        warnings,
        sampled_row_count: None,
    })
}
