use std::assert_matches;

use comite::Control;
use comite::typing::MAX_CLASSES;
use comite_io::{DataErrorKind, Error, ReadOptions, read_training};

use crate::support::*;

#[test]
fn test_invalid_input_error_messages() {
    assert_read_error("", &["data.csv: the file is empty"]);
    assert_read_error("a,b\n", &["no rows"]);
    assert_read_error("x,class\n1,a\n2,a\n", &["only one class"]);
    assert_read_error("class\na\nb\na\n", &["no feature columns"]);
    assert_read_error(
        "x,y,class\n1,2,a\n3,4,b\n5,a\n6,7,b\n",
        &["line 4", "expected 3 fields, found 2"],
    );
    assert_read_error(
        "x,y,class\n1,2,a\n3,4,b\n5,6,7,a\n6,7,b\n",
        &["line 4", "expected 3 fields, found 4"],
    );
    assert_read_error("x,y,class\n1,2,a\n3,4,b\n5,\"6,a\n6,7,b\n", &["line 4", "quote"]);
    assert_read_error("[{\"x\": 1, \"y\": 2}]", &["JSON"]);
    assert_read_error(b"\xfd7zXZ\0\0\x04", &["xz"]);
    assert_read_error(b"BZh51AY&SY", &["bzip2"]);
    assert_read_error(b"\xff\xfe\0\0x\0\0\0", &["UTF-32"]);
    let directory = tempfile::tempdir().unwrap();
    let result = read_training(directory.path(), &ReadOptions::default(), &Control::default());
    assert_contains(result.unwrap_err(), &["directory; specify a file"]);
    assert_contains(
        read_with_options("x,y\n1,a\n", &create_target_options("z")).unwrap_err(),
        &["\"z\"", "x, y"],
    );
    let absent = read_training("no/such.csv", &ReadOptions::default(), &Control::default());
    assert_matches!(absent, Err(Error::Io { file, .. }) if file == "no/such.csv");
}

#[test]
fn test_ragged_first_row_is_not_a_title() {
    assert_read_error("1,2,3,4,5,a\n1,2,3,4,b\n2,2,3,4,a\n3,2,3,4,b\n", &["line 1"]);
    assert_read_error("1,b\n1,2,3,4,b\n2,2,3,4,a\n3,2,3,4,b\n", &["line 1"]);
}

#[test]
fn test_size_limits() {
    let long = "w".repeat((1 << 20) + 1);
    assert_read_error(format!("x,y,class\n1,b,a\n2,{long},b\n"), &["line 3", "the limit"]);
    assert_read_error("1,".repeat(1_000_001), &["columns, the limit"]);
    assert_read_error(vec![b'w'; 65 << 20], &["line 1", "the limit"]);
    assert_read_error("1 4000000000:1\n", &["line 1", "the limit"]);
    let classes =
        generate_lines("x,class", 4 * MAX_CLASSES, |row| format!("1,c{}", row % (MAX_CLASSES + 1)));
    assert_read_error(classes, &["1001 classes", "limit"]);
}

#[test]
fn test_expansion_limit() {
    let columns =
        generate_lines("@relation r", 100_000, |column| format!("@attribute a{column} numeric"));
    let text = columns + "@data\n" + &"{}\n".repeat(5000);
    let ignored = ReadOptions { target: Some("1".into()), ..ReadOptions::default() };
    assert_contains(read_with_options(text, &ignored).unwrap_err(), &["expands", "the limit"]);
}

#[test]
fn test_progress_and_cancellation() {
    let control = Control::default();
    read_training("example:spirals", &ReadOptions::default(), &control.create_subtask(0.5))
        .unwrap();
    assert!((control.get_progress() - 0.5).abs() < 1e-6);
    control.cancel();
    let cancelled = read_training("example:spirals", &ReadOptions::default(), &control);
    assert_matches!(cancelled, Err(Error::Cancelled));
}

#[test]
fn test_data_errors_have_a_kind() {
    let cases: [(&[u8], _); 5] = [
        (b"1 1:1\n2 4000000000:1\n", DataErrorKind::LimitExceeded),
        (b"%PDF-1.7", DataErrorKind::UnsupportedFormat),
        (b"\x1f\x8b\x08", DataErrorKind::Corrupt),
        (b"x,class\n1,a\n2,a\n", DataErrorKind::InvalidTarget),
        (b"x,y,class\n1,2,a\n3,4,b\n5,a\n", DataErrorKind::InvalidContent),
    ];
    for (contents, expected) in cases {
        let result = read_with_options(contents, &ReadOptions::default());
        assert_matches!(result, Err(Error::Data { kind, .. }) if kind == expected);
    }
    let result = read_with_options("x,y\n1,a\n", &create_target_options("z"));
    assert_matches!(result, Err(Error::Data { kind: DataErrorKind::MissingColumn, .. }));
}
