//! A sliding buffer of decoded text, with line endings normalized to `\n`.

use std::io::{Cursor, Read};

use encoding_rs::{Encoding, UTF_8};

use memchr::{memchr, memchr_iter, memrchr};

use super::encoding::decode_stream;
use crate::error::DataErrorKind;
use crate::source::ByteStream;
use crate::{Error, Result, limits};

const BLOCK_BYTES: usize = 256 << 10;
/// A chunk and its parsed columns fit in one core's cache.
pub const CHUNK_BYTES: usize = 128 << 10;
pub const CHUNKS_PER_BATCH: usize = 16;
const SAMPLE_LINE_COUNT: usize = 30;

pub struct TextBuffer {
    /// `None` after the end of the stream.
    stream: Option<ByteStream>,
    /// An estimate of the bytes left in `stream`, if its size is known.
    unread_bytes: Option<u64>,
    /// `None` while all text has been ASCII.
    encoding: Option<&'static Encoding>,
    /// Bytes from `stream`; between reads, the start of an incomplete UTF-8 sequence.
    block: Vec<u8>,
    buffer: String,
    /// A previous buffer, whose allocation is reused.
    spare_buffer: String,
    follows_carriage_return: bool,
    /// The line number at the start of `buffer`.
    line: u64,
}

impl TextBuffer {
    pub fn new(stream: ByteStream, size: Option<u64>, encoding: Option<&str>) -> Result<Self> {
        let (stream, encoding) = decode_stream(stream, encoding)?;
        let (block, buffer, spare_buffer) = Default::default();
        Ok(Self {
            stream: Some(stream),
            unread_bytes: size,
            encoding,
            block,
            buffer,
            spare_buffer,
            follows_carriage_return: false,
            line: 1,
        })
    }

    /// The number of the first line not yet consumed.
    pub fn line_number(&self) -> u64 {
        self.line
    }

    pub fn encoding_name(&self) -> &'static str {
        self.encoding.unwrap_or(UTF_8).name()
    }

    /// Whether all text has been consumed.
    pub fn is_exhausted(&self) -> bool {
        self.stream.is_none() && self.buffer.is_empty()
    }

    pub fn remaining_bytes(&self) -> Option<u64> {
        Some(self.unread_bytes? + self.buffer.len() as u64)
    }

    /// Fills the buffer to `byte_count` and returns its complete lines; empty only at end of file.
    pub fn fill_lines(&mut self, byte_count: usize) -> Result<&str> {
        let mut searched_bytes = 0;
        while self.stream.is_some() {
            if self.buffer.len() >= byte_count {
                if memchr(b'\n', &self.buffer.as_bytes()[searched_bytes..]).is_some() {
                    break;
                }
                searched_bytes = self.buffer.len();
                if searched_bytes > limits::MAX_ROW_BYTES {
                    return Err(limits::create_line_size_error(self.line));
                }
            }
            self.read_block()?;
        }
        Ok(self.get_complete_lines())
    }

    fn get_complete_lines(&self) -> &str {
        &self.buffer[..memrchr(b'\n', self.buffer.as_bytes()).map_or(0, |end| end + 1)]
    }

    /// Returns enough leading lines to detect the format and the dialect, even if rows are long.
    pub fn peek_sample(&mut self) -> Result<&str> {
        let mut byte_count = BLOCK_BYTES / 2;
        while count_lines(self.fill_lines(byte_count)?) < SAMPLE_LINE_COUNT as u64
            && byte_count < limits::MAX_ROW_BYTES / 8
        {
            byte_count *= 2;
        }
        let sample = self.get_complete_lines();
        if memchr_iter(0, sample.as_bytes()).count() * 4 > sample.len() {
            let message = "this is not text; if it is UTF-16 with no byte-order mark, specify \
                           --encoding utf-16le or utf-16be";
            return Err(Error::with_kind(DataErrorKind::Encoding, message));
        }
        Ok(sample)
    }

    /// Discards the first `byte_count` bytes of the buffer, which must be complete lines.
    pub fn consume(&mut self, byte_count: usize) {
        self.line += count_lines(&self.buffer[..byte_count]);
        self.buffer.drain(..byte_count);
    }

    /// Moves complete lines out of the buffer, so that it can refill while they are parsed.
    pub fn take_batch(&mut self, byte_count: usize, chunk_bytes: usize) -> Result<TextBatch> {
        let end = self.fill_lines(byte_count)?.len();
        let mut text = std::mem::replace(&mut self.buffer, std::mem::take(&mut self.spare_buffer));
        self.buffer.clear();
        self.buffer.push_str(&text[end..]);
        text.truncate(end);
        let (mut boundaries, mut start) = (vec![Boundary { offset: 0, line: self.line }], 0);
        while start < text.len() {
            let search_start = (start + chunk_bytes).min(text.len() - 1);
            let end = memchr(b'\n', &text.as_bytes()[search_start..])
                .map_or(text.len(), |offset| search_start + offset + 1);
            self.line += count_lines(&text[start..end]);
            boundaries.push(Boundary { offset: end, line: self.line });
            start = end;
        }
        Ok(TextBatch { text, boundaries })
    }

    /// Returns the text after the first `consumed_bytes` of a batch to the buffer.
    pub fn return_batch(&mut self, TextBatch { text, .. }: TextBatch, consumed_bytes: usize) {
        self.line -= count_lines(&text[consumed_bytes..]);
        if consumed_bytes < text.len() {
            self.buffer.insert_str(0, &text[consumed_bytes..]);
        }
        self.spare_buffer = text;
    }

    fn read_block(&mut self) -> Result<()> {
        let Some(stream) = &mut self.stream else { return Ok(()) };
        self.block.reserve(BLOCK_BYTES);
        let byte_count = stream.take(BLOCK_BYTES as u64).read_to_end(&mut self.block)?;
        if self.encoding.is_none()
            && !self.block.is_ascii()
            && let Some(rest) = self.stream.take()
        {
            let stream = Box::new(Cursor::new(std::mem::take(&mut self.block)).chain(rest));
            let (decoded, encoding) = decode_stream(stream, None)?;
            (self.stream, self.encoding) = (Some(decoded), encoding.or(Some(UTF_8)));
            return self.read_block();
        }
        let is_last = byte_count < BLOCK_BYTES;
        self.unread_bytes =
            self.unread_bytes.map(|unread_bytes| unread_bytes.saturating_sub(byte_count as u64));
        let start = self.buffer.len();
        let is_valid = self.append_block(is_last);
        self.normalize_line_endings(start);
        if !is_valid {
            let message = format!(
                "invalid {} text; specify the encoding with --encoding",
                self.encoding_name()
            );
            let line = self.line + count_lines(&self.buffer);
            return Err(Error::with_kind(DataErrorKind::Encoding, message).with_line(line));
        }
        if is_last {
            self.stream = None;
            if !self.buffer.is_empty() && !self.buffer.ends_with('\n') {
                self.buffer.push('\n');
            }
        }
        Ok(())
    }

    /// Appends `block` to the buffer up to its first invalid sequence; returns false if it has one.
    fn append_block(&mut self, is_last: bool) -> bool {
        let (mut text, mut is_valid) = match str::from_utf8(&self.block) {
            Ok(text) => (text, true),
            Err(error) => {
                let prefix = str::from_utf8(&self.block[..error.valid_up_to()]);
                (prefix.unwrap_or_default(), error.error_len().is_none() && !is_last)
            }
        };
        // U+FFFD and U+FEFF both start with this byte.
        if memchr(0xef, text.as_bytes()).is_none() {
            self.buffer.push_str(text);
        } else {
            // The transcoder reports an invalid sequence as U+FFFD.
            if self.encoding != Some(UTF_8)
                && let Some((prefix, _)) = text.split_once('\u{fffd}')
            {
                (text, is_valid) = (prefix, false);
            }
            // Each part of a concatenated file may start with a byte-order mark.
            self.buffer.extend(text.split('\u{feff}'));
        }
        self.block.drain(..text.len());
        is_valid
    }

    fn normalize_line_endings(&mut self, start: usize) {
        if !self.follows_carriage_return
            && memchr(b'\r', &self.buffer.as_bytes()[start..]).is_none()
        {
            return;
        }
        let appended = self.buffer.split_off(start);
        // CRLF becomes one line feed, even across two blocks.
        let skip_line_feed =
            |offset: usize| offset + usize::from(appended.as_bytes().get(offset) == Some(&b'\n'));
        let mut copied_bytes = if self.follows_carriage_return { skip_line_feed(0) } else { 0 };
        for offset in memchr_iter(b'\r', appended.as_bytes()) {
            self.buffer.push_str(&appended[copied_bytes..offset]);
            self.buffer.push('\n');
            copied_bytes = skip_line_feed(offset + 1);
        }
        self.buffer.push_str(&appended[copied_bytes..]);
        self.follows_carriage_return = appended.ends_with('\r');
    }
}

pub fn count_lines(text: &str) -> u64 {
    memchr_iter(b'\n', text.as_bytes()).count() as u64
}

/// Complete lines that one thread parses.
#[derive(Clone, Copy)]
pub struct TextChunk<'a> {
    pub text: &'a str,
    pub first_line: u64,
    pub line_count: u64,
}

/// Complete lines moved out of the buffer, divided into chunks.
pub struct TextBatch {
    text: String,
    /// The start of each chunk, then the end of the last.
    boundaries: Vec<Boundary>,
}

struct Boundary {
    offset: usize,
    line: u64,
}

impl TextBatch {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn split_chunks(&self) -> Vec<TextChunk<'_>> {
        let slice_chunk = |[start, end]: &[Boundary; 2]| TextChunk {
            text: &self.text[start.offset..end.offset],
            first_line: start.line,
            line_count: end.line - start.line,
        };
        self.boundaries.array_windows().map(slice_chunk).collect()
    }
}
