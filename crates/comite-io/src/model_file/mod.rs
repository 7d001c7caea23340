//! The model file: data only, versioned and checksummed.
//!
//! A 32-byte header precedes the body, which is MessagePack with named fields. Each format version
//! has its own structs: format 1 migrates to format 2, which converts to and from [`Model`].

mod convert;
mod header;
mod packed;
mod v1;
mod v2;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use comite::Model;
use serde::de::DeserializeOwned;

pub use header::VERSION;
#[doc(hidden)]
pub use header::{HEADER_SIZE, encode_header};

pub use crate::model_file_error::ModelFileError;

use crate::atomic_file::write_atomic;
use crate::error::{Error, Result};
use convert::{Convert, create_invalid_error};
use header::{MAGIC, decode_header, has_magic};

/// Deeper than any model, and shallow enough for a small stack.
const MAX_DEPTH: usize = 64;

/// Serializes `model` as the contents of a model file.
pub fn to_bytes(model: &Model) -> Vec<u8> {
    let record: v2::Model = model.clone().convert().expect("every model has a format 2 record");
    let mut bytes = vec![0; HEADER_SIZE];
    rmp_serde::encode::write_named(&mut bytes, &record).expect("writing to memory cannot fail");
    let header = encode_header(VERSION, &bytes[HEADER_SIZE..]);
    bytes[..HEADER_SIZE].copy_from_slice(&header);
    bytes
}

/// Deserializes and validates the contents of a model file, in any format up to [`VERSION`].
pub fn from_bytes(bytes: &[u8]) -> Result<Model> {
    decode_model(bytes).map_err(|cause| Error::Model { file: "the model's bytes".into(), cause })
}

fn decode_model(bytes: &[u8]) -> Result<Model, ModelFileError> {
    let record: v2::Model = match decode_header(bytes)? {
        (1, body) => decode_body::<v1::Model>(body)?.convert()?,
        (2, body) => decode_body(body)?,
        (version, _) => return Err(create_invalid_error(format!("format version is {version}"))),
    };
    let model: Model = record.convert()?;
    model.validate().map_err(create_invalid_error)?;
    Ok(model)
}

fn decode_body<T: DeserializeOwned>(body: &[u8]) -> Result<T, ModelFileError> {
    let mut deserializer = rmp_serde::Deserializer::from_read_ref(body);
    deserializer.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut deserializer).map_err(create_invalid_error)
}

/// Writes `model` to `path` atomically: after a failure, an existing file is unchanged.
pub fn save(model: &Model, path: impl AsRef<Path>) -> Result<()> {
    write_atomic(path, &to_bytes(model))
}

/// Reads and validates the model file at `path`.
pub fn load(path: impl AsRef<Path>) -> Result<Model> {
    let read_model = || {
        let (mut bytes, mut file) = read_magic(path.as_ref())?;
        // A large data file passed by mistake is rejected unread.
        if has_magic(&bytes) {
            file.read_to_end(&mut bytes)?;
        }
        from_bytes(&bytes)
    };
    read_model().map_err(|error| error.in_file(path.as_ref().display()))
}

/// Whether `path` starts with the magic number. A pipe is not read, since that would consume it.
pub fn is_model(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    path.is_file()
        && read_magic(path).is_ok_and(|(bytes, _)| !bytes.is_empty() && has_magic(&bytes))
}

fn read_magic(path: &Path) -> Result<(Vec<u8>, File)> {
    let (mut bytes, file) = (Vec::new(), File::open(path)?);
    (&file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    Ok((bytes, file))
}
