//! `comite evaluate`: computes a model's metrics on labeled data.

use std::path::PathBuf;

use clap::Args;
use comite::typing::format_list;
use comite::{Control, Model};
use comite_io::{BatchOptions, Source, model_file};
use serde_json::json;

use super::prediction_stream::{Diagnostics, PredictionStream};
use crate::accumulator::PredictionAccumulator;
use crate::args::{DATA_HELP, InputArgs};
use crate::console::Console;
use crate::error::{CliError, Result};
use crate::format::{format_count, format_unlabeled_note};
use crate::output::{print_json, print_line, validate_output_paths, write_file};
use crate::report::{ModelReport, ReservoirSampler};
use crate::summary::evaluation::EvaluationSummary;
use crate::summary::model::summarize_model;

/// More distinct unknown labels than this indicate that the column is not the model's target.
const MAX_UNKNOWN_LABELS: usize = 1000;

#[derive(Args)]
pub struct EvaluateCommand {
    /// A model file saved by train
    model: PathBuf,
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// Also write an HTML report with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input_args: InputArgs,
}

struct PredictionResult {
    accumulator: PredictionAccumulator,
    /// Empty without `--report`.
    sampler: ReservoirSampler,
    diagnostics: Diagnostics,
}

impl EvaluateCommand {
    pub fn run(&self, console: &Console) -> Result<()> {
        let model = &model_file::load(&self.model)?;
        validate_output_paths(&[self.report.as_deref()], &[&self.model, &self.data])?;
        let PredictionResult { accumulator, sampler, diagnostics } =
            console.run_task(Some("predicting"), |context| self.predict_file(model, context))?;
        diagnostics.print_messages(console)?;
        let predictions = accumulator.get_predictions(model);
        let evaluation = EvaluationSummary::new(&predictions, &accumulator.class_names, model);
        if let Some((path, sample)) = self.report.as_ref().zip(sampler.into_sample(model)) {
            let title = format!("{} on {}", self.model.display(), Source::from(&self.data));
            let mut summary = summarize_model(model);
            summary.add_entries("Note", &diagnostics.notes);
            summary.add_entries("Warning", &diagnostics.warnings);
            let report = ModelReport { title, summary, model };
            let html = console.run_task(Some("generating the report"), |context| {
                let html = report.render_with_test_set(&predictions, &evaluation, &sample, context);
                html.map_err(|error| self.wrap_error(error))
            })?;
            write_file(path, &[], html)?;
        }
        if !self.json {
            return print_line(evaluation.to_text());
        }
        let mut json = evaluation.to_json();
        json["notes"] = json!(diagnostics.notes);
        json["warnings"] = json!(diagnostics.warnings);
        print_json(&json)
    }

    fn predict_file(&self, model: &Model, context: &Control) -> Result<PredictionResult> {
        let options = BatchOptions { read_labels: true, ..BatchOptions::default() };
        let mut stream =
            PredictionStream::open(model, &self.data, options, &self.input_args, context)?;
        let mut accumulator = PredictionAccumulator::new(model);
        let (mut sampler, mut unlabeled_count) = (ReservoirSampler::default(), 0);
        while accumulator.class_names.len() <= model.classes.len() + MAX_UNKNOWN_LABELS
            && let Some((batch, prediction)) = stream.predict_next_batch()?
        {
            let labels = batch.labels.as_ref();
            let labels = labels.map_or(vec![], |labels| accumulator.encode_labels(model, labels));
            for (row, &label) in labels.iter().enumerate() {
                let weight = batch.weights.as_ref().map(|weights| weights[row]);
                match label {
                    Some(label) => accumulator.add_row(&prediction, row, label, weight),
                    None => unlabeled_count += 1,
                }
            }
            if self.report.is_some() {
                sampler.add_batch(&batch, &labels).map_err(|error| self.wrap_error(error))?;
            }
        }
        let warning = check_labels(&accumulator, model).map_err(|error| self.wrap_error(error))?;
        let mut diagnostics = stream.collect_diagnostics();
        diagnostics.warnings.extend(warning);
        diagnostics.notes.extend(format_unlabeled_note(unlabeled_count));
        Ok(PredictionResult { accumulator, sampler, diagnostics })
    }

    fn wrap_error(&self, error: comite::Error) -> CliError {
        CliError::from_core(Source::from(&self.data), error)
    }
}

/// Returns a warning if some labels are unknown, and an error if no metric can be computed.
fn check_labels(rows: &PredictionAccumulator, model: &Model) -> comite::Result<Option<String>> {
    let predictions = rows.get_predictions(model);
    let (labels, weights) = (predictions.labels, predictions.weights);
    let (known, unknown) = rows.class_names.split_at(model.classes.len());
    let unknown_row_count = labels.iter().filter(|&&label| label as usize >= known.len()).count();
    let message = if labels.is_empty() {
        "no row has a label, so no metric can be computed".into()
    } else if weights.is_some_and(|weights| weights.iter().all(|&weight| weight == 0.0)) {
        "all weights are zero, so no metric can be computed".into()
    } else if unknown_row_count == labels.len() || unknown.len() > MAX_UNKNOWN_LABELS {
        let (labels, classes) = (format_list(unknown), format_list(known));
        format!("the labels ({labels}) are not the model's classes ({classes}); check --target")
    } else {
        let (rows, labels) = (format_count(unknown_row_count, "row"), format_list(unknown));
        let warning = format!("counted as misclassified {rows} with an unknown label: {labels}");
        return Ok((unknown_row_count > 0).then_some(warning));
    };
    Err(comite::Error::Data(message))
}
