//! Arrays of numbers as little-endian bytes, which save and load ten times as fast as sequences.

use std::borrow::Cow;

use bytemuck::Pod;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::convert::{Convert, Result, create_invalid_error};

/// An array of a primitive number type, stored as one MessagePack binary value.
pub struct Packed<T>(pub Vec<T>);

/// Converts between native and little-endian byte order, in either direction.
fn convert_byte_order<T>(mut bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "big") {
        bytes.to_mut().chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
    }
    bytes
}

impl<T: Pod> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&convert_byte_order::<T>(bytemuck::cast_slice(&self.0).into()))
    }
}

impl<'de, T: Pod> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = convert_byte_order::<T>(<&[u8]>::deserialize(deserializer)?.into());
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            let expected = format!("a multiple of {} bytes", size_of::<T>());
            return Err(de::Error::invalid_length(bytes.len(), &expected.as_str()));
        }
        Ok(Self(bytemuck::pod_collect_to_vec(&bytes)))
    }
}

impl<T> FromIterator<T> for Packed<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(Vec::from_iter(values))
    }
}

impl<T> Convert<Self> for Packed<T> {
    fn convert(self) -> Result<Self> {
        Ok(self)
    }
}

impl<T> Convert<Vec<T>> for Packed<T> {
    fn convert(self) -> Result<Vec<T>> {
        Ok(self.0)
    }
}

impl<T> Convert<Packed<T>> for Vec<T> {
    fn convert(self) -> Result<Packed<T>> {
        Ok(Packed(self))
    }
}

impl Convert<Vec<usize>> for Packed<u64> {
    fn convert(self) -> Result<Vec<usize>> {
        self.0.into_iter().map(|index| index.try_into().map_err(create_invalid_error)).collect()
    }
}

impl Convert<Packed<u64>> for Vec<usize> {
    fn convert(self) -> Result<Packed<u64>> {
        Ok(self.into_iter().map(|index| index as u64).collect())
    }
}
