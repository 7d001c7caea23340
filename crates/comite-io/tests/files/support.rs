use std::path::PathBuf;

use comite::Control;
use comite::data::{OwnedFeatures, Table, Values};
use comite_io::{
    Batch, BatchOptions, BatchReader, ReadOptions, Result, Source, TrainingSet, read_training,
};

pub fn create_source(contents: impl AsRef<[u8]>) -> Source {
    Source::Memory { name: "data.csv".into(), bytes: contents.as_ref().into() }
}

pub fn create_target_options(name: &str) -> ReadOptions {
    ReadOptions { target: Some(name.into()), ..ReadOptions::default() }
}

pub fn read_with_options(contents: impl AsRef<[u8]>, options: &ReadOptions) -> Result<TrainingSet> {
    read_training(create_source(contents), options, &Control::default())
}

#[track_caller]
pub fn read_table(contents: impl AsRef<[u8]>) -> TrainingSet {
    read_with_options(contents, &ReadOptions::default()).unwrap()
}

#[track_caller]
pub fn assert_contains(message: impl ToString, fragments: &[&str]) {
    let message = message.to_string();
    assert!(
        fragments.iter().all(|fragment| message.contains(fragment)),
        "{fragments:?} not all in: {message}"
    );
}

#[track_caller]
pub fn assert_read_error(contents: impl AsRef<[u8]>, fragments: &[&str]) {
    assert_contains(read_with_options(contents, &ReadOptions::default()).unwrap_err(), fragments);
}

pub fn get_table(features: &OwnedFeatures) -> &Table {
    let OwnedFeatures::Table(table) = features else { panic!("not a table") };
    table
}

/// Formats each row, with `_` for a missing value and quotes around a category.
pub fn format_rows(features: &OwnedFeatures) -> Vec<String> {
    let format_row = |row| -> Vec<String> {
        if let OwnedFeatures::Sparse(sparse) = features {
            return sparse.row(row).map(|(column, value)| format!("{column}:{value}")).collect();
        }
        let format_value = |values: &Values| match values {
            Values::Numbers(numbers) if numbers[row].is_nan() => "_".into(),
            Values::Numbers(numbers) => numbers[row].to_string(),
            Values::Categories(categories) => {
                categories.get(row).map_or("_".into(), |c| format!("'{c}'"))
            }
        };
        get_table(features).columns().iter().map(|column| format_value(&column.values)).collect()
    };
    (0..features.view().row_count()).map(|row| format_row(row).join(" ")).collect()
}

pub fn list_feature_names(dataset: &TrainingSet) -> Vec<&str> {
    dataset.schema.features().map(|field| field.name.as_str()).collect()
}

pub fn list_labels(dataset: &TrainingSet) -> Vec<&str> {
    dataset
        .labels
        .codes
        .iter()
        .map(|&code| dataset.labels.classes.names[code as usize].as_str())
        .collect()
}

/// Returns `header`, then a line for each index below `count`.
pub fn generate_lines(header: &str, count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

pub fn create_batch_options(dataset: &TrainingSet) -> BatchOptions<'_> {
    BatchOptions {
        schema: Some(&dataset.schema),
        feature_count: dataset.schema.feature_count(),
        ..BatchOptions::default()
    }
}

/// Returns all batches of a file, and its warnings.
pub fn read_batches(
    contents: impl AsRef<[u8]>,
    batch_options: BatchOptions,
) -> Result<(Vec<Batch>, String)> {
    let mut reader = BatchReader::open(
        create_source(contents),
        batch_options,
        &ReadOptions::default(),
        &Control::default(),
    )?;
    let batches = reader.by_ref().collect::<Result<_>>()?;
    Ok((batches, reader.warnings().iter().map(|warning| format!("{warning}\n")).collect()))
}

/// Formats a file's rows as a model trained on `dataset` would receive them.
#[track_caller]
pub fn read_prediction_rows(dataset: &TrainingSet, contents: impl AsRef<[u8]>) -> Vec<String> {
    read_batches(contents, create_batch_options(dataset))
        .unwrap()
        .0
        .iter()
        .flat_map(|batch| format_rows(&batch.features))
        .collect()
}

/// Returns the directory of public data sets.
pub fn get_data_directory() -> PathBuf {
    std::env::var_os("COMITE_DATA").expect("COMITE_DATA must be set").into()
}

/// Formats each output row as its passthrough fields, then its features or `-` if it gets no
/// prediction.
#[track_caller]
pub fn read_output_rows(
    dataset: &TrainingSet,
    contents: impl AsRef<[u8]>,
    keep: &[&str],
) -> Vec<String> {
    let keep: Vec<String> = keep.iter().map(|&name| name.into()).collect();
    let options = BatchOptions { passthrough_columns: &keep, ..create_batch_options(dataset) };
    let mut rows = Vec::new();
    for batch in read_batches(contents, options).unwrap().0 {
        let mut features = format_rows(&batch.features);
        batch.unpredicted_rows.iter().for_each(|&row| features.insert(row, "-".into()));
        for (row, features) in features.iter().enumerate() {
            let fields = batch.passthrough.iter().map(|column| column.get(row).unwrap_or_default());
            rows.push(Vec::from_iter(fields.chain([&**features])).join("|"));
        }
    }
    rows
}
