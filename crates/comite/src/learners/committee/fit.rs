//! One committee's fit in one process: the search, then training.

use super::fit_result::{CommitteeFit, TrainedPartitions};
use super::plan::{TrainingPlan, get_search_fraction};
use super::schedule::{train_before_deadline, train_partitions};
use super::search::HyperparameterSearch;
use super::train::TrainingConfig;
use crate::linalg::Matrix;
use crate::split::Folds;
use crate::training::TrainingSet;
use crate::{Control, Result};

/// Computes the rows of a training set's matrix again.
pub(crate) type RowLoader<'a> = &'a (dyn Fn(&[u32]) -> Result<Matrix> + Sync);

/// With `load_rows`, each partition loads its rows, so that the whole matrix is not held together
/// with the support vectors.
pub(crate) fn fit_committee(
    search: &HyperparameterSearch<'_>,
    mut training_set: TrainingSet,
    load_rows: Option<RowLoader<'_>>,
    control: &Control,
) -> Result<CommitteeFit> {
    let (params, row_count) = (search.params, training_set.row_count());
    let TrainingPlan { search_result, layout } =
        TrainingPlan::new(search, &training_set, row_count, control)?;
    let control = &control.create_subtask(1.0 - get_search_fraction(search));
    control.set_stage("training");
    let (hyperparameters, class_count) = (&search_result.hyperparameters[..], search.class_count);
    let config = TrainingConfig { params, hyperparameters, class_count };
    if !params.common.needs_held_out() && !search.is_needed() {
        training_set.folds = Folds::none(row_count);
    }
    let trained = match (layout, load_rows) {
        (layout, _) if params.common.time_limit.is_some() => {
            train_before_deadline(&training_set, layout.as_ref(), &config, control)?
        }
        (Some(layout), Some(load_rows)) => {
            training_set.matrix = training_set.matrix.clone_empty();
            let select_rows =
                |rows: &[u32]| Ok(training_set.select_with_matrix(rows, load_rows(rows)?));
            let partitions = layout.train(select_rows, &config, control)?;
            TrainedPartitions::new(layout.partitioner.centers, partitions)
        }
        (layout, _) => train_partitions(training_set, layout.as_ref(), &config, control)?,
    };
    Ok(trained.into_fit(params, search_result, class_count))
}
