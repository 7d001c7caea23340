//! Checks of the column options in prediction, where the model decides how a column is read.

use comite::typing::{Field, Kind, Schema};

use crate::column_names::resolve_columns;
use crate::formats::TableFile;
use crate::{Error, ReadOptions, Result};

/// Accepts the options that agree with the model, so that training's can be repeated.
/// `feature_columns` has the file's column index for each of the model's features.
pub fn reject_conflicting_options(
    file: &TableFile,
    schema: &Schema,
    feature_columns: &[usize],
    options: &ReadOptions,
    read_labels: bool,
) -> Result<()> {
    // An option may name a training column that this file does not have.
    let training_names = schema.columns.iter().map(|field| &field.name);
    let absent_names = training_names.filter(|name| !file.names.contains(name));
    let check_option = |flag, requested: &[String], is_accepted: fn(&Field) -> bool| {
        if requested.is_empty() {
            return Ok(());
        }
        let names: Vec<&String> = file.names.iter().chain(absent_names.clone()).collect();
        let columns = resolve_columns(&names, requested, flag)?;
        let mut features = schema.features().zip(feature_columns);
        match features.find(|(field, column)| columns.contains(column) && !is_accepted(field)) {
            None => Ok(()),
            Some((Field { name, kind, .. }, _)) => Err(Error::Usage(format!(
                "--{flag} cannot apply to column {name}, which the model reads as a feature of type {kind}; \
                 train again with the flag"
            ))),
        }
    };
    check_option("ignore", &options.ignore, |_| false)?;
    check_option("categorical", &options.categorical, |field| field.kind == Kind::Category)?;
    check_option("numeric", &options.numeric, |field| {
        !matches!(field.kind, Kind::Category | Kind::Text)
    })?;
    check_option("date", &options.date, |field| field.kind == Kind::Date)?;
    if !read_labels {
        check_option("weight", options.weight.as_slice(), |_| false)?;
    }
    match options.codes.iter().find(|code| !schema.codes.contains(code)) {
        None => Ok(()),
        Some((token, number)) => Err(Error::Usage(format!(
            "the model was not trained with --code {token}={number}; train again with the flag"
        ))),
    }
}
