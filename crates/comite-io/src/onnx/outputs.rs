//! The graph's outputs: labels and probabilities.

use comite::Model;
use comite::data::{Classes, LabelKind};

use super::graph::{Graph, TensorId};
use super::proto::DataType;

/// Declares the outputs, from the `logits` of the model's present classes.
pub fn add_outputs(graph: &Graph, model: &Model, logits: TensorId) {
    let class_count = model.classes.len();
    let softmax = graph.apply_op("Softmax", &[logits]);
    let create_zeros = || graph.apply_scalar("Mul", graph.select_columns(softmax, [0]), 0.0);
    let probabilities =
        fill_absent_classes(graph, softmax, &model.present_classes, class_count, create_zeros);
    let codes = match model.threshold.zip(model.positive_class) {
        None => graph.find_argmax(probabilities),
        Some((threshold, positive_class)) => {
            let column = graph.select_columns(probabilities, [positive_class as usize]);
            let probability = graph.apply_op("Squeeze", &[column, graph.add_integers([1])]);
            let [positive, negative] =
                [positive_class, 1 - positive_class].map(|code| graph.add_integers([code.into()]));
            let is_negative = graph.apply_scalar("Less", probability, threshold);
            graph.apply_op("Where", &[is_negative, negative, positive])
        }
    };
    let (labels, data_type) = add_labels(graph, &model.classes);
    graph.add_output("label", graph.apply_op("Gather", &[labels, codes]), data_type, None);
    let probabilities = graph.cast_values(probabilities, DataType::Float);
    graph.add_output("probabilities", probabilities, DataType::Float, Some(class_count));
}

/// A logit for each class, from `output_count` scores. A single score is the log odds.
pub fn convert_to_logits(graph: &Graph, scores: TensorId, output_count: usize) -> TensorId {
    if output_count == 1 { graph.apply_per_column("Mul", scores, [0.0, 1.0]) } else { scores }
}

/// Expands `matrix`, which has a column for each of `present_classes`, to `class_count` columns.
pub fn fill_absent_classes(
    graph: &Graph,
    matrix: TensorId,
    present_classes: &[u32],
    class_count: usize,
    create_fill_column: impl FnOnce() -> TensorId,
) -> TensorId {
    if present_classes.len() == class_count {
        return matrix;
    }
    let find_column =
        |class: u32| present_classes.binary_search(&class).unwrap_or(present_classes.len());
    let extended = graph.concat_columns(&[matrix, create_fill_column()]);
    graph.select_columns(extended, (0..class_count as u32).map(find_column))
}

/// Adds the classes in their own type, or as strings if no ONNX type can represent them.
fn add_labels(graph: &Graph, Classes { kind, names }: &Classes) -> (TensorId, DataType) {
    fn parse_names<T: std::str::FromStr>(names: &[String]) -> Option<Vec<T>> {
        names.iter().map(|name| name.parse().ok()).collect()
    }
    let typed_labels = match kind {
        LabelKind::Integer => {
            parse_names(names).map(|values| (graph.add_integers(values), DataType::Int64))
        }
        LabelKind::Float => {
            parse_names(names).map(|values| (graph.add_doubles(values), DataType::Double))
        }
        LabelKind::Boolean => {
            let values = names.iter().map(|name| name.eq_ignore_ascii_case("true").into());
            Some((graph.cast_values(graph.add_integers(values), DataType::Bool), DataType::Bool))
        }
        LabelKind::Text => None,
    };
    typed_labels.unwrap_or_else(|| (graph.add_strings(names), DataType::String))
}
