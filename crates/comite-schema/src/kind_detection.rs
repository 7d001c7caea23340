//! Inferring the data type of one column.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::date::{DateOrder, ParsedDate};
use crate::decimal::{DecimalSeparator, is_zero_padded};
use crate::number::{is_infinity, parse_number, parse_quantity, strip_comparison};
use crate::raw_column::{DeclaredType, RawColumn};
use crate::schema::{Field, Kind, Role};
use crate::text::{is_missing, is_missing_number, normalize_text, parse_strict_boolean};

/// A column with more distinct numbers than this is continuous.
const MAX_DISCRETE_NUMBERS: usize = 20;
/// Up to this many distinct strings in a continuous column are sentinels for missing values.
const MAX_SENTINEL_STRINGS: usize = 3;
/// A unit is searched for in this many distinct strings, and must occur in more than this many.
const UNIT_SAMPLE_SIZE: usize = 3;
/// Integers of varying width are codes if one in this many is zero-padded.
const MAX_ROWS_PER_PADDED_CODE: usize = 20;

/// The number of rows that parse as each type.
#[derive(Default)]
struct TypeCounts<'a> {
    numbers: usize,
    booleans: usize,
    dates: usize,
    /// Tokens such as `-` and `none`, which are missing only in a numeric column.
    numeric_missing: usize,
    /// All other values.
    strings: usize,
    distinct_strings: Vec<StringCount<'a>>,
    /// The number of distinct interned strings, such as `038`, that parse as numbers.
    distinct_numeric_strings: usize,
    has_mapped_strings: bool,
    /// The rows with a zero-padded integer, and the width of the last distinct one.
    padded_count: usize,
    padded_width: usize,
    /// Whether a number among the interned strings has a character other than a digit.
    has_non_digit_number: bool,
}

struct StringCount<'a> {
    text: Cow<'a, str>,
    count: usize,
}

impl<'a> TypeCounts<'a> {
    fn from_column(
        raw: &'a RawColumn,
        codes: &[(String, f64)],
        date_order: Option<DateOrder>,
    ) -> Self {
        // Without strings, it only matters whether there is any number.
        let limit = if raw.codes.is_empty() { 1 } else { usize::MAX };
        let numbers = raw.iter_numbers().take(limit).count();
        let mut counts = Self { numbers, strings: raw.count_overflow_values(), ..Self::default() };
        let is_date = |text: &str| {
            ParsedDate::parse(text).is_some_and(|date| date.is_recognizable(date_order))
        };
        let mut censored = Vec::new();
        for entry in raw.build_vocabulary().into_iter().filter(|entry| entry.count > 0) {
            let text = normalize_text(entry.text);
            let counter = match &*text {
                text if find_mapped_number(text, codes).is_some() => {
                    counts.has_mapped_strings = true;
                    &mut counts.numbers
                }
                text if is_missing(text) => continue,
                text if is_missing_number(text) => &mut counts.numeric_missing,
                text if is_number_in_any_format(text) => {
                    counts.distinct_numeric_strings += 1;
                    counts.has_non_digit_number |= !text.bytes().all(|byte| byte.is_ascii_digit());
                    if is_zero_padded(text.as_bytes()) {
                        counts.padded_count += entry.count;
                        counts.padded_width = text.len();
                    }
                    &mut counts.numbers
                }
                text if parse_strict_boolean(text).is_some() => &mut counts.booleans,
                text if is_date(text) => &mut counts.dates,
                limit if is_censored_value(limit) => {
                    censored.push(StringCount { text, count: entry.count });
                    continue;
                }
                _ => {
                    counts.distinct_strings.push(StringCount { text, count: entry.count });
                    &mut counts.strings
                }
            };
            *counter += entry.count;
        }
        // Among a few numbers, as in 1, 2, >2, the limit would merge two categories.
        let censored_count: usize = censored.iter().map(|entry| entry.count).sum();
        if censored_count > 0 && counts.is_continuous(raw) {
            counts.numbers += censored_count;
        } else {
            counts.strings += censored_count;
            counts.distinct_strings.extend(censored);
        }
        counts
    }

    fn is_continuous(&self, raw: &RawColumn) -> bool {
        self.distinct_numeric_strings > MAX_DISCRETE_NUMBERS || has_many_numbers(raw)
    }

    /// Whether the numbers are codes with leading zeros, such as postcodes.
    fn has_padded_codes(&self, raw: &RawColumn) -> bool {
        let has_padded_width = |number: f64| number.log10() as usize + 1 == self.padded_width;
        // Values that never repeat are a fixed-width measure, or else a numeric id.
        let distinct_count = self.distinct_numeric_strings;
        let is_nearly_unique =
            distinct_count > MAX_DISCRETE_NUMBERS && distinct_count * 10 >= self.padded_count * 9;
        self.padded_count > 0
            && !is_nearly_unique
            && !self.has_non_digit_number
            && raw.iter_numbers().all(|number| number >= 0.0 && number.fract() == 0.0)
            && (self.padded_count * MAX_ROWS_PER_PADDED_CODE >= self.numbers
                || raw.iter_numbers().all(has_padded_width))
    }

    /// Whether the non-numeric values are invalid entries in a numeric column, not categories.
    fn is_numeric(&self, raw: &RawColumn) -> bool {
        let non_numeric = self.strings + self.booleans + self.dates;
        let total = self.numbers + non_numeric;
        let distinct_count = self.distinct_strings.len();
        let is_mostly_strings = distinct_count > 1 && self.numbers * 10 < total;
        let has_only_sentinels =
            distinct_count <= MAX_SENTINEL_STRINGS && self.dates == 0 && !is_mostly_strings;
        let is_negligible = non_numeric <= (total / 100).max(1) && self.numbers > 2 * non_numeric;
        self.numbers > 0
            && (is_negligible
                || ((has_only_sentinels || non_numeric * 10 <= total) && self.is_continuous(raw)))
    }

    /// The unit that follows the number in at least 99% of the strings.
    fn detect_unit(&self, decimal: DecimalSeparator) -> Option<String> {
        let parse_unit =
            |text| parse_quantity(strip_comparison(text), decimal).map(|quantity| quantity.unit);
        let strings = self.distinct_strings.iter();
        let unit =
            strings.clone().take(UNIT_SAMPLE_SIZE).find_map(|entry| parse_unit(&entry.text))?;
        let matching = strings.filter(|entry| parse_unit(&entry.text) == Some(unit));
        let row_count: usize = matching.clone().map(|entry| entry.count).sum();
        let uncensored = matching.filter(|entry| strip_comparison(&entry.text) == entry.text);
        (uncensored.count() > UNIT_SAMPLE_SIZE && row_count * 100 >= self.strings * 99)
            .then(|| unit.into())
    }
}

fn is_number_in_any_format(text: &str) -> bool {
    let is_number = |decimal| parse_number(text, decimal).is_some();
    is_infinity(text) || is_number(DecimalSeparator::Point) || is_number(DecimalSeparator::Comma)
}

fn is_censored_value(text: &str) -> bool {
    let limit = strip_comparison(text);
    limit.len() < text.len() && is_number_in_any_format(limit)
}

fn has_many_numbers(raw: &RawColumn) -> bool {
    let mut seen = HashSet::default();
    raw.iter_numbers().any(|x| seen.insert(x.to_bits()) && seen.len() > MAX_DISCRETE_NUMBERS)
}

/// The number that `codes` maps `text` to. An exact match precedes a case-insensitive one.
pub(crate) fn find_mapped_number(text: &str, codes: &[(String, f64)]) -> Option<f64> {
    let exact = codes.iter().find(|(key, _)| key == text);
    let entry = exact.or_else(|| codes.iter().find(|(key, _)| key.eq_ignore_ascii_case(text)));
    entry.map(|&(_, number)| number)
}

/// Infers the kind and the unit of a column. The role is [`Role::Empty`] or [`Role::Feature`].
pub(crate) fn infer_field(
    raw: &RawColumn,
    codes: &[(String, f64)],
    date_order: Option<DateOrder>,
) -> Field {
    let counts = TypeCounts::from_column(raw, codes, raw.date_order.or(date_order));
    let TypeCounts { numbers, booleans, dates, numeric_missing, strings, .. } = counts;
    let total = numbers + booleans + dates + strings;
    let unit = counts.detect_unit(raw.decimal);
    let is_dominant = |count: usize| count > 0 && count * 10 >= total * 9;
    let kind = match raw.declared_type {
        _ if counts.has_mapped_strings && numbers == total => Kind::Number,
        DeclaredType::Categories if !(booleans > 0 && booleans == total) => Kind::Category,
        DeclaredType::Dates if is_dominant(numbers + dates) => Kind::Date,
        _ if booleans + 1 >= total && is_dominant(booleans) => Kind::Boolean,
        _ if is_dominant(dates) => Kind::Date,
        _ if unit.is_none() && counts.has_padded_codes(raw) => Kind::Category,
        _ if unit.is_some() || counts.is_numeric(raw) => Kind::Number,
        _ => Kind::Category,
    };
    Field {
        name: raw.name.clone(),
        kind,
        role: if total + numeric_missing == 0 { Role::Empty } else { Role::Feature },
        unit: unit.filter(|_| kind == Kind::Number),
        decimal: raw.decimal,
        percentages: raw.symbols.get_percentage().is_some(),
        currencies: raw.symbols.iter_currencies().map(|example| example.symbol.into()).collect(),
        ..Field::default()
    }
}
