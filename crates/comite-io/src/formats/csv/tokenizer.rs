//! Tokenization of delimited text into records and fields.
//!
//! The `csv` crate supports neither space-aligned columns, spaces before quotes, nor two
//! quote characters, and it accepts an unclosed quote as one long field.

use std::borrow::Cow;

use comite::typing::TextSlice;

use super::dialect::Dialect;
use super::scanner::Scanner;
use crate::limits;

/// A field's byte range in the text. Offsets past the end of the text index the unescaped buffer.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// `MAX_ROW_BYTES` keeps every offset within `u32`.
    #[inline(always)]
    fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }
}

/// Splits complete lines into records.
pub struct Tokenizer<'a> {
    text: &'a str,
    dialect: Dialect,
    scanner: Scanner<'a>,
    /// The fields that contained escapes, unescaped and concatenated.
    unescaped: String,
    /// The byte offset of the next record.
    pub offset: usize,
    pub line: u64,
}

enum QuotedField {
    /// The field, the offset of its terminator, and the number of line breaks in it.
    Closed {
        field: Span,
        end: usize,
        line_break_count: u64,
    },
    /// The quote is part of the text, as in `"Big" Joe`.
    Literal,
    Unclosed,
}

impl<'a> Tokenizer<'a> {
    pub fn new(text: &'a str, line: u64, dialect: Dialect) -> Self {
        debug_assert!(text.is_empty() || text.ends_with('\n'));
        Self {
            text,
            dialect,
            scanner: Scanner::new(text, dialect),
            unescaped: String::new(),
            offset: 0,
            line,
        }
    }

    #[inline(always)]
    pub fn get_field(&self, span: Span) -> TextSlice<'_> {
        self.create_field_getter()(span)
    }

    /// Returns [`get_field`](Self::get_field) as a closure whose captures stay in registers.
    #[inline(always)]
    pub fn create_field_getter<'s>(&'s self) -> impl Fn(Span) -> TextSlice<'s> + Copy {
        let (text, unescaped) = (self.text, &self.unescaped);
        #[inline(always)]
        move |span| {
            let (start, end) = (span.start as usize, span.end as usize);
            if end < text.len() {
                return TextSlice::new(text, start..end);
            }
            std::hint::cold_path();
            TextSlice::new(unescaped, start - text.len()..end - text.len())
        }
    }

    /// Returns a field's text with a lifetime independent of the tokenizer.
    pub fn detach_field(&self, span: Span) -> Cow<'a, str> {
        let borrowed = self.text.get(span.start as usize..span.end as usize);
        borrowed.map_or_else(|| self.get_field(span).as_str().to_owned().into(), Cow::from)
    }

    /// Appends the next record's fields and returns its line number. Returns `None` at the end of
    /// the text, or if the record has a quote that is still open there.
    #[inline(always)]
    pub fn read_record(&mut self, fields: &mut Vec<Span>) -> Option<u64> {
        let (bytes, initial_len) = (self.text.as_bytes(), fields.len());
        let (is_space_aligned, max_len) =
            (self.dialect.delimiter == b' ', initial_len + limits::MAX_COLUMNS);
        let (mut offset, mut line_count) = (self.offset, 1);
        while offset < bytes.len() {
            // Up to the next stop byte, a field is the text between two delimiters.
            let stop = self.scanner.find_stop(
                offset,
                #[inline(always)]
                |delimiters| {
                    if fields.len() > max_len {
                        return offset = delimiters.last().map_or(offset, |last| last.offset + 1);
                    }
                    let are_unquoted = delimiters.are_unquoted();
                    let mut push_field = |end: usize, quote_len: usize| {
                        fields.push(Span::new(offset + quote_len, end - quote_len));
                        offset = end + 1;
                    };
                    if are_unquoted {
                        delimiters.for_each(|delimiter| push_field(delimiter.offset, 0));
                    } else {
                        delimiters.for_each(|delimiter| {
                            push_field(delimiter.offset, delimiter.quote_len)
                        });
                    }
                },
            );
            let (start, field, end) = if bytes[stop] == b'\n' {
                (offset, Span::new(offset, stop), stop)
            } else {
                let start = self.skip_spaces(offset);
                let is_quote = self.dialect.quotes.contains(&bytes[start]);
                match if is_quote { self.read_quoted_field(start) } else { QuotedField::Literal } {
                    QuotedField::Literal => {
                        let (field, end) = self.read_unquoted_field(start);
                        (start, field, end)
                    }
                    QuotedField::Unclosed => break,
                    QuotedField::Closed { field, end, line_break_count } => {
                        line_count += line_break_count;
                        (start, field, end)
                    }
                }
            };
            if fields.len() <= max_len && !(is_space_aligned && start == end) {
                fields.push(field);
            }
            offset = end + 1;
            if bytes[end] == b'\n' {
                self.offset = offset;
                self.line += line_count;
                return Some(self.line - line_count);
            }
        }
        fields.truncate(initial_len);
        None
    }

    #[inline(always)]
    fn skip_spaces(&self, mut offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        while bytes[offset] <= b' '
            && (bytes[offset] == b' '
                || (bytes[offset] == b'\t' && self.dialect.delimiter != b'\t'))
        {
            offset += 1;
        }
        offset
    }

    /// Returns an unquoted field and the offset of its delimiter or line ending.
    #[inline(always)]
    fn read_unquoted_field(&mut self, start: usize) -> (Span, usize) {
        let bytes = self.text.as_bytes();
        let mut stop = self.scanner.find_special(start);
        let end = loop {
            match bytes[stop] {
                byte if byte == self.dialect.delimiter => break stop,
                b'\n' => break stop,
                b'\t' if self.dialect.delimiter == b' ' => break stop,
                _ => stop = self.scanner.find_special(stop + 1),
            }
        };
        while stop > start && bytes[stop - 1] <= b' ' && bytes[stop - 1].is_ascii_whitespace() {
            stop -= 1;
        }
        (Span::new(start, stop), end)
    }

    #[inline(always)]
    fn read_quoted_field(&mut self, quote_offset: usize) -> QuotedField {
        let bytes = self.text.as_bytes();
        let quote = bytes[quote_offset];
        let escape = if self.dialect.backslash_escapes { b'\\' } else { quote };
        let unescaped_start = self.unescaped.len();
        let (mut copy_start, mut offset, mut line_break_count) =
            (quote_offset + 1, quote_offset + 1, 0);
        let mut has_backslash_escape = false;
        while offset < bytes.len() {
            offset = self.scanner.find_special(offset);
            if bytes[offset] == b'\n' && quote == b'\'' {
                // A leading apostrophe may be literal, and Weka escapes line breaks as `\n`.
                break;
            } else if bytes[offset] != quote && bytes[offset] != escape {
                line_break_count += u64::from(bytes[offset] == b'\n');
            } else if bytes[offset - 1..=offset] == [b'\\', escape]
                && !self.dialect.backslash_escapes
                && (has_backslash_escape
                    || (bytes[offset + 1] != quote && self.find_field_end(offset + 1).is_none()))
            {
                // R's `\"` escape, absent from the sample: this quote cannot end the field.
                self.unescaped += &self.text[copy_start..offset - 1];
                (copy_start, has_backslash_escape) = (offset, true);
            } else if bytes[offset + 1] == quote || bytes[offset..offset + 2] == [b'\\'; 2] {
                self.unescaped += &self.text[copy_start..offset];
                offset += 1;
                copy_start = offset;
            } else if bytes[offset] == quote {
                let Some(end) = self.find_field_end(offset + 1) else { break };
                let mut field = Span::new(copy_start, offset);
                if copy_start > quote_offset + 1 {
                    self.unescaped += &self.text[copy_start..offset];
                    field = Span::new(
                        bytes.len() + unescaped_start,
                        bytes.len() + self.unescaped.len(),
                    );
                }
                return QuotedField::Closed { field, end, line_break_count };
            }
            offset += 1;
        }
        self.unescaped.truncate(unescaped_start);
        if offset < bytes.len() { QuotedField::Literal } else { QuotedField::Unclosed }
    }

    /// Returns the offset of a field's terminator, if only spaces follow its closing quote.
    #[inline(always)]
    fn find_field_end(&self, offset: usize) -> Option<usize> {
        let end = self.skip_spaces(offset);
        match self.text.as_bytes()[end] {
            byte if byte == b'\n' || byte == self.dialect.delimiter => Some(end),
            _ => (self.dialect.delimiter == b' ' && end > offset).then_some(offset),
        }
    }
}
