//! A SIMD scanner for the bytes that may end a field. Fields are too short to amortize a `memchr`
//! call, so one bitmask over 64 bytes serves all fields in the block.

use wide::u8x16;

use super::dialect::Dialect;

const BLOCK_BYTES: usize = 64;

/// Finds special bytes: delimiters and *stop bytes*. A stop byte ends the fast path: it is a line
/// ending, a quote, an escape, or whitespace next to a field boundary.
pub struct Scanner<'a> {
    text: &'a [u8],
    delimiter: u8x16,
    /// The dialect's quote and escape characters.
    dialect_bytes: [u8x16; 3],
    has_extra_dialect_bytes: bool,
    /// All ones if every space is a stop byte.
    space_mask: u64,
    /// The offset of the current block in `text`.
    block_start: usize,
    /// Bitmasks with one bit per byte of the block.
    delimiters: u64,
    stops: u64,
    /// Quotes around fields that contain no other special byte.
    simple_quotes: u64,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let Dialect { delimiter, quotes: [first, second], backslash_escapes } = dialect;
        let dialect_bytes = [first, second, if backslash_escapes { b'\\' } else { first }];
        let mut scanner = Self {
            text: text.as_bytes(),
            delimiter: u8x16::splat(delimiter),
            dialect_bytes: dialect_bytes.map(u8x16::splat),
            has_extra_dialect_bytes: dialect_bytes != [first; 3],
            space_mask: if delimiter == b' ' { u64::MAX } else { 0 },
            block_start: 0,
            delimiters: 0,
            stops: 0,
            simple_quotes: 0,
        };
        scanner.load_block(0);
        scanner
    }

    /// Returns the offset of the first special byte at or after `position`, which must exist.
    #[inline(always)]
    pub fn find_special(&mut self, mut position: usize) -> usize {
        loop {
            let offset = self.seek_block(position);
            match (self.delimiters | self.stops) >> offset {
                0 => position = self.block_start + BLOCK_BYTES,
                remaining => return position + remaining.trailing_zeros() as usize,
            }
        }
    }

    /// Returns the offset of the first stop byte at or after `position`, the start of a field, and
    /// passes the delimiters before it to `visit`. Skips simple quotes, except in a line's last
    /// field.
    #[inline(always)]
    pub fn find_stop(&mut self, mut position: usize, mut visit: impl FnMut(Delimiters)) -> usize {
        loop {
            let offset = self.seek_block(position);
            let stops = (self.stops & !self.simple_quotes) >> offset;
            let prefix_mask = stops.wrapping_sub(1) & !stops;
            let quoted = self.simple_quotes << 1 >> offset;
            visit(Delimiters { position, bits: (self.delimiters >> offset) & prefix_mask, quoted });
            if stops != 0 {
                return position + stops.trailing_zeros() as usize;
            }
            position = self.block_start + BLOCK_BYTES;
        }
    }

    /// Returns the offset of `position` in the block, loading a new block if it is outside.
    #[inline(always)]
    fn seek_block(&mut self, position: usize) -> usize {
        if position.wrapping_sub(self.block_start) >= BLOCK_BYTES {
            self.load_block(position);
        }
        position - self.block_start
    }

    #[inline(always)]
    fn load_block(&mut self, block_start: usize) {
        let mut padded;
        let rest = &self.text[block_start..];
        let block = match rest.first_chunk::<BLOCK_BYTES>() {
            Some(block) => block,
            None => {
                padded = [b'\n'; BLOCK_BYTES];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let delimiters = compute_bitmask(block, |bytes| bytes.simd_eq(self.delimiter));
        let line_ends = compute_bitmask(block, |bytes| bytes.simd_eq(u8x16::splat(b'\n')));
        let spaces = compute_bitmask(block, |bytes| bytes.min(u8x16::splat(b' ')).simd_eq(bytes));
        let [quote, rest @ ..] = self.dialect_bytes;
        let quotes = compute_bitmask(block, |bytes| bytes.simd_eq(quote));
        let mut dialect_mask = quotes;
        if self.has_extra_dialect_bytes {
            dialect_mask |= compute_bitmask(block, |bytes| {
                rest.iter().fold(u8x16::ZERO, |matches, &byte| matches | bytes.simd_eq(byte))
            });
        }
        // Bytes outside the block are unknown, so both ends count as field boundaries.
        let boundaries =
            (delimiters | line_ends).rotate_left(1) | (delimiters | line_ends) >> 1 | 1 | 1 << 63;
        self.stops =
            line_ends | dialect_mask | spaces & (self.space_mask | boundaries & !delimiters);
        (self.block_start, self.delimiters) = (block_start, delimiters);
        self.simple_quotes = if quotes == 0 {
            0
        } else {
            self.find_simple_quotes(quotes & !self.space_mask & !delimiters)
        };
    }

    /// Finds `,"text",`. The addition's carry propagates a quote's bit to the next special byte.
    #[inline(always)]
    fn find_simple_quotes(&self, quotes: u64) -> u64 {
        let specials = self.delimiters | self.stops;
        let find_next =
            |starts: u64, specials: u64| (starts << 1).wrapping_add(!specials) & specials;
        let closing =
            find_next(quotes & self.delimiters << 1, specials) & quotes & self.delimiters >> 1;
        closing | find_next(closing.reverse_bits(), specials.reverse_bits()).reverse_bits()
    }
}

#[inline(always)]
fn compute_bitmask(block: &[u8; BLOCK_BYTES], predicate: impl Fn(u8x16) -> u8x16) -> u64 {
    let vectors = block.as_chunks().0.iter();
    vectors.rfold(0, |bits, &vector| {
        bits << 16 | u64::from(predicate(u8x16::from_array(vector)).to_bitmask())
    })
}

pub struct Delimiter {
    pub offset: usize,
    /// 1 if the preceding field is enclosed in simple quotes, else 0.
    pub quote_len: usize,
}

/// An iterator over the delimiters in a block.
pub struct Delimiters {
    position: usize,
    bits: u64,
    quoted: u64,
}

impl Delimiters {
    #[inline(always)]
    pub fn are_unquoted(&self) -> bool {
        self.quoted == 0
    }
}

impl Iterator for Delimiters {
    type Item = Delimiter;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let first = std::num::NonZero::new(self.bits)?.trailing_zeros();
        self.bits &= self.bits - 1;
        let quote_len = (self.quoted >> first & 1) as usize;
        Some(Delimiter { offset: self.position + first as usize, quote_len })
    }
}
