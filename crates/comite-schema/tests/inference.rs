//! Parsing, interning, remedies and target validation.

use comite_runtime::{Error, Remedy};
use comite_schema::{
    Categories, DecimalSeparator, DeclaredType, Hints, Labels, MAX_CLASSES, RawColumn, TargetCheck,
    TargetError, encode_labels, format_date, infer, is_date, parse_required_numbers,
    validate_target,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn create_categories(values: &[impl AsRef<str>]) -> Categories {
    values.iter().map(|value| Some(value.as_ref())).collect()
}

fn create_column(values: &[&str]) -> RawColumn {
    RawColumn::text("x", create_categories(values))
}

fn parse_in_chunks(
    values: &[String],
    declared_type: DeclaredType,
    decimal: DecimalSeparator,
) -> RawColumn {
    let mut column = RawColumn::new("x", declared_type, decimal);
    for chunk in values.chunks(16) {
        column.append_chunk(column.parse_chunk(chunk.len(), |row| chunk[row].as_str().into()));
    }
    column
}

fn create_labels(class_count: i64, row_count: i64) -> Labels {
    Labels::from_integers(&Vec::from_iter((0..row_count).map(|row| row % class_count)))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn test_floats_round_trip_with_either_separator(numbers in prop::collection::vec(-1e6..1e6, 1..40)) {
        for decimal in [DecimalSeparator::Point, DecimalSeparator::Comma] {
            let format = |number: &f64| number.to_string().replace('.', &decimal.to_char().to_string());
            let values: Vec<String> = numbers.iter().map(format).collect();
            let column = parse_in_chunks(&values, DeclaredType::Unknown, decimal);
            prop_assert_eq!(&parse_required_numbers(column, None)?.values, &numbers);
        }
    }

    #[test]
    fn test_strings_are_encoded_in_order_of_first_occurrence(
        parts in prop::collection::vec((0..20usize, prop::sample::select(&["a", "b", "\0", "é"])), 1..80)
    ) {
        let values = Vec::from_iter(parts.iter().map(|&(length, prefix)| format!("{prefix}{}", "a".repeat(length))));
        let column = parse_in_chunks(&values, DeclaredType::Categories, DecimalSeparator::Point);
        prop_assert_eq!(column.into_text(), create_categories(&values));
    }
}

#[test]
fn test_codes_among_long_floats_remain_strings() {
    let codes = ["0012.5", "12345678901234567890", "infinity", "--0.12345678901234568"];
    let mut values = vec!["0.12345678901234568".to_string(); 8];
    values.extend(codes.map(String::from));
    let column = parse_in_chunks(&values, DeclaredType::Unknown, DecimalSeparator::Point);
    assert_eq!(codes.map(|code| column.contains_string(code)), [true; 4]);
}

#[test]
fn test_dates_use_the_spreadsheet_epoch() {
    let column = create_column(&["1970-01-01", "29FEB2000", "Dec 31, 2024 6:00 pm", "12:00"]);
    let days = parse_required_numbers(column, None).unwrap().values;
    assert_eq!(days, [25_569.0, 36_585.0, 45_657.75, 0.5]);
    let formatted: Vec<String> = days.into_iter().map(format_date).collect();
    assert_eq!(formatted, ["1970-01-01", "2000-02-29", "2024-12-31 18:00:00", "12:00:00"]);
    assert!(!is_date("1900-02-29") && !is_date("2024-13-01"));
    assert_eq!([1e9, f64::NAN].map(format_date), ["1000000000", "NaN"]);
}

#[test]
fn test_messages_have_a_remedy_and_no_flag() {
    for (values, expected) in [
        (["1.5", "2.5", "3,5"], Remedy::SpecifyDecimalSeparator),
        (["01/02/2024", "03/04/2024", "05/06/2024"], Remedy::SpecifyDateOrder),
    ] {
        let error = infer(vec![create_column(&values)], &Hints::default()).unwrap_err();
        assert!(!error.to_string().contains("--"), "{error}");
        assert!(matches!(error, Error::InvalidValue { remedy, .. } if remedy == Some(expected)));
    }
    let typed = infer(vec![create_column(&["250.1", "a", "b"])], &Hints::default()).unwrap();
    assert_eq!(typed.notes[0].message, "column x: 250.1 and 250.10 would be one category");
    assert_eq!(typed.notes[0].remedy, Some(Remedy::DeclareCategorical));
}

#[test]
fn test_identifier_targets_are_rejected_by_check_level() {
    let checks = [TargetCheck::ClassLimitOnly, TargetCheck::Lenient, TargetCheck::Strict];
    for (class_count, row_count, expected) in [
        (5, 5, [false, false, false]),
        (6, 6, [false, false, true]),
        (10, 20, [false, false, false]),
        (11, 20, [false, false, true]),
        (20, 20, [false, false, true]),
        (21, 21, [false, true, true]),
        (100, 150, [false, false, true]),
        (101, 150, [false, true, true]),
        (MAX_CLASSES as i64, 5000, [false, false, false]),
        (MAX_CLASSES as i64 + 1, 5000, [true, true, true]),
    ] {
        let labels = create_labels(class_count, row_count);
        let actual = checks.map(|check| validate_target(&labels, check).is_err());
        assert_eq!(actual, expected, "{class_count} classes in {row_count} rows");
    }
}

#[test]
fn test_strict_check_rejects_continuous_target() {
    let values = Vec::from_iter((0..210).map(|row| format!("{}.25", row % 21)));
    let labels = encode_labels(&create_categories(&values));
    assert_eq!(validate_target(&labels, TargetCheck::Lenient), Ok(()));
    let expected = TargetError::Continuous { class_count: 21, row_count: 210 };
    assert_eq!(validate_target(&labels, TargetCheck::Strict), Err(expected));
}
