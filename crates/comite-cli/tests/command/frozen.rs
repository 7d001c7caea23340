//! Models that releases saved must load and score as they did. See `../frozen/README.md`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use comite_io::model_file;
use serde_json::Value;

use crate::support::*;

/// Instruction sets differ in the last bits.
const TOLERANCE: f64 = 1e-4;

/// Only format 2 holds these, and it is not frozen until it is released.
const UNRELEASED_LEARNERS: [&str; 1] = ["boosted-trees"];

fn find_models(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| find_models(entry.unwrap().path())).collect()
    } else {
        Vec::from_iter(path.extension().is_some_and(|name| name == "comite").then_some(path))
    }
}

fn list_frozen_models() -> Vec<PathBuf> {
    find_models(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen"))
}

fn read_summary(model_path: &Path) -> Value {
    serde_json::from_slice(&fs::read(model_path.with_extension("json")).unwrap()).unwrap()
}

/// Later versions may add keys.
fn is_superset(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => expected.iter().all(|(key, value)| {
            actual.get(key).is_some_and(|actual_value| is_superset(actual_value, value))
        }),
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len()
                && actual.iter().zip(expected).all(|(left, right)| is_superset(left, right))
        }
        _ => actual == expected,
    }
}

#[test]
fn test_every_released_learner_has_a_frozen_model() {
    let read_learner = |path: &PathBuf| read_summary(path)["learner"].as_str().unwrap().to_owned();
    let frozen: BTreeSet<String> = list_frozen_models().iter().map(read_learner).collect();
    let released = list_learners().into_iter().filter(|name| !UNRELEASED_LEARNERS.contains(name));
    assert_eq!(frozen, released.map(String::from).collect());
}

#[test]
fn test_frozen_models_give_their_released_summaries_and_scores() {
    for path in list_frozen_models() {
        let is_sparse = model_file::load(&path).unwrap().schema.unwrap().sparse.is_some();
        let data_path = path.with_file_name(if is_sparse { "rows.svm" } else { "rows.csv" });
        let dir = TestDir::with_data(fs::read(data_path).unwrap());
        dir.write_file("m", fs::read(&path).unwrap());
        let summary = dir.run_json("inspect m");
        assert!(is_superset(&summary, &read_summary(&path)), "{path:?}: {summary}");

        let actual = parse_csv(&dir.run_ok("predict m data.csv --proba").stdout);
        let expected = parse_csv(&fs::read_to_string(path.with_extension("scores")).unwrap());
        assert_eq!(actual[0], expected[0], "{path:?}");
        assert_eq!(get_column(&actual, 0), get_column(&expected, 0), "{path:?}");
        for (actual_row, expected_row) in actual.iter().zip(&expected).skip(1) {
            for (actual, expected) in actual_row.iter().zip(expected_row).skip(1) {
                let difference = actual.parse::<f64>().unwrap() - expected.parse::<f64>().unwrap();
                assert!(difference.abs() < TOLERANCE, "{path:?}: {actual}, expected {expected}");
            }
        }
    }
}

#[test]
fn test_format_1_committees_migrate_to_plain_blends() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen/1/committee.comite");
    let blend = model_file::load(path).unwrap().as_blend().unwrap().clone();
    assert_eq!(blend, blend.as_plain_committee().unwrap().clone().into());
}

#[test]
fn test_frozen_models_round_trip_through_the_current_format() {
    for path in list_frozen_models() {
        let model = model_file::load(&path).unwrap();
        let reloaded = model_file::from_bytes(&model_file::to_bytes(&model)).unwrap();
        assert_eq!(reloaded, model, "{path:?}");
    }
}
