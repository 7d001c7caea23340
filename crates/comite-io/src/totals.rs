//! Detection of rows of totals, by their labels and by comparing them with the rows above.

use std::collections::BTreeSet;
use std::ops::Range;

use comite::typing::{
    DecimalSeparator, RawColumn, Schema, fold_case, is_missing_number, parse_number,
};

/// A row's label is in one of this many leading columns, unless it is in a feature.
pub const LABEL_COLUMN_COUNT: usize = 2;
/// A table may end with this many summary rows, such as a sum and a mean.
const MAX_TRAILING_ROWS: usize = 3;
const MAX_LABEL_BYTES: usize = 60;
#[rustfmt::skip]
const LABEL_TOKENS: [&str; 36] = [
    "total", "totals", "subtotal", "sum", "all", "overall", "average", "avg", "mean",
    "summe", "gesamt", "gesamtsumme", "gesamtergebnis", "ergebnis", "zwischensumme", "insgesamt",
    "mittelwert", "somme", "totaux", "moyenne", "totale", "totales", "suma", "soma", "totaal",
    "totalt", "summa", "yhteensä", "razem", "celkem", "toplam", "итого", "всего", "合计", "总计", "合計",
];

fn is_label_token(token: &str) -> bool {
    match token.is_ascii() {
        true => LABEL_TOKENS.iter().any(|known| known.eq_ignore_ascii_case(token)),
        false => LABEL_TOKENS.contains(&&*fold_case(token)),
    }
}

fn iter_tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|token| token.len() > 2)
}

/// Whether `text` may label totals, as `North Total` does. The row's numbers must confirm it.
fn is_totals_label(text: &str) -> bool {
    text.len() <= MAX_LABEL_BYTES && iter_tokens(text).any(is_label_token)
}

fn is_only_totals_label(text: &str) -> bool {
    is_totals_label(text)
        && iter_tokens(text)
            .all(|token| is_label_token(token) || token.eq_ignore_ascii_case("grand"))
}

/// The running statistics of one column's data rows.
#[derive(Clone, Default)]
struct ColumnSums {
    sum: f64,
    /// The sum since the last row of totals.
    subtotal: f64,
    max_magnitude: f64,
    value_count: usize,
    nonzero_count: usize,
}

impl ColumnSums {
    fn add_rows(&mut self, column: &RawColumn, rows: Range<usize>) {
        let numbers = column.get_numbers().iter().take(rows.end).skip(rows.start);
        for &number in numbers.filter(|number| !number.is_nan()) {
            self.sum += number;
            self.subtotal += number;
            self.max_magnitude = self.max_magnitude.max(number.abs());
            self.value_count += 1;
            self.nonzero_count += usize::from(number != 0.0);
        }
    }

    fn matches_sum(&self, value: f64) -> bool {
        self.nonzero_count > 1 && (is_rounded(value, self.sum) || is_rounded(value, self.subtotal))
    }

    /// Whether `value` is a sum, a mean, or too large for a data row, as a count may be.
    fn may_be_aggregate(&self, value: f64) -> bool {
        self.value_count == 0
            || is_rounded(value, self.sum)
            || (is_rounded(value, self.sum / self.value_count as f64)
                && value.abs() != self.max_magnitude)
            || (self.value_count >= 10 && value.abs() > 2.0 * self.max_magnitude)
    }
}

/// Whether `value` is `exact` as a spreadsheet may display it.
fn is_rounded(value: f64, exact: f64) -> bool {
    (value - exact).abs() <= 1e-3 * exact.abs()
        || (value != 0.0 && [1e1, 1e2, 1e3].iter().any(|s| (exact * s).round() / s == value))
}

/// The values of a row that bear on whether it holds totals.
struct RowEvidence<'a> {
    numbers: Vec<(f64, &'a ColumnSums)>,
    /// Strings other than the row's label. A row of totals usually has none.
    string_count: usize,
}

impl<'a> RowEvidence<'a> {
    fn collect(columns: &[&RawColumn], sums: &'a [ColumnSums], row: usize) -> Self {
        let numbers = columns.iter().zip(sums).filter_map(|(column, sums)| {
            let value = *column.get_numbers().get(row)?;
            let is_trivial = value == 0.0 && sums.subtotal == 0.0;
            (!value.is_nan() && !is_trivial).then_some((value, sums))
        });
        let is_other_string = |text: &&str| {
            let parse = |separator| parse_number(text, separator);
            !is_missing_number(text)
                && !is_totals_label(text)
                && parse(DecimalSeparator::Point).or(parse(DecimalSeparator::Comma)).is_none()
        };
        let strings = columns.iter().filter_map(|column| column.get_string(row));
        Self { numbers: numbers.collect(), string_count: strings.filter(is_other_string).count() }
    }

    fn count_matches(&self, is_match: impl Fn(&ColumnSums, f64) -> bool) -> usize {
        self.numbers.iter().filter(|&&(value, sums)| is_match(sums, value)).count()
    }

    fn count_values(&self) -> usize {
        self.numbers.len() + self.string_count
    }

    fn has_mostly_sums(&self) -> bool {
        2 * self.count_matches(ColumnSums::matches_sum) > self.count_values()
    }

    fn may_be_aggregates(&self) -> bool {
        2 * self.count_matches(ColumnSums::may_be_aggregate) >= self.count_values()
    }

    /// Whether the sums are too exact for a coincidence, so that the row needs no known label.
    fn has_exact_sums(&self) -> bool {
        let is_exact = |sums: &ColumnSums, value: f64| {
            sums.nonzero_count >= 4 && (value - sums.sum).abs() <= 1e-9 * sums.max_magnitude
        };
        let is_large = |sums: &ColumnSums, value: f64| value.abs() > sums.max_magnitude;
        // Small integers of both signs often equal their sum by chance.
        let match_count = self.count_matches(|sums, value| {
            is_exact(sums, value) && (is_large(sums, value) || value.fract() != 0.0)
        });
        match self.numbers[..] {
            [(value, sums)] => {
                match_count == 1 && sums.nonzero_count >= 20 && is_large(sums, value)
            }
            _ => match_count >= 2 && 2 * match_count >= self.numbers.len(),
        }
    }
}

/// Finds the rows of totals in successive batches of one table.
#[derive(Default)]
pub struct TotalsDetector {
    sums: Vec<ColumnSums>,
    data_row_count: usize,
    /// The model's categories that resemble a label, such as the brand Total.
    categories: Vec<String>,
}

impl TotalsDetector {
    pub fn for_schema(schema: &Schema) -> Self {
        let levels = schema.features().flat_map(|field| &field.levels);
        let categories = levels.filter(|level| is_totals_label(level));
        Self { categories: categories.map(|level| fold_case(level)).collect(), ..Self::default() }
    }

    /// Returns the ascending indices of the rows of totals. `is_last` marks the final batch.
    pub fn find_rows(&mut self, columns: &[&RawColumn], is_last: bool) -> Vec<usize> {
        let row_count = columns.first().map_or(0, |column| column.row_count());
        self.sums.resize(columns.len(), ColumnSums::default());
        let is_label =
            |text: &str| is_totals_label(text) && !self.categories.contains(&fold_case(text));
        let labeled_rows: BTreeSet<usize> =
            columns.iter().flat_map(|column| column.find_rows(is_label)).collect();
        let trailing_start = row_count.saturating_sub(if is_last { MAX_TRAILING_ROWS } else { 0 });
        let has_new_label = |row, has_numbers| {
            let mut strings = columns.iter().filter_map(|column| column.get_first_occurrence(row));
            strings.any(if has_numbers { is_totals_label } else { is_only_totals_label })
        };
        let candidates = labeled_rows.range(..trailing_start).copied();
        let (mut totals_rows, mut start) = (Vec::new(), 0);
        for row in candidates.chain(trailing_start..row_count) {
            self.add_rows(columns, start..row);
            let (is_labeled, is_trailing) = (labeled_rows.contains(&row), row >= trailing_start);
            let is_totals = if self.data_row_count == 0 {
                is_labeled && is_last && sums_rows_below(columns, row, row_count)
            } else {
                let evidence = RowEvidence::collect(columns, &self.sums, row);
                (is_labeled && evidence.has_mostly_sums())
                    || (is_trailing && evidence.has_exact_sums())
                    || (is_trailing
                        && is_labeled
                        && evidence.may_be_aggregates()
                        && has_new_label(row, !evidence.numbers.is_empty()))
            };
            if is_totals {
                totals_rows.push(row);
                self.sums.iter_mut().for_each(|sums| sums.subtotal = 0.0);
            }
            start = row + usize::from(is_totals);
        }
        self.add_rows(columns, start..row_count);
        totals_rows
    }

    fn add_rows(&mut self, columns: &[&RawColumn], rows: Range<usize>) {
        self.data_row_count += rows.len();
        for (sums, column) in self.sums.iter_mut().zip(columns) {
            sums.add_rows(column, rows.clone());
        }
    }
}

/// Some reports put their totals first.
fn sums_rows_below(columns: &[&RawColumn], row: usize, row_count: usize) -> bool {
    let mut below = TotalsDetector::default();
    below.sums.resize(columns.len(), ColumnSums::default());
    below.add_rows(columns, row + 1..row_count);
    RowEvidence::collect(columns, &below.sums, row).has_mostly_sums()
}

/// Returns the indices below `row_count` that are not in the ascending `excluded_rows`.
pub fn list_remaining_rows(row_count: usize, excluded_rows: &[usize]) -> Vec<usize> {
    (0..row_count).filter(|row| excluded_rows.binary_search(row).is_err()).collect()
}
