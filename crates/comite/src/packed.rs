//! Serializes numeric arrays as little-endian bytes, which is ten times faster than element by
//! element. Use it as `#[serde(with = "crate::packed")]`.

use serde::{Deserialize, Deserializer, Serializer, de};

/// A value that is saved as `N` bytes.
pub(crate) trait Packed<const N: usize>: Copy {
    fn pack(self) -> [u8; N];
    fn unpack(bytes: [u8; N]) -> Self;
}

macro_rules! packed {
    ($type:ty as $word:ty, $to_word:expr, $from_word:expr) => {
        impl Packed<{ size_of::<$word>() }> for $type {
            fn pack(self) -> [u8; size_of::<$word>()] {
                <$word>::to_le_bytes($to_word(self))
            }

            fn unpack(bytes: [u8; size_of::<$word>()]) -> Self {
                $from_word(<$word>::from_le_bytes(bytes))
            }
        }
    };
}

fn pack_entry((index, value): (u32, f32)) -> u64 {
    u64::from(index) | u64::from(value.to_bits()) << 32
}

fn unpack_entry(word: u64) -> (u32, f32) {
    (word as u32, f32::from_bits((word >> 32) as u32))
}

packed!(u32 as u32, u32::from, u32::from);
packed!(f32 as u32, f32::to_bits, f32::from_bits);
packed!(usize as u64, |count| count as u64, |word| word as usize);
packed!((u32, f32) as u64, pack_entry, unpack_entry);

fn to_bytes<T: Packed<N>, const N: usize>(values: &[T]) -> Vec<u8> {
    values.iter().map(|value| value.pack()).collect::<Vec<_>>().into_flattened()
}

fn from_bytes<T: Packed<N>, E: de::Error, const N: usize>(bytes: &[u8]) -> Result<Vec<T>, E> {
    match bytes.as_chunks() {
        (values, []) => Ok(values.iter().copied().map(T::unpack).collect()),
        _ => Err(E::custom("the byte length is not a multiple of the element size")),
    }
}

pub(crate) fn serialize<T: Packed<N>, S: Serializer, const N: usize>(
    values: &[T],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&to_bytes(values))
}

pub(crate) fn deserialize<'de, T: Packed<N>, D: Deserializer<'de>, const N: usize>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    from_bytes(&serde_bytes::deserialize::<std::borrow::Cow<'de, [u8]>, D>(deserializer)?)
}

/// The same for a list of lists.
pub(crate) mod nested {
    use serde_bytes::ByteBuf;

    use super::{Deserialize, Deserializer, Packed, Serializer, from_bytes, to_bytes};

    pub(crate) fn serialize<T: Packed<N>, S: Serializer, const N: usize>(
        lists: &[Vec<T>],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(lists.iter().map(|values| ByteBuf::from(to_bytes(values))))
    }

    pub(crate) fn deserialize<'de, T: Packed<N>, D: Deserializer<'de>, const N: usize>(
        deserializer: D,
    ) -> Result<Vec<Vec<T>>, D::Error> {
        Vec::<ByteBuf>::deserialize(deserializer)?.iter().map(|bytes| from_bytes(bytes)).collect()
    }
}
