//! Converting a column of numbers, booleans or dates to `f64`.

use comite_runtime::{Error, Remedy, Result, Warning, WarningKind};

use crate::date::{DateOrder, decode_numeric_date, is_date};
use crate::date_parser::DateParser;
use crate::decimal::DecimalSeparator;
use crate::kind_detection::{find_mapped_number, infer_field};
use crate::message::{RowFormatter, format_column_name, format_row_number, quote_value};
use crate::number::{is_infinity, parse_number, parse_quantity, strip_comparison};
use crate::raw_column::{RawColumn, VocabularyEntry};
use crate::schema::{Field, Kind};
use crate::text::{is_missing_number, normalize_text, parse_lenient_boolean, parse_strict_boolean};

/// A column with a finite value in every row.
#[derive(Debug, Clone, PartialEq)]
pub struct NumericColumn {
    /// [`Kind::Number`] or [`Kind::Date`].
    pub kind: Kind,
    /// The numbers or serial dates.
    pub values: Vec<f64>,
}

/// Converts a column that requires a number or a date in every row, such as weights or times.
pub fn parse_required_numbers(
    raw: RawColumn,
    date_order: Option<DateOrder>,
) -> Result<NumericColumn> {
    let mut field = infer_field(&raw, &[], date_order);
    if field.kind != Kind::Date {
        field.kind = Kind::Number;
    }
    let mut converter = NumericConverter::new(date_order);
    let values = converter.convert_column(raw, &field, &[], &format_row_number)?;
    let Some(row) = values.iter().position(|value| value.is_nan()) else {
        return Ok(NumericColumn { kind: field.kind, values });
    };
    let problem = match converter.first_invalid.filter(|invalid| invalid.row == row) {
        Some(invalid) => format!("{} is not a {}", invalid.quoted_text, field.kind),
        None => "the value is missing".into(),
    };
    Err(create_value_error(row, &field, problem, None))
}

#[derive(Debug)]
struct InvalidValue {
    row: usize,
    location: String,
    quoted_text: String,
}

/// Converts successive batches of one column, and counts the invalid values.
#[derive(Debug)]
pub(crate) struct NumericConverter {
    pub dates: DateParser,
    invalid_count: usize,
    first_invalid: Option<InvalidValue>,
}

impl NumericConverter {
    pub fn new(date_order: Option<DateOrder>) -> Self {
        Self { dates: DateParser::new(date_order), invalid_count: 0, first_invalid: None }
    }

    /// Invalid values become NaN.
    pub fn convert_column(
        &mut self,
        raw: RawColumn,
        field: &Field,
        codes: &[(String, f64)],
        format_row: RowFormatter,
    ) -> Result<Vec<f64>> {
        let vocabulary = raw.build_vocabulary();
        if field.kind == Kind::Date {
            if raw.date_order.is_some() {
                self.dates = DateParser::new(raw.date_order);
            }
            self.dates.resolve_formats(&vocabulary, field)?;
        }
        let mut values = vec![f64::NAN; vocabulary.len()];
        for (entry, value) in
            vocabulary.iter().zip(&mut values).filter(|(entry, _)| entry.count > 0)
        {
            let text = normalize_text(entry.text);
            let mapped = find_mapped_number(&text, codes);
            if let Some(number) = mapped.or_else(|| self.parse_string(&text, field, raw.decimal)) {
                *value = number;
                continue;
            }
            reject_mixed_formats(entry, field, raw.decimal)?;
            self.invalid_count += entry.count;
            self.first_invalid.get_or_insert_with(|| InvalidValue {
                row: entry.first_row,
                location: format_row(entry.first_row),
                quoted_text: quote_value(entry.text),
            });
        }
        self.invalid_count += raw.count_overflow_values();
        let mut numbers = raw.into_numbers(&values);
        if field.kind == Kind::Date {
            numbers.iter_mut().for_each(|x| *x = decode_numeric_date(*x));
        }
        // Counting has no early exit, so it vectorizes.
        let is_infinite = |number: &f64| number.is_infinite();
        let has_infinity = numbers.iter().copied().filter(is_infinite).count() > 0;
        match has_infinity.then(|| numbers.iter().position(is_infinite)).flatten() {
            Some(row) => Err(create_value_error(row, field, "the number is infinite".into(), None)),
            None => Ok(numbers),
        }
    }

    fn parse_string(&self, text: &str, field: &Field, decimal: DecimalSeparator) -> Option<f64> {
        let accepts_limit = field.kind == Kind::Number && !field.rejects_censored_values;
        let number = if accepts_limit { strip_comparison(text) } else { text };
        let value = match field.kind {
            Kind::Boolean => parse_lenient_boolean(text).map(f64::from),
            Kind::Date => self.dates.parse_days(text),
            _ => parse_quantity(number, decimal)
                .filter(|quantity| field.unit.as_deref() == Some(quantity.unit))
                .map(|quantity| quantity.value)
                .or_else(|| parse_strict_boolean(text).map(f64::from)),
        };
        value
            .or_else(|| parse_number(number, decimal))
            .or_else(|| is_infinity(text).then_some(f64::INFINITY))
            .or_else(|| is_missing_number(text).then_some(f64::NAN))
    }

    pub fn create_warning(&self, field: &Field) -> Option<Warning> {
        let InvalidValue { location, quoted_text, .. } = self.first_invalid.as_ref()?;
        let (column, kind) = (format_column_name(&field.name), field.kind);
        let remainder = match self.invalid_count - 1 {
            0 => String::new(),
            count => format!(", like {count} more in this column"),
        };
        let message = format!(
            "{location}, {column}: {quoted_text} is not a {kind}, and is treated as missing{remainder}"
        );
        Some(Warning::new(WarningKind::Data, message))
    }
}

/// Fails if an invalid value is valid in the opposite format, since other values of the column may
/// then have been parsed incorrectly.
fn reject_mixed_formats(
    entry: &VocabularyEntry,
    field: &Field,
    decimal: DecimalSeparator,
) -> Result<()> {
    let (problem, remedy) = match field.kind {
        Kind::Number if parse_number(entry.text, decimal.to_opposite()).is_some() => (
            format!(
                "does not match the decimal separator \"{}\"; use one separator in the column",
                decimal.to_char()
            ),
            Some(Remedy::SpecifyDecimalSeparator),
        ),
        Kind::Date if is_date(entry.text) => (
            "has its day and month in the other order than the column's dates".into(),
            Some(Remedy::SpecifyDateOrder),
        ),
        _ => return Ok(()),
    };
    let problem = format!("{} {problem}", quote_value(entry.text));
    Err(create_value_error(entry.first_row, field, problem, remedy))
}

fn create_value_error(row: usize, field: &Field, problem: String, remedy: Option<Remedy>) -> Error {
    Error::InvalidValue { row, column: field.name.clone(), problem, remedy }
}
