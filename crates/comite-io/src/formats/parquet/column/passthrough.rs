//! Exact text for the values of a passthrough column, which an `f64` would round.

use comite::typing::RawColumn;
use jiff::SignedDuration;
use jiff::civil::{self, Time};
use parquet::basic::LogicalType;

use super::{ColumnBatch, PhysicalValues, ValueType};

const NANOSECONDS_PER_DAY: f64 = 86_400e9;

impl ColumnBatch {
    /// Appends the values as text. Returns false, and appends nothing, if their type needs no
    /// special format.
    pub(super) fn append_exact_text(&self, column: &mut RawColumn) -> bool {
        let texts: Option<Vec<String>> = match &self.values {
            PhysicalValues::Integers(values) => {
                values.iter().map(|&value| self.format_integer(value)).collect()
            }
            PhysicalValues::Bytes(values) => {
                values.iter().map(|value| self.format_bytes(value.data())).collect()
            }
            _ => None,
        };
        let Some(texts) = texts else { return false };
        self.append_values(column, &texts, |column, text| column.push_text(text));
        true
    }

    fn format_integer(&self, value: i128) -> Option<String> {
        let to_duration = |units_per_day: f64| {
            let nanoseconds = value.checked_mul((NANOSECONDS_PER_DAY / units_per_day) as i128)?;
            SignedDuration::try_from_nanos_i128(nanoseconds)
        };
        match self.value_type {
            ValueType::FixedPoint { scale } => format_decimal(&value.to_be_bytes(), scale),
            ValueType::Timestamp { units_per_day } => {
                let epoch = civil::date(1970, 1, 1).to_datetime(Time::midnight());
                let datetime = epoch.checked_add(to_duration(units_per_day)?).ok()?;
                let is_utc = matches!(&self.logical_type,
                    Some(LogicalType::Timestamp(timestamp)) if timestamp.is_adjusted_to_u_t_c);
                let offset = if is_utc { "+00:00" } else { "" };
                Some(match units_per_day {
                    1.0 => datetime.date().to_string(),
                    _ => format!("{} {}{offset}", datetime.date(), datetime.time()),
                })
            }
            ValueType::Time { units_per_day } => {
                Some(Time::midnight().checked_add(to_duration(units_per_day)?).ok()?.to_string())
            }
            // As pandas writes a timedelta.
            ValueType::Duration { units_per_day } => {
                let duration = to_duration(units_per_day)?;
                let days = duration.as_nanos().div_euclid(NANOSECONDS_PER_DAY as i128);
                let sign = if days < 0 { "+" } else { "" };
                Some(format!("{days} days {sign}{}", Time::midnight().wrapping_add(duration)))
            }
            ValueType::Period(period) => Some(period.format_ordinal(value)),
            _ => Some(value.to_string()),
        }
    }

    fn format_bytes(&self, bytes: &[u8]) -> Option<String> {
        match (self.value_type, &self.logical_type) {
            (ValueType::FixedPoint { scale }, _) => format_decimal(bytes, scale),
            (_, Some(LogicalType::Uuid)) => {
                let hex = format!("{:032x}", u128::from_be_bytes(bytes.try_into().ok()?));
                Some([0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &hex[range]).join("-"))
            }
            (ValueType::Plain, _) => str::from_utf8(bytes).ok().map(String::from),
            _ => None,
        }
    }
}

/// Formats a big-endian two's complement integer of up to 256 bits, divided by `10^scale`.
fn format_decimal(bytes: &[u8], scale: i32) -> Option<String> {
    let scale = usize::from(u8::try_from(scale).ok().filter(|_| bytes.len() <= 32)?);
    let is_negative = *bytes.first()? > 127;
    // The least significant digit comes first.
    let mut digits = vec![0; scale + 1];
    let mut multiply_add = |factor: u32, mut carry: u32| {
        for digit in &mut digits {
            carry += *digit * factor;
            (*digit, carry) = (carry % 10, carry / 10);
        }
        while carry > 0 {
            digits.push(carry % 10);
            carry /= 10;
        }
    };
    bytes.iter().for_each(|&byte| multiply_add(256, if is_negative { !byte } else { byte }.into()));
    multiply_add(1, is_negative.into());
    let mut text: String = digits.iter().rev().filter_map(|&d| char::from_digit(d, 10)).collect();
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    Some(if is_negative { format!("-{text}") } else { text })
}
