//! Parsing the rows of one column in parallel chunks.

use std::ops::Range;

use comite_runtime::simd;

use crate::decimal::{ShortDecimal, parse_long_decimal};
use crate::raw_column::{DeclaredType, NO_STRING, ParsedValue, RawColumn, pad_to_length};
use crate::symbols::SymbolExamples;
use crate::text_slice::{SUFFIX_BYTES, TextSlice};

/// One bit for each row of a batch fits in a `u64`.
const BATCH_ROWS: usize = u64::BITS as usize;
/// The rows sampled to choose between the short and the long decimal parser.
const SAMPLE_ROWS: usize = 8;

/// Parsed rows that have not yet been appended to their [`RawColumn`].
#[derive(Debug, Default)]
pub struct ParsedChunk {
    row_count: usize,
    /// Like `codes`, either empty or one for each row.
    numbers: Vec<f64>,
    codes: Vec<u32>,
    symbols: SymbolExamples,
    /// The concatenated text of `new_strings`.
    buffer: String,
    new_strings: Vec<NewString>,
}

/// A string that the column had not interned when the chunk was parsed.
#[derive(Debug)]
struct NewString {
    row: usize,
    byte_range: Range<usize>,
}

impl RawColumn {
    /// Parses `row_count` values without changing the column; see [`Self::append_chunk`].
    ///
    /// A fast path handles values of the column's type so far, and a general one the remainder.
    #[inline(always)]
    pub fn parse_chunk<'a>(
        &self,
        row_count: usize,
        get_text: impl Fn(usize) -> TextSlice<'a> + Copy,
    ) -> ParsedChunk {
        let mut chunk = ParsedChunk { row_count, ..ParsedChunk::default() };
        if self.declared_type == DeclaredType::Categories || self.codes.len() > self.numbers.len() {
            chunk.parse_strings(get_text, self);
        } else {
            chunk.parse_numbers(get_text, self);
        }
        chunk
    }

    /// Appends a chunk that [`Self::parse_chunk`] returned for this column.
    pub fn append_chunk(&mut self, mut chunk: ParsedChunk) {
        for NewString { row, byte_range } in chunk.new_strings {
            let slice = TextSlice::new(&chunk.buffer, byte_range);
            // The column may have become full since parsing, and must not discard a number.
            if self.is_full()
                && let ParsedValue::Number { value } = self.parse_value(slice)
            {
                pad_to_length(&mut chunk.numbers, chunk.row_count, f64::NAN)[row] = value;
            } else {
                chunk.codes[row] = self.encode_string(slice);
            }
        }
        if !chunk.numbers.is_empty() {
            pad_to_length(&mut self.numbers, self.row_count, f64::NAN).extend(chunk.numbers);
        }
        if !chunk.codes.is_empty() {
            pad_to_length(&mut self.codes, self.row_count, NO_STRING).extend(chunk.codes);
        }
        self.symbols.merge(&chunk.symbols);
        self.row_count += chunk.row_count;
    }
}

impl ParsedChunk {
    #[inline(never)]
    fn parse_strings<'a>(
        &mut self,
        get_text: impl Fn(usize) -> TextSlice<'a> + Copy,
        column: &RawColumn,
    ) {
        let strings = &column.strings;
        let unparsed_rows;
        (self.codes, unparsed_rows) = run_fast_path(
            self.row_count,
            NO_STRING,
            #[inline(always)]
            move |row| strings.find_code(get_text(row)).unwrap_or(NO_STRING),
            |code| code,
            |code| code == NO_STRING,
        );
        for row in unparsed_rows {
            self.set_value(row, get_text(row), column.parse_unknown_value(get_text(row)));
        }
    }

    #[inline(never)]
    fn parse_numbers<'a>(
        &mut self,
        get_text: impl Fn(usize) -> TextSlice<'a> + Copy,
        column: &RawColumn,
    ) {
        let decimal = column.decimal;
        let is_long = |&row: &usize| get_text(row).as_bytes().len() > SUFFIX_BYTES;
        let long_count = (0..self.row_count.min(SAMPLE_ROWS)).filter(is_long).count();
        let unparsed_rows;
        (self.numbers, unparsed_rows) = if long_count > SAMPLE_ROWS / 2 {
            run_fast_path(
                self.row_count,
                f64::NAN,
                #[inline(always)]
                move |row| {
                    parse_long_decimal(get_text(row).as_bytes(), decimal).unwrap_or(f64::NAN)
                },
                |number| number,
                f64::is_nan,
            )
        } else {
            run_fast_path(
                self.row_count,
                ShortDecimal::NAN,
                #[inline(always)]
                move |row| ShortDecimal::parse(get_text(row), decimal).unwrap_or(ShortDecimal::NAN),
                ShortDecimal::to_f64,
                f64::is_nan,
            )
        };
        for row in unparsed_rows {
            self.set_value(row, get_text(row), column.parse_value(get_text(row)));
        }
        if self.numbers.iter().all(|number| number.is_nan()) {
            self.numbers = Vec::new();
        }
    }

    #[inline(always)]
    fn set_value(&mut self, row: usize, slice: TextSlice, parsed: ParsedValue) {
        match parsed {
            ParsedValue::Missing => {}
            ParsedValue::Number { value } => {
                pad_to_length(&mut self.numbers, self.row_count, f64::NAN)[row] = value;
                self.symbols.observe(slice.as_str(), value);
            }
            ParsedValue::KnownString { code } => {
                pad_to_length(&mut self.codes, self.row_count, NO_STRING)[row] = code;
            }
            ParsedValue::NewString => {
                pad_to_length(&mut self.codes, self.row_count, NO_STRING);
                let start = self.buffer.len();
                self.buffer.push_str(slice.as_str());
                self.new_strings.push(NewString { row, byte_range: start..self.buffer.len() });
            }
        }
    }
}

/// Returns `convert(parse(row))` for each row, and the rows whose value `is_unparsed`. The stages
/// are separate loops, because short loop bodies pipeline better than one long one.
#[inline(always)]
fn run_fast_path<Intermediate: Copy, T: Copy + Default>(
    row_count: usize,
    placeholder: Intermediate,
    parse: impl Fn(usize) -> Intermediate,
    convert: impl Fn(Intermediate) -> T,
    is_unparsed: impl Fn(T) -> bool,
) -> (Vec<T>, Vec<usize>) {
    simd::run_vectorized(
        #[inline(always)]
        move || {
            let (mut values, mut unparsed_rows) = (vec![T::default(); row_count], Vec::new());
            let mut batch = [placeholder; BATCH_ROWS];
            for (start, values) in (0..).step_by(BATCH_ROWS).zip(values.chunks_mut(BATCH_ROWS)) {
                for (intermediate, row) in batch.iter_mut().zip(start..row_count) {
                    *intermediate = parse(row);
                }
                for (value, &intermediate) in values.iter_mut().zip(&batch) {
                    *value = convert(intermediate);
                }
                let mut unparsed_bits = values
                    .iter()
                    .enumerate()
                    .fold(0, |bits, (index, &value)| bits | u64::from(is_unparsed(value)) << index);
                while unparsed_bits != 0 {
                    unparsed_rows.push(start + unparsed_bits.trailing_zeros() as usize);
                    unparsed_bits &= unparsed_bits - 1;
                }
            }
            (values, unparsed_rows)
        },
    )
}
