//! An option is obeyed or rejected, never ignored.

use comite::typing::DecimalSeparator;
use comite_io::ReadOptions;

use crate::binary_formats::{create_parquet, create_workbook};
use crate::support::*;

#[test]
fn test_option_for_another_format_is_rejected() {
    let csv = b"x,y\n1,a\n2,b\n".to_vec();
    let arff = b"@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n2,b\n".to_vec();
    let libsvm = b"1 1:1\n2 1:2\n".to_vec();
    let (workbook, parquet) =
        (create_workbook(&[("data", "A1=x B1=y A2=1 B2=a")]), create_parquet());
    let assert_rejected = |flag, set_option: fn(&mut ReadOptions), files: &[&Vec<u8>]| {
        let mut options = ReadOptions::default();
        set_option(&mut options);
        for file in files {
            assert_contains(
                read_with_options(file, &options).unwrap_err(),
                &[flag, "does not apply"],
            );
        }
    };
    assert_rejected("--sheet", |o| o.sheet = Some("1".into()), &[&csv, &arff, &libsvm, &parquet]);
    assert_rejected("--delimiter", |o| o.delimiter = Some(b';'), &[&arff, &workbook, &parquet]);
    assert_rejected("--encoding", |o| o.encoding = Some("utf-8".into()), &[&workbook, &parquet]);
    assert_rejected("--no-header", |o| o.header = Some(false), &[&arff, &parquet]);
    assert_rejected("--header", |o| o.header = Some(true), &[&libsvm]);
    assert_rejected("--index-base", |o| o.index_base = Some(0), &[&csv, &arff, &workbook]);
    assert_rejected("--decimal", |o| o.decimal = Some(DecimalSeparator::Comma), &[&libsvm]);
}

#[test]
fn test_encoding_that_contradicts_the_byte_order_mark_is_rejected() {
    let options = ReadOptions { encoding: Some("latin1".into()), ..ReadOptions::default() };
    let result = read_with_options("\u{feff}x,y\n1,a\n2,b\n", &options);
    assert_contains(result.unwrap_err(), &["--encoding", "byte-order mark"]);
}
