use comite::data::LabelKind;
use comite::typing::find_class;
use comite_io::ReadOptions;

use crate::support::*;

fn generate_csv(count: usize, label: impl Fn(usize) -> String) -> String {
    generate_lines("x,sex,y", count, |row| {
        format!("{}.5,{},{}", row * 37 % 101, ["f", "m", "m"][row % 3], label(row))
    })
}

#[test]
fn test_labels_preserve_type_and_formatting() {
    let read_classes = |values: &[&str]| {
        read_table(generate_csv(values.len(), |row| values[row].into())).labels.classes
    };
    let numbers = read_classes(&["+1", "1", "1.0", "+1", "-1", "10", "2"]);
    assert_eq!((numbers.kind, numbers.names.join(" ")), (LabelKind::Integer, "-1 +1 2 10".into()));
    assert_eq!(find_class(&numbers, "1,0"), Some(1));
    assert_eq!(read_classes(&["1.0", "2.5", "1.0"]).kind, LabelKind::Float);
    assert_eq!(read_classes(&["True", "False", "TRUE", "True"]).names, ["False", "True"]);
    let tokens = read_classes(&["hid", "hId", "had", "hid"]);
    assert_eq!(tokens.names, ["hId", "had", "hid"]);
    assert_eq!((find_class(&tokens, "HAD"), find_class(&tokens, "HID")), (Some(1), None));
}

#[test]
fn test_trailing_zero_distinguishes_classes() {
    let dataset =
        read_table(generate_csv(15, |row| ["1.1", "1.10", "1.2", "2", "2.0"][row % 5].into()));
    let classes = &dataset.labels.classes;
    assert_eq!((classes.kind, classes.names.join(" ")), (LabelKind::Text, "1.1 1.10 1.2 2".into()));
    assert_eq!((find_class(classes, "1.10"), find_class(classes, "2.0")), (Some(1), Some(3)));
    assert_contains(&dataset.warnings[0], &["\"1.1\"", "\"1.10\""]);
}

#[test]
fn test_labels_differing_in_case_warn() {
    let dataset = read_table(generate_csv(6, |row| ["yes", "no", "Yes"][row % 3].into()));
    assert_contains(&dataset.warnings[0], &["\"Yes\"", "\"yes\""]);
    assert_eq!(read_table(generate_csv(6, |row| ["hid", "hId"][row % 2].into())).warnings, []);
}

#[test]
fn test_ambiguous_target_error_lists_candidates() {
    let with_missing_labels = generate_csv(40, |row| ["a", "b", ""][row % 3].into());
    assert_read_error(&with_missing_labels, &["ambiguous", "y", "--target", "sex"]);
    let dataset = read_with_options(&with_missing_labels, &create_target_options("Y")).unwrap();
    assert_eq!((dataset.labels.codes.len(), dataset.unlabeled_count), (27, 13));
    assert_eq!(read_table(with_missing_labels.replace(",y", ",Label")).unlabeled_count, 13);
    assert_read_error(
        generate_csv(40, |row| (row % 2).to_string()).replace("sex", "Class"),
        &["ambiguous", "Class"],
    );
}

#[test]
fn test_id_and_continuous_targets_are_rejected() {
    assert_read_error(generate_csv(50, |row| format!("p{row}")), &["an id", "sex"]);
    assert_read_error(
        generate_csv(900, |row| format!("{}.25", row % 60)),
        &["a measurement", "sex"],
    );
    assert_read_error(generate_csv(9, |row| format!("{row}.25")), &["a measurement"]);
    assert_read_error(
        generate_csv(900, |row| (20 + if row < 20 { row + 30 } else { row % 30 }).to_string()),
        &["a measurement"],
    );
    assert_eq!(
        read_table(generate_csv(900, |row| (row % 100).to_string())).labels.classes.len(),
        100
    );
    let categorical = ReadOptions { categorical: vec!["y".into()], ..ReadOptions::default() };
    assert_eq!(
        read_with_options(generate_csv(50, |row| format!("p{row}")), &categorical)
            .unwrap()
            .labels
            .classes
            .len(),
        50
    );
}

#[test]
fn test_target_leakage_warns() {
    let text = |leak: fn(usize) -> String| {
        generate_lines("x,leak,class", 60, |row| format!("{},{},{}", row % 7, leak(row), row % 3))
    };
    assert_contains(
        &read_table(text(|row| format!("{}.{row}", row % 3))).warnings[0],
        &["column leak", "target leakage"],
    );
    assert_contains(&read_table(text(|row| format!("k{}", row % 6))).warnings[0], &["column leak"]);
    assert_eq!(read_table(text(|row| format!("k{}", row % 4))).warnings, []);
}
