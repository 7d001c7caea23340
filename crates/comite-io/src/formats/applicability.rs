//! The reader options that apply to each format. Any other is rejected, never ignored.

use crate::{Error, ReadOptions, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Delimited,
    Arff,
    Libsvm,
    Excel,
    Parquet,
}

pub fn reject_inapplicable_options(format: Format, options: &ReadOptions) -> Result<()> {
    use Format::*;
    const TABLES: &[Format] = &[Delimited, Arff, Excel, Parquet];
    let is_other_target = |name: &String| name != "label" && name != "1";
    let rules: [(&str, bool, &[Format]); _] = [
        ("sheet", options.sheet.is_some(), &[Excel]),
        ("delimiter", options.delimiter.is_some(), &[Delimited]),
        ("encoding", options.encoding.is_some(), &[Delimited, Arff, Libsvm]),
        ("header", options.header == Some(true), TABLES),
        ("no-header", options.header == Some(false), &[Delimited, Excel, Libsvm]),
        ("index-base", options.index_base.is_some(), &[Libsvm]),
        ("target", options.target.as_ref().is_some_and(is_other_target), TABLES),
        ("ignore", !options.ignore.is_empty(), TABLES),
        ("categorical", options.categorical.iter().any(is_other_target), TABLES),
        ("numeric", !options.numeric.is_empty(), TABLES),
        ("date", !options.date.is_empty(), TABLES),
        ("weight", options.weight.is_some(), TABLES),
        ("group", options.group.is_some(), TABLES),
        ("time", options.time.is_some(), TABLES),
        ("decimal", options.decimal.is_some(), TABLES),
        ("date-order", options.date_order.is_some(), TABLES),
        ("code", !options.codes.is_empty(), TABLES),
    ];
    let mut specified = rules.iter().filter(|(_, is_specified, _)| *is_specified);
    let Some((flag, ..)) = specified.find(|(.., formats)| !formats.contains(&format)) else {
        return Ok(());
    };
    let description = match format {
        Delimited => "delimited text",
        Arff => "an ARFF file",
        Libsvm => "a LIBSVM file",
        Excel => "an Excel workbook",
        Parquet => "a Parquet file",
    };
    Err(Error::Usage(format!("--{flag} does not apply to {description}")))
}
