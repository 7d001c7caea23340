//! The first rows of a file, from which its dialect and its header are detected.

use std::borrow::Cow;

use comite::typing::{DecimalSeparator, is_date, is_missing, parse_number};
use foldhash::HashMap;

/// A non-blank row from the start of a file.
#[derive(Debug, Clone)]
pub struct SampleRow<'a> {
    pub line: u64,
    pub fields: Vec<Cow<'a, str>>,
}

impl SampleRow<'_> {
    pub fn iter_non_empty(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.trim()).filter(|field| !field.is_empty())
    }

    /// Returns the field count without trailing empty fields.
    pub fn count_used_fields(&self) -> usize {
        self.fields.iter().rposition(|field| !field.trim().is_empty()).map_or(0, |last| last + 1)
    }

    /// Whether the row has a string where one of the next two rows has a number, or has no field in
    /// common with at least 90% of `following_rows`.
    pub fn cannot_be_data(&self, following_rows: &[&SampleRow]) -> bool {
        let is_string_above_number = |(field, next): (&Cow<str>, &Cow<str>)| {
            !is_missing(field) && parse_numeric(field).is_none() && parse_numeric(next).is_some()
        };
        let iter_different_rows =
            || following_rows.iter().filter(|next| next.fields != self.fields);
        let has_common_field = |next: &&SampleRow| {
            self.fields.iter().zip(&next.fields).any(|(field, next)| field == next)
        };
        following_rows
            .iter()
            .take(2)
            .any(|next| self.fields.iter().zip(&next.fields).any(is_string_above_number))
            || (self.fields.len() > 1
                && iter_different_rows().count() * 10 >= following_rows.len().max(10) * 9
                && !iter_different_rows().any(has_common_field))
    }

    pub fn is_comment(&self) -> bool {
        self.fields.first().is_some_and(|first| is_comment(first))
    }
}

/// Whether `field` contains only Unicode whitespace.
#[inline]
pub fn is_blank(field: &str) -> bool {
    field.chars().all(char::is_whitespace)
}

/// Whether a ragged row is a comment or a Markdown code fence.
pub fn is_comment(first_field: &str) -> bool {
    first_field.starts_with('#') || first_field.starts_with("```")
}

/// Returns the prefix that distinguishes comments from data rows, which may start with `#12`.
pub fn find_comment_prefix(data_rows: &[SampleRow], column_count: usize) -> Option<&'static str> {
    let rows = || data_rows.iter().filter(|row| row.fields.len() == column_count);
    let count_prefixed =
        |prefix: &str| rows().filter(|row| row.fields[0].starts_with(prefix)).count();
    match (count_prefixed("#"), count_prefixed("# ")) {
        (_, spaced_count) if 2 * spaced_count > rows().count() => None,
        (total_count, spaced_count) if total_count > spaced_count => Some("# "),
        _ => Some("#"),
    }
}

/// Returns the most frequent field count, which is that of the data rows.
pub fn find_modal_field_count(rows: &[SampleRow]) -> usize {
    let mut counts = HashMap::<usize, usize>::default();
    rows.iter().for_each(|row| *counts.entry(row.fields.len()).or_default() += 1);
    // Title lines are short, and in a small file may outnumber the data rows.
    let weight = |&(field_count, count): &(usize, usize)| (count * field_count.min(3), field_count);
    counts.into_iter().max_by_key(weight).map_or(0, |(field_count, _)| field_count)
}

/// Parses a number with either decimal separator. A date gives NaN.
pub fn parse_numeric(field: &str) -> Option<f64> {
    let number = parse_number(field, DecimalSeparator::Point)
        .or_else(|| parse_number(field, DecimalSeparator::Comma));
    number.or_else(|| is_date(field).then_some(f64::NAN))
}
