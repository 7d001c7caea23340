//! Streaming of prediction data in batches, in constant memory.

mod batch;
mod column_matching;
mod column_options;
mod sparse;
mod table;

use comite::{Control, Warning, parallel};

use crate::formats::{self, DataFile, ReadPurpose};
use crate::{Error, ReadOptions, Result, Source};
use sparse::SparseBatchReader;
use table::TableBatchReader;

use batch::FileMetadata;
pub use batch::{Batch, BatchOptions};

/// An iterator over batches of a file's rows, converted for a model. It ends after the first error.
pub struct BatchReader {
    file_name: String,
    threads: Option<usize>,
    control: Control,
    reader: FormatReader,
    has_failed: bool,
}

enum FormatReader {
    Table(Box<TableBatchReader>),
    Sparse(Box<SparseBatchReader>),
}

impl BatchReader {
    /// Opens `source` and matches its columns to the model's.
    pub fn open(
        source: impl Into<Source>,
        batch_options: BatchOptions,
        options: &ReadOptions,
        control: &Control,
    ) -> Result<Self> {
        let source = source.into();
        let file_name = source.to_string();
        let purpose = ReadPurpose {
            is_prediction: true,
            model_schema: batch_options.schema,
            passthrough_columns: batch_options.passthrough_columns,
        };
        let open = || match formats::open_file(source, options, purpose, control)? {
            DataFile::Table(table) => Ok(FormatReader::Table(
                TableBatchReader::new(table, batch_options, options)?.into(),
            )),
            DataFile::Sparse(reader) => {
                Ok(FormatReader::Sparse(SparseBatchReader::new(reader, batch_options)?.into()))
            }
        };
        let reader = open().map_err(|error: Error| error.in_file(&file_name))?;
        Ok(Self {
            file_name,
            threads: options.threads,
            control: control.clone(),
            reader,
            has_failed: false,
        })
    }

    fn metadata(&self) -> &FileMetadata {
        match &self.reader {
            FormatReader::Table(table) => &table.metadata,
            FormatReader::Sparse(sparse) => &sparse.metadata,
        }
    }

    /// The names of the passthrough columns, as in the file's header.
    pub fn passthrough_names(&self) -> &[String] {
        &self.metadata().passthrough_names
    }

    /// The name of the file's target column, if it has one.
    pub fn target(&self) -> Option<&str> {
        self.metadata().target.as_deref()
    }

    /// Reader decisions to report, such as skipped title rows.
    pub fn notes(&self) -> &[String] {
        &self.metadata().notes
    }

    /// Warnings about the rows read so far; call it after the last batch.
    pub fn warnings(&self) -> Vec<Warning> {
        match &self.reader {
            FormatReader::Table(table) => table.collect_warnings(),
            FormatReader::Sparse(sparse) => sparse.collect_warnings(),
        }
    }
}

impl Iterator for BatchReader {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        if self.has_failed {
            return None;
        }
        let batch = parallel::with_threads(self.threads, || {
            self.control.check_cancelled()?;
            match &mut self.reader {
                FormatReader::Table(table) => table.read_batch(),
                FormatReader::Sparse(sparse) => sparse.read_batch(),
            }
        });
        self.has_failed = batch.is_err();
        batch.map_err(|error| error.in_file(&self.file_name)).transpose()
    }
}
