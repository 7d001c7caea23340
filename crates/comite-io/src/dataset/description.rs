//! Per-column summary of a file.

use std::cmp::Reverse;
use std::mem::take;

use comite::data::{Categories, OwnedFeatures, Table, Values};
use comite::typing::{
    Field, Kind, NA, RawColumn, Role, encode_labels, normalize_labels, normalize_labels_with_na,
};
use comite::{Control, Warning, parallel};
use serde::Serialize;

use super::raw::RawDataset;
use super::target;
use super::training_set::{build_training_set, infer_feature_types, require_features};
use crate::error::format_note;
use crate::{Error, ReadOptions, Result, Source};

/// A summary of a file as training would read it.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// A human-readable description of the format and the dialect.
    pub format: String,
    /// Whether the file has column names.
    #[serde(rename = "header")]
    pub has_header: bool,
    /// The number of rows, including unlabeled ones.
    #[serde(rename = "rows")]
    pub row_count: usize,
    /// The number of rows with a missing label.
    #[serde(rename = "unlabelled")]
    pub unlabeled_count: usize,
    /// Every column of the file. A sparse file has only its labels.
    pub columns: Vec<ColumnSummary>,
    /// The number of feature columns.
    #[serde(rename = "width")]
    pub feature_count: usize,
    /// The number of stored values in a sparse file.
    #[serde(rename = "stored_values")]
    pub stored_value_count: Option<usize>,
    /// The name of the target column; `None` if it is ambiguous or invalid.
    pub target: Option<String>,
    /// Each class, with its number of rows.
    pub classes: Vec<(String, usize)>,
    /// The error that training would report, if any.
    pub problem: Option<String>,
    /// Reader decisions to report, such as dropped columns.
    pub notes: Vec<String>,
    /// Possible problems in the data.
    pub warnings: Vec<Warning>,
}

/// One column of a [`Description`]. An ignored column is not read, and has no statistics.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct ColumnSummary {
    /// The column's name.
    pub name: String,
    /// The inferred type.
    pub kind: Kind,
    /// How training uses the column.
    pub role: Role,
    /// The number of missing values.
    #[serde(rename = "missing")]
    pub missing_count: usize,
    /// The number of distinct values.
    #[serde(rename = "distinct")]
    pub distinct_count: usize,
    /// The minimum and maximum of a numeric or date feature.
    pub range: Option<(f64, f64)>,
    /// The range or the most frequent values, formatted for display.
    pub values: String,
}

/// Summarizes a file. An ambiguous or invalid target is reported in [`Description::problem`].
pub fn describe_data(
    source: impl Into<Source>,
    options: &ReadOptions,
    control: &Control,
) -> Result<Description> {
    let source = source.into();
    let name = source.to_string();
    let read = || Description::from_dataset(RawDataset::read(source, options, control)?, options);
    parallel::with_threads(options.threads, read).map_err(|error| error.in_file(name))
}

fn extract_data_message(error: Error) -> Result<String> {
    match error {
        Error::Data { message, .. } => Ok(message),
        error => Err(error),
    }
}

impl Description {
    fn from_dataset(mut dataset: RawDataset, options: &ReadOptions) -> Result<Self> {
        let sparse = dataset.sparse.as_ref().map(|(matrix, _)| matrix);
        let mut description = Self {
            format: dataset.format.clone(),
            has_header: dataset.has_header,
            row_count: dataset.locations.row_count(),
            feature_count: sparse.map_or(0, |matrix| matrix.column_count()),
            stored_value_count: sparse
                .map(|matrix| (0..matrix.row_count()).map(|row| matrix.row(row).len()).sum()),
            ..Self::default()
        };
        let raw = dataset.columns.clone();
        let (fields, table) = match target::extract_labels(&dataset, options) {
            Ok((labels, warnings)) => {
                let training_set = build_training_set(dataset, labels, warnings, options)?;
                let class_counts = training_set.labels.count_classes();
                description.classes =
                    training_set.labels.classes.names.into_iter().zip(class_counts).collect();
                description.problem = require_features(&training_set.schema)
                    .err()
                    .map(extract_data_message)
                    .transpose()?;
                (description.target, description.unlabeled_count) =
                    (Some(training_set.target), training_set.unlabeled_count);
                (description.notes, description.warnings) =
                    (training_set.notes, training_set.warnings);
                match training_set.features {
                    OwnedFeatures::Table(table) => (training_set.schema.columns, table),
                    _ => Default::default(),
                }
            }
            Err(error) => {
                description.problem = Some(extract_data_message(error)?);
                description.infer_without_target(&mut dataset, options)?
            }
        };
        description.feature_count += table.columns().len();
        let na_is_class = description.classes.iter().any(|(class, _)| class == NA);
        description.columns = summarize_columns(fields, table, raw, na_is_class);
        Ok(description)
    }

    /// Infers the column types with the rejected target as a feature.
    fn infer_without_target(
        &mut self,
        dataset: &mut RawDataset,
        options: &ReadOptions,
    ) -> Result<(Vec<Field>, Table)> {
        if dataset.sparse.is_some() {
            return Ok(Default::default());
        }
        let column = take(&mut dataset.columns[dataset.target]);
        dataset.columns[dataset.target] = RawColumn::text(column.name.clone(), column.into_text());
        dataset.roles[dataset.target] = Role::Feature;
        let typed = infer_feature_types(dataset, options, None)?;
        self.notes = take(&mut dataset.notes)
            .into_iter()
            .chain(typed.notes.into_iter().map(format_note))
            .collect();
        self.warnings = typed.warnings;
        Ok((typed.schema.columns, typed.table))
    }
}

fn summarize_columns(
    mut fields: Vec<Field>,
    table: Table,
    raw: Vec<RawColumn>,
    na_is_class: bool,
) -> Vec<ColumnSummary> {
    if fields.is_empty() {
        let name = raw[0].name.clone();
        fields.push(Field { name, kind: Kind::Category, role: Role::Target, ..Field::default() });
    }
    let mut feature_columns = table.into_columns().into_iter();
    let columns = fields.into_iter().zip(raw).map(|(field, raw)| {
        let values = (field.role == Role::Feature).then(|| feature_columns.next()).flatten();
        (field, values.map(|column| column.values).ok_or(raw))
    });
    parallel::map(columns, |(Field { name, kind, role, .. }, values)| {
        let statistics = match values {
            _ if role == Role::Ignored => ColumnSummary::default(),
            Ok(Values::Numbers(numbers)) => summarize_numbers(numbers, kind),
            Ok(Values::Categories(categories)) => summarize_categories(&categories),
            Err(raw) if role == Role::Target => {
                let labels = encode_labels(&normalize_labels_with_na(raw, na_is_class));
                summarize_categories(&Categories {
                    levels: labels.classes.names,
                    codes: labels.codes,
                })
            }
            Err(raw) => {
                let (overflow_count, statistics) =
                    (raw.count_overflow_values(), summarize_categories(&normalize_labels(raw)));
                ColumnSummary {
                    missing_count: statistics.missing_count - overflow_count,
                    ..statistics
                }
            }
        };
        ColumnSummary { name, kind, role, ..statistics }
    })
}

fn summarize_numbers(mut numbers: Vec<f64>, kind: Kind) -> ColumnSummary {
    let row_count = numbers.len();
    numbers.retain(|number| !number.is_nan());
    let missing_count = row_count - numbers.len();
    numbers.sort_unstable_by(f64::total_cmp);
    numbers.dedup();
    let range = numbers.first().copied().zip(numbers.last().copied());
    let format_number = |number: f64| match kind {
        Kind::Date => comite::typing::format_date(number),
        Kind::Boolean => (number != 0.0).to_string(),
        _ if number != 0.0 && !(1e-4..1e12).contains(&number.abs()) => format!("{number:.3e}"),
        _ => ((number * 1e6).round() / 1e6).to_string(),
    };
    let values = range
        .map(|(min, max)| format!("{} to {}", format_number(min), format_number(max)))
        .unwrap_or_default();
    ColumnSummary {
        missing_count,
        distinct_count: numbers.len(),
        range,
        values,
        ..ColumnSummary::default()
    }
}

fn summarize_categories(categories: &Categories) -> ColumnSummary {
    const MAX_DISPLAYED_LEVELS: usize = 4;
    let counts = categories.count_levels();
    let mut order: Vec<usize> = (0..counts.len()).collect();
    order.sort_by_key(|&code| Reverse(counts[code]));
    let truncate_level = |&code: &usize| {
        let level = &categories.levels[code];
        let prefix: String =
            level.chars().take(24).map(|c| if c.is_control() { ' ' } else { c }).collect();
        if level.chars().count() > 24 { prefix + "…" } else { prefix }
    };
    let mut displayed: Vec<String> =
        order.iter().take(MAX_DISPLAYED_LEVELS).map(truncate_level).collect();
    displayed.extend((order.len() > MAX_DISPLAYED_LEVELS).then(|| "…".into()));
    let missing_count = categories.codes.len() - counts.iter().sum::<usize>();
    ColumnSummary {
        missing_count,
        distinct_count: order.len(),
        values: displayed.join(", "),
        ..ColumnSummary::default()
    }
}
