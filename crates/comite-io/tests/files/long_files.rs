//! Syntax that first occurs deep in a file is parsed as it would be at the start.

use crate::support::*;

/// Row offsets within the sample, within the first batch, and beyond it.
const ROW_OFFSETS: [usize; 3] = [20, 2000, 600_000];

fn generate_csv(header: &str, rows: &str, count: usize, last: &str) -> String {
    format!("{header}\n{}{last}\n", rows.repeat(count / 2))
}

fn read_last_row(text: &str) -> String {
    let dataset = read_table(text);
    format_rows(&dataset.features.view().select_rows(&[dataset.labels.codes.len() - 1])).remove(0)
}

#[test]
fn test_late_decimal_separator() {
    let trained = read_table("x;class\n1,5;a\n2,5;b\n");
    for row_offset in ROW_OFFSETS {
        let create_csv = |last| generate_csv("x;class", "3;a\n4;b\n", row_offset, last);
        assert_read_error(
            create_csv("1,234;a"),
            &[&format!("line {}", row_offset + 2), "--decimal"],
        );
        assert_eq!(read_last_row(&create_csv("1,25;a")), "1.25");
        assert_eq!(read_prediction_rows(&trained, create_csv("1,234;a")).pop().unwrap(), "1.234");
    }
}

#[test]
fn test_committed_decimal_separator_does_not_change() {
    let text =
        generate_csv("x,y,class\n\"1,234\",1,a", "3,1,a\n4,2,b\n", 400_000, "\"2,345\",\"1,5\",a");
    assert_eq!(read_last_row(&text), "2345 1.5");
}

#[test]
fn test_double_quotes_after_single_quotes() {
    for row_offset in ROW_OFFSETS {
        let text = generate_csv(
            "x,c,class\n1,'ok',a",
            "2,red,a\n2,red,b\n",
            row_offset,
            "2,\"a, b\",\"a\"",
        );
        assert_eq!(read_last_row(&text), "2 'a, b'");
    }
    let dataset = read_table("x,c,class\n1,'ok',a\n2,'90s,b\n3,red,a\n4,kids',b\n");
    assert_eq!(dataset.labels.codes.len(), 4);
}

#[test]
fn test_repeated_header_in_a_concatenated_file() {
    let fragments =
        [("c,d,y", "red,big,yes\nblue,small,no\n"), ("\u{feff}\"a\",b,y", "1,2,0\n3,4,1\n")];
    for ((header, rows), count) in
        fragments.into_iter().flat_map(|fragment| [(fragment, 15), (fragment, 700)])
    {
        let dataset = read_table(format!("{header}\n{}", rows.repeat(count)).repeat(2));
        assert_eq!(
            (dataset.labels.classes.len(), dataset.labels.codes.len()),
            (2, 4 * count),
            "{header}"
        );
    }
}

#[test]
fn test_zero_padded_numbers_beyond_the_distinct_string_limit() {
    let dataset = read_table(generate_lines("x,y,class", 150_000, |index| {
        format!("{:08},{},{}", 3 * index, index % 5, index % 2)
    }));
    assert_eq!(dataset.warnings, []);
    assert!(format_rows(&dataset.features).into_iter().eq((0..150_000).map(|index| format!(
        "{} {}",
        3 * index,
        index % 5
    ))));
}

#[test]
fn test_late_backslash_escape() {
    for row_offset in ROW_OFFSETS {
        let last = r#"2,"a \"b\", \"c\"","a""#;
        let text = generate_csv("x,c,class", "1,\"red\",a\n2,\"blue\",b\n", row_offset, last);
        assert_eq!(read_last_row(&text), r#"2 'a "b", "c"'"#);
    }
}
