//! Input size limits. A file that exceeds one is rejected.

use crate::error::DataErrorKind::LimitExceeded;
use crate::{Error, Result};

/// The maximum number of columns in a table.
pub(crate) const MAX_COLUMNS: usize = 1_000_000;
/// The largest index in a LIBSVM file.
pub(crate) const MAX_SPARSE_INDEX: u32 = 100_000_000;
/// The maximum size of one value.
pub(crate) const MAX_VALUE_BYTES: usize = 1 << 20;
/// The maximum size of one row of a text file.
pub(crate) const MAX_ROW_BYTES: usize = 64 << 20;
/// A compressed file may expand to this size plus `MAX_EXPANSION_RATIO` times its own size.
pub(crate) const EXPANSION_ALLOWANCE_BYTES: u64 = 256 << 20;
pub(crate) const MAX_EXPANSION_RATIO: u64 = 500;

pub(crate) fn check_column_count(column_count: usize) -> Result<()> {
    if column_count > MAX_COLUMNS {
        return Err(Error::with_kind(
            LimitExceeded,
            format!("there are more than {MAX_COLUMNS} columns, the limit"),
        ));
    }
    Ok(())
}

pub(crate) fn check_expansion(stored_bytes: u64, expanded_bytes: u64) -> Result<()> {
    if expanded_bytes
        > stored_bytes.saturating_mul(MAX_EXPANSION_RATIO).saturating_add(EXPANSION_ALLOWANCE_BYTES)
    {
        return Err(Error::with_kind(
            LimitExceeded,
            format!(
                "it expands to more than {} MiB plus {MAX_EXPANSION_RATIO} times its size, the limit; convert \
             the data to uncompressed CSV",
                EXPANSION_ALLOWANCE_BYTES >> 20
            ),
        ));
    }
    Ok(())
}

pub(crate) fn create_value_size_error(location: String) -> Error {
    let message = format!("a value is longer than {} MiB, the limit", MAX_VALUE_BYTES >> 20);
    Error::with_kind(LimitExceeded, message).with_location(location)
}

pub(crate) fn create_line_size_error(line: u64) -> Error {
    let message = format!("the line is longer than {} MiB, the limit", MAX_ROW_BYTES >> 20);
    Error::with_kind(LimitExceeded, message).with_line(line)
}
