use crate::support::*;

fn extract_headings(page: &str) -> Vec<&str> {
    page.split("<h2>").skip(1).map(|rest| rest.split_once("</h2>").unwrap().0).collect()
}

#[test]
fn test_training_report_has_all_applicable_sections() {
    let dir = TestDir::with_data(generate_circle(150));
    dir.run_ok("train data.csv -o m --report r.html");
    let expected = [
        "Model",
        "Decision boundary",
        "Metrics",
        "Confusion matrix",
        "ROC curve",
        "Calibration",
        "Column importance",
        "Learning curve",
        "Distances between members",
    ];
    assert_eq!(extract_headings(&dir.read_text("r.html")), expected);
    let with_report = dir.read_bytes("m");
    dir.run_ok("train data.csv -o m");
    assert!(dir.read_bytes("m") == with_report);
}

#[test]
fn test_every_learner_generates_a_report_on_small_data() {
    for data in [generate_circle(60), "x,class\n0,a\n1,b\n".into(), "a 1:1\nb 2:1\n".repeat(9)] {
        let dir = TestDir::with_data(data);
        for learner in list_learners() {
            dir.run_ok(&format!("train data.csv -o m -l {learner} --report train.html"));
            dir.run_ok("evaluate m data.csv --report test.html");
            assert!(extract_headings(&dir.read_text("train.html")).contains(&"Metrics"));
            assert!(!dir.read_text("test.html").contains("NaN"), "{learner}");
        }
    }
}

#[test]
fn test_importance_finds_the_informative_column_in_a_large_sorted_file() {
    let generate_sorted = |row_count: usize| {
        generate_csv("noise,category,signal,class", row_count, |row| {
            let (class, shift) = if row < row_count / 2 { ("a", 0.0) } else { ("b", 3.0) };
            let category = ["u", "v", "w"][row % 3];
            format!(
                "{},{category},{},{class}",
                generate_noise(row, 1),
                generate_noise(row, 2) + shift
            )
        })
    };
    let dir = TestDir::with_data(generate_sorted(100));
    dir.write_file("long.csv", generate_sorted(300_000));
    dir.run_ok("train data.csv -o m");
    dir.run_ok("evaluate m long.csv --report r.html");
    let page = dir.read_text("r.html");
    let first_row = page.split_once("Column importance").unwrap().1.split("<tr>").nth(2).unwrap();
    assert!(first_row.contains(">signal<"), "{first_row}");
    let error_increase: f64 = first_row.split(['+', '%']).nth(1).unwrap().parse().unwrap();
    assert!((45.0..55.0).contains(&error_increase), "{first_row}");
}

#[test]
fn test_user_text_is_html_escaped() {
    let dir = TestDir::with_data(
        generate_circle(60).replace("in\n", "<b>x</b>\n").replace("x,y", "<i>,y"),
    );
    dir.run_ok("train data.csv -o m --report train.html");
    dir.run_ok("compare data.csv data.csv --folds 2 -l committee:pos_label=<b>x</b> -l committee --report c.html");
    for page in [dir.read_text("train.html"), dir.read_text("c.html")] {
        assert!(page.contains("&lt;b&gt;x") && !page.contains("<b>") && !page.contains("<i>"));
    }
    assert_eq!(extract_headings(&dir.read_text("c.html"))[0], "Critical-difference diagram");
}

#[test]
fn test_training_curve_is_in_the_summary_and_the_report() {
    let dir = TestDir::with_data(generate_circle(100));
    for (learner, key, count) in [
        ("perceptron:max_iter=7,tol=none", "epoch_errors", "epochs"),
        ("mlp:max_iter=7", "epoch_losses", "epochs"),
        ("adaboost:n_estimators=7", "round_errors", "rounds"),
        ("boosted-trees:n_estimators=7,early_stopping=false", "round_losses", "rounds"),
    ] {
        let json = dir.run_json(&format!("train data.csv -o m -l {learner} --report r.html"));
        assert_eq!((json[key].as_array().unwrap().len(), to_f64(&json[count])), (7, 7.0));
        assert!(extract_headings(&dir.read_text("r.html")).contains(&"Training"));
        assert!(dir.run_ok("inspect m").stdout.contains(&format!("after 7 {count}")));
    }
}
