//! Tests on the public datasets in the `COMITE_DATA` directory.

use crate::support::*;

fn read_public_data(name: &str) -> String {
    let directory = std::env::var_os("COMITE_DATA").expect("COMITE_DATA is not set");
    std::fs::read_to_string(std::path::Path::new(&directory).join(name)).unwrap()
}

#[test]
#[ignore = "needs COMITE_DATA"]
fn test_titanic_default_target_is_rejected() {
    let data = read_public_data("raw/titanic.csv");
    TestDir::with_data(data).assert_fails("train data.csv", 1, "Survived");
}

#[test]
#[ignore = "needs COMITE_DATA"]
fn test_parkinsons_error_is_higher_with_a_group_split() {
    let data = read_public_data("raw/parkinsons.data");
    let by_person = data.trim_end().lines().map(|line| {
        let (name, rest) = line.split_once(',').unwrap();
        format!("{},{rest}\n", name.rsplit_once('_').map_or(name, |(person, _)| person))
    });
    let dir = TestDir::with_data(String::from_iter(by_person));
    let compute_error = |flag| {
        to_f64(&dir.run_json(&format!("train data.csv -t status {flag} name"))["held_out_error"])
    };
    assert!(compute_error("--ignore") < 0.11);
    assert!((0.11..0.27).contains(&compute_error("--group")));
}

#[test]
#[ignore = "needs COMITE_DATA"]
fn test_oversampling_pima_does_not_bias_the_estimate() {
    let data = read_public_data("small/pima.csv");
    let duplicates = data.lines().filter(|line| line.ends_with("positive"));
    let duplicates = String::from_iter(duplicates.map(|line| format!("{line}\n")));
    assert_eq!(duplicates.lines().count(), 268);
    let dir = TestDir::with_data(data + &duplicates);
    assert!((0.21..0.30).contains(&to_f64(&dir.run_json("train data.csv")["held_out_error"])));
    let comparison = dir.run_json("compare data.csv -l committee --folds 5");
    assert!((0.21..0.30).contains(&to_f64(&comparison["results"][0]["error"])));
}
