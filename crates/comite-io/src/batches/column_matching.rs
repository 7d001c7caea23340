//! Matching of a model's columns to those of a prediction file.

use comite::typing::{Field, Role, Schema, find_name};

use crate::column_names::{is_target_name, resolve_column, resolve_columns};
use crate::error::DataErrorKind;
use crate::formats::TableFile;
use crate::{Error, ReadOptions, Result};

/// The file's column indices for the model's features and target.
pub struct ColumnMatch {
    pub features: Vec<usize>,
    pub target: Option<usize>,
    pub note: Option<String>,
}

/// Creates a numeric schema for a model that was trained without one.
pub fn create_numeric_schema(column_count: usize) -> Schema {
    let create_field = |index| Field { name: format!("column {index}"), ..Field::default() };
    Schema { columns: (1..=column_count).map(create_field).collect(), ..Schema::default() }
}

/// Matches by name if both the model and the file have names, and otherwise by position.
pub fn match_columns(
    file: &TableFile,
    schema: &Schema,
    options: &ReadOptions,
    passthrough: &[usize],
) -> Result<ColumnMatch> {
    let specified = options
        .target
        .as_ref()
        .map(|name| resolve_column(&file.names, name, "target"))
        .transpose()?;
    if schema.named && file.has_header {
        let features = schema.find_features(&file.names)?;
        let is_duplicate = |name: &&String| file.duplicate_names.contains(name);
        schema.reject_duplicate_names(
            features.iter().map(|&index| &file.names[index]).filter(is_duplicate),
        )?;
        let target = specified.or_else(|| find_target_by_name(file, schema, &features));
        return Ok(ColumnMatch { features, target, note: None });
    }
    let mut excluded = resolve_columns(&file.names, &options.ignore, "ignore")?;
    if let Some(weight) = &options.weight {
        excluded.push(resolve_column(&file.names, weight, "weight")?);
    }
    let conventional_target = file.names.iter().rposition(|name| is_target_name(name));
    let target = specified.or(file.target).or(conventional_target);
    let column_count = file.names.len();
    let list_columns_except = |skipped: &[usize]| {
        (0..column_count).filter(|index| !skipped.contains(index)).collect::<Vec<_>>()
    };
    // Columns named in the options may or may not have been in the training data.
    let excluded_and_passthrough = [&excluded[..], passthrough].concat();
    let has_target = schema.columns.iter().any(|create_field| create_field.role == Role::Target);
    let exclusion_sets: &[&[usize]] = if has_target {
        &[&[], &excluded, &excluded_and_passthrough]
    } else {
        &[&excluded, &excluded_and_passthrough]
    };
    let try_match =
        |skipped: &&[usize]| match_by_position(list_columns_except(skipped), schema, target);
    let best_match = exclusion_sets
        .iter()
        .filter_map(try_match)
        .min_by_key(|matched| matched.target.is_some() && target.is_none() && !has_target);
    let mut matched = best_match.ok_or_else(|| {
        let subject = if file.has_header { "the model" } else { "the file" };
        let (total_count, feature_count) = (schema.columns.len(), schema.feature_count());
        let alternative = if total_count > feature_count + 1 {
            format!(", or all {total_count} training columns")
        } else {
            String::new()
        };
        Error::with_kind(DataErrorKind::MissingColumn, format!("{subject} has no column names, so columns match by position; the model needs {feature_count} \
             and optionally the target{alternative}, but the file has {column_count}"
        ))
    })?;
    matched.note =
        schema.named.then(|| "the file has no header, so columns match by position".into());
    Ok(matched)
}

/// Finds the training target by name or, for a model trained on a data frame, the most likely of
/// the remaining columns.
fn find_target_by_name(file: &TableFile, schema: &Schema, features: &[usize]) -> Option<usize> {
    let training_target = schema.target.as_ref().and_then(|name| find_name(&file.names, name));
    if schema.columns.iter().any(|create_field| create_field.role == Role::Target) {
        return training_target.filter(|index| !features.contains(index));
    }
    let requested: Vec<&str> =
        schema.columns.iter().map(|create_field| create_field.name.as_str()).collect();
    let mut is_known = vec![false; file.names.len()];
    comite::typing::find_names(&file.names, &requested)
        .into_iter()
        .flatten()
        .for_each(|index| is_known[index] = true);
    let unknown_columns: Vec<usize> =
        (0..file.names.len()).filter(|&index| !is_known[index]).collect();
    let conventional_target =
        unknown_columns.iter().copied().find(|&index| is_target_name(&file.names[index]));
    training_target
        .or(conventional_target)
        .or(unknown_columns.first().copied().filter(|_| unknown_columns.len() == 1))
}

/// The file may have all training columns or only the features, with or without the target.
fn match_by_position(
    columns: Vec<usize>,
    schema: &Schema,
    specified: Option<usize>,
) -> Option<ColumnMatch> {
    let iter_roles = || schema.columns.iter().map(|create_field| create_field.role);
    let all_roles: Vec<Role> = iter_roles().collect();
    let used_roles: Vec<Role> =
        iter_roles().filter(|role| matches!(role, Role::Feature | Role::Target)).collect();
    [all_roles, used_roles].into_iter().find_map(|mut roles| {
        let target_index = roles.iter().position(|&role| role == Role::Target);
        roles.retain(|&role| role != Role::Target);
        let default_target = columns.get(target_index.unwrap_or(roles.len())).copied();
        let target = specified.or(default_target.filter(|_| columns.len() == roles.len() + 1));
        let remaining: Vec<usize> =
            columns.iter().copied().filter(|&index| Some(index) != target).collect();
        let features = remaining.iter().zip(&roles).filter(|(_, role)| **role == Role::Feature);
        let features = features.map(|(&index, _)| index).collect();
        (remaining.len() == roles.len()).then_some(ColumnMatch { features, target, note: None })
    })
}
