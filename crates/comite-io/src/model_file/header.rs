//! The header, which is the same in every format version, so that a newer file is never mistaken
//! for a corrupt one. Its integers are little-endian.
//!
//! | bytes | contents |
//! | --- | --- |
//! | 8 | `\x89COMITE\n` |
//! | 4 | the format version |
//! | 8 | the length of the body |
//! | 8 | the XXH3 hash of the body |
//! | 4 | the low half of the XXH3 hash of all the above |

use xxhash_rust::xxh3::xxh3_64;

use crate::model_file_error::ModelFileError;

/// The format version that this library writes, and the latest that it reads.
pub const VERSION: u32 = 2;

/// The size of the header in bytes.
pub const HEADER_SIZE: usize = 32;

pub(super) const MAGIC: &[u8; 8] = b"\x89COMITE\n";

/// The header for a `body` in format `version`.
pub fn encode_header(version: u32, body: &[u8]) -> Vec<u8> {
    let (length, hash) = ((body.len() as u64).to_le_bytes(), xxh3_64(body).to_le_bytes());
    let mut header = [&MAGIC[..], &version.to_le_bytes(), &length, &hash].concat();
    header.extend((xxh3_64(&header) as u32).to_le_bytes());
    header
}

/// Verifies a file's length and checksums, and returns its format version and its body.
pub(super) fn decode_header(bytes: &[u8]) -> Result<(u32, &[u8]), ModelFileError> {
    if !has_magic(bytes) {
        return Err(ModelFileError::NotAModel);
    }
    let create_truncated_error = |body_length: u64| ModelFileError::Truncated {
        actual: bytes.len() as u64,
        expected: body_length.saturating_add(HEADER_SIZE as u64),
    };
    let (header, body) = bytes.split_at_checked(HEADER_SIZE).ok_or(create_truncated_error(0))?;
    let read_integer = |start: usize, end: usize| {
        header[start..end].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    let (version, length) = (read_integer(8, 12) as u32, read_integer(12, 20));
    if read_integer(28, 32) as u32 != xxh3_64(&header[..28]) as u32 {
        Err(ModelFileError::ChecksumMismatch)
    } else if version > VERSION {
        Err(ModelFileError::UnsupportedVersion { version, max_version: VERSION })
    } else if (body.len() as u64) < length {
        Err(create_truncated_error(length))
    } else if body.len() as u64 > length || xxh3_64(body) != read_integer(20, 28) {
        Err(ModelFileError::ChecksumMismatch)
    } else {
        Ok((version, body))
    }
}

/// Tolerates one wrong byte, which indicates a corrupt model and not another file type.
pub(super) fn has_magic(bytes: &[u8]) -> bool {
    let mismatches = bytes.iter().zip(MAGIC).filter(|(actual, expected)| actual != expected);
    mismatches.count() <= usize::from(bytes.len() >= MAGIC.len())
}
