//! Detection of a delimited file's delimiter, quote and escape characters.

use comite::typing::{DecimalSeparator, parse_number};

use super::dialect::Dialect;
use super::tokenizer::Tokenizer;
use crate::formats::sample::{SampleRow, find_modal_field_count, is_blank};

const SNIFF_ROW_COUNT: usize = 100;
const SNIFF_BYTES: usize = 32 << 10;

/// Returns up to `max_rows` non-blank records. `max_bytes` applies after the first 12.
pub fn sample_rows(
    text: &str,
    dialect: Dialect,
    max_rows: usize,
    max_bytes: usize,
) -> Vec<SampleRow<'_>> {
    let mut tokenizer = Tokenizer::new(text, 1, dialect);
    let (mut rows, mut spans) = (Vec::new(), Vec::new());
    while rows.len() < max_rows && (tokenizer.offset < max_bytes || rows.len() < 12) {
        let Some(line) = tokenizer.read_record(&mut spans) else { break };
        let fields: Vec<_> = spans.drain(..).map(|span| tokenizer.detach_field(span)).collect();
        if !fields.iter().all(|field| is_blank(field)) {
            rows.push(SampleRow { line, fields });
        }
    }
    rows
}

/// Parses Excel's `sep=;` directive on the first line.
pub fn parse_sep_directive(sample: &str) -> Option<u8> {
    match sample.lines().next()?.trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', byte, ..] if !byte.is_ascii_alphanumeric() => Some(*byte),
        _ => None,
    }
    .filter(u8::is_ascii)
}

pub fn sniff_dialect(sample: &str, delimiter: Option<u8>) -> Dialect {
    if let Some(delimiter) = delimiter {
        return sniff_quoting(sample, delimiter);
    }
    // On a tie the rarer delimiter is preferred: commas also occur in text and in numbers.
    let [tab, semicolon, pipe, comma, spaces] = b"\t;|, ".map(|byte| Candidate::new(sample, byte));
    let select_better = |best: Candidate, next: Candidate| {
        if next.consistency > best.consistency { next } else { best }
    };
    let punctuation = [semicolon, pipe, comma].into_iter().fold(tab, select_better);
    let is_space_aligned = match punctuation.dialect.delimiter {
        _ if punctuation.consistency < 0.5 => spaces.consistency > punctuation.consistency,
        b'\t' => {
            spaces.consistency > punctuation.consistency
                && spaces.field_count == punctuation.field_count
        }
        b',' if spaces.consistency >= punctuation.consistency && spaces.commas_are_decimal => true,
        _ => {
            spaces.consistency > punctuation.consistency
                && spaces.field_count > punctuation.field_count
                && !spaces.has_trailing_delimiter
        }
    };
    match (is_space_aligned, punctuation.consistency > 0.0) {
        (true, _) => spaces.dialect,
        (_, true) => punctuation.dialect,
        _ => sniff_quoting(sample, b','),
    }
}

/// The result of tokenizing the sample with one delimiter.
struct Candidate {
    dialect: Dialect,
    field_count: usize,
    /// The fraction of rows that have the modal field count; 0 if that count is 1.
    consistency: f64,
    commas_are_decimal: bool,
    /// True when splitting at spaces leaves a trailing delimiter, as in `a, b`.
    has_trailing_delimiter: bool,
}

impl Candidate {
    fn new(sample: &str, delimiter: u8) -> Self {
        let dialect = sniff_quoting(sample, delimiter);
        let mut rows = sample_rows(sample, dialect, SNIFF_ROW_COUNT, SNIFF_BYTES);
        if rows.iter().any(|row| !row.is_comment()) {
            rows.retain(|row| !row.is_comment());
        }
        let field_count = find_modal_field_count(&rows);
        let consistent_count =
            rows.iter().filter(|row| field_count > 1 && row.fields.len() == field_count).count();
        let mut fields =
            rows.iter().flat_map(|row| &row.fields).filter(|field| field.contains(','));
        let commas_are_decimal =
            fields.all(|field| parse_number(field, DecimalSeparator::Comma).is_some());
        let has_trailing_delimiter = rows
            .iter()
            .flat_map(|row| row.fields.first())
            .any(|field| field.ends_with([',', ';', '|']));
        Self {
            dialect,
            field_count,
            has_trailing_delimiter,
            consistency: consistent_count as f64 / rows.len().max(1) as f64,
            commas_are_decimal,
        }
    }
}

/// Selects double quotes, plus Weka's single quotes if only those enclose fields in the sample.
fn sniff_quoting(sample: &str, delimiter: u8) -> Dialect {
    let bytes = sample.as_bytes();
    let is_boundary = |byte: &u8| *byte == delimiter || *byte == b'\n';
    let prefix = &bytes[..bytes.len().min(SNIFF_BYTES)];
    let fields = || prefix.split(is_boundary).map(<[u8]>::trim_ascii);
    let is_single_quoted =
        |field: &[u8]| field.len() > 1 && field.starts_with(b"'") && field.ends_with(b"'");
    let uses_single_quotes = memchr::memchr(b'\'', prefix).is_some()
        && fields().any(is_single_quoted)
        && !fields().any(|field| field.starts_with(b"\""));
    let quote = if uses_single_quotes { b'\'' } else { b'"' };
    // R's write.table escapes quotes. In other files, a path such as "C:\" ends its field.
    let backslash_escapes = memchr::memmem::find_iter(bytes, &[b'\\', quote])
        .filter_map(|offset| {
            bytes[offset + 2..].iter().find(|&byte| *byte != b' ' || is_boundary(byte))
        })
        .any(|next| !is_boundary(next) && *next != quote);
    Dialect { delimiter, quotes: [quote, b'"'], backslash_escapes }
}
