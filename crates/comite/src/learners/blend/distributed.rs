//! The blend of a distributed fit: the trees and the metric train on the sample, and one committee
//! on all rows.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::candidates::CandidateSet;
use super::combine::{Candidate, HeldOutTargets, combine_candidates};
use super::model::{BlendModel, ComponentModel};
use super::trainer::BlendTrainer;
use crate::learners::boosted_trees::BoostedTreesModel;
use crate::learners::committee::ComponentKind::{
    BoostedTrees, Committee, LinearCommittee, MetricCommittee,
};
use crate::learners::committee::{CommitteeParams, DistributedPlan, PreprocessedData, WorkerModel};
use crate::learners::metric::{LearnedMetric, fit_metric};
use crate::linalg::Matrix;
use crate::preprocessing::Preprocessor;
use crate::split::{Folds, hash_rows};
use crate::training::{FitResult, HeldOutLogits, TrainingSet, ValidatedData};
use crate::{Control, Error, Features, Result};

/// What all workers must agree on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DistributedBlend {
    params: CommitteeParams,
    preprocessor: Preprocessor,
    metric: Option<LearnedMetric>,
    trees: Option<BoostedTreesModel>,
    /// The sorted hashes of the rows that the trees and the metric saw, which must not be scored.
    seen_hashes: Vec<u64>,
    pub committee_plan: DistributedPlan,
}

/// The held-out rows of one partition, or of all.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ScoredRows {
    /// Indices into the partition's validated rows.
    pub row_indices: Vec<u32>,
    pub labels: Vec<u32>,
    weights: Vec<f32>,
    parts: Vec<u8>,
    /// Row-major; the trees' are empty without trees.
    committee_logits: Vec<f64>,
    tree_logits: Vec<f64>,
}

impl DistributedBlend {
    /// Plans on `sample`, which was drawn from `total_row_count` rows.
    pub fn new(
        params: CommitteeParams,
        sample: &ValidatedData<'_>,
        total_row_count: usize,
        control: &Control,
    ) -> Result<Self> {
        let PreprocessedData { preprocessor, mut training_set, .. } =
            PreprocessedData::new(&params.select_component(Committee), sample, control)?;
        let positive_class = sample.positive_class.unwrap_or(1);
        let trainer = BlendTrainer { params: &params, preprocessor: &preprocessor, positive_class };
        let (mut set, quiet) = (CandidateSet::new(&params, sample), &control.create_subtask(0.0));
        set.exclude(LinearCommittee);
        if set.has_choices() {
            set = trainer.select_by_pilot(set, &training_set, quiet)?;
        }
        let (mut trees, mut metric, mut seen_hashes) = (None, None, Vec::new());
        if set.includes(BoostedTrees) || set.includes(MetricCommittee) {
            // At least half of all rows remain to be scored.
            let fold_count =
                (Folds::INNER_FOLD_COUNT * total_row_count / (2 * sample.row_count())).max(1);
            let mut rows = training_set.list_row_indices();
            rows.retain(|&row| training_set.folds.get_inner_fold(row as usize) < fold_count);
            let subset = training_set.select_rows(&rows).limit_folds();
            let trained = trainer.train_trees(&subset, quiet)?;
            if set.includes(MetricCommittee) {
                // Workers cannot cross-fit a target encoding, so the metric has none.
                let seed = params.common.random_state;
                let fit = fit_metric(&preprocessor, &subset, &trained.fold_splits, seed, quiet)?;
                metric = fit.map(|fit| LearnedMetric { encodings: Vec::new(), ..fit.metric });
                metric.take_if(|metric| metric.warps.is_empty());
            }
            if let ComponentModel::BoostedTrees(model) = trained.candidate.model {
                trees = set.includes(BoostedTrees).then_some(model);
            }
            seen_hashes = hash_rows(sample.features().gather_rows(&rows).view());
            seen_hashes.sort_unstable();
        }
        if let Some(metric) = &metric {
            training_set.matrix = metric.transform(&training_set.matrix, control)?;
        }
        let kind = if metric.is_some() { MetricCommittee } else { Committee };
        let committee_params = params.select_component(kind);
        let search =
            trainer.create_search(&committee_params, kind, sample.class_count(), set.is_blend());
        let is_sampled = total_row_count > sample.source_row_count();
        let committee_plan =
            DistributedPlan::new(&search, &training_set, total_row_count, is_sampled, control)?;
        Ok(Self { params, preprocessor, metric, trees, seen_hashes, committee_plan })
    }

    /// The rows as the committee sees them.
    pub fn transform(&self, features: Features<'_>, control: &Control) -> Result<Matrix> {
        let matrix = self.preprocessor.transform(features)?;
        match &self.metric {
            Some(metric) => metric.transform(&matrix, control),
            None => Ok(matrix),
        }
    }

    /// The training set of partition `index`, with folds if `needs_folds`.
    pub fn create_training_set(
        &self,
        index: usize,
        data: &ValidatedData<'_>,
        needs_folds: bool,
        control: &Control,
    ) -> Result<TrainingSet> {
        let matrix = self.transform(data.features(), control)?;
        let mut folds = match needs_folds {
            true => data.create_folds(&self.params.common, control)?,
            false => Folds::none(data.row_count()),
        };
        let assignments = self.committee_plan.assign_rows(&matrix, control)?;
        folds = folds.retain_test_rows(|row| assignments[row].primary as usize == index);
        if !self.seen_hashes.is_empty() {
            let is_seen = |hash: &u64| self.seen_hashes.binary_search(hash).is_ok();
            let is_seen: Vec<bool> = hash_rows(data.features()).iter().map(is_seen).collect();
            // Where nearly all rows recur in the sample, so will new ones, and scoring them is fair.
            if 10 * is_seen.iter().filter(|&&is_seen| is_seen).count() < 9 * is_seen.len() {
                folds = folds.retain_test_rows(|row| !is_seen[row]);
            }
        }
        Ok(TrainingSet::new(matrix, data, folds))
    }

    /// Trains partition `index`, and returns every `stride`-th of its held-out rows.
    /// `global_indices` maps the caller's rows of `data` to rows of the whole data set.
    pub fn train_partition(
        &self,
        index: usize,
        data: &ValidatedData<'_>,
        global_indices: &[usize],
        stride: usize,
        control: &Control,
    ) -> Result<(WorkerModel, ScoredRows)> {
        let mut training_set =
            self.create_training_set(index, data, self.params.common.needs_held_out(), control)?;
        training_set.source_indices.iter_mut().for_each(|row| *row = global_indices[*row]);
        let parts = training_set.folds.list_cross_fitting_parts();
        let (model, held_out) =
            self.committee_plan.train_partition(index, training_set, control)?;
        let offsets: Vec<usize> = (0..held_out.row_indices.len()).step_by(stride).collect();
        let row_indices: Vec<u32> =
            offsets.iter().map(|&offset| held_out.row_indices[offset]).collect();
        let mut rows = ScoredRows {
            labels: crate::data::gather_values(&data.labels, &row_indices),
            weights: crate::data::gather_values(&data.weights, &row_indices),
            parts: crate::data::gather_values(&parts, &row_indices),
            committee_logits: held_out.logits.select(Axis(0), &offsets).into_iter().collect(),
            tree_logits: Vec::new(),
            row_indices,
        };
        if let Some(trees) = self.trees.as_ref().filter(|_| !offsets.is_empty()) {
            let matrix = self
                .preprocessor
                .transform(data.features().gather_rows(&rows.row_indices).view())?;
            rows.tree_logits.extend(trees.compute_logits(&matrix, &control.create_subtask(0.0))?);
        }
        Ok((model, rows))
    }

    /// Blends the merged committee with the trees. The result's held-out rows index `rows`.
    pub fn assemble(
        &self,
        models: Vec<WorkerModel>,
        rows: &ScoredRows,
    ) -> Result<FitResult<BlendModel>> {
        let mut fit = self.committee_plan.merge_partitions(models);
        let shape = (rows.labels.len(), fit.model.class_count);
        let create_held_out = |logits: &[f64]| {
            let logits = Array2::from_shape_vec(shape, logits.to_vec()).map_err(Error::data)?;
            Ok(HeldOutLogits::new((0..rows.labels.len() as u32).collect(), logits))
        };
        fit.held_out = HeldOutLogits {
            optimism: fit.held_out.optimism,
            ..create_held_out(&rows.committee_logits)?
        };
        let mut candidates =
            vec![Candidate::from_committee(fit, |committee| match self.metric.clone() {
                Some(metric) => ComponentModel::MetricCommittee { metric, committee },
                None => ComponentModel::Committee(committee),
            })];
        if let Some(trees) = &self.trees {
            let candidate = Candidate::new(
                ComponentModel::BoostedTrees(trees.clone()),
                create_held_out(&rows.tree_logits)?,
            );
            candidates
                .push(Candidate { is_required: self.params.boosting == Some(true), ..candidate });
        }
        let ScoredRows { labels, weights, parts, .. } = rows;
        let targets = HeldOutTargets { labels, weights, parts };
        Ok(combine_candidates(candidates, &self.params, self.preprocessor.clone(), targets))
    }
}

impl ScoredRows {
    pub fn append(&mut self, other: Self) {
        self.labels.extend(other.labels);
        self.weights.extend(other.weights);
        self.parts.extend(other.parts);
        self.committee_logits.extend(other.committee_logits);
        self.tree_logits.extend(other.tree_logits);
    }
}
