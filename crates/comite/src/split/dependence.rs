//! Detects columns that suggest that the rows are not independent, as random folds assume.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::duplicates::find_duplicate_groups;
use super::folds::Holdout;
use super::groups::count_classes;
use crate::Features;
use crate::data::Values;
use crate::typing::{Kind, Schema, is_id_name};

/// The constants that determine which columns are reported.
struct DependenceConfig {
    /// A column with fewer values is a category or a period, not an id or a time.
    min_value_count: usize,
    /// The rows of one id must have at most this fraction of the label conflicts expected by chance.
    max_conflict_ratio: f64,
    /// The scan of a column ends once it has this many more conflicts than that.
    conflict_tolerance: f64,
    /// With fewer expected conflicts, their absence may be a coincidence.
    min_expected_conflicts: f64,
    /// Neighboring values of a measurement share a label and those of an id do not, so a numeric id
    /// must have this fraction of the label changes expected by chance.
    min_change_ratio: f64,
}

const DEPENDENCE: DependenceConfig = DependenceConfig {
    min_value_count: 10,
    max_conflict_ratio: 0.1,
    conflict_tolerance: 8.0,
    min_expected_conflicts: 15.0,
    min_change_ratio: 0.5,
};

/// A column that could define the folds.
pub(crate) struct Dependence {
    pub column: usize,
    /// Groups or times.
    pub holdout: Holdout,
}

/// The first repeating id with one label for each value, and the first sorted date column.
/// Other columns are rejected within their first rows, so a table with neither costs no pass.
pub(crate) fn detect_dependence(
    features: Features<'_>,
    labels: &[u32],
    schema: Option<&Schema>,
) -> Vec<Dependence> {
    if let Features::Sparse(_) = features {
        return Vec::new();
    }
    let kinds: Vec<Kind> =
        schema.iter().flat_map(|schema| schema.features()).map(|field| field.kind).collect();
    let (dates, others): (Vec<usize>, Vec<usize>) =
        (0..features.column_count()).partition(|&column| kinds.get(column) == Some(&Kind::Date));
    let mut frequencies = vec![0.0; count_classes(labels)];
    labels.iter().for_each(|&label| frequencies[label as usize] += 1.0 / labels.len() as f64);
    let detector = IdDetector {
        features: features.reborrow(),
        labels,
        frequencies,
        duplicates: OnceCell::new(),
    };
    let groups = others.into_iter().find_map(|column| {
        Some(Dependence { column, holdout: Holdout::Groups(detector.find_groups(column)?) })
    });
    let times = dates.into_iter().find_map(|column| {
        Some(Dependence { column, holdout: Holdout::Time(find_sorted_times(features, column)?) })
    });
    groups.into_iter().chain(times).collect()
}

/// A number or a category's code; NaN if the value is missing.
fn get_value(features: Features<'_>, row: usize, column: usize) -> f64 {
    match features {
        Features::F32(array) => array[[row, column]].into(),
        Features::F64(array) => array[[row, column]],
        Features::Sparse(_) => f64::NAN,
        Features::Table(table) => match &table.columns()[column].values {
            Values::Numbers(numbers) => numbers[row],
            Values::Categories(categories) => {
                categories.get(row).map_or(f64::NAN, |_| categories.codes[row].into())
            }
        },
    }
}

/// The times of a column that is sorted either way. A missing time is that of the previous row.
fn find_sorted_times(features: Features<'_>, column: usize) -> Option<Vec<f64>> {
    let iter_values = || (0..features.row_count()).map(|row| get_value(features, row, column));
    let iter_times = || iter_values().filter(|time| !time.is_nan());
    if !iter_times().is_sorted() && !iter_times().map(|time| -time).is_sorted() {
        return None;
    }
    let mut previous = iter_times().next()?;
    let fill_missing = |time: f64| {
        previous = if time.is_nan() { previous } else { time };
        previous
    };
    let times: Vec<f64> = iter_values().map(fill_missing).collect();
    (times.chunk_by(|a, b| a == b).count() >= DEPENDENCE.min_value_count).then_some(times)
}

struct IdDetector<'a> {
    features: Features<'a>,
    labels: &'a [u32],
    /// The fraction of the rows in each class.
    frequencies: Vec<f64>,
    duplicates: OnceCell<Vec<u32>>,
}

impl IdDetector<'_> {
    /// Each row's group, if `column` is a repeating id.
    fn find_groups(&self, column: usize) -> Option<Vec<u32>> {
        self.map_pure_values(column, |_| true)?;
        // Duplicates share every value and their label, but the folds already separate them.
        let duplicates =
            self.duplicates.get_or_init(|| find_duplicate_groups(self.features, self.labels));
        let first_rows = self.map_pure_values(column, |row| duplicates[row] as usize == row)?;
        let is_categorical = matches!(self.features, Features::Table(table)
            if matches!(table.columns()[column].values, Values::Categories(_)));
        let is_id = is_categorical
            || is_id_name(&self.features.get_column_name(column))
            || self.has_unordered_labels(&first_rows);
        let get_group = |row: usize| {
            let value = get_value(self.features, row, column);
            *first_rows.get(&value.to_bits()).unwrap_or(&row) as u32
        };
        is_id.then(|| (0..self.labels.len()).map(get_group).collect())
    }

    /// The first row of each value, by its bits, if the values are integers that repeat, nearly
    /// always with the same label.
    fn map_pure_values(
        &self,
        column: usize,
        is_counted: impl Fn(usize) -> bool,
    ) -> Option<HashMap<u64, usize>> {
        let mut first_rows = HashMap::default();
        let (mut conflicts, mut expected_conflicts) = (0.0, 0.0);
        for row in (0..self.labels.len()).filter(|&row| is_counted(row)) {
            let value = get_value(self.features, row, column);
            if value.is_nan() {
                continue;
            }
            let first = *first_rows.entry(value.to_bits()).or_insert(row);
            if first != row {
                conflicts += f64::from(self.labels[first] != self.labels[row]);
                expected_conflicts += 1.0 - self.frequencies[self.labels[first] as usize];
            }
            let max_conflicts = DEPENDENCE.max_conflict_ratio * expected_conflicts;
            if value.fract() != 0.0 || conflicts > max_conflicts + DEPENDENCE.conflict_tolerance {
                return None;
            }
        }
        let is_pure = first_rows.len() >= DEPENDENCE.min_value_count
            && expected_conflicts >= DEPENDENCE.min_expected_conflicts
            && conflicts <= DEPENDENCE.max_conflict_ratio * expected_conflicts;
        is_pure.then_some(first_rows)
    }

    fn has_unordered_labels(&self, first_rows: &HashMap<u64, usize>) -> bool {
        let mut pairs: Vec<(f64, u32)> = first_rows
            .iter()
            .map(|(&bits, &row)| (f64::from_bits(bits), self.labels[row]))
            .collect();
        pairs.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        let change_count = pairs.chunk_by(|(_, a), (_, b)| a == b).count() - 1;
        let change_rate =
            1.0 - self.frequencies.iter().map(|frequency| frequency.powi(2)).sum::<f64>();
        // Each class may own one interval of a measurement.
        change_count > self.frequencies.len()
            && change_count as f64 >= DEPENDENCE.min_change_ratio * change_rate * pairs.len() as f64
    }
}
