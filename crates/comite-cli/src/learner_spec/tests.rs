use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn parse_value(spec: &str, key: &str) -> Value {
    parse_spec(spec, |_| {}).unwrap().get_params()[key].clone()
}

fn get_error_message(spec: &str) -> String {
    parse_spec(spec, |_| {}).unwrap_err().to_string()
}

#[test]
fn test_values_are_parsed_by_parameter_type() {
    for (assignment, expected) in [
        ("kernel=rbfxlaplace", json!(["rbf", "laplace"])),
        ("gamma=0.1xscalex4e-3", json!([0.1, "scale", 0.004])),
        ("components=committeexmetric_committee", json!(["committee", "metric_committee"])),
        ("components=linear_committee", json!("linear_committee")),
        ("boosting=auto", json!(null)),
        ("calibrate=False", json!(false)),
        ("scaling=none", json!("none")),
        ("scaling=auto", json!(null)),
        ("min_distance=None", json!(null)),
        ("max_epochs=1e4", json!(10000)),
        ("threshold=recall=0.9", json!("recall=0.9")),
        ("threshold=cost=5:1", json!("cost=5:1")),
        ("threshold=0.2", json!(0.2)),
        ("pos_label=+1", json!("+1")),
        ("pos_label=Box", json!("Box")),
        ("class_weight=balanced", json!("balanced")),
        ("class_weight=x:2xFox:0.5", json!({"x": 2.0, "Fox": 0.5})),
        (r#"class_weight={"a,b":2,"c":1}"#, json!({"a,b": 2.0, "c": 1.0})),
    ] {
        let key = assignment.split('=').next().unwrap();
        assert_eq!(
            parse_value(&format!("committee:{assignment},cv=3"), key),
            expected,
            "{assignment}"
        );
    }
}

#[test]
fn test_invalid_spec_error_names_the_parameter() {
    assert!(get_error_message("comittee").contains("committee"));
    assert!(get_error_message("committee:gama=1").contains("gamma"));
    assert!(get_error_message("committee:gamma=nan").contains("nan"));
    assert!(get_error_message("committee:softness=-1").contains("softness"));
    assert!(get_error_message("committee:balance,cv=3").contains("balance"));
    assert!(get_error_message("committee:scaling=None").contains("auto"));
}

#[test]
fn test_default_values_round_trip() {
    for learner in Learner::list_defaults() {
        for (key, value) in learner.get_params() {
            let spec = format!("{}:{key}={}", learner.name(), format_value(&learner, &key, &value));
            assert_eq!(parse_spec(&spec, |_| {}), Ok(learner.clone()), "{spec}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn test_formatted_values_round_trip(name in "[ax1,:=\"{ ]{0,5}", number in 1e-12..1e6f64) {
        let learner = Learner::default();
        for (key, expected) in [
            ("pos_label", json!(name)),
            ("class_weight", json!({ &name: number })),
            ("gamma", json!([number, number / 3.0])),
        ] {
            let spec = format!("committee:{key}={},cv=3", format_value(&learner, key, &expected));
            prop_assert_eq!(parse_value(&spec, key), expected, "{}", spec);
        }
    }
}
