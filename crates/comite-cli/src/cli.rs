//! The entry point: parses the arguments and dispatches to a subcommand.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::args::GlobalArgs;
use crate::commands::{compare, evaluate, export, inspect, predict, train};
use crate::console::Console;
use crate::error::{CliError, Result};
use crate::output::Output;
use crate::{help, interrupt};

/// A classifier for tabular data: trains a model with calibrated probabilities from a file.
#[derive(Parser)]
#[command(name = "comite", bin_name = "comite", version, max_term_width = 100)]
#[command(after_help = help::EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global_args: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Train a model on a table, estimate its generalization error, and save it
    Train(train::TrainCommand),
    /// Write a model's prediction for each row, as CSV
    Predict(predict::PredictCommand),
    /// Compute a model's metrics on labelled data
    Evaluate(evaluate::EvaluateCommand),
    /// Cross-validate learners on the same folds, and test for significant differences
    Compare(compare::CompareCommand),
    /// Print the summary of a model, or the inferred schema of a data file
    Inspect(inspect::InspectCommand),
    /// Write a model as an ONNX graph, to run without Comite
    Export(export::ExportCommand),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the command. `args` start with the program name. Returns the exit code: 0 for success, 1
/// for invalid data or another runtime error, 2 for a usage error, 130 after Ctrl-C.
///
/// It installs a Ctrl-C handler that remains for the lifetime of the process.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let args: Vec<OsString> = args.into_iter().map(Into::into).collect();
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        Err(mut error) => {
            if error.kind() == ErrorKind::DisplayHelp {
                let command = help::add_long_help(Cli::command());
                error = command.try_get_matches_from(args).err().unwrap_or(error);
            }
            // This also prints --help and --version, for which a broken pipe is not an error.
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let _handler_guard = interrupt::install_handler();
    get_thread_count(&cli)
        .and_then(|thread_count| {
            comite::parallel::with_threads(thread_count, || run_subcommand(&cli))
        })
        .map_or_else(CliError::report_error, |()| 0)
}

/// A learner's `n_jobs` overrides `--threads`.
fn get_thread_count(cli: &Cli) -> Result<Option<usize>> {
    let learner_thread_count = match &cli.command {
        Command::Train(command) => command.get_thread_count()?,
        Command::Compare(command) => command.get_thread_count()?,
        _ => None,
    };
    Ok(learner_thread_count.or(cli.global_args.threads))
}

fn run_subcommand(cli: &Cli) -> Result<()> {
    let GlobalArgs { seed, quiet, strict, .. } = cli.global_args;
    let console = &Console::new(quiet, strict);
    match &cli.command {
        Command::Train(command) => command.run(seed, console),
        Command::Predict(command) => command.run(console),
        Command::Evaluate(command) => command.run(console),
        Command::Compare(command) => command.run(seed, console),
        Command::Inspect(command) => command.run(console),
        Command::Export(command) => command.run(),
        Command::Completions { shell } => {
            // The generator panics if a write fails, so it writes to a buffer.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "comite", &mut script);
            Output::Stdout.write(&script)
        }
    }
}
