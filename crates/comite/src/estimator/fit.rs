//! The steps of a fit that are the same for every learner.

use std::collections::BTreeMap;

use super::learner::Learner;
use super::model::{Model, Predictor, Summary, ThresholdMetrics};
use crate::calibration::{BinaryPrediction, Threshold};
use crate::learners::committee;
use crate::training::{FitResult, Training, ValidatedData, ValidationTargets, fit_calibrated};
use crate::{Control, Error, Result, Warning, WarningKind, parallel, simd};

impl Learner {
    /// Trains a model.
    pub fn fit(&self, training: &Training<'_>) -> Result<Model> {
        self.fit_with(training, &Control::default())
    }

    /// Trains a model, reporting to `control` and stopping when it is cancelled.
    pub fn fit_with(&self, training: &Training<'_>, control: &Control) -> Result<Model> {
        self.run_validated(control, |control| {
            let mut effective = self.resolve_unweighted_params(training, control)?;
            let data = ValidatedData::new(training, effective.common())?;
            let warning = data.restrict_calibration(effective.common_mut(), control)?;
            let (result, data_hash) = parallel::join(
                || effective.fit_predictor(&data, control),
                || training.compute_hash(),
            );
            let mut result = result?;
            result.warnings.extend(warning);
            let model =
                self.build_model(&ValidationTargets::new(training, &data), result, data_hash)?;
            model.check_overflow(data.features(), control)?;
            Ok(model)
        })
    }

    /// Validates the parameters, then runs `fit` under `time_limit` on `n_jobs` threads.
    pub(super) fn run_validated(
        &self,
        control: &Control,
        fit: impl FnOnce(&Control) -> Result<Model> + Send,
    ) -> Result<Model> {
        self.validate()?;
        simd::get_instruction_set()?;
        let control = control.with_time_limit(self.common().time_limit);
        parallel::with_threads(self.common().n_jobs, || fit(&control))
    }

    fn fit_predictor(
        &self,
        data: &ValidatedData<'_>,
        control: &Control,
    ) -> Result<FitResult<Predictor>> {
        Ok(match self {
            Self::Committee(params) | Self::KernelPerceptron(params) => {
                committee::fit(params, data, control)?.map_predictor(Predictor::Committee)
            }
            Self::Perceptron(params) => {
                fit_calibrated(params, data, control)?.map_predictor(Predictor::Perceptron)
            }
            Self::Mlp(params) => {
                fit_calibrated(params, data, control)?.map_predictor(Predictor::Mlp)
            }
            Self::AdaBoost(params) => {
                fit_calibrated(params, data, control)?.map_predictor(Predictor::AdaBoost)
            }
            Self::Svm(params) => {
                fit_calibrated(params, data, control)?.map_predictor(Predictor::Svm)
            }
        })
    }

    /// Selects the threshold and estimates the error.
    pub(super) fn build_model(
        &self,
        targets: &ValidationTargets<'_>,
        result: FitResult<Predictor>,
        data_hash: u64,
    ) -> Result<Model> {
        let FitResult { held_out, mut warnings, .. } = result;
        let (mut threshold, mut at_threshold) = (None, None);
        let rows = targets.list_binary_predictions(&held_out);
        let has_positives = rows.iter().any(|row| row.is_positive);
        let default_rule = self.common().get_scoring_threshold().filter(|_| has_positives);
        if let Some(rule) = self.common().threshold.or(default_rule) {
            let probability = select_threshold(rule, &rows, &mut warnings)?;
            threshold = Some(probability);
            at_threshold = (!rows.is_empty()).then(|| measure_threshold(&rows, probability));
        }
        let mut learner = self.clone();
        learner.common_mut().n_jobs = None;
        let summary = Summary {
            version: env!("CARGO_PKG_VERSION").into(),
            learner,
            best_params: result.best_params,
            row_count: result.sampled_row_count.unwrap_or(targets.row_count),
            data_hash: format!("{data_hash:016x}"),
            held_out_error: targets.estimate_error(&held_out, threshold),
            held_out_row_count: held_out.row_indices.len(),
            majority_error: targets.compute_majority_error(&held_out),
            at_threshold,
            warnings,
        };
        Ok(Model {
            schema: None,
            classes: targets.classes.clone(),
            present_classes: targets.present_classes.to_vec(),
            positive_class: targets.positive_class,
            threshold,
            preprocessor: result.preprocessor,
            predictor: result.predictor,
            summary,
            extras: BTreeMap::new(),
        })
    }
}

fn select_threshold(
    rule: Threshold,
    rows: &[BinaryPrediction],
    warnings: &mut Vec<Warning>,
) -> Result<f64> {
    let selected = rule.select(rows.to_vec()).ok_or_else(|| {
        Error::data(format!(
            "the threshold {rule} needs held-out positive rows, and there are none"
        ))
    })?;
    if !selected.meets_target {
        let message = format!("no threshold reaches {rule} on held-out rows; the nearest is used");
        warnings.push(Warning::new(WarningKind::Parameter, message));
    }
    if let Some([low, high]) = selected.wide_interval.filter(|_| selected.meets_target) {
        let message = format!(
            "too few held-out rows support the threshold for {rule}: on new rows its 95% interval \
             is {low:.2} to {high:.2}"
        );
        warnings.push(Warning::new(WarningKind::Data, message));
    }
    Ok(selected.probability)
}

fn measure_threshold(rows: &[BinaryPrediction], threshold: f64) -> ThresholdMetrics {
    let sum_weights = |predicate: &dyn Fn(&BinaryPrediction) -> bool| {
        rows.iter().filter(|row| predicate(row)).fold(0.0, |sum, row| sum + row.weight)
    };
    let true_positives = sum_weights(&|row| row.probability >= threshold && row.is_positive);
    let divide_by = |total: f64| (total > 0.0).then(|| true_positives / total);
    ThresholdMetrics {
        recall: divide_by(sum_weights(&|row| row.is_positive)),
        precision: divide_by(sum_weights(&|row| row.probability >= threshold)),
    }
}
