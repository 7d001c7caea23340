//! ARFF as Weka reads it.

use comite::data::Values;
use comite::typing::format_date;
use comite_io::BatchOptions;

use crate::support::*;

fn create_arff(attribute: &str, classes: &str, rows: &[&str]) -> String {
    let rows = rows.join("\n");
    format!("@relation r\n@attribute {attribute}\n@attribute class {{{classes}}}\n@data\n{rows}\n")
}

#[test]
fn test_dates_follow_their_pattern() {
    for (pattern, text, expected) in [
        ("yy-MM-dd", "24-01-05", "2024-01-05"),
        ("yy-MM-dd", "75-01-05", "1975-01-05"),
        ("MM.dd.yyyy", "01.02.2024", "2024-01-02"),
        ("yyyyMMdd", "20231231", "2023-12-31"),
        ("yyyyMMddHHmm", "202312310830", "2023-12-31 08:30:00"),
        ("yyyy", "1999", "1999-01-01"),
        ("yyyy-DDD", "2024-060", "2024-02-29"),
        ("EEE, d MMM yyyy h:mm a", "Fri, 5 Jan 2024 12:05 AM", "2024-01-05 00:05:00"),
        ("MMMM d, yyyy h a", "March 5, 2024 3 PM", "2024-03-05 15:00:00"),
        ("yyyy-MM-dd'T'HH:mm:ssXXX", "2024-01-05T10:00:00+02:00", "2024-01-05 08:00:00"),
        ("HH:mm", "08:15", "08:15:00"),
    ] {
        let row = format!("\"{text}\",a");
        let dataset =
            read_table(create_arff(&format!("d date \"{pattern}\""), "a,b", &[&row, "?,b"]));
        let Values::Numbers(days) = &get_table(&dataset.features).columns()[0].values else {
            panic!("{pattern}")
        };
        assert_eq!(format_date(days[0]), expected);
    }
    let attributes = "e date dd/MM/yyyy\n@attribute d date MM/dd/yyyy";
    let dataset = read_table(create_arff(attributes, "a,b", &["01/02/2024,01/02/2024,a", "?,?,b"]));
    assert_eq!(format_rows(&dataset.features)[0], "45323 45293");
}

#[test]
fn test_instance_weights_are_sample_weights() {
    let text =
        create_arff("x numeric", "a,b", &["1,a {2}", "2,b,{3}", "5,? {9}", "{0 3}, {0.5}", "4,b"]);
    let dataset = read_table(&text);
    assert_eq!(list_labels(&dataset), ["a", "b", "a", "b"]);
    assert_eq!(dataset.weights, Some(vec![2.0, 3.0, 0.5, 1.0]));
    let options = BatchOptions { read_labels: true, ..create_batch_options(&dataset) };
    assert_eq!(
        read_batches(text, options).unwrap().0[0].weights,
        Some(vec![2.0, 3.0, 9.0, 0.5, 1.0])
    );
    assert_eq!(read_table(create_arff("x numeric", "a,b", &["1,a", "2,b"])).weights, None);
}

#[test]
fn test_dense_and_sparse_rows_mix_and_share_escapes() {
    let rows = [r"1,'a\tb'", r"{0 2, 1 '5\%'}", r"3 '5\045'", "{0 4}"];
    let dataset = read_table(create_arff("x numeric", r"'a\tb','5\%'", &rows));
    assert_eq!(format_rows(&dataset.features), ["1", "2", "3", "4"]);
    assert_eq!(list_labels(&dataset), ["a\tb", "5%", "5%", "a\tb"]);
}

#[test]
fn test_omitted_nominal_value_is_the_first_declared() {
    let dataset = read_table(create_arff("is_real {real,fake}", "a,b", &["{1 b}", "{0 fake}"]));
    assert_eq!(format_rows(&dataset.features), ["'real'", "'fake'"]);
}

#[test]
fn test_invalid_rows_are_errors_with_a_location() {
    for (attribute, row, message) in [
        ("x numeric", "3,zzz", "column class: \"zzz\" is not among"),
        ("x numeric", "abc,a", "column x: \"abc\" is not a number"),
        ("x numeric", "3,a {-1}", "weight"),
        ("x numeric", "{0 1, 0 2}", "twice"),
        ("x numeric", "{0 1", "braces"),
        ("x numeric", "3,'a", "unclosed quote"),
        ("d date yyyy-MM-dd", "2024-02-30,a", "date pattern"),
    ] {
        assert_read_error(create_arff(attribute, "a,b", &["?,b", row]), &["line 6", message]);
    }
    assert_read_error(create_arff("d date YYYY-ww", "a,b", &[]), &["line 2", "not supported"]);
}
