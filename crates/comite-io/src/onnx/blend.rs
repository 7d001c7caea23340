//! [`BlendModel`] as operators, from preprocessed features to a logit for each class.

use comite::calibration::{MIN_LOG_PROBABILITY, MonotoneLink};
use comite::learners::blend::{BlendComponent, BlendModel, ComponentModel};
use comite::multiclass::count_class_outputs;

use super::graph::{Graph, TensorId};
use super::outputs::convert_to_logits;
use super::preprocessing::FeatureTensors;
use super::{committee, metric, trees};
use crate::error::Result;

pub fn compute_logits(
    graph: &Graph,
    model: &BlendModel,
    class_count: usize,
    features: FeatureTensors,
) -> Result<TensorId> {
    if let Some(committee) = model.as_plain_committee() {
        return committee::compute_logits(graph, committee, features);
    }
    let output_count = count_class_outputs(class_count);
    let zeros = graph.apply_scalar("Mul", features.squared_norms, 0.0);
    let mut sums = graph.apply_per_column("Add", zeros, vec![model.intercept; output_count]);
    for BlendComponent { model, link, weight } in &model.components {
        if *weight > 0.0 {
            let logits = compute_component_logits(graph, model, features)?;
            let inputs = convert_to_link_inputs(graph, logits, class_count);
            sums = add_link_outputs(graph, link, inputs, *weight, sums);
        }
    }
    Ok(convert_to_logits(graph, sums, output_count))
}

fn compute_component_logits(
    graph: &Graph,
    model: &ComponentModel,
    features: FeatureTensors,
) -> Result<TensorId> {
    match model {
        ComponentModel::Committee(committee) | ComponentModel::LinearCommittee(committee) => {
            committee::compute_logits(graph, committee, features)
        }
        ComponentModel::MetricCommittee { metric, committee } => {
            let features = metric::transform_features(graph, metric, features)?;
            committee::compute_logits(graph, committee, features)
        }
        ComponentModel::BoostedTrees(model) => {
            let scores = trees::compute_scores(graph, model, features)?;
            Ok(convert_to_logits(graph, scores, model.base_scores.len()))
        }
    }
}

/// The log odds with two classes, and otherwise each class's log probability.
fn convert_to_link_inputs(graph: &Graph, logits: TensorId, class_count: usize) -> TensorId {
    if class_count == 2 {
        return graph.apply_op("Sub", &[1, 0].map(|class| graph.select_columns(logits, [class])));
    }
    graph.apply_scalar("Max", graph.apply_op("LogSoftmax", &[logits]), MIN_LOG_PROBABILITY)
}

/// Adds `weight` times the output of `link` to `sums`, as one clipped term for each segment.
fn add_link_outputs(
    graph: &Graph,
    link: &MonotoneLink,
    inputs: TensorId,
    weight: f64,
    sums: TensorId,
) -> TensorId {
    let bounds = [&[f64::MIN], &link.knots[..], &[f64::MAX]].concat();
    bounds.array_windows().zip(&link.slopes).fold(sums, |sums, (&[low, high], slope)| {
        let clipped = graph.apply_scalar("Min", graph.apply_scalar("Max", inputs, low), high);
        let lengths = graph.apply_scalar("Sub", clipped, low.max(0.0).min(high));
        graph.apply_op("Add", &[sums, graph.apply_scalar("Mul", lengths, weight * slope)])
    })
}
