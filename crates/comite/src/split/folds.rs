//! Cross-validation folds: stratified, grouped, by time, or user-defined.

use std::collections::HashMap;

use super::duplicates::find_duplicate_groups;
use super::groups::{
    assign_test_folds, count_classes, iter_groups, list_shuffled_groups, merge_groups,
};
use super::inner_folds::{assign_by_group, assign_by_hash, assign_by_time};
use crate::data::gather_values;
use crate::multiclass::group_rows_by_class;
use crate::{Error, Features, Result, random};

/// The validation size that suffices for calibration and model selection; more only costs time.
struct ValidationSize {
    /// Gives the error rate a standard error below 0.01.
    row_count: usize,
    /// With two imbalanced classes, the minority class determines the variance.
    minority_row_count: usize,
}

const VALIDATION_SIZE: ValidationSize =
    ValidationSize { row_count: 4000, minority_row_count: 1200 };

const CROSS_FITTING_PART_COUNT: u8 = 5;

/// The splitting strategy, which should reflect how test rows relate to the training rows. Under
/// each, no fold trains on a duplicate of a row that it tests.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub enum Holdout {
    /// Stratified random folds, for i.i.d. rows.
    #[default]
    Random,
    /// Grouped folds, from a group id for each row.
    Groups(Vec<u32>),
    /// Expanding-window folds, from a time for each row.
    Time(Vec<f64>),
    /// User-defined splits. A row is scored by the first split that tests it.
    Splits(Vec<Split>),
    /// User-defined splits, and a group id for each row, which the inner folds keep together.
    GroupedSplits(Vec<Split>, Vec<u32>),
}

/// One train/test split.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Split {
    /// The indices of the training rows.
    pub train: Vec<usize>,
    /// The indices of the test rows.
    pub test: Vec<usize>,
}

/// Fold membership stored per row, so that it can be subset along with the rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Folds {
    /// For each fold, whether it trains on each row.
    train_masks: Vec<Vec<bool>>,
    /// For each row, the fold that tests it.
    test_folds: Vec<Option<u32>>,
    inner_folds: Vec<u8>,
}

impl Holdout {
    /// The strategy restricted to `row_indices`, which must be distinct.
    pub fn select_rows(&self, row_indices: &[usize]) -> Self {
        let select_groups = |groups: &[u32]| row_indices.iter().map(|&row| groups[row]).collect();
        let select_splits = |splits: &[Split]| {
            let new_indices: HashMap<usize, usize> = row_indices.iter().copied().zip(0..).collect();
            let remap = |row_indices: &[usize]| {
                row_indices.iter().filter_map(|row| new_indices.get(row).copied()).collect()
            };
            let select =
                |split: &Split| Split { train: remap(&split.train), test: remap(&split.test) };
            splits.iter().map(select).collect()
        };
        match self {
            Self::Random => Self::Random,
            Self::Groups(groups) => Self::Groups(select_groups(groups)),
            Self::Time(times) => Self::Time(row_indices.iter().map(|&row| times[row]).collect()),
            Self::Splits(splits) => Self::Splits(select_splits(splits)),
            Self::GroupedSplits(splits, groups) => {
                Self::GroupedSplits(select_splits(splits), select_groups(groups))
            }
        }
    }

    pub(crate) fn validate(&self, row_count: usize) -> Result<()> {
        let message = match self {
            Self::Groups(groups) | Self::GroupedSplits(_, groups) if groups.len() != row_count => {
                format!(
                    "expected one group for each row: got {} for {row_count} rows",
                    groups.len()
                )
            }
            Self::Time(times) if times.len() != row_count => {
                format!("expected one time for each row: got {} for {row_count} rows", times.len())
            }
            Self::Time(times) if let Some(row) = times.iter().position(|time| time.is_nan()) => {
                format!("the time of row {} is missing", row + 1)
            }
            Self::Splits(splits) | Self::GroupedSplits(splits, _)
                if let Some(row) = splits
                    .iter()
                    .flat_map(|split| split.train.iter().chain(&split.test))
                    .find(|&&row| row >= row_count) =>
            {
                format!("split index {row} is out of range for {row_count} rows")
            }
            _ => return Ok(()),
        };
        Err(Error::data(message))
    }
}

impl Folds {
    /// The number of inner folds; see [`get_inner_fold`](Self::get_inner_fold).
    pub const INNER_FOLD_COUNT: usize = 10;

    /// Creates up to `fold_count` folds; fewer, or none, with too few rows, groups or times.
    /// They are stratified where `holdout` allows, and a class's only row is never held out.
    pub fn new(
        features: Features<'_>,
        labels: &[u32],
        holdout: &Holdout,
        fold_count: usize,
        seed: u64,
    ) -> Self {
        Self::from_duplicates(
            &find_duplicate_groups(features, labels),
            labels,
            holdout,
            fold_count,
            seed,
        )
    }

    /// [`new`](Self::new), from each row's duplicate group, whose id is its first row.
    pub(crate) fn from_duplicates(
        duplicates: &[u32],
        labels: &[u32],
        holdout: &Holdout,
        fold_count: usize,
        seed: u64,
    ) -> Self {
        let list_groups = |ids: &[u32]| list_shuffled_groups(ids, seed);
        let from_groups = |ids: &[u32]| {
            let rows = list_groups(ids);
            let test_folds = assign_test_folds(labels, iter_groups(&rows, ids), fold_count);
            (Self::from_test_folds(test_folds), rows)
        };
        let assign_groups = |ids: &[u32], folds: &Self| {
            assign_by_group(labels, iter_groups(&list_groups(ids), ids), &folds.test_folds)
        };
        let (mut folds, inner_folds);
        match holdout {
            Holdout::Random => {
                let rows;
                (folds, rows) = from_groups(duplicates);
                inner_folds =
                    assign_by_group(labels, iter_groups(&rows, duplicates), &folds.test_folds);
            }
            Holdout::Groups(groups) => {
                (folds, _) = from_groups(groups);
                inner_folds = assign_groups(&merge_groups(groups, duplicates), &folds);
            }
            Holdout::Time(times) => {
                folds = Self::from_times(times, fold_count);
                inner_folds = assign_by_time(times, duplicates);
            }
            Holdout::Splits(splits) => {
                folds = Self::from_splits(splits, labels.len());
                // Splits that always test later rows mean that the row order is the time order.
                let is_forward = |split: &Split| split.train.iter().max() < split.test.iter().min();
                inner_folds = if splits.len() > 1 && splits.iter().all(is_forward) {
                    assign_by_time(
                        &Vec::from_iter((0..labels.len()).map(|row| row as f64)),
                        duplicates,
                    )
                } else {
                    assign_groups(duplicates, &folds)
                };
            }
            Holdout::GroupedSplits(splits, groups) => {
                folds = Self::from_splits(splits, labels.len());
                inner_folds = assign_groups(&merge_groups(groups, duplicates), &folds);
            }
        }
        folds.inner_folds = inner_folds;
        folds.separate_duplicates(duplicates, seed);
        folds.remove_empty_folds();
        folds
    }

    /// Creates zero folds: no row is held out. Inner folds treat the rows as independent.
    pub fn none(row_count: usize) -> Self {
        Self {
            train_masks: Vec::new(),
            test_folds: vec![None; row_count],
            inner_folds: assign_by_hash(row_count),
        }
    }

    /// Each fold trains on all rows that it does not test.
    fn from_test_folds(test_folds: Vec<Option<u32>>) -> Self {
        let fold_count = test_folds.iter().flatten().max().map_or(0, |&last| last + 1);
        let train_masks = (0..fold_count)
            .map(|fold| test_folds.iter().map(|&test_fold| test_fold != Some(fold)).collect());
        Self { train_masks: train_masks.collect(), test_folds, inner_folds: Vec::new() }
    }

    /// Lets one of the folds that test a set of duplicates keep it, and removes the set from that
    /// fold's training rows. The set is not tested if the fold would lose half of those.
    fn separate_duplicates(&mut self, duplicates: &[u32], seed: u64) {
        let mut rows: Vec<u32> = (0..)
            .zip(duplicates)
            .filter(|&(row, &first)| row != first)
            .flat_map(|(row, &first)| [first, row])
            .collect();
        rows.sort_unstable_by_key(|&row| {
            (random::derive_seed(seed, duplicates[row as usize].into()), row)
        });
        rows.dedup();
        let count_true = |mask: &Vec<bool>| mask.iter().filter(|&&is_train| is_train).count();
        let mut budgets: Vec<usize> =
            self.train_masks.iter().map(|mask| count_true(mask) / 2).collect();
        for (index, set) in (0..).zip(iter_groups(&rows, duplicates)) {
            let iter_rows = || set.iter().map(|&row| row as usize);
            let candidates: Vec<u32> = iter_rows().filter_map(|row| self.test_folds[row]).collect();
            let Some(offset) =
                (random::derive_seed(seed, index) as usize).checked_rem(candidates.len())
            else {
                continue;
            };
            let fold = candidates[offset];
            let (mask, budget) =
                (&mut self.train_masks[fold as usize], &mut budgets[fold as usize]);
            let remaining = budget.checked_sub(iter_rows().filter(|&row| mask[row]).count());
            if let Some(remaining) = remaining {
                *budget = remaining;
                iter_rows().for_each(|row| mask[row] = false);
            }
            for row in iter_rows() {
                self.test_folds[row].take_if(|other| *other != fold || remaining.is_none());
            }
        }
    }

    /// Divides the later half into test periods, latest first. A fold trains on all earlier rows.
    fn from_times(times: &[f64], fold_count: usize) -> Self {
        let mut sorted = times.to_vec();
        sorted.sort_by(f64::total_cmp);
        let compute_start_time = |fold: usize| {
            sorted[(sorted.len() * (2 * fold_count - 1 - fold) / (2 * fold_count))
                .min(sorted.len() - 1)]
        };
        // The earliest rows cannot be tested, since no training rows precede them.
        let second_time =
            sorted.iter().copied().find(|&time| time > sorted[0]).unwrap_or(f64::INFINITY);
        let starts: Vec<f64> =
            (0..fold_count).map(|fold| compute_start_time(fold).max(second_time)).collect();
        let train_masks =
            starts.iter().map(|&start| times.iter().map(|&time| time < start).collect()).collect();
        let find_test_fold =
            |time: &f64| starts.iter().position(|start| time >= start).map(|fold| fold as u32);
        let test_folds = times.iter().map(find_test_fold).collect();
        Self { train_masks, test_folds, inner_folds: Vec::new() }
    }

    fn from_splits(splits: &[Split], row_count: usize) -> Self {
        let mut folds = Self::none(row_count);
        for (fold, split) in (0..).zip(splits) {
            let mut mask = vec![false; row_count];
            split.train.iter().for_each(|&row| mask[row] = true);
            for &row in split.test.iter().filter(|&&row| !mask[row] && !split.train.is_empty()) {
                folds.test_folds[row].get_or_insert(fold);
            }
            folds.train_masks.push(mask);
        }
        folds
    }

    /// Removes the folds that test no row.
    fn remove_empty_folds(&mut self) {
        let mut has_test_rows = vec![false; self.len()];
        self.test_folds.iter().flatten().for_each(|&fold| has_test_rows[fold as usize] = true);
        let new_indices: Vec<u32> = has_test_rows
            .iter()
            .scan(0, |next, &has_test_rows| {
                Some(std::mem::replace(next, *next + u32::from(has_test_rows)))
            })
            .collect();
        self.test_folds.iter_mut().flatten().for_each(|fold| *fold = new_indices[*fold as usize]);
        let mut has_test_rows = has_test_rows.into_iter();
        self.train_masks.retain(|_| has_test_rows.next() == Some(true));
    }

    /// The number of folds.
    pub fn len(&self) -> usize {
        self.train_masks.len()
    }

    /// Whether there are no folds.
    pub fn is_empty(&self) -> bool {
        self.train_masks.is_empty()
    }

    /// Whether `fold` trains on `row`.
    pub fn is_training_row(&self, fold: usize, row: usize) -> bool {
        self.train_masks[fold][row]
    }

    /// The fold that tests `row`, if any.
    pub fn get_test_fold(&self, row: usize) -> Option<usize> {
        self.test_folds[row].map(|fold| fold as usize)
    }

    /// The inner fold of `row`, below [`INNER_FOLD_COUNT`](Self::INNER_FOLD_COUNT), for cross-fitting
    /// and early stopping within any set of training rows. Rows of one group, and duplicates, share it.
    pub fn get_inner_fold(&self, row: usize) -> usize {
        self.inner_folds[row].into()
    }

    /// Each row's part, for cross-fitting a link, a blend or a threshold on held-out scores.
    pub(crate) fn list_cross_fitting_parts(&self) -> Vec<u8> {
        self.inner_folds.iter().map(|fold| fold % CROSS_FITTING_PART_COUNT).collect()
    }

    /// The training and test rows of `fold`.
    pub fn get_split(&self, fold: usize) -> Split {
        let row_indices = || 0..self.test_folds.len();
        Split {
            train: row_indices().filter(|&row| self.is_training_row(fold, row)).collect(),
            test: row_indices().filter(|&row| self.get_test_fold(row) == Some(fold)).collect(),
        }
    }

    /// The folds restricted to `row_indices`.
    pub fn select_rows(&self, row_indices: &[u32]) -> Self {
        let train_masks =
            self.train_masks.iter().map(|mask| gather_values(mask, row_indices)).collect();
        let mut folds = Self {
            train_masks,
            test_folds: gather_values(&self.test_folds, row_indices),
            inner_folds: gather_values(&self.inner_folds, row_indices),
        };
        folds.remove_empty_folds();
        folds
    }

    /// Folds that each test the rows of some inner folds, and train on all others.
    pub(crate) fn merge_inner_folds(&self, fold_count: usize) -> Self {
        let test_folds = self.inner_folds.iter().map(|&fold| u32::from(fold) % fold_count as u32);
        let mut folds = Self::from_test_folds(test_folds.map(Some).collect());
        folds.inner_folds.clone_from(&self.inner_folds);
        folds.remove_empty_folds();
        if folds.len() < 2 { folds.retain_test_rows(|_| false) } else { folds }
    }

    /// Tests only the rows that satisfy `predicate`. The training rows are unchanged.
    pub fn retain_test_rows(mut self, predicate: impl Fn(usize) -> bool) -> Self {
        self.test_folds
            .iter_mut()
            .enumerate()
            .for_each(|(row, test_fold)| *test_fold = test_fold.filter(|_| predicate(row)));
        self.remove_empty_folds();
        self
    }

    /// Tests a row only if its fold trains on its class and on another. Otherwise its score is
    /// not representative of a model trained on every class.
    pub(crate) fn retain_known_classes(self, labels: &[u32]) -> Self {
        let class_count = count_classes(labels);
        let find_known_classes = |mask: &Vec<bool>| {
            let mut known = vec![false; class_count];
            labels
                .iter()
                .zip(mask)
                .for_each(|(&label, &is_train)| known[label as usize] |= is_train);
            if known.iter().filter(|&&known| known).count() < 2 {
                known.fill(false);
            }
            known
        };
        let known: Vec<_> = self.train_masks.iter().map(find_known_classes).collect();
        let test_folds = self.test_folds.clone();
        self.retain_test_rows(|row| {
            test_folds[row].is_some_and(|fold| known[fold as usize][labels[row] as usize])
        })
    }

    /// Keeps the fewest leading folds that hold out enough rows for validation.
    pub fn limit_to_validation_size(self, labels: &[u32], class_count: usize) -> Self {
        let second_count = labels.iter().filter(|&&label| label == 1).count();
        let minority_count = second_count.min(labels.len() - second_count);
        let size_for_minority =
            (VALIDATION_SIZE.minority_row_count * labels.len()).checked_div(minority_count);
        let size_for_minority = size_for_minority.filter(|_| class_count == 2).unwrap_or(0);
        self.truncate_to_test_size(size_for_minority.max(VALIDATION_SIZE.row_count))
    }

    /// Keeps the fewest leading folds that test at least `min_test_size` rows.
    pub fn truncate_to_test_size(mut self, min_test_size: usize) -> Self {
        let mut test_sizes = vec![0; self.len()];
        self.test_folds.iter().flatten().for_each(|&fold| test_sizes[fold as usize] += 1);
        let cumulative_sizes =
            test_sizes.iter().scan(0, |sum, size| Some(std::mem::replace(sum, *sum + size)));
        let fold_count = cumulative_sizes.take_while(|&sum| sum < min_test_size).count();
        self.train_masks.truncate(fold_count);
        self.test_folds.iter_mut().for_each(|test_fold| {
            *test_fold = test_fold.filter(|&fold| (fold as usize) < fold_count)
        });
        self
    }
}

/// A random permutation of the row indices whose every prefix is a stratified sample. The first
/// `min_per_class` rows of each class precede all others.
pub fn compute_stratified_order(labels: &[u32], min_per_class: usize, seed: u64) -> Vec<u32> {
    let mut keyed = Vec::with_capacity(labels.len());
    for (class, row_indices) in (0..).zip(group_rows_by_class(labels, count_classes(labels))) {
        let class_size = row_indices.len() as f32;
        let compute_key = |rank: usize| {
            if rank < min_per_class {
                rank as f32 - min_per_class as f32
            } else {
                (rank as f32 + 0.5) / class_size
            }
        };
        let row_indices = random::shuffle_items(row_indices, random::derive_seed(seed, class));
        keyed.extend(
            row_indices.into_iter().enumerate().map(|(rank, row)| (compute_key(rank), row)),
        );
    }
    keyed.sort_by(|(a, _), (b, _)| a.total_cmp(b));
    keyed.into_iter().map(|(_, row)| row).collect()
}
