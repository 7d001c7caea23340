//! Selects the feature scaling by validation on a sample.

use super::config::{CostPolicy, SEARCH};
use super::evaluator::TrialEvaluator;
use super::halving::HyperparameterSearch;
use super::sampling::{compute_first_sample_size, compute_sample_order, take_sample};
use super::scorer::Trial;
use super::space::SearchSpace;
use crate::data::Values;
use crate::kernel::{Gamma, KernelKind, compute_scale_gamma};
use crate::learners::committee::params::CommitteeParams;
use crate::linalg::Matrix;
use crate::preprocessing::{Preprocessor, Scaling};
use crate::split::Folds;
use crate::training::{TrainingSet, ValidatedData};
use crate::{Control, Features, Result, parallel};

/// The scalings that `params` allows, the default first.
pub(crate) fn list_candidate_scalings(params: &CommitteeParams) -> Vec<Scaling> {
    match params.common.scaling {
        Some(scaling) => vec![scaling],
        // A numeric γ refers to distances in the input's units.
        None if !params.gamma.all(|gamma| gamma == Gamma::Scale) => vec![Scaling::None],
        // A linear model must remain a hyperplane in the input's units.
        None if params.kernel.0.contains(&KernelKind::Linear) => {
            vec![Scaling::Standard, Scaling::Range]
        }
        None => vec![Scaling::Standard, Scaling::Range, Scaling::Asinh],
    }
}

impl HyperparameterSearch<'_> {
    /// Returns the best scaling and the optimism that its selection adds to the held-out error.
    pub(crate) fn select_scaling(
        &self,
        data: &ValidatedData<'_>,
        folds: &Folds,
        control: &Control,
    ) -> Result<(Scaling, f64)> {
        let scalings = list_candidate_scalings(self.params);
        let default = (scalings[0], 0.0);
        if scalings.len() == 1 || folds.is_empty() || has_only_categories(data.features()) {
            return Ok(default);
        }
        let compare = |control: &Control| self.compare_scalings(scalings, data, folds, control);
        Ok(control.run_optional(compare)?.unwrap_or(default))
    }

    fn compare_scalings(
        &self,
        mut scalings: Vec<Scaling>,
        data: &ValidatedData<'_>,
        folds: &Folds,
        control: &Control,
    ) -> Result<(Scaling, f64)> {
        let size = compute_first_sample_size(data.row_count(), self.class_count);
        let sample = take_sample(&compute_sample_order(&data.labels, self.params), size);
        let sampled =
            (sample.len() < data.row_count()).then(|| data.features().gather_rows(&sample));
        let features = sampled.as_ref().map_or(data.features(), |sampled| sampled.view());
        if self.params.kernel.all(KernelKind::is_radial) && is_unscaled_candidate(features, control)
        {
            scalings.push(Scaling::None);
        }
        let training_set = TrainingSet::new(Matrix::new(0, 0), data, folds.clone());
        let samples = parallel::try_map(&scalings, |&scaling| {
            Ok([training_set
                .select_with_matrix(&sample, fit_transform(features, scaling, control)?)])
        })?;
        let evaluators = self.evaluate_scalings(&samples, control)?;

        let mut best = find_best_index(&evaluators);
        // The sample may have missed an outlier, which `Scaling::None` does not clip.
        if scalings[best] == Scaling::None
            && sampled.is_some()
            && !is_unscaled_candidate(data.features(), control)
        {
            best = find_best_index(&evaluators[..best]);
        }
        let optimism = estimate_optimism(&evaluators, best);
        Ok((scalings[best], optimism * sample.len() as f64 / data.row_count() as f64))
    }

    /// Evaluates a few points under each scaling, on the same rows and pairs.
    fn evaluate_scalings<'a>(
        &self,
        samples: &'a [[TrainingSet; 1]],
        control: &Control,
    ) -> Result<Vec<TrialEvaluator<'a>>> {
        let mut evaluators = parallel::try_map(samples, |subsets| {
            Ok((
                TrialEvaluator::new(
                    subsets,
                    self.class_count,
                    self.params,
                    self.positive_class,
                    control,
                )?,
                SearchSpace::new(self.params, 0, compute_scale_gamma(&subsets[0].matrix)),
            ))
        })?;
        let (first, space) = &mut evaluators[0];
        let hard_pairs = first.retain_hard_pairs(
            space,
            space.get_default_point(),
            &control.create_subtask(0.0),
        )?;
        evaluators[1..].iter_mut().for_each(|(evaluator, _)| evaluator.retain_pairs(&hard_pairs));
        let subtask = control.create_subtask(1.0 / samples.len() as f64);
        parallel::try_map(evaluators, |(mut evaluator, space)| {
            if evaluator.has_pairs() {
                evaluator.evaluate_points(&space, space.list_scaling_points(), &subtask)?;
            }
            Ok(evaluator)
        })
    }
}

fn find_best_index(evaluators: &[TrialEvaluator<'_>]) -> usize {
    let compute_penalized_loss = |index: usize| {
        let loss = evaluators[index].trials.first().map_or(f64::INFINITY, |best| best.loss);
        loss + if index == 0 { 0.0 } else { SEARCH.min_scaling_gain * loss.abs() }
    };
    (0..evaluators.len())
        .min_by(|&a, &b| compute_penalized_loss(a).total_cmp(&compute_penalized_loss(b)))
        .unwrap_or(0)
}

/// The selection bias due to choosing `evaluators[best]`.
fn estimate_optimism(evaluators: &[TrialEvaluator<'_>], best: usize) -> f64 {
    let TrialEvaluator { scorer, trials, .. } = &evaluators[best];
    if trials.is_empty() {
        return 0.0;
    }
    let all_trials: Vec<Trial> =
        evaluators.iter().flat_map(|evaluator| evaluator.trials.clone()).collect();
    let policy = CostPolicy { max_component_count: 1, ..CostPolicy::default() };
    scorer.compute_nested_error(&all_trials, policy) - scorer.compute_nested_error(trials, policy)
}

fn has_only_categories(features: Features<'_>) -> bool {
    let Features::Table(table) = features else { return false };
    table.columns().iter().all(|column| matches!(column.values, Values::Categories(_)))
}

/// Whether the columns may share a unit: there are many, and no row has an outlying norm.
fn is_unscaled_candidate(features: Features<'_>, control: &Control) -> bool {
    let is_wide = features.column_count() >= SEARCH.min_unscaled_column_count;
    let Some(matrix) =
        is_wide.then(|| fit_transform(features, Scaling::None, control).ok()).flatten()
    else {
        return false;
    };
    let mut norms: Vec<f32> = (0..matrix.row_count()).map(|row| matrix.squared_norm(row)).collect();
    norms.sort_by(f32::total_cmp);
    let last = norms.len() - 1;
    norms[last] <= SEARCH.outlier_norm_ratio * norms[last * SEARCH.inlier_norm_percentile / 100]
}

fn fit_transform(features: Features<'_>, scaling: Scaling, control: &Control) -> Result<Matrix> {
    Preprocessor::fit_with(features, scaling, true, control)?.transform_with(features, control)
}
