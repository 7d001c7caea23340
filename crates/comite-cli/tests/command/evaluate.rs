use serde_json::json;

use crate::support::*;

fn train_model() -> TestDir {
    let dir = TestDir::with_data("x,class\n0,a\n0.1,a\n5,b\n5.1,b\n");
    dir.run_ok("train data.csv -o m --positive a");
    dir
}

#[test]
fn test_metrics_use_the_positive_class_of_the_model() {
    let dir = train_model();
    dir.write_file("new.csv", "class,x\na,0\na,0\na,5\nb,5\n,5\n");
    let json = dir.run_json("evaluate m new.csv");
    assert_eq!((&json["rows"], &json["error"]), (&json!(4), &json!(0.25)));
    assert_eq!(json["confusion"], json!([[2, 1], [0, 1]]));
    assert_eq!((&json["f1"], &json["per_class"][1]["precision"]), (&json!(0.8), &json!(0.5)));
    assert_eq!(json["notes"], json!(["skipped 1 row with no label"]));
    assert!(dir.run_ok("evaluate m new.csv").stdout.contains("25.0%"));
}

#[test]
fn test_weights_are_equivalent_to_repeated_rows() {
    let dir = train_model();
    dir.write_file("weighted.csv", "x,w,class\n0,3,a\n5,1,a\n5,2,b\n1,0,b\n");
    dir.write_file("repeated.csv", "x,class\n0,a\n0,a\n0,a\n5,a\n5,b\n5,b\n");
    let weighted = dir.run_json("evaluate m weighted.csv --weight w");
    let repeated = dir.run_json("evaluate m repeated.csv");
    for metric in comite::metrics::Metric::ALL.map(|metric| metric.name()) {
        assert!((to_f64(&weighted[metric]) - to_f64(&repeated[metric])).abs() < 1e-12, "{metric}");
    }
}

#[test]
fn test_unknown_labels_are_misclassified_or_rejected() {
    let dir = train_model();
    dir.write_file("new.csv", "x,class\n0,a\n5,c\n");
    let json = dir.run_json("evaluate m new.csv --report r.html");
    assert_eq!((&json["error"], &json["classes"]), (&json!(0.5), &json!(["a", "b", "c"])));
    assert!(json["warnings"][0].as_str().unwrap().ends_with("unknown label: c"));
    dir.write_file("new.csv", "x,class\n0,d\n5,c\n");
    dir.assert_fails("evaluate m new.csv", 1, "not the model's classes");
    dir.write_file("new.csv", "x\n0\n5\n");
    dir.assert_fails("evaluate m new.csv", 1, "class");
}

#[test]
fn test_auc_is_undefined_for_one_class() {
    let dir = train_model();
    dir.write_file("new.csv", "x,class\n0,a\n5,a\n");
    let json = dir.run_json("evaluate m new.csv --report r.html");
    assert_eq!((&json["auc"], &json["error"]), (&json!(null), &json!(0.5)));
}
