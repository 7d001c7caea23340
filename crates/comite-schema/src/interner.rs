//! The distinct strings of a column, with codes in order of first occurrence.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexSet};

use crate::text_slice::{SUFFIX_BYTES, TextSlice, create_suffix_mask};

/// The low byte of a long string's key. That of a short string is its length.
const LONG_STRING_TAG: u8 = u8::MAX;

#[derive(Debug, Clone, Default)]
pub(crate) struct StringInterner {
    entries: IndexSet<Entry, RandomState>,
    byte_count: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Entry {
    /// A short string packed into an integer, which avoids variable-length hashing and
    /// comparison, or else the hash of a long string.
    key: u128,
    text: Box<str>,
}

struct Query<'a> {
    key: u128,
    bytes: &'a [u8],
}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl Hash for Query<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl Equivalent<Entry> for Query<'_> {
    #[inline(always)]
    fn equivalent(&self, entry: &Entry) -> bool {
        self.key == entry.key
            && (self.key as u8 != LONG_STRING_TAG || self.bytes == entry.text.as_bytes())
    }
}

impl StringInterner {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn byte_count(&self) -> usize {
        self.byte_count
    }

    /// The strings in order of code.
    pub fn get_string(&self, code: u32) -> Option<&str> {
        self.entries.get_index(code as usize).map(|entry| &*entry.text)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.text)
    }

    #[inline(always)]
    pub fn find_code(&self, slice: TextSlice) -> Option<u32> {
        if self.entries.is_empty() {
            return None;
        }
        let query = Query { key: self.compute_key(slice), bytes: slice.as_bytes() };
        self.entries.get_index_of(&query).map(|index| index as u32)
    }

    /// Returns the code of a string, which is inserted if it is new.
    pub fn intern(&mut self, slice: TextSlice) -> u32 {
        let entry = Entry { key: self.compute_key(slice), text: slice.as_str().into() };
        let (index, is_new) = self.entries.insert_full(entry);
        self.byte_count += if is_new { slice.as_bytes().len() } else { 0 };
        index as u32
    }

    #[inline(always)]
    fn compute_key(&self, slice: TextSlice) -> u128 {
        let length = slice.as_bytes().len();
        if length >= SUFFIX_BYTES {
            let hash = self.entries.hasher().hash_one(slice.as_bytes());
            return u128::from(hash) << 64 | u128::from(LONG_STRING_TAG);
        }
        let [suffix, _] = slice.load_suffixes::<u128>();
        u128::from_le(suffix & create_suffix_mask::<u128>(length)) | length as u128
    }
}
