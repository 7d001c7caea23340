//! The sparse text format of LIBSVM and SVMlight: `label index:value index:value`.

use comite::data::SparseRows;
use comite::parallel;
use comite::typing::{RawColumn, SparseLayout, quote_value};

use super::text::{CHUNK_BYTES, CHUNKS_PER_BATCH, TextBuffer};
use crate::error::DataErrorKind;
use crate::{Error, Result, limits};

fn strip_comment(line: &str) -> &str {
    line.split_once('#').map_or(line, |(content, _)| content)
}

/// Whether most lines with more than a label continue with `index:value`. If `is_expected`, lines
/// with only a label are accepted as all-zero rows.
pub fn is_libsvm(sample: &str, is_expected: bool) -> bool {
    let is_pair = |token: &str| {
        token.split_once(':').is_some_and(|(index, value)| {
            (index == "qid" || index.parse::<u64>().is_ok())
                && !value.contains([':', ',', ';', '|'])
        })
    };
    let (mut sparse_line_count, mut other_line_count) = (0, 0);
    if has_times_of_day(sample) {
        return false;
    }
    for line in sample.lines().take(100) {
        let mut tokens = strip_comment(line).split_ascii_whitespace();
        let Some(first) = tokens.next() else { continue };
        let is_label = first.split(',').all(|part| part.parse::<f64>().is_ok())
            || !first.contains([',', ';', '|']);
        let (pair_count, token_count) =
            tokens.take(20).fold((0, 0), |(pair_count, token_count), token| {
                (pair_count + usize::from(is_pair(token)), token_count + 1)
            });
        if (is_label && pair_count * 3 >= token_count * 2 && pair_count > 0)
            || (token_count == 0 && is_pair(first) && is_label)
        {
            sparse_line_count += 1;
        } else if token_count > 0 || first.parse::<f64>().is_err() {
            other_line_count += 1;
        }
    }
    sparse_line_count > other_line_count
        || (is_expected && other_line_count == 0 && !sample.is_empty())
}

/// Whether the tokens that resemble `index:value` are times, in a table with other columns or a
/// header, or with zero-padded hours.
fn has_times_of_day(sample: &str) -> bool {
    let is_time = |token: &str| match token.as_bytes() {
        [hour @ .., b':', b'0'..=b'5', b'0'..=b'9'] => {
            matches!(hour, [b'0'..=b'9'] | [b'0'..=b'2', b'0'..=b'9'])
        }
        _ => false,
    };
    let lines = sample.lines().take(100).map(strip_comment);
    let tokens = lines.flat_map(|line| line.split_ascii_whitespace().skip(1).take(20));
    let mut pairs = tokens.clone().filter(|token| token.contains(':')).peekable();
    let is_not_libsvm =
        |token: &str| !token.contains(':') || (token.len() == 5 && token.starts_with('0'));
    pairs.peek().is_some() && pairs.all(is_time) && tokens.clone().any(is_not_libsvm)
}

/// Parses the comment that scikit-learn's `dump_svmlight_file` writes.
fn parse_declared_base(sample: &str) -> Option<u32> {
    sample.lines().take_while(|line| line.starts_with('#')).find_map(|line| {
        match line.trim().strip_prefix("# Column indices are ")? {
            "zero-based" => Some(0),
            "one-based" => Some(1),
            _ => None,
        }
    })
}

/// An `index:value` pair.
struct Entry {
    index: u32,
    value: f64,
}

/// Consecutive rows, with the file's own feature indices.
#[derive(Default)]
pub struct SparseChunk {
    /// Newline-terminated labels.
    labels: String,
    pub lines: Vec<u64>,
    row_ends: Vec<usize>,
    entries: Vec<Entry>,
}

impl SparseChunk {
    fn iter_rows(&self) -> impl Iterator<Item = &[Entry]> {
        let starts = [0].into_iter().chain(self.row_ends.iter().copied());
        starts.zip(&self.row_ends).map(|(start, &end)| &self.entries[start..end])
    }

    pub fn iter_indices(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().map(|entry| entry.index)
    }

    /// Returns the line of the first row that has index 0.
    fn find_zero_index(&self) -> Option<u64> {
        let has_zero = |row: &[Entry]| row.first().is_some_and(|entry| entry.index == 0);
        self.iter_rows().position(has_zero).map(|row| self.lines[row])
    }

    pub fn append_labels_to(&self, column: &mut RawColumn) {
        self.labels.lines().for_each(|label| column.push_text(label));
    }

    /// Appends the rows to `matrix`, and returns the number of values with an out-of-range index.
    pub fn append_to(&self, matrix: &mut SparseRows, layout: SparseLayout) -> Result<usize> {
        let (mut entries, mut out_of_range_count) = (Vec::new(), 0);
        for row in self.iter_rows() {
            let shifted =
                row.iter().map(|&Entry { index, value }| (index.wrapping_sub(layout.base), value));
            entries.clear();
            entries.extend(shifted.filter(|&(column, _)| (column as usize) < layout.width));
            out_of_range_count += row.len() - entries.len();
            matrix.push_row(&mut entries)?;
        }
        Ok(out_of_range_count)
    }

    fn parse_text(text: &str, first_line: u64) -> Result<Self> {
        let mut chunk = Self::default();
        for (line, line_number) in text.lines().map(strip_comment).zip(first_line..) {
            if !line.trim_ascii().is_empty() && !line.starts_with("```") {
                chunk.parse_line(line).map_err(|error| error.with_line(line_number))?;
                chunk.lines.push(line_number);
            }
        }
        Ok(chunk)
    }

    fn parse_line(&mut self, line: &str) -> Result<()> {
        let mut tokens = line.split_ascii_whitespace().peekable();
        let label = tokens.next_if(|token| !token.contains(':')).unwrap_or_default();
        if label.contains(',') {
            let labels = quote_value(label);
            return Err(Error::data(format!("multi-label data is not supported; got {labels}")));
        }
        self.labels.extend([label, "\n"]);
        tokens.next_if(|token| token.starts_with("qid:"));
        let start = self.entries.len();
        for token in tokens {
            self.entries.push(parse_entry(token)?);
        }
        let row = &mut self.entries[start..];
        row.sort_unstable_by_key(|entry| entry.index);
        if let Some(duplicates) = row.windows(2).find(|pair| pair[0].index == pair[1].index) {
            return Err(Error::data(format!("index {} occurs twice", duplicates[0].index)));
        }
        self.row_ends.push(self.entries.len());
        Ok(())
    }
}

fn parse_entry(token: &str) -> Result<Entry> {
    let create_error =
        |kind, reason: &str| Error::with_kind(kind, format!("{} {reason}", quote_value(token)));
    let reject = |reason| create_error(DataErrorKind::InvalidContent, reason);
    let colon =
        token.bytes().position(|byte| byte == b':').ok_or_else(|| reject("is not index:value"))?;
    let index: u64 = token[..colon].parse().map_err(|_| reject("has a non-integer index"))?;
    if index > u64::from(limits::MAX_SPARSE_INDEX) {
        let reason = format!("has an index above {}, the limit", limits::MAX_SPARSE_INDEX);
        return Err(create_error(DataErrorKind::LimitExceeded, &reason));
    }
    match token[colon + 1..].parse().ok() {
        Some(value) if f64::is_infinite(value) => Err(reject("has an infinite value")),
        Some(value) => Ok(Entry { index: index as u32, value }),
        None => Err(reject("has a value that is not a number")),
    }
}

pub struct LibsvmReader {
    text: TextBuffer,
    /// The first feature index, if the options or a comment in the file state it.
    pub declared_base: Option<u32>,
}

impl LibsvmReader {
    pub fn new(mut text: TextBuffer, index_base: Option<u32>) -> Result<Self> {
        if let Some(base @ 2..) = index_base {
            return Err(Error::Usage(format!("--index-base must be 0 or 1; got {base}")));
        }
        let declared_base = index_base.or(parse_declared_base(text.peek_sample()?));
        Ok(Self { text, declared_base })
    }

    /// Reads the next rows. Returns no chunks at end of file.
    pub fn read_chunks(&mut self) -> Result<Vec<SparseChunk>> {
        let batch = self.text.take_batch(CHUNK_BYTES * CHUNKS_PER_BATCH, CHUNK_BYTES)?;
        let chunks = parallel::try_map(batch.split_chunks(), |chunk| {
            SparseChunk::parse_text(chunk.text, chunk.first_line)
        })?;
        if self.declared_base == Some(1)
            && let Some(line) = chunks.iter().find_map(SparseChunk::find_zero_index)
        {
            let message = "index 0 occurs, but the indices are declared to count from 1; specify --index-base 0";
            return Err(Error::at_line(line, message));
        }
        let consumed_bytes = batch.text().len();
        self.text.return_batch(batch, consumed_bytes);
        Ok(chunks)
    }
}
