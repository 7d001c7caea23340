//! `comite inspect`: prints the summary of a model, or the inferred schema of a data file.

use std::path::PathBuf;

use clap::Args;
use comite::Model;
use comite::typing::{Role, format_list};
use comite_io::{ColumnSummary, Description, ReadOptions, describe_data, model_file};
use serde_json::json;

use crate::args::InputArgs;
use crate::console::Console;
use crate::error::{CliError, Result};
use crate::format::{format_count, format_integer, format_unlabeled_note};
use crate::output::{print_json, print_line};
use crate::summary::layout::{KeyValueList, TextTable};
use crate::summary::model::{iter_column_names, summarize_model, summarize_model_as_json};

#[derive(Args)]
pub struct InspectCommand {
    /// A model file saved by train, or any data that train accepts
    #[arg(value_name = "MODEL|DATA")]
    file: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    input_args: InputArgs,
}

impl InspectCommand {
    pub fn run(&self, console: &Console) -> Result<()> {
        let options = self.input_args.to_read_options()?;
        // The extension counts too, so that a model with a corrupt header is reported as corrupt.
        let has_model_extension = self.file.extension() == Some("comite".as_ref());
        if has_model_extension || model_file::is_model(&self.file) {
            if options != ReadOptions::default() {
                return Err(CliError::Usage(
                    "the input options apply to a data file, not to a model".into(),
                ));
            }
            return self.print_model(&model_file::load(&self.file)?);
        }
        let data = console
            .run_task(Some("reading"), |context| describe_data(&self.file, &options, context))?;
        if self.json {
            let mut json = json!(data);
            json["warnings"] = data.warnings.iter().map(|warning| &*warning.message).collect();
            print_json(&json)?;
        } else {
            let table = build_column_table(&data.columns);
            print_line(format_args!("{}\n\n{table}", summarize_data(&data)))?;
        }
        console.print_warnings(&data.warnings)
    }

    fn print_model(&self, model: &Model) -> Result<()> {
        if self.json {
            return print_json(&summarize_model_as_json(model));
        }
        let mut list = summarize_model(model);
        list.add_entry("Columns", format_list(iter_column_names(model)));
        list.add_entries("Warning", &model.summary.warnings);
        list.add_entry("Version", &model.summary.version);
        list.add_entry("Seed", model.summary.learner.common().random_state);
        list.add_entry("Data hash", &model.summary.data_hash);
        print_line(list)
    }
}

fn summarize_data(data: &Description) -> KeyValueList {
    let mut list = KeyValueList::default();
    list.add_entry("Target", data.target.as_deref().unwrap_or("undetermined"));
    if !data.classes.is_empty() {
        let format_class = |(name, count): &(_, _)| format!("{name} ({})", format_integer(*count));
        list.add_entry("Classes", format_list(data.classes.iter().map(format_class)));
    }
    let header = if data.has_header { "a header" } else { "no header" };
    list.add_entry("Format", format!("{}, {header}", data.format));
    let columns = format_count(data.feature_count, "feature column");
    list.add_entry("Data", format!("{}, {columns}", format_count(data.row_count, "row")));
    list.add_entries(
        "Sparse",
        data.stored_value_count.map(|count| format_count(count, "stored value")),
    );
    list.add_entries("Note", format_unlabeled_note(data.unlabeled_count));
    list.add_entries("Note", &data.notes);
    list.add_entries("Problem", &data.problem);
    list
}

fn build_column_table(columns: &[ColumnSummary]) -> TextTable {
    let mut table =
        TextTable::new(["#", "column", "type", "role", "missing", "distinct", "values"]);
    table.numeric_columns = 4..6;
    for (number, column) in (1..).zip(columns) {
        let role = &column.role;
        let hide_if_ignored = |text| if *role == Role::Ignored { String::new() } else { text };
        table.add_row([
            format_integer(number),
            column.name.clone(),
            hide_if_ignored(column.kind.to_string()),
            if role.is_dropped() { format!("left out: {role}") } else { role.to_string() },
            hide_if_ignored(format_integer(column.missing_count)),
            hide_if_ignored(format_integer(column.distinct_count)),
            column.values.clone(),
        ]);
    }
    table
}
