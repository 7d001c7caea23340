use std::io::Write;

use comite::typing::DecimalSeparator;
use comite_io::{DataErrorKind, Error, ReadOptions};

use crate::support::*;

const BASELINE: &str =
    "size,town,class\n1.5,São Tomé,a\n2000,Évora,b\n-3,São Tomé,a\n4.25,Évora,b\n";

#[track_caller]
fn assert_matches_baseline(contents: impl AsRef<[u8]>) {
    let (baseline, dataset) = (read_table(BASELINE), read_table(contents));
    assert_eq!(
        format_rows(&dataset.features),
        ["1.5 'São Tomé'", "2000 'Évora'", "-3 'São Tomé'", "4.25 'Évora'"]
    );
    assert_eq!(
        (list_feature_names(&dataset), &dataset.labels),
        (list_feature_names(&baseline), &baseline.labels)
    );
    assert_eq!(dataset.warnings, []);
}

#[test]
fn test_delimiters_and_line_endings() {
    for separator in [",", ";", "\t", "|", ", ", " ; "] {
        for end in ["\n", "\r\n", "\r", "\r\r\n"] {
            assert_matches_baseline(BASELINE.replace(',', separator).replace('\n', end));
        }
    }
    assert_matches_baseline(BASELINE.trim_end());
    assert_matches_baseline(BASELINE.replace('\n', ",\n"));
    assert_matches_baseline(format!("sep=;\n{}", BASELINE.replace(',', ";")));
    assert_matches_baseline(
        "  size town class\n 1.5 \"São Tomé\"  a\n2000\tÉvora b \n-3 \"São Tomé\" a\n4.25 Évora b\n",
    );
}

#[test]
fn test_encodings() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{BASELINE}").encode_utf16().flat_map(bytes).collect()
    };
    assert_matches_baseline(format!("\u{feff}{BASELINE}"));
    assert_matches_baseline(utf16(u16::to_le_bytes));
    assert_matches_baseline(utf16(u16::to_be_bytes));
    assert_matches_baseline(encoding_rs::WINDOWS_1252.encode(BASELINE).0);
    assert_matches_baseline(BASELINE.replace('É', "E\u{301}"));
    let without_bom = &utf16(u16::to_le_bytes)[2..];
    assert_read_error(without_bom, &["--encoding"]);
    let options = ReadOptions { encoding: Some("utf_16_le".into()), ..ReadOptions::default() };
    assert_eq!(
        read_with_options(without_bom, &options).unwrap().features,
        read_table(BASELINE).features
    );
}

#[test]
fn test_encoding_is_detected_after_an_ascii_prefix() {
    for row_count in [60_000, 500_000] {
        let format_row = |row| format!("{},Porto,{}", row % 7, row % 2);
        let text = generate_lines("x,town,class", row_count, format_row) + "1,São João,0\n";
        let dataset = read_table(encoding_rs::WINDOWS_1252.encode(&text).0);
        assert_eq!(format_rows(&dataset.features)[row_count], "1 'São João'");
    }
}

#[test]
fn test_legacy_encodings_are_not_mistaken_for_utf8() {
    for (encoding, label, classes) in [
        (encoding_rs::WINDOWS_1252, "cp1252", ["„groß“", "klein"]),
        (encoding_rs::SHIFT_JIS, "cp932", ["とうきょう", "おおさか"]),
        (encoding_rs::WINDOWS_1251, "cp1251", ["хорошо", "плохо"]),
    ] {
        let text = generate_lines("x,class", 8, |row| format!("{row},{}", classes[row % 2]));
        for label in [None, Some(label.into())] {
            let options = ReadOptions { encoding: label, ..ReadOptions::default() };
            let dataset = read_with_options(encoding.encode(&text).0, &options).unwrap();
            assert_eq!(list_labels(&dataset)[..2], classes);
        }
    }
}

#[test]
fn test_invalid_bytes_are_an_error_with_a_line_number() {
    let utf16 =
        "\u{feff}x,class\n1,a\n2,b".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let long_ascii = format!("x,class\n{}", "1,a\n2,b\n".repeat(600_000));
    let cases = [
        ([long_ascii.as_bytes(), "3,São\n".as_bytes(), b"3,S\xe3o\n"].concat(), None, 1_200_003),
        (["x,class\n1,Zürich\n2,Köln\n".as_bytes(), b"3,Gen\xe8ve\n"].concat(), None, 4),
        ([b"x,class\n1,\xe8\n2,\xe9\n", "3,Köln\n".as_bytes()].concat(), None, 2),
        (["x,class\n1,東京\n2,大阪\n".as_bytes(), b"3,\xff\n"].concat(), None, 4),
        (b"x,class\n1,a\n2,\xe3o\n3,b\n".to_vec(), Some("utf-8"), 3),
        (b"x,class\n1,a\n2,\xc3".to_vec(), Some("utf-8"), 3),
        (b"x,class\n1,a\n2,\x81 \n3,b\n".to_vec(), Some("shift_jis"), 3),
        ([&utf16[..], b"\x00\xd8\n\x00"].concat(), None, 3),
        ([&utf16[..], b"\n"].concat(), None, 3),
    ];
    for (bytes, encoding, line) in cases {
        let options = ReadOptions { encoding: encoding.map(Into::into), ..ReadOptions::default() };
        let error = read_with_options(bytes, &options).unwrap_err();
        std::assert_matches!(error, Error::Data { kind: DataErrorKind::Encoding, .. });
        assert_contains(error, &[&format!("line {line}:"), "--encoding"]);
    }
}

#[test]
fn test_multibyte_characters_cross_block_boundaries() {
    // U+FFFD is valid text in UTF-8.
    for class in ["é", "日本語", "\u{fffd}\u{fffd}", "𝒜𝒜x"] {
        let text = format!("x,class\n{}", format!("1,{class}\n2,ü\n").repeat(100_000));
        let dataset = read_table(text);
        assert!(list_labels(&dataset) == [class, "ü"].repeat(100_000), "{class}");
    }
}

#[test]
fn test_gzip() {
    let mut compressed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all(BASELINE.as_bytes()).unwrap();
    let compressed = compressed.finish().unwrap();
    assert_matches_baseline(&compressed);
    assert_matches_baseline([&compressed[..], &[0; 512]].concat());
    assert_eq!(read_table([&compressed[..], &[0; 3], &compressed].concat()).labels.codes.len(), 8);
    assert_read_error(&compressed[..compressed.len() - 12], &["data.csv", "truncated"]);
}

#[test]
fn test_titles_and_empty_rows_are_skipped() {
    for preamble in [
        "Survey of 2024\n\n",
        "Survey,,\n,,\n",
        "Exported,2024-01-31\nBy,Ana\n\n",
        "# a, b, c\n",
        "Shape,,Outcome\n",
        "A long title, with, many, commas in it\n",
    ] {
        assert_matches_baseline(format!("{preamble}{BASELINE}"));
    }
    assert_matches_baseline(BASELINE.replace("a\n", "a\n\n  \n,,\n"));
    assert_matches_baseline(BASELINE.replace("class\n", "class\ncm,,\n"));
    assert_matches_baseline(format!("```csv\n{BASELINE}```\n"));
    assert_matches_baseline(format!("# {BASELINE}"));
    assert_matches_baseline(format!("{BASELINE}Total,,\n"));
    assert_matches_baseline(BASELINE.replace("-3", "size,town,class\n-3"));
}

#[test]
fn test_decimal_and_thousands_separators() {
    assert_matches_baseline(BASELINE.replace(',', ";").replace('.', ",").replace("2000", "2.000"));
    assert_matches_baseline(
        BASELINE.replace(',', "\t").replace('.', ",").replace("2000", "2\u{a0}000,0"),
    );
    assert_matches_baseline(BASELINE.replace("2000", "\"2,000\""));
    assert_matches_baseline(BASELINE.replace("2000", "\"$2,000.00\"").replace("-3", "(3)"));
    assert_eq!(
        format_rows(&read_table("1,5 2,5 a\n3,5 4,5 b\n0,5 1,0 a\n").features)[0],
        "1.5 2.5"
    );
}

#[test]
fn test_ambiguous_decimal_separator_is_an_error() {
    let text = "x;class\n950;a\n1.234;b\n12.000;a\n";
    assert_read_error(text, &["line 3", "column x", "1.234", "--decimal"]);
    for (decimal, value) in [(DecimalSeparator::Comma, "1234"), (DecimalSeparator::Point, "1.234")]
    {
        let options = ReadOptions { decimal: Some(decimal), ..ReadOptions::default() };
        assert_eq!(format_rows(&read_with_options(text, &options).unwrap().features)[1], value);
    }
    assert_read_error("x;class\n1.5;a\n2.5;b\n3,5;a\n", &["line 4", "3,5", "--decimal"]);
}

#[test]
fn test_quotes() {
    let read_first_row = |value: &str| {
        format_rows(&read_table(format!("x,note,class\n1,{value},a\n2,b,b\n3,b,a\n")).features)
            .remove(0)
    };
    assert_eq!(read_first_row("\"a, \"\"b\"\"\nc\""), "1 'a, \"b\"\nc'");
    assert_eq!(read_first_row(" \"a, b\" "), "1 'a, b'");
    assert_eq!(read_first_row(r#""say \"hi\", twice""#), "1 'say \"hi\", twice'");
    assert_eq!(read_first_row(r#""C:\""#), r"1 'C:\'");
    assert_eq!(read_first_row("5\" disk"), "1 '5\" disk'");
    assert_eq!(read_first_row("\"Big\" Joe"), "1 '\"Big\" Joe'");
    assert_eq!(read_first_row("'tis"), "1 ''tis'");
    assert_eq!(
        format_rows(&read_table("'a','1','x'\n'b','2','y'\n'a','3','x'\n").features)[0],
        "'a' 1"
    );
}

#[test]
fn test_quoted_line_breaks_at_any_thread_count() {
    let text = generate_lines("x,note,class", 120_000, |row| {
        format!("{},\"1,a,0\n{}\n\",{}", row % 11, row % 3, row % 2)
    });
    for threads in [1, 3] {
        let dataset = read_with_options(
            &text,
            &ReadOptions { threads: Some(threads), ..ReadOptions::default() },
        )
        .unwrap();
        let expected = (0..120_000).map(|row| format!("{} '1,a,0\n{}'", row % 11, row % 3));
        assert!(format_rows(&dataset.features).into_iter().eq(expected));
    }
    assert_read_error(text + "1,2\n", &["line 360002"]);
}

#[test]
fn test_header_detection() {
    let numbers = "5.1,3.5,1.4,0\n4.9,3.0,1.4,1\n4.7,3.2,1.3,0\n";
    let tokens = "x,o,b,won\no,x,b,lost\nx,o,x,won\nx,x,b,won\no,o,x,lost\n";
    for (header, body) in [
        ("a,b,c,d", numbers),
        ("0,1,2,3", numbers),
        ("2019,2020,2021,y", numbers),
        ("400,402,404,class", numbers),
        ("p,q,r,s", tokens),
    ] {
        let (with, without) = (read_table(format!("{header}\n{body}")), read_table(body));
        assert!(with.schema.named && !without.schema.named, "{header}");
        assert_eq!(format_rows(&with.features), format_rows(&without.features));
    }
    let forced = ReadOptions { header: Some(true), ..ReadOptions::default() };
    assert_eq!(
        list_feature_names(&read_with_options(numbers, &forced).unwrap()),
        ["5.1", "3.5", "1.4"]
    );
    assert_eq!(read_table("oops,2,3,0\n".to_owned() + numbers).labels.codes.len(), 4);
}

#[test]
fn test_row_names_and_duplicate_column_names() {
    let dataset =
        read_table("\"x\" \"x\" \"class\"\n\"r1\" 5 6 \"a\"\n\"r2\" 7 8 \"b\"\n\"r3\" 1 2 \"a\"\n");
    assert_eq!(list_feature_names(&dataset), ["x", "x.1"]);
    assert_eq!(dataset.schema.columns[0].name, "column 1");
    assert_eq!(format_rows(&dataset.features)[1], "7 8");
}

#[test]
fn test_free_text_is_a_footer_only_after_the_last_row() {
    let table = generate_lines("x,y,class", 9, |row| format!("{row}.5,{},c{}", row % 4, row % 2));
    let dataset = read_table(format!("{table}\nSource: hospital records\n(9 rows)\n"));
    assert_eq!(format_rows(&dataset.features), format_rows(&read_table(&table).features));
    assert_contains(dataset.notes.concat(), &["line 12", "footer"]);
    assert_read_error(format!("{table}a broken row\n1,2,c0\n"), &["line 11", "found 1"]);
    assert_read_error(format!("{table}9.5"), &["line 11", "found 1"]);
}

#[test]
fn test_unicode_whitespace_is_an_empty_row() {
    let dataset = read_table("\u{3000}\u{3000}\nx,class\n1,a\n\u{a0}\n2,b\n");
    assert_eq!(format_rows(&dataset.features), ["1", "2"]);
    let header_options = ReadOptions { header: Some(true), ..ReadOptions::default() };
    assert_contains(read_with_options("\u{3000}", &header_options).unwrap_err(), &["empty"]);
}

#[test]
fn test_ragged_row_with_a_hash_prefix_is_not_a_comment() {
    assert_read_error("id,x,y\n#1,1,a\n#2,2,b\n#3,1,234,a\n#5,5,b\n", &["line 4", "found 4"]);
    assert_eq!(list_labels(&read_table("id,x,y\n#1,1,a\n# checked\n#2,2,b\n")), ["a", "b"]);
}

#[test]
fn test_years_and_wavelengths_are_column_names() {
    for header in ["2019,2020,2022,outcome", "400,410,420,species"] {
        let dataset =
            read_table(format!("{header}\n{}", "1.5,2.5,0.5,yes\n2.5,1.5,3.5,no\n".repeat(20)));
        assert_eq!((dataset.schema.named, dataset.labels.classes.len()), (true, 2), "{header}");
    }
}

#[test]
fn test_backslash_before_a_closing_quote_is_literal() {
    let dataset = read_table("x,path,class\n1, \"C:\\\" , no\n2, \"D:\\\" , yes\n");
    assert_eq!(format_rows(&dataset.features), ["1 'C:\\'", "2 'D:\\'"]);
}
