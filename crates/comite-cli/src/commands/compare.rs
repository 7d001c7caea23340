//! `comite compare`: cross-validates learners on the same folds, with significance tests.

use std::path::{Path, PathBuf};

use clap::Args;
use comite::Learner;
use comite::evaluation::{CrossValidator, FoldResult};
use comite::metrics::Metric;
use comite_io::{Source, TrainingSet};

use crate::args::{
    DATA_HELP, InputArgs, TrainingArgs, create_range_parser, list_holdout_warnings,
    to_training_data,
};
use crate::console::Console;
use crate::error::{CliError, Result};
use crate::format::format_count;
use crate::output::{print_json, print_line, validate_output_paths, write_file};
use crate::report::render_comparison;
use crate::summary::comparison::{Comparison, DatasetResult};

#[derive(Args)]
pub struct CompareCommand {
    #[arg(help = DATA_HELP, required = true)]
    data: Vec<PathBuf>,
    /// NAME or NAME:KEY=VALUE,...; repeat the flag for each learner [default: every learner]
    #[arg(short, long)]
    learner: Vec<String>,
    /// The number of folds in each repeat
    #[arg(long, value_name = "N", default_value_t = 10, conflicts_with = "train_rows")]
    #[arg(value_parser = create_range_parser(2..=10_000))]
    folds: usize,
    /// The number of repeats, each with a new shuffle
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = create_range_parser(1..=1000))]
    repeats: usize,
    /// Also save the table, as CSV or LaTeX according to the extension
    #[arg(short, long, value_name = "TABLE.csv|.tex")]
    output: Option<PathBuf>,
    /// Also write an HTML report with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input_args: InputArgs,
    #[command(flatten)]
    training_args: TrainingArgs,
}

impl CompareCommand {
    pub fn get_thread_count(&self) -> Result<Option<usize>> {
        self.training_args.get_thread_count(&self.learner)
    }

    pub fn run(&self, seed: u64, console: &Console) -> Result<()> {
        let serializer = self.output.as_deref().map(select_serializer).transpose()?;
        let inputs: Vec<&Path> = self.data.iter().map(PathBuf::as_path).collect();
        validate_output_paths(&[self.output.as_deref(), self.report.as_deref()], &inputs)?;
        let comparison = self.compare_learners(seed, console)?;
        // The files are written first, since a broken pipe on standard output ends the command.
        if let Some((path, serialize)) = self.output.as_ref().zip(serializer) {
            write_file(path, &[], serialize(&comparison))?;
        }
        if let Some(path) = &self.report {
            write_file(path, &[], render_comparison(&comparison))?;
        }
        if self.json { print_json(&comparison.to_json()) } else { print_line(comparison.to_text()) }
    }

    fn compare_learners(&self, seed: u64, console: &Console) -> Result<Comparison> {
        let (args, mut specs) = (&self.training_args, self.learner.clone());
        if specs.is_empty() {
            specs.extend(Learner::list_defaults().iter().map(|learner| learner.name().into()));
        }
        let learners = specs.iter().map(|spec| args.build_learner(spec, seed));
        let learners: Vec<Learner> = learners.collect::<Result<_>>()?;
        // Read all files first, so that an error in the last does not waste the fits on the others.
        let datasets =
            self.data.iter().map(|path| args.read_dataset(path, &self.input_args, console));
        let datasets: Vec<TrainingSet> = datasets.collect::<Result<_>>()?;
        let (fold_count, repeat_count) = (self.folds, self.repeats);
        let validator =
            CrossValidator { fold_count, repeat_count, train_row_count: args.train_rows, seed };
        let metric = args.metric.unwrap_or(Metric::Error);
        let mut results = Vec::new();
        for (path, dataset) in self.data.iter().zip(datasets) {
            let name = Source::from(path).to_string();
            let read_warnings = dataset.warnings.iter().map(|warning| format!("{name}: {warning}"));
            console.print_warnings(read_warnings.clone())?;
            let (scores, holdout_warnings) = console.run_task(Some(&name), |context| {
                let wrap_error = |error| CliError::from_core(&name, error);
                let scores = validator
                    .run(&learners, &to_training_data(&dataset), context)
                    .map_err(wrap_error)?;
                Ok::<_, CliError>((
                    scores,
                    list_holdout_warnings(&learners[0], &dataset, context).map_err(wrap_error)?,
                ))
            })?;
            let mut result =
                DatasetResult::new(path.display().to_string(), &dataset, scores, metric);
            result.notes.extend(self.check_split_count(&result));
            result.notes.extend(check_undefined_scores(&result, metric));
            for (spec, fold_results) in specs.iter().zip(&result.cross_validation.fold_results) {
                result
                    .warnings
                    .extend(aggregate_warnings(&format!("{name}: {spec}"), fold_results));
            }
            let format_warning = |warning| format!("{name}: {}: {warning}", specs[0]);
            result.warnings.extend(holdout_warnings.iter().map(format_warning));
            console.print_warnings(&result.warnings)?;
            result.warnings.splice(..0, read_warnings);
            results.push(result);
        }
        Ok(Comparison::new(specs, metric, results))
    }

    /// Returns a note if there are fewer splits than requested, or too few for a test.
    fn check_split_count(&self, result: &DatasetResult) -> Option<String> {
        if result.cross_validation.repeat_count < self.repeats {
            Some("time-based splits are identical in every repeat, so they are used once".into())
        } else if self.training_args.train_rows.is_some() {
            let note = "a significance test requires more than one sample; increase --repeats";
            (self.repeats == 1).then(|| note.into())
        } else {
            let note = format!("too few rows, groups or times for {} folds", self.folds);
            (result.count_splits() < self.folds * self.repeats).then_some(note)
        }
    }
}

/// Returns a note if `metric` is undefined in some splits.
fn check_undefined_scores(result: &DatasetResult, metric: Metric) -> Option<String> {
    let count_undefined = |fold_results: &Vec<FoldResult>| {
        fold_results.iter().filter(|fold| fold.get_score(metric).is_none()).count()
    };
    let count = result.cross_validation.fold_results.iter().map(count_undefined).max()?;
    let (name, total) = (metric.name(), result.count_splits());
    let note = format!("{name} is undefined in {count} of {total} splits, which are excluded");
    (count > 0).then(|| note + "; decrease --folds")
}

fn select_serializer(path: &Path) -> Result<fn(&Comparison) -> String> {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "csv" => Ok(Comparison::to_csv),
        Some(extension) if extension == "tex" => Ok(Comparison::to_latex),
        _ => Err(CliError::Usage(format!("-o must end in .csv or .tex; got {}", path.display()))),
    }
}

/// Returns the first warning of each kind, with the number of folds that raised that kind.
fn aggregate_warnings(prefix: &str, fold_results: &[FoldResult]) -> Vec<String> {
    let (mut seen_kinds, mut messages) = (Vec::new(), Vec::new());
    let total = format_count(fold_results.len(), "fold");
    for warning in fold_results.iter().flat_map(|fold| &fold.warnings) {
        if !seen_kinds.contains(&warning.kind) {
            seen_kinds.push(warning.kind);
            let has_kind =
                |fold: &&FoldResult| fold.warnings.iter().any(|w| w.kind == warning.kind);
            let count = fold_results.iter().filter(has_kind).count();
            messages.push(format!("{prefix}, in {count} of {total}: {warning}"));
        }
    }
    messages
}
