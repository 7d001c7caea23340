//! Normalizing categories, and merging variants of the same category.

use std::cell::LazyCell;
use std::cmp::Reverse;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::IndexSet;

use crate::date::{DateOrder, ParsedDate, SPREADSHEET_FIRST_YEAR, format_date};
use crate::decimal::DecimalSeparator;
use crate::number::{MAX_EXACT_MAGNITUDE, format_number, parse_number};
use crate::raw_column::RawColumn;
use crate::schema::Field;
use crate::table::Categories;
use crate::text::{fold_case, is_missing, matches_any, normalize_text, parse_lenient_boolean};

/// A level that was merged into a more frequent one.
pub(crate) struct CaseVariant {
    pub variant: String,
    pub canonical: String,
}

/// Renames each level that occurs with `rename(code, level)`. Equal names are merged, and `None`
/// makes the level missing.
fn rename_levels(
    mut categories: Categories,
    mut rename: impl FnMut(usize, &str) -> Option<String>,
) -> Categories {
    let mut levels = IndexSet::<String, RandomState>::default();
    let mut new_codes = vec![Categories::MISSING; categories.levels.len()];
    for (code, count) in categories.count_levels().into_iter().enumerate() {
        if count > 0
            && let Some(level) = rename(code, &categories.levels[code])
        {
            let (index, _) = levels.insert_full(level);
            new_codes[code] = index as u32;
        }
    }
    if !new_codes.iter().copied().eq(0..new_codes.len() as u32) {
        for code in &mut categories.codes {
            *code = *new_codes.get(*code as usize).unwrap_or(code);
        }
    }
    Categories { levels: levels.into_iter().collect(), codes: categories.codes }
}

/// Converts a column to normalized strings, in which those that match `is_missing` are missing.
pub(crate) fn normalize_categories(
    raw: RawColumn,
    is_missing: impl Fn(&str) -> bool,
) -> Categories {
    rename_levels(raw.into_text(), |_, level| {
        Some(normalize_text(level)).filter(|text| !is_missing(text)).map(Into::into)
    })
}

/// Merges `Male`, `male.` and `MALE` into the most frequent of them, and returns one example.
/// Short codes such as `Aa` and `AA`, and mixed-case ones such as `hId`, remain distinct.
pub(crate) fn merge_case_variants(categories: Categories) -> (Categories, Option<CaseVariant>) {
    let levels = &categories.levels;
    let is_yes_no = levels.iter().all(|level| matches_any(level, &["y", "n", "yes", "no"]));
    let compute_key = |level: &String| {
        let is_short_code = level.chars().filter(|c| c.is_alphabetic()).count() <= 2
            && !((level.len() > 1 || is_yes_no) && parse_lenient_boolean(level).is_some());
        let mut adjacent = level.chars().zip(level.chars().skip(1));
        let is_mixed_case = adjacent.any(|(a, b)| a.is_lowercase() && b.is_uppercase());
        (!is_short_code && !is_mixed_case).then(|| fold_level(level))
    };
    let keys: Vec<_> = levels.iter().map(compute_key).collect();
    let mut seen = HashSet::default();
    if keys.iter().flatten().all(|key| seen.insert(key)) {
        return (categories, None);
    }
    let mut canonical_by_key = HashMap::new();
    let mut replacements = HashMap::new();
    let mut example = None;
    for code in sort_by_frequency(&categories) {
        let Some(key) = &keys[code] else { continue };
        let level = &levels[code];
        let canonical = *canonical_by_key.entry(key).or_insert(level);
        if canonical != level {
            example.get_or_insert_with(|| CaseVariant {
                variant: level.clone(),
                canonical: canonical.clone(),
            });
            replacements.insert(code, canonical.clone());
        }
    }
    let rename = |code, level: &str| replacements.remove(&code).or_else(|| Some(level.into()));
    (rename_levels(categories, rename), example)
}

fn fold_level(level: &str) -> String {
    fold_case(level.trim_suffix('.'))
}

/// The codes of all levels, most frequent first.
fn sort_by_frequency(categories: &Categories) -> Vec<usize> {
    let counts = categories.count_levels();
    let mut codes: Vec<usize> = (0..counts.len()).collect();
    codes.sort_unstable_by_key(|&code| (Reverse(counts[code]), &categories.levels[code]));
    codes
}

/// A key that is equal for variants of one category: a canonical number, or case-folded text.
pub(crate) fn compute_match_key(text: &str, decimal: DecimalSeparator) -> String {
    let number = parse_number(text, decimal).filter(|number| number.abs() < MAX_EXACT_MAGNITUDE);
    number.map_or_else(|| fold_level(text), format_number)
}

/// Like [`compute_match_key`], but also equal for the forms that one value takes in different data
/// types: a date with or without its time, and a fraction in single or double precision.
fn compute_level_key(text: &str, decimal: DecimalSeparator) -> String {
    if let Some(number) = parse_number(text, decimal).filter(|number| number.fract() != 0.0) {
        return (number as f32).to_string();
    }
    let date = ParsedDate::parse(text).filter(|date| date.is_fully_determined());
    let days = date.and_then(|date| date.get_days(DateOrder::DayFirst, SPREADSHEET_FIRST_YEAR));
    days.map_or_else(|| compute_match_key(text, decimal), format_date)
}

/// Replaces each unknown category that is a variant of exactly one training level with that level.
/// A token such as `NA` is missing unless it is a training level.
pub(crate) fn match_training_levels(raw: RawColumn, field: &Field) -> Categories {
    let level_by_key = LazyCell::new(|| {
        // `None` marks a key that several levels have.
        let mut level_by_key = HashMap::new();
        for level in &field.levels {
            // A level that was parsed as a number has a decimal point, whatever its source had.
            let decimal = if level.contains(',') { field.decimal } else { DecimalSeparator::Point };
            let entry = level_by_key.entry(compute_level_key(level, decimal));
            entry.and_modify(|old| *old = None).or_insert(Some(level.as_str()));
        }
        level_by_key
    });
    let is_known =
        |text: &str| field.levels.binary_search_by(|level| level.as_str().cmp(text)).is_ok();
    let categories = normalize_categories(raw, |text| is_missing(text) && !is_known(text));
    rename_levels(categories, |_, text| {
        let find_level = |decimal| *level_by_key.get(&compute_level_key(text, decimal))?;
        let mut separators = [field.decimal, field.decimal.to_opposite()].into_iter();
        let variant = (!is_known(text)).then(|| separators.find_map(find_level)).flatten();
        Some(variant.unwrap_or(text).into())
    })
}
