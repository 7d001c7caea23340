//! Parquet files, read in batches of the requested columns.

mod annotations;
mod column;

use std::fs::File;

use comite::typing::{DecimalSeparator, DeclaredType, RawColumn, format_column_name};
use comite::{Control, parallel};
use foldhash::HashMap;

use parquet::basic::ConvertedType;
use parquet::errors::ParquetError;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;
use serde::Deserialize;

use self::annotations::{Annotation, read_annotations};
use self::column::ColumnDecoder;
use super::header::deduplicate_names;
use super::reader::{
    CHUNK_VALUE_COUNT, ColumnRequest, ReadPurpose, RowChunk, RowReader, TableFile,
};
use crate::error::{DataErrorKind, catch_panic};
use crate::{Error, ReadOptions, Result, limits};

impl From<ParquetError> for Error {
    fn from(cause: ParquetError) -> Self {
        Self::with_kind(
            DataErrorKind::Corrupt,
            format!("the Parquet file is corrupt, truncated or encrypted ({cause})"),
        )
    }
}

pub fn open_parquet(
    file: File,
    options: &ReadOptions,
    purpose: ReadPurpose,
    control: &Control,
) -> Result<TableFile> {
    let size = file.metadata()?.len();
    let reader = SerializedFileReader::new(file)?;
    let groups = reader.metadata().row_groups();
    let metadata = reader.metadata().file_metadata();
    let descriptors = metadata.schema_descr().columns();
    limits::check_column_count(descriptors.len())?;
    let sum_sizes = |sizes: &mut dyn Iterator<Item = i64>| {
        sizes.fold(0, |sum: u64, size| sum.saturating_add(size as u64))
    };
    let row_count = sum_sizes(&mut groups.iter().map(|group| group.num_rows()));
    let uncompressed_bytes = sum_sizes(
        &mut groups
            .iter()
            .flat_map(|group| group.columns())
            .map(|column| column.uncompressed_size()),
    );
    limits::check_expansion(
        size,
        uncompressed_bytes.max(row_count.saturating_mul(descriptors.len() as u64)),
    )?;
    let (mut columns, list_columns): (Vec<_>, Vec<_>) = descriptors
        .iter()
        .cloned()
        .enumerate()
        .partition(|(_, column)| column.max_rep_level() == 0);
    // pandas stores its index last, where it would become the default target.
    let pandas = PandasMetadata::from_file_metadata(metadata);
    columns
        .sort_by_key(|(_, column)| !pandas.index_columns.iter().any(|name| name == column.name()));
    let format_note =
        |(_, list): &(_, ColumnDescPtr)| format!("left out: {} (lists)", list.path().parts()[0]);
    let mut names: Vec<String> =
        columns.iter().map(|(_, column)| column.path().string().trim().into()).collect();
    let range_index = pandas.find_range_index(row_count).filter(|index| {
        let mut requested = purpose.passthrough_columns.iter().flat_map(|item| item.split(','));
        !names.contains(&index.name) && requested.any(|name| name.trim() == index.name)
    });
    names.extend(range_index.iter().map(|index| index.name.clone()));
    let (names, duplicate_names) = deduplicate_names(names);
    let notes = list_columns.iter().map(format_note).collect();
    let annotations = read_annotations(metadata);
    let get_declared_type = |(_, column): &(_, ColumnDescPtr)| {
        let is_categorical = column.converted_type() == ConvertedType::ENUM
            || annotations.get(&column.path().string()) == Some(&Annotation::Categorical);
        if is_categorical { DeclaredType::Categories } else { DeclaredType::Unknown }
    };
    let mut declared: Vec<_> = columns.iter().map(get_declared_type).collect();
    declared.resize(names.len(), DeclaredType::Unknown);
    let reader = ParquetReader {
        annotations,
        range_index,
        reader,
        columns,
        decimal: options.decimal,
        control: control.create_subtask(1.0 / row_count.max(1) as f64),
        decoders: Vec::new(),
        next_group: 0,
        remaining_row_count: 0,
        read_row_count: 0,
    };
    Ok(TableFile {
        notes,
        declared,
        ..TableFile::new("Parquet".into(), names, duplicate_names, "row", reader)
    })
}

/// The relevant part of the `pandas` key-value metadata.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PandasMetadata {
    /// Names, or objects for an index that is not stored.
    index_columns: Vec<serde_json::Value>,
}

/// A pandas index that is stored only as metadata. It becomes a last column if it is passed through.
#[derive(Deserialize)]
struct RangeIndex {
    name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    fn get_value(&self, row: u64) -> i128 {
        i128::from(self.start) + i128::from(self.step) * i128::from(row)
    }
}

impl PandasMetadata {
    /// Like pandas, it disregards a range whose length is not `row_count`.
    fn find_range_index(&self, row_count: u64) -> Option<RangeIndex> {
        let index = RangeIndex::deserialize(self.index_columns.first()?).ok()?;
        let excess =
            (index.get_value(row_count) - i128::from(index.stop)) * i128::from(index.step.signum());
        (0..i128::from(index.step).abs()).contains(&excess).then_some(index)
    }

    fn from_file_metadata(metadata: &FileMetaData) -> Self {
        let mut entries = metadata.key_value_metadata().into_iter().flatten();
        let entry = entries.find(|entry| entry.key == "pandas");
        entry.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok()).unwrap_or_default()
    }
}

struct ParquetReader {
    reader: SerializedFileReader<File>,
    /// The flat columns, each with its index in the file.
    columns: Vec<(usize, ColumnDescPtr)>,
    range_index: Option<RangeIndex>,
    annotations: HashMap<String, Annotation>,
    decimal: Option<DecimalSeparator>,
    control: Control,
    /// One per request, for the current row group; `None` for the range index.
    decoders: Vec<Option<ColumnDecoder>>,
    next_group: usize,
    remaining_row_count: usize,
    read_row_count: u64,
}

impl ParquetReader {
    /// Opens the next non-empty row group if the current one is exhausted; false at end of file.
    fn advance_row_group(&mut self, requests: &[ColumnRequest]) -> Result<bool> {
        while self.remaining_row_count == 0 && self.next_group < self.reader.num_row_groups() {
            let group = self.reader.get_row_group(self.next_group)?;
            let create_decoder = |request: &ColumnRequest| {
                let Some((index, column)) = self.columns.get(request.column) else {
                    return Ok(None);
                };
                let annotation = self.annotations.get(&column.path().string()).copied();
                let reader = group.get_column_reader(*index)?;
                Ok(Some(ColumnDecoder::new(column.clone(), reader, annotation, self.decimal)))
            };
            self.decoders = requests.iter().map(create_decoder).collect::<Result<_>>()?;
            self.remaining_row_count = group.metadata().num_rows() as usize;
            self.next_group += 1;
        }
        Ok(self.remaining_row_count > 0)
    }

    fn read_chunk(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<RowChunk> {
        let row_count =
            self.remaining_row_count.min((CHUNK_VALUE_COUNT / requests.len().max(1)).max(256));
        // The column readers share one file offset, so they cannot run in parallel.
        let rows = self.read_row_count..self.read_row_count + row_count as u64;
        let read_batch = |(decoder, request): (&mut Option<ColumnDecoder>, &ColumnRequest)| {
            let batch = decoder.as_mut().map(|decoder| decoder.read_batch(row_count)).transpose();
            batch.map_err(|error| {
                let name = format_column_name(&self.columns[request.column].1.path().string());
                error.with_location(format!("row group {}, {name}", self.next_group))
            })
        };
        let batches =
            self.decoders.iter_mut().zip(requests).map(read_batch).collect::<Result<Vec<_>>>()?;
        parallel::try_map(
            batches.into_iter().zip(columns).zip(requests),
            |((batch, column), request)| {
                if let Some(index) = self.range_index.as_ref().filter(|_| batch.is_none()) {
                    rows.clone()
                        .for_each(|row| column.push_text(&index.get_value(row).to_string()));
                }
                batch.map_or(Ok(()), |batch| batch.append_to(column, request))
            },
        )?;
        let lines = rows.map(|row| row + 1).collect();
        self.remaining_row_count -= row_count;
        self.read_row_count += row_count as u64;
        self.control.advance(row_count as f64);
        Ok(RowChunk { lines, ..RowChunk::default() })
    }
}

impl RowReader for ParquetReader {
    fn read_rows(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<Vec<RowChunk>> {
        catch_panic(|| {
            Ok(if self.advance_row_group(requests)? {
                vec![self.read_chunk(requests, columns)?]
            } else {
                Vec::new()
            })
        })
    }
}
