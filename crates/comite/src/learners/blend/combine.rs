//! Combines trained candidates into a blend, and reports the parameters that reproduce it.

use ndarray::Axis;
use serde_json::{Map, Value, json};

use super::config::BLEND;
use super::model::{BlendComponent, BlendModel, ComponentModel};
use crate::WarningKind;
use crate::calibration::{
    LabeledRows, MonotoneLink, convert_to_link_inputs, convert_to_logits, fit_stack,
};
use crate::data::gather_values;
use crate::kernel::{Gamma, KernelKind};
use crate::learners::committee::{
    CommitteeFit, CommitteeModel, CommitteeParams, CommitteeReport, ComponentKind, Hyperparameters,
};
use crate::preprocessing::{Preprocessor, Scaling};
use crate::training::{CrossFit, FitResult, HeldOutLogits, TrainingSet};

/// A trained model that may join the blend.
pub(super) struct Candidate {
    pub model: ComponentModel,
    pub held_out: HeldOutLogits,
    pub report: CommitteeReport,
    /// Whether the caller asked for it, so that it stays at any weight.
    pub is_required: bool,
}

impl Candidate {
    pub fn new(model: ComponentModel, held_out: HeldOutLogits) -> Self {
        Self { model, held_out, report: CommitteeReport::default(), is_required: false }
    }

    pub fn from_committee(
        fit: CommitteeFit,
        wrap: impl FnOnce(CommitteeModel) -> ComponentModel,
    ) -> Self {
        Self { report: fit.report, ..Self::new(wrap(fit.model), fit.held_out) }
    }

    /// The mean log loss of its held-out rows; infinite if there are none.
    pub fn compute_loss(&self, training_set: &TrainingSet) -> f64 {
        self.held_out.compute_log_loss(&training_set.labels, &training_set.weights)
    }

    pub fn is_timed_out(&self) -> bool {
        self.report.warnings.iter().any(|warning| warning.kind == WarningKind::TimeLimit)
    }
}

/// Indexed by the candidates' held-out rows.
#[derive(Clone, Copy)]
pub(super) struct HeldOutTargets<'a> {
    pub labels: &'a [u32],
    pub weights: &'a [f32],
    /// Each row's part for cross-fitting.
    pub parts: &'a [u8],
}

/// Fits the links and the weights, and drops the candidates that add too little.
pub(super) fn combine_candidates(
    mut candidates: Vec<Candidate>,
    params: &CommitteeParams,
    preprocessor: Preprocessor,
    HeldOutTargets { labels, weights, parts }: HeldOutTargets<'_>,
) -> FitResult<BlendModel> {
    let class_count = candidates[0].held_out.logits.ncols();
    align_held_out_rows(&mut candidates, labels.len());
    let row_indices = candidates[0].held_out.row_indices.clone();
    let inputs: Vec<_> = candidates
        .iter()
        .map(|candidate| convert_to_link_inputs(candidate.held_out.logits.view()))
        .collect();
    // A linear model's logit must stay a hyperplane.
    let is_hyperplane = matches!(&candidates[..], [Candidate { model: ComponentModel::Committee(committee), .. }]
            if committee.compute_hyperplanes().is_some());
    let (mut links, mut blend_weights) = (
        vec![MonotoneLink::default(); inputs.len()],
        vec![1.0 / inputs.len() as f64; inputs.len()],
    );
    let (mut is_kept, mut intercept) = (vec![true; inputs.len()], 0.0);
    let mut cross_fit = None;
    if params.common.calibrate && !is_hyperplane && !row_indices.is_empty() {
        let (labels, weights) =
            (gather_values(labels, &row_indices), gather_values(weights, &row_indices));
        let rows = LabeledRows { class_count, labels: &labels, weights: &weights };
        let select = |weights: &[f64]| select_components(&candidates, weights);
        let parts = gather_values(parts, &row_indices);
        let stack = fit_stack(&inputs, rows, &parts, select);
        (links, blend_weights, is_kept) = (stack.links, stack.weights, stack.is_kept);
        intercept = stack.intercept;
        cross_fit =
            Some(CrossFit { logits: convert_to_logits(&stack.cross_fitted, class_count), parts });
    }
    let mut outputs = vec![intercept; inputs[0].len()];
    for ((inputs, link), &weight) in inputs.iter().zip(&links).zip(&blend_weights) {
        link.add_outputs(inputs, weight, &mut outputs);
    }
    let mut held_out = HeldOutLogits {
        cross_fit,
        ..HeldOutLogits::new(row_indices, convert_to_logits(&outputs, class_count))
    };

    let total_weight = blend_weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let (mut components, mut reports) = (Vec::new(), Vec::new());
    for (((candidate, link), weight), is_kept) in
        candidates.into_iter().zip(links).zip(blend_weights).zip(is_kept)
    {
        if is_kept {
            held_out.optimism += candidate.held_out.optimism.max(0.0) * weight / total_weight;
            reports.push((candidate.model.kind(), candidate.report));
            components.push(BlendComponent { model: candidate.model, link, weight });
        }
    }
    let mut warnings: Vec<_> =
        reports.iter().flat_map(|(_, report)| report.warnings.clone()).collect();
    warnings.sort_by(|a, b| a.message.cmp(&b.message));
    warnings.dedup();
    FitResult {
        predictor: BlendModel { components, intercept },
        best_params: list_best_params(&reports, params, preprocessor.scaling),
        sampled_row_count: reports.iter().filter_map(|(_, report)| report.sampled_row_count).max(),
        preprocessor,
        held_out,
        warnings,
    }
}

/// Keeps the rows that every candidate scored, in ascending order.
fn align_held_out_rows(candidates: &mut [Candidate], row_count: usize) {
    let mut counts = vec![0u8; row_count];
    let all_rows = candidates.iter().flat_map(|candidate| &candidate.held_out.row_indices);
    all_rows.for_each(|&row| counts[row as usize] += 1);
    let expected_count = candidates.len() as u8;
    for Candidate { held_out: HeldOutLogits { row_indices, logits, .. }, .. } in candidates {
        let mut offsets: Vec<usize> = (0..row_indices.len()).collect();
        offsets.retain(|&offset| counts[row_indices[offset] as usize] == expected_count);
        offsets.sort_unstable_by_key(|&offset| row_indices[offset]);
        *logits = logits.select(Axis(0), &offsets);
        *row_indices = offsets.iter().map(|&offset| row_indices[offset]).collect();
    }
}

/// The committee with the largest weight is kept, even below `min_weight`.
fn select_components(candidates: &[Candidate], weights: &[f64]) -> Vec<bool> {
    let min_weight = BLEND.min_weight_fraction * weights.iter().sum::<f64>();
    let committees = (0..candidates.len())
        .filter(|&index| candidates[index].model.kind() != ComponentKind::BoostedTrees);
    let max_weight_index = committees.max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
    let is_kept = |index: usize| {
        weights[index] > min_weight
            || candidates[index].is_required
            || max_weight_index == Some(index)
    };
    (0..candidates.len()).map(is_kept).collect()
}

/// The parameters that reproduce a blend without a search.
fn list_best_params(
    reports: &[(ComponentKind, CommitteeReport)],
    params: &CommitteeParams,
    scaling: Scaling,
) -> Map<String, Value> {
    let entries: Vec<(ComponentKind, &Hyperparameters)> = reports
        .iter()
        .flat_map(|(kind, report)| report.hyperparameters.iter().map(|entry| (*kind, entry)))
        .collect();
    let collect_values = |get_value: &dyn Fn(ComponentKind, &Hyperparameters) -> Value| {
        let mut values: Vec<Value> =
            entries.iter().map(|&(kind, entry)| get_value(kind, entry)).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.swap_remove(0)
        } else {
            values.into()
        }
    };
    let get_kernel = |_, entry: &Hyperparameters| {
        let (kind, _) = KernelKind::from_kernel(&entry.kernel);
        json!(kind)
    };
    let get_gamma = |_, entry: &Hyperparameters| {
        let (_, gamma) = KernelKind::from_kernel(&entry.kernel);
        json!(gamma.map_or(Gamma::Scale, Gamma::Value))
    };
    let has_component = |expected| json!(reports.iter().any(|&(kind, _)| kind == expected));
    let mut values = vec![
        ("kernel", collect_values(&get_kernel)),
        ("gamma", collect_values(&get_gamma)),
        ("softness", collect_values(&|_, entry| json!(entry.softness))),
        ("margin", collect_values(&|_, entry| json!(entry.margin))),
        ("scaling", json!(scaling)),
        ("cell_size", json!(reports.iter().map(|(_, report)| report.partition_size).max())),
    ];
    // A single kernel perceptron does not have the other parameters.
    if params.n_members > 1
        || entries.iter().any(|&(kind, _)| kind != ComponentKind::Committee)
        || reports.len() > 1
    {
        values.push(("components", collect_values(&|kind, _| json!(kind))));
        values.push(("metric_learning", has_component(ComponentKind::MetricCommittee)));
        values.push(("boosting", has_component(ComponentKind::BoostedTrees)));
    }
    values.into_iter().map(|(name, value)| (name.into(), value)).collect()
}
