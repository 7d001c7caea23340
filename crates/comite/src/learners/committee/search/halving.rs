//! Successive halving with local search.
//!
//! A coarse grid is evaluated on a small sample and refined around its optimum. Only the best
//! points and their neighbors advance to larger samples, since the best γ increases with the row
//! count. The best trials of the last round are blended.

use super::config::{CostPolicy, SEARCH};
use super::evaluator::{TrialEvaluator, find_max_squared_norm};
use super::sampling::{compute_sample_order, compute_sample_sizes, take_sample};
use super::scorer::Trial;
use super::space::{GridPoint, SearchSpace};
use crate::kernel::{KernelKind, compute_scale_gamma};
use crate::learners::committee::params::{CommitteeParams, Hyperparameters};
use crate::training::TrainingSet;
use crate::{Control, Result};

/// The hyperparameter search of one fit.
#[derive(Debug, Clone, Copy)]
pub(crate) struct HyperparameterSearch<'a> {
    pub params: &'a CommitteeParams,
    pub class_count: usize,
    pub positive_class: u32,
}

/// The selected hyperparameters, one entry per component of the blend.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct SearchResult {
    pub hyperparameters: Vec<Hyperparameters>,
    /// The selection bias: how much the held-out error underestimates the test error.
    pub optimism: f64,
    /// Whether the time limit ended the search.
    pub timed_out: bool,
}

impl HyperparameterSearch<'_> {
    /// Whether any hyperparameter is unspecified.
    pub fn is_needed(&self) -> bool {
        !(0..self.params.count_components())
            .all(|index| SearchSpace::new(self.params, index, 1.0).is_fully_specified())
    }

    /// Searches on `subsets`: all rows, or a few partitions. `scale_gamma` is the value of
    /// γ = "scale" on all rows.
    pub fn find_hyperparameters(
        &self,
        subsets: &[&TrainingSet],
        scale_gamma: f64,
        allow_linear: bool,
        control: &Control,
    ) -> Result<SearchResult> {
        let component_count = self.params.count_components();
        let mut result = SearchResult::default();
        for index in 0..component_count {
            let space = SearchSpace::new(self.params, index, scale_gamma);
            if space.is_fully_specified() || subsets.is_empty() {
                result.hyperparameters.push(space.resolve_point(space.get_default_point()));
                continue;
            }
            let is_wide = subsets[0].matrix.column_count() > subsets[0].row_count();
            let space = space
                .with_base_gamma(compute_scale_gamma(&subsets[0].matrix))
                .with_linear(allow_linear && is_wide);
            let subtask = control.create_subtask(1.0 / component_count as f64);
            let component = self.run_halving(subsets, &space, &subtask)?;
            result.hyperparameters.extend(component.hyperparameters);
            result.optimism += component.optimism / component_count as f64;
            result.timed_out |= component.timed_out;
        }
        Ok(result)
    }

    fn run_halving(
        &self,
        subsets: &[&TrainingSet],
        space: &SearchSpace<'_>,
        control: &Control,
    ) -> Result<SearchResult> {
        let orders: Vec<_> =
            subsets.iter().map(|set| compute_sample_order(&set.labels, self.params)).collect();
        let row_count = orders.iter().map(Vec::len).max().unwrap_or(0);
        let sizes = compute_sample_sizes(row_count, self.class_count);
        let policy = self.select_cost_policy(row_count, subsets[0].matrix.values_per_row());
        let mut result = SearchResult {
            hyperparameters: vec![space.resolve_point(space.get_default_point())],
            ..SearchResult::default()
        };
        let mut promoted = Vec::new();
        for &size in &sizes {
            let samples: Vec<TrainingSet> = std::iter::zip(subsets, &orders)
                .map(|(subset, order)| subset.select_rows(&take_sample(order, size)).limit_folds())
                .collect();
            let Self { params, class_count, positive_class } = *self;
            let Some(mut evaluator) = control.run_optional(|control| {
                TrialEvaluator::new(&samples, class_count, params, positive_class, control)
            })?
            else {
                result.timed_out = true;
                break;
            };
            evaluator.max_squared_norm = find_max_squared_norm(subsets.iter().copied());
            evaluator.cost_weight = policy.cost_weight;
            if !evaluator.has_pairs() {
                continue;
            }
            let subtask = control.create_subtask(size as f64 / sizes.iter().sum::<usize>() as f64);
            run_round(&mut evaluator, space, &promoted, &subtask)?;
            let TrialEvaluator { scorer, trials, .. } = &evaluator;
            result.timed_out = control.is_timed_out();
            if trials.is_empty() || (result.timed_out && !promoted.is_empty()) {
                break;
            }
            let blend = scorer.select_blend(trials, policy, None);
            result.hyperparameters = blend.iter().map(|trial| trial.hyperparameters).collect();
            // Rows outside the sample contribute no selection bias.
            result.optimism =
                scorer.estimate_optimism(trials, &blend, policy) * size as f64 / row_count as f64;
            promoted = select_promoted_points(trials, &blend);
        }
        Ok(result)
    }

    fn select_cost_policy(&self, row_count: usize, values_per_row: usize) -> CostPolicy {
        let cost = (row_count * values_per_row.max(SEARCH.min_values_per_row) * row_count) as u64;
        let policies = SEARCH.cost_policies.into_iter();
        let (_, policy) =
            policies.rev().find(|&(min_cost, _)| cost >= min_cost).unwrap_or_default();
        let params = self.params;
        let disables_blending = params.count_components() > 1
            || params.n_members == 1
            || params.kernel.get(0) == Some(KernelKind::Linear);
        if disables_blending { CostPolicy { max_component_count: 1, ..policy } } else { policy }
    }
}

/// Evaluates the `promoted` points, or the grid if there are none, then runs local search.
fn run_round(
    evaluator: &mut TrialEvaluator<'_>,
    space: &SearchSpace<'_>,
    promoted: &[GridPoint],
    control: &Control,
) -> Result<()> {
    let start = promoted.first().copied().unwrap_or(space.get_default_point());
    evaluator.retain_hard_pairs(space, start, &control.create_subtask(0.0))?;
    let points = if promoted.is_empty() { space.list_coarse_grid() } else { promoted.to_vec() };
    evaluator.evaluate_points(space, points, &control.create_subtask(0.4))?;
    let mut remaining_fraction = 0.6;
    for _ in 0..SEARCH.max_local_steps {
        let Some(&Trial { point, loss, converged, .. }) = evaluator.trials.first() else { break };
        // An optimum on the grid's boundary may be far from the best γ, so the step is doubled.
        let same_kind = evaluator.trials.iter().filter(|trial| trial.point.kind == point.kind);
        let mut gammas = same_kind.map(|trial| trial.point.log2_gamma);
        let is_on_boundary = gammas.clone().all(|other| other <= point.log2_gamma)
            || gammas.all(|other| other >= point.log2_gamma);
        let neighbors = point
            .iter_neighbors(if promoted.is_empty() && is_on_boundary { 2 } else { 1 })
            .filter(|neighbor| converged || neighbor.softness >= point.softness);
        remaining_fraction /= 2.0;
        evaluator.evaluate_points(space, neighbors, &control.create_subtask(remaining_fraction))?;
        if loss - evaluator.trials[0].loss <= SEARCH.min_local_gain * loss.abs() {
            break;
        }
    }
    let best = evaluator.trials.first().map(|best| best.point);
    let neighbors = best.into_iter().flat_map(GridPoint::iter_margin_neighbors);
    evaluator.evaluate_points(space, neighbors, &control.create_subtask(remaining_fraction))
}

/// The first points of `blend`, and the best point of every other competitive kernel kind.
fn select_promoted_points(trials: &[Trial], blend: &[&Trial]) -> Vec<GridPoint> {
    let mut promoted: Vec<GridPoint> =
        blend.iter().take(SEARCH.max_promoted_from_blend).map(|trial| trial.point).collect();
    let best_loss = trials.first().map_or(0.0, |trial| trial.loss);
    let max_loss = best_loss + SEARCH.promotion_tolerance * best_loss.abs();
    for trial in trials.iter().filter(|trial| trial.loss <= max_loss) {
        if promoted.iter().all(|point| point.kind != trial.point.kind) {
            promoted.push(trial.point);
        }
    }
    promoted
}
