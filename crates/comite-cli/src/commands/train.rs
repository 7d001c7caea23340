//! `comite train`: fits a model to a file, and saves it.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use comite::estimator::ThresholdMetrics;
use comite::evaluation::{OwnedTraining, create_sample_split};
use comite::metrics::Metric;
use comite::{Control, Learner, Model, Prediction, Training};
use comite_io::{Source, TrainingSet, model_file};
use serde_json::{Value, json};

use crate::args::{DATA_HELP, InputArgs, TrainingArgs, list_holdout_warnings, to_training_data};
use crate::console::Console;
use crate::error::{CliError, Result};
use crate::format::{format_duration, format_percent, format_unlabeled_note};
use crate::output::{self, CSV_EXTENSIONS, OTHER_DATA_EXTENSIONS, Output};
use crate::report::ModelReport;
use crate::summary::evaluation::EvaluationSummary;
use crate::summary::layout::KeyValueList;
use crate::summary::model::{summarize_model, summarize_model_as_json};

#[derive(Args)]
pub struct TrainCommand {
    #[arg(help = DATA_HELP)]
    data: PathBuf,
    /// The model file [default: the data's name with .comite, overwriting no file]
    #[arg(short, long, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// NAME or NAME:KEY=VALUE,...; --help lists them all
    #[arg(short, long, default_value = "committee")]
    learner: String,
    /// Also write an HTML report with charts; this requires additional fits
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input_args: InputArgs,
    #[command(flatten)]
    training_args: TrainingArgs,
}

struct FitResult {
    model: Model,
    fit_seconds: f64,
    /// Present with `--train-rows`.
    test: Option<TestResult>,
}

struct TestResult {
    training_error: Option<f64>,
    test_set: OwnedTraining,
    prediction: Prediction,
    evaluation: EvaluationSummary,
}

impl TrainCommand {
    pub fn get_thread_count(&self) -> Result<Option<usize>> {
        self.training_args.get_thread_count(std::slice::from_ref(&self.learner))
    }

    pub fn run(&self, seed: u64, console: &Console) -> Result<()> {
        let learner = self.training_args.build_learner(&self.learner, seed)?;
        let path = self.resolve_model_path();
        output::validate_output_paths(&[Some(&path), self.report.as_deref()], &[&self.data])?;
        let data_extensions = [CSV_EXTENSIONS, OTHER_DATA_EXTENSIONS].concat();
        output::reject_extensions(&path, &data_extensions, "a model")?;
        let dataset = self.training_args.read_dataset(&self.data, &self.input_args, console)?;
        console.print_warnings(&dataset.warnings)?;
        let data = to_training_data(&dataset);
        let wrap_error = |error| CliError::from_core(Source::from(&self.data), error);
        let mut result = console.run_task(Some("training"), |context| {
            let mut result =
                self.fit_and_test(&learner, &data, seed, context).map_err(wrap_error)?;
            let summary = &mut result.model.summary;
            if summary.held_out_error.is_some() {
                summary.warnings.extend(
                    list_holdout_warnings(&learner, &dataset, context).map_err(wrap_error)?,
                );
            }
            Ok::<_, CliError>(result)
        })?;
        let model = &mut result.model;
        console.print_warnings(&model.summary.warnings)?;
        model.summary.warnings.splice(..0, dataset.warnings.iter().cloned());
        model.schema = Some(dataset.schema.clone());
        let path = self.save_model(model)?;
        if let Some(report_path) = &self.report {
            let title = format!("Trained on {}", Source::from(&self.data));
            let (model, mut summary) = (&result.model, result.summarize_fit(&dataset, &path));
            summary.add_entries("Warning", &model.summary.warnings);
            let report = ModelReport { title, summary, model };
            let html = console.run_task(Some("generating the report"), |context| {
                let html = match &result.test {
                    Some(TestResult { test_set, prediction, evaluation, .. }) => {
                        let predictions = test_set.score_prediction(model, prediction);
                        report.render_with_test_set(&predictions, evaluation, test_set, context)
                    }
                    None => report.render_with_cross_validation(&data, context),
                };
                html.map_err(wrap_error)
            })?;
            output::write_file(report_path, &[&path], html)?;
        }
        if self.json {
            output::print_json(&result.to_json(&dataset, &path))
        } else {
            output::print_line(result.summarize_fit(&dataset, &path))
        }
    }

    fn fit_and_test(
        &self,
        learner: &Learner,
        data: &Training<'_>,
        seed: u64,
        context: &Control,
    ) -> comite::Result<FitResult> {
        let Some(row_count) = self.training_args.train_rows else {
            return fit_model(learner, data, context);
        };
        let split = create_sample_split(data, row_count, seed)?;
        let (train_set, test_set) = (
            OwnedTraining::from_rows(data, &split.train),
            OwnedTraining::from_rows(data, &split.test),
        );
        let mut result =
            fit_model(learner, &train_set.as_training(), &context.create_subtask(0.8))?;
        let (model, context) = (&mut result.model, context.create_subtask(0.1));
        let prediction = model.predict_with(train_set.features.view(), &context)?;
        let training_error =
            train_set.score_prediction(model, &prediction).compute_metric(Metric::Error);
        let prediction = model.predict_with(test_set.features.view(), &context)?;
        let predictions = test_set.score_prediction(model, &prediction);
        let evaluation = EvaluationSummary::new(&predictions, &model.classes.names, model);
        model.summary.held_out_error = evaluation.metrics.error;
        model.summary.held_out_row_count = evaluation.metrics.rows;
        model.summary.majority_error = evaluation.metrics.majority_error.unwrap_or_default();
        model.summary.at_threshold = model.threshold.and(model.positive_class).map(|positive| {
            let scores = &evaluation.metrics.per_class[positive as usize];
            ThresholdMetrics { recall: scores.recall, precision: scores.precision }
        });
        result.test = Some(TestResult { training_error, test_set, prediction, evaluation });
        Ok(result)
    }

    /// Returns `--output`, or else the first unused `DATA[-N].comite` in the working directory.
    fn resolve_model_path(&self) -> PathBuf {
        let get_stem = |path: &Path| path.file_stem().map(PathBuf::from).unwrap_or_default();
        let is_gzip = |path: &Path| path.extension().is_some_and(|extension| extension == "gz");
        let stem = match Source::from(&self.data) {
            Source::File(path) if is_gzip(&path) => get_stem(&get_stem(&path)),
            Source::File(path) => get_stem(&path),
            Source::Example(name) => get_stem(name.as_ref()),
            _ => "model".into(),
        };
        let mut candidates = (1..u32::MAX).map(|number| match number {
            1 => PathBuf::from(format!("{}.comite", stem.display())),
            _ => PathBuf::from(format!("{}-{number}.comite", stem.display())),
        });
        let find_unused = || candidates.find(|path| path.symlink_metadata().is_err());
        self.output.clone().or_else(find_unused).unwrap_or_default()
    }

    fn save_model(&self, model: &Model) -> Result<PathBuf> {
        let bytes = model_file::to_bytes(model);
        loop {
            let path = self.resolve_model_path();
            let output = Output::create(&path, &[&self.data])?;
            output.write(&bytes)?;
            match output.commit_file(self.output.is_some()) {
                // Another process has just created this path, so retry with the next.
                Err(CliError::Runtime(_)) if self.resolve_model_path() != path => {}
                result => return result.map(|()| path),
            }
        }
    }
}

fn fit_model(learner: &Learner, data: &Training, context: &Control) -> comite::Result<FitResult> {
    let start = Instant::now();
    let model = learner.fit_with(data, context)?;
    Ok(FitResult { model, fit_seconds: start.elapsed().as_secs_f64(), test: None })
}

impl FitResult {
    fn summarize_fit(&self, dataset: &TrainingSet, model_path: &Path) -> KeyValueList {
        let mut list = summarize_model(&self.model);
        let training_error = self.test.as_ref().and_then(|test| test.training_error);
        list.add_entries("Training error", training_error.map(format_percent));
        list.add_entries("Note", format_unlabeled_note(dataset.unlabeled_count));
        list.add_entries("Note", &dataset.notes);
        let fit_time = format_duration(self.fit_seconds);
        list.add_entry("Saved", format!("{} (trained in {fit_time})", model_path.display()));
        list
    }

    fn to_json(&self, dataset: &TrainingSet, model_path: &Path) -> Value {
        let mut json = summarize_model_as_json(&self.model);
        json["model"] = json!(model_path.to_string_lossy());
        json["fit_seconds"] = json!(self.fit_seconds);
        json["unlabelled"] = json!(dataset.unlabeled_count);
        json["notes"] = json!(dataset.notes);
        if let Some(test) = &self.test {
            json["training_error"] = json!(test.training_error);
            json["test"] = test.evaluation.to_json();
        }
        json
    }
}
