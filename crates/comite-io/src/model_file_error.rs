//! The reasons for which a model file is rejected.

/// Why a model file cannot be loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelFileError {
    /// The file does not start with the magic number.
    #[error("this is not a Comite model file")]
    NotAModel,
    /// The file is shorter than its header declares.
    #[error("the model file is truncated: it has {actual} bytes, expected at least {expected}")]
    Truncated {
        /// The file's size in bytes.
        actual: u64,
        /// The minimum size in bytes.
        expected: u64,
    },
    /// The file was modified after it was saved.
    #[error("the model file is corrupt: its checksum does not match")]
    ChecksumMismatch,
    /// A later version of Comite wrote the file.
    #[error(
        "the model file is from a later version of Comite: its format is {version}, and this \
         version reads up to {max_version}"
    )]
    UnsupportedVersion {
        /// The file's format version.
        version: u32,
        /// The latest format version that this library reads.
        max_version: u32,
    },
    /// The checksum matches, but the contents are not a valid model.
    #[error("the model file is not valid: {0}")]
    Invalid(String),
}
