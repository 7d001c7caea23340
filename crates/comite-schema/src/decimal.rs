//! Fast paths for plain decimal numbers, which most values are.

use std::str::FromStr;

use bytemuck::cast;
use comite_runtime::Error;
use serde::{Deserialize, Serialize};
use wide::{i16x8, i32x4, u8x16, u16x8};

use crate::text_slice::{SUFFIX_BYTES, TextSlice, create_suffix_mask};

/// Every integer with at most this many digits is exact as an `f64`.
const MAX_EXACT_DIGITS: usize = 15;
/// Longer values with a decimal comma take the general path.
const MAX_LONG_DECIMAL_BYTES: usize = 32;
const POWERS_OF_TEN: [f64; SUFFIX_BYTES] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// The character before the fractional part. The other one may be the thousands separator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecimalSeparator {
    /// As in `1,234.5`.
    #[default]
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl DecimalSeparator {
    /// `'.'` or `','`.
    #[inline]
    pub fn to_char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    pub(crate) fn to_opposite(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

impl FromStr for DecimalSeparator {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "." | "point" | "dot" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err(Error::parameter("decimal", "\".\" or \",\"", text)),
        }
    }
}

/// A number whose significand and power of ten are both exact, so that one division rounds
/// correctly. It is parsed with SIMD, since a loop over the bytes would exit unpredictably.
#[derive(Clone, Copy)]
pub(crate) struct ShortDecimal {
    /// Values from 0 to 9, least significant last.
    digits: u8x16,
    divisor: f64,
}

impl ShortDecimal {
    pub const NAN: Self = Self { digits: u8x16::ZERO, divisor: f64::NAN };

    /// Accepts digits with an optional minus sign and separator, but no [`is_digit_code`] text.
    #[inline(always)]
    pub fn parse(slice: TextSlice, separator: DecimalSeparator) -> Option<Self> {
        let bytes = slice.as_bytes();
        let sign_length = usize::from(*bytes.first()? == b'-');
        let (length, sign) = (bytes.len() - sign_length, [1.0, -1.0][sign_length]);
        if !(1..=SUFFIX_BYTES).contains(&length) {
            return None;
        }
        let [suffix, shifted_suffix] = slice.load_suffixes::<u8x16>();
        let mask = create_suffix_mask::<u8x16>;
        let digits = (suffix - u8x16::splat(b'0')) & mask(length);
        let digit_bits = digits.min(u8x16::splat(9)).simd_eq(digits).to_bitmask();
        let non_digit_bits = digit_bits ^ 0xffff;
        let first_bit = 1 << (SUFFIX_BYTES - length);
        let zero_bits = suffix.simd_eq(u8x16::splat(b'0')).to_bitmask();
        let is_zero_padded = zero_bits & first_bit & digit_bits >> 1 != 0;
        if is_zero_padded {
            return None;
        }
        if non_digit_bits == 0 {
            return (length <= MAX_EXACT_DIGITS).then_some(Self { digits, divisor: sign });
        }
        // The only non-digit must be a single separator.
        let separator_bits = suffix.simd_eq(u8x16::splat(separator.to_char() as u8)).to_bitmask();
        if non_digit_bits & ((non_digit_bits - 1) | !separator_bits) != 0 || length == 1 {
            return None;
        }
        let scale = (SUFFIX_BYTES - 1) & !non_digit_bits.trailing_zeros() as usize;
        let integer_digits = (shifted_suffix - u8x16::splat(b'0')) & mask(length - 1);
        let digits = (digits & mask(scale)) | (integer_digits & !mask(scale));
        Some(Self { digits, divisor: sign * POWERS_OF_TEN[scale] })
    }

    /// Each step combines adjacent lanes: into groups of two, four, and then eight digits.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let weights = |high: i32| cast::<_, i16x8>(i32x4::splat(high | 1 << 16));
        let pairs: u16x8 = (cast::<_, u16x8>(self.digits) * u16x8::splat(10 << 8 | 1)) >> 8;
        let quads = cast::<_, i16x8>(pairs).dot(weights(100));
        let octets = i16x8::from_i32x8_saturate(cast([quads, quads])).dot(weights(10_000));
        let [high, low, ..] = octets.to_array();
        (f64::from(high) * 1e8 + f64::from(low)) / self.divisor
    }
}

/// Parses a plain number that may be too long for [`ShortDecimal`], such as an `f64` at full
/// precision. Rejects [`is_digit_code`] text.
#[inline(always)]
pub(crate) fn parse_long_decimal(bytes: &[u8], separator: DecimalSeparator) -> Option<f64> {
    // The library would branch on the sign, which is unpredictable.
    let is_negative = *bytes.first()? == b'-';
    let unsigned = &bytes[usize::from(is_negative)..];
    // The library also accepts a second sign, `inf` and `nan`, which must remain strings here.
    if !unsigned.first()?.is_ascii_digit() || is_zero_padded(bytes) {
        return None;
    }
    let magnitude: f64 = match separator {
        DecimalSeparator::Point => fast_float2::parse(unsigned).ok()?,
        DecimalSeparator::Comma => parse_with_comma(unsigned)?,
    };
    // Only a large number can be a long code, so most values are scanned once.
    if magnitude >= POWERS_OF_TEN[MAX_EXACT_DIGITS] && is_digit_code(bytes) {
        return None;
    }
    Some(f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63))
}

/// Not inlined, which keeps its buffer out of the loop over a chunk.
#[inline(never)]
fn parse_with_comma(bytes: &[u8]) -> Option<f64> {
    let mut translated = [0; MAX_LONG_DECIMAL_BYTES];
    for (output, &byte) in translated.iter_mut().zip(bytes) {
        *output = match byte {
            b',' => b'.',
            b'0'..=b'9' => byte,
            _ => b'?',
        };
    }
    fast_float2::parse(translated.get(..bytes.len())?).ok()
}

/// Whether conversion to a number would lose digits, as for `038` or a 16-digit integer.
#[inline(always)]
pub(crate) fn is_digit_code(bytes: &[u8]) -> bool {
    is_zero_padded(bytes)
        || (bytes.len() > MAX_EXACT_DIGITS && bytes.iter().all(u8::is_ascii_digit))
}

/// Whether the text starts with a zero and another digit.
#[inline(always)]
pub(crate) fn is_zero_padded(bytes: &[u8]) -> bool {
    // One comparison, since whether a number starts with a zero is unpredictable.
    bytes.first_chunk().is_some_and(|&pair| (0x3030..=0x3039).contains(&u16::from_be_bytes(pair)))
}
