//! A slice of a larger buffer, whose last bytes can be read with one fixed-size load.

use std::ops::Range;

use bytemuck::Pod;

/// The size of one vector load.
pub(crate) const SUFFIX_BYTES: usize = 16;

/// The unparsed text of one value, with the buffer that contains it.
#[derive(Debug, Clone, Copy)]
pub struct TextSlice<'a> {
    buffer: &'a str,
    start: usize,
    end: usize,
}

impl<'a> TextSlice<'a> {
    /// Refers to a byte range of `buffer`, which must start and end at character boundaries.
    #[inline(always)]
    pub fn new(buffer: &'a str, Range { start, end }: Range<usize>) -> Self {
        Self { buffer, start, end }
    }

    /// The text of the value.
    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        &self.buffer[self.start..self.end]
    }

    #[inline(always)]
    pub(crate) fn as_bytes(self) -> &'a [u8] {
        &self.buffer.as_bytes()[self.start..self.end]
    }

    /// Loads the bytes that end at the slice's end, and those that end one byte earlier. Bytes
    /// before the slice's start are arbitrary.
    #[inline(always)]
    pub(crate) fn load_suffixes<Vector: Pod>(self) -> [Vector; 2] {
        let padded;
        let bytes = &self.buffer.as_bytes()[..self.end];
        let suffix = match bytes.last_chunk() {
            Some(suffix) => suffix,
            None => {
                padded = pad_left(bytes);
                &padded
            }
        };
        [load_vector(&suffix[1..]), load_vector(suffix)]
    }
}

impl<'a> From<&'a str> for TextSlice<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self::new(text, 0..text.len())
    }
}

/// A mask that selects the last `byte_count` bytes of a vector.
#[inline(always)]
pub(crate) fn create_suffix_mask<Vector: Pod>(byte_count: usize) -> Vector {
    const ZEROS_THEN_ONES: [[u8; SUFFIX_BYTES]; 2] = [[0; _], [u8::MAX; _]];
    load_vector(&ZEROS_THEN_ONES.as_flattened()[byte_count..])
}

#[inline(always)]
fn load_vector<Vector: Pod>(bytes: &[u8]) -> Vector {
    bytemuck::pod_read_unaligned(&bytes[..SUFFIX_BYTES])
}

#[cold]
#[inline(never)]
fn pad_left(bytes: &[u8]) -> [u8; SUFFIX_BYTES + 1] {
    let mut padded = [0; SUFFIX_BYTES + 1];
    padded[SUFFIX_BYTES + 1 - bytes.len()..].copy_from_slice(bytes);
    padded
}
