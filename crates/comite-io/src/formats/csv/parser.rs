//! Classification of records, and conversion of the data rows to columns.

use comite::simd;
use comite::typing::{ParsedChunk, RawColumn};
use memchr::memchr2_iter;

use super::dialect::Dialect;
use super::tokenizer::{Span, Tokenizer};
use crate::formats::decimal_resolver::DecimalResolver;
use crate::formats::reader::{ColumnRequest, ColumnUsage, RowChunk};
use crate::formats::sample::{is_blank, is_comment};
use crate::formats::text::TextChunk;
use crate::{Error, Result, limits};

/// The expected layout of a data row.
pub struct RecordParser {
    pub dialect: Dialect,
    pub column_count: usize,
    pub header_fields: Option<Vec<String>>,
    /// The data starts after this line.
    pub last_skipped_line: u64,
    /// The prefix that marks a ragged row as a comment.
    pub comment_prefix: Option<&'static str>,
    /// Whether free text directly below a data row may be a truncated row.
    pub footer_needs_blank_line: bool,
}

/// The data rows of a text chunk, up to the end of its last complete record.
pub struct ParsedRows {
    pub consumed_bytes: usize,
    /// One for each request.
    pub column_chunks: Vec<ParsedChunk>,
    pub rows: RowChunk,
    /// The first line of free text: a footer if no data row follows, and otherwise a ragged row.
    pub free_text: Option<FreeText>,
}

#[derive(Clone, Copy)]
pub struct FreeText {
    pub line: u64,
    pub follows_blank_line: bool,
}

impl RecordParser {
    pub fn parse_chunk(
        &self,
        text_chunk: TextChunk,
        requests: &[ColumnRequest],
        columns: &[RawColumn],
    ) -> Result<ParsedRows> {
        simd::run_vectorized(
            #[inline(always)]
            || self.parse_chunk_inline(text_chunk, requests, columns),
        )
    }

    #[inline(always)]
    fn parse_chunk_inline(
        &self,
        text_chunk: TextChunk,
        requests: &[ColumnRequest],
        columns: &[RawColumn],
    ) -> Result<ParsedRows> {
        // Each field takes at least one byte, which bounds the allocation for blank lines.
        let max_row_count =
            (text_chunk.line_count as usize).min(text_chunk.text.len() / self.column_count);
        let mut tokenizer = Tokenizer::new(text_chunk.text, text_chunk.first_line, self.dialect);
        let mut fields = Vec::with_capacity(max_row_count * self.column_count);
        let mut chunk =
            RowChunk { lines: Vec::with_capacity(max_row_count), ..RowChunk::default() };
        let (mut free_text, mut follows_blank_line) = (None, false);
        while let (row_start, start) = (fields.len(), tokenizer.offset)
            && let Some(line) = tokenizer.read_record(&mut fields)
        {
            let (row, text) =
                (&fields[row_start..], &text_chunk.text.as_bytes()[start..tokenizer.offset]);
            let kind = if line > self.last_skipped_line {
                self.classify_record(row, &tokenizer, text)
            } else {
                RecordKind::Skipped
            };
            let is_oversized = |request: &ColumnRequest| {
                request.usage != ColumnUsage::RowLabel
                    && row[request.column].len() > limits::MAX_VALUE_BYTES
            };
            match kind {
                RecordKind::Data
                    if text.len() > limits::MAX_VALUE_BYTES
                        && requests.iter().any(is_oversized) =>
                {
                    return Err(limits::create_value_size_error(format!("line {line}")));
                }
                RecordKind::Data => chunk.lines.push(line),
                RecordKind::Empty => chunk.empty_lines.push(line),
                RecordKind::FreeText => {
                    free_text = free_text.or(Some(FreeText { line, follows_blank_line }))
                }
                RecordKind::Ragged => return Err(self.create_ragged_row_error(line, row.len())),
                RecordKind::Skipped => {}
            }
            follows_blank_line = !matches!(kind, RecordKind::Data);
            fields.truncate(chunk.lines.len() * self.column_count);
        }
        let column_chunks = columns
            .iter()
            .zip(requests)
            .map(|(column, request)| {
                self.convert_column(column, request.column, &fields, &tokenizer)
            })
            .collect();
        Ok(ParsedRows { consumed_bytes: tokenizer.offset, column_chunks, rows: chunk, free_text })
    }

    /// Converts one column at a time, since values of one type keep the branches predictable.
    #[inline(never)]
    fn convert_column(
        &self,
        column: &RawColumn,
        column_index: usize,
        fields: &[Span],
        tokenizer: &Tokenizer,
    ) -> ParsedChunk {
        let (column_count, get_field) = (self.column_count, tokenizer.create_field_getter());
        column.parse_chunk(
            fields.len() / column_count,
            #[inline(always)]
            move |row| get_field(fields[row * column_count + column_index]),
        )
    }

    #[inline(always)]
    fn classify_record(&self, row: &[Span], tokenizer: &Tokenizer, text: &[u8]) -> RecordKind {
        let first = row.first().map_or("", |&span| tokenizer.get_field(span).as_str());
        let are_blank =
            |row: &[Span]| row.iter().all(|&span| is_blank(tokenizer.get_field(span).as_str()));
        // pandas writes a missing value in a single-column file as `""`.
        if is_blank(first) && are_blank(row) && !(self.column_count == 1 && text == b"\"\"\n") {
            return if row.len() > 1 || self.column_count == 1 {
                RecordKind::Empty
            } else {
                RecordKind::Skipped
            };
        }
        // Concatenated files repeat their header.
        let is_header = |header_fields: &Vec<String>| {
            header_fields.first().is_some_and(|name| name == first)
                && header_fields
                    .iter()
                    .eq(row.iter().map(|&span| tokenizer.get_field(span).as_str()))
        };
        let is_free_text = || first.contains(' ') && first.contains(char::is_alphabetic);
        match row.len() {
            _ if self.header_fields.as_ref().is_some_and(is_header) => RecordKind::Skipped,
            count if count == self.column_count => RecordKind::Data,
            count if count > self.column_count && are_blank(&row[self.column_count..]) => {
                RecordKind::Data
            }
            _ if is_comment(first) && !self.may_start_row(first) => RecordKind::Skipped,
            // DOS ends a file with Ctrl-Z.
            1 if first == "\u{1a}" => RecordKind::Skipped,
            1 if self.column_count > 2 && is_free_text() => RecordKind::FreeText,
            _ => RecordKind::Ragged,
        }
    }

    fn may_start_row(&self, field: &str) -> bool {
        field.starts_with('#')
            && self
                .comment_prefix
                .is_none_or(|comment_prefix| field != "#" && !field.starts_with(comment_prefix))
    }

    /// Passes the rows of `text` to `decimal_resolver`, unless no number has a separator.
    pub fn collect_decimal_evidence(
        &self,
        text: &str,
        line: u64,
        decimal_resolver: &mut DecimalResolver,
    ) {
        // In comma-delimited text, a number can contain a comma only inside quotes.
        let indicator = if self.dialect.delimiter == b',' { self.dialect.quotes[0] } else { b',' };
        let bytes = text.as_bytes();
        if !memchr2_iter(b'.', indicator, bytes)
            .any(|offset| matches!(bytes[offset + 1], b'-' | b'0'..=b'9'))
        {
            return;
        }
        let (mut tokenizer, mut fields) = (Tokenizer::new(text, line, self.dialect), Vec::new());
        while let Some(line) = tokenizer.read_record(&mut fields) {
            if line > self.last_skipped_line && fields.len() >= self.column_count {
                decimal_resolver
                    .add_row(line, fields.iter().map(|&span| tokenizer.get_field(span).as_str()));
            }
            fields.clear();
        }
    }

    pub fn create_ragged_row_error(&self, line: u64, field_count: usize) -> Error {
        let message = format!(
            "expected {} fields, found {field_count}, with {} as the delimiter (--delimiter)",
            self.column_count,
            self.dialect.describe_delimiter()
        );
        Error::at_line(line, message)
    }
}

enum RecordKind {
    Data,
    /// Delimiters only.
    Empty,
    FreeText,
    Ragged,
    /// A title, a header, a comment or an empty line.
    Skipped,
}
