//! Edge cases that are known to break other classifiers.

use serde_json::json;

use crate::support::*;

const CLUSTERS: [f64; 6] = [0.0, 0.1, 5.0, 5.1, 10.0, 10.1];
const CLASSES: [&str; 6] = ["a", "a", "b", "b", "c", "c"];

fn create_clusters(transform: impl Fn(f64) -> f64) -> TestDir {
    TestDir::with_data(generate_csv("x,class", 6, |row| {
        format!("{:e},{}", transform(CLUSTERS[row]), CLASSES[row])
    }))
}

#[test]
fn test_zero_weight_class_has_zero_probability() {
    let format_row =
        |row: usize| format!("{},{},{}", CLUSTERS[row], u8::from(row / 2 != 1), CLASSES[row]);
    let dir = TestDir::with_data(generate_csv("x,w,class", 6, format_row));
    for learner in list_learners() {
        let records = dir.fit_predict(&format!("--weight w -l {learner}"));
        let predicted = get_column(&records, 0);
        assert_eq!([&predicted[..2], &predicted[4..]], [["a", "a"], ["c", "c"]], "{learner}");
        assert!(records.iter().all(|record| record.len() == 4 && record[2] == "0.0"), "{learner}");
    }
}

#[test]
fn test_invalid_data_error_names_the_cause() {
    for (data, cause) in [
        ("x,w,class\n0,0,a\n1,0,b\n", "weights"),
        ("x,w,class\n0,1,a\n1,-1,b\n", "line 3, column w"),
        ("x,w,class\n0,1,a\n1,NaN,b\n", "line 3, column w"),
        ("x,w,class\n0,1,a\n1,1,a\n", "one class"),
        ("x,w,class\n", "no rows"),
        ("x,w,class\n0,1,a\ninf,1,b\n", "line 3, column x"),
    ] {
        TestDir::with_data(data).assert_fails("train data.csv --weight w", 1, cause);
    }
}

#[test]
fn test_two_rows_are_classified_correctly() {
    let dir = TestDir::with_data("x,y,class\n1,2,a\n99999,99999,b\n");
    for learner in list_learners().into_iter().chain(["committee:kernel=poly,degree=2"]) {
        let records = dir.fit_predict(&format!("-l {learner}"));
        assert_eq!(get_column(&records, 0), ["a", "b"], "{learner}");
        let probabilities: Vec<f64> =
            get_column(&records, 1).iter().map(|field| field.parse().unwrap()).collect();
        assert!(probabilities[0] > 0.5 && probabilities[1] < 0.5, "{learner}");
    }
}

#[test]
fn test_rare_class_has_a_probability_column() {
    for rare_count in [1, 2] {
        let dir = TestDir::with_data(generate_csv("x,class", 98 + rare_count, |row| {
            format!(
                "{},{}",
                generate_noise(row, 1) + (row / 49 * 5) as f64,
                ["a", "c", "b"][row / 49]
            )
        }));
        let records = dir.fit_predict("--report r.html");
        assert!(
            records[..98].iter().zip(0..).all(|(record, row)| record[0] == ["a", "c"][row / 49])
        );
        let get_rare_probability = |row: usize| records[row][2].parse::<f64>().unwrap();
        assert!(get_rare_probability(98) > get_rare_probability(0));
        dir.run_ok("compare data.csv --folds 3 -l committee");
    }
}

#[test]
fn test_conflicting_duplicates_get_the_majority_label() {
    let duplicates = "9,9,in\n".repeat(7) + &"9,9,out\n".repeat(3);
    let dir = TestDir::with_data(generate_circle(60) + &duplicates);
    assert_eq!(dir.fit_predict("")[60][0], "in");
    assert!(dir.run_ok("train data.csv -o m -l committee:softness=0").stderr.contains("epochs"));
}

#[test]
fn test_low_cardinality_rows_are_not_grouped_as_duplicates() {
    let dir = TestDir::with_data(generate_csv("a,b,c,class", 800, |row| {
        let values = [1, 2, 4].map(|bit| if row & bit == 0 { "no" } else { "yes" });
        format!("{},{}", values.join(","), (row % 8).count_ones() % 2)
    }));
    assert!(to_f64(&dir.run_json("train data.csv -o m")["held_out_error"]) < 0.01);
    assert_eq!(dir.run_json("evaluate m data.csv")["error"], 0.0);
    assert_eq!(dir.run_json("compare data.csv -l committee --folds 3")["results"][0]["error"], 0.0);
}

#[test]
fn test_constant_column_does_not_change_predictions() {
    for learner in list_learners() {
        let flags = format!("-l {learner}");
        let baseline = TestDir::with_data(generate_circle(120)).fit_predict(&flags);
        for constant in ["2024", "14.62"] {
            let data = generate_csv("x,k,y,class", 120, |row| {
                let (x, y, class) = generate_point(row);
                format!("{x},{constant},{y},{class}")
            });
            assert_eq!(
                get_column(&TestDir::with_data(data).fit_predict(&flags), 0),
                get_column(&baseline, 0),
                "{learner}"
            );
        }
        let data = generate_csv("k,class", 30, |row| format!("7,{}", ["a", "b", "b"][row % 3]));
        let records = TestDir::with_data(data).fit_predict(&flags);
        assert!(records.iter().all(|record| record[0] == "b" && record[1] != "NaN"), "{learner}");
    }
}

#[test]
fn test_predictions_are_invariant_to_scale_and_offset() {
    for learner in list_learners() {
        let flags = format!("-l {learner}");
        let baseline = create_clusters(|x| x).fit_predict(&flags);
        assert!(learner != "committee" || get_column(&baseline, 0) == CLASSES);
        for dir in [
            create_clusters(|x| x + 1e9),
            create_clusters(|x| x * 1e-12),
            create_clusters(|x| x * 1e200),
        ] {
            assert_eq!(
                get_column(&dir.fit_predict(&flags), 0),
                get_column(&baseline, 0),
                "{learner}"
            );
        }
    }
}

#[test]
fn test_scaling_is_robust_to_an_outlier() {
    let dir = TestDir::with_data(generate_circle(300) + "1e6,0,out\n");
    assert!(to_f64(&dir.run_json("train data.csv")["held_out_error"]) < 0.1);
}

#[test]
fn test_label_format_is_preserved() {
    let numbers =
        TestDir::with_data("x,class\n0,1\n0.1,+1\n0.2,1.0\n0.3,1\n5,2\n5.1,2\n").fit_predict("");
    assert_eq!(get_column(&numbers, 0), ["1", "1", "1", "1", "2", "2"]);
    let strings = TestDir::with_data("x,class\n0,hid\n0.1,hid\n5,hId\n5.1,hId\n").fit_predict("");
    assert_eq!(get_column(&strings, 0), ["hid", "hid", "hId", "hId"]);
}

#[test]
fn test_continuous_target_is_rejected() {
    let dir = TestDir::with_data(generate_circle(100).replace("x,y,class", "x,y,side"));
    dir.assert_fails("train data.csv -t y", 1, "side");
}

#[test]
fn test_training_excludes_id_columns_and_unlabeled_rows() {
    let dir = TestDir::with_data(generate_csv("id,name,x,class", 61, |row| {
        format!("{},person{row},{},{}", row + 1, generate_noise(row, 1), ["a", "b", ""][row / 30])
    }));
    let summary = dir.run_ok("train data.csv -o m").stdout;
    assert!(summary.contains("id (running number)") && summary.contains("1 row with no label"));
    let model = dir.run_json("inspect m");
    assert_eq!((&model["columns"], &model["rows"]), (&json!(["x"]), &json!(60)));
    assert_eq!(dir.run_ok("predict m data.csv").stdout.lines().count(), 62);
    assert!(dir.run_ok("inspect data.csv").stdout.contains("left out: running number"));
}
