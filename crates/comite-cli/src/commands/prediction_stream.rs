//! Streams a model's predictions for a file in batches, for `predict` and `evaluate`.

use std::path::Path;

use comite::preprocessing::MissingAndUnknownCounts;
use comite::typing::NA;
use comite::{Control, Model, Prediction};
use comite_io::{Batch, BatchOptions, BatchReader, Source};

use crate::args::InputArgs;
use crate::console::Console;
use crate::error::{CliError, Result};
use crate::format::format_count;

pub struct PredictionStream<'a> {
    model: &'a Model,
    source: Source,
    pub reader: BatchReader,
    /// Has zero progress weight, since progress is measured in bytes read.
    context: Control,
    value_counts: MissingAndUnknownCounts,
}

pub struct Diagnostics {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl<'a> PredictionStream<'a> {
    /// The feature columns of `options` are set from `model`.
    pub fn open(
        model: &'a Model,
        path: &Path,
        options: BatchOptions<'_>,
        input_args: &InputArgs,
        context: &Control,
    ) -> Result<Self> {
        let na_is_class = model.classes.names.iter().any(|class| class == NA);
        let options = BatchOptions {
            schema: model.schema.as_ref(),
            feature_count: model.column_count(),
            na_is_class,
            ..options
        };
        Ok(Self {
            model,
            source: path.into(),
            reader: BatchReader::open(path, options, &input_args.to_read_options()?, context)?,
            context: context.create_subtask(0.0),
            value_counts: MissingAndUnknownCounts::default(),
        })
    }

    pub fn predict_next_batch(&mut self) -> Result<Option<(Batch, Prediction)>> {
        let Some(batch) = self.reader.next().transpose()? else { return Ok(None) };
        let prediction = self.model.predict_with(batch.features.view(), &self.context);
        let prediction = prediction.map_err(|error| CliError::from_core(&self.source, error))?;
        self.value_counts += prediction.value_counts;
        Ok(Some((batch, prediction)))
    }

    /// Returns the notes and warnings on the batches read so far.
    pub fn collect_diagnostics(&self) -> Diagnostics {
        let MissingAndUnknownCounts { missing, unknown } = self.value_counts;
        let mut notes = self.reader.notes().to_vec();
        let warnings = self.reader.warnings().into_iter().map(|w| w.message).collect();
        if missing > 0 {
            notes.push(format!("found {}", format_count(missing, "missing value")));
        }
        if unknown > 0 {
            let values = format_count(unknown, "value");
            notes.push(format!("found {values} with an unknown category"));
        }
        Diagnostics { notes, warnings }
    }
}

impl Diagnostics {
    pub fn print_messages(&self, console: &Console) -> Result<()> {
        self.notes.iter().for_each(|note| console.print_note(note));
        console.print_warnings(&self.warnings)
    }
}
