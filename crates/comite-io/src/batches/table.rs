//! Batches from a tabular file.

use comite::data::OwnedFeatures;
use comite::typing::{Converter, Kind, RawColumn, normalize_labels_with_na};
use comite::{Warning, WarningKind};

use super::batch::{Batch, BatchOptions, FileMetadata};
use super::column_matching::{create_numeric_schema, match_columns};
use super::column_options::reject_conflicting_options;
use crate::column_names::{resolve_column, resolve_columns};
use crate::dataset::{combine_weights, parse_weights};
use crate::error::DataErrorKind;
use crate::formats::{ColumnRequest, ColumnUsage, RowLocations, TableFile};
use crate::totals::{TotalsDetector, list_remaining_rows};
use crate::{Error, ReadOptions, Result, limits};

pub struct TableBatchReader {
    pub(super) metadata: FileMetadata,
    file: TableFile,
    converter: Converter,
    /// The features, the row labels, the passthrough columns, then the labels and the weights if
    /// requested.
    requests: Vec<ColumnRequest>,
    feature_count: usize,
    na_is_class: bool,
    row_label_count: usize,
    totals_detector: TotalsDetector,
    /// Read ahead, to identify the last batch.
    next_batch: Option<RawBatch>,
    empty_rows: RowCounter,
    totals_rows: RowCounter,
}

/// Consecutive rows before conversion.
struct RawBatch {
    columns: Vec<RawColumn>,
    locations: RowLocations,
    empty_lines: Vec<u64>,
    instance_weights: Vec<f64>,
}

#[derive(Default)]
struct RowCounter {
    count: usize,
    first_line: Option<u64>,
}

impl RowCounter {
    fn add_line(&mut self, line: u64) {
        self.count += 1;
        self.first_line.get_or_insert(line);
    }
}

impl TableBatchReader {
    pub fn new(
        mut file: TableFile,
        batch_options: BatchOptions,
        options: &ReadOptions,
    ) -> Result<Self> {
        let numeric_schema;
        let schema = match batch_options.schema.filter(|schema| schema.sparse.is_none()) {
            Some(schema) => schema,
            None if batch_options.feature_count > limits::MAX_COLUMNS => {
                return Err(Error::data(format!(
                    "the model takes {} columns; use a LIBSVM file",
                    batch_options.feature_count
                )));
            }
            None => {
                numeric_schema = create_numeric_schema(batch_options.feature_count);
                &numeric_schema
            }
        };
        let passthrough = resolve_columns(&file.names, batch_options.passthrough_columns, "keep")?;
        let matched = match_columns(&file, schema, options, &passthrough)?;
        reject_conflicting_options(
            &file,
            schema,
            &matched.features,
            options,
            batch_options.read_labels,
        )?;
        let features =
            schema.features().zip(&matched.features).map(|(field, &column)| match field.kind {
                Kind::Category | Kind::Text => ColumnRequest::verbatim(column),
                _ => ColumnRequest {
                    training_decimal: Some(field.decimal),
                    ..ColumnRequest::inferred(column)
                },
            });
        let mut requests: Vec<ColumnRequest> = features.collect();
        let row_labels = file.request_row_labels(&requests);
        requests.extend(&row_labels);
        let request_passthrough =
            |&column| ColumnRequest::verbatim(column).with_usage(ColumnUsage::Passthrough);
        requests.extend(passthrough.iter().map(request_passthrough));
        if batch_options.read_labels {
            let name = schema
                .target
                .as_ref()
                .map_or("the labels".into(), |name| format!("the target, {name}"));
            let create_error = || {
                Error::with_kind(
                    DataErrorKind::MissingColumn,
                    format!("no column contains {name}; specify one with --target"),
                )
            };
            requests.push(ColumnRequest::verbatim(matched.target.ok_or_else(create_error)?));
            if let Some(weight) = &options.weight {
                let column = resolve_column(&file.names, weight, "weight")?;
                requests.push(ColumnRequest::inferred(column));
            }
        }
        let metadata = FileMetadata {
            passthrough_names: passthrough.iter().map(|&index| file.names[index].clone()).collect(),
            target: matched.target.map(|index| file.names[index].clone()),
            notes: std::mem::take(&mut file.notes).into_iter().chain(matched.note).collect(),
        };
        let (converter, feature_count) =
            (Converter::new(schema, options.date_order), matched.features.len());
        Ok(Self {
            metadata,
            file,
            converter,
            requests,
            feature_count,
            na_is_class: batch_options.na_is_class,
            row_label_count: row_labels.len(),
            totals_detector: TotalsDetector::for_schema(schema),
            next_batch: None,
            empty_rows: RowCounter::default(),
            totals_rows: RowCounter::default(),
        })
    }

    /// Returns no rows at end of file.
    fn read_raw_batch(&mut self) -> Result<RawBatch> {
        let mut batch = RawBatch {
            columns: self.requests.iter().map(ColumnRequest::create_column).collect(),
            locations: RowLocations::new(self.file.location_unit),
            empty_lines: Vec::new(),
            instance_weights: Vec::new(),
        };
        while batch.locations.row_count() == 0
            && let chunks = self.file.reader.read_rows(&self.requests, &mut batch.columns)?
            && !chunks.is_empty()
        {
            for chunk in chunks {
                batch.locations.extend(chunk.lines);
                batch.empty_lines.extend(chunk.empty_lines);
                batch.instance_weights.extend(chunk.weights);
            }
        }
        Ok(batch)
    }

    pub fn read_batch(&mut self) -> Result<Option<Batch>> {
        let mut batch = self.next_batch.take().map_or_else(|| self.read_raw_batch(), Ok)?;
        if batch.locations.row_count() == 0 && batch.empty_lines.is_empty() {
            self.add_final_notes();
            return Ok(None);
        }
        let mut next_batch = self.read_raw_batch()?;
        let is_last = next_batch.locations.row_count() == 0;
        if is_last {
            batch.empty_lines.append(&mut next_batch.empty_lines);
        }
        self.next_batch = Some(next_batch);
        let excluded_rows = self.find_excluded_rows(&batch, is_last);
        self.convert_batch(batch, &excluded_rows).map(Some)
    }

    /// Returns the ascending indices of the rows of totals and of possible header rows.
    fn find_excluded_rows(&mut self, batch: &RawBatch, is_last: bool) -> Vec<usize> {
        let columns = &batch.columns[..self.feature_count + self.row_label_count];
        let mut rows = self.totals_detector.find_rows(&Vec::from_iter(columns), is_last);
        rows.iter().for_each(|&row| self.totals_rows.add_line(batch.locations.get_line(row)));
        batch.empty_lines.iter().for_each(|&line| self.empty_rows.add_line(line));
        let is_ambiguous =
            |&row: &usize| self.file.ambiguous_lines.contains(&batch.locations.get_line(row));
        rows.extend((0..batch.locations.row_count()).take_while(is_ambiguous));
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    fn convert_batch(&mut self, batch: RawBatch, excluded_rows: &[usize]) -> Result<Batch> {
        let layout = OutputLayout::new(&batch, excluded_rows);
        let RawBatch { mut columns, mut locations, mut instance_weights, .. } = batch;
        let passthrough_start = self.feature_count + self.row_label_count;
        let passthrough_end = passthrough_start + self.metadata.passthrough_names.len();
        let passthrough = (columns.drain(self.feature_count..passthrough_end))
            .skip(self.row_label_count)
            .map(|column| layout.insert_empty_rows(column).into_text())
            .collect();
        if !excluded_rows.is_empty() {
            let rows = list_remaining_rows(locations.row_count(), excluded_rows);
            columns.iter_mut().for_each(|column| column.select_rows(rows.iter().copied()));
            instance_weights =
                rows.iter().filter_map(|&row| instance_weights.get(row).copied()).collect();
            locations = locations.select(&rows);
        }
        let mut other_columns = columns.split_off(self.feature_count).into_iter();
        let table = self.converter.convert(columns, &|row| locations.describe_row(row));
        let features = OwnedFeatures::Table(table.map_err(|error| locations.locate_error(error))?);
        let labels =
            other_columns.next().map(|raw| normalize_labels_with_na(raw, self.na_is_class));
        let weights = other_columns.next().zip(self.requests.last()).map(|(mut raw, request)| {
            raw.name.clone_from(&self.file.names[request.column]);
            parse_weights(raw, &locations)
        });
        let weights =
            combine_weights(weights.transpose()?, instance_weights).filter(|_| labels.is_some());
        Ok(Batch {
            features,
            passthrough,
            labels,
            weights,
            unpredicted_rows: layout.unpredicted_rows,
        })
    }

    fn add_final_notes(&mut self) {
        self.metadata.notes.extend(self.file.reader.take_note());
        for (counter, description) in
            [(&mut self.empty_rows, "empty rows"), (&mut self.totals_rows, "rows of totals")]
        {
            if let RowCounter { count, first_line: Some(line) } = std::mem::take(counter) {
                let unit = self.file.location_unit;
                let note =
                    format!("{description} get no prediction: {count}, the first on {unit} {line}");
                self.metadata.notes.push(note);
            }
        }
    }

    pub fn collect_warnings(&self) -> Vec<Warning> {
        let warnings =
            self.file.warnings.iter().map(|message| Warning::new(WarningKind::Data, message));
        warnings.chain(self.converter.warnings()).collect()
    }
}

/// The positions of a batch's rows among its empty rows.
#[derive(Default)]
struct OutputLayout {
    /// For each output row, its index in the batch's columns, or `None` if it is empty. The list
    /// is empty if every row is predicted.
    source_rows: Vec<Option<usize>>,
    unpredicted_rows: Vec<usize>,
}

impl OutputLayout {
    fn new(batch: &RawBatch, excluded_rows: &[usize]) -> Self {
        if batch.empty_lines.is_empty() && excluded_rows.is_empty() {
            return Self::default();
        }
        let rows =
            (0..batch.locations.row_count()).map(|row| (batch.locations.get_line(row), Some(row)));
        let mut rows: Vec<_> =
            rows.chain(batch.empty_lines.iter().map(|&line| (line, None))).collect();
        rows.sort();
        let source_rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
        let is_unpredicted = |&index: &usize| {
            source_rows[index].is_none_or(|row| excluded_rows.binary_search(&row).is_ok())
        };
        Self {
            unpredicted_rows: (0..source_rows.len()).filter(is_unpredicted).collect(),
            source_rows,
        }
    }

    fn insert_empty_rows(&self, mut column: RawColumn) -> RawColumn {
        if !self.source_rows.is_empty() {
            column.select_rows(self.source_rows.iter().map(|row| row.unwrap_or(usize::MAX)));
        }
        column
    }
}
