//! Encoding a target column as classes.

use std::cmp::{Ordering, Reverse};

use crate::categories::{compute_match_key, normalize_categories};
use crate::decimal::{DecimalSeparator, is_zero_padded};
use crate::labels::{Classes, LabelKind, Labels};
use crate::number::{MAX_EXACT_MAGNITUDE, parse_number};
use crate::raw_column::RawColumn;
use crate::table::Categories;
use crate::text::{is_missing, parse_lenient_boolean, parse_strict_boolean};

/// The one missing-value token that is also a common class name, as for North America.
pub const NA: &str = "NA";

/// Converts a column to normalized strings, in which every missing-value token is missing.
pub fn normalize_labels(raw: RawColumn) -> Categories {
    normalize_categories(raw, is_missing)
}

/// [`normalize_labels`], except that [`NA`] is a label if `na_is_class`.
pub fn normalize_labels_with_na(raw: RawColumn, na_is_class: bool) -> Categories {
    normalize_categories(raw, |text| is_missing(text) && !(na_is_class && text == NA))
}

/// The identity of a numeric or boolean class.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct NumericKey {
    value: f64,
    /// Distinguishes codes such as 1.1 and 1.10. It is 0 for integers.
    trailing_zeros: usize,
    /// Distinguishes codes such as 1, 01 and 001. It is 0 without leading zeros.
    padded_width: usize,
}

/// Assigns sorted class codes. Numbers and booleans form one class for each value, named by its
/// most frequent text; other strings, and codes such as 01 or 1.10, remain distinct. A missing
/// label keeps the code [`Categories::MISSING`].
pub fn encode_labels(categories: &Categories) -> Labels {
    let levels = &categories.levels;
    let (mut kind, values) = parse_levels(levels);
    let get_key = |code: usize| {
        let value = values.as_ref()?[code];
        let zero_count = levels[code].bytes().rev().take_while(|&byte| byte == b'0').count();
        Some(NumericKey {
            value,
            trailing_zeros: if value.fract() == 0.0 { 0 } else { zero_count },
            padded_width: if is_zero_padded(levels[code].as_bytes()) {
                levels[code].len()
            } else {
                0
            },
        })
    };
    let counts = categories.count_levels();
    let get_sort_key =
        |code| (get_key(code).map(|key| (key, Reverse(counts[code]))), &levels[code]);
    let mut order: Vec<usize> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
    order
        .sort_by(|&a, &b| get_sort_key(a).partial_cmp(&get_sort_key(b)).unwrap_or(Ordering::Equal));
    let mut adjacent_keys = order.array_windows().filter_map(|&[a, b]| get_key(a).zip(get_key(b)));
    let has_padding = order.iter().any(|&code| is_zero_padded(levels[code].as_bytes()));
    if has_padding || adjacent_keys.any(|(a, b)| a.value == b.value && a != b) {
        kind = LabelKind::Text;
    }
    let mut class_by_level = vec![Categories::MISSING; counts.len()];
    let mut names = Vec::new();
    for variants in order.chunk_by(|&a, &b| get_key(a).is_some() && get_key(a) == get_key(b)) {
        variants.iter().for_each(|&code| class_by_level[code] = names.len() as u32);
        names.push(levels[variants[0]].clone());
    }
    if kind == LabelKind::Float && names.iter().all(|name| name.parse::<i64>().is_ok()) {
        kind = LabelKind::Integer;
    }
    let codes =
        categories.codes.iter().map(|code| *class_by_level.get(*code as usize).unwrap_or(code));
    Labels { classes: Classes { kind, names }, codes: codes.collect() }
}

/// The label kind, and the value of each level if all are numbers or all are booleans.
fn parse_levels(levels: &[String]) -> (LabelKind, Option<Vec<f64>>) {
    let parse_all = |parse: &dyn Fn(&str) -> Option<f64>| -> Option<Vec<f64>> {
        let is_exact = |number: &f64| number.abs() < MAX_EXACT_MAGNITUDE;
        levels.iter().map(|level| parse(level).filter(is_exact)).collect()
    };
    if let Some(numbers) = parse_all(&|text| text.parse().ok()) {
        return (LabelKind::Float, Some(numbers));
    }
    if let Some(booleans) = parse_all(&|text| parse_strict_boolean(text).map(f64::from)) {
        return (LabelKind::Boolean, Some(booleans));
    }
    // Decimal commas sort and merge by value, but only text labels can preserve their format.
    let has_comma = levels.iter().any(|level| level.contains(','));
    let numbers = parse_all(&|text| parse_number(text, DecimalSeparator::Comma));
    (LabelKind::Text, numbers.filter(|_| has_comma))
}

/// The class of a label in new data: as [`Classes::find_code`], or else the only class that
/// differs from it just in case or in the format of a number or a boolean.
pub fn find_class(classes: &Classes, label: &str) -> Option<u32> {
    let compute_key = |text: &str| {
        let boolean = match classes.kind {
            LabelKind::Boolean => parse_lenient_boolean(text),
            _ => parse_strict_boolean(text),
        };
        match boolean {
            Some(value) => u8::from(value).to_string(),
            None if text.contains(',') => compute_match_key(text, DecimalSeparator::Comma),
            None => compute_match_key(text, DecimalSeparator::Point),
        }
    };
    classes.find_code(label).or_else(|| {
        let key = compute_key(label);
        let mut matches = (0..).zip(&classes.names).filter(|(_, name)| compute_key(name) == key);
        matches.next().filter(|_| matches.next().is_none()).map(|(code, _)| code)
    })
}
