//! Resolving what the text of a date leaves open: the order of its parts, and its century.

use comite_runtime::{Error, Remedy, Result};

use crate::date::{DateOrder, ParsedDate, SPREADSHEET_FIRST_YEAR, compute_year};
use crate::message::quote_value;
use crate::number::DECISIVE_VOTE_MARGIN;
use crate::raw_column::VocabularyEntry;
use crate::schema::Field;
use crate::text::normalize_text;

const CENTURY_YEARS: i16 = 100;
/// Final parts that span more than this may be days of the month instead of years.
const MAX_PLAUSIBLE_YEAR_SPAN: i16 = 10;

/// Parses successive batches of one column. A format is fixed once a batch determines it.
#[derive(Debug)]
pub(crate) struct DateParser {
    order: Option<DateOrder>,
    dotted_order: Option<DateOrder>,
    first_year: Option<i16>,
}

type DateEntry<'a> = (&'a VocabularyEntry<'a>, ParsedDate);

impl DateParser {
    pub fn new(specified_order: Option<DateOrder>) -> Self {
        Self { order: specified_order, dotted_order: specified_order, first_year: None }
    }

    /// Determines the formats that are still open, from training's `field` and from `vocabulary`.
    pub fn resolve_formats(&mut self, vocabulary: &[VocabularyEntry], field: &Field) -> Result<()> {
        let (dotted, undotted): (Vec<DateEntry>, Vec<_>) = (vocabulary.iter())
            .filter(|entry| entry.count > 0)
            .filter_map(|entry| Some((entry, ParsedDate::parse(&normalize_text(entry.text))?)))
            .filter(|(_, date)| !date.is_fully_determined())
            .partition(|(_, date)| date.is_dotted);
        if self.order.is_none() {
            self.order = infer_order(&undotted, field.date_order, &field.name)?;
        }
        if self.dotted_order.is_none() {
            self.dotted_order = infer_order(&dotted, field.dotted_date_order, &field.name)?;
        }
        let dates = dotted.iter().chain(&undotted);
        let years = dates.filter_map(|(_, date)| date.get_two_digit_year(self.get_order(date)));
        self.first_year = field.first_year.or_else(|| infer_first_year(years.collect()));
        Ok(())
    }

    fn get_order(&self, date: &ParsedDate) -> DateOrder {
        (if date.is_dotted { self.dotted_order } else { self.order }).unwrap_or(DateOrder::DayFirst)
    }

    pub fn parse_days(&self, text: &str) -> Option<f64> {
        let date = ParsedDate::parse(text)?;
        date.get_days(self.get_order(&date), self.first_year.unwrap_or(SPREADSHEET_FIRST_YEAR))
    }

    /// Stores the formats of the training data, whose serial dates include `sample`, in `field`.
    pub fn store_formats(&self, field: &mut Field, mut sample: Vec<f64>) {
        sample.sort_unstable_by(f64::total_cmp);
        let median_year = sample.get(sample.len() / 2).and_then(|&days| compute_year(days));
        field.date_order = self.order;
        field.dotted_date_order = self.dotted_order;
        field.first_year = (self.first_year)
            .or(median_year.map(|year| year - CENTURY_YEARS / 2))
            .or(Some(SPREADSHEET_FIRST_YEAR));
    }
}

/// An ambiguous date has the order of training, unless several other dates contradict it. Returns
/// `None` if no value depends on the order.
fn infer_order(
    dates: &[DateEntry],
    training_order: Option<DateOrder>,
    column: &str,
) -> Result<Option<DateOrder>> {
    let create_error = |(entry, _): &DateEntry, parts: &str| Error::InvalidValue {
        row: entry.first_row,
        column: column.into(),
        problem: format!(
            "{} is ambiguous: {parts} may be first; write dates as 2024-12-31",
            quote_value(entry.text)
        ),
        remedy: Some(Remedy::SpecifyDateOrder),
    };
    if training_order == Some(DateOrder::YearFirst) {
        return Ok(training_order);
    }
    if training_order.is_none() && may_start_with_year(dates) {
        return Err(create_error(&dates[0], "the year"));
    }
    let mut votes = dates.iter().filter_map(|(_, date)| date.infer_order());
    let is_decisive = votes.clone().count() >= DECISIVE_VOTE_MARGIN;
    match (votes.next(), dates.iter().find(|(_, date)| date.is_ambiguous())) {
        (order, None) => Ok(order),
        (Some(order), _) if is_decisive || training_order.is_none() => Ok(Some(order)),
        _ if training_order.is_some() => Ok(training_order),
        (_, Some((_, date))) if date.is_dotted => Ok(Some(DateOrder::DayFirst)),
        (_, Some(entry)) => Err(create_error(entry, "the day or the month")),
    }
}

/// Whether dates such as 24/01/31 span far fewer years if their first part is the year.
fn may_start_with_year(dates: &[DateEntry]) -> bool {
    let compute_span = |order| {
        let years = dates.iter().map(|(_, date)| date.get_two_digit_year(order));
        let years: Vec<i16> = years.collect::<Option<_>>()?;
        Some(years.iter().max()? - years.iter().min()?)
    };
    let spans = compute_span(DateOrder::YearFirst).zip(compute_span(DateOrder::DayFirst));
    spans.is_some_and(|(first, last)| last > MAX_PLAUSIBLE_YEAR_SPAN.max(2 * first))
}

/// The start of the century that is centered on the two-digit `years`. They keep the values that a
/// spreadsheet gives them, unless its boundary between 2029 and 1930 would split a run of years.
fn infer_first_year(mut years: Vec<i16>) -> Option<i16> {
    for year in &mut years {
        *year = SPREADSHEET_FIRST_YEAR + (*year - SPREADSHEET_FIRST_YEAR).rem_euclid(CENTURY_YEARS);
    }
    years.sort_unstable();
    let (mut min, mut max) = (*years.first()?, *years.last()?);
    if let Some(&[before, after]) = years.array_windows().max_by_key(|&&[a, b]| b - a)
        && after - before > 2 * (min + CENTURY_YEARS - max)
    {
        (min, max) = (after, before + CENTURY_YEARS);
        if min.midpoint(max) >= 2050 {
            (min, max) = (min - CENTURY_YEARS, max - CENTURY_YEARS);
        }
    }
    Some(min - (CENTURY_YEARS - 1 - (max - min)) / 2)
}
