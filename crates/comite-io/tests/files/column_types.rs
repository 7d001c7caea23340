use comite::Control;
use comite::typing::{DateOrder, Kind, MAX_DISTINCT_STRINGS, Role};
use comite_io::{ReadOptions, TrainingSet, describe_data, parse_codes};

use crate::support::*;

/// Generates a CSV file whose first column is under test.
fn generate_csv(name: &str, count: usize, value: impl Fn(usize) -> String) -> String {
    generate_lines(&format!("{name},other,class"), count, |row| {
        format!("{},{},{}", value(row), row % 3, row % 2)
    })
}

fn create_csv(values: &[&str]) -> String {
    generate_csv("x", values.len(), |row| values[row].into())
}

fn format_first_column(dataset: &TrainingSet) -> Vec<String> {
    format_rows(&dataset.features)
        .iter()
        .map(|row| row.rsplit_once(' ').unwrap().0.into())
        .collect()
}

#[test]
fn test_missing_value_tokens() {
    let dataset = read_table(create_csv(&[
        "1", "", "NA", "?", "n/a", "NaN", "NULL", "#DIV/0!", "-", "None", "2",
    ]));
    assert_eq!(format_first_column(&dataset).concat(), "1_________2");
    assert_eq!(dataset.warnings, []);
    assert_eq!(
        format_first_column(&read_table(create_csv(&["bank", "none", "NA", "Na", "bank"]))),
        ["'bank'", "'none'", "_", "'Na'", "'bank'"]
    );
}

#[test]
fn test_invalid_number_is_missing_with_a_warning() {
    let dataset = read_table(generate_csv("age", 1000, |row| {
        if row == 500 { "abt 40".into() } else { format!("{row}.5") }
    }));
    assert_eq!(format_first_column(&dataset)[499..502], ["499.5", "_", "501.5"]);
    assert_contains(&dataset.warnings[0], &["line 502", "column age", "abt 40"]);
}

#[test]
fn test_numeric_codes_with_a_string_are_categorical() {
    let dataset =
        read_table(generate_csv("doors", 100, |row| ["2", "3.0", "4", "5more"][row % 4].into()));
    assert_eq!(format_first_column(&dataset)[..4], ["'2'", "'3'", "'4'", "'5more'"]);
}

#[test]
fn test_infinity_error_has_a_location() {
    for infinite in ["inf", "-Infinity", "1e999"] {
        assert_read_error(
            create_csv(&["1", "2", infinite, "3"]),
            &["data.csv, line 4, column x", "infinite"],
        );
    }
}

#[test]
fn test_booleans_percentages_and_units() {
    assert_eq!(
        format_first_column(&read_table(create_csv(&["TRUE", "false", "", "True"]))),
        ["1", "0", "_", "1"]
    );
    assert_eq!(
        format_first_column(&read_table(create_csv(&["12.5%", "7 %", "−1", "１２"]))),
        ["0.125", "0.07", "-1", "12"]
    );
    assert_eq!(
        format_first_column(&read_table(create_csv(&["1 kg", "2.5kg", "3 kg", "4 kg"]))),
        ["1", "2.5", "3", "4"]
    );
    assert_eq!(
        format_first_column(&read_table(create_csv(&["A11", "A12", "A13", "A14"])))[0],
        "'A11'"
    );
}

#[test]
fn test_date_formats_parse_to_the_same_value() {
    let formats = [
        ["2024-01-31", "2024-03-02 12:00"],
        ["2024/01/31", "2024-03-02T14:00:00+02:00"],
        ["31/01/2024", "02/03/2024 12:00:00"],
        ["1/31/24", "3/2/24 12:00 PM"],
        ["31.01.2024", "02.03.2024 12:00"],
        ["31 Jan 2024", "\"March 2, 2024 12:00\""],
        ["45322", "45353.5"],
    ];
    for values in formats {
        assert_eq!(
            format_first_column(&read_table(create_csv(&values))),
            ["45322", "45353.5"],
            "{values:?}"
        );
    }
}

#[test]
fn test_ambiguous_date_order_is_an_error() {
    let text = create_csv(&["01/02/2024", "03/02/2024"]);
    assert_read_error(&text, &["line 2", "01/02/2024", "--date-order"]);
    let options = ReadOptions { date_order: Some(DateOrder::DayFirst), ..ReadOptions::default() };
    assert_eq!(
        format_first_column(&read_with_options(text, &options).unwrap()),
        ["45323", "45325"]
    );
    assert_read_error(create_csv(&["13/02/2024", "02/13/2024"]), &["line 3", "other order"]);
}

#[test]
fn test_case_is_folded_except_in_short_codes() {
    assert_eq!(
        format_first_column(&read_table(create_csv(&["male", "MALE", "male", "male."]))),
        ["'male'"; 4]
    );
    assert_eq!(
        format_first_column(&read_table(create_csv(&["Aa", "AA", "aa", "AA"]))),
        ["'Aa'", "'AA'", "'aa'", "'AA'"]
    );
}

#[test]
fn test_id_and_free_text_columns_are_dropped() {
    type ValueGenerator = fn(usize) -> String;
    let cases: [(&str, ValueGenerator, Role); 6] = [
        ("n", |row| row.to_string(), Role::RowNumber),
        ("n", |row| (row * 7 % 40).to_string(), Role::RowNumber),
        ("CustomerId", |row| (row * 7919 % 10_007).to_string(), Role::Id),
        ("name", |row| format!("p{row}"), Role::Id),
        ("remark", |row| format!("it was seen on day {}", row % 30), Role::FreeText),
        ("void", |_| String::new(), Role::Empty),
    ];
    for (name, value, role) in cases {
        let dataset = read_table(generate_csv(name, 40, value));
        assert_eq!(
            (dataset.schema.columns[0].role, list_feature_names(&dataset)),
            (role, vec!["other"])
        );
        assert_contains(&dataset.notes[0], &[name, &role.to_string()]);
        assert_eq!(
            list_feature_names(&read_table(generate_csv(name, 19, value))).len(),
            1 + usize::from(role != Role::Empty)
        );
    }
    assert_eq!(
        list_feature_names(&read_table(
            generate_csv("paid", 40, |row| (row * 7919 % 10_007).to_string())
        ))
        .len(),
        2
    );
}

#[test]
fn test_options_override_type_inference() {
    let text = generate_csv("n", 40, |row| format!("{row:02}"));
    let numeric = ReadOptions { numeric: vec!["n".into()], ..ReadOptions::default() };
    assert_eq!(format_first_column(&read_with_options(&text, &numeric).unwrap())[1], "1");
    let categorical = ReadOptions { categorical: vec!["1,Other".into()], ..ReadOptions::default() };
    assert_eq!(
        format_rows(&read_with_options(&text, &categorical).unwrap().features)[1],
        "'01' '1'"
    );
}

#[test]
fn test_category_count_is_bounded() {
    let count = 3 * MAX_DISTINCT_STRINGS;
    let dataset = read_table(generate_csv("user", count, |row| {
        format!("u{}", if row % 2 == 0 { row % 10 } else { row })
    }));
    let comite::data::Values::Categories(values) =
        &get_table(&dataset.features).columns()[0].values
    else {
        panic!()
    };
    assert_eq!((values.levels.len(), values.get(count - 2)), (MAX_DISTINCT_STRINGS, Some("u8")));
    assert_eq!(
        read_table(generate_csv("user", count, |row| format!("u{row}"))).schema.columns[0].role,
        Role::Id
    );
    let format_timestamp = |row: usize| {
        format!(
            "2024-01-{:02} {:02}:{:02}:{:02}",
            row / 86_400 + 1,
            row / 3600 % 24,
            row / 60 % 60,
            row % 60
        )
    };
    assert!(
        !format_first_column(&read_table(generate_csv(
            "seen",
            MAX_DISTINCT_STRINGS + 50,
            format_timestamp
        )))
        .contains(&"_".into())
    );
}

#[test]
fn test_codes_map_strings_to_numbers() {
    let read_with_codes = |codes| {
        read_with_options(
            create_csv(&["x", "o", "x", "b"]),
            &ReadOptions {
                codes: parse_codes(codes).unwrap(),
                header: Some(true),
                ..ReadOptions::default()
            },
        )
        .unwrap()
    };
    assert_eq!(format_first_column(&read_with_codes("x=1, o=-1,b=0")), ["1", "-1", "1", "0"]);
    assert_eq!(read_prediction_rows(&read_with_codes("x=1,o=-1,b=0"), "x,other\no,1\n"), ["-1 1"]);
    assert_contains(&read_with_codes("x=1").warnings[0], &["remains categorical", "\"o\""]);
    assert_contains(&read_with_codes("x=1,o=2,b=3,q=4").warnings[0], &["\"q\""]);
    assert!(
        ["x", "x=", "=1", "x=inf", "x=1,x=2", "1=2"].iter().all(|text| parse_codes(text).is_err())
    );
}

#[test]
fn test_weight_group_and_time_columns_are_not_features() {
    let text = "x,class,w,who,when\n1,a,2,bo,2024-01-31\n2,,9,cy,2024-02-01\n3,b,0.5,al,2024-02-02\n4,a,1,bo,2024-02-03\n";
    let name = |name: &str| Some(name.to_owned());
    let options = ReadOptions {
        weight: name("w"),
        group: name("who"),
        time: name("5"),
        ..ReadOptions::default()
    };
    let dataset = read_with_options(text, &options).unwrap();
    assert_eq!(
        (list_feature_names(&dataset), dataset.target.as_str(), dataset.unlabeled_count),
        (vec!["x"], "class", 1)
    );
    assert_eq!((dataset.weights, dataset.groups), (Some(vec![2.0, 0.5, 1.0]), Some(vec![0, 1, 0])));
    assert_eq!(dataset.times, Some(vec![45322.0, 45324.0, 45325.0]));
    for (weight, message) in [("-1", "negative"), ("NaN", "missing"), ("heavy", "not a number")] {
        let error = read_with_options(text.replace("0.5", weight), &options).unwrap_err();
        assert_contains(error, &["line 4, column w", message]);
    }
}

#[test]
fn test_na_is_a_group() {
    let options = ReadOptions { group: Some("g".into()), ..ReadOptions::default() };
    let dataset = read_with_options("g,x,class\nNA,1,a\nEU,2,b\nNA,3,b\n,4,a\n,5,a\n", &options);
    assert_eq!(dataset.unwrap().groups, Some(vec![0, 1, 0, 2, 3]));
}

#[test]
fn test_describe_accepts_an_ambiguous_target() {
    let text = "when,sex,fare\n2024-01-31,f,7.5\n2024-02-29 06:00,m,\n2023-12-01,f,9\n";
    let description =
        describe_data(create_source(text), &ReadOptions::default(), &Control::default()).unwrap();
    assert_contains(description.problem.unwrap(), &["ambiguous", "sex"]);
    let columns: Vec<_> =
        description.columns.iter().map(|c| (c.kind, c.missing_count, c.values.as_str())).collect();
    assert_eq!(
        columns,
        [
            (Kind::Date, 0, "2023-12-01 to 2024-02-29 06:00:00"),
            (Kind::Category, 0, "f, m"),
            (Kind::Number, 1, "7.5 to 9")
        ]
    );
    let description =
        describe_data(create_source(text), &create_target_options("sex"), &Control::default())
            .unwrap();
    assert_eq!(
        (description.classes, description.feature_count),
        (vec![("f".into(), 2), ("m".into(), 1)], 2)
    );
}

#[test]
fn test_case_is_folded_in_y_and_n() {
    let dataset = read_table("smokes,class\nY,a\ny,b\nY,a\nN,b\nN,a\nn,b\n");
    assert_eq!(format_rows(&dataset.features), ["'Y'", "'Y'", "'Y'", "'N'", "'N'", "'N'"]);
}

#[test]
fn test_categorical_codes_preserve_their_digits() {
    let values = ["038", "38", "V45", "E849", "1234567890123456", "12345678901234567891"];
    let expected: Vec<String> = values.iter().map(|value| format!("'{value}'")).collect();
    assert_eq!(format_first_column(&read_table(create_csv(&values))), expected);
    assert_eq!(
        format_first_column(&read_table(create_csv(&["038", "38", "007.5"]))),
        ["38", "38", "7.5"]
    );
    let dataset = read_table(create_csv(&["250.10", "V45", "E849"]));
    assert_contains(dataset.notes.join("\n"), &["250.1 and 250.10", "--categorical"]);
}

#[test]
fn test_recurring_strings_with_few_numbers_are_categorical() {
    let value = |index: usize| {
        if index < 30 { index.to_string() } else { ["red", "blue"][index % 2].into() }
    };
    let dataset = read_table(generate_lines("c,k,class", 1000, |index| {
        format!("{},1,{}", value(index), index % 3)
    }));
    assert_eq!(format_first_column(&dataset)[998..], ["'red'", "'blue'"]);
}

#[test]
fn test_durations_parse_as_days() {
    let dataset =
        read_table(create_csv(&["0 days 06:00:00", "2 days 12:00:00", "-1 days +18:00:00"]));
    assert_eq!(format_first_column(&dataset), ["0.25", "2.5", "-0.25"]);
}
