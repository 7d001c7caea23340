use std::fs::File;

use crate::support::*;

fn train_model() -> TestDir {
    let dir = TestDir::with_data(generate_circle(200));
    dir.run_ok("train data.csv -o m");
    dir
}

#[test]
fn test_output_order_is_keep_columns_prediction_probabilities() {
    let dir = train_model();
    dir.write_file("new.csv", "id,x,y\n007,0,0\n008,1,1\n");
    let records = parse_csv(
        &dir.run_ok("predict m new.csv --proba --keep id --prediction-column label").stdout,
    );
    assert_eq!(records[0], ["id", "label", "p_in", "p_out"]);
    assert_eq!([&records[1][..2], &records[2][..2]], [["007", "in"], ["008", "out"]]);
    let sum: f64 = records[1][2..].iter().map(|field| field.parse::<f64>().unwrap()).sum();
    assert!((sum - 1.0).abs() < 1e-12);
    dir.assert_fails(
        "predict m new.csv --keep id --prediction-column id",
        2,
        "duplicate output column id",
    );
}

#[test]
fn test_columns_are_matched_by_name() {
    let dir = train_model();
    let predict_csv = |data: &str| {
        dir.write_file("new.csv", data);
        dir.run_ok("predict m new.csv --proba").stdout
    };
    assert_eq!(predict_csv("x,y\n0.1,0.7\n"), predict_csv("y,extra,x\n0.7,9,0.1\n"));
    dir.write_file("new.csv", "x,z\n0.1,0.7\n");
    dir.assert_fails("predict m new.csv", 1, "column y");
}

#[test]
fn test_pipes_and_files_give_the_same_output() {
    let dir = train_model();
    let stdin = File::open(dir.get_path("data.csv")).unwrap();
    let piped =
        CommandOutput::from(dir.build_command("predict m -").stdin(stdin).output().unwrap());
    assert_eq!(dir.run_ok("predict m data.csv -o out.csv").stdout, "");
    assert_eq!((piped.stdout.lines().count(), piped.stdout), (201, dir.read_text("out.csv")));
}

#[test]
fn test_scores_are_independent_of_batch_size_and_thread_count() {
    let dir = TestDir::with_data(generate_circle(200));
    let row = "0.3141,-0.7182,in\n";
    dir.write_file("one.csv", format!("x,y,class\n{row}"));
    dir.write_file("two.csv", format!("x,y,class\n{row}{row}"));
    dir.write_file("many.csv", generate_circle(4999) + row);
    for learner in list_learners() {
        dir.run_ok(&format!("train data.csv -o m -l {learner}"));
        let last = ["one.csv", "two.csv", "many.csv --threads 1", "many.csv --threads 3"]
            .map(|args| parse_csv(&dir.run_ok(&format!("predict m {args} --proba")).stdout).pop());
        assert!(last.iter().all(|record| *record == last[0]), "{learner}: {last:?}");
    }
}

#[test]
fn test_unknown_categories_and_missing_values_are_counted() {
    let dir = TestDir::with_data(generate_csv("x,color,class", 60, |row| {
        format!("{},{}", generate_noise(row, 1), ["red,a", "blue,b", "red,b"][row % 3])
    }));
    dir.run_ok("train data.csv -o m");
    dir.write_file("new.csv", "x,color\n,teal\n,teal\n,red\n");
    let output = dir.run_ok("predict m new.csv");
    assert_eq!(output.stdout.lines().count(), 4);
    assert!(
        output.stderr.contains("3 missing values")
            && output.stderr.contains("2 values with an unknown category")
    );
    dir.assert_fails("predict m new.csv -o out.csv --strict", 1, "--strict");
    assert_eq!(dir.list_files(), ["data.csv", "m", "new.csv"]);
}

#[test]
fn test_error_in_a_later_batch_preserves_the_existing_output() {
    let dir = train_model();
    dir.write_file("out.csv", "existing");
    dir.write_file("new.csv", generate_circle(100_000) + "inf,0,in\n");
    dir.assert_fails("predict m new.csv -o out.csv", 1, "new.csv, line 100002, column x");
    assert_eq!(dir.read_text("out.csv"), "existing");
    assert_eq!(dir.list_files(), ["data.csv", "m", "new.csv", "out.csv"]);
}

#[test]
fn test_formulas_are_escaped_and_signed_labels_are_unchanged() {
    let dir = TestDir::with_data("x,class\n0,=1+1\n0.1,=1+1\n5,b\n5.1,b\n");
    dir.run_ok("train data.csv -o m");
    dir.write_file("new.csv", "x,=note\n0,@SUM(A1)\n5,-3\n");
    let out = dir.run_ok("predict m new.csv --keep 2").stdout;
    assert_eq!(out, "'=note,prediction\n'@SUM(A1),'=1+1\n-3,b\n");
    let signed =
        TestDir::with_data("x,class\n0,-1\n0.1,-1\n5,+1\n5.1,+1\n").fit_predict("--positive -1");
    assert_eq!(get_column(&signed, 0), ["-1", "-1", "+1", "+1"]);
}

#[test]
fn test_libsvm_indices_match_those_in_training() {
    let dir = TestDir::new();
    let format_row =
        |row| format!("{} 0:{} 2:{}\n", row % 2, generate_noise(row, 1), (row % 2) as f64 - 0.5);
    dir.write_file("train.svm", String::from_iter((0..60).map(format_row)));
    dir.run_ok("train train.svm -o m");
    for test in ["0 2:-0.5\n1 2:0.5\n", "0 2:-0.5 9:1\n1 2:0.5 7:1\n"] {
        dir.write_file("test.svm", test);
        assert_eq!(dir.run_ok("predict m test.svm").stdout, "prediction\n0\n1\n");
    }
}

#[test]
fn test_corrupt_model_file_is_rejected() {
    let dir = train_model();
    let mut model = dir.read_bytes("m");
    dir.write_file("partial", &model[..model.len() / 2]);
    dir.assert_fails("predict partial data.csv", 1, "truncated");
    dir.assert_fails("inspect partial", 1, "truncated");
    *model.last_mut().unwrap() ^= 1;
    dir.write_file("changed", model);
    dir.assert_fails("predict changed data.csv", 1, "checksum");
    dir.assert_fails("predict data.csv m", 1, "not a Comite model");
}

#[test]
fn test_empty_rows_and_totals_get_an_empty_prediction() {
    let dir = train_model();
    dir.write_file("new.csv", "id,x,y\n,,\na,0.1,0.2\nb,0.3,0.1\nTotal,0.4,0.3\n");
    assert_eq!(dir.run_ok("predict m new.csv --strict").stdout, "prediction\n\"\"\nin\nin\n\"\"\n");
    let output = dir.run_ok("predict m new.csv --keep id --proba --explain 1");
    let records = parse_csv(&output.stdout);
    assert_eq!([records[1].join(","), records[4].join(",")], [",,,,,", "Total,,,,,"]);
    assert!(records.iter().all(|record| record.len() == 6));
    assert!(output.stderr.contains("rows of totals get no prediction: 1, the first on line 5"));
    dir.write_file("new.csv", "x,y\n,\n");
    assert_eq!(
        dir.run_ok("predict m new.csv --proba --explain 1").stdout.lines().nth(1),
        Some(",,,,")
    );
}

#[test]
fn test_formula_guard_reports_changes_and_can_be_disabled() {
    let dir = train_model();
    dir.write_file("new.csv", "id,x,y\n@ann,0,0\n-Xa9,0,0\nbob,0,0\n");
    assert!(dir.run_ok("predict m new.csv --keep id").stderr.contains("changed 2 fields"));
    let output = dir.run_ok("predict m new.csv --keep id --no-formula-guard");
    assert_eq!(
        (&*output.stdout, &*output.stderr),
        ("id,prediction\n@ann,in\n-Xa9,in\nbob,in\n", "")
    );
}

#[test]
fn test_column_flags_must_agree_with_the_model() {
    let dir = train_model();
    dir.run_ok("predict m data.csv --numeric x --categorical class --ignore class");
    for flags in ["--ignore x", "--categorical y", "--code a=1", "--weight x"] {
        dir.assert_fails(&format!("predict m data.csv {flags}"), 2, "train again");
    }
    dir.assert_fails("evaluate m data.csv --ignore nosuch", 1, "nosuch");
    dir.assert_fails("predict m data.csv --sheet 1", 2, "--sheet does not apply");
    dir.assert_fails("inspect m --target x", 2, "not to a model");
}

#[test]
fn test_index_base_flag_resolves_an_ambiguous_libsvm_file() {
    let dir = train_model();
    dir.write_file("new.svm", "0 1:0.5\n");
    dir.assert_fails("predict m new.svm", 1, "--index-base");
    for (base, row) in [(0, "0,0.5"), (1, "0.5,0")] {
        dir.write_file("new.csv", format!("x,y\n{row}\n"));
        let output = dir.run_ok(&format!("predict m new.svm --proba --index-base {base}"));
        assert_eq!(output.stdout, dir.run_ok("predict m new.csv --proba").stdout);
    }
}

#[test]
fn test_largest_libsvm_index_is_explained_and_refused_by_export() {
    let format_row = |row| format!("{} {}:1 100000000:{}\n", row % 2, 1 + row % 3, row % 2 + 1);
    let dir = TestDir::with_data(String::from_iter((0..40).map(format_row)));
    dir.run_ok("train data.csv -o m");
    assert!(dir.run_ok("predict m data.csv --explain 2").stdout.contains(",100000000,"));
    dir.assert_fails("export m -o m.onnx", 1, "exceed the limit");
}
