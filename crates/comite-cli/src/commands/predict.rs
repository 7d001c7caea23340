//! `comite predict`: writes a CSV record for each row, in constant memory.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use comite::{Control, Model, Prediction, parallel};
use comite_io::{Batch, BatchOptions, model_file};

use super::explanation::ExplanationFormatter;
use super::prediction_stream::{Diagnostics, PredictionStream};
use crate::args::{DATA_HELP, InputArgs, create_range_parser};
use crate::console::Console;
use crate::csv::CsvFormatter;
use crate::error::{CliError, Result};
use crate::format::format_count;
use crate::output::{OTHER_DATA_EXTENSIONS, Output, reject_extensions};

/// The number of rows that one thread formats at a time.
const ROWS_PER_CHUNK: usize = 4096;

#[derive(Args)]
pub struct PredictCommand {
    /// A model file saved by train
    model: PathBuf,
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT.csv", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Add each class's probability, as p_CLASS
    #[arg(long)]
    proba: bool,
    /// Copy an input column, such as an id, to the output
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// The name of the prediction column
    #[arg(long, value_name = "NAME", default_value = "prediction")]
    prediction_column: String,
    /// Add the K features with the largest effect on the probability, as reason_N and effect_N
    #[arg(long, value_name = "K", value_parser = create_range_parser(1..=1000))]
    explain: Option<usize>,
    /// Write fields such as =1+1 unchanged, although a spreadsheet would evaluate them
    #[arg(long)]
    no_formula_guard: bool,
    #[command(flatten)]
    input_args: InputArgs,
}

impl PredictCommand {
    pub fn run(&self, console: &Console) -> Result<()> {
        let model = model_file::load(&self.model)?;
        let output = Output::create(&self.output, &[&self.model, &self.data])?;
        reject_extensions(&self.output, OTHER_DATA_EXTENSIONS, "plain CSV")?;
        // A progress bar would be interleaved with output to the same terminal.
        let is_terminal = matches!(output, Output::Stdout) && io::stdout().is_terminal();
        let label = (!is_terminal).then_some("predicting");
        let diagnostics =
            console.run_task(label, |context| self.write_csv(&model, &output, context))?;
        diagnostics.print_messages(console)?;
        output.commit_file(true)
    }

    fn write_csv(&self, model: &Model, output: &Output, context: &Control) -> Result<Diagnostics> {
        let options = BatchOptions { passthrough_columns: &self.keep, ..BatchOptions::default() };
        let mut stream =
            PredictionStream::open(model, &self.data, options, &self.input_args, context)?;
        let csv = &CsvFormatter::new(!self.no_formula_guard);
        let explainer = ExplanationFormatter::new(model, self.explain, csv);
        let mut column_names = stream.reader.passthrough_names().to_vec();
        column_names.push(self.prediction_column.clone());
        if self.proba {
            column_names.extend(model.classes.names.iter().map(|class| format!("p_{class}")));
        }
        column_names.extend(explainer.iter_column_names());
        check_unique_names(&column_names)?;
        // Read before writing the header, so that an error in the first batch produces no output.
        let mut next_batch = stream.predict_next_batch()?;
        output.write(csv.format_record(&column_names).as_bytes())?;
        // CSV readers skip a blank line, so a single empty field is quoted.
        let empty_prediction = match column_names.len() - stream.reader.passthrough_names().len() {
            _ if column_names.len() == 1 => "\"\"".into(),
            field_count => ",".repeat(field_count - 1),
        };
        let formatter = RowFormatter {
            csv,
            class_names: &model.classes.names,
            has_probabilities: self.proba,
            empty_prediction,
        };
        while let Some((batch, prediction)) = next_batch {
            let explanations = explainer.format_batch(&batch, &context.create_subtask(0.0))?;
            for chunk in formatter.format_chunks(&batch, &prediction, &explanations) {
                output.write(chunk.as_bytes())?;
            }
            next_batch = stream.predict_next_batch()?;
        }
        let mut diagnostics = stream.collect_diagnostics();
        if let count @ 1.. = csv.get_guarded_count() {
            diagnostics.notes.push(format!(
                "changed {} that a spreadsheet would evaluate, by adding a leading apostrophe; \
                 --no-formula-guard writes them unchanged",
                format_count(count, "field")
            ));
        }
        Ok(diagnostics)
    }
}

struct RowFormatter<'a> {
    csv: &'a CsvFormatter,
    class_names: &'a [String],
    has_probabilities: bool,
    /// The fields after the passthrough columns, for a row with no prediction.
    empty_prediction: String,
}

impl RowFormatter<'_> {
    fn format_chunks(
        &self,
        batch: &Batch,
        prediction: &Prediction,
        explanations: &[String],
    ) -> Vec<String> {
        let probabilities = self.has_probabilities.then(|| prediction.probabilities());
        let row_count = prediction.codes.len() + batch.unpredicted_rows.len();
        parallel::map((0..row_count).step_by(ROWS_PER_CHUNK), |start| {
            let (mut text, mut float_buffer) = (String::new(), zmij::Buffer::new());
            for output_row in start..row_count.min(start + ROWS_PER_CHUNK) {
                for column in &batch.passthrough {
                    self.csv.push_field(&mut text, column.get(output_row).unwrap_or_default());
                    text.push(',');
                }
                match batch.unpredicted_rows.binary_search(&output_row) {
                    Ok(_) => text.push_str(&self.empty_prediction),
                    Err(unpredicted_count) => {
                        let row = output_row - unpredicted_count;
                        self.csv.push_field(
                            &mut text,
                            &self.class_names[prediction.codes[row] as usize],
                        );
                        for &probability in probabilities.iter().flat_map(|matrix| matrix.row(row))
                        {
                            text.push(',');
                            text.push_str(float_buffer.format(probability));
                        }
                        text.extend(explanations.get(row).map(String::as_str));
                    }
                }
                text.push('\n');
            }
            text
        })
    }
}

fn check_unique_names(column_names: &[String]) -> Result<()> {
    let mut seen = HashSet::new();
    let Some(name) = column_names.iter().find(|&name| !seen.insert(name)) else { return Ok(()) };
    let message = format!("duplicate output column {name}; change --keep or --prediction-column");
    Err(CliError::Usage(message))
}
