use comite_io::BatchOptions;

use crate::support::*;

#[test]
fn test_libsvm_is_read_as_sparse() {
    let dataset = read_table("# made by hand\n+1 qid:7 3:2.5\t1:-1e2 # late\n\n-1\n+1 900000:1\n");
    assert_eq!(format_rows(&dataset.features), ["0:-100 2:2.5", "", "899999:1"]);
    assert_eq!(
        (list_labels(&dataset), dataset.schema.feature_count()),
        (vec!["+1", "-1", "+1"], 900_000)
    );
}

#[test]
fn test_libsvm_uses_the_training_index_base() {
    let zero_based = read_table("1 0:5 2:6\n2 1:7 3:8\n");
    assert_eq!(read_prediction_rows(&zero_based, "1 1:9\n2:4\n"), ["1:9", "2:4"]);
    let (wider, warnings) = read_batches("1 3:9 7:1\n", create_batch_options(&zero_based)).unwrap();
    assert_eq!(
        (format_rows(&wider[0].features), wider[0].features.view().column_count()),
        (vec!["3:9".into()], 4)
    );
    assert_contains(warnings, &["skipped: 1"]);
    assert_eq!(read_prediction_rows(&read_table("1 1:5\n2 2:6\n"), "1 0:3 1:9\n"), ["0:9"]);
    assert_eq!(read_prediction_rows(&zero_based, "2,1,2,3,4\n"), ["2 1 2 3"]);
}

#[test]
fn test_label_only_lines_are_zero_rows_for_a_sparse_model() {
    assert_eq!(read_prediction_rows(&read_table("1 1:5\n2 2:6\n"), "1\n2\n"), ["", ""]);
}

#[test]
fn test_index_base_is_detected_without_a_schema() {
    let read_first_row = |text: &str| {
        let batches =
            read_batches(text, BatchOptions { feature_count: 3, ..BatchOptions::default() });
        batches.map(|(batches, _)| format_rows(&batches[0].features).remove(0))
    };
    assert_eq!(read_first_row("1 1:5\n1 0:1\n").unwrap(), "1:5");
    assert_eq!(read_first_row("1 1:5\n1 3:1\n").unwrap(), "0:5");
    assert_eq!(read_first_row("# Column indices are zero-based\n1 1:5\n").unwrap(), "1:5");
    assert_eq!(read_first_row("# Column indices are one-based\n1 1:5\n").unwrap(), "0:5");
    assert_contains(read_first_row("1 1:5\n").unwrap_err(), &["--index-base"]);
}

#[test]
fn test_declared_index_base_applies_in_training() {
    let dataset = read_table("# Column indices are zero-based\n1 1:5\n2 2:6\n");
    assert_eq!(format_rows(&dataset.features), ["1:5", "2:6"]);
    assert_read_error("# Column indices are one-based\n1 1:5\n2 0:6\n", &["line 3", "index 0"]);
}

#[test]
fn test_times_of_day_are_not_libsvm_pairs() {
    let rows = "p\t8:15\t17:20\ta\nq\t9:15\t17:21\tb\np\t8:45\t17:22\ta\nq\t8:15\t17:23\ta\n";
    for text in [format!("who\tin\tout\ty\n{rows}"), rows.into()] {
        assert_eq!(list_labels(&read_table(text)), ["a", "b", "a", "a"]);
    }
    assert!(read_table("1 8:15 17:20\n2 9:15 17:21\n").schema.sparse.is_some());
}

#[test]
fn test_libsvm_errors_have_a_line_number() {
    for (line, message) in [
        ("1 2:abc", "2:abc"),
        ("1 2:", "not a number"),
        ("1 2", "index:value"),
        ("1 -2:1", "index"),
        ("1 2:1 2:3", "twice"),
        ("1 2:inf", "infinite"),
        ("1 2:1,5", "not a number"),
        ("1 2:(5)", "not a number"),
        ("1,2 2:1", "multi-label"),
    ] {
        assert_read_error(format!("1 1:1\n2 1:2\n{line}\n1 1:3\n"), &["data.csv, line 3", message]);
    }
    assert_read_error("1 1:abc\n", &["line 1", "1:abc"]);
}

const HEADER: &str = "% about\n@RELATION 'a b'\n@attribute 'the size' REAL\n@attribute kind {1, 'x, y', \"it's\"}\n@attribute class{no,yes}\n@DATA\n";

#[test]
fn test_dense_and_sparse_arff_match() {
    let dense =
        read_table(format!("{HEADER}1.5, 'x, y', yes % why\n% none\n?,1,no\n0,'it\\'s',no\n"));
    let sparse =
        read_table(format!("{HEADER}{{0 1.5, 1 'x, y', 2 yes}}\n{{0 ?}}\n{{1 \"it's\"}}\n"));
    for dataset in [dense, sparse] {
        assert_eq!(format_rows(&dataset.features), ["1.5 'x, y'", "_ '1'", "0 'it's'"]);
        assert_eq!(
            (list_feature_names(&dataset), list_labels(&dataset)),
            (vec!["the size", "kind"], vec!["yes", "no", "no"])
        );
    }
    assert_read_error(format!("{HEADER}{{3 1}}\n"), &["line 7", "index"]);
    assert_read_error(format!("{HEADER}1,1,no\n1,no\n"), &["line 8"]);
    assert_read_error("@relation r\n@attribute bag relational\n", &["line 2", "relational"]);
}

#[test]
fn test_keel_outputs_select_the_target() {
    let dataset = read_table(
        "@relation r\n@attribute y {p, n}\n@attribute a real[0.0,9.0]\n@attribute b integer [1, 5]\n@inputs a, b\n@outputs y\n@data\np, 1.5, <null>\nn, 2, 3\n",
    );
    assert_eq!(
        (format_rows(&dataset.features), list_labels(&dataset)),
        (vec!["1.5 _".into(), "2 3".into()], vec!["p", "n"])
    );
}

#[test]
fn test_arff_date_format_sets_the_date_order() {
    let dataset = read_table(
        "@relation r\n@attribute d date \"dd/MM/yyyy\"\n@attribute y {p,n}\n@data\n01/02/2024,p\n03/02/2024,n\n",
    );
    assert_eq!(format_rows(&dataset.features), ["45323", "45325"]);
}
