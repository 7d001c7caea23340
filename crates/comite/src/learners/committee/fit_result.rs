//! Merges trained partitions into a fit's result, with its `best_params` and warnings.

use serde_json::{Map, Value, json};

use super::model::CommitteeModel;
use super::params::{CommitteeParams, Hyperparameters};
use super::partition::mode::DEFAULT_PARTITION_SIZE;
use super::search::SearchResult;
use super::train::{TrainedPartition, TrainingStatus};
use crate::kernel::{Gamma, KernelKind};
use crate::linalg::Matrix;
use crate::preprocessing::{Preprocessor, Scaling};
use crate::training::{FitResult, HeldOutLogits};
use crate::{Warning, WarningKind};

/// All partitions of one model.
pub(super) struct TrainedPartitions {
    /// Empty if there is only one partition.
    centers: Matrix,
    pub partitions: Vec<TrainedPartition>,
    pub skipped: Option<SkippedWork>,
}

/// What `time_limit` did not allow.
#[derive(Clone, Copy)]
pub(super) enum SkippedWork {
    Rows {
        used: usize,
        total: usize,
    },
    /// Pairs of distant classes: `used` rows were divided into partitions with few classes each.
    Pairs {
        used: usize,
        total: usize,
    },
    /// All but the first component of a blend.
    Blend,
    Epochs,
}

impl TrainedPartitions {
    pub fn new(centers: Matrix, partitions: Vec<TrainedPartition>) -> Self {
        Self { centers, partitions, skipped: None }
    }

    pub fn into_fit_result(
        self,
        params: &CommitteeParams,
        preprocessor: Preprocessor,
        search_result: SearchResult,
        class_count: usize,
    ) -> FitResult<CommitteeModel> {
        let SearchResult { mut hyperparameters, optimism, timed_out } = search_result;
        hyperparameters.truncate(self.partitions[0].model.components.len());
        let best_params = self.list_best_params(params, &hyperparameters, preprocessor.scaling);
        let warnings = self.list_warnings(params, timed_out);
        let mut held_out = HeldOutLogits { optimism, ..HeldOutLogits::empty(class_count) };
        self.partitions.iter().for_each(|partition| held_out.append(&partition.held_out));
        let partitions = self.partitions.into_iter().map(|partition| partition.model).collect();
        let sampled_row_count = match self.skipped {
            Some(SkippedWork::Rows { used, .. } | SkippedWork::Pairs { used, .. }) => Some(used),
            _ => None,
        };
        let predictor = CommitteeModel { class_count, centers: self.centers, partitions };
        FitResult { preprocessor, predictor, held_out, best_params, warnings, sampled_row_count }
    }

    /// The parameters that reproduce this fit without a search.
    fn list_best_params(
        &self,
        params: &CommitteeParams,
        blend: &[Hyperparameters],
        scaling: Scaling,
    ) -> Map<String, Value> {
        let collect_values = |get_value: fn(&Hyperparameters) -> Value| match blend {
            [first, rest @ ..] if rest.iter().all(|other| get_value(other) == get_value(first)) => {
                get_value(first)
            }
            _ => blend.iter().map(get_value).collect(),
        };
        let get_gamma = |component: &Hyperparameters| {
            let (_, gamma) = KernelKind::from_kernel(&component.kernel);
            json!(gamma.map_or(Gamma::Scale, Gamma::Value))
        };
        let get_kind = |component: &Hyperparameters| {
            let (kind, _) = KernelKind::from_kernel(&component.kernel);
            json!(kind)
        };
        let partition_size = match self.centers.row_count() {
            0 => 0,
            _ => params.cell_size.unwrap_or(DEFAULT_PARTITION_SIZE),
        };
        let values = [
            ("kernel", collect_values(get_kind)),
            ("gamma", collect_values(get_gamma)),
            ("softness", collect_values(|component| json!(component.softness))),
            ("margin", collect_values(|component| json!(component.margin))),
            ("scaling", json!(scaling)),
            ("cell_size", json!(partition_size)),
        ];
        values.into_iter().map(|(name, value)| (name.into(), value)).collect()
    }

    fn list_warnings(&self, params: &CommitteeParams, search_timed_out: bool) -> Vec<Warning> {
        let CommitteeParams { max_epochs, n_members, min_distance, .. } = params;
        let statuses = self.partitions.iter().map(|partition| partition.status);
        let status = statuses.fold(TrainingStatus::default(), TrainingStatus::merge);
        let mut warnings = Vec::new();
        let mut warn = |kind, message: &str| warnings.push(Warning::new(kind, message));
        if search_timed_out {
            let message =
                "time_limit ended the search early; the best hyperparameters so far are used";
            warn(WarningKind::TimeLimit, message);
        }
        if let Some(skipped) = self.skipped {
            let message = match skipped {
                SkippedWork::Rows { used, total } => {
                    &format!("time_limit allowed training on {used} of the {total} rows")
                }
                SkippedWork::Pairs { used, total } => &format!(
                    "time_limit allowed training only the pairs of nearby classes, on {used} of the {total} rows"
                ),
                SkippedWork::Blend => "time_limit allowed training only one component of the blend",
                SkippedWork::Epochs => "time_limit stopped training before every member converged",
            };
            warn(WarningKind::TimeLimit, message);
        } else if status.unconverged {
            let message = format!(
                "training did not converge in max_epochs={max_epochs}; increase softness or max_epochs"
            );
            warn(WarningKind::Convergence, &message);
        }
        if let (Some(feasible), Some(requested)) = (status.feasible_min_distance, min_distance) {
            let feasible = (feasible * 1e4).floor() / 1e4;
            let message = format!(
                "fewer than n_members={n_members} members satisfy min_distance={requested}; \
                 min_distance={feasible} would accept {n_members}"
            );
            warn(WarningKind::Parameter, &message);
        }
        warnings
    }
}
