use std::io::{Cursor, Write};
use std::sync::Arc;

use comite_io::{BatchOptions, ReadOptions};
use parquet::data_type::{
    BoolType, ByteArrayType, DoubleType, FixedLenByteArrayType, Int32Type, Int64Type,
};
use parquet::file::metadata::KeyValue;
use parquet::file::writer::SerializedFileWriter;

use crate::support::*;

const CSV: &str = "x,day,ok,town,class\n1.5,2024-01-31,true,Faro,1\n,2024-02-01,false,Beja,2\n";

fn create_zip(parts: &[(String, String)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in parts {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(contents.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each sheet is a name and cells such as `B2=1.5`; `@` marks a date's serial number, and
/// `A2:A3` merges cells. `#` and `##` mark zero-padded formats, `A2==0` is a formula with the stored
/// result 0, and `!3` hides the third column.
pub fn create_workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let format_cell = |cell: &str| match cell.split_once('=').unwrap() {
        (reference, result) if let Some(result) = result.strip_prefix('=') => {
            format!("<c r='{reference}'><f>1+1</f><v>{result}</v></c>")
        }
        (reference, code) if code.starts_with('#') => {
            let style = 1 + code.matches('#').count();
            format!("<c r='{reference}' s='{style}'><v>{}</v></c>", code.trim_start_matches('#'))
        }
        (reference, date) if date.starts_with('@') => {
            format!("<c r='{reference}' s='1'><v>{}</v></c>", &date[1..])
        }
        (reference, boolean @ ("true" | "false")) => {
            format!("<c r='{reference}' t='b'><v>{}</v></c>", u8::from(boolean == "true"))
        }
        (reference, number) if number.parse::<f64>().is_ok() => {
            format!("<c r='{reference}'><v>{number}</v></c>")
        }
        (reference, text) => format!("<c r='{reference}' t='inlineStr'><is><t>{text}</t></is></c>"),
    };
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut parts, mut list, mut links) = (Vec::new(), String::new(), String::new());
    for (reference, (name, cells)) in sheets.iter().enumerate() {
        let (cells, merged): (Vec<_>, Vec<_>) =
            cells.split_whitespace().partition(|part| part.contains('='));
        let (hidden, merged): (Vec<_>, Vec<_>) =
            merged.into_iter().partition(|part| part.starts_with('!'));
        let hidden: String = hidden
            .iter()
            .map(|part| format!("<col min='{0}' max='{0}' hidden='1'/>", &part[1..]))
            .collect();
        let cells: String = cells.into_iter().map(format_cell).collect();
        let merged: String =
            merged.iter().map(|reference| format!("<mergeCell ref='{reference}'/>")).collect();
        parts.push((
            format!("xl/worksheets/{reference}.xml"),
            format!("<worksheet><cols>{hidden}</cols><sheetData><row>{cells}</row></sheetData><mergeCells>{merged}</mergeCells></worksheet>"),
        ));
        list += &format!("<sheet name='{name}' sheetId='{reference}' r:id='r{reference}'/>");
        links += &format!(
            "<Relationship Id='r{reference}' Type='{kind}/worksheet' Target='worksheets/{reference}.xml'/>"
        );
    }
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships><Relationship Id='r' Type='{kind}/officeDocument' Target='xl/workbook.xml'/></Relationships>")),
        ("xl/workbook.xml".into(), format!("<workbook xmlns:r='{kind}'><sheets>{list}</sheets><calcPr fullCalcOnLoad='1'/></workbook>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        ("xl/styles.xml".into(), "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='00000'/><numFmt numFmtId='165' formatCode='000\\-00'/></numFmts><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='165'/></cellXfs></styleSheet>".into()),
    ]);
    create_zip(&parts)
}

const SHEET: &str = "B1=Survey B3=x C3=day D3=ok E3=town F3=class B4=1.5 C4=@45322 D4=true E4=Faro F4=1 C6=@45323 D6=false E6=Beja F6=2";

#[test]
fn test_workbook_matches_csv() {
    let workbook = create_workbook(&[("Notes", "A1=Read A2=me"), ("Data", SHEET)]);
    let (dataset, csv) = (read_table(&workbook), read_table(CSV));
    assert_eq!(
        (format_rows(&dataset.features), &dataset.labels, &dataset.schema),
        (format_rows(&csv.features), &csv.labels, &csv.schema)
    );
    assert_contains(&dataset.notes[0], &["\"Data\"", "--sheet"]);
    assert_eq!(read_prediction_rows(&csv, &workbook), format_rows(&csv.features));
    let read_sheet = |name: &str| {
        read_with_options(
            &workbook,
            &ReadOptions { sheet: Some(name.into()), ..ReadOptions::default() },
        )
    };
    assert_eq!(read_sheet("2").unwrap().labels, csv.labels);
    assert_contains(read_sheet("Sheet9").unwrap_err(), &["\"Notes\", \"Data\""]);
    assert_read_error(&workbook[..workbook.len() / 2], &["truncated"]);
    assert_read_error(create_zip(&[("a.csv".into(), CSV.into())]), &["zip archive"]);
}

#[test]
fn test_distant_cell_does_not_allocate_a_dense_sheet() {
    let workbook = create_workbook(&[("Data", &format!("{SHEET} XFD1048576=x"))]);
    let dataset = read_with_options(workbook, &create_target_options("class")).unwrap();
    assert_eq!(
        (format_rows(&dataset.features), dataset.unlabeled_count),
        (format_rows(&read_table(CSV).features), 1)
    );
}

/// Writes each row of [`CSV`] as a row group, with a trailing pandas index column.
pub fn create_parquet() -> Vec<u8> {
    let schema = "message table { optional double x; required int32 day (DATE); required boolean ok; \
                  required binary town (UTF8); required int64 class; required int64 key; }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    file.append_key_value_metadata(KeyValue::new(
        "pandas".into(),
        r#"{"index_columns":["key"]}"#.to_owned(),
    ));
    for (row, x, town) in [(0, &[1.5][..], "Faro"), (1, &[], "Beja")] {
        let mut group = file.next_row_group().unwrap();
        macro_rules! column {
            ($type:ty, $values:expr, $levels:expr) => {
                let mut column = group.next_column().unwrap().unwrap();
                column.typed::<$type>().write_batch($values, $levels, None).unwrap();
                column.close().unwrap();
            };
        }
        column!(DoubleType, x, Some(&[x.len() as i16]));
        column!(Int32Type, &[19_753 + row], None);
        column!(BoolType, &[row == 0], None);
        column!(ByteArrayType, &[town.into()], None);
        column!(Int64Type, &[i64::from(row) + 1], None);
        column!(Int64Type, &[i64::MAX - i64::from(row)], None);
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

#[test]
fn test_parquet_matches_csv() {
    let (bytes, csv, key) = (create_parquet(), read_table(CSV), ["key".to_owned()]);
    let dataset =
        read_with_options(&bytes, &ReadOptions { ignore: key.to_vec(), ..ReadOptions::default() })
            .unwrap();
    assert_eq!(
        (format_rows(&dataset.features), &dataset.labels),
        (format_rows(&csv.features), &csv.labels)
    );
    assert_eq!(read_table(&bytes).target, "class");
    assert_eq!(read_prediction_rows(&csv, &bytes), format_rows(&csv.features));
    let (batches, _) = read_batches(
        &bytes,
        BatchOptions { passthrough_columns: &key, ..create_batch_options(&csv) },
    )
    .unwrap();
    assert_eq!(batches[1].passthrough[0].get(0), Some("9223372036854775806"));
    assert_read_error(&bytes[..bytes.len() - 9], &["data.csv", "Parquet", "truncated"]);
}

#[test]
fn test_merged_cell_fills_every_spanned_row() {
    let cells =
        "A1=town B1=x C1=class A2=Faro B2=1 C2=a B3=2 C3=b A4=Beja B4=3 C4=a B5=4 C5=b A2:A3";
    let dataset = read_table(create_workbook(&[("data", cells)]));
    assert_eq!(format_rows(&dataset.features), ["'Faro' 1", "'Faro' 2", "'Beja' 3", "_ 4"]);
}

#[test]
fn test_hidden_column_is_never_the_default_target() {
    let workbook =
        create_workbook(&[("data", "B1=x C1=churn D1=stripe B2=1 C2=a D2=0 B3=2 C3=b D3=1 !4")]);
    let dataset = read_table(&workbook);
    assert_eq!(dataset.target, "churn");
    assert_contains(dataset.notes.concat(), &["hidden", "stripe"]);
    assert_eq!(
        read_with_options(workbook, &create_target_options("stripe")).unwrap().target,
        "stripe"
    );
}

#[test]
fn test_uncalculated_formula_is_an_error_with_its_location() {
    let create = |first: &str, second: &str| {
        create_workbook(&[(
            "data",
            &format!("A1=z B1=x C1=y A2=={first} B2=1 C2=a A3=={second} B3=2 C3=b"),
        )])
    };
    assert_read_error(create("5", ""), &["row 3, column z", "never calculated"]);
    assert_read_error(create("0", "0"), &["row 2, column z", "never calculated"]);
    assert_eq!(format_rows(&read_table(create("0", "7")).features), ["0 1", "7 2"]);
    let options = ReadOptions { ignore: vec!["z".into()], ..ReadOptions::default() };
    assert_eq!(
        format_rows(&read_with_options(create("", ""), &options).unwrap().features),
        ["1", "2"]
    );
}

#[test]
fn test_sheet_passthrough_is_exact_and_keeps_empty_rows() {
    let dataset = read_table("x,class\n1,a\n2,b\n");
    let cells = "A1=id B1=x A3=#501 B3=1 A4=##1234 B4=2 A6=@45292.00000289352 B6=4";
    assert_eq!(
        read_output_rows(&dataset, create_workbook(&[("data", cells)]), &["id"]),
        ["|-", "00501|1", "012-34|2", "|-", "2024-01-01 00:00:00.250|4"]
    );
}

#[test]
fn test_parquet_passthrough_is_exact() {
    let schema = "message table { required double x; required fixed_len_byte_array(16) id (DECIMAL(38,0)); \
                  required int64 price (DECIMAL(9,3)); required fixed_len_byte_array(16) uuid (UUID); \
                  required int64 time (TIMESTAMP(NANOS,false)); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let index = r#"{"index_columns":[{"kind":"range","name":"key","start":7,"stop":9,"step":2}]}"#;
    file.append_key_value_metadata(KeyValue::new("pandas".into(), index.to_owned()));
    let mut group = file.next_row_group().unwrap();
    macro_rules! column {
        ($type:ty, $value:expr) => {
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<$type>().write_batch(&[$value], None, None).unwrap();
            column.close().unwrap();
        };
    }
    column!(DoubleType, 1.0);
    column!(FixedLenByteArrayType, 12_345_678_901_234_567_001_i128.to_be_bytes().to_vec().into());
    column!(Int64Type, -50);
    column!(FixedLenByteArrayType, Vec::from_iter((0..16).map(|byte| byte * 17)).into());
    column!(Int64Type, 1_704_103_200_000_000_001);
    group.close().unwrap();
    let dataset = read_table("x,class\n1,a\n2,b\n");
    assert_eq!(
        read_output_rows(&dataset, file.into_inner().unwrap(), &["key,id,price,uuid,time"]),
        [
            "7|12345678901234567001|-0.050|00112233-4455-6677-8899-aabbccddeeff|2024-01-01 10:00:00.000000001|1"
        ]
    );
}

#[test]
fn test_failed_parquet_checksum_is_an_error_with_its_location() {
    // pyarrow wrote this with `write_page_checksum=True`, which the Rust writer lacks.
    let mut bytes = include_bytes!("checksum.parquet").to_vec();
    assert_eq!(format_rows(&read_table(&bytes).features), ["1.5", "3.5"]);
    let offset = bytes.windows(8).position(|window| window == 3.5_f64.to_le_bytes()).unwrap();
    bytes[offset] ^= 1;
    assert_read_error(bytes, &["row group 1, column x", "checksum"]);
}
