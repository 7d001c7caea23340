//! The default model's whole fit in one process.

use super::candidates::CandidateSet;
use super::combine::{HeldOutTargets, combine_candidates};
use super::config::BLEND;
use super::model::BlendModel;
use super::trainer::BlendTrainer;
use crate::learners::committee::{CommitteeParams, ComponentKind, PreprocessedData};
use crate::training::{FitResult, ValidatedData};
use crate::{Control, Result};

/// The fraction of `time_limit`, and of the progress bar, that a pilot fit gets.
const PILOT_FRACTION: f64 = 0.2;

pub(crate) fn fit_blend(
    params: &CommitteeParams,
    data: &ValidatedData<'_>,
    control: &Control,
) -> Result<FitResult<BlendModel>> {
    let mut set = CandidateSet::new(params, data);
    let PreprocessedData { preprocessor, training_set, optimism } =
        PreprocessedData::new(&params.select_component(ComponentKind::Committee), data, control)?;
    let positive_class = data.positive_class.unwrap_or(1);
    let trainer = BlendTrainer { params, preprocessor: &preprocessor, positive_class };
    let mut control = control.clone();
    if set.has_choices() && data.row_count() >= BLEND.min_pilot_row_count {
        let subtask = control.create_subtask(PILOT_FRACTION).limit_time_to_fraction(PILOT_FRACTION);
        let selected = trainer.select_by_pilot(set, &training_set, &subtask)?;
        // An interrupted pilot says little, and the trees learn the most in little time.
        set = if subtask.is_timed_out() { set } else { selected };
        control = control.create_subtask(1.0 - PILOT_FRACTION);
    }
    let parts = training_set.folds.list_cross_fitting_parts();
    let load_rows = |rows: &[u32]| preprocessor.transform(data.features().gather_rows(rows).view());
    let mut candidates = trainer.train_candidates(set, training_set, Some(&load_rows), &control)?;
    for candidate in &mut candidates {
        let kind = candidate.model.kind();
        candidate.is_required = set.requires(kind);
        candidate.held_out.optimism +=
            if kind == ComponentKind::Committee { optimism } else { 0.0 };
    }
    let targets = HeldOutTargets { labels: &data.labels, weights: &data.weights, parts: &parts };
    let result = combine_candidates(candidates, params, preprocessor, targets);
    Ok(result)
}
