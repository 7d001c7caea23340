//! Delimited text: CSV, TSV and space-aligned columns.

mod dialect;
mod parser;
mod reader;
mod scanner;
mod sniffer;
mod tokenizer;

use comite::typing::{DecimalSeparator, Schema, find_name, is_missing};

use parser::RecordParser;
use reader::CsvReader;

use super::decimal_resolver::DecimalResolver;
use super::header::TableHeader;
use super::reader::{ReadPurpose, TableFile};
use super::sample::{find_comment_prefix, parse_numeric};
use super::text::TextBuffer;
use crate::error::DataErrorKind;
use crate::{Error, ReadOptions, Result};

const SAMPLE_ROW_COUNT: usize = 1000;

pub fn open_csv(
    mut text: TextBuffer,
    options: &ReadOptions,
    purpose: ReadPurpose,
) -> Result<TableFile> {
    let sample = text.peek_sample()?;
    if let Some(format) = detect_unsupported_format(sample).filter(|_| options.delimiter.is_none())
    {
        return Err(Error::with_kind(
            DataErrorKind::UnsupportedFormat,
            format!("unsupported format: {format}; save the data as CSV"),
        ));
    }
    let delimiter = options
        .delimiter
        .or(sniffer::parse_sep_directive(sample))
        .or(detect_single_column(sample, purpose.model_schema));
    let dialect = sniffer::sniff_dialect(sample, delimiter);
    let mut rows = sniffer::sample_rows(sample, dialect, SAMPLE_ROW_COUNT, usize::MAX);
    if rows.is_empty() && sample.contains('"') {
        return Err(reader::create_unclosed_quote_error(1));
    }
    let directive_line = u64::from(sniffer::parse_sep_directive(sample).is_some());
    rows.retain(|row| row.line > directive_line);
    let mut header = TableHeader::detect(&rows, options.header, purpose, "line")?;
    let (data_rows, column_count) = (&rows[header.data_start..], header.names.len());
    let decimal_resolver =
        DecimalResolver::new(data_rows, &header.names, options.decimal, Some(dialect.delimiter));
    let mut complete_rows = data_rows.iter().filter(|row| row.fields.len() == column_count);
    let starts_with_text = complete_rows
        .any(|row| !is_missing(&row.fields[0]) && parse_numeric(&row.fields[0]).is_none());
    let comment_prefix = find_comment_prefix(data_rows, column_count);
    let format = format!(
        "{} text separated by {}{}",
        text.encoding_name(),
        dialect.describe_delimiter(),
        if decimal_resolver.get_default_separator() == DecimalSeparator::Comma {
            ", with decimal commas"
        } else {
            ""
        },
    );
    let parser = RecordParser {
        dialect,
        column_count,
        header_fields: header.header_fields.take(),
        last_skipped_line: header.last_skipped_line.max(directive_line),
        comment_prefix,
        footer_needs_blank_line: purpose.is_prediction && starts_with_text,
    };
    Ok(header.into_file(format, "line", CsvReader::new(text, parser, decimal_resolver)))
}

fn detect_unsupported_format(sample: &str) -> Option<&'static str> {
    let start: String = sample.split_whitespace().flat_map(str::chars).take(9).collect();
    let has_prefix =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| start.to_lowercase().starts_with(prefix));
    let json = has_prefix(&["{\"", "[{", "[["]).then_some("JSON");
    json.or(has_prefix(&["<!doctype", "<html", "<?xml"]).then_some("a web page or XML"))
}

/// A file with only the model's one column has no delimiter: commas and spaces are field content.
fn detect_single_column(sample: &str, model_schema: Option<&Schema>) -> Option<u8> {
    let feature = model_schema.filter(|schema| schema.feature_count() == 1)?.features().next()?;
    find_name(&[sample.lines().next()?], &feature.name).map(|_| b'\t')
}
