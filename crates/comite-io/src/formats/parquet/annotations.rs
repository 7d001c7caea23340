//! The column types that Parquet lacks, and that Arrow and pandas record in its metadata.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

const SECONDS_PER_DAY: f64 = 86_400.0;
/// Indexed by Arrow's `TimeUnit`; each is a thousandth of the previous one.
const TIME_UNITS: [&str; 4] = ["s", "ms", "us", "ns"];

/// The declared type of a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Annotation {
    Categorical,
    Duration {
        units_per_day: f64,
    },
    /// The ordinal of a pandas period of fixed length, counted from the Unix epoch.
    FixedPeriod {
        units_per_day: f64,
    },
    CalendarPeriod(CalendarPeriod),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CalendarPeriod {
    Month,
    Quarter,
    Year,
}

impl CalendarPeriod {
    /// Formats an ordinal as pandas does, so that it equals the value in a frame or a CSV file.
    pub fn format_ordinal(self, ordinal: i128) -> String {
        let compute_year = |period_count| 1970 + ordinal.div_euclid(period_count);
        match self {
            Self::Month => format!("{:04}-{:02}", compute_year(12), ordinal.rem_euclid(12) + 1),
            Self::Quarter => format!("{}Q{}", compute_year(4), ordinal.rem_euclid(4) + 1),
            Self::Year => compute_year(1).to_string(),
        }
    }
}

/// Returns the annotation of each top-level column that has one. Invalid metadata is ignored.
pub fn read_annotations(metadata: &FileMetaData) -> HashMap<String, Annotation> {
    let get_value = |key| {
        let mut entries = metadata.key_value_metadata()?.iter();
        entries.find(|entry| entry.key == key)?.value.as_deref()
    };
    let pandas: Value =
        get_value("pandas").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let pandas_columns = pandas["columns"].as_array().into_iter().flatten();
    let arrow = get_value("ARROW:schema").and_then(|text| BASE64_STANDARD.decode(text).ok());
    let column_count = metadata.schema_descr().num_columns();
    let arrow_fields = arrow.and_then(|message| parse_arrow_schema(&message, column_count));
    pandas_columns
        .filter_map(parse_pandas_column)
        .chain(arrow_fields.into_iter().flatten())
        .collect()
}

fn compute_units_per_day(unit_index: usize) -> f64 {
    SECONDS_PER_DAY * 1e3f64.powi(unit_index as i32)
}

fn parse_pandas_column(column: &Value) -> Option<(String, Annotation)> {
    let parse_unit =
        |unit| TIME_UNITS.iter().position(|&known| known == unit).map(compute_units_per_day);
    let dtype = column["numpy_type"].as_str()?.trim_suffix(']').split_once('[');
    let annotation = match dtype {
        _ if column["pandas_type"] == "categorical" => Annotation::Categorical,
        Some(("timedelta64", unit)) => Annotation::Duration { units_per_day: parse_unit(unit)? },
        Some(("period", "M")) => Annotation::CalendarPeriod(CalendarPeriod::Month),
        Some(("period", "Q-DEC")) => Annotation::CalendarPeriod(CalendarPeriod::Quarter),
        Some(("period", "Y-DEC" | "A-DEC")) => Annotation::CalendarPeriod(CalendarPeriod::Year),
        Some(("period", "D")) => Annotation::FixedPeriod { units_per_day: 1.0 },
        Some(("period", "h" | "H")) => Annotation::FixedPeriod { units_per_day: 24.0 },
        Some(("period", "min" | "T")) => Annotation::FixedPeriod { units_per_day: 1440.0 },
        Some(("period", unit)) => Annotation::FixedPeriod { units_per_day: parse_unit(unit)? },
        _ => return None,
    };
    Some((column["field_name"].as_str()?.into(), annotation))
}

/// Parses an Arrow IPC message. The slot indices are those of `Message.fbs` and `Schema.fbs`.
fn parse_arrow_schema(message: &[u8], max_field_count: usize) -> Option<Vec<(String, Annotation)>> {
    const CONTINUATION_MARKER: [u8; 4] = [0xff; 4];
    const HEADER_SLOT: usize = 2;
    const FIELDS_SLOT: usize = 1;
    let bytes = message.strip_prefix(&CONTINUATION_MARKER).unwrap_or(message).get(4..)?;
    let schema =
        FlatBuffer { bytes, offset: 0 }.dereference()?.get_slot(HEADER_SLOT)?.dereference()?;
    let fields = schema.get_slot(FIELDS_SLOT)?.dereference()?;
    let parse_field = |index| parse_arrow_field(fields.advance(4 + 4 * index).dereference()?);
    Some((0..fields.read_length()?.min(max_field_count)).filter_map(parse_field).collect())
}

fn parse_arrow_field(field: FlatBuffer) -> Option<(String, Annotation)> {
    const NAME_SLOT: usize = 0;
    const TYPE_ID_SLOT: usize = 2;
    const TYPE_SLOT: usize = 3;
    const DICTIONARY_SLOT: usize = 4;
    const DURATION_TYPE_ID: u8 = 18;
    const DEFAULT_UNIT: u8 = 1;
    /// Fields may share one name, so its length bounds the memory that they take.
    const MAX_NAME_BYTES: usize = 1024;
    let annotation = if field.get_slot(DICTIONARY_SLOT).is_some() {
        Annotation::Categorical
    } else if field.get_slot(TYPE_ID_SLOT)?.read_bytes()? == [DURATION_TYPE_ID] {
        let unit_slot = field.get_slot(TYPE_SLOT)?.dereference()?.get_slot(0);
        let [unit] = unit_slot.map_or(Some([DEFAULT_UNIT]), FlatBuffer::read_bytes)?;
        let unit = Some(usize::from(unit)).filter(|&unit| unit < TIME_UNITS.len())?;
        Annotation::Duration { units_per_day: compute_units_per_day(unit) }
    } else {
        return None;
    };
    let name = field.get_slot(NAME_SLOT)?.dereference()?;
    let length = name.read_length().filter(|&length| length <= MAX_NAME_BYTES)?;
    Some((
        str::from_utf8(name.bytes.get(name.offset + 4..)?.get(..length)?).ok()?.into(),
        annotation,
    ))
}

/// An offset in a FlatBuffers message. Every read is bounds-checked.
#[derive(Clone, Copy)]
struct FlatBuffer<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl FlatBuffer<'_> {
    fn advance(self, byte_count: usize) -> Self {
        Self { offset: self.offset.saturating_add(byte_count), ..self }
    }

    fn read_bytes<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.offset..)?.first_chunk().copied()
    }

    fn read_length(self) -> Option<usize> {
        Some(u32::from_le_bytes(self.read_bytes()?) as usize)
    }

    fn dereference(self) -> Option<Self> {
        Some(self.advance(self.read_length()?))
    }

    /// The value in a slot of the table at this offset, unless it has its default.
    fn get_slot(self, slot_index: usize) -> Option<Self> {
        let distance = i32::from_le_bytes(self.read_bytes()?) as isize;
        let vtable = Self { offset: self.offset.checked_sub_signed(distance)?, ..self };
        let read_entry = |index: usize| {
            Some(usize::from(u16::from_le_bytes(vtable.advance(2 * index).read_bytes()?)))
        };
        // The first two entries are the sizes of the vtable and of the table.
        let is_present = 2 * (slot_index + 2) < read_entry(0)?;
        let offset = read_entry(slot_index + 2).filter(|&offset| is_present && offset > 0)?;
        Some(self.advance(offset))
    }
}
