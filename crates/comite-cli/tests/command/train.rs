use comite::Learner;
use serde_json::json;

use crate::support::*;

#[test]
fn test_summary_has_the_target_error_and_baseline() {
    let output = TestDir::new().run_ok("train example:tic-tac-toe");
    assert!(
        output.stdout.lines().next().unwrap().contains("class (2 classes: negative, positive)")
    );
    assert!(output.stdout.contains("on new rows") && output.stdout.contains("baseline: 34.7%"));
    assert_eq!(output.stderr, "");
}

#[test]
fn test_json_has_the_documented_keys() {
    let json = TestDir::with_data(generate_circle(200)).run_json("train data.csv");
    assert_eq!(json["rows"], 200);
    assert_eq!(json["columns"], json!(["x", "y"]));
    assert_eq!(json["classes"], json!(["in", "out"]));
    assert_eq!(json["warnings"], json!([]));
    assert!(to_f64(&json["fit_seconds"]) > 0.0 && to_f64(&json["held_out_error"]) < 0.15);
}

#[test]
fn test_default_model_path_overwrites_no_file() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.write_file("data.comite", "existing");
    assert_eq!(dir.run_json("train data.csv")["model"], "data-2.comite");
    assert_eq!(dir.read_text("data.comite"), "existing");
    assert_eq!(dir.list_files(), ["data-2.comite", "data.comite", "data.csv"]);
}

#[test]
fn test_output_cannot_overwrite_an_input_or_another_output() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.run_ok("train data.csv -o m");
    let model = dir.read_bytes("m");
    for args in [
        "train data.csv -o ./data.csv",
        "train data.csv --report data.csv",
        "train data.csv -o new --report ./new",
        "predict m data.csv -o data.csv",
        "predict m data.csv -o m",
        "evaluate m data.csv --report m",
        "compare data.csv -o data.csv",
    ] {
        dir.assert_fails(args, 2, "choose another name");
    }
    let stdin = std::fs::File::open(dir.get_path("data.csv")).unwrap();
    let redirected = dir.build_command("train - -o data.csv").stdin(stdin).output().unwrap();
    assert_eq!(redirected.status.code(), Some(2));
    assert_eq!((dir.read_text("data.csv"), dir.read_bytes("m")), (generate_circle(40), model));
    assert_eq!(dir.list_files(), ["data.csv", "m"]);
}

#[test]
fn test_usage_errors_exit_with_2_and_data_errors_with_1() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.assert_fails("train", 2, "<DATA>");
    dir.assert_fails("train data.csv -l forest", 2, "committee");
    dir.assert_fails("train data.csv -l committee:softness=-1", 2, "softness");
    dir.assert_fails("train data.csv --threshold recall=2", 2, "threshold");
    dir.assert_fails("train data.csv --metric best", 2, "balanced_accuracy");
    dir.assert_fails("train data.csv --threads 0", 2, "--threads");
    dir.assert_fails("train absent.csv", 1, "absent.csv");
    dir.assert_fails("train data.csv -o absent/m", 1, "absent/m");
    dir.assert_fails("train data.csv --train-rows 40", 1, "40");
    assert_eq!(dir.list_files(), ["data.csv"]);
}

#[test]
fn test_strict_fails_on_warnings_and_quiet_suppresses_them() {
    let dir = TestDir::with_data(generate_overlapping(200, 0));
    let args = "train data.csv -l committee:kernel=linear,softness=0,max_epochs=2";
    dir.assert_fails(&format!("{args} --strict"), 1, "warning: ");
    assert_eq!(dir.list_files(), ["data.csv"]);
    assert!(dir.run_ok(args).stderr.starts_with("warning: "));
    assert_eq!(dir.run_ok(&format!("{args} --quiet")).stderr, "");
}

#[test]
fn test_spec_from_inspect_reproduces_the_model() {
    let dir = TestDir::with_data(generate_circle(200));
    for learner in list_learners() {
        let first = dir.fit_predict(&format!("-l {learner} --seed 7"));
        let model = dir.run_json("inspect m");
        assert_eq!(
            (&model["seed"], &model["version"]),
            (&json!(7), &json!(env!("CARGO_PKG_VERSION")))
        );
        let spec = model["spec"].as_str().unwrap();
        assert!(dir.run_ok("inspect m").stdout.contains(spec));
        let second = dir.fit_predict(&format!("-l {spec}"));
        let retrained = dir.run_json("inspect m");
        assert_eq!(retrained["best_params"], model["best_params"], "{spec}");
        assert_eq!(retrained["data_hash"], model["data_hash"]);
        assert!(first.iter().zip(&second).filter(|(a, b)| a[0] != b[0]).count() <= 4, "{spec}");
    }
}

#[test]
fn test_summary_lists_the_blend_and_its_spec_reproduces_it() {
    let dir = TestDir::with_data(generate_circle(200));
    let learner = "committee:components=committee+metric_committee,boosting=true";
    let json = dir.run_json(&format!("train data.csv -o m -l {learner} --report r.html"));
    assert!(dir.read_text("r.html").contains("Distances between members"));
    let weights = json["blend_weights"].as_object().unwrap();
    assert_eq!((weights.len(), to_f64(&weights["linear_committee"])), (4, 0.0));
    let format_weight = |name: &str| format!("{name} {:.0}%", 100.0 * to_f64(&weights[name]));
    let expected = ["committee", "metric_committee", "boosted_trees"].map(format_weight);
    let summary = dir.run_ok("inspect m").stdout;
    let line = summary.lines().find_map(|line| line.strip_prefix("Blend")).unwrap();
    assert_eq!(line.trim(), expected.join(", "));

    let spec = json["spec"].as_str().unwrap();
    assert!(
        spec.contains("committee+metric_committee") && spec.contains("boosting=true"),
        "{spec}"
    );
    let retrained = dir.run_json(&format!("train data.csv -o m -l {spec}"));
    assert_eq!(retrained["best_params"], json["best_params"]);
}

#[test]
fn test_model_depends_on_the_seed_but_not_the_thread_count() {
    let dir = TestDir::with_data(generate_overlapping(600, 0));
    for learner in list_learners() {
        let models = [1, 3].map(|threads| {
            dir.run_ok(&format!("train data.csv -o m -l {learner} --threads {threads}"));
            dir.read_bytes("m")
        });
        assert!(models[0] == models[1], "{learner}");
    }
    assert_ne!(dir.fit_predict("--seed 1"), dir.fit_predict("--seed 2"));
}

#[test]
fn test_train_rows_creates_a_stratified_split() {
    let json = TestDir::new().run_json("train example:tic-tac-toe --train-rows 319");
    assert_eq!((&json["rows"], &json["test"]["rows"]), (&json!(319), &json!(639)));
    assert_eq!(json["held_out_error"], json["test"]["error"]);
    assert!((to_f64(&json["majority_error"]) - 332.0 / 958.0).abs() < 0.003);
    assert!(to_f64(&json["training_error"]) <= to_f64(&json["held_out_error"]));
}

#[test]
fn test_threshold_changes_decisions_but_not_probabilities() {
    let dir = TestDir::with_data(generate_overlapping(1500, 0));
    let (baseline, thresholded) = (dir.fit_predict(""), dir.fit_predict("--threshold recall=0.95"));
    assert_eq!(get_column(&baseline, 2), get_column(&thresholded, 2));
    dir.write_file("new.csv", generate_overlapping(4000, 1));
    let evaluation = dir.run_json("evaluate m new.csv");
    assert_eq!(evaluation["positive"], "yes");
    assert!((to_f64(&evaluation["per_class"][1]["recall"]) - 0.95).abs() < 0.04, "{evaluation}");
}

#[test]
fn test_help_lists_parameters_and_completions_list_flags() {
    let dir = TestDir::new();
    for args in ["--help", "train --help", "compare --help"] {
        let help = dir.run_ok(args).stdout;
        for param in Learner::list_defaults().iter().flat_map(Learner::list_params) {
            assert!(help.contains(&format!("  {}=", param.name)), "{args}: {}", param.name);
        }
        assert!(help.contains("n_members=10"));
    }
    assert!(dir.run_ok("completions bash").stdout.contains("--train-rows"));
}

#[test]
fn test_predictions_match_across_instruction_sets() {
    let dir = TestDir::with_data(generate_circle(600));
    let run_with_simd = |instruction_set: &str, args: &str| {
        CommandOutput::from(
            dir.build_command(args).env("COMITE_SIMD", instruction_set).output().unwrap(),
        )
    };
    let parse_probabilities = |output: CommandOutput| -> Vec<f64> {
        parse_csv(&output.stdout)[1..].iter().map(|record| record[1].parse().unwrap()).collect()
    };
    for learner in list_learners() {
        dir.run_ok(&format!("train data.csv -o m -l {learner}"));
        let expected = parse_probabilities(dir.run_ok("predict m data.csv --proba"));
        let error = to_f64(&dir.run_json("evaluate m data.csv")["error"]);
        for instruction_set in comite::simd::list_instruction_sets() {
            let actual =
                parse_probabilities(run_with_simd(instruction_set, "predict m data.csv --proba"));
            assert_eq!(actual.len(), 600);
            let difference =
                actual.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
            assert!(difference < 2e-3, "{learner} on {instruction_set}: {difference}");
            assert_eq!(
                run_with_simd(instruction_set, &format!("train data.csv -o refit -l {learner}"))
                    .exit_code,
                Some(0)
            );
            let refit_error = to_f64(&dir.run_json("evaluate refit data.csv")["error"]);
            assert!(
                (refit_error - error).abs() < 0.03,
                "{learner} on {instruction_set}: {refit_error}, expected {error}"
            );
        }
    }
    assert!(run_with_simd("mmx", "train data.csv -o m").stderr.contains("COMITE_SIMD"));
}

#[test]
fn test_majority_error_is_computed_on_held_out_rows() {
    let dir = TestDir::with_data(generate_csv("t,x,class", 400, |row| {
        let is_rare = row % if row < 200 { 2 } else { 20 } == 0;
        // The offset keeps the rows distinct, so that all are held out.
        let x = generate_noise(row, 1) + row as f64 * 1e-7;
        format!("{row},{x},{}", if is_rare { "a" } else { "b" })
    }));
    for flags in ["--time t", "--time t --train-rows 200"] {
        let json = dir.run_json(&format!("train data.csv -o m {flags}"));
        assert!((to_f64(&json["majority_error"]) - 0.05).abs() < 1e-9, "{flags}");
    }
}

#[test]
fn test_held_out_error_is_at_least_the_training_error() {
    let dir = TestDir::with_data(generate_overlapping(300, 1));
    for seed in 0..10 {
        let json = dir.run_json(&format!("train data.csv -o m -l perceptron --seed {seed}"));
        let training_error = to_f64(&dir.run_json("evaluate m data.csv")["error"]);
        assert!(to_f64(&json["held_out_error"]) >= training_error - 1e-9, "{seed}");
    }
}

#[test]
fn test_summary_reflects_the_threshold_and_time_limit() {
    let dir = TestDir::with_data(generate_overlapping(3000, 1));
    let rates = &dir.run_json("train data.csv -o m --threshold recall=0.9")["at_threshold"];
    assert!((0.9..0.91).contains(&to_f64(&rates["recall"])), "{rates}");
    assert!((0.4..0.8).contains(&to_f64(&rates["precision"])), "{rates}");
    assert_eq!(dir.run_json("train data.csv -o m --time-limit 1e-9")["rows"], 1000);
}

#[test]
fn test_na_is_a_class_if_the_target_is_declared_categorical() {
    let format_row = |row: usize| format!("{},{}", row % 3, ["NA", "EU", "APAC"][row % 3]);
    let dir = TestDir::with_data(generate_csv("x,region", 30, format_row));
    assert!(dir.run_ok("train data.csv -o m -t region").stderr.contains("--categorical region"));
    dir.run_ok("train data.csv -o m --categorical region");
    let description = dir.run_json("inspect data.csv --categorical region");
    assert_eq!(to_f64(&description["columns"][1]["missing"]), 0.0);
    let json = dir.run_json("evaluate m data.csv");
    assert_eq!((to_f64(&json["rows"]), to_f64(&json["error"])), (30.0, 0.0));
}

#[test]
fn test_output_with_a_data_extension_is_rejected() {
    let dir = TestDir::with_data(generate_circle(40));
    dir.write_file("other.csv", "existing");
    dir.assert_fails("train data.csv -o other.csv", 2, "extension of other.csv");
    assert_eq!(dir.read_text("other.csv"), "existing");
    dir.run_ok("train data.csv -o m");
    dir.assert_fails("predict m data.csv -o out.xlsx", 2, "plain CSV");
}

#[test]
fn test_infinite_c_is_a_hard_margin() {
    let format_row = |row: usize| format!("{},{}", row % 7 + 9 * (row % 2), row % 2);
    let dir = TestDir::with_data(generate_csv("x,y", 40, format_row));
    dir.run_ok("train data.csv -o m -l svm:C=inf");
    assert_eq!(dir.run_json("inspect m")["params"]["C"], "inf");
    assert_eq!(dir.run_json("evaluate m data.csv")["error"], 0.0);
}
