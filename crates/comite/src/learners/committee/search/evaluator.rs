//! Trains candidate hyperparameters and scores them on held-out rows.

use super::config::SEARCH;
use super::coupling::{MulticlassRows, OddsSums, PairLogits};
use super::scorer::{Trial, TrialLogits, ValidationScorer};
use super::space::{GridPoint, SearchSpace};
use crate::calibration::{Sigmoid, fit_pair_sigmoids};
use crate::kernel::{Kernel, check_kernel_overflow};
use crate::learners::committee::pair::{
    build_fold_ensembles, collect_held_out_scores, iter_held_out,
};
use crate::learners::committee::params::{Combine, CommitteeParams, Hyperparameters};
use crate::metrics::Metric;
use crate::multiclass::group_rows_by_class;
use crate::solvers::kernel_perceptron::{BinaryProblem, RunConfig};
use crate::training::{ClassPair, TrainingSet, iter_class_pairs};
use crate::{Control, Result, parallel, random};

/// The maximum number of cached dot products over all pairs (32 MB).
const MAX_CACHED_PRODUCTS: usize = 8 << 20;

/// The number of pairs whose logits on all held-out rows are in memory at once.
const PAIRS_PER_BATCH: usize = 256;

/// A point that has not been evaluated yet.
struct Candidate {
    point: GridPoint,
    hyperparameters: Hyperparameters,
}

/// The result of one candidate on one pair of classes.
struct PairResult {
    /// The calibrated logit of each held-out row.
    logits: Vec<f32>,
    /// Only for a multiclass metric.
    all_row_logits: Option<PairLogits>,
    converged: bool,
    /// The mean number of updates per row and member.
    updates_per_row: f64,
}

/// The result of one candidate on some pairs.
#[derive(Clone)]
struct CandidateResult {
    pair_logits: Vec<f32>,
    odds_sums: Option<OddsSums>,
    converged: bool,
    /// The sum over the pairs.
    updates_per_row: f64,
}

/// The one-vs-one problems on which candidates are evaluated, and the completed trials.
pub(super) struct TrialEvaluator<'a> {
    /// The user's parameters with `combine=mean`, whose scores have fewer ties than votes.
    params: CommitteeParams,
    problems: Vec<BinaryProblem<'a>>,
    class_count: usize,
    /// Present for a metric other than the log loss, with more than two classes.
    multiclass_rows: Option<MulticlassRows<'a>>,
    /// The pairs that are not retained. A multiclass metric needs them too, so they are trained once,
    /// at `easy_point`, and added to `base_sums`.
    easy_problems: Vec<BinaryProblem<'a>>,
    easy_point: Option<GridPoint>,
    base_sums: Option<OddsSums>,
    /// The maximum squared norm of a row that the selected kernel will be trained on.
    pub max_squared_norm: f32,
    /// The relative loss penalty per e-fold increase in the update count.
    pub cost_weight: f64,
    pub scorer: ValidationScorer,
    /// Sorted by increasing loss.
    pub trials: Vec<Trial>,
}

impl<'a> TrialEvaluator<'a> {
    /// Creates a problem for every pair of classes in each subset.
    pub fn new(
        subsets: &'a [TrainingSet],
        class_count: usize,
        params: &CommitteeParams,
        positive_class: u32,
        control: &Control,
    ) -> Result<Self> {
        let mut problems = Vec::new();
        for subset in subsets {
            let mut by_class = group_rows_by_class(&subset.labels, class_count);
            by_class.retain(|row_indices| !row_indices.is_empty());
            for ClassPair { rows: [first, second], .. } in iter_class_pairs(&by_class) {
                control.check_cancelled()?;
                let seed = random::derive_seed(params.common.random_state, problems.len() as u64);
                problems.push(BinaryProblem::new(subset, first, second, seed));
            }
        }
        // Validation on one class alone would favor a model that ignores the other.
        let has_held_out_rows = |problem: &BinaryProblem<'_>, sign: f32| {
            iter_held_out(problem).any(|(index, _)| problem.signs[index] == sign)
        };
        problems
            .retain(|problem| has_held_out_rows(problem, 1.0) && has_held_out_rows(problem, -1.0));
        let metric = params.common.scoring.filter(|&metric| metric != Metric::LogLoss);
        let multiclass_rows = (metric.is_some() && class_count > 2)
            .then(|| MulticlassRows::new(subsets, class_count));
        control.check_cancelled()?;
        let scorer = ValidationScorer::new(
            &problems,
            metric,
            positive_class,
            subsets,
            multiclass_rows.as_ref(),
        );
        Ok(Self {
            params: CommitteeParams { combine: Combine::Mean, ..params.clone() },
            problems,
            class_count,
            base_sums: multiclass_rows.as_ref().map(MulticlassRows::create_sums),
            multiclass_rows,
            easy_problems: Vec::new(),
            easy_point: None,
            max_squared_norm: find_max_squared_norm(subsets),
            cost_weight: 0.0,
            scorer,
            trials: Vec::new(),
        })
    }

    /// Whether any pair has held-out rows of both classes.
    pub fn has_pairs(&self) -> bool {
        !self.problems.is_empty()
    }

    /// Retains the pairs with the highest loss at `point`, and returns their indices. Must be
    /// called before any other evaluation.
    pub fn retain_hard_pairs(
        &mut self,
        space: &SearchSpace<'_>,
        point: GridPoint,
        control: &Control,
    ) -> Result<Vec<usize>> {
        let scaled_root = SEARCH.hard_pair_factor * (self.problems.len() as f64).sqrt();
        let max_pair_count = scaled_root as usize + SEARCH.hard_pair_offset;
        let mut hardest: Vec<usize> = (0..self.problems.len()).collect();
        if self.problems.len() > max_pair_count {
            self.evaluate_points(space, [point], control)?;
        }
        if let Some(trial) = self.trials.pop() {
            let losses = self.scorer.compute_pair_losses(&trial);
            hardest.sort_by(|&a, &b| losses[b].total_cmp(&losses[a]));
            hardest.truncate(max_pair_count);
            self.easy_point = Some(point);
            self.retain_pairs(&hardest);
        }
        Ok(hardest)
    }

    pub fn retain_pairs(&mut self, pair_indices: &[usize]) {
        let mut problems: Vec<_> = self.problems.drain(..).map(Some).collect();
        self.problems = pair_indices.iter().filter_map(|&index| problems[index].take()).collect();
        if self.multiclass_rows.is_some() {
            self.easy_problems = problems.into_iter().flatten().collect();
        }
        self.scorer.set_problems(&self.problems);
    }

    /// Evaluates the points that have no trial yet. A point that overflows, or that the time limit
    /// interrupts, gets no trial.
    pub fn evaluate_points(
        &mut self,
        space: &SearchSpace<'_>,
        points: impl IntoIterator<Item = GridPoint>,
        control: &Control,
    ) -> Result<()> {
        // Candidates with the same kernel are grouped to share its evaluations.
        let mut groups: Vec<Vec<Candidate>> = Vec::new();
        for point in points {
            let hyperparameters = space.resolve_point(point);
            let is_duplicate = self
                .trials
                .iter()
                .map(|trial| trial.hyperparameters)
                .chain(groups.iter().flatten().map(|candidate| candidate.hyperparameters))
                .any(|other| other == hyperparameters);
            let candidate = Candidate { point, hyperparameters };
            match groups
                .iter_mut()
                .find(|group| group[0].hyperparameters.kernel == hyperparameters.kernel)
            {
                _ if is_duplicate || self.would_overflow(hyperparameters.kernel) => {}
                Some(group) => group.push(candidate),
                None => groups.push(vec![candidate]),
            }
        }
        let product_count: usize =
            self.problems.iter().map(|problem| problem.row_count().pow(2)).sum();
        if groups.len() > 1 && product_count <= MAX_CACHED_PRODUCTS {
            control.run_optional(|control| {
                parallel::try_map(&mut self.problems, |problem| problem.cache_products(control))
            })?;
        }
        if !groups.is_empty() && !self.easy_problems.is_empty() {
            control
                .create_subtask(0.0)
                .run_optional(|control| self.add_easy_pairs(space, control))?;
        }
        let subtask =
            control.create_subtask(1.0 / (groups.len() * self.problems.len()).max(1) as f64);
        let trials = parallel::try_map(&groups, |group| {
            subtask.run_optional(|control| self.evaluate_group(group, control))
        })?;
        if groups.is_empty() {
            control.advance(1.0);
        }
        self.trials.extend(trials.into_iter().flatten().flatten());
        self.trials.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        Ok(())
    }

    fn would_overflow(&self, kernel: Kernel) -> bool {
        check_kernel_overflow([kernel.compute_diagonal(self.max_squared_norm)]).is_err()
    }

    fn add_easy_pairs(&mut self, space: &SearchSpace<'_>, control: &Control) -> Result<()> {
        let point = self.easy_point.unwrap_or(space.get_default_point());
        let candidate = Candidate { point, hyperparameters: space.resolve_point(point) };
        if !self.would_overflow(candidate.hyperparameters.kernel) {
            let mut results = self.evaluate_on_pairs(&self.easy_problems, &[candidate], control)?;
            self.base_sums = results.swap_remove(0).odds_sums;
        }
        self.easy_problems.clear();
        Ok(())
    }

    fn evaluate_group(&self, group: &[Candidate], control: &Control) -> Result<Vec<Trial>> {
        let results = self.evaluate_on_pairs(&self.problems, group, control)?;
        let create_trial = |(result, candidate): (CandidateResult, &Candidate)| {
            let CandidateResult { pair_logits, odds_sums, converged, updates_per_row } = result;
            let cost_factor = if converged { 1.0 } else { SEARCH.unconverged_cost_factor };
            let mean_updates = updates_per_row / self.problems.len() as f64;
            let cost_penalty = self.cost_weight * (mean_updates * cost_factor).ln_1p();
            let classes = odds_sums.map(|sums| sums.compute_class_logits()).unwrap_or_default();
            let is_finite = pair_logits.iter().chain(&classes).all(|logit| logit.is_finite());
            let logits = TrialLogits { pairs: pair_logits, classes };
            let Candidate { point, hyperparameters } = *candidate;
            is_finite.then(|| {
                self.scorer.create_trial(point, hyperparameters, logits, converged, cost_penalty)
            })
        };
        Ok(results.into_iter().zip(group).filter_map(create_trial).collect())
    }

    /// One result per candidate, merged over `problems`.
    fn evaluate_on_pairs(
        &self,
        problems: &[BinaryProblem<'_>],
        group: &[Candidate],
        control: &Control,
    ) -> Result<Vec<CandidateResult>> {
        let empty = CandidateResult {
            pair_logits: Vec::new(),
            odds_sums: self.base_sums.clone(),
            converged: true,
            updates_per_row: 0.0,
        };
        let mut results = vec![empty; group.len()];
        for (start, batch) in (0..).step_by(PAIRS_PER_BATCH).zip(problems.chunks(PAIRS_PER_BATCH)) {
            let by_pair = parallel::try_map((start..).zip(batch), |(index, problem)| {
                self.evaluate_on_pair(problem, index, group, control)
            })?;
            for pair_results in by_pair {
                results
                    .iter_mut()
                    .zip(pair_results)
                    .for_each(|(result, pair)| result.add_pair(pair));
            }
        }
        // A solver that reached the deadline has returned an unfinished member.
        control.check_cancelled().map(|()| results)
    }

    /// One result per candidate.
    fn evaluate_on_pair(
        &self,
        problem: &BinaryProblem<'_>,
        index: u64,
        group: &[Candidate],
        control: &Control,
    ) -> Result<Vec<PairResult>> {
        control.check_cancelled()?;
        let seed = random::derive_seed(!self.params.common.random_state, index);
        let max_epochs = self.params.max_epochs.min(SEARCH.max_trial_epochs);
        let Hyperparameters { kernel, margin, .. } = group[0].hyperparameters;
        let per_fold = if margin > 0.0 { 1 } else { SEARCH.zero_margin_members_per_fold };
        let per_fold = per_fold.min(self.params.n_members);
        let create_runs = |&Candidate { hyperparameters, .. }: &Candidate| {
            (0..problem.folds.len()).flat_map(move |fold| {
                hyperparameters.create_runs(per_fold, Some(fold), max_epochs, seed)
            })
        };
        let runs: Vec<RunConfig> = group.iter().flat_map(create_runs).collect();
        let mut members = problem.solve(&kernel, &runs, control)?;
        Ok(parallel::map(members.chunks_mut(per_fold * problem.folds.len()), |members| {
            let converged = members.iter().all(|member| member.converged);
            let update_count: usize = members.iter().map(|member| member.update_count).sum();
            let updates_per_row =
                update_count as f64 / (members.len() * problem.row_count()) as f64;
            let ensembles = build_fold_ensembles(problem, members, &self.params);
            let scores = collect_held_out_scores(problem, &ensembles);
            let sigmoid = Sigmoid::fit(&scores);
            let logits = scores.iter().map(|row| sigmoid.logit(row.score.into()) as f32).collect();
            let all_row_logits = self.multiclass_rows.as_ref().map(|rows| {
                let sigmoid = fit_pair_sigmoids(Some(&[&scores]), 1, self.class_count)[0];
                rows.predict_pair(problem, kernel, &ensembles, sigmoid)
            });
            PairResult { logits, all_row_logits, converged, updates_per_row }
        }))
    }
}

impl CandidateResult {
    fn add_pair(&mut self, pair: PairResult) {
        self.pair_logits.extend(pair.logits);
        self.converged &= pair.converged;
        self.updates_per_row += pair.updates_per_row;
        if let (Some(sums), Some(logits)) = (&mut self.odds_sums, &pair.all_row_logits) {
            sums.add_pair(logits);
        }
    }
}

pub(super) fn find_max_squared_norm<'a>(subsets: impl IntoIterator<Item = &'a TrainingSet>) -> f32 {
    let iter_norms = |subset: &'a TrainingSet| {
        (0..subset.row_count()).map(|row| subset.matrix.squared_norm(row))
    };
    subsets.into_iter().flat_map(iter_norms).fold(0.0, f32::max)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::linalg::Matrix;
    use crate::split::{Folds, Holdout};

    /// Two of the classes are indistinguishable, so about half of their rows are misclassified.
    /// Pooled over the pairs, that error would be divided by the class count minus 1.
    #[test]
    fn test_trial_loss_is_the_multiclass_metric() {
        for class_count in [4, 8] {
            let mut generator = random::create_generator(0);
            let labels: Vec<u32> = (0..40 * class_count).map(|row| row % class_count).collect();
            let values = ndarray::Array2::from_shape_fn((labels.len(), 8), |(row, column)| {
                f32::from(labels[row].max(1) as usize == column) + 0.1 * generator.random::<f32>()
            });
            let mut matrix = Matrix::new(8, 0);
            matrix.push_dense_rows(values.as_slice().unwrap());
            let folds = Folds::new(values.view().into(), &labels, &Holdout::Random, 5, 0);
            let unsplit = TrainingSet::from_labels(matrix, labels, class_count as usize);
            let (subsets, control) = ([TrainingSet { folds, ..unsplit }], Control::default());
            let mut params = CommitteeParams::default();
            params.common.scoring = Some(Metric::BalancedAccuracy);
            let space = SearchSpace::new(&params, 0, 1.0);
            let point = space.get_default_point();
            let mut evaluator =
                TrialEvaluator::new(&subsets, class_count as usize, &params, 1, &control).unwrap();
            evaluator.retain_hard_pairs(&space, point, &control).unwrap();
            evaluator.evaluate_points(&space, [point], &control).unwrap();
            let relative_loss = evaluator.trials[0].loss * f64::from(class_count);
            assert!((0.7..1.5).contains(&relative_loss), "{class_count} classes: {relative_loss}");
        }
    }
}
