//! Dates and times of day, as days since 30 December 1899. Spreadsheets use the same epoch, so a
//! date that lost its format keeps its value.

use std::str::FromStr;

use comite_runtime::Error;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use serde::{Deserialize, Serialize};

const SECONDS_PER_DAY: f64 = 86_400.0;
const UNIX_EPOCH: Date = Date::constant(1970, 1, 1);
/// The Unix epoch as a serial date.
const UNIX_EPOCH_DAYS: f64 = 25_569.0;
/// Spreadsheets read a two-digit year as one of the hundred from this year.
pub(crate) const SPREADSHEET_FIRST_YEAR: i16 = 1930;
/// A smaller number is a serial date or `YYYYMMDD`. As Unix seconds, this is in 1973.
const MIN_UNIX_SECONDS: f64 = 1e8;
const MAX_DATE_BYTES: usize = 48;
#[rustfmt::skip]
const MONTH_NAMES: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];

/// The order of the parts of a date such as 01/02/03.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// `dmy`: 1 February.
    DayFirst,
    /// `mdy`: 2 January.
    MonthFirst,
    /// `ymd`: 3 February 2001.
    YearFirst,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            "ymd" => Ok(Self::YearFirst),
            _ => Err(Error::parameter("date_order", "dmy, mdy or ymd", text)),
        }
    }
}

/// A valid date, whose year may lack its century.
#[derive(Debug, Clone, Copy, PartialEq)]
struct CalendarDate {
    year: i16,
    month: i8,
    day: i8,
    has_century: bool,
}

impl CalendarDate {
    /// Serial date 0, which a time of day alone has.
    const EPOCH: Self = Self { year: 1899, month: 12, day: 30, has_century: true };

    fn new(year: &str, month: i8, day: &str) -> Option<Self> {
        let has_century = matches!(year.len(), 2 | 4).then_some(year.len() == 4)?;
        let year = year.parse::<u16>().ok()?.cast_signed();
        let date = Self { year, month, day: parse_component(day)?, has_century };
        date.to_days(SPREADSHEET_FIRST_YEAR).map(|_| date)
    }

    /// A two-digit year is one of the hundred from `first_year`.
    fn to_days(self, first_year: i16) -> Option<f64> {
        let year = match self.has_century {
            true => self.year,
            false => first_year.checked_add(self.year.checked_sub(first_year)?.rem_euclid(100))?,
        };
        compute_serial_date(year, self.month, self.day)
    }
}

/// The date that a text denotes under each [`DateOrder`] in which it is valid.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ParsedDate {
    day_first: Option<CalendarDate>,
    month_first: Option<CalendarDate>,
    year_first: Option<CalendarDate>,
    seconds: f64,
    /// Whether it has the form 31.01.2024, in which the day is first by convention.
    pub is_dotted: bool,
}

impl ParsedDate {
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_DATE_BYTES || !text.is_ascii() {
            return None;
        }
        // SAS writes 09DEC2020.
        if text.len() == 9
            && let Some(month) = parse_month_name(&text[2..5])
            && parse_component(&text[..2]).is_some()
        {
            return CalendarDate::new(&text[5..], month, &text[..2]).map(Self::from_date);
        }
        if !text.bytes().any(|byte| matches!(byte, b'-' | b'/' | b'.' | b':' | b' ')) {
            return None;
        }
        let (date_text, seconds) = match text.find(':') {
            Some(colon) => {
                let prefix = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
                (prefix.trim_end_matches([' ', 'T', ',']), parse_time(&text[prefix.len()..])?)
            }
            None => (text, 0.0),
        };
        let date = if date_text.is_empty() {
            Self::from_date(CalendarDate::EPOCH)
        } else {
            parse_calendar_date(date_text)?
        };
        Some(Self { seconds, ..date })
    }

    fn from_date(date: CalendarDate) -> Self {
        let date = Some(date);
        Self {
            day_first: date,
            month_first: date,
            year_first: date,
            seconds: 0.0,
            is_dotted: false,
        }
    }

    fn get_date(self, order: DateOrder) -> Option<CalendarDate> {
        match order {
            DateOrder::DayFirst => self.day_first,
            DateOrder::MonthFirst => self.month_first,
            DateOrder::YearFirst => self.year_first,
        }
    }

    /// A two-digit year is one of the hundred from `first_year`.
    pub fn get_days(self, order: DateOrder, first_year: i16) -> Option<f64> {
        // Going through Unix seconds rounds exactly as a timestamp column does.
        let unix_days = self.get_date(order)?.to_days(first_year)? - UNIX_EPOCH_DAYS;
        Some(convert_unix_seconds_to_days(unix_days * SECONDS_PER_DAY + self.seconds))
    }

    pub fn get_two_digit_year(self, order: DateOrder) -> Option<i16> {
        self.get_date(order).filter(|date| !date.has_century).map(|date| date.year)
    }

    /// Whether the value depends on neither the order nor the century.
    pub fn is_fully_determined(self) -> bool {
        self.day_first == self.month_first && self.day_first.is_some_and(|date| date.has_century)
    }

    /// Whether the text is recognizable as a date, given the order that the user specified. A code
    /// such as 45-01-12 or a version such as 10.13.10 is a date only in that order.
    pub fn is_recognizable(self, specified_order: Option<DateOrder>) -> bool {
        self.day_first.is_some()
            || self.month_first.is_some_and(|date| date.has_century || !self.is_dotted)
            || specified_order.is_some_and(|order| self.get_date(order).is_some())
    }

    /// The order of day and month, if exactly one gives a recognizable date.
    pub fn infer_order(self) -> Option<DateOrder> {
        match (self.day_first, self.month_first) {
            (Some(_), None) => Some(DateOrder::DayFirst),
            (None, Some(_)) if self.is_recognizable(None) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        self.day_first.zip(self.month_first).is_some_and(|(first, second)| first != second)
    }
}

/// Whether `text` is a date, a time of day, or both.
pub fn is_date(text: &str) -> bool {
    ParsedDate::parse(text).is_some_and(|date| date.is_recognizable(None))
}

/// Parses a pandas timedelta, such as `-1 days +04:05:06`, into days.
pub(crate) fn parse_duration(text: &str) -> Option<f64> {
    let (days, time) = text.split_once(" days ")?;
    let seconds = parse_time(time.trim_start_matches('+'))?;
    Some(f64::from(days.parse::<i32>().ok()?) + seconds / SECONDS_PER_DAY)
}

/// Converts a Unix timestamp to a serial date: days since 30 December 1899.
pub fn convert_unix_seconds_to_days(seconds: f64) -> f64 {
    seconds / SECONDS_PER_DAY + UNIX_EPOCH_DAYS
}

/// Converts a number in a date column to a serial date. One that is implausible as such is
/// `YYYYMMDD`, or Unix time in seconds, milliseconds, microseconds or nanoseconds.
pub(crate) fn decode_numeric_date(number: f64) -> f64 {
    let mut seconds = [1e9, 1e6, 1e3, 1.0].into_iter().map(|unit_count| number / unit_count);
    match number >= MIN_UNIX_SECONDS {
        true => seconds.find(|&x| x >= MIN_UNIX_SECONDS).map(convert_unix_seconds_to_days),
        false => decode_yyyymmdd(number),
    }
    .unwrap_or(number)
}

fn decode_yyyymmdd(number: f64) -> Option<f64> {
    let digits =
        ((1e7..1e8).contains(&number) && number.fract() == 0.0).then_some(number as i32)?;
    compute_serial_date((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8)
}

fn convert_to_datetime(days: f64) -> Option<DateTime> {
    let seconds = ((days - UNIX_EPOCH_DAYS) * SECONDS_PER_DAY).round();
    let offset = SignedDuration::try_from_secs_f64(seconds).ok()?;
    let datetime = UNIX_EPOCH.to_datetime(Time::midnight()).checked_add(offset);
    datetime.ok().filter(|datetime| datetime.year() >= 1)
}

pub(crate) fn compute_year(days: f64) -> Option<i16> {
    convert_to_datetime(days).map(DateTime::year)
}

/// Formats a serial date as `2024-12-31`, followed by the time of day unless that is midnight.
/// A value outside the years 1 to 9999 is formatted as a number.
pub fn format_date(days: f64) -> String {
    match convert_to_datetime(days) {
        None => days.to_string(),
        Some(datetime) if (0.0..1.0).contains(&days) => datetime.time().to_string(),
        Some(datetime) if datetime.time() == Time::midnight() => datetime.date().to_string(),
        Some(datetime) => format!("{} {}", datetime.date(), datetime.time()),
    }
}

/// Returns `None` unless the date is valid in at least one order.
fn parse_calendar_date(text: &str) -> Option<ParsedDate> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (first, second, third) = (parts.next()?, parts.next()?, parts.next());
    let has_uniform_separator =
        || ['-', '/', '.'].iter().any(|&separator| text.matches(separator).count() == 2);
    let is_year_first = first.len() == 4;
    let (year, month, day) = match (parse_month_name(first), parse_month_name(second), third) {
        _ if parts.next().is_some() => return None,
        (Some(month), None, Some(third)) => (third, month, second),
        (Some(month), None, None) if second.len() == 4 => (second, month, "1"),
        (None, Some(month), Some(third)) if is_year_first => (first, month, third),
        (None, Some(month), Some(third)) => (third, month, first),
        (None, None, None) if is_year_first && second.len() == 2 && text.contains('-') => {
            (first, parse_component(second)?, "1")
        }
        _ if !has_uniform_separator() => return None,
        (None, None, Some(third)) if is_year_first => (first, parse_component(second)?, third),
        // 1.2.10 is a version number.
        _ if text.contains('.') && text.len() < 8 => return None,
        (None, None, Some(third)) => {
            let create_date =
                |year, month, day| CalendarDate::new(year, parse_component(month)?, day);
            let date = ParsedDate {
                day_first: create_date(third, second, first),
                month_first: create_date(third, first, second),
                year_first: create_date(first, second, third),
                seconds: 0.0,
                is_dotted: text.contains('.'),
            };
            return date.day_first.or(date.month_first).or(date.year_first).map(|_| date);
        }
        _ => return None,
    };
    CalendarDate::new(year, month, day).map(ParsedDate::from_date)
}

/// Accepts any prefix of three or more letters.
fn parse_month_name(text: &str) -> Option<i8> {
    let has_prefix =
        |name: &&str| name.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
    (text.len() >= 3).then(|| MONTH_NAMES.iter().position(has_prefix))?.map(|index| index as i8 + 1)
}

/// Parses a month, day, hour or minute of at most two digits.
fn parse_component(text: &str) -> Option<i8> {
    text.parse::<u8>().ok().filter(|_| text.len() <= 2).map(u8::cast_signed)
}

fn compute_serial_date(year: i16, month: i8, day: i8) -> Option<f64> {
    let elapsed = Date::new(year, month, day).ok()?.duration_since(UNIX_EPOCH);
    Some(convert_unix_seconds_to_days(elapsed.as_secs() as f64))
}

/// Parses a time of day into seconds after midnight, in UTC if it has an offset. Unlike `jiff`,
/// it accepts hour 24 and one-digit hours, and does not round the fraction to nanoseconds.
fn parse_time(text: &str) -> Option<f64> {
    let end = text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len());
    let mut parts = text[..end].splitn(3, ':');
    let hour = parse_component(parts.next()?).filter(|&hour| hour <= 24)?;
    let minute = parts.next().filter(|part| part.len() == 2)?;
    let minute = parse_component(minute).filter(|&minute| minute < 60)?;
    let second = parts.next().map_or(Some(0.0), |part| part.parse::<f64>().ok())?;
    let (hour, offset_minutes) = match text[end..].trim().to_ascii_lowercase().as_str() {
        "" | "z" | "utc" | "gmt" => (hour, 0),
        "am" => (hour % 12, 0),
        "pm" => (hour % 12 + 12, 0),
        offset => (hour, parse_offset_minutes(offset)?),
    };
    let minutes = i32::from(hour) * 60 + i32::from(minute) - offset_minutes;
    (second < 61.0).then(|| f64::from(minutes * 60) + second)
}

fn parse_offset_minutes(offset: &str) -> Option<i32> {
    let digits = offset.strip_prefix(['+', '-'])?.replace(':', "");
    let (hours, minutes) = digits.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { 0 } else { parse_component(minutes)? };
    let total = i32::from(parse_component(hours)?) * 60 + i32::from(minutes);
    Some(if offset.starts_with('-') { -total } else { total })
}
