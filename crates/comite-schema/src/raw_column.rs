//! A column before type inference.

use foldhash::{HashMap, HashSet};

use crate::date::{DateOrder, convert_unix_seconds_to_days, format_date, is_date};
use crate::decimal::{DecimalSeparator, is_digit_code};
use crate::interner::StringInterner;
use crate::number::{DecimalDetector, format_number, parse_slice};
use crate::symbols::SymbolExamples;
use crate::table::{Categories, count_codes};
use crate::text::is_missing;
use crate::text_slice::TextSlice;

/// The maximum number of distinct strings in a [bounded](RawColumn::is_bounded) column.
pub const MAX_DISTINCT_STRINGS: usize = 100_000;
const MAX_STRING_BYTES: usize = 16 << 20;

/// The code of a row that holds a number or is empty.
pub(crate) const NO_STRING: u32 = Categories::MISSING;
/// The code of a string that was discarded because the column is full.
const OVERFLOW: u32 = NO_STRING - 1;

/// The type that the source or the user declares for a column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum DeclaredType {
    /// The type is inferred from the values.
    #[default]
    Unknown,
    /// Every value remains a string, even if it parses as a number.
    Categories,
    /// The numbers are serial dates.
    Dates,
}

/// Untyped values. Numbers are parsed on insertion and strings are interned, so that a column
/// uses about as much memory as its typed form.
#[derive(Debug, Clone, Default)]
pub struct RawColumn {
    /// The column's name.
    pub name: String,
    /// The type that the source or the user declares.
    pub declared_type: DeclaredType,
    /// The decimal separator of text that is appended.
    pub decimal: DecimalSeparator,
    /// Whether strings beyond [`MAX_DISTINCT_STRINGS`] are counted and discarded. Dates are always
    /// stored, since they become numbers.
    pub is_bounded: bool,
    /// The order of the parts of this column's dates, if it is specified.
    pub date_order: Option<DateOrder>,
    /// A value such as `1,234` that was parsed with no evidence for the decimal separator.
    pub(crate) ambiguous_number: Option<String>,
    pub(crate) symbols: SymbolExamples,
    pub(crate) row_count: usize,
    /// NaN in rows without a number. Like `codes`, it may be shorter than `row_count`, so that a
    /// column allocates only for the types that it contains.
    pub(crate) numbers: Vec<f64>,
    pub(crate) codes: Vec<u32>,
    pub(crate) strings: StringInterner,
}

/// The result of parsing one value for a column.
#[derive(Clone, Copy)]
pub(crate) enum ParsedValue {
    Missing,
    Number { value: f64 },
    KnownString { code: u32 },
    NewString,
}

/// One distinct string of a column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct VocabularyEntry<'a> {
    pub text: &'a str,
    pub count: usize,
    pub first_row: usize,
}

impl RawColumn {
    /// An empty column.
    pub fn new(
        name: impl Into<String>,
        declared_type: DeclaredType,
        decimal: DecimalSeparator,
    ) -> Self {
        Self { name: name.into(), declared_type, decimal, ..Self::default() }
    }

    /// A column of numbers, with NaN for a missing value.
    pub fn numbers(name: impl Into<String>, numbers: Vec<f64>) -> Self {
        Self { name: name.into(), row_count: numbers.len(), numbers, ..Self::default() }
    }

    /// A column of Unix timestamps in seconds, with NaN for a missing value.
    pub fn dates(name: impl Into<String>, seconds: Vec<f64>) -> Self {
        let days = seconds.into_iter().map(convert_unix_seconds_to_days).collect();
        Self { declared_type: DeclaredType::Dates, ..Self::numbers(name, days) }
    }

    /// A column of booleans, with `None` for a missing value.
    pub fn booleans(
        name: impl Into<String>,
        values: impl IntoIterator<Item = Option<bool>>,
    ) -> Self {
        let codes = values.into_iter().map(|value| value.map_or(NO_STRING, u32::from)).collect();
        Self::text(name, Categories { levels: vec!["false".into(), "true".into()], codes })
    }

    /// A column of strings, whose type is inferred as it would be in a file.
    pub fn text(name: impl Into<String>, values: Categories) -> Self {
        Self::from_categories(name.into(), DeclaredType::Unknown, &values)
    }

    /// A column of strings that is declared categorical.
    pub fn categorical(name: impl Into<String>, values: Categories) -> Self {
        Self::from_categories(name.into(), DeclaredType::Categories, &values)
    }

    fn from_categories(name: String, declared_type: DeclaredType, values: &Categories) -> Self {
        let mut column = Self::new(name, declared_type, DecimalSeparator::Point);
        column.detect_decimal(values.levels.iter().map(String::as_str), None);
        values.levels.iter().for_each(|level| column.push_text(level));
        column.select_rows(values.codes.iter().map(|&code| code as usize));
        column
    }

    /// Sets the decimal separator for appending `values`, which come from a source without a
    /// dialect. An ambiguous value has the `expected` separator, unless several values contradict it.
    pub fn detect_decimal<'a>(
        &mut self,
        values: impl Iterator<Item = &'a str>,
        expected: Option<DecimalSeparator>,
    ) {
        let mut detector = DecimalDetector::default();
        values.for_each(|value| detector.observe(value));
        let is_outvoted = detector.is_decisive() || detector.ambiguous_value.is_none();
        let detected = detector.detect_separator();
        let separator = if is_outvoted { detected.or(expected) } else { expected.or(detected) };
        self.decimal = separator.unwrap_or_default();
        if separator.is_none() {
            self.ambiguous_number = detector.ambiguous_value.filter(|value| value.contains(','));
        }
    }

    /// Reserves capacity for `additional` rows of the types that the column contains so far.
    pub fn reserve(&mut self, additional: usize) {
        // The count is an estimate, so a failed allocation is not an error.
        let _ =
            self.numbers.try_reserve_exact(if self.numbers.is_empty() { 0 } else { additional });
        let _ = self.codes.try_reserve_exact(if self.codes.is_empty() { 0 } else { additional });
    }

    /// The number of rows, including missing values.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Parses and appends a value. An empty string is missing.
    pub fn push_text(&mut self, text: &str) {
        let code = match self.parse_value(text.into()) {
            ParsedValue::Missing => return self.row_count += 1,
            ParsedValue::Number { value } => {
                self.symbols.observe(text, value);
                return self.push_number(value);
            }
            ParsedValue::KnownString { code } => code,
            ParsedValue::NewString => self.encode_string(text.into()),
        };
        pad_to_length(&mut self.codes, self.row_count, NO_STRING).push(code);
        self.row_count += 1;
    }

    pub(crate) fn parse_value(&self, slice: TextSlice) -> ParsedValue {
        match self.strings.find_code(slice) {
            Some(code) => ParsedValue::KnownString { code },
            None => self.parse_unknown_value(slice),
        }
    }

    /// Parses a value that is not among the interned strings.
    pub(crate) fn parse_unknown_value(&self, slice: TextSlice) -> ParsedValue {
        let text = slice.as_str();
        if text.is_empty() {
            return ParsedValue::Missing;
        }
        // A code such as 038 remains a string until the column's kind is known.
        let is_string = self.declared_type == DeclaredType::Categories
            || (is_digit_code(text.as_bytes()) && !self.is_full());
        match (!is_string).then(|| parse_slice(slice, self.decimal)).flatten() {
            Some(value) => ParsedValue::Number { value },
            None if self.should_discard(text) => ParsedValue::KnownString { code: OVERFLOW },
            None => ParsedValue::NewString,
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.is_bounded
            && (self.strings.len() >= MAX_DISTINCT_STRINGS
                || self.strings.byte_count() >= MAX_STRING_BYTES)
    }

    fn should_discard(&self, new_string: &str) -> bool {
        self.is_full() && !is_date(new_string)
    }

    pub(crate) fn encode_string(&mut self, slice: TextSlice) -> u32 {
        match self.strings.find_code(slice) {
            Some(code) => code,
            None if self.should_discard(slice.as_str()) => OVERFLOW,
            None => self.strings.intern(slice),
        }
    }

    /// Appends a number. NaN is missing.
    #[inline]
    pub fn push_number(&mut self, number: f64) {
        if self.declared_type == DeclaredType::Categories {
            return self.push_number_as_text(number);
        }
        pad_to_length(&mut self.numbers, self.row_count, f64::NAN).push(number);
        self.row_count += 1;
    }

    /// Appends a serial date, as [`convert_unix_seconds_to_days`] returns.
    pub fn push_date(&mut self, days: f64) {
        if self.declared_type == DeclaredType::Categories {
            return self.push_text(&format_date(days));
        }
        self.declared_type = DeclaredType::Dates;
        self.push_number(days);
    }

    #[cold]
    fn push_number_as_text(&mut self, number: f64) {
        self.push_text(&if number.is_nan() { String::new() } else { format_number(number) });
    }

    /// Retains the specified rows, in that order. An index out of range gives a missing value.
    pub fn select_rows(&mut self, row_indices: impl ExactSizeIterator<Item = usize> + Clone) {
        self.row_count = row_indices.len();
        if !self.numbers.is_empty() {
            let get_number = |row| *self.numbers.get(row).unwrap_or(&f64::NAN);
            self.numbers = row_indices.clone().map(get_number).collect();
        }
        if !self.codes.is_empty() {
            self.codes =
                row_indices.map(|row| *self.codes.get(row).unwrap_or(&NO_STRING)).collect();
        }
    }

    /// The string in `row`, unless the row holds no string or an earlier row holds the same one.
    pub fn get_first_occurrence(&self, row: usize) -> Option<&str> {
        let code = self.codes.get(row).filter(|code| !self.codes[..row].contains(code))?;
        self.strings.iter().nth(*code as usize)
    }

    /// The string in `row`, if it holds one.
    pub fn get_string(&self, row: usize) -> Option<&str> {
        self.strings.get_string(*self.codes.get(row)?)
    }

    /// The numbers by row, with NaN in a row without one. Trailing such rows may be absent.
    pub fn get_numbers(&self) -> &[f64] {
        &self.numbers
    }

    /// The indices of the rows whose string satisfies `predicate`.
    pub fn find_rows(&self, predicate: impl Fn(&str) -> bool) -> Vec<usize> {
        let matches: Vec<bool> = self.strings.iter().map(predicate).collect();
        if !matches.contains(&true) {
            return Vec::new();
        }
        let is_match = |&row: &usize| matches.get(self.codes[row] as usize) == Some(&true);
        (0..self.codes.len()).filter(is_match).collect()
    }

    /// Whether `text` is among the interned strings.
    pub fn contains_string(&self, text: &str) -> bool {
        self.strings.find_code(text.into()).is_some()
    }

    /// Converts every value to text. Strings are unchanged, and numbers get their canonical form.
    pub fn into_text(mut self) -> Categories {
        self.codes.resize(self.row_count, NO_STRING);
        let format_value =
            if self.declared_type == DeclaredType::Dates { format_date } else { format_number };
        let mut code_by_number = HashMap::default();
        for (row, number) in std::mem::take(&mut self.numbers).into_iter().enumerate() {
            if !number.is_nan() {
                self.codes[row] = *code_by_number
                    .entry(number.to_bits())
                    .or_insert_with(|| self.strings.intern(format_value(number).as_str().into()));
            }
        }
        if self.is_full() {
            let discarded = self.codes.iter_mut().filter(|code| **code == OVERFLOW);
            discarded.for_each(|code| *code = NO_STRING);
        }
        Categories { levels: self.strings.iter().map(String::from).collect(), codes: self.codes }
    }

    /// The values that were parsed as numbers.
    pub(crate) fn iter_numbers(&self) -> impl Iterator<Item = f64> + Clone {
        self.numbers.iter().copied().filter(|number| !number.is_nan())
    }

    /// The number of distinct values, if it is at most `limit` and no value is missing.
    pub fn count_distinct_values(&self, limit: usize) -> Option<usize> {
        let mut vocabulary = self.build_vocabulary();
        vocabulary.retain(|entry| entry.count > 0 && !is_missing(entry.text));
        let mut non_missing_count: usize = vocabulary.iter().map(|entry| entry.count).sum();
        let mut distinct_numbers = HashSet::default();
        for number in self.iter_numbers() {
            non_missing_count += 1;
            if distinct_numbers.insert(number.to_bits()) && distinct_numbers.len() > limit {
                return None;
            }
        }
        let distinct_count = vocabulary.len() + distinct_numbers.len();
        (distinct_count <= limit && non_missing_count == self.row_count).then_some(distinct_count)
    }

    /// The number of rows whose string was discarded because the column is full.
    pub fn count_overflow_values(&self) -> usize {
        if self.is_full() { self.codes.iter().filter(|&&code| code == OVERFLOW).count() } else { 0 }
    }

    /// The distinct strings in order of code. A count is 0 if no selected row has the string.
    pub(crate) fn build_vocabulary(&self) -> Vec<VocabularyEntry<'_>> {
        let counts = count_codes(&self.codes, self.strings.len());
        let mut is_pending: Vec<bool> = counts.iter().map(|&count| count > 0).collect();
        let mut vocabulary: Vec<_> = (self.strings.iter().zip(counts))
            .map(|(text, count)| VocabularyEntry { text, count, first_row: 0 })
            .collect();
        // Most strings first occur early, so the scan stops once all are found.
        let pending_count = is_pending.iter().filter(|&&pending| pending).count();
        let is_first = |&(_, &code): &(usize, &u32)| {
            is_pending.get_mut(code as usize).is_some_and(std::mem::take)
        };
        for (row, &code) in self.codes.iter().enumerate().filter(is_first).take(pending_count) {
            vocabulary[code as usize].first_row = row;
        }
        vocabulary
    }

    /// Converts every value to a number. `string_values` is indexed by code.
    pub(crate) fn into_numbers(mut self, string_values: &[f64]) -> Vec<f64> {
        self.numbers.resize(self.row_count, f64::NAN);
        for (number, &code) in self.numbers.iter_mut().zip(&self.codes) {
            *number = string_values.get(code as usize).copied().unwrap_or(*number);
        }
        self.numbers
    }
}

#[inline(always)]
pub(crate) fn pad_to_length<T: Clone>(values: &mut Vec<T>, length: usize, fill: T) -> &mut Vec<T> {
    if values.len() < length {
        values.resize(length, fill);
    }
    values
}
