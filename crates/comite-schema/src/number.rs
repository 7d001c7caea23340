//! Formatted numbers: decimal commas, thousands separators, currencies, percentages and units.

use crate::date::parse_duration;
use crate::decimal::{DecimalSeparator, ShortDecimal, parse_long_decimal};
use crate::text::matches_any;
use crate::text_slice::TextSlice;

/// Distinct integers above this magnitude may round to the same `f64`.
pub(crate) const MAX_EXACT_MAGNITUDE: f64 = 1e15;
/// The largest `f64` has 309 digits.
const MAX_NUMBER_BYTES: usize = 400;
const MAX_UNIT_BYTES: usize = 12;
/// Detection stops after this many non-numeric values, such as dates, that contain a separator.
const MAX_NON_NUMERIC_VALUES: usize = 1000;
/// Detection stops at this vote margin, since parsing with the wrong separator is slow.
pub(crate) const DECISIVE_VOTE_MARGIN: usize = 3;

/// Detects the decimal separator of a column from a sample of its values.
#[derive(Debug, Clone, Default)]
pub struct DecimalDetector {
    point_votes: usize,
    comma_votes: usize,
    non_numeric_count: usize,
    /// The first text, such as `1,234`, whose value depends on the separator.
    pub ambiguous_value: Option<String>,
    /// Whether an integer of one to three digits occurs. Next to 982, 5.166 may mean 5166.
    pub has_short_integer: bool,
}

impl DecimalDetector {
    /// Adds one value to the sample.
    pub fn observe(&mut self, text: &str) {
        self.has_short_integer |=
            (1..=3).contains(&text.len()) && text != "0" && is_all_digits(text);
        let is_finished = self.is_decisive() || self.non_numeric_count >= MAX_NON_NUMERIC_VALUES;
        if is_finished || !text.contains(['.', ',']) {
            return;
        }
        let is_number = |separator| parse_number(strip_comparison(text), separator).is_some();
        match (is_number(DecimalSeparator::Point), is_number(DecimalSeparator::Comma)) {
            (true, false) => self.point_votes += 1,
            (false, true) => self.comma_votes += 1,
            (false, false) => self.non_numeric_count += 1,
            (true, true) => _ = self.ambiguous_value.get_or_insert_with(|| text.into()),
        }
    }

    pub(crate) fn is_decisive(&self) -> bool {
        self.point_votes.abs_diff(self.comma_votes) >= DECISIVE_VOTE_MARGIN
    }

    /// The separator of most unambiguous values, or `None` if there are none.
    pub fn detect_separator(&self) -> Option<DecimalSeparator> {
        match (self.point_votes, self.comma_votes) {
            (0, 0) => None,
            (points, commas) if commas > points => Some(DecimalSeparator::Comma),
            _ => Some(DecimalSeparator::Point),
        }
    }
}

/// Parses a number, which may have thousands separators, a currency symbol or a percent sign.
/// The result is infinite on overflow.
pub fn parse_number(text: &str, separator: DecimalSeparator) -> Option<f64> {
    parse_slice(text.into(), separator)
}

#[inline(always)]
pub(crate) fn parse_slice(slice: TextSlice, separator: DecimalSeparator) -> Option<f64> {
    match slice.as_bytes() {
        // Only a currency symbol such as R$ or US$ starts a number with a letter.
        [b'R', b'$', ..] | [b'U', b'S', b'$', ..] => parse_general(slice.as_str(), separator),
        [] | [b'a'..=b'z' | b'A'..=b'Z', ..] => None,
        bytes => ShortDecimal::parse(slice, separator)
            .map(ShortDecimal::to_f64)
            .or_else(|| parse_long_decimal(bytes, separator))
            .or_else(|| parse_general(slice.as_str(), separator)),
    }
}

fn parse_general(text: &str, separator: DecimalSeparator) -> Option<f64> {
    let is_digit = |c: char| c.is_ascii_digit() || ('０'..='９').contains(&c);
    if text.len() > MAX_NUMBER_BYTES || !text.contains(is_digit) {
        return None;
    }
    let plain = (separator == DecimalSeparator::Point).then(|| text.parse().ok()).flatten();
    plain
        .or_else(|| parse_duration(text))
        .or_else(|| parse_formatted(&text.chars().map(map_to_ascii).collect::<String>(), separator))
}

fn map_to_ascii(c: char) -> char {
    match c {
        '！'..='～' => char::from((c as u32 - '！' as u32) as u8 + b'!'),
        '−' | '–' => '-',
        '’' => '\'',
        _ if c.is_whitespace() => ' ',
        _ => c,
    }
}

fn parse_formatted(text: &str, separator: DecimalSeparator) -> Option<f64> {
    let text = strip_currency(text);
    let parenthesized = text.strip_circumfix('(', ')');
    let negated = parenthesized.or(text.strip_prefix('-')).or(text.strip_suffix('-'));
    let text = strip_currency(negated.or(text.strip_prefix('+')).unwrap_or(text));
    let percent = text.strip_suffix('%').map(str::trim_end);
    let text = percent.unwrap_or(text);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(percent.map_or(0, |_| 2))?;
    let (integer, fraction) = mantissa.split_once(separator.to_char()).unwrap_or((mantissa, ""));
    let integer = strip_thousands_separators(integer, separator)?;
    let sign = if negated.is_some() { "-" } else { "" };
    is_all_digits(fraction)
        .then(|| format!("{sign}{integer}.{fraction}e{exponent}").parse().ok())?
}

fn strip_currency(text: &str) -> &str {
    let text = text.trim();
    let text = text.strip_prefix("R$").or(text.strip_prefix("US$")).unwrap_or(text);
    text.trim_matches(['$', '€', '£', '¥', '₹', '₩', '₽']).trim()
}

/// Accepts groups of three digits, and Indian grouping such as `12,34,567`.
fn strip_thousands_separators(integer: &str, decimal: DecimalSeparator) -> Option<String> {
    let groups: Vec<&str> = integer.split([decimal.to_opposite().to_char(), ' ', '\'']).collect();
    let is_valid_grouping = match groups.as_slice() {
        [first, middle @ .., last] => {
            let has_group_size = |size| middle.iter().all(|group| group.len() == size);
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && (has_group_size(3) || (has_group_size(2) && integer.contains(',')))
        }
        _ => true,
    };
    (is_valid_grouping && groups.iter().all(|group| is_all_digits(group))).then(|| groups.concat())
}

fn is_all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A number with a unit, such as `12.5 kg`.
pub(crate) struct Quantity<'a> {
    pub value: f64,
    pub unit: &'a str,
}

pub(crate) fn parse_quantity(text: &str, separator: DecimalSeparator) -> Option<Quantity<'_>> {
    let (number, unit) = text.split_at(text.find(|c: char| c.is_alphabetic() || c == '°')?);
    let is_unit = unit.len() <= MAX_UNIT_BYTES && !unit.contains(|c: char| c.is_ascii_digit());
    Some(Quantity { value: parse_number(number.trim_end(), separator).filter(|_| is_unit)?, unit })
}

/// The limit of a censored value such as `<0.1`, `≥ 100` or `100+`. Other text is unchanged.
pub(crate) fn strip_comparison(text: &str) -> &str {
    match text.strip_prefix(['<', '>', '≤', '≥', '＜', '＞']) {
        Some(limit) => limit.trim_prefix('=').trim_start(),
        None => text.trim_suffix('+'),
    }
}

pub(crate) fn is_infinity(text: &str) -> bool {
    matches_any(text.trim_start_matches(['+', '-']), &["inf", "infinity", "∞"])
}

/// The canonical text of a value: integers have no decimal point, and zero has no sign.
pub(crate) fn format_number(value: f64) -> String {
    (value + 0.0).to_string()
}
