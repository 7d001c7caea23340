//! Detecting single columns that determine the target, and so were probably derived from it.

use comite_runtime::{Warning, WarningKind};

use crate::labels::Labels;
use crate::message::{format_column_name, format_list};
use crate::table::{Categories, Table, Values};

/// With fewer rows outside the majority class, perfect separation may be coincidental.
const MIN_MINORITY_ROWS: usize = 10;
/// With fewer rows per category on average, pure categories may be coincidental.
const MIN_ROWS_PER_LEVEL: usize = 5;
/// Separation is tested after each block, and most columns fail in the first.
const BLOCK_ROWS: usize = 4096;

#[derive(Clone, Copy)]
struct Interval {
    min: f64,
    max: f64,
}

/// A warning that names each column that determines every label. No label may be missing.
pub fn detect_target_leakage(table: &Table, labels: &Labels) -> Option<Warning> {
    let minority_count = labels.codes.len() - labels.count_classes().iter().max()?;
    if minority_count < MIN_MINORITY_ROWS || table.columns().len() < 2 {
        return None;
    }
    let leaking = table.columns().iter().filter(|column| match &column.values {
        Values::Numbers(numbers) => has_disjoint_class_ranges(numbers, labels),
        Values::Categories(categories) => has_pure_levels(categories, labels),
    });
    let names = format_list(leaking.map(|column| format_column_name(&column.name)));
    let message = format!(
        "possible target leakage: the target is determined by {names}; exclude any column that is \
         unavailable at prediction time"
    );
    (!names.is_empty()).then(|| Warning::new(WarningKind::Data, message))
}

/// A missing value is treated as the largest number.
fn has_disjoint_class_ranges(numbers: &[f64], labels: &Labels) -> bool {
    let empty = Interval { min: f64::INFINITY, max: f64::NEG_INFINITY };
    let mut ranges = vec![empty; labels.classes.len()];
    numbers.chunks(BLOCK_ROWS).zip(labels.codes.chunks(BLOCK_ROWS)).all(|(numbers, classes)| {
        for (&number, &class) in numbers.iter().zip(classes) {
            let number = if number.is_nan() { f64::MAX } else { number };
            let range = &mut ranges[class as usize];
            *range = Interval { min: range.min.min(number), max: range.max.max(number) };
        }
        let mut sorted: Vec<_> = ranges.iter().filter(|range| range.min <= range.max).collect();
        sorted.sort_by(|a, b| a.min.total_cmp(&b.min));
        sorted.is_sorted_by(|lower, upper| lower.max < upper.min)
    })
}

/// Whether each level has a single class. Missing values form one more level.
fn has_pure_levels(categories: &Categories, labels: &Labels) -> bool {
    let level_count = categories.levels.len();
    let mut class_by_level = vec![None; level_count + 1];
    level_count * MIN_ROWS_PER_LEVEL <= categories.codes.len()
        && categories.codes.iter().zip(&labels.codes).all(|(&code, &class)| {
            *class_by_level[level_count.min(code as usize)].get_or_insert(class) == class
        })
}
