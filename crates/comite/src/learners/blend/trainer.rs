//! Trains the candidates of the blend, and skips those that are unlikely to lower the loss.

use super::candidates::{CandidateSet, are_columns_homogeneous};
use super::combine::Candidate;
use super::config::{BLEND, TreeBudget};
use super::model::ComponentModel;
use crate::kernel::KernelKind;
use crate::learners::boosted_trees::{BoostedTreesParams, SplitGain, TreesFit, fit_trees};
use crate::learners::committee::ComponentKind::{
    BoostedTrees, Committee, LinearCommittee, MetricCommittee,
};
use crate::learners::committee::{
    CommitteeFit, CommitteeParams, ComponentKind, HyperparameterSearch, RowLoader, fit_committee,
};
use crate::learners::metric::{MetricFit, fit_metric};
use crate::preprocessing::Preprocessor;
use crate::split::compute_stratified_order;
use crate::training::{TrainingSet, create_timeout_warning};
use crate::{Control, Result, parallel};

/// The fraction of the remaining time that a step gets if others follow it.
const STEP_TIME_FRACTION: f64 = 0.6;

/// What all candidates of one fit share.
#[derive(Clone, Copy)]
pub(super) struct BlendTrainer<'a> {
    pub params: &'a CommitteeParams,
    pub preprocessor: &'a Preprocessor,
    pub positive_class: u32,
}

/// Trained trees, and the splits of each fold's, from which the metric is learned.
pub(super) struct TrainedTrees {
    pub candidate: Candidate,
    pub fold_splits: Vec<Vec<SplitGain>>,
}

impl BlendTrainer<'_> {
    /// Trains the candidates of `set`, in the order of their kinds.
    pub fn train_candidates(
        &self,
        mut set: CandidateSet,
        training_set: TrainingSet,
        load_rows: Option<RowLoader<'_>>,
        control: &Control,
    ) -> Result<Vec<Candidate>> {
        if set.has_choices() && !training_set.matrix.compute_total_variance().is_normal() {
            set.retain_committee_only();
        }
        let has_homogeneous_columns =
            set.has_choices() && are_columns_homogeneous(self.preprocessor, &training_set);
        let is_reduced = set.is_blend() && !has_homogeneous_columns;
        let fit_plain = |training_set, control: &Control| {
            let fit =
                self.fit_committee(Committee, is_reduced, training_set, load_rows, control)?;
            Ok(Candidate::from_committee(fit, ComponentModel::Committee))
        };
        if !set.is_blend() {
            return Ok(vec![fit_plain(training_set, control)?]);
        }
        let limited_set = &training_set.clone().limit_folds();
        let needs_trees =
            |set: CandidateSet| set.includes(BoostedTrees) || set.includes(MetricCommittee);
        let create_step = |progress: f64| {
            control.create_subtask(progress).limit_time_to_fraction(STEP_TIME_FRACTION)
        };
        let train_plain = || {
            set.includes(Committee).then(|| fit_plain(training_set, &create_step(0.35))).transpose()
        };
        let train_trees = |set| {
            needs_trees(set).then(|| self.train_trees(limited_set, &create_step(0.2))).transpose()
        };
        // With few rows, one candidate has too little parallel work for all threads.
        let is_small = limited_set.row_count() < BLEND.min_large_row_count;
        let (plain, trees) = if is_small
            && !has_homogeneous_columns
            && control.get_remaining_seconds().is_none()
        {
            let (plain, trees) = parallel::join(train_plain, || train_trees(set));
            (plain?, trees?)
        } else {
            let plain = train_plain()?;
            let max_loss = BLEND.max_signal_loss_ratio * limited_set.compute_prior_loss();
            let is_sufficient = has_homogeneous_columns
                && plain.as_ref().is_some_and(|plain| plain.compute_loss(limited_set) < max_loss);
            if is_sufficient || (plain.is_some() && control.is_timed_out()) {
                set.retain_committee_only();
            }
            (plain, train_trees(set)?)
        };
        if let (Some(plain), Some(TrainedTrees { candidate: trees, .. })) = (&plain, &trees) {
            if is_small
                && set.includes(BoostedTrees)
                && plain.compute_loss(limited_set) < trees.compute_loss(limited_set)
            {
                set.exclude(MetricCommittee);
            }
            if plain.is_timed_out() || trees.is_timed_out() {
                [MetricCommittee, LinearCommittee].into_iter().for_each(|kind| set.exclude(kind));
            }
        }

        let mut candidates = Vec::from_iter(plain);
        if let Some(trees) = trees.as_ref().filter(|_| set.includes(MetricCommittee)) {
            let subtask = control.create_subtask(0.4);
            let metric = self.train_metric_committee(limited_set, &trees.fold_splits, &subtask)?;
            candidates.extend(metric);
        }
        if candidates.is_empty() && !set.requires(LinearCommittee) {
            candidates.push(fit_plain(limited_set.clone(), control)?);
        }
        candidates
            .extend(trees.filter(|_| set.includes(BoostedTrees)).map(|trees| trees.candidate));
        // If the plain committee's loss exceeds `max_loss`, the boundary is not a hyperplane.
        let losses: Vec<f64> =
            candidates.iter().map(|candidate| candidate.compute_loss(limited_set)).collect();
        let max_loss =
            BLEND.max_linear_loss_ratio * losses.iter().copied().fold(f64::INFINITY, f64::min);
        if control.is_timed_out() || (set.includes(Committee) && losses[0] > max_loss) {
            set.exclude(LinearCommittee);
        }
        if set.includes(LinearCommittee) {
            let subtask = control.create_subtask(0.05);
            let fit =
                self.fit_committee(LinearCommittee, true, limited_set.clone(), None, &subtask)?;
            let linear = Candidate::from_committee(fit, ComponentModel::LinearCommittee);
            if set.requires(LinearCommittee) || linear.compute_loss(limited_set) <= max_loss {
                candidates.push(linear);
            }
        }
        candidates.sort_by_key(|candidate| candidate.model.kind() as usize);
        Ok(candidates)
    }

    /// On many rows, trains all candidates on a sample, and keeps the useful ones. One nonlinear
    /// committee always stays, since it gains the most from further rows.
    pub fn select_by_pilot(
        &self,
        mut set: CandidateSet,
        training_set: &TrainingSet,
        control: &Control,
    ) -> Result<CandidateSet> {
        let min_rows_per_class = BLEND.pilot_sample_size / (4 * training_set.class_count);
        let seed = self.params.common.random_state;
        let mut rows = compute_stratified_order(&training_set.labels, min_rows_per_class, seed);
        rows.truncate(BLEND.pilot_sample_size);
        rows.sort_unstable();
        let sample = training_set.select_rows(&rows);
        let mut params = CommitteeParams {
            cell_size: Some(0),
            n_members: 3,
            min_distance: Some(0.0),
            ..self.params.clone()
        };
        params.common.threshold = None;
        let candidates = Self::with_params(self, &params).train_candidates(
            set,
            sample.clone(),
            None,
            control,
        )?;
        let get_loss = |kind: ComponentKind| {
            let candidate = candidates.iter().find(|candidate| candidate.model.kind() == kind);
            candidate.map_or(f64::INFINITY, |candidate| candidate.compute_loss(&sample))
        };
        let max_loss = BLEND.max_pilot_loss_ratio * sample.compute_prior_loss();
        let is_useful =
            |kind, ratio: f64| get_loss(kind) <= max_loss.min(ratio * get_loss(Committee));
        if !is_useful(BoostedTrees, BLEND.max_pilot_trees_ratio) {
            set.exclude(BoostedTrees);
        }
        if !is_useful(LinearCommittee, BLEND.max_linear_loss_ratio) {
            set.exclude(LinearCommittee);
        }
        let prefers_metric = set.requires(MetricCommittee)
            || is_useful(MetricCommittee, BLEND.max_pilot_metric_ratio);
        set.exclude(if prefers_metric { Committee } else { MetricCommittee });
        Ok(set)
    }

    fn with_params<'b>(&'b self, params: &'b CommitteeParams) -> BlendTrainer<'b> {
        BlendTrainer { params, ..*self }
    }

    pub fn train_trees(
        &self,
        training_set: &TrainingSet,
        control: &Control,
    ) -> Result<TrainedTrees> {
        control.set_stage("boosting");
        let is_small = training_set.row_count() < BLEND.min_large_row_count;
        let TreeBudget { learning_rate, max_round_count } =
            if is_small { BLEND.small_tree_budget } else { BLEND.large_tree_budget };
        let (n_estimators, common) = (Some(max_round_count), self.params.common.clone());
        let params =
            BoostedTreesParams { learning_rate, n_estimators, common, ..Default::default() };
        let TreesFit { model, held_out, fold_splits, .. } =
            fit_trees(&params, self.preprocessor, training_set, control)?;
        let mut candidate = Candidate::new(ComponentModel::BoostedTrees(model), held_out);
        candidate.report.warnings.extend(control.is_timed_out().then(create_timeout_warning));
        Ok(TrainedTrees { candidate, fold_splits })
    }

    /// `None` if no column varies.
    fn train_metric_committee(
        &self,
        training_set: &TrainingSet,
        fold_splits: &[Vec<SplitGain>],
        control: &Control,
    ) -> Result<Option<Candidate>> {
        control.set_stage("learning the metric");
        let (seed, subtask) = (self.params.common.random_state, control.create_subtask(0.3));
        let subtask = subtask.limit_time_to_fraction(0.3);
        let Some(MetricFit { metric, training_set }) =
            fit_metric(self.preprocessor, training_set, fold_splits, seed, &subtask)?
        else {
            return Ok(None);
        };
        let fit = self.fit_committee(
            MetricCommittee,
            true,
            training_set,
            None,
            &control.create_subtask(0.7),
        )?;
        Ok(Some(Candidate::from_committee(fit, |committee| ComponentModel::MetricCommittee {
            metric,
            committee,
        })))
    }

    fn fit_committee(
        &self,
        kind: ComponentKind,
        is_reduced: bool,
        training_set: TrainingSet,
        load_rows: Option<RowLoader<'_>>,
        control: &Control,
    ) -> Result<CommitteeFit> {
        let mut params = self.params.select_component(kind);
        if kind == LinearCommittee {
            (params.kernel, params.cell_size) = (KernelKind::Linear.into(), Some(0));
            if params.softness.len() == 0 {
                params.softness = BLEND.linear_softness.into();
                params.margin = params.margin.get(0).unwrap_or(BLEND.linear_margin).into();
            }
        }
        let search = self.create_search(&params, kind, training_set.class_count, is_reduced);
        fit_committee(&search, training_set, load_rows, control)
    }

    pub fn create_search<'b>(
        &self,
        params: &'b CommitteeParams,
        kind: ComponentKind,
        class_count: usize,
        is_reduced: bool,
    ) -> HyperparameterSearch<'b> {
        let allows_linear = kind != MetricCommittee && self.preprocessor.scaling.is_affine();
        HyperparameterSearch {
            params,
            class_count,
            positive_class: self.positive_class,
            allows_linear,
            is_reduced,
        }
    }
}
