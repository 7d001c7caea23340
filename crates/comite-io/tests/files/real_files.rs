//! Unmodified public data sets, from the directory `COMITE_DATA`.

use comite::Control;
use comite::typing::Role;
use comite_io::{ReadOptions, read_training};

use crate::support::*;

#[test]
#[ignore = "needs COMITE_DATA"]
fn test_public_files_have_the_expected_shape() {
    let data = get_data_directory();
    let expected = std::fs::read_to_string(data.join("raw-expected.tsv")).unwrap();
    for line in expected.lines().skip(1) {
        let [name, target, count, classes, expected_dropped] =
            line.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let options = ReadOptions {
            target: (!target.is_empty()).then(|| target.into()),
            ..ReadOptions::default()
        };
        let path = data.join("raw").join(name);
        let dataset = read_training(&path, &options, &Control::default()).unwrap();
        let actual = [dataset.labels.codes.len(), dataset.labels.classes.len()]
            .map(|number| number.to_string());
        assert_eq!(actual, [count, classes], "{name}");
        let dropped = dataset
            .schema
            .columns
            .iter()
            .filter(|field| !matches!(field.role, Role::Feature | Role::Target));
        let expected_dropped = expected_dropped
            .split(", ")
            .filter(|item| !item.is_empty())
            .map(|item| item.split(" (").next().unwrap());
        assert!(dropped.map(|field| &field.name).eq(expected_dropped), "{name}");
        assert_eq!(
            read_prediction_rows(&dataset, std::fs::read(path).unwrap()),
            format_rows(&dataset.features),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs COMITE_DATA"]
fn test_titanic_parquet_matches_csv_and_requires_a_target() {
    let data = get_data_directory();
    let read_bytes = |name| std::fs::read(data.join("raw").join(name)).unwrap();
    let [csv, parquet] = ["titanic.csv", "titanic.parquet"].map(|name| {
        read_with_options(read_bytes(name), &create_target_options("Survived")).unwrap()
    });
    assert_eq!(
        (format_rows(&csv.features), csv.labels),
        (format_rows(&parquet.features), parquet.labels)
    );
    assert_read_error(read_bytes("titanic.csv"), &["Embarked", "candidates are Survived"]);
    assert_read_error(read_bytes("svmlight_multilabel.txt"), &["multi-label"]);
}
