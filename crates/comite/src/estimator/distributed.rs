//! A fit in steps, for data that no one process can hold.
//!
//! 1. [`DistributedFit::new`] finds the preprocessor, the partitions and hyperparameters on a sample.
//! 2. [`DistributedFit::assign_rows`] says which partitions each row trains.
//! 3. [`DistributedFit::refine_search`] searches again on a few whole partitions.
//! 4. [`DistributedFit::train_partition`] trains one partition, on any worker.
//! 5. [`DistributedFit::assemble_model`] builds the model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::learner::Learner;
use super::model::{Model, Predictor};
use crate::data::{Classes, gather_values};
use crate::learners::blend::{DistributedBlend, ScoredRows};
use crate::learners::committee::{CommitteeParams, PartitionAssignment, WorkerModel};
use crate::training::{ClassWeighting, Training, ValidatedData, ValidationTargets};
use crate::{Control, Error, Features, Result, Warning, parallel, random};

/// The maximum number of held-out rows that all partitions together return.
const MAX_HELD_OUT_ROWS: usize = 1 << 20;

/// The state that all workers share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DistributedFit {
    /// The parameters as the caller specified them.
    params: CommitteeParams,
    counts: DatasetCounts,
    classes: Classes,
    weighting: ClassWeighting,
    positive_class: Option<u32>,
    calibration_warning: Option<Warning>,
    blend: DistributedBlend,
}

/// Counts over the whole data set.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DatasetCounts {
    /// The number of rows with a weight above 0.
    pub row_count: usize,
    /// The sum of each class's sample weights.
    pub class_totals: Vec<f64>,
}

/// All the rows that [`DistributedFit::assign_rows`] assigned to one partition.
#[derive(Debug, Clone)]
pub struct PartitionData<'a> {
    /// The partition that the rows train.
    pub partition_index: usize,
    /// The rows.
    pub training: Training<'a>,
    /// Each row's index in the whole data set, in ascending order.
    pub row_indices: &'a [usize],
}

/// One trained partition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PartitionFit {
    partition_index: usize,
    model: WorkerModel,
    data_hash: u64,
    held_out: ScoredRows,
    /// The sample weight of each held-out row.
    sample_weights: Vec<f64>,
}

impl DistributedFit {
    /// `sample` must have a row of every class in `counts`.
    pub fn new(
        params: &CommitteeParams,
        sample: &Training<'_>,
        counts: DatasetCounts,
        control: &Control,
    ) -> Result<Self> {
        Learner::Committee(params.clone()).validate()?;
        if let Some(seconds) = params.common.time_limit {
            return Err(Error::parameter("time_limit", "unset in a distributed fit", seconds));
        }
        parallel::with_threads(params.common.n_jobs, || {
            let data = ValidatedData::new(sample, &params.common)?;
            let (DatasetCounts { row_count, class_totals }, classes) = (&counts, data.classes);
            let missing_class = || Error::data("the sample must have a row of every class");
            if class_totals.len() != classes.len() {
                return Err(missing_class());
            }
            let class_weight = params.common.class_weight.as_ref();
            let weighting =
                ClassWeighting::from_totals(classes, class_totals, *row_count, class_weight)?;
            if weighting.present_classes != data.present_classes {
                return Err(missing_class());
            }
            let mut effective = params.clone();
            Ok(Self {
                calibration_warning: data.restrict_calibration(&mut effective.common, control)?,
                blend: DistributedBlend::new(effective, &data, *row_count, control)?,
                params: params.clone(),
                classes: classes.clone(),
                positive_class: data.positive_class,
                weighting,
                counts,
            })
        })
    }

    /// The number of partitions to train.
    pub fn partition_count(&self) -> usize {
        self.blend.committee_plan.partition_count()
    }

    /// The partitions that [`refine_search`](Self::refine_search) needs; perhaps none.
    pub fn search_partitions(&self) -> &[usize] {
        &self.blend.committee_plan.search_partitions
    }

    /// The partitions that each row trains.
    pub fn assign_rows(
        &self,
        features: Features<'_>,
        control: &Control,
    ) -> Result<Vec<PartitionAssignment>> {
        self.blend.committee_plan.assign_rows(&self.blend.transform(features, control)?, control)
    }

    /// Searches the hyperparameters again, on whole partitions.
    pub fn refine_search(
        &mut self,
        partitions: &[PartitionData<'_>],
        control: &Control,
    ) -> Result<()> {
        if partitions.is_empty() {
            return Ok(());
        }
        let create_training_set = |partition: &PartitionData<'_>| {
            let data = self.validate_partition(partition)?;
            self.blend.create_training_set(partition.partition_index, &data, true, control)
        };
        let subsets: Vec<_> = partitions.iter().map(create_training_set).collect::<Result<_>>()?;
        self.blend.committee_plan.refine_search(&subsets.iter().collect::<Vec<_>>(), control)
    }

    /// Trains one partition. The result depends on nothing but `self` and the rows.
    pub fn train_partition(
        &self,
        partition: &PartitionData<'_>,
        control: &Control,
    ) -> Result<PartitionFit> {
        let PartitionData { partition_index, ref training, row_indices } = *partition;
        let data = self.validate_partition(partition)?;
        let stride =
            (self.counts.row_count / self.params.common.cv).div_ceil(MAX_HELD_OUT_ROWS).max(1);
        let (model, held_out) =
            self.blend.train_partition(partition_index, &data, row_indices, stride, control)?;
        let source_indices = gather_values(&data.source_indices, &held_out.row_indices);
        let sample_weights =
            source_indices.into_iter().map(|row| training.get_weight(row)).collect();
        let data_hash = training.compute_hash();
        Ok(PartitionFit { partition_index, model, data_hash, held_out, sample_weights })
    }

    /// Builds the model from every partition's fit, in any order.
    pub fn assemble_model(&self, fits: Vec<PartitionFit>) -> Result<Model> {
        let fits: BTreeMap<_, _> = fits.into_iter().map(|fit| (fit.partition_index, fit)).collect();
        let (trained, expected) = (fits.len(), self.partition_count());
        if !fits.keys().copied().eq(0..expected) {
            return Err(Error::data(format!("{trained} of {expected} partitions were trained")));
        }
        let data_hash = fits.values().map(|fit| fit.data_hash).fold(0, random::derive_seed);
        let (mut models, mut rows, mut weights) = (Vec::new(), ScoredRows::default(), Vec::new());
        for fit in fits.into_values() {
            models.push(fit.model);
            rows.append(fit.held_out);
            weights.extend(fit.sample_weights);
        }
        let present_classes = &self.weighting.present_classes;
        let mut result = self.blend.assemble(models, &rows)?.map_predictor(Predictor::Committee);
        result.warnings.extend(self.calibration_warning.clone());
        let targets = ValidationTargets {
            classes: &self.classes,
            present_classes,
            positive_class: self.positive_class,
            labels: &rows.labels,
            weights,
            row_count: self.counts.row_count,
            class_totals: gather_values(&self.counts.class_totals, present_classes),
        };
        Learner::Committee(self.params.clone()).build_model(&targets, result, data_hash)
    }

    fn validate_partition<'a>(
        &self,
        partition: &'a PartitionData<'_>,
    ) -> Result<ValidatedData<'a>> {
        let PartitionData { training, row_indices, .. } = partition;
        training.check_shapes()?;
        if training.labels.classes != self.classes
            || row_indices.len() != training.features.row_count()
            || !row_indices.is_sorted()
        {
            return Err(Error::data(
                "a partition must have the sample's classes, and sorted row_indices for all its rows",
            ));
        }
        Ok(ValidatedData::from_weighting(training, &self.weighting))
    }
}
