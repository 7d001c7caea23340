//! Validation of the target column: it must be unambiguous and contain classes.

use comite::data::{Categories, LabelKind, Labels};
use comite::typing::{
    NA, Role, TargetCheck, encode_labels, format_list, has_many_numeric_classes,
    normalize_labels_with_na, quote_value, validate_target,
};
use comite::{Warning, WarningKind};
use foldhash::HashMap;

use super::raw::RawDataset;
use crate::column_names::{is_target_name, resolve_columns};
use crate::error::{DataErrorKind, append_remedy};
use crate::{Error, ReadOptions, Result};

/// A column with more distinct values than this is not suggested as a target.
const MAX_SUGGESTED_CLASSES: usize = 30;

/// Returns the label of every row, with [`Categories::MISSING`] for a missing one, and warnings.
pub fn extract_labels(
    dataset: &RawDataset,
    options: &ReadOptions,
) -> Result<(Labels, Vec<Warning>)> {
    let column = &dataset.columns[dataset.target];
    let is_categorical =
        resolve_columns(&dataset.list_column_names(), &options.categorical, "categorical")?
            .contains(&dataset.target);
    let parse_labels =
        |na_is_class| encode_labels(&normalize_labels_with_na(column.clone(), na_is_class));
    let mut labels = parse_labels(false);
    let has_na = labels.classes.kind == LabelKind::Text && column.contains_string(NA);
    if has_na && dataset.is_declared_target {
        labels = parse_labels(true);
    }
    let missing_count = labels.codes.iter().filter(|&&code| code == Categories::MISSING).count();
    let name = &column.name;
    let message = find_ambiguity(dataset, missing_count - column.count_overflow_values())
        .map(|reason| format!("the target is ambiguous: the last column, {name}, {reason}"))
        .or_else(|| {
            find_invalid_reason(&labels, is_categorical)
                .map(|reason| format!("the target, {name}, {reason}"))
        });
    match message {
        Some(message) if dataset.sparse.is_some() => {
            Err(Error::with_kind(DataErrorKind::InvalidTarget, message))
        }
        Some(message) => Err(Error::with_kind(
            DataErrorKind::InvalidTarget,
            format!("{message}. {}", suggest_targets(dataset)),
        )),
        None => {
            let numeric_warning =
                (!is_categorical).then(|| check_numeric_classes(&labels, name)).flatten();
            let na_warning = (has_na && !dataset.is_declared_target)
                .then(|| check_na_class(&labels, name))
                .flatten();
            let warnings = [numeric_warning, na_warning, check_similar_classes(&labels, name)]
                .into_iter()
                .flatten();
            let warnings =
                warnings.map(|message| Warning::new(WarningKind::Data, message)).collect();
            Ok((labels, warnings))
        }
    }
}

fn find_ambiguity(dataset: &RawDataset, missing_count: usize) -> Option<String> {
    if !dataset.is_default_target || is_target_name(&dataset.columns[dataset.target].name) {
        return None;
    }
    let mut features =
        dataset.columns.iter().zip(&dataset.roles).filter(|(_, role)| **role == Role::Feature);
    match features.find(|(column, _)| is_target_name(&column.name)) {
        Some((other, _)) => Some(format!("is not the column named {}", other.name)),
        None => (missing_count > 0).then(|| {
            format!("has no value in {missing_count} of {} rows", dataset.locations.row_count())
        }),
    }
}

/// Returns the reason why the labels are not valid classes, if any.
fn find_invalid_reason(labels: &Labels, is_categorical: bool) -> Option<String> {
    let check = if is_categorical { TargetCheck::ClassLimitOnly } else { TargetCheck::Strict };
    match labels.classes.names.as_slice() {
        [] => Some("has no values".into()),
        [name] => Some(format!("has only one class, {}", quote_value(name))),
        _ => validate_target(labels, check).err().map(|error| append_remedy(error, error.remedy())),
    }
}

fn check_numeric_classes(labels: &Labels, name: &str) -> Option<String> {
    let class_count = labels.classes.len();
    has_many_numeric_classes(labels).then(|| {
        format!(
            "the target, {name}, has {class_count} distinct numbers; each is an unordered class"
        )
    })
}

fn check_na_class(labels: &Labels, name: &str) -> Option<String> {
    let is_code = |class: &String| class.bytes().all(|byte| byte.is_ascii_uppercase());
    labels.classes.names.iter().any(is_code).then(|| {
        format!(
            "the target, {name}, has {NA}, which is a missing label; if it is a class, specify \
             --categorical {name}"
        )
    })
}

/// Warns of two labels that may be variants of one class. Short ones, such as hid and hId, are
/// codes.
fn check_similar_classes(labels: &Labels, name: &str) -> Option<String> {
    let mut seen = HashMap::default();
    let (first, second) = labels.classes.names.iter().find_map(|class| {
        let is_code = class.len() <= 3
            && class.chars().skip(1).any(char::is_uppercase)
            && class.chars().any(char::is_lowercase);
        let is_fraction = class.parse::<f64>().is_ok_and(|number| number.fract() != 0.0);
        let key =
            comite::typing::fold_case(class.trim_end_matches(if is_fraction { '0' } else { '.' }));
        (class.len() > 1 && !is_code)
            .then(|| seen.insert(key, class))?
            .map(|similar| (similar, class))
    })?;
    Some(format!(
        "the target, {name}, has both {} and {}, which count as two classes",
        quote_value(first),
        quote_value(second)
    ))
}

/// Returns the candidate target columns, the most likely first.
fn find_target_candidates(dataset: &RawDataset) -> Vec<String> {
    let features =
        dataset.columns.iter().zip(&dataset.roles).filter(|(_, role)| **role == Role::Feature);
    let mut candidates: Vec<(usize, &String)> = features
        .filter_map(|(column, _)| match is_target_name(&column.name) {
            true => Some((0, &column.name)),
            false => Some((
                column.count_distinct_values(MAX_SUGGESTED_CLASSES).filter(|&n| n > 1)?,
                &column.name,
            )),
        })
        .collect();
    candidates.sort_by_key(|&(class_count, _)| class_count);
    candidates.into_iter().map(|(_, name)| name.clone()).collect()
}

fn suggest_targets(dataset: &RawDataset) -> String {
    match format_list(find_target_candidates(dataset)) {
        candidates if candidates.is_empty() => "Specify the target with --target".into(),
        candidates => format!("Specify the target with --target; candidates are {candidates}"),
    }
}
