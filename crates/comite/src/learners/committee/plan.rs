//! The decisions that precede training: scaling, hyperparameters and partitions.

use super::params::CommitteeParams;
use super::partition::PartitionLayout;
use super::partition::mode::{PartitionMode, is_partitioning_beneficial, select_partition_mode};
use super::search::scaling::list_candidate_scalings;
use super::search::{HyperparameterSearch, SearchResult};
use super::train::TrainingConfig;
use crate::kernel::KernelKind;
use crate::kernel::compute_scale_gamma;
use crate::preprocessing::Preprocessor;
use crate::split::Folds;
use crate::training::{TrainingSet, ValidatedData};
use crate::{Control, Result};

/// The fraction of `time_limit`, and of the progress bar, that the search gets.
const SEARCH_FRACTION: f64 = 0.35;

/// The fraction of `time_limit` that the selection of the scaling gets.
const SCALING_FRACTION: f64 = 0.15;

/// The preprocessed rows that every component of a model trains on.
pub(crate) struct PreprocessedData {
    pub preprocessor: Preprocessor,
    pub training_set: TrainingSet,
    /// The selection bias of the scaling.
    pub optimism: f64,
}

impl PreprocessedData {
    /// Creates the folds if anything needs them, and selects the scaling.
    pub fn new(
        params: &CommitteeParams,
        data: &ValidatedData<'_>,
        control: &Control,
    ) -> Result<Self> {
        let (class_count, positive_class) = (data.class_count(), data.positive_class.unwrap_or(1));
        let search = HyperparameterSearch {
            params,
            class_count,
            positive_class,
            allows_linear: false,
            is_reduced: false,
        };
        control.set_stage("preprocessing");
        let needs_folds = params.common.needs_held_out()
            || [params.metric_learning, params.boosting].contains(&Some(true))
            || params.components.len() > 0
            || search.is_needed()
            || list_candidate_scalings(params).len() > 1
            || matches!(
                select_partition_mode(data.row_count(), &data.labels, params),
                PartitionMode::Try { .. }
            );
        let folds = match needs_folds {
            true => data.create_folds(&params.common, control)?,
            false => Folds::none(data.row_count()),
        };
        let (scaling, optimism) = search.select_scaling(
            data,
            &folds,
            &control.limit_time_to_fraction(SCALING_FRACTION),
        )?;
        let is_radial = params.kernel.all(KernelKind::is_radial);
        let preprocessor = Preprocessor::fit_with(data.features(), scaling, is_radial, control)?;
        let training_set =
            TrainingSet::new(preprocessor.transform_with(data.features(), control)?, data, folds);
        Ok(Self { preprocessor, training_set, optimism })
    }
}

/// What a committee is trained with.
#[derive(Default)]
pub(super) struct TrainingPlan {
    pub search_result: SearchResult,
    pub layout: Option<PartitionLayout>,
}

impl TrainingPlan {
    /// `training_set` may be a sample of `total_row_count` rows.
    pub fn new(
        search: &HyperparameterSearch<'_>,
        training_set: &TrainingSet,
        total_row_count: usize,
        control: &Control,
    ) -> Result<Self> {
        control.set_stage("searching hyperparameters");
        let subtask = control.create_subtask(get_search_fraction(search));
        let mut plan = Self::default();
        plan.run_search(
            search,
            training_set,
            total_row_count,
            &subtask.limit_time_to_fraction(SEARCH_FRACTION),
        )?;
        Ok(plan)
    }

    /// Sets `search_result` and `layout`.
    fn run_search(
        &mut self,
        search: &HyperparameterSearch<'_>,
        training_set: &TrainingSet,
        total_row_count: usize,
        control: &Control,
    ) -> Result<()> {
        let params = search.params;
        let scale_gamma = compute_scale_gamma(&training_set.matrix);
        let search_subsets = |subsets: &[&TrainingSet], control: &Control| {
            search.find_hyperparameters(subsets, scale_gamma, control)
        };
        let (partition_count, control) =
            match select_partition_mode(total_row_count, &training_set.labels, params) {
                PartitionMode::Off => {
                    self.search_result = search_subsets(&[training_set], control)?;
                    return Ok(());
                }
                PartitionMode::On { partition_count } => (partition_count, control.clone()),
                PartitionMode::Try { partition_count } => {
                    self.search_result =
                        search_subsets(&[training_set], &control.create_subtask(0.6))?;
                    let hyperparameters = &self.search_result.hyperparameters;
                    let config =
                        TrainingConfig { params, hyperparameters, class_count: search.class_count };
                    if !is_partitioning_beneficial(
                        training_set,
                        &config,
                        &control.create_subtask(0.2),
                    )? {
                        return Ok(());
                    }
                    (partition_count, control.create_subtask(0.2))
                }
            };
        let seed = params.common.random_state;
        let layout = PartitionLayout::new(training_set, partition_count, seed, &control)?;
        let searched = layout.find_search_partitions(&training_set.labels, search.class_count);
        let subsets: Vec<TrainingSet> = searched
            .into_iter()
            .map(|index| layout.select_partition(training_set, index))
            .collect();
        self.search_result = search_subsets(&subsets.iter().collect::<Vec<_>>(), &control)?;
        let searched_row_count: usize = subsets.iter().map(TrainingSet::row_count).sum();
        self.search_result.optimism *=
            (searched_row_count as f64 / total_row_count as f64).min(1.0);
        self.layout = Some(layout);
        Ok(())
    }
}

/// The fraction of the progress that the search takes.
pub(super) fn get_search_fraction(search: &HyperparameterSearch<'_>) -> f64 {
    if search.is_needed() { SEARCH_FRACTION } else { 0.0 }
}
