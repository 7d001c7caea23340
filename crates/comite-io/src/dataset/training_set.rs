//! Reading of a training set.

use std::mem::take;

use comite::data::{Categories, OwnedFeatures};
use comite::typing::{
    self, Field, Hints, Kind, NumericColumn, RawColumn, Role, Schema, TypedTable, format_list,
};
use comite::{Control, Labels, Warning, WarningKind, parallel};

use super::raw::RawDataset;
use super::target;
use crate::column_names::resolve_columns;
use crate::error::format_note;
use crate::formats::{RowLocations, format_positional_name};
use crate::{Error, ReadOptions, Result, Source};

/// The labeled rows of a file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TrainingSet {
    /// A table of the feature columns, or a sparse matrix for a LIBSVM file.
    pub features: OwnedFeatures,
    /// The class of each row.
    pub labels: Labels,
    /// The sample weights, if [`ReadOptions::weight`] is set or an ARFF file has instance weights.
    pub weights: Option<Vec<f64>>,
    /// Group ids, numbered from 0 in order of appearance, if [`ReadOptions::group`] is set.
    pub groups: Option<Vec<u32>>,
    /// Numbers, or dates as days, if [`ReadOptions::time`] is set.
    pub times: Option<Vec<f64>>,
    /// The column types. Store them in the model, so that prediction parses files the same way.
    pub schema: Schema,
    /// The name of the target column.
    pub target: String,
    /// The number of rows dropped for a missing label.
    pub unlabeled_count: usize,
    /// Reader decisions to report, such as dropped columns.
    pub notes: Vec<String>,
    /// Possible problems in the data.
    pub warnings: Vec<Warning>,
}

/// Reads a training set from a file in any supported format, and infers its column types.
pub fn read_training(
    source: impl Into<Source>,
    options: &ReadOptions,
    control: &Control,
) -> Result<TrainingSet> {
    let source = source.into();
    let name = source.to_string();
    let read = || {
        let dataset = RawDataset::read(source, options, control)?;
        let (labels, warnings) = target::extract_labels(&dataset, options)?;
        let training_set = build_training_set(dataset, labels, warnings, options)?;
        require_features(&training_set.schema)?;
        Ok(training_set)
    };
    parallel::with_threads(options.threads, read).map_err(|error: Error| error.in_file(name))
}

pub(crate) fn require_features(schema: &Schema) -> Result<()> {
    if schema.feature_count() > 0 {
        return Ok(());
    }
    let columns =
        format_list(schema.columns.iter().map(|field| format!("{} ({})", field.name, field.role)));
    let hint = match schema.columns.len() {
        0 => return Err(Error::data("no row has a feature value")),
        1 => "if the file has more columns, specify --delimiter",
        _ => "--categorical or --numeric includes a dropped column",
    };
    Err(Error::data(format!("there are no feature columns, only {columns}; {hint}")))
}

pub(crate) fn build_training_set(
    mut dataset: RawDataset,
    mut labels: Labels,
    mut warnings: Vec<Warning>,
    options: &ReadOptions,
) -> Result<TrainingSet> {
    let unlabeled_count = labels.codes.iter().filter(|&&code| code == Categories::MISSING).count();
    if unlabeled_count > 0 {
        let labeled_rows =
            (0..labels.codes.len()).filter(|&row| labels.codes[row] != Categories::MISSING);
        let labeled_rows: Vec<usize> = labeled_rows.collect();
        dataset.retain_rows(&labeled_rows);
        labels = labels.select_rows(&labeled_rows);
    }
    let target = dataset.columns[dataset.target].name.clone();
    let find_column = |role| {
        Some(dataset.columns[dataset.roles.iter().position(|&other| other == role)?].clone())
    };
    let weights =
        find_column(Role::Weight).map(|raw| parse_weights(raw, &dataset.locations)).transpose()?;
    let mut instance_weights = take(&mut dataset.instance_weights);
    if instance_weights.iter().all(|&weight| weight == 1.0) {
        instance_weights.clear();
    }
    let weights = combine_weights(weights, instance_weights);
    let times =
        find_column(Role::Time).map(|raw| typing::parse_required_numbers(raw, dataset.date_order));
    let (time_kind, times) = times
        .transpose()
        .map_err(|error| dataset.locations.locate_error(error))?
        .map(|column| (column.kind, column.values))
        .unzip();
    let groups = find_column(Role::Group).map(encode_groups);
    let (features, mut schema) = match dataset.sparse.take() {
        Some((matrix, layout)) => {
            (OwnedFeatures::Sparse(matrix), Schema { sparse: Some(layout), ..Schema::default() })
        }
        None => {
            let typed = infer_feature_types(&mut dataset, options, time_kind)?;
            warnings.extend(typed.warnings);
            warnings.extend(typing::detect_target_leakage(&typed.table, &labels));
            dataset.notes.extend(typed.notes.into_iter().map(format_note));
            (OwnedFeatures::Table(typed.table), typed.schema)
        }
    };
    schema.target = Some(target.clone());
    let notes = dataset.notes;
    Ok(TrainingSet {
        features,
        labels,
        weights,
        groups,
        times,
        schema,
        target,
        unlabeled_count,
        notes,
        warnings,
    })
}

/// Infers the feature types, and builds a schema of all columns in file order.
pub(crate) fn infer_feature_types(
    dataset: &mut RawDataset,
    options: &ReadOptions,
    time_kind: Option<Kind>,
) -> Result<TypedTable> {
    let names = dataset.list_column_names();
    let resolve_names = |requested, option| -> Result<Vec<String>> {
        Ok(resolve_columns(&names, requested, option)?
            .into_iter()
            .map(|index| names[index].into())
            .collect())
    };
    let hints = Hints {
        categorical: resolve_names(&options.categorical, "categorical")?,
        numeric: resolve_names(&options.numeric, "numeric")?,
        index: list_index_columns(&names),
        date: resolve_names(&options.date, "date")?,
        codes: options.codes.clone(),
        date_order: dataset.date_order,
        ..Hints::default()
    };
    let (mut features, mut other_fields) = (Vec::new(), Vec::new());
    for (column, &role) in take(&mut dataset.columns).into_iter().zip(&dataset.roles) {
        let kind = match role {
            Role::Weight => Kind::Number,
            Role::Time => time_kind.unwrap_or_default(),
            Role::Ignored => Kind::Text,
            _ => Kind::Category,
        };
        match role {
            Role::Feature => features.push(column),
            _ => other_fields.push(Field { name: column.name, kind, role, ..Field::default() }),
        }
    }
    let typed = typing::infer_with_row_formatter(features, &hints, &|row| {
        dataset.locations.describe_row(row)
    });
    let mut typed = typed.map_err(|error| dataset.locations.locate_error(error))?;
    let ambiguities = take(&mut typed.ambiguities).into_iter().map(format_note);
    typed.warnings.extend(ambiguities.map(|message| Warning::new(WarningKind::Data, message)));
    let (mut features, mut other_fields) =
        (take(&mut typed.schema.columns).into_iter(), other_fields.into_iter());
    let next_field =
        |role: &Role| if *role == Role::Feature { features.next() } else { other_fields.next() };
    typed.schema.columns = dataset.roles.iter().filter_map(next_field).collect();
    typed.schema.named = dataset.has_header;
    Ok(typed)
}

/// The unnamed columns that precede named ones, which is how pandas and R save a row index.
fn list_index_columns(names: &[&str]) -> Vec<String> {
    let is_named = |index: &usize| names[*index] != format_positional_name(*index);
    // A header may name only the target.
    let count = (0..names.len().saturating_sub(1)).find(is_named).unwrap_or(0);
    (0..count).map(format_positional_name).collect()
}

pub(crate) fn parse_weights(raw: RawColumn, locations: &RowLocations) -> Result<Vec<f64>> {
    let column = raw.name.clone();
    let NumericColumn { values: weights, .. } =
        typing::parse_required_numbers(raw, None).map_err(|error| locations.locate_error(error))?;
    let Some(row) = weights.iter().position(|&weight| weight < 0.0) else { return Ok(weights) };
    let problem = format!("a weight cannot be negative; got {}", weights[row]);
    Err(locations.locate_error(comite::Error::InvalidValue { row, column, problem, remedy: None }))
}

/// Multiplies a weight column by the file's instance weights, which are empty if it has none.
pub(crate) fn combine_weights(
    column_weights: Option<Vec<f64>>,
    instance_weights: Vec<f64>,
) -> Option<Vec<f64>> {
    let Some(mut weights) = column_weights else {
        return Some(instance_weights).filter(|weights| !weights.is_empty());
    };
    weights.iter_mut().zip(instance_weights).for_each(|(weight, factor)| *weight *= factor);
    Some(weights)
}

/// Encodes groups as consecutive ids. A row with a missing group gets its own id. `NA` is a
/// group, since splitting a real one would leak.
fn encode_groups(raw: RawColumn) -> Vec<u32> {
    let categories = typing::normalize_labels_with_na(raw, true);
    let mut group_ids = vec![None; categories.levels.len()];
    let mut group_count = 0;
    let mut allocate_id = || {
        group_count += 1;
        group_count - 1
    };
    let get_id = |&code: &u32| match group_ids.get_mut(code as usize) {
        Some(id) => *id.get_or_insert_with(&mut allocate_id),
        None => allocate_id(),
    };
    categories.codes.iter().map(get_id).collect()
}
