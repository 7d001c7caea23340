//! AdaBoost by SAMME (Zhu, Zou, Rosset and Hastie, 2009).
//!
//! With K classes, an estimator of weighted error e gets the weight
//! learning_rate × (ln((1 − e) / e) + ln(K − 1)), and the weights of the rows that it misclassifies
//! are multiplied by the exponential of that.
//!
//! Boosting soon cancels uneven initial weights. But a class's votes estimate its log probability,
//! so a class weight is applied by adding its logarithm to the votes.

mod model;
mod params;
mod resampled;
mod stump;
mod weak_learner;

pub use model::{AdaBoostModel, Estimators};
pub use params::{AdaBoostParams, Base};
pub use stump::Stump;

use serde_json::{Map, Value};

use crate::kernel::Gamma;
use crate::preprocessing::Preprocessor;
use crate::training::CommonParams;
use crate::training::TrainingSet;
use crate::training::{TrainedScorer, Trainer};
use crate::{Control, Result, Warning, WarningKind, random};
use resampled::{KernelPerceptronLearner, PerceptronLearner};
use stump::StumpLearner;
use weak_learner::WeakLearner;

/// The result of one boosting round.
struct Round<E> {
    estimator: E,
    is_misclassified: Vec<bool>,
    error: f64,
    beats_random: bool,
}

impl Trainer for AdaBoostParams {
    type Scorer = AdaBoostModel;

    fn common(&self) -> &CommonParams {
        &self.common
    }

    fn is_kernel_method(&self) -> bool {
        self.base == Base::KernelPerceptron
    }

    fn resolve_params(
        &self,
        _: &Preprocessor,
        data: &TrainingSet,
        best_params: &mut Map<String, Value>,
    ) -> Result<Self> {
        let gamma = match self.gamma {
            _ if self.base != Base::KernelPerceptron => return Ok(self.clone()),
            gamma => {
                gamma.resolve(data.matrix.column_count(), || data.matrix.compute_total_variance())
            }
        };
        best_params.insert("gamma".into(), gamma.into());
        Ok(Self { gamma: Gamma::Value(gamma), ..self.clone() })
    }

    fn train(
        &self,
        data: &TrainingSet,
        seed: u64,
        control: &Control,
    ) -> Result<TrainedScorer<AdaBoostModel>> {
        match self.base {
            Base::Stump => {
                let learner = StumpLearner::new(data, control)?;
                self.run_boosting(&learner, data, seed, control, Estimators::Stumps)
            }
            Base::Perceptron => {
                let learner = PerceptronLearner::new(self, data);
                self.run_boosting(&learner, data, seed, control, Estimators::Perceptrons)
            }
            Base::KernelPerceptron => {
                let learner = KernelPerceptronLearner::new(self, data);
                self.run_boosting(&learner, data, seed, control, |rounds| {
                    learner.merge_machines(&rounds.concat())
                })
            }
        }
    }
}

impl AdaBoostParams {
    fn run_boosting<W: WeakLearner>(
        &self,
        learner: &W,
        data: &TrainingSet,
        seed: u64,
        control: &Control,
        collect_estimators: impl FnOnce(Vec<W::Estimator>) -> Estimators,
    ) -> Result<TrainedScorer<AdaBoostModel>> {
        let mut row_weights: Vec<f64> =
            (0..data.row_count()).map(|row| data.get_sample_weight(row)).collect();
        let min_class_weight = data.class_weights.iter().copied().fold(f64::INFINITY, f64::min);
        let class_offsets: Vec<f64> =
            data.class_weights.iter().map(|weight| (weight / min_class_weight).ln()).collect();
        let (mut estimators, mut estimator_weights, mut estimator_errors) =
            (Vec::new(), Vec::new(), Vec::new());
        let mut warning = None;
        while estimators.len() < self.n_estimators {
            normalize_weights(&mut row_weights);
            let seed = random::derive_seed(seed, estimators.len() as u64);
            let fit = |control: &Control| fit_round(learner, data, &row_weights, seed, control);
            let Some(round) = control.run_step(estimators.is_empty(), fit)? else {
                let message =
                    format!("time_limit stopped boosting after {} rounds", estimators.len());
                warning = Some(Warning::new(WarningKind::TimeLimit, message));
                break;
            };
            let Round { estimator, is_misclassified, error, beats_random } = round;
            if !beats_random && !estimators.is_empty() {
                break;
            }
            estimators.push(estimator);
            estimator_errors.push(error);
            control.advance(1.0 / self.n_estimators as f64);
            if !beats_random || error == 0.0 {
                // A perfect estimator's weight would be infinite; outvoting all the others is
                // equivalent.
                let offset_sum = if beats_random { class_offsets.iter().sum() } else { 0.0 };
                estimator_weights.push(1.0 + offset_sum + estimator_weights.iter().sum::<f64>());
                let message = "the first base estimator is no better than random guessing, so boosting stopped after 1 round";
                warning = (!beats_random).then(|| Warning::new(WarningKind::Convergence, message));
                break;
            }
            let odds = (1.0 - error) / error * (data.class_count - 1) as f64;
            estimator_weights.push(self.learning_rate * odds.ln());
            // Decreasing the correct rows' weights is equivalent after normalization, and cannot
            // overflow.
            let factors = [odds.powf(-self.learning_rate), 1.0];
            row_weights.iter_mut().zip(is_misclassified).for_each(|(weight, is_misclassified)| {
                *weight *= factors[usize::from(is_misclassified)]
            });
        }
        control.advance(1.0 - estimators.len() as f64 / self.n_estimators as f64);
        let scorer = AdaBoostModel {
            class_count: data.class_count,
            estimators: collect_estimators(estimators),
            class_offsets,
            estimator_weights,
            estimator_errors,
        };
        Ok(TrainedScorer { scorer, warning })
    }
}

fn fit_round<W: WeakLearner>(
    learner: &W,
    data: &TrainingSet,
    row_weights: &[f64],
    seed: u64,
    control: &Control,
) -> Result<Round<W::Estimator>> {
    // The tolerance keeps a rounding error from counting as better than random.
    let random_error = 1.0 - 1.0 / data.class_count as f64 - 1e-12;
    let mut attempt = 0;
    loop {
        control.check_cancelled()?;
        let (estimator, predictions) = learner.fit_estimator(
            row_weights,
            random::derive_seed(seed, attempt),
            &control.create_subtask(0.0),
        )?;
        let is_misclassified: Vec<bool> =
            predictions.iter().zip(&data.labels).map(|(a, b)| a != b).collect();
        let error: f64 = row_weights
            .iter()
            .zip(&is_misclassified)
            .map(|(weight, &is_misclassified)| weight * f64::from(is_misclassified))
            .sum();
        attempt += 1;
        if error < random_error || attempt == W::MAX_ATTEMPTS || control.is_timed_out() {
            return Ok(Round {
                estimator,
                is_misclassified,
                error,
                beats_random: error < random_error,
            });
        }
    }
}

/// Scales the weights to sum to 1. The lower bound keeps every weight positive, and the odds
/// finite.
fn normalize_weights(row_weights: &mut [f64]) {
    let total: f64 = row_weights.iter().sum();
    row_weights.iter_mut().for_each(|weight| *weight = (*weight / total).max(f64::EPSILON));
}
