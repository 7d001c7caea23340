//! Decision stumps: the single split that minimizes the Gini impurity.

use super::weak_learner::WeakLearner;
use crate::linalg::Row;
use crate::multiclass::argmax;
use crate::training::TrainingSet;
use crate::{Control, Result, parallel};

/// The number of non-zero values that justifies a parallel task.
const ENTRIES_PER_TASK: usize = 1 << 15;

/// A decision tree with one split.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stump {
    /// `None` if every column is constant.
    pub column: Option<u32>,
    /// The split value.
    pub threshold: f32,
    /// The predicted class for values up to the threshold, and for values above it.
    pub leaf_classes: [u32; 2],
}

impl Stump {
    /// The index of the split column.
    pub fn get_column(&self) -> Option<usize> {
        self.column.map(|column| column as usize)
    }

    /// Whether the column and class indices are below these counts.
    pub fn is_in_bounds(&self, column_count: usize, class_count: usize) -> bool {
        self.get_column().is_none_or(|column| column < column_count)
            && self.leaf_classes.iter().all(|&class| (class as usize) < class_count)
    }

    #[inline]
    fn find_leaf(&self, row: Row<'_>) -> usize {
        let Some(column) = self.get_column() else { return 0 };
        let value = row.dense.get(column).copied().unwrap_or_else(|| {
            let column = (column - row.dense.len()) as u32;
            let position = row.sparse.binary_search_by_key(&column, |&(column, _)| column);
            position.map_or(0.0, |position| row.sparse[position].1)
        });
        usize::from(value > self.threshold)
    }

    /// The class of the leaf that `row` reaches.
    #[inline]
    pub fn predict_class(&self, row: Row<'_>) -> u32 {
        self.leaf_classes[self.find_leaf(row)]
    }
}

/// A non-zero value of a column.
#[derive(Clone, Copy)]
struct Entry {
    value: f32,
    row: u32,
}

/// A column's values of one sign, by decreasing magnitude. Zeros are skipped, so a round's cost is
/// linear in the number of non-zeros.
struct HalfColumn {
    column: u32,
    entries: Vec<Entry>,
    /// The value that follows the last entry, if any row remains.
    next_value: Option<f32>,
}

/// Fits stumps on columns that are sorted once for all rounds.
pub(super) struct StumpLearner<'a> {
    data: &'a TrainingSet,
    tasks: Vec<Vec<HalfColumn>>,
}

/// A candidate split. `purity` is the sum over both leaves of Σ (class weight)² / leaf weight,
/// which is maximal where the Gini impurity is minimal.
#[derive(Clone, Copy)]
struct Split {
    purity: f64,
    column: Option<u32>,
    threshold: f32,
}

impl Split {
    const NONE: Self = Self { purity: 0.0, column: None, threshold: 0.0 };

    fn select_better(self, other: Self) -> Self {
        if other.purity > self.purity { other } else { self }
    }
}

impl<'a> StumpLearner<'a> {
    pub fn new(data: &'a TrainingSet, control: &Control) -> Result<Self> {
        let mut columns = vec![Vec::new(); data.matrix.column_count()];
        for row in 0..data.row_count() {
            control.check_cancelled()?;
            let non_zeros = data.matrix.row(row).iter_values().filter(|&(_, value)| value != 0.0);
            non_zeros
                .for_each(|(column, value)| columns[column].push(Entry { value, row: row as u32 }));
        }
        let mut tasks = vec![Vec::new()];
        let mut entry_count = 0;
        for (column, entries) in (0..).zip(columns) {
            if entry_count >= ENTRIES_PER_TASK {
                tasks.push(Vec::new());
                entry_count = 0;
            }
            entry_count += entries.len();
            let last = tasks.len() - 1;
            tasks[last].push((column, entries));
        }
        let tasks = parallel::try_map(tasks, |task| {
            control.check_cancelled()?;
            let halves = task.into_iter().flat_map(|(column, entries)| {
                HalfColumn::split_by_sign(column, entries, data.row_count())
            });
            Ok(halves.filter(|half| !half.entries.is_empty()).collect())
        })?;
        Ok(Self { data, tasks })
    }
}

impl HalfColumn {
    fn split_by_sign(column: u32, mut entries: Vec<Entry>, row_count: usize) -> [Self; 2] {
        entries.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let zero = (entries.len() < row_count).then_some(0.0);
        let mut positive = entries.split_off(entries.partition_point(|entry| entry.value < 0.0));
        let next_value = zero.or(positive.first().map(|entry| entry.value));
        positive.reverse();
        [Self { column, entries, next_value }, Self { column, entries: positive, next_value: zero }]
    }

    /// Moves the rows one by one from the inner side of the threshold to the outer.
    fn find_best_split(
        &self,
        labels: &[u32],
        weights: &[f64],
        totals: &[f64],
        outer_totals: &mut [f64],
    ) -> Split {
        outer_totals.fill(0.0);
        let total: f64 = totals.iter().sum();
        let all_squares: f64 = totals.iter().map(|total| total * total).sum();
        let (mut outer_weight, mut outer_squares, mut inner_squares) = (0.0, 0.0, all_squares);
        let (mut best_purity, mut adjacent_values) = (0.0, [0.0_f32; 2]);
        for (index, &Entry { value, row }) in self.entries.iter().enumerate() {
            let (class, weight) = (labels[row as usize] as usize, weights[row as usize]);
            outer_squares += weight * (2.0 * outer_totals[class] + weight);
            inner_squares -= weight * (2.0 * (totals[class] - outer_totals[class]) - weight);
            outer_totals[class] += weight;
            outer_weight += weight;
            let next = self.entries.get(index + 1).map(|entry| entry.value).or(self.next_value);
            if let Some(next) = next.filter(|&next| next != value) {
                // With a tiny inner weight, rounding could exceed the maximum purity.
                let inner_weight = total - outer_weight;
                let purity =
                    outer_squares / outer_weight + (inner_squares / inner_weight).min(inner_weight);
                if purity > best_purity {
                    (best_purity, adjacent_values) = (purity, [value, next]);
                }
            }
        }
        let (low, high) = (
            adjacent_values[0].min(adjacent_values[1]),
            adjacent_values[0].max(adjacent_values[1]),
        );
        let middle = low / 2.0 + high / 2.0;
        let threshold = if middle < high { middle } else { low };
        Split { purity: best_purity, column: Some(self.column), threshold }
    }
}

impl WeakLearner for StumpLearner<'_> {
    type Estimator = Stump;
    const MAX_ATTEMPTS: u64 = 1;

    fn fit_estimator(
        &self,
        weights: &[f64],
        _: u64,
        control: &Control,
    ) -> Result<(Stump, Vec<u32>)> {
        let TrainingSet { matrix, labels, class_count, .. } = self.data;
        let mut totals = vec![0.0; *class_count];
        labels.iter().zip(weights).for_each(|(&label, weight)| totals[label as usize] += weight);
        let splits = parallel::try_map(&self.tasks, |halves| {
            let mut outer_totals = vec![0.0; *class_count];
            let splits = halves
                .iter()
                .map(|half| half.find_best_split(labels, weights, &totals, &mut outer_totals));
            control.check_cancelled().map(|()| splits.fold(Split::NONE, Split::select_better))
        })?;
        let Split { column, threshold, .. } =
            splits.into_iter().fold(Split::NONE, Split::select_better);
        let mut stump = Stump { column, threshold, leaf_classes: [0; 2] };
        let leaf_indices: Vec<usize> =
            (0..labels.len()).map(|row| stump.find_leaf(matrix.row(row))).collect();
        let mut leaf_totals = [vec![0.0; *class_count], vec![0.0; *class_count]];
        for ((&leaf, &label), weight) in leaf_indices.iter().zip(labels).zip(weights) {
            leaf_totals[leaf][label as usize] += weight;
        }
        stump.leaf_classes = leaf_totals.map(|totals| argmax(&totals) as u32);
        Ok((stump, leaf_indices.into_iter().map(|leaf| stump.leaf_classes[leaf]).collect()))
    }
}
