//! Conversion of Parquet's physical values to numbers, dates and text.

mod passthrough;

use std::convert::identity;

use comite::typing::{DecimalSeparator, DeclaredType, RawColumn, convert_unix_seconds_to_days};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::schema::types::ColumnDescPtr;

use super::annotations::{Annotation, CalendarPeriod};
use crate::error::DataErrorKind;
use crate::formats::reader::{ColumnRequest, ColumnUsage};
use crate::{Error, Result, limits};

/// The mean length of a month in the Gregorian calendar.
const DAYS_PER_MONTH: f64 = 365.2425 / 12.0;

/// The interpretation of a column's physical values.
#[derive(Debug, Clone, Copy, PartialEq)]
enum ValueType {
    Plain,
    Unsigned,
    /// An integer divided by `10^scale`.
    FixedPoint {
        scale: i32,
    },
    /// Time since the Unix epoch.
    Timestamp {
        units_per_day: f64,
    },
    /// Time since midnight.
    Time {
        units_per_day: f64,
    },
    Duration {
        units_per_day: f64,
    },
    /// Months, days and milliseconds.
    Interval,
    Period(CalendarPeriod),
    Float16,
}

impl ValueType {
    fn from_descriptor(column: &ColumnDescPtr) -> Self {
        use ConvertedType::*;
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Timestamp(time)), _) => {
                Self::Timestamp { units_per_day: get_units_per_day(&time.unit) }
            }
            (Some(LogicalType::Time(time)), _) => {
                Self::Time { units_per_day: get_units_per_day(&time.unit) }
            }
            (_, TIMESTAMP_MILLIS) => {
                Self::Timestamp { units_per_day: get_units_per_day(&TimeUnit::MILLIS) }
            }
            (_, TIMESTAMP_MICROS) => {
                Self::Timestamp { units_per_day: get_units_per_day(&TimeUnit::MICROS) }
            }
            (_, TIME_MILLIS) => Self::Time { units_per_day: get_units_per_day(&TimeUnit::MILLIS) },
            (_, TIME_MICROS) => Self::Time { units_per_day: get_units_per_day(&TimeUnit::MICROS) },
            (_, INTERVAL) => Self::Interval,
            (_, DATE) => Self::Timestamp { units_per_day: 1.0 },
            (_, DECIMAL) => Self::FixedPoint { scale: column.type_scale() },
            (_, UINT_32 | UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }
}

fn get_units_per_day(unit: &TimeUnit) -> f64 {
    match unit {
        TimeUnit::MILLIS => 86_400e3,
        TimeUnit::MICROS => 86_400e6,
        TimeUnit::NANOS => 86_400e9,
    }
}

/// Decodes one column of a row group.
pub struct ColumnDecoder {
    reader: ColumnReader,
    column: ColumnDescPtr,
    value_type: ValueType,
    decimal: Option<DecimalSeparator>,
}

/// The non-null values of a batch.
enum PhysicalValues {
    Booleans(Vec<bool>),
    Integers(Vec<i128>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Bytes(Vec<ByteArray>),
}

/// Consecutive rows of one column, in their physical type.
pub struct ColumnBatch {
    name: String,
    logical_type: Option<LogicalType>,
    value_type: ValueType,
    decimal: Option<DecimalSeparator>,
    validity: Vec<bool>,
    values: PhysicalValues,
}

impl ColumnDecoder {
    pub fn new(
        column: ColumnDescPtr,
        reader: ColumnReader,
        annotation: Option<Annotation>,
        decimal: Option<DecimalSeparator>,
    ) -> Self {
        let value_type = match (annotation, ValueType::from_descriptor(&column)) {
            // fastparquet stores a duration as a time, whose unit may differ from the frame's.
            (Some(Annotation::Duration { .. }), ValueType::Time { units_per_day })
            | (Some(Annotation::Duration { units_per_day }), _) => {
                ValueType::Duration { units_per_day }
            }
            (Some(Annotation::FixedPeriod { units_per_day }), ValueType::Plain) => {
                ValueType::Timestamp { units_per_day }
            }
            (Some(Annotation::CalendarPeriod(period)), ValueType::Plain) => {
                ValueType::Period(period)
            }
            (_, value_type) => value_type,
        };
        Self { reader, column, value_type, decimal }
    }

    pub fn read_batch(&mut self, row_count: usize) -> Result<ColumnBatch> {
        let mut value_type = self.value_type;
        let is_unsigned = value_type == ValueType::Unsigned;
        let mut levels = Vec::new();
        let values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                PhysicalValues::Booleans(read_values(reader, row_count, &mut levels, identity)?)
            }
            ColumnReader::FloatColumnReader(reader) => {
                PhysicalValues::Floats(read_values(reader, row_count, &mut levels, identity)?)
            }
            ColumnReader::DoubleColumnReader(reader) => {
                PhysicalValues::Doubles(read_values(reader, row_count, &mut levels, identity)?)
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                PhysicalValues::Bytes(read_values(reader, row_count, &mut levels, identity)?)
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                PhysicalValues::Bytes(read_values(reader, row_count, &mut levels, Into::into)?)
            }
            ColumnReader::Int32ColumnReader(reader) => {
                PhysicalValues::Integers(read_values(reader, row_count, &mut levels, |value| {
                    if is_unsigned { (value as u32).into() } else { value.into() }
                })?)
            }
            ColumnReader::Int64ColumnReader(reader) => {
                PhysicalValues::Integers(read_values(reader, row_count, &mut levels, |value| {
                    if is_unsigned { (value as u64).into() } else { value.into() }
                })?)
            }
            ColumnReader::Int96ColumnReader(reader) => {
                value_type =
                    ValueType::Timestamp { units_per_day: get_units_per_day(&TimeUnit::MICROS) };
                PhysicalValues::Integers(read_values(reader, row_count, &mut levels, |value| {
                    value.to_micros().into()
                })?)
            }
        };
        let max_definition_level = self.column.max_def_level();
        let validity = (0..row_count)
            .map(|row| levels.get(row).is_none_or(|&level| level == max_definition_level))
            .collect();
        Ok(ColumnBatch {
            name: self.column.path().string(),
            logical_type: self.column.logical_type_ref().cloned(),
            value_type,
            decimal: self.decimal,
            validity,
            values,
        })
    }
}

fn read_values<T: DataType, V>(
    reader: &mut ColumnReaderImpl<T>,
    row_count: usize,
    levels: &mut Vec<i16>,
    convert: impl Fn(T::T) -> V,
) -> Result<Vec<V>> {
    let mut values = Vec::new();
    let (record_count, ..) = reader.read_records(row_count, Some(levels), None, &mut values)?;
    if record_count != row_count {
        return Err(Error::with_kind(
            DataErrorKind::Corrupt,
            "the Parquet file is corrupt: a column has too few rows",
        ));
    }
    Ok(values.into_iter().map(convert).collect())
}

impl ColumnBatch {
    pub fn append_to(self, column: &mut RawColumn, request: &ColumnRequest) -> Result<()> {
        if request.usage == ColumnUsage::Passthrough && self.append_exact_text(column) {
            return Ok(());
        }
        self.assign_separator(column, request);
        let is_verbatim = request.declared == DeclaredType::Categories;

        match &self.values {
            PhysicalValues::Booleans(values) => {
                self.append_values(column, values, |column, &value| {
                    column.push_text(if value { "true" } else { "false" })
                })
            }
            PhysicalValues::Floats(values) if is_verbatim => {
                self.append_values(column, values, |column, value| {
                    column.push_text(&value.to_string())
                })
            }
            PhysicalValues::Floats(values) => {
                self.append_values(column, values, |column, &value| {
                    column.push_number(value.into())
                })
            }
            PhysicalValues::Doubles(values) => {
                self.append_values(column, values, |column, &value| column.push_number(value))
            }
            PhysicalValues::Integers(values) => {
                self.append_values(column, values, |column, &value| {
                    self.push_integer(column, value)
                })
            }
            PhysicalValues::Bytes(values)
                if values.iter().any(|value| value.len() > limits::MAX_VALUE_BYTES) =>
            {
                return Err(limits::create_value_size_error(format!("column {}", self.name)));
            }
            PhysicalValues::Bytes(values) => self.append_values(column, values, |column, value| {
                self.push_bytes(column, value.data())
            }),
        }
        Ok(())
    }

    /// Sets the decimal separator of numbers that are stored as text.
    fn assign_separator(&self, column: &mut RawColumn, request: &ColumnRequest) {
        if let Some(specified) = self.decimal {
            column.decimal = specified;
        } else if let (PhysicalValues::Bytes(values), ValueType::Plain) =
            (&self.values, self.value_type)
        {
            let previous = (column.row_count() > 0).then_some(column.decimal);
            let strings = values.iter().filter_map(|value| value.as_utf8().ok());
            column.detect_decimal(strings, request.training_decimal.or(previous));
        }
    }

    fn append_values<V>(
        &self,
        column: &mut RawColumn,
        values: &[V],
        push: impl Fn(&mut RawColumn, &V),
    ) {
        let mut values = values.iter();
        for &is_valid in &self.validity {
            match is_valid.then(|| values.next()).flatten() {
                Some(value) => push(column, value),
                None => column.push_text(""),
            }
        }
    }

    fn push_integer(&self, column: &mut RawColumn, value: i128) {
        let number = i64::try_from(value).map_or_else(|_| value as f64, |integer| integer as f64);
        match self.value_type {
            ValueType::FixedPoint { scale } => column.push_number(number / 10f64.powi(scale)),
            ValueType::Timestamp { units_per_day } => {
                column.push_date(convert_unix_seconds_to_days(number / (units_per_day / 86_400.0)))
            }
            ValueType::Time { units_per_day } => column.push_date(number / units_per_day),
            ValueType::Duration { units_per_day } => column.push_number(number / units_per_day),
            ValueType::Period(period) => column.push_text(&period.format_ordinal(value)),
            // Text preserves the digits of an id beyond the precision of `f64`.
            _ if column.declared_type == DeclaredType::Categories => {
                column.push_text(&value.to_string())
            }
            _ => column.push_number(number),
        }
    }

    fn push_bytes(&self, column: &mut RawColumn, bytes: &[u8]) {
        match (self.value_type, bytes) {
            (ValueType::Float16, &[low, high]) => {
                column.push_number(half::f16::from_le_bytes([low, high]).into())
            }
            (ValueType::Interval, _)
                if let (&[months, days, milliseconds], []) = bytes.as_chunks() =>
            {
                let [months, days, milliseconds] =
                    [months, days, milliseconds].map(|part| f64::from(u32::from_le_bytes(part)));
                let fraction = milliseconds / get_units_per_day(&TimeUnit::MILLIS);
                column.push_number(months * DAYS_PER_MONTH + days + fraction)
            }
            (ValueType::FixedPoint { .. }, [first, rest @ ..]) if rest.len() < 16 => {
                let value = rest
                    .iter()
                    .fold(i128::from(*first as i8), |sum, &byte| sum << 8 | i128::from(byte));
                self.push_integer(column, value);
            }
            (ValueType::FixedPoint { scale }, [first, rest @ ..]) => {
                // A negative number is accumulated as its complement, to avoid cancellation.
                let sign_mask = if *first > 127 { 255 } else { 0 };
                let magnitude = rest.iter().fold(f64::from(first ^ sign_mask), |sum, byte| {
                    sum * 256.0 + f64::from(byte ^ sign_mask)
                });
                column.push_number(
                    if sign_mask == 0 { magnitude } else { -magnitude - 1.0 } / 10f64.powi(scale),
                );
            }
            _ => match str::from_utf8(bytes) {
                Ok(text) => column.push_text(text.trim_ascii()),
                Err(_) => column
                    .push_text(&bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>()),
            },
        }
    }
}
