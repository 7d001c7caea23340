//! One duplicate rule for every kind of fold, and the inner folds.

use std::collections::BTreeSet;

use comite::evaluation::{HoldoutRemedies, check_holdout, create_sample_split};
use comite::split::{Folds, Holdout, Split};
use comite::{Control, Labels, Training};
use ndarray::Array2;
use serde_json::json;

use crate::samples::{CommitteeAccess, Sample, create_learner};

const DISTINCT_COUNT: usize = 100;

/// Rows with random labels, in which row `i` is a copy of row `i % DISTINCT_COUNT`.
fn generate_copies(copy_count: usize, seed: u64) -> Sample {
    let rows: Vec<usize> =
        (0..copy_count * DISTINCT_COUNT).map(|row| row % DISTINCT_COUNT).collect();
    Sample::generate(DISTINCT_COUNT, 4, seed, |_, uniform| i64::from(uniform < 0.5))
        .select_rows(&rows)
}

fn list_holdouts(row_count: usize) -> [Holdout; 4] {
    let create_split = |fold: usize| {
        let (test, train) = (0..row_count).partition(|row| row % 3 == fold);
        Split { train, test }
    };
    [
        Holdout::Random,
        Holdout::Groups((0..row_count as u32).map(|row| row / 7).collect()),
        Holdout::Time((0..row_count).map(|row| (row / 5) as f64).collect()),
        Holdout::Splits((0..3).map(create_split).collect()),
    ]
}

fn create_folds(data: &Sample, holdout: &Holdout, seed: u64) -> Folds {
    Folds::new(data.x.view().into(), &data.y.codes, holdout, 5, seed)
}

fn assert_no_shared_duplicates(Split { train, test }: &Split) {
    let trained: BTreeSet<usize> = train.iter().map(|row| row % DISTINCT_COUNT).collect();
    assert!(!train.is_empty() && !test.is_empty());
    assert!(test.iter().all(|row| !trained.contains(&(row % DISTINCT_COUNT))));
}

#[test]
fn test_no_fold_trains_on_a_duplicate_of_its_test_rows() {
    for (seed, copy_count) in (0..).zip([1, 2, 3, 8, 20]) {
        let data = generate_copies(copy_count, seed);
        for holdout in list_holdouts(data.x.nrows()) {
            let folds = create_folds(&data, &holdout, seed);
            assert!(folds.len() >= 3);
            (0..folds.len()).for_each(|fold| assert_no_shared_duplicates(&folds.get_split(fold)));
            let training = Training { holdout, ..data.as_training() };
            assert_no_shared_duplicates(&create_sample_split(&training, 60, seed).unwrap());
            let get_inner_fold = |row| folds.get_inner_fold(row);
            assert!(
                (0..data.x.nrows())
                    .all(|row| get_inner_fold(row) == get_inner_fold(row % DISTINCT_COUNT))
            );
        }
    }
}

#[test]
fn test_inner_folds_of_custom_splits_keep_groups_together() {
    let data = generate_copies(1, 0);
    let [_, Holdout::Groups(groups), _, Holdout::Splits(splits)] = list_holdouts(data.x.nrows())
    else {
        panic!("list_holdouts changed its order");
    };
    let folds = create_folds(&data, &Holdout::GroupedSplits(splits, groups), 0);
    assert!(
        (0..data.x.nrows())
            .all(|row| folds.get_inner_fold(row) == folds.get_inner_fold(row / 7 * 7))
    );
}

#[test]
fn test_frequent_levels_of_one_column_are_natural_repeats() {
    let x = Array2::from_shape_fn((2000, 1), |(row, _)| (row % DISTINCT_COUNT) as f64);
    let labels: Vec<i64> = (0..2000).map(|row| row % 2).collect();
    let folds = create_folds(&Sample { x, y: Labels::from_integers(&labels) }, &Holdout::Random, 0);
    let test_folds: BTreeSet<_> =
        (0..2000).step_by(DISTINCT_COUNT).map(|row| folds.get_test_fold(row)).collect();
    assert!(test_folds.len() > 1);
}

#[test]
fn test_inner_folds_obey_groups_and_cover_each_training_set() {
    let data = Sample::generate_rings(1400, 2, 0.1, 0);
    let [_, groups, ..] = list_holdouts(1400);
    let folds = create_folds(&data, &groups, 0);
    assert!((0..1400).all(|row| folds.get_inner_fold(row) == folds.get_inner_fold(row / 7 * 7)));

    for holdout in list_holdouts(1400) {
        let folds = create_folds(&data, &holdout, 0);
        for fold in 0..folds.len() {
            let rows: Vec<u32> =
                folds.get_split(fold).train.iter().map(|&row| row as u32).collect();
            let subset = folds.select_rows(&rows);
            let inner_folds: Vec<usize> =
                (0..rows.len()).map(|row| subset.get_inner_fold(row)).collect();
            assert!(
                rows.iter()
                    .zip(&inner_folds)
                    .all(|(&row, &inner)| folds.get_inner_fold(row as usize) == inner)
            );
            assert_eq!(BTreeSet::from_iter(inner_folds), (0..Folds::INNER_FOLD_COUNT).collect());
        }
    }
    let none = Folds::none(10);
    assert_eq!(BTreeSet::from_iter((0..10).map(|row| none.get_inner_fold(row))), (0..10).collect());
}

#[test]
fn test_repeating_id_is_reported_but_duplicates_and_measurements_are_not() {
    let count_warnings = |mut data: Sample, get_value: fn(usize, f64) -> f64| {
        for (row, value) in data.x.column_mut(0).indexed_iter_mut() {
            *value = get_value(row, *value);
        }
        let remedies = HoldoutRemedies { groups: "set groups", time: "set times" };
        let (learner, control) = (create_learner(json!({})), Control::default());
        check_holdout(&learner, &data.as_training(), None, remedies, &control).unwrap().len()
    };
    let get_id = |row, _| (row % DISTINCT_COUNT) as f64;
    let mut visits = generate_copies(4, 0);
    visits.x += &(Sample::generate(400, 4, 1, |_, _| 0).x * 0.01);
    assert_eq!(count_warnings(visits, get_id), 1);
    assert_eq!(count_warnings(generate_copies(4, 0), get_id), 0);
    let ages = Sample::generate(400, 4, 0, |x, _| i64::from(x[0] > 0.0));
    assert_eq!(count_warnings(ages, |_, value| (30.0 * value).floor()), 0);
}

#[test]
fn test_partitions_grow_to_hold_a_rare_class() {
    let count_partitions = |rate: f64| {
        let data = Sample::generate(4000, 2, 0, |_, uniform| i64::from(uniform < rate));
        let params =
            json!({"cell_size": 500, "kernel": "rbf", "gamma": 1, "softness": 1, "margin": 1});
        data.fit(params).get_committee().partitions.len()
    };
    assert_eq!([0.1, 0.002].map(count_partitions), [8, 1]);
}
