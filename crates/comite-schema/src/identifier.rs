//! Detecting identifier columns. They leak the target in a file sorted by class, and do not
//! generalize to new rows.

use crate::column_names::normalize_name;
use crate::profile::compute_range;
use crate::schema::Role;
use crate::table::Categories;
use crate::text::matches_any;

/// With fewer rows, distinct values may be coincidental.
const MIN_ROWS: usize = 20;
/// A sorted row number may span this multiple of the row count, since rows may be filtered out.
const MAX_SPAN_PER_ROW: f64 = 1.5;
/// An index may repeat this many times, once for each concatenated frame.
const MAX_CONCATENATED_FRAMES: usize = 10;
/// A row number from which rows were filtered out starts at most here.
const MAX_FILTERED_START: f64 = 10.0;
/// The minimum mean number of tokens in a value of free text.
const MIN_FREE_TEXT_TOKENS: usize = 5;

/// Whether pandas gives `name` to a saved index: `Unnamed: 0` once a CSV file is read back, or
/// `__index_level_0__` in Parquet.
pub(crate) fn is_saved_index_name(name: &str) -> bool {
    let level = name.strip_prefix("__index_level_").and_then(|rest| rest.strip_suffix("__"));
    // Each further round trip adds one: `Unnamed: 0.1`, `Unnamed: 0.2`.
    let copy = name.strip_prefix("Unnamed: 0.");
    name == "Unnamed: 0" || level.or(copy).is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Whether the column may come from pandas' `reset_index`. After a concatenation its values repeat,
/// but far less often than those of an integer measurement named `index`.
fn is_reset_index(name: &str, numbers: &[f64]) -> bool {
    ["index", "level_0"].contains(&name)
        && numbers.iter().all(|number| number.fract() == 0.0 && *number >= 0.0)
        && count_distinct(numbers) >= MIN_ROWS.max(numbers.len() / MAX_CONCATENATED_FRAMES)
}

/// The reason to drop a numeric column, if any.
pub(crate) fn detect_numeric_identifier(name: &str, numbers: &[f64]) -> Option<Role> {
    let row_count = numbers.len();
    let has_id_name = is_id_name(name);
    let is_integer = |number: &f64| number.fract() == 0.0 || (has_id_name && number.is_nan());
    let has_early_duplicate = || !has_id_name && count_distinct(&numbers[..MIN_ROWS]) < MIN_ROWS;
    if row_count < MIN_ROWS || has_early_duplicate() || !numbers.iter().all(is_integer) {
        return None;
    }
    let [min, max] = compute_range(numbers)?;
    let span = max - min + 1.0;
    let is_monotonic = || numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    let is_row_number = (span <= MAX_SPAN_PER_ROW * row_count as f64 && is_monotonic())
        || (span == row_count as f64 && count_distinct(numbers) == row_count);
    // Consecutive years or ages do not start where a count of rows does.
    let max_start = if span > row_count as f64 { MAX_FILTERED_START } else { 1.0 };
    let may_count_rows = has_id_name || is_counter_name(name) || (0.0..=max_start).contains(&min);
    if is_row_number && may_count_rows {
        Some(Role::RowNumber)
    } else {
        let is_unique = || is_nearly_unique(count_distinct(numbers), row_count);
        (has_id_name && (is_unique() || is_reset_index(name, numbers))).then_some(Role::Id)
    }
}

/// The reason to drop a string column, if any. Overflow values are assumed to be distinct.
pub(crate) fn detect_text_identifier(
    categories: &Categories,
    overflow_count: usize,
) -> Option<Role> {
    let Categories { levels, codes } = categories;
    let distinct_count = levels.len() + overflow_count;
    // Counting stops once fewer than half of the values can be distinct.
    let non_missing = codes.iter().filter(|&&code| code != Categories::MISSING);
    let value_count = non_missing.take(2 * distinct_count + 1).count() + overflow_count;
    if value_count < MIN_ROWS || distinct_count * 2 < value_count {
        return None;
    }
    let token_count: usize = levels.iter().map(|level| level.split_whitespace().count()).sum();
    if token_count >= MIN_FREE_TEXT_TOKENS * levels.len() {
        Some(Role::FreeText)
    } else {
        is_nearly_unique(distinct_count, value_count).then_some(Role::Id)
    }
}

fn is_nearly_unique(distinct_count: usize, value_count: usize) -> bool {
    distinct_count * 10 >= value_count * 9
}

fn count_distinct(numbers: &[f64]) -> usize {
    let mut bits: Vec<u64> = numbers.iter().map(|number| number.to_bits()).collect();
    bits.sort_unstable();
    bits.dedup();
    bits.len()
}

/// Matches `No.`, `order_number`, `#`, and the generated name of a column without a header.
fn is_counter_name(name: &str) -> bool {
    const TOKENS: [&str; 9] =
        ["no", "nr", "num", "number", "serial", "seq", "key", "record", "column"];
    let mut tokens = name.split(|c: char| !c.is_alphanumeric());
    !name.contains(char::is_alphabetic) || tokens.any(|token| matches_any(token, &TOKENS))
}

/// Matches `id`, `user_id`, `PassengerId`, `ID number`, and the index names of pandas and R.
pub fn is_id_name(name: &str) -> bool {
    const INDEX_NAMES: [&str; 9] = [
        "index",
        "level0",
        "unnamed0",
        "indexlevel0",
        "row",
        "rownames",
        "rownumber",
        "rowid",
        "userid",
    ];
    let mut tokens = name.split(|c: char| !c.is_alphanumeric());
    let camel_case_stem = name.strip_suffix("Id").or(name.strip_suffix("ID"));
    tokens.any(|token| token.eq_ignore_ascii_case("id"))
        || camel_case_stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
        || INDEX_NAMES.contains(&normalize_name(name).as_str())
}
