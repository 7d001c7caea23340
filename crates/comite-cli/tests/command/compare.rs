use serde_json::{Value, json};

use crate::support::*;

const LINEAR_SPEC: &str = "committee:kernel=linear,softness=1";

fn get_error(json: &Value, index: usize) -> f64 {
    to_f64(&json["results"][index]["error"])
}

#[test]
fn test_only_different_learners_differ_significantly() {
    let dir = TestDir::with_data(generate_circle(200));
    let args = format!("compare data.csv -l committee -l {LINEAR_SPEC} -l committee --folds 5");
    let json = dir.run_json(&args);
    assert_eq!(json["results"][1]["learner"], LINEAR_SPEC);
    assert_eq!(json["results"][0]["folds"], json["results"][2]["folds"]);
    assert!(get_error(&json, 0) < 0.1 && get_error(&json, 1) > 0.3);
    let tests = json["tests"].as_array().unwrap();
    assert_eq!(Vec::from_iter(tests.iter().map(|test| &test["significant"])), [true, false, true]);
    let text = dir.run_ok(&args).stdout;
    assert!(
        text.lines().any(|line| line.starts_with(LINEAR_SPEC) && line.contains("* worse")),
        "{text}"
    );
}

#[test]
fn test_default_compares_all_learners_independently_of_thread_count() {
    let dir = TestDir::with_data(generate_circle(90));
    let [single_threaded, multi_threaded] = [1, 3].map(|threads| {
        let json =
            dir.run_json(&format!("compare data.csv --folds 3 --repeats 2 --threads {threads}"));
        let results = json["results"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(results.iter().map(|result| &result["learner"])),
            list_learners()
        );
        assert_eq!(results[0]["folds"].as_array().unwrap().len(), 6);
        json["tests"].clone()
    });
    assert_eq!(single_threaded, multi_threaded);
}

#[test]
fn test_hyperparameter_search_is_nested_in_each_fold() {
    // With many columns and few rows, selection on all rows would leak labels and lower the error.
    let header = String::from_iter((0..200).map(|column| format!("c{column},"))) + "class";
    let dir = TestDir::with_data(generate_csv(&header, 80, |row| {
        String::from_iter((0..200).map(|column| format!("{},", generate_noise(row, column))))
            + ["a", "b"][row % 2]
    }));
    assert!(get_error(&dir.run_json("compare data.csv -l committee --folds 5"), 0) > 0.35);
}

/// Forty people with random labels and six nearly identical rows each.
fn generate_people(exact_duplicates: bool) -> String {
    generate_csv("person,x,y,class", 240, |row| {
        let person = row / 6;
        let jitter = if exact_duplicates { 0.0 } else { generate_noise(row, 3) / 500.0 };
        let class = if generate_noise(person, 4) > 0.0 { "a" } else { "b" };
        format!(
            "p{person},{},{},{class}",
            generate_noise(person, 1) + jitter,
            generate_noise(person, 2) - jitter
        )
    })
}

#[test]
fn test_groups_and_duplicate_rows_share_a_fold() {
    let args = "compare data.csv -l committee:kernel=rbf,gamma=1000,softness=0.01 --folds 5";
    let compute_error =
        |data, flags| get_error(&TestDir::with_data(data).run_json(&format!("{args} {flags}")), 0);
    assert!(compute_error(generate_people(false), "--ignore person") < 0.05);
    assert!(compute_error(generate_people(false), "--group person") > 0.25);
    assert!(compute_error(generate_people(true), "--ignore person") > 0.25);
    let sampled = TestDir::with_data(generate_people(false))
        .run_json("train data.csv --group person --train-rows 100");
    assert_eq!((&sampled["rows"], &sampled["columns"]), (&json!(96), &json!(["x", "y"])));
}

#[test]
fn test_singleton_groups_cause_a_warning() {
    let dir = TestDir::with_data(generate_people(false));
    assert!(dir.run_ok("train data.csv --group x").stderr.contains("no two rows share a group"));
}

#[test]
fn test_time_split_holds_out_later_rows() {
    // The rule is reversed halfway, and the file lists the latest rows first.
    let dir = TestDir::with_data(generate_csv("day,x,class", 200, |row| {
        // The offset keeps the rows distinct, since a fold does not train on duplicates.
        let x = generate_noise(row, 1) + row as f64 * 1e-7;
        format!("{},{x},{}", 1000 - row, if (x > 0.0) == (row < 100) { "a" } else { "b" })
    }));
    let json =
        dir.run_json("compare data.csv -l committee --time day --train-rows 100 --repeats 3");
    assert!(get_error(&json, 0) > 0.9);
    assert_eq!(json["results"][0]["folds"].as_array().unwrap().len(), 1);
    assert_eq!(json["results"][0]["error_sd"], json!(null));
    let folds = dir.run_json("compare data.csv -l committee --time day --folds 4");
    let sizes = folds["results"][0]["folds"].as_array().unwrap().iter().map(|f| &f["train_rows"]);
    assert_eq!(Vec::from_iter(sizes), [175, 150, 125, 100]);
}

#[test]
fn test_csv_and_latex_tables_escape_names() {
    let dir = TestDir::new();
    dir.write_file("=a_&b.csv", generate_circle(60));
    let args = format!("compare =a_&b.csv -l committee -l {LINEAR_SPEC} --folds 3 --metric auc -o");
    dir.run_ok(&format!("{args} t.csv"));
    let csv = dir.read_text("t.csv");
    assert!(csv.starts_with("data,learner,auc,auc_sd,error,error_sd,fit_seconds,"), "{csv}");
    assert!(csv.contains(&format!("\n'=a_&b.csv,\"{LINEAR_SPEC}\",0.")), "{csv}");
    dir.run_ok(&format!("{args} t.tex"));
    assert!(dir.read_text("t.tex").contains(r"=a\_\&b.csv & committee & \textbf{"));
    dir.assert_fails(&format!("{args} t.xls"), 2, ".csv or .tex");
}

#[test]
fn test_small_data_reduces_the_fold_count_or_fails() {
    let dir = TestDir::with_data("x,class\n0,a\n0.1,a\n5,b\n5.1,b\n");
    assert!(dir.run_ok("compare data.csv").stdout.contains("too few rows, groups or times for 10"));
    dir.write_file("data.csv", "x,class\n0,a\n5,b\n");
    dir.assert_fails("compare data.csv", 1, "too few rows");
}

#[test]
fn test_every_learner_except_adaboost_learns_tic_tac_toe() {
    let json = TestDir::new().run_json("compare example:tic-tac-toe --folds 5");
    for result in json["results"].as_array().unwrap() {
        let is_exempt = result["learner"] == "adaboost";
        assert!(is_exempt || to_f64(&result["error"]) < 0.05, "{}", result["learner"]);
    }
}

#[test]
fn test_notes_report_undefined_scores_and_too_few_datasets() {
    let format_row = |row: usize| format!("{},{}", generate_noise(row, 1), u8::from(row < 2));
    let dir = TestDir::with_data(generate_csv("x,class", 40, format_row));
    let stdout = dir
        .run_ok("compare data.csv data.csv -l svm -l adaboost -l perceptron --folds 4 --metric auc")
        .stdout;
    assert!(stdout.contains("auc is undefined in 2 of 4 splits"), "{stdout}");
    assert!(stdout.contains("fewer than 7 data sets"), "{stdout}");
}
