//! Parallel parsing of the rows of a delimited file.

use comite::parallel;
use comite::typing::RawColumn;

use super::parser::RecordParser;
use crate::formats::decimal_resolver::DecimalResolver;
use crate::formats::reader::{ColumnRequest, RowChunk, RowReader};
use crate::formats::text::{CHUNK_BYTES, CHUNKS_PER_BATCH, TextBuffer, TextChunk};
use crate::{Error, Result, limits};

pub fn create_unclosed_quote_error(line: u64) -> Error {
    Error::at_line(line, "unclosed quote")
}

pub struct CsvReader {
    text: TextBuffer,
    parser: RecordParser,
    decimal_resolver: DecimalResolver,
    /// The first line of free text so far.
    footer_line: Option<u64>,
}

impl CsvReader {
    pub fn new(text: TextBuffer, parser: RecordParser, decimal_resolver: DecimalResolver) -> Self {
        Self { text, parser, decimal_resolver, footer_line: None }
    }
}

/// Appends the rows of `text_chunks` to `columns`; returns their line numbers and the bytes
/// consumed.
///
/// Splitting at line endings speculates that none is inside quotes. If a chunk ends with an open
/// quote, the chunks after it are discarded and parsed again in the next batch.
fn append_rows(
    parser: &RecordParser,
    text_chunks: &[TextChunk],
    requests: &[ColumnRequest],
    columns: &mut [RawColumn],
    footer_line: &mut Option<u64>,
) -> Result<(Vec<RowChunk>, usize)> {
    let parsed =
        parallel::map(text_chunks, |&text_chunk| parser.parse_chunk(text_chunk, requests, columns));
    let mut column_chunks: Vec<_> =
        columns.iter().map(|_| Vec::with_capacity(text_chunks.len())).collect();
    let (mut row_chunks, mut consumed_bytes) = (Vec::new(), 0);
    for (text_chunk, parsed) in text_chunks.iter().zip(parsed) {
        let parsed = parsed?;
        if let Some(free_text) = parsed.free_text.filter(|_| footer_line.is_none()) {
            if parser.footer_needs_blank_line && !free_text.follows_blank_line {
                let message = format!(
                    "expected {} fields, found 1; the row is truncated, or is a footer that needs \
                     a blank line above it",
                    parser.column_count
                );
                return Err(Error::at_line(free_text.line, message));
            }
            *footer_line = Some(free_text.line);
        }
        if let Some(line) = footer_line.filter(|line| parsed.rows.lines.last() > Some(line)) {
            return Err(parser.create_ragged_row_error(line, 1));
        }
        column_chunks
            .iter_mut()
            .zip(parsed.column_chunks)
            .for_each(|(column_chunks, column_chunk)| column_chunks.push(column_chunk));
        row_chunks.push(parsed.rows);
        consumed_bytes += parsed.consumed_bytes;
        if parsed.consumed_bytes < text_chunk.text.len() {
            break;
        }
    }
    parallel::map(columns.iter_mut().zip(column_chunks), |(column, column_chunks)| {
        column_chunks.into_iter().for_each(|column_chunk| column.append_chunk(column_chunk))
    });
    Ok((row_chunks, consumed_bytes))
}

impl RowReader for CsvReader {
    fn read_rows(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<Vec<RowChunk>> {
        // Wide rows need larger chunks, or each column of a chunk has too few values.
        let mut chunk_bytes = CHUNK_BYTES.max((requests.len() * 256).min(4 << 20));
        loop {
            let line = self.text.line_number();
            let batch_bytes = (chunk_bytes * CHUNKS_PER_BATCH).min(16 << 20).max(chunk_bytes);
            let batch = self.text.take_batch(batch_bytes, chunk_bytes)?;
            if self.decimal_resolver.is_undetermined() {
                self.parser.collect_decimal_evidence(
                    batch.text(),
                    line,
                    &mut self.decimal_resolver,
                );
            }
            self.decimal_resolver.assign_separators(requests, columns)?;
            let text_chunks = batch.split_chunks();
            let (chunk_count, is_last) = (text_chunks.len(), self.text.is_exhausted());
            let (prefetched, parsed) = parallel::join(
                || self.text.fill_lines(batch_bytes).map(drop),
                || {
                    append_rows(
                        &self.parser,
                        &text_chunks,
                        requests,
                        columns,
                        &mut self.footer_line,
                    )
                },
            );
            let (row_chunks, consumed_bytes) = parsed?;
            prefetched?;
            self.text.return_batch(batch, consumed_bytes);
            if consumed_bytes > 0 || chunk_count == 0 {
                return Ok(row_chunks);
            }
            chunk_bytes *= 2;
            if (chunk_count == 1 && is_last) || chunk_bytes > limits::MAX_ROW_BYTES {
                return Err(create_unclosed_quote_error(line));
            }
        }
    }

    fn remaining_bytes(&self) -> Option<u64> {
        self.text.remaining_bytes()
    }

    fn take_note(&mut self) -> Option<String> {
        self.footer_line
            .take()
            .map(|line| format!("skipped the text from line {line} on, as a footer"))
    }
}
