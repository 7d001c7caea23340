//! The check of one column of new data against training: its unit, missing values and categories.

use comite_runtime::{Warning, WarningKind};

use crate::date::format_date;
use crate::message::{format_column_name, quote_value};
use crate::profile::{LogMoments, compute_range, sample_numbers};
use crate::schema::{Field, Kind};
use crate::symbols::SymbolExamples;
use crate::table::Categories;

/// An outlier is outside the training range by more than this multiple of the range.
const OUTLIER_RANGE_FACTOR: f64 = 5.0;
/// A positive value is also an outlier if the training minimum is this many times larger.
const OUTLIER_RATIO: f64 = 20.0;
/// A change of unit multiplies the values by at least this factor or its reciprocal.
const MIN_UNIT_FACTOR: f64 = 2.0;
/// It also shifts the mean of their logarithms by this many standard deviations.
const MIN_UNIT_DEVIATIONS: f64 = 3.0;
/// Spreadsheets store 45% as 0.45, so training values up to this may have been percentages.
const MAX_PLAUSIBLE_RATIO: f64 = 5.0;
/// A count is unusual if its probability at the training rate is below this.
const SIGNIFICANCE_LEVEL: f64 = 0.01;

/// Compares successive batches of one column with its training [`Field`].
#[derive(Debug, Default)]
pub struct DriftDetector {
    row_count: usize,
    has_values: bool,
    /// The number of values compared: all categories, or a sample of the numbers.
    compared_count: usize,
    /// The number of compared values that are unknown categories or outliers.
    unexpected_count: usize,
    unknown_category: Option<String>,
    outlier: Option<f64>,
    nonzero_number: Option<f64>,
    moments: LogMoments,
    symbols: SymbolExamples,
    mixed_units: Option<String>,
}

impl DriftDetector {
    /// Adds a batch of a numeric column. NaN is a missing value.
    pub fn observe_numbers(
        &mut self,
        row_count: usize,
        get_number: impl Fn(usize) -> f64,
        field: &Field,
    ) {
        self.row_count += row_count;
        self.has_values = self.has_values || (0..row_count).any(|row| !get_number(row).is_nan());
        let Some([min, max]) = field.range else { return };
        let margin = OUTLIER_RANGE_FACTOR * (max - min);
        for number in sample_numbers(row_count, get_number) {
            self.compared_count += 1;
            let is_too_small = number > 0.0 && number * OUTLIER_RATIO < min;
            if is_too_small || number < min - margin || number > max + margin {
                self.unexpected_count += 1;
                self.outlier.get_or_insert(number);
            }
            if number != 0.0 && self.row_count >= LogMoments::MIN_COUNT {
                self.moments.add_number(number);
                self.nonzero_number.get_or_insert(number);
            }
        }
    }

    /// Adds the symbols that were removed from `numbers`.
    pub(crate) fn observe_symbols(&mut self, symbols: &SymbolExamples, numbers: &[f64]) {
        self.symbols.merge(symbols);
        if self.mixed_units.is_none() {
            let range = symbols.get_percentage().and_then(|_| compute_range(numbers));
            self.mixed_units = self.symbols.describe_mixed_units(range.map_or(0.0, |[_, max]| max));
        }
    }

    pub(crate) fn observe_categories(&mut self, categories: &Categories, field: &Field) {
        self.row_count += categories.codes.len();
        for (level, count) in categories.levels.iter().zip(categories.count_levels()) {
            self.has_values |= count > 0;
            self.compared_count += count;
            if count > 0 && field.levels.binary_search(level).is_err() {
                self.unexpected_count += count;
                self.unknown_category.get_or_insert_with(|| level.clone());
            }
        }
    }

    /// A warning if the batches so far differ from training.
    pub fn create_warning(&self, field: &Field) -> Option<Warning> {
        let Self { row_count, .. } = *self;
        let format_column = || format_column_name(&field.name);
        let message = if self.has_values {
            let problem = (self.describe_unknown_categories(field))
                .or_else(|| self.describe_changed_symbols(field))
                .or_else(|| self.describe_changed_scale(field))?;
            format!("{}: {problem}", format_column())
        } else if row_count > 1 && is_unusual_count(row_count, row_count, field.missing_rate) {
            format!("all {row_count} values are missing in {}", format_column())
        } else {
            return None;
        };
        Some(Warning::new(WarningKind::Data, message))
    }

    fn describe_unknown_categories(&self, field: &Field) -> Option<String> {
        let Self { unexpected_count, compared_count, .. } = *self;
        let example = quote_value(self.unknown_category.as_ref()?);
        is_unusual_count(unexpected_count, compared_count, field.new_level_rate).then(|| {
            format!(
                "{unexpected_count} of {compared_count} values have an unknown category, such as \
                 {example}"
            )
        })
    }

    fn describe_changed_symbols(&self, field: &Field) -> Option<String> {
        let is_new = |symbol| !field.currencies.iter().any(|currency| currency == symbol);
        if !field.currencies.is_empty()
            && let Some(example) = self.symbols.iter_currencies().find(|new| is_new(new.symbol))
        {
            let (text, currencies) = (quote_value(&example.text), field.currencies.join(" and "));
            return Some(format!("{text} is not converted to the training currency, {currencies}"));
        }
        let had_large_numbers = field.range.is_some_and(|[_, max]| max > MAX_PLAUSIBLE_RATIO);
        match self.symbols.get_percentage() {
            Some(example) if !field.percentages && had_large_numbers => Some(format!(
                "{} is read as {}, but the training data had plain numbers; check the unit",
                quote_value(&example.text),
                example.value
            )),
            // Training has already reported its own mix of currencies.
            _ => self.mixed_units.clone().filter(|_| field.currencies.len() < 2),
        }
    }

    fn describe_changed_scale(&self, field: &Field) -> Option<String> {
        let format_value = |value: f64| match field.kind {
            Kind::Date => format_date(value),
            _ => (value as f32).to_string(),
        };
        let problem = if 2 * self.unexpected_count > self.compared_count {
            format!("most values, such as {}, are far outside", format_value(self.outlier?))
        } else {
            let [training_mean, deviation] = field.log_magnitude?;
            let [mean, _] = self.moments.compute_moments()?;
            let shift = mean - training_mean;
            let min_shift = MIN_UNIT_FACTOR.ln().max(MIN_UNIT_DEVIATIONS * deviation);
            if field.kind != Kind::Number || shift.abs() < min_shift {
                return None;
            }
            format!(
                "values such as {} are about {:.0} times {} than is typical of",
                format_value(self.nonzero_number?),
                shift.abs().exp(),
                if shift > 0.0 { "larger" } else { "smaller" }
            )
        };
        let [min, max] = field.range?.map(format_value);
        Some(format!("{problem} the training range, from {min} to {max}; check the unit"))
    }
}

/// Whether `count` events in `trial_count` trials are too many for `rate`, by the Chernoff bound.
fn is_unusual_count(count: usize, trial_count: usize, rate: f64) -> bool {
    let observed_rate = count as f64 / trial_count as f64;
    let compute_term = |p: f64, q: f64| if p > 0.0 { p * (p / q).ln() } else { 0.0 };
    let divergence =
        compute_term(observed_rate, rate) + compute_term(1.0 - observed_rate, 1.0 - rate);
    observed_rate > rate && trial_count as f64 * divergence > -SIGNIFICANCE_LEVEL.ln()
}
