//! The summary of a model and its training.

use comite::learners::blend::{BlendModel, ComponentModel};
use comite::learners::committee::{ComponentKind, KernelCommittees, PairCommittee};
use comite::multiclass::iter_pairs;
use comite::typing::format_list;
use comite::{Learner, Model};
use serde_json::{Value, json};

use super::layout::KeyValueList;
use crate::format::{format_count, format_percent, format_rate, quote_shell_argument};
use crate::learner_spec::format_spec;

/// A committee, with its location in the model.
pub struct CommitteeEntry<'a> {
    pub kind: ComponentKind,
    partition_index: usize,
    component: &'a KernelCommittees,
    class_pair: [u32; 2],
    pub committee: &'a PairCommittee,
}

/// Returns the names of the model's input columns, or their indices if they have no names.
pub fn iter_column_names(model: &Model) -> Box<dyn Iterator<Item = String> + '_> {
    match &model.schema {
        Some(schema) if schema.sparse.is_none() => {
            Box::new(schema.features().map(|field| field.name.clone()))
        }
        schema => {
            let layout = schema.as_ref().and_then(|schema| schema.sparse);
            let base = layout.map_or(1, |layout| layout.base as usize);
            Box::new((base..base + model.column_count()).map(|index| index.to_string()))
        }
    }
}

fn get_target_name(model: &Model) -> Option<&str> {
    model.schema.as_ref()?.target.as_deref()
}

pub fn get_positive_class(model: &Model) -> Option<&str> {
    Some(&model.classes.names[model.positive_class? as usize])
}

pub fn summarize_model(model: &Model) -> KeyValueList {
    let (summary, classes) = (&model.summary, &model.classes.names);
    let mut list = KeyValueList::default();
    let target = get_target_name(model).unwrap_or("unnamed");
    list.add_entry(
        "Target",
        format!("{target} ({} classes: {})", classes.len(), format_list(classes)),
    );
    let columns = format_count(model.column_count(), "column");
    list.add_entry("Trained on", format!("{}, {columns}", format_count(summary.row_count, "row")));
    let description = model.as_blend().map(describe_blend);
    list.add_entry("Model", description.unwrap_or_else(|| describe_learner(model)));
    if matches!(summary.learner, Learner::Committee(_)) {
        list.add_entries("Blend", model.as_blend().map(format_blend_weights));
    }
    list.add_entry("Settings", format!("-l {}", quote_shell_argument(&format_spec(model))));
    if let Some((threshold, class)) = model.threshold.zip(get_positive_class(model)) {
        let rates = summary.at_threshold.map_or(String::new(), |rates| {
            let [recall, precision] = [rates.recall, rates.precision].map(format_rate);
            format!("; on held-out rows, recall {recall} and precision {precision}")
        });
        let rule = format!("predicts {class} from probability {threshold:.4}");
        list.add_entry("Threshold", rule + &rates);
    }
    let estimate =
        summary.held_out_error.map_or("not estimated: no held-out rows".into(), |error| {
            let rows = format_count(summary.held_out_row_count, "held-out row");
            format!("about {} on new rows, estimated from {rows}", format_percent(error))
        });
    let baseline = format_percent(summary.majority_error);
    list.add_entry("Error", format!("{estimate} (majority-class baseline: {baseline})"));
    list
}

pub fn iter_committees(model: &BlendModel) -> impl Iterator<Item = CommitteeEntry<'_>> {
    let partitions = model.iter_committees().flat_map(|(kind, committee)| {
        committee.partitions.iter().enumerate().map(move |partition| (kind, partition))
    });
    partitions.flat_map(|(kind, (partition_index, partition))| {
        let classes = &partition.classes;
        partition.components.iter().flat_map(move |component| {
            iter_pairs(classes.len()).zip(&component.committees).map(move |((i, j), committee)| {
                let class_pair = [classes[i], classes[j]];
                CommitteeEntry { kind, partition_index, component, class_pair, committee }
            })
        })
    })
}

fn describe_learner(model: &Model) -> String {
    let name = model.summary.learner.name();
    model.curve().map_or(name.into(), |curve| {
        format!("{name}, after {}", format_count(curve.values.len(), curve.step))
    })
}

fn format_blend_weights(model: &BlendModel) -> String {
    let format_weight =
        |(kind, weight): (ComponentKind, f64)| format!("{} {:.0}%", kind.name(), 100.0 * weight);
    Vec::from_iter(model.list_weights().into_iter().map(format_weight)).join(", ")
}

/// The greatest partition count among the committees.
fn count_partitions(model: &BlendModel) -> usize {
    model.iter_committees().map(|(_, committee)| committee.partitions.len()).max().unwrap_or(1)
}

fn describe_blend(model: &BlendModel) -> String {
    let committees: Vec<_> = iter_committees(model).map(|entry| entry.committee).collect();
    let member_count = committees.iter().map(|c| c.n_members).max().unwrap_or_default();
    let distance = committees.iter().map(|c| c.min_distance).fold(f64::INFINITY, f64::min);
    let mut text = match member_count {
        0 | 1 => format_count(committees.len(), "kernel perceptron"),
        _ => {
            let count = format_count(committees.len(), "committee");
            format!("{count} of {member_count} kernel perceptrons at least {distance:.3} apart")
        }
    };
    if let count @ 2.. = count_partitions(model) {
        text += &format!(", in {}", format_count(count, "partition"));
    }
    let support_count = model.list_support_indices().len();
    text += &format!(", with {}", format_count(support_count, "support vector"));
    for component in &model.components {
        if let ComponentModel::BoostedTrees(model) = &component.model {
            text += &format!("; {}", format_count(model.trees.len(), "boosted tree"));
        }
    }
    text
}

pub fn summarize_model_as_json(model: &Model) -> Value {
    let summary = &model.summary;
    let mut json = json!({
        "target": get_target_name(model),
        "rows": summary.row_count,
        "columns": Value::from_iter(iter_column_names(model)),
        "classes": model.classes.names,
        "held_out_error": summary.held_out_error,
        "held_out_rows": summary.held_out_row_count,
        "majority_error": summary.majority_error,
        "learner": summary.learner.name(),
        "spec": format_spec(model),
        "params": summary.learner.get_params(),
        "best_params": summary.best_params,
        "positive": get_positive_class(model),
        "threshold": model.threshold,
        "at_threshold": summary.at_threshold,
        "version": summary.version,
        "seed": summary.learner.common().random_state,
        "data_hash": summary.data_hash,
        "warnings": Value::from_iter(summary.warnings.iter().map(|warning| &*warning.message)),
    });
    if let Some(curve) = model.curve() {
        json[curve.key] = json!(curve.values);
        json[format!("{}s", curve.step)] = json!(curve.values.len());
    }
    if let Some(blend) = model.as_blend() {
        let get_name =
            |class: u32| &model.classes.names[model.present_classes[class as usize] as usize];
        let encode_entry = |entry: CommitteeEntry<'_>| {
            json!({
                "component": entry.kind,
                "cell": entry.partition_index,
                "classes": entry.class_pair.map(get_name),
                "setting": entry.component.hyperparameters,
                "n_members": entry.committee.n_members,
                "min_distance": entry.committee.min_distance,
            })
        };
        json["blend_weights"] = blend.encode_weights();
        json["cells"] = json!(count_partitions(blend));
        json["support_rows"] = json!(blend.list_support_indices().len());
        json["committees"] = iter_committees(blend).map(encode_entry).collect();
    }
    json
}
