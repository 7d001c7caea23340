use std::assert_matches;
use std::collections::BTreeSet;
use std::panic::catch_unwind;
use std::path::Path;

use comite::{Learner, Model, Training};
use comite_io::model_file::{
    self, HEADER_SIZE, ModelFileError, VERSION, encode_header, from_bytes, to_bytes,
};
use comite_io::{Error, TrainingSet};
use rmpv::Value;

use crate::support::*;

fn create_table_text() -> String {
    generate_lines("x,y,town,class", 18, |row| {
        let x = if row == 5 { String::new() } else { (row % 3 * 4 + row % 2).to_string() };
        format!("{x},{},{},{}", row * 7 % 5, ["Faro", "Beja"][row % 2], ["a", "b", "c"][row % 3])
    })
}

fn create_sparse_text() -> String {
    generate_lines("", 18, |row| format!("{} {}:1 {}:0.5", row % 2, 1 + row % 2, 3 + row * 37))
}

fn create_learner(name: &str, param: &str, value: impl Into<serde_json::Value>) -> Learner {
    let mut learner = Learner::from_name(name).unwrap();
    learner.set_param(param, value.into()).unwrap();
    learner
}

fn fit_model(learner: &Learner, dataset: &TrainingSet) -> Model {
    let model = learner.fit(&Training::new(dataset.features.view(), &dataset.labels)).unwrap();
    Model { schema: Some(dataset.schema.clone()), ..model }
}

/// Every kind of predictor, on a table and on sparse rows, each with its training file.
fn fit_all_models() -> Vec<(Model, String)> {
    let mut learners = Learner::list_defaults();
    for kernel in ["rbf", "laplace", "poly", "linear"] {
        learners.push(create_learner("committee", "kernel", kernel));
    }
    learners.extend([
        create_learner("committee", "boosting", true),
        create_learner("committee", "components", "linear_committee"),
        create_learner("svm", "kernel", "linear"),
        create_learner("perceptron", "variant", "averaged"),
        create_learner("adaboost", "base", "perceptron"),
        create_learner("adaboost", "base", "kernel-perceptron"),
    ]);
    let fit_learners = |text: String| {
        learners.iter().map(move |learner| (fit_model(learner, &read_table(&text)), text.clone()))
    };
    fit_learners(create_table_text()).chain(fit_learners(create_sparse_text())).collect()
}

fn decode_tree(file: &[u8]) -> Value {
    rmpv::decode::read_value(&mut &file[HEADER_SIZE..]).unwrap()
}

fn encode_tree(version: u32, tree: &Value) -> Vec<u8> {
    let mut body = Vec::new();
    rmpv::encode::write_value(&mut body, tree).unwrap();
    [encode_header(version, &body), body].concat()
}

/// The entries of the map that `path` leads to.
fn find_entries<'a>(tree: &'a mut Value, path: &[&str]) -> &'a mut Vec<(Value, Value)> {
    let Value::Map(entries) = tree else { panic!("expected a map; got {tree}") };
    let [name, rest @ ..] = path else { return entries };
    let (_, child) = entries.iter_mut().find(|(key, _)| key.as_str() == Some(name)).unwrap();
    find_entries(child, rest)
}

fn get_load_error(bytes: &[u8]) -> ModelFileError {
    match from_bytes(bytes) {
        Err(Error::Model { cause, .. }) => cause,
        other => panic!("expected a model file error; got {other:?}"),
    }
}

#[test]
fn test_saved_model_loads_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.comite");
    for (model, _) in fit_all_models() {
        model_file::save(&model, &path).unwrap();
        assert_eq!(model_file::load(&path).unwrap(), model);
        assert!(model_file::is_model(&path));
    }
    std::fs::write(&path, create_table_text()).unwrap();
    assert!(!model_file::is_model(&path));
    assert_contains(model_file::load(&path).unwrap_err(), &["model.comite", "not a Comite model"]);
}

#[test]
fn test_every_truncation_and_corrupt_byte_is_reported() {
    let bytes = to_bytes(&fit_model(&Learner::default(), &read_table(create_table_text())));
    for offset in 0..bytes.len() {
        assert_matches!(get_load_error(&bytes[..offset]), ModelFileError::Truncated { .. });
        let mut corrupt = bytes.clone();
        corrupt[offset] ^= 0x10;
        assert_eq!(get_load_error(&corrupt), ModelFileError::ChecksumMismatch);
    }
    assert_eq!(get_load_error(&[&bytes[..], b"\n"].concat()), ModelFileError::ChecksumMismatch);
    assert_eq!(
        get_load_error(&encode_tree(VERSION + 1, &decode_tree(&bytes))),
        ModelFileError::UnsupportedVersion { version: VERSION + 1, max_version: VERSION }
    );
    assert_matches!(
        get_load_error(&encode_tree(0, &decode_tree(&bytes))),
        ModelFileError::Invalid(_)
    );
}

#[test]
fn test_unknown_parameters_are_ignored_and_absent_ones_take_defaults() {
    let dataset = read_table(create_table_text());
    for default in Learner::list_defaults() {
        let learner = create_learner(default.name(), "random_state", 7);
        let mut tree = decode_tree(&to_bytes(&fit_model(&learner, &dataset)));
        *find_entries(&mut tree, &["summary", "learner", "params"]) =
            vec![("future_parameter".into(), 1.into()), ("random_state".into(), 7.into())];
        assert_eq!(from_bytes(&encode_tree(VERSION, &tree)).unwrap().summary.learner, learner);
    }
}

#[test]
fn test_unknown_fields_and_tasks_are_rejected() {
    let mut tree =
        decode_tree(&to_bytes(&fit_model(&Learner::default(), &read_table(create_table_text()))));
    for path in [&[][..], &["schema"], &["task", "classification"], &["predictor", "committee"]] {
        let mut tree = tree.clone();
        find_entries(&mut tree, path).push(("future_field".into(), Value::Nil));
        let error = get_load_error(&encode_tree(VERSION, &tree));
        assert_contains(error, &["unknown field", "future_field"]);
    }
    find_entries(&mut tree, &["task"])[0].0 = "regression".into();
    assert_contains(
        get_load_error(&encode_tree(VERSION, &tree)),
        &["regression", "classification"],
    );
}

/// Every mutation of one value in `tree`, with its path. Only an array's ends are descended into.
fn list_mutants(tree: &Value) -> Vec<(String, Value)> {
    let describe_mutant = |value: Value| (format!(" = {:.40}", value.to_string()), value);
    let mut mutants: Vec<_> = list_replacements(tree).into_iter().map(describe_mutant).collect();
    match tree {
        Value::Array(items) => {
            for index in (0..items.len()).filter(|&index| index == 0 || index + 1 == items.len()) {
                mutants.extend(list_mutants(&items[index]).into_iter().map(|(path, item)| {
                    let mut items = items.clone();
                    items[index] = item;
                    (format!("[{index}]{path}"), items.into())
                }));
            }
        }
        Value::Map(entries) => {
            for (index, (key, value)) in entries.iter().enumerate() {
                mutants.extend(list_mutants(value).into_iter().map(|(path, value)| {
                    let mut entries = entries.clone();
                    entries[index].1 = value;
                    (format!(".{}{path}", key.as_str().unwrap_or("?")), entries.into())
                }));
            }
        }
        _ => {}
    }
    mutants
}

fn list_replacements(value: &Value) -> Vec<Value> {
    fn resize_items<T: Clone>(items: &[T], step: usize) -> [Vec<T>; 3] {
        [Vec::new(), items[step.min(items.len())..].to_vec(), [items, items].concat()]
    }
    match value {
        Value::Integer(integer) => {
            let integer = integer.as_u64().unwrap_or(0);
            [0, integer.wrapping_add(1), integer.wrapping_sub(1), u32::MAX.into(), u64::MAX]
                .map(Value::from)
                .into()
        }
        Value::F32(_) | Value::F64(_) => {
            [f64::NAN, f64::INFINITY, -1e30, 0.0].map(Value::from).into()
        }
        Value::Boolean(flag) => vec![(!flag).into()],
        Value::Array(items) => resize_items(items, 1).map(Value::Array).into(),
        Value::Binary(bytes) => resize_items(bytes, 4)
            .into_iter()
            .chain([vec![255; bytes.len()]])
            .map(Value::Binary)
            .collect(),
        Value::String(_) => {
            ["", "category", "number", "ignored", "feature"].map(Value::from).into()
        }
        _ => vec![Value::Nil],
    }
}

/// The probability count, unless `model` rejects the rows in `text`.
fn predict_text(model: &Model, text: &str) -> Option<usize> {
    let batch_options = comite_io::BatchOptions {
        schema: model.schema.as_ref(),
        feature_count: model.column_count(),
        ..Default::default()
    };
    let prediction =
        model.predict(read_batches(text, batch_options).ok()?.0[0].features.view()).ok()?;
    assert!(prediction.codes.iter().all(|&code| (code as usize) < model.classes.len()));
    Some(prediction.probabilities().len())
}

/// Mutates `file` behind a valid checksum. Each mutant must be rejected, or be usable on `text`.
fn assert_mutants_do_not_panic(version: u32, file: &[u8], text: &str) {
    let (mut panic_paths, mut rejected_count, mut predicted_count) = (BTreeSet::new(), 0, 0);
    for (path, tree) in list_mutants(&decode_tree(file)) {
        let result = catch_unwind(|| {
            let model = from_bytes(&encode_tree(version, &tree)).ok()?;
            to_bytes(&model);
            Some(predict_text(&model, text))
        });
        match result {
            Ok(None) => rejected_count += 1,
            Ok(Some(prediction)) => predicted_count += usize::from(prediction.is_some()),
            Err(_) => _ = panic_paths.insert(path),
        }
    }
    assert!(panic_paths.is_empty(), "{panic_paths:#?}");
    assert!(rejected_count > 0, "no mutant was rejected");
    assert!(predicted_count > 0, "no mutant loaded and predicted");
}

#[test]
fn test_mutated_models_do_not_panic() {
    for (model, text) in fit_all_models() {
        assert_mutants_do_not_panic(VERSION, &to_bytes(&model), &text);
    }
}

#[test]
fn test_blend_round_trips_and_its_mutants_do_not_panic() {
    let text = generate_lines("x,y,town,class", 150, |row| {
        let x = if row % 11 == 0 { String::new() } else { (row * 37 % 101).to_string() };
        let class = ["a", "b"][usize::from((row * 37 % 101 > 70) != (row % 25 < 8))];
        format!("{x},{},town{},{class}", row * 7 % 13, row % 25)
    });
    let mut learner = create_learner("committee", "components", "metric_committee");
    learner.set_param("boosting", true.into()).unwrap();
    let model = fit_model(&learner, &read_table(&text));
    let weights = model.as_blend().unwrap().list_weights();
    let names: Vec<_> = weights.iter().map(|(kind, _)| kind.name()).collect();
    assert_eq!(names, ["metric_committee", "boosted_trees"]);
    assert_eq!(from_bytes(&to_bytes(&model)).unwrap(), model);
    assert_mutants_do_not_panic(VERSION, &to_bytes(&model), &text);
}

#[test]
fn test_mutated_format_1_models_do_not_panic() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../comite-cli/tests/frozen/1");
    let text = std::fs::read_to_string(directory.join("rows.csv")).unwrap();
    for name in ["committee-cells", "perceptron", "mlp", "adaboost-kernel", "svm"] {
        let file = std::fs::read(directory.join(name).with_extension("comite")).unwrap();
        assert_mutants_do_not_panic(1, &file, &text);
    }
}
