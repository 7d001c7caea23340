//! The flags that several subcommands have in common.

use std::path::Path;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use comite::calibration::Threshold;
use comite::evaluation::{HoldoutRemedies, check_holdout};
use comite::metrics::Metric;
use comite::split::Holdout;
use comite::typing::{DateOrder, DecimalSeparator};
use comite::{Learner, Training, Warning, WarningKind};
use comite_io::{ReadOptions, TrainingSet, parse_codes, parse_delimiter, read_training};

use crate::console::Console;
use crate::error::{CliError, Result};
use crate::learner_spec::parse_spec;

pub const DATA_HELP: &str = "A table (delimited text, ARFF, LIBSVM, xlsx or Parquet; optionally \
gzipped), - for standard input, example:tic-tac-toe or example:spirals";

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalArgs {
    /// The random seed; the same seed gives the same result
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The number of threads; the result does not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = create_range_parser(1..=1024))]
    pub threads: Option<usize>,
    /// Print no progress, notes or warnings
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Treat warnings as errors, and save no file if there is one
    #[arg(long, global = true)]
    pub strict: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Input options (a COLUMN is a name, or a 1-based index)")]
pub struct InputArgs {
    /// The target column [default: the last, or the one that the model was trained on]
    #[arg(short, long, value_name = "COLUMN")]
    target: Option<String>,
    /// Exclude a column
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Treat a column as categorical, even if it is inferred as numeric or as an id
    #[arg(long, value_name = "COLUMN")]
    categorical: Vec<String>,
    /// Treat a column as numeric, even if it is inferred as a row number or contains strings
    #[arg(long, value_name = "COLUMN")]
    numeric: Vec<String>,
    /// Treat a column as dates, even if it holds numbers such as 20241231 or Unix time
    #[arg(long, value_name = "COLUMN")]
    date: Vec<String>,
    /// The column of sample weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// A workbook's sheet, by name or 1-based index
    #[arg(long)]
    sheet: Option<String>,
    /// The field delimiter: one character, tab or space [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// The decimal separator: . or , [default: detected]
    #[arg(long, value_name = "CHAR")]
    decimal: Option<DecimalSeparator>,
    /// The field order of an ambiguous date such as 03/04/24: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// The first row is a header [default: detected]
    #[arg(long, overrides_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// The character encoding, such as utf-8 or latin1 [default: detected]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The first feature index of a LIBSVM file [default: detected]
    #[arg(long, value_name = "0|1", value_parser = clap::value_parser!(u32).range(0..=1))]
    index_base: Option<u32>,
    /// Map strings to numbers, as in x=1,o=-1,b=0
    #[arg(long, value_name = "STRING=NUMBER,...", allow_hyphen_values = true)]
    code: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Training options")]
pub struct TrainingArgs {
    /// Split by group, such as patient; the column is not a feature
    #[arg(long, value_name = "COLUMN", conflicts_with = "time")]
    group: Option<String>,
    /// Split by time, testing on later rows; the column is not a feature
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// Train on a seeded, stratified sample of N rows, and test on the rest
    #[arg(long, value_name = "N", value_parser = create_range_parser(2..=u32::MAX.into()))]
    pub train_rows: Option<usize>,
    #[arg(long, value_parser = parse_metric, help = format_metric_help())]
    pub metric: Option<Metric>,
    /// The positive class, in binary classification
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true)]
    positive: Option<String>,
    /// The decision threshold: 0.2, recall=0.9, precision=0.9, cost=FN:FP, f1, balanced_accuracy or mcc
    #[arg(long, value_name = "RULE")]
    threshold: Option<Threshold>,
    /// Return a usable model within this time; the result is then not deterministic
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
}

pub fn create_range_parser(range: std::ops::RangeInclusive<u64>) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(range)
}

fn format_metric_names() -> String {
    Metric::ALL.map(Metric::name).join(", ")
}

fn format_metric_help() -> String {
    let default = "[default: log_loss for hyperparameters, error for learners]";
    format!("The model selection metric: {} {default}", format_metric_names())
}

fn parse_metric(name: &str) -> Result<Metric, String> {
    serde_json::from_value(name.to_lowercase().into())
        .map_err(|_| format!("expected one of {}", format_metric_names()))
}

impl InputArgs {
    pub fn to_read_options(&self) -> Result<ReadOptions> {
        let codes = (!self.code.is_empty()).then(|| parse_codes(&self.code.join(",")));
        Ok(ReadOptions {
            target: self.target.clone(),
            ignore: self.ignore.clone(),
            categorical: self.categorical.clone(),
            numeric: self.numeric.clone(),
            date: self.date.clone(),
            weight: self.weight.clone(),
            sheet: self.sheet.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            date_order: self.date_order,
            header: (self.header || self.no_header).then_some(self.header),
            encoding: self.encoding.clone(),
            index_base: self.index_base,
            codes: codes.transpose()?.unwrap_or_default(),
            ..ReadOptions::default()
        })
    }
}

impl TrainingArgs {
    /// The parameters in `spec` override the flags.
    pub fn build_learner(&self, spec: &str, seed: u64) -> Result<Learner> {
        let apply_flags = |learner: &mut Learner| {
            let common = learner.common_mut();
            common.random_state = seed;
            common.scoring = self.metric;
            common.pos_label = self.positive.clone();
            common.threshold = self.threshold;
            common.time_limit = self.time_limit;
        };
        parse_spec(spec, apply_flags).map_err(|error| CliError::Usage(error.to_string()))
    }

    /// Returns the `n_jobs` of `specs`, which must agree since the fits share one thread pool.
    pub fn get_thread_count(&self, specs: &[String]) -> Result<Option<usize>> {
        let counts = specs.iter().map(|spec| Ok(self.build_learner(spec, 0)?.common().n_jobs));
        let mut counts: Vec<_> = counts.collect::<Result<_>>()?;
        counts.dedup();
        match counts[..] {
            [] => Ok(None),
            [count] => Ok(count),
            _ => Err(CliError::Usage(
                "n_jobs must be the same for every learner; specify --threads instead".into(),
            )),
        }
    }

    pub fn read_dataset(
        &self,
        path: &Path,
        input_args: &InputArgs,
        console: &Console,
    ) -> Result<TrainingSet> {
        let (group, time) = (self.group.clone(), self.time.clone());
        let options = ReadOptions { group, time, ..input_args.to_read_options()? };
        let mut dataset =
            console.run_task(Some("reading"), |context| read_training(path, &options, context))?;
        let warning = dataset.groups.as_deref().and_then(check_groups);
        dataset.warnings.extend(warning.map(|message| Warning::new(WarningKind::Data, message)));
        Ok(dataset)
    }
}

/// Returns a warning if the grouping is degenerate. Groups are numbered in order of appearance.
fn check_groups(groups: &[u32]) -> Option<&'static str> {
    if groups.last() == Some(&(groups.len() as u32 - 1)) {
        return Some("no two rows share a group, so --group is equivalent to a random split");
    }
    let is_single_group = groups.iter().all(|&group| group == 0);
    is_single_group.then_some("all rows are in one group, so --group can hold out no rows")
}

/// Borrows a dataset as a learner's input, with the split that `--group` or `--time` requested.
pub fn to_training_data(dataset: &TrainingSet) -> Training<'_> {
    let by_group = dataset.groups.clone().map(Holdout::Groups);
    Training {
        features: dataset.features.view(),
        labels: &dataset.labels,
        weights: dataset.weights.as_deref(),
        holdout: by_group.or_else(|| dataset.times.clone().map(Holdout::Time)).unwrap_or_default(),
    }
}

/// The warnings for columns that suggest `--group` or `--time`.
pub fn list_holdout_warnings(
    learner: &Learner,
    dataset: &TrainingSet,
    context: &comite::Control,
) -> comite::Result<Vec<comite::Warning>> {
    let remedies = HoldoutRemedies { groups: "name it with --group", time: "name it with --time" };
    check_holdout(learner, &to_training_data(dataset), Some(&dataset.schema), remedies, context)
}
