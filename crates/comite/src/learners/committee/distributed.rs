//! A committee's fit in steps, for data that no one process can hold. Each step runs the code of
//! a local fit.

use serde::{Deserialize, Serialize};

use super::fit_result::TrainedPartitions;
use super::model::{CommitteeModel, PartitionModel};
use super::params::CommitteeParams;
use super::partition::kmeans::{PartitionAssignment, Partitioner};
use super::partition::mode::DEFAULT_PARTITION_SIZE;
use super::plan::TrainingPlan;
use super::search::{HyperparameterSearch, SearchResult};
use super::train::{TrainedPartition, TrainingConfig, TrainingStatus};
use crate::kernel::compute_scale_gamma;
use crate::preprocessing::Preprocessor;
use crate::split::Folds;
use crate::training::{FitResult, HeldOutLogits, TrainingSet, ValidatedData};
use crate::{Control, Features, Result};

/// What all workers must agree on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DistributedPlan {
    params: CommitteeParams,
    class_count: usize,
    positive_class: u32,
    preprocessor: Preprocessor,
    scale_gamma: f64,
    partitioner: Option<Partitioner>,
    search_result: SearchResult,
    /// The partitions that [`refine_search`](Self::refine_search) needs.
    pub search_partitions: Vec<usize>,
}

/// One partition's model, as a worker returns it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WorkerModel {
    model: PartitionModel,
    status: TrainingStatus,
}

impl DistributedPlan {
    /// Plans on `sample`, which was drawn from `total_row_count` rows.
    pub fn new(
        mut params: CommitteeParams,
        sample: &ValidatedData<'_>,
        total_row_count: usize,
        control: &Control,
    ) -> Result<Self> {
        if total_row_count > sample.source_row_count() {
            params.cell_size.get_or_insert(DEFAULT_PARTITION_SIZE);
        }
        let plan = TrainingPlan::new(&params, sample, total_row_count, control)?;
        let class_count = sample.class_count();
        let search_partitions = match &plan.layout {
            Some(layout) if plan.was_searched && total_row_count > sample.row_count() => {
                layout.find_search_partitions(&sample.labels, class_count)
            }
            _ => Vec::new(),
        };
        Ok(Self {
            params,
            class_count,
            positive_class: sample.positive_class.unwrap_or(1),
            scale_gamma: compute_scale_gamma(&plan.training_set.matrix),
            preprocessor: plan.preprocessor,
            partitioner: plan.layout.map(|layout| layout.partitioner),
            search_result: plan.search_result,
            search_partitions,
        })
    }

    pub fn partition_count(&self) -> usize {
        self.partitioner.as_ref().map_or(1, Partitioner::partition_count)
    }

    pub fn assign_rows(
        &self,
        features: Features<'_>,
        control: &Control,
    ) -> Result<Vec<PartitionAssignment>> {
        let Some(partitioner) = &self.partitioner else {
            return Ok(vec![
                PartitionAssignment { primary: 0, overlap: None };
                features.row_count()
            ]);
        };
        partitioner.assign_rows(&self.preprocessor.transform(features)?, control)
    }

    /// Searches again on whole partitions, whose rows lie closer together than a sample's.
    pub fn refine_search(
        &mut self,
        partitions: &[(usize, ValidatedData<'_>)],
        control: &Control,
    ) -> Result<()> {
        let subsets: Vec<TrainingSet> = partitions
            .iter()
            .map(|(index, data)| self.create_training_set(*index, data, true, control))
            .collect::<Result<_>>()?;
        let Self { ref params, class_count, positive_class, scale_gamma, .. } = *self;
        let search = HyperparameterSearch { params, class_count, positive_class };
        let allow_linear = self.preprocessor.scaling.is_affine();
        let subsets: Vec<_> = subsets.iter().collect();
        let result = search.find_hyperparameters(&subsets, scale_gamma, allow_linear, control)?;
        self.search_result = SearchResult { optimism: 0.0, ..result };
        Ok(())
    }

    /// `global_indices` maps the caller's rows of `data` to rows of the whole data set.
    pub fn train_partition(
        &self,
        index: usize,
        data: &ValidatedData<'_>,
        global_indices: &[usize],
        control: &Control,
    ) -> Result<(WorkerModel, HeldOutLogits)> {
        let Self { ref params, class_count, .. } = *self;
        let mut training_set =
            self.create_training_set(index, data, params.common.needs_held_out(), control)?;
        training_set.source_indices.iter_mut().for_each(|row| *row = global_indices[*row]);
        let hyperparameters = &self.search_result.hyperparameters;
        let TrainedPartition { model, held_out, status } =
            TrainingConfig { params, hyperparameters, class_count }.train_partition(
                training_set,
                index,
                control,
            )?;
        Ok((WorkerModel { model, status }, held_out))
    }

    /// Merges every partition's model, in order. The result has no held-out rows.
    pub fn merge_partitions(&self, models: Vec<WorkerModel>) -> FitResult<CommitteeModel> {
        let partitions = models.into_iter().map(|WorkerModel { model, status }| TrainedPartition {
            model,
            status,
            held_out: HeldOutLogits::empty(self.class_count),
        });
        let centers = match &self.partitioner {
            Some(partitioner) => partitioner.centers.clone(),
            None => self.preprocessor.create_empty_matrix(),
        };
        TrainedPartitions::new(centers, partitions.collect()).into_fit_result(
            &self.params,
            self.preprocessor.clone(),
            self.search_result.clone(),
            self.class_count,
        )
    }

    fn create_training_set(
        &self,
        index: usize,
        data: &ValidatedData<'_>,
        needs_folds: bool,
        control: &Control,
    ) -> Result<TrainingSet> {
        let matrix = self.preprocessor.transform(data.features())?;
        let mut folds = match needs_folds {
            true => data.create_folds(&self.params.common, control)?,
            false => Folds::none(data.row_count()),
        };
        if let Some(partitioner) = &self.partitioner {
            let assignments = partitioner.assign_rows(&matrix, control)?;
            folds = folds.retain_test_rows(|row| assignments[row].primary as usize == index);
        }
        Ok(TrainingSet::new(matrix, data, folds))
    }
}
