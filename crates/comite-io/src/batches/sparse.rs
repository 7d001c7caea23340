//! Batches from a LIBSVM file.

use comite::data::{OwnedFeatures, SparseRows};
use comite::typing::{
    DecimalSeparator, DeclaredType, Kind, RawColumn, SparseLayout, normalize_labels,
};
use comite::{Warning, WarningKind};

use super::batch::{Batch, BatchOptions, FileMetadata};
use crate::column_names::resolve_columns;
use crate::formats::libsvm::{LibsvmReader, SparseChunk};
use crate::{Error, Result};

pub struct SparseBatchReader {
    pub(super) metadata: FileMetadata,
    reader: LibsvmReader,
    feature_count: usize,
    /// The first feature index, as declared, or else as in training, or else from the first rows.
    base: Option<u32>,
    read_labels: bool,
    /// The number of values with an index that the model does not have.
    out_of_range_count: usize,
}

impl SparseBatchReader {
    pub fn new(reader: LibsvmReader, batch_options: BatchOptions) -> Result<Self> {
        let mut fields = batch_options.schema.into_iter().flat_map(|schema| schema.features());
        if let Some(field) = fields.find(|field| field.kind == Kind::Category) {
            let name = &field.name;
            return Err(Error::data(format!(
                "the model needs categories in column {name}, and a LIBSVM file has only numbers"
            )));
        }
        let label = String::from("label");
        let passthrough_names =
            vec![
                label.clone();
                resolve_columns(&[&label], batch_options.passthrough_columns, "keep")?.len()
            ];
        let training_layout = batch_options.schema.and_then(|schema| schema.sparse);
        Ok(Self {
            metadata: FileMetadata { passthrough_names, target: Some(label), notes: Vec::new() },
            base: reader.declared_base.or(training_layout.map(|layout| layout.base)),
            reader,
            feature_count: batch_options.feature_count,
            read_labels: batch_options.read_labels,
            out_of_range_count: 0,
        })
    }

    pub fn read_batch(&mut self) -> Result<Option<Batch>> {
        let mut matrix = SparseRows::new(self.feature_count);
        let mut labels = RawColumn::new("label", DeclaredType::Categories, DecimalSeparator::Point);
        while matrix.row_count() == 0 {
            let chunks = self.reader.read_chunks()?;
            if chunks.is_empty() {
                return Ok(None);
            }
            if chunks.iter().all(|chunk| chunk.lines.is_empty()) {
                continue;
            }
            let layout =
                SparseLayout { base: self.detect_index_base(&chunks)?, width: self.feature_count };
            for chunk in chunks {
                self.out_of_range_count += chunk.append_to(&mut matrix, layout)?;
                chunk.append_labels_to(&mut labels);
            }
        }
        let passthrough =
            self.metadata.passthrough_names.iter().map(|_| labels.clone().into_text()).collect();
        let labels = self.read_labels.then(|| normalize_labels(labels));
        Ok(Some(Batch {
            features: OwnedFeatures::Sparse(matrix),
            passthrough,
            labels,
            weights: None,
            unpredicted_rows: Vec::new(),
        }))
    }

    fn detect_index_base(&mut self, chunks: &[SparseChunk]) -> Result<u32> {
        if let Some(base) = self.base {
            return Ok(base);
        }
        let iter_indices = || chunks.iter().flat_map(SparseChunk::iter_indices);
        match (iter_indices().min(), iter_indices().max()) {
            // Rows of zeros are the same from either base.
            (None, _) => Ok(1),
            (Some(0), _) => Ok(*self.base.insert(0)),
            (_, Some(max)) if max as usize >= self.feature_count => Ok(*self.base.insert(1)),
            _ => Err(Error::data(
                "the indices may count from 0 or from 1, and the model was not trained on a LIBSVM \
                 file; specify --index-base 0 or --index-base 1",
            )),
        }
    }

    pub fn collect_warnings(&self) -> Vec<Warning> {
        let count = self.out_of_range_count;
        let message =
            format!("values with an index outside the training range were skipped: {count}");
        Vec::from_iter((count > 0).then(|| Warning::new(WarningKind::Data, message)))
    }
}
