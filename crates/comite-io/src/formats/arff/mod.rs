//! Weka's ARFF, with dense and sparse rows, and KEEL's variant of it.

mod date_pattern;
mod header;
mod tokenizer;

use std::borrow::Cow;

use comite::parallel;
use comite::typing::{
    DecimalSeparator, DeclaredType, RawColumn, convert_unix_seconds_to_days, find_name,
    format_column_name, is_missing, quote_value,
};

use self::header::{ArffHeader, AttributeType};
use self::tokenizer::{Token, tokenize_line};
use super::header::deduplicate_names;
use super::reader::{
    CHUNK_VALUE_COUNT, ColumnRequest, ColumnUsage, RowChunk, RowReader, TableFile,
};
use super::text::{CHUNK_BYTES, CHUNKS_PER_BATCH, TextBuffer};
use crate::{Error, ReadOptions, Result, limits};

/// The number of values that one thread tokenizes at a time.
const VALUES_PER_TASK: usize = 1 << 15;

fn is_content(line: &str) -> bool {
    !matches!(line.trim_start().chars().next(), None | Some('%'))
}

pub fn is_arff(sample: &str) -> bool {
    let line = sample.lines().find(|line| is_content(line));
    let keyword = line.and_then(|line| line.split_whitespace().next());
    keyword.is_some_and(|token| ["@relation", "@attribute"].contains(&&*token.to_lowercase()))
}

pub fn open_arff(mut text: TextBuffer, options: &ReadOptions) -> Result<TableFile> {
    let header = ArffHeader::read(&mut text)?;
    let target = match header.outputs.as_slice() {
        [output] => find_name(&header.names, output),
        _ => None,
    };
    let get_declared_type = |attribute_type: &AttributeType| match attribute_type {
        AttributeType::Nominal { .. } => DeclaredType::Categories,
        _ => DeclaredType::Unknown,
    };
    let declared = header.types.iter().map(get_declared_type).collect();
    let first_row = text.peek_sample()?.lines().find(|line| is_content(line)).unwrap_or_default();
    let format = if first_row.trim_start().starts_with('{') { "sparse ARFF" } else { "ARFF" };
    let (names, duplicate_names) = deduplicate_names(header.names.clone());
    let decimal = options.decimal.unwrap_or_default();
    let reader = ArffReader { text, header, decimal, stored_bytes: 0, expanded_count: 0 };
    let file = TableFile::new(format.into(), names, duplicate_names, "line", reader);
    Ok(TableFile { declared, target, ..file })
}

struct ArffReader {
    text: TextBuffer,
    header: ArffHeader,
    /// For string attributes; a numeric one always has a decimal point.
    decimal: DecimalSeparator,
    stored_bytes: u64,
    expanded_count: u64,
}

struct Instance<'a> {
    line: u64,
    /// One for each attribute; `None` where a sparse row omits it.
    values: Vec<Option<Cow<'a, str>>>,
    weight: f64,
}

impl RowReader for ArffReader {
    fn read_rows(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<Vec<RowChunk>> {
        let (first_line, column_count) = (self.text.line_number(), self.header.types.len());
        let buffer = self.text.fill_lines(CHUNK_BYTES * CHUNKS_PER_BATCH)?;
        let pending_count = buffer.lines().filter(|line| is_content(line)).count() as u64;
        limits::check_expansion(
            self.stored_bytes + buffer.len() as u64,
            self.expanded_count + pending_count * column_count as u64,
        )?;
        let lines = buffer.split_inclusive('\n').zip(first_line..);
        let lines: Vec<_> = lines.take(CHUNK_VALUE_COUNT.div_ceil(column_count)).collect();
        let consumed_bytes: usize = lines.iter().map(|(line, _)| line.len()).sum();
        let parse_lines = |lines: &[_]| -> Result<Vec<_>> {
            let parse_line = |&(text, line)| {
                let instance = parse_instance(text, line, column_count);
                instance.map_err(|message| Error::at_line(line, message)).transpose()
            };
            lines.iter().filter_map(parse_line).collect()
        };
        let parts =
            parallel::try_map(lines.chunks(VALUES_PER_TASK.div_ceil(column_count)), parse_lines)?;
        let instances: Vec<Instance> = parts.into_iter().flatten().collect();
        parallel::try_map(columns.iter_mut().zip(requests), |(column, request)| {
            column.decimal = self.decimal;
            instances
                .iter()
                .try_for_each(|instance| push_value(column, request, &self.header, instance))
        })?;
        let (lines, weights) = instances.into_iter().map(|row| (row.line, row.weight)).unzip();
        let chunk = RowChunk { lines, weights, ..RowChunk::default() };
        self.stored_bytes += consumed_bytes as u64;
        self.expanded_count += (chunk.lines.len() * column_count) as u64;
        self.text.consume(consumed_bytes);
        Ok(if consumed_bytes == 0 { Vec::new() } else { vec![chunk] })
    }
}

/// Returns `None` for a blank line or a comment.
fn parse_instance(
    text: &str,
    line: u64,
    column_count: usize,
) -> Result<Option<Instance<'_>>, String> {
    let mut tokens = tokenize_line(text)?;
    let mut weight = 1.0;
    match &tokens[..] {
        [] => return Ok(None),
        [_, .., Token::OpenBrace, Token::Text(text), Token::CloseBrace] => {
            let parsed = text.parse().ok().filter(|weight| (0.0..f64::INFINITY).contains(weight));
            weight = parsed.ok_or_else(|| {
                format!(
                    "an instance weight must be a non-negative number; got {}",
                    quote_value(text)
                )
            })?;
            tokens.truncate(tokens.len() - 3);
        }
        _ => {}
    }
    let is_sparse = matches!(tokens[..], [Token::OpenBrace, .., Token::CloseBrace]);
    let brace_count = usize::from(is_sparse);
    tokens.truncate(tokens.len() - brace_count);
    let texts = tokens.into_iter().skip(brace_count).map(|token| match token {
        Token::Text(text) => Ok(Some(text)),
        _ => Err("braces must enclose a sparse row or an instance weight"),
    });
    let mut values = texts.collect::<Result<Vec<_>, _>>()?;
    if is_sparse {
        values = expand_sparse_row(values, column_count)?;
    } else if values.len() != column_count {
        return Err(format!("expected {column_count} values, found {}", values.len()));
    }
    Ok(Some(Instance { line, values, weight }))
}

fn expand_sparse_row(
    tokens: Vec<Option<Cow<str>>>,
    column_count: usize,
) -> Result<Vec<Option<Cow<str>>>, String> {
    let (mut tokens, mut values) = (tokens.into_iter().flatten(), vec![None; column_count]);
    while let Some(index) = tokens.next() {
        let value = tokens.next().ok_or("a sparse row must be {index value, index value}")?;
        let entry = index.parse().ok().and_then(|index: usize| values.get_mut(index));
        let entry = entry.ok_or_else(|| {
            format!("{} is not an index from 0 to {}", quote_value(&index), column_count - 1)
        })?;
        if entry.replace(value).is_some() {
            return Err(format!("index {index} occurs twice"));
        }
    }
    Ok(values)
}

fn push_value(
    column: &mut RawColumn,
    request: &ColumnRequest,
    header: &ArffHeader,
    instance: &Instance,
) -> Result<()> {
    let attribute_type = &header.types[request.column];
    let format_location =
        || format!("line {}, {}", instance.line, format_column_name(&header.names[request.column]));
    let text = match (instance.values[request.column].as_deref(), attribute_type) {
        (Some(text), _) if text.len() > limits::MAX_VALUE_BYTES => {
            return Err(limits::create_value_size_error(format_location()));
        }
        (Some(text), _) => text,
        // An omitted value is Weka's internal 0.
        (None, AttributeType::Numeric) => "0",
        (None, AttributeType::Nominal { first_level, .. }) => first_level,
        (None, AttributeType::String) => "",
        (None, AttributeType::Date(_)) => {
            column.push_date(convert_unix_seconds_to_days(0.0));
            return Ok(());
        }
    };
    let reject = |reason: &str| {
        Err(Error::at_location(format_location(), format!("{} {reason}", quote_value(text))))
    };
    let (is_verbatim, trimmed) = (request.declared == DeclaredType::Categories, text.trim());
    match attribute_type {
        _ if request.usage != ColumnUsage::Value => column.push_text(text),
        AttributeType::Nominal { levels, .. } if levels.contains(trimmed) => {
            column.push_text(trimmed)
        }
        AttributeType::String | AttributeType::Date(None) => column.push_text(trimmed),
        AttributeType::Numeric if let Ok(number) = trimmed.parse::<f64>() => {
            if is_verbatim || !number.is_finite() {
                column.push_text(trimmed);
            } else {
                column.push_number(number);
            }
        }
        _ if is_missing(trimmed) => column.push_text(""),
        AttributeType::Numeric => return reject("is not a number, but the attribute is numeric"),
        AttributeType::Nominal { .. } => {
            return reject("is not among the attribute's declared values");
        }
        AttributeType::Date(Some(pattern)) => match pattern.parse_date(trimmed) {
            Some(days) => column.push_date(days),
            None => return reject(&format!("does not match the date pattern {}", pattern.text)),
        },
    }
    Ok(())
}
