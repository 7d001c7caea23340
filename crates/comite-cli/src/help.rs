//! The parts of `--help` that are generated from the learners' parameters.

use clap::Command;
use comite::Learner;
use comite::params::ParamSpec;

use crate::learner_spec::format_value;

pub const EXAMPLES: &str = "\
Examples:
  comite train example:tic-tac-toe
  comite train patients.csv -t outcome -o model.comite
  comite predict model.comite new.csv --proba --keep id
  comite compare patients.csv -t outcome -l committee -l svm";

const LEARNER_SYNTAX: &str = "\
A learner is specified as NAME or NAME:KEY=VALUE,KEY=VALUE, a list as 9x9, and class weights as
yes:5xno:1. A parameter set to auto is selected from the data, or is unused. The defaults:";

/// Adds the long help, which is too slow to generate at every startup.
pub fn add_long_help(command: Command) -> Command {
    let learners = format_learners();
    command.after_long_help(format!("{EXAMPLES}\n\n{learners}")).mut_subcommands(|command| {
        match command.get_name() {
            "train" | "compare" => command.after_long_help(&learners),
            _ => command,
        }
    })
}

/// Lists every learner's parameters, with their defaults and descriptions.
fn format_learners() -> String {
    let learners = Learner::list_defaults();
    let sections: Vec<_> = learners.iter().map(format_parameters).collect();
    let is_common = |entry: &&String| sections.iter().all(|entries| entries.contains(entry));
    let mut text = format!("Learners:\n{LEARNER_SYNTAX}\n");
    for (learner, entries) in learners.iter().zip(&sections) {
        text += &format!("\n{}\n", learner.name());
        text.extend(entries.iter().filter(|entry| !is_common(entry)).map(String::as_str));
    }
    text += "\nevery learner\n";
    text.extend(sections[0].iter().filter(is_common).map(String::as_str));
    text
}

fn format_parameters(learner: &Learner) -> Vec<String> {
    let values = learner.get_params();
    let format_entry = |key: ParamSpec| {
        let default = values.get(key.name).map(|value| format_value(learner, key.name, value));
        let assignment = format!("{}={}", key.name, default.unwrap_or_default());
        format!("  {assignment:<24} {}\n      {}\n", key.help, key.allowed)
    };
    learner.list_params().into_iter().map(format_entry).collect()
}
