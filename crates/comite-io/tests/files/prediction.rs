use comite::data::Categories;
use comite::typing::{Hints, RawColumn, infer};
use comite_io::BatchOptions;

use crate::support::*;

const TRAINING: &str =
    "Body Mass,zip,sex,class\n1.5,10,male,a\n2,N1,female,b\n3,10,male,a\n4,N2,female,b\n";

fn list_values(values: &Categories) -> Vec<Option<&str>> {
    (0..values.codes.len()).map(|row| values.get(row)).collect()
}

#[test]
fn test_columns_match_by_name_in_any_dialect() {
    let dataset = read_table(TRAINING);
    for text in [
        "Body Mass,zip,sex\n2.5,10,male\n",
        "SEX;extra;ZIP;body_mass\nMALE;7;10,0;2,5\n",
        "Export\n\nzip\tBody.Mass\tsex\tclass\n10.0\t2.5\tMale\t\n",
        "2.5,10,male\n",
        "2.5,10,male,a\n",
    ] {
        assert_eq!(read_prediction_rows(&dataset, text), ["2.5 '10' 'male'"], "{text}");
    }
    assert_contains(
        read_batches("Body Mass,sex\n1,male\n", create_batch_options(&dataset)).unwrap_err(),
        &["data.csv", "needs the column zip"],
    );
    assert_contains(
        read_batches("1,male\n", create_batch_options(&dataset)).unwrap_err(),
        &["by position", "needs 3"],
    );
    assert!(read_prediction_rows(&dataset, "Body Mass,zip,sex\n").is_empty());
}

#[test]
fn test_invalid_values_are_counted() {
    let text = "Body Mass,zip,sex\nheavy,99,\n,,\n1,10,male\n,,\n";
    let (batches, warnings) =
        read_batches(text, create_batch_options(&read_table(TRAINING))).unwrap();
    assert_eq!(format_rows(&batches[0].features), ["_ '99' _", "1 '10' 'male'"]);
    assert_contains(warnings, &["line 2, column Body Mass", "heavy"]);
}

#[test]
fn test_passthrough_columns_and_labels_are_verbatim() {
    let (dataset, passthrough) = (read_table(TRAINING), ["id".into(), "body mass".into()]);
    let batch_options = BatchOptions {
        passthrough_columns: &passthrough,
        read_labels: true,
        ..create_batch_options(&dataset)
    };
    let batch = read_batches(
        "id,class,Body Mass,zip,sex\n007,b,1.50,10,male\nNA,?,,10,male\n",
        batch_options,
    )
    .unwrap()
    .0
    .remove(0);
    assert_eq!(
        batch.passthrough.iter().flat_map(list_values).collect::<Vec<_>>(),
        [Some("007"), Some("NA"), Some("1.50"), None]
    );
    assert_eq!(list_values(&batch.labels.unwrap()), [Some("b"), None]);
    assert_contains(
        read_batches("id,Body Mass,zip,sex\n1,1,1,male\n", batch_options).unwrap_err(),
        &["the target, class"],
    );
}

#[test]
fn test_columns_match_by_position_without_a_header() {
    let text = generate_lines("", 30, |row| {
        format!("{row},{},{},{}", ["p", "q"][row % 2], row % 4, ["x", "o", "b"][row % 3])
    });
    let dataset = read_with_options(text, &create_target_options("2")).unwrap();
    for text in ["31,p,3,o\n", "31,3,o\n", "3,o\n", "n,y,a,b\n31,p,3,o\n"] {
        assert_eq!(read_prediction_rows(&dataset, text), ["3 'o'"], "{text}");
    }
    assert_eq!(
        read_prediction_rows(&read_table("x,o,won\no,x,lost\nx,x,won\no,o,won\n"), "x,o\n"),
        ["'x' 'o'"]
    );
}

#[test]
fn test_columns_match_by_position_without_a_schema() {
    for text in ["1,2\n", "a,b\n1,2\n", "a,b,y\n1,2,0\n", "label,a,b\n0,1,2\n"] {
        let (batches, _) =
            read_batches(text, BatchOptions { feature_count: 2, ..BatchOptions::default() })
                .unwrap();
        assert_eq!(format_rows(&batches[0].features), ["1 2"], "{text}");
    }
}

#[test]
fn test_single_column_preserves_commas_and_missing_values() {
    let dataset = read_table("x,class\n1,a\n2,b\n");
    assert_eq!(read_prediction_rows(&dataset, "x\n1,5\n\"\"\n2,5\n"), ["1.5", "_", "2.5"]);
}

#[test]
fn test_data_frame_and_file_have_the_same_types() {
    let text =
        |name, values: [&str; 4]| RawColumn::text(name, values.map(Some).into_iter().collect());
    let columns = vec![
        RawColumn::numbers("Body Mass", vec![1.5, 2.0, 3.0, 4.0]),
        text("zip", ["10", "N1", "10", "N2"]),
        text("sex", ["male", "female", "male", "female"]),
    ];
    let (typed, mut frame) = (infer(columns, &Hints::default()).unwrap(), read_table(TRAINING));
    assert_eq!(&typed.table, get_table(&frame.features));
    frame.schema = typed.schema;
    let batch =
        read_batches(TRAINING, BatchOptions { read_labels: true, ..create_batch_options(&frame) })
            .unwrap()
            .0
            .remove(0);
    assert_eq!(
        (format_rows(&batch.features), batch.labels.unwrap().get(1)),
        (format_rows(&frame.features), Some("b"))
    );
}

#[test]
fn test_batch_size_is_bounded() {
    let text = generate_lines("x,y", 1_200_000, |row| format!("{row}.5,0.25"));
    let (batches, _) =
        read_batches(text, create_batch_options(&read_table("x,y,class\n1,2,a\n2,3,b\n"))).unwrap();
    let sizes: Vec<usize> = batches.iter().map(|batch| batch.features.view().row_count()).collect();
    assert!(sizes.iter().all(|&size| size < 400_000) && sizes.iter().sum::<usize>() == 1_200_000);
}

#[test]
fn test_conflicting_decimal_separator_is_an_error() {
    let german = read_table("x;y;class\n1,5;1;a\n2,25;2;b\n");
    assert_eq!(read_prediction_rows(&german, "x;y\n8,500;1\n"), ["8.5 1"]);
    assert_contains(
        read_batches("x,y\n\"8,500\",1\n", create_batch_options(&german)).unwrap_err(),
        &["--decimal"],
    );
    let english = read_table("x,y,class\n1.5,1,a\n2.25,2,b\n");
    assert_eq!(read_prediction_rows(&english, "x,y\n8.500,1\n"), ["8.5 1"]);
    assert_contains(
        read_batches("x;y\n8.500;1\n", create_batch_options(&english)).unwrap_err(),
        &["--decimal"],
    );
    assert_read_error("x\tclass\n5.166\ta\n982\tb\n", &["line 2", "--decimal"]);
}

#[test]
fn test_dates_without_separators() {
    let dataset = read_table("day,x,class\n2023-01-05,1,a\n2024-02-01,2,b\n");
    let expected = read_prediction_rows(&dataset, "day,x\n2023-12-09,1\n");
    assert_eq!(read_prediction_rows(&dataset, "day,x\n20231209,1\n"), expected);
    assert_eq!(read_prediction_rows(&dataset, "day,x\n09DEC2023,1\n"), expected);
}

#[test]
fn test_unit_change_warns() {
    let warnings = |trained: &str, new: &str| {
        let dataset = read_table(format!("x,y,class\n20{trained},1,a\n70{trained},2,b\n"));
        read_batches(format!("x,y\n45{new},1\n"), create_batch_options(&dataset)).unwrap().1
    };
    assert_eq!(warnings("%", "%") + &warnings("", ""), "");
    assert_contains(warnings("%", ""), &["column x", "far outside", "0.2 to 0.7"]);
    assert_contains(warnings("", "%"), &["column x", "read as 0.45"]);
}

#[test]
fn test_blank_line_in_a_single_column_is_an_empty_row() {
    let dataset = read_table("x,class\n1,a\n2,b\n");
    assert_eq!(read_output_rows(&dataset, "x\n1\n\n2\n", &[]), ["1", "-", "2"]);
}

#[test]
fn test_duplicate_name_is_an_error_unless_duplicated_in_training() {
    let new = "x,y,x\n1,2,3\n";
    let once = read_table("x,y,class\n1,2,a\n3,5,b\n");
    let error = read_batches(new, create_batch_options(&once)).map(drop).unwrap_err();
    assert_contains(error, &["more than one column is named x"]);
    assert!(once.schema.find_features(&["x", "y", "x"]).is_err());
    assert_eq!(read_prediction_rows(&once, "z,x,y,z\n0,1,2,3\n"), ["1 2"]);
    assert_eq!(
        read_prediction_rows(&read_table("x,x,y,class\n1,2,3,a\n3,5,7,b\n"), new),
        ["1 3 2"]
    );
}
