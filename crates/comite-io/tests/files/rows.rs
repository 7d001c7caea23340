//! Which rows are data: empty rows, totals, further header rows and footers.

use comite::random::derive_seed;
use comite_io::{ReadOptions, TrainingSet};

use crate::support::*;

fn read_model() -> TrainingSet {
    read_table("x,z,class\n1,2,a\n3,-4,b\n")
}

#[test]
fn test_first_row_of_missing_values_is_data() {
    let unnamed = read_table("1,2,a\n3,-4,b\n");
    for (row, expected) in [("unknown,", "_ _"), ("?,?", "_ _"), ("-,none", "_ _"), (",", "-")] {
        let rows = format!("{row}\n1.5,2.5\n0.5,-1\n");
        for (model, header) in [(&read_model(), "x,z\n"), (&read_model(), ""), (&unnamed, "")] {
            let actual = read_output_rows(model, format!("{header}{rows}"), &[]);
            assert_eq!(actual, [expected, "1.5 2.5", "0.5 -1"], "{header}{row}");
        }
    }
    let text = "id,x,z\nr1,unknown,\nr2,1.5,2.5\n";
    assert_eq!(read_output_rows(&read_model(), text, &["id"]), ["r1|_ _", "r2|1.5 2.5"]);
}

#[test]
fn test_ambiguous_row_below_the_header_keeps_its_line_and_warns() {
    let (model, text) = (read_model(), "id,x,z\nr1,pending,\nr2,1.5,2.5\n");
    assert_eq!(read_output_rows(&model, text, &["id"]), ["r1|-", "r2|1.5 2.5"]);
    assert_contains(
        read_batches(text, create_batch_options(&model)).unwrap().1,
        &["line 2", "--header"],
    );
    assert_eq!(read_output_rows(&model, "x,z\ncm,(mol)\n1.5,2.5\n", &[]), ["1.5 2.5"]);
}

#[test]
fn test_guessed_header_warns_for_a_model_without_names() {
    let model = read_table("x,o,won\no,x,lost\nx,x,won\no,o,won\n");
    let warnings = read_batches("p,q\nx,o\n", create_batch_options(&model)).unwrap().1;
    assert_contains(warnings, &["line 1", "--no-header"]);
}

#[test]
fn test_truncated_last_row_is_not_a_footer() {
    let (model, table) = (read_model(), "id,x,z\nAnn Lee,1,2\nBob Ray,1.5,2.5\n");
    let result = read_batches(format!("{table}Cy Ad"), create_batch_options(&model));
    assert_contains(result.unwrap_err(), &["line 4", "truncated"]);
    assert_eq!(read_output_rows(&model, format!("{table}\nSource: our records\n"), &[]).len(), 2);
    assert_eq!(read_output_rows(&model, "id,x,z\n1,1,2\nSource: our records\n", &[]).len(), 1);
}

#[test]
fn test_every_row_has_an_output_row_across_batches() {
    let is_empty = |row: usize| derive_seed(1, row as u64).is_multiple_of(50) || row == 199_999;
    let format_row = |row| if is_empty(row) { ",,".into() } else { format!("id{row},{row}.5,1") };
    let rows =
        read_output_rows(&read_model(), generate_lines("id,x,z", 200_000, format_row), &["id"]);
    let format_expected =
        |row| if is_empty(row) { "|-".into() } else { format!("id{row}|{row}.5 1") };
    assert!(rows.into_iter().eq((0..200_000).map(format_expected)));
}

/// Returns rows of `name,x,z,y`, and the sums of their numbers.
fn generate_summed_rows(seed: u64, row_count: u64) -> (String, String) {
    let (mut text, mut sums) = (String::new(), [0; 3]);
    for row in 0..row_count {
        let [x, z] = [0, 1].map(|column| derive_seed(seed, 2 * row + column) % 90 + 1);
        text += &format!("n{row},{x},{z},{}\n", row % 2);
        sums = [sums[0] + x, sums[1] + z, sums[2] + row % 2];
    }
    (text, sums.map(|sum| sum.to_string()).join(","))
}

#[test]
fn test_totals_are_never_a_class_or_predicted() {
    let ignore_name = ReadOptions { ignore: vec!["name".into()], ..ReadOptions::default() };
    for seed in 0..10 {
        let (rows, sums) = generate_summed_rows(seed, 30);
        for label in ["Total", "TOTAL:", "Summe", "Kokku", ""] {
            let text = format!("name,x,z,y\n{rows}{label},{sums}\n");
            for options in [&ReadOptions::default(), &ignore_name] {
                let dataset = read_with_options(&text, options).unwrap();
                assert_eq!((dataset.labels.codes.len(), dataset.labels.classes.len()), (30, 2));
                assert_contains(&dataset.notes[0], &["line 32", "totals"]);
            }
            let output = read_output_rows(&read_model(), text, &["name"]);
            assert_eq!((output.len(), &output[30]), (31, &format!("{label}|-")));
        }
        assert_eq!(read_table(format!("name,x,z,y\n{rows}")).labels.codes.len(), 30);
        assert_eq!(read_table(format!("name,x,z,y\nTotal,{sums}\n{rows}")).labels.codes.len(), 30);
    }
}

#[test]
fn test_subtotals_and_means_get_no_prediction() {
    let text = "name,x,z\na,1,2\nb,2,-3\nNorth Total,3,-1\nc,5,1\nd,4,4\nSouth Total,9,5\nGrand Total,12,4\nAverage,3,1\n";
    assert_eq!(
        read_output_rows(&read_model(), text, &[]),
        ["1 2", "2 -3", "-", "5 1", "4 4", "-", "-", "-"]
    );
}

#[test]
fn test_data_row_named_total_is_data() {
    let text = "brand,x,z,class\nShell,10,20,a\nBP,30,5,b\nTotal,12,9,a\n";
    let dataset = read_table(text);
    assert_eq!(dataset.labels.codes.len(), 3);
    assert_eq!(
        read_output_rows(&dataset, "brand,x,z\nBP,1,1\nBP,1,1\nTotal,2,2\n", &[])[2],
        "'Total' 2 2"
    );
}

#[test]
fn test_survey_header_rows_are_not_data() {
    let ranks = ["Smokes?", "Rank: North", "Rank: South"];
    let import_ids = [r#""{""ImportId"":""QID1""}""#; 5].join(",");
    for (header, names) in [
        (
            "RespondentID,Smokes?,A,B,Renew\n,Response,Response,Response,Response".to_owned(),
            ["Smokes?", "A", "B"],
        ),
        ("RespondentID,Smokes?,Rank,,Renew\n,Response,North,South,Response".into(), ranks),
        ("RespondentID,Smokes?,Rank,,Renew\n,Antwort,North,South,Antwort".into(), ranks),
        (format!("id,Q1,Q2,Q3,Renew\nid,Smokes,Age,Mood,Renews\n{import_ids}"), ["Q1", "Q2", "Q3"]),
        (
            "id,Q1,Q2,Q3,Renew\nid,Do you smoke?,Age,Mood,Would you renew?".into(),
            ["Q1", "Q2", "Q3"],
        ),
    ] {
        let format_row = |row| {
            let [smokes, renews] = [row / 2, row / 3].map(|index: usize| ["Yes", "No"][index % 2]);
            format!("{},{smokes},{},{},{renews}", 5000 + 37 * row, row % 5, row % 4)
        };
        let text = generate_lines(&header, 40, format_row);
        let dataset = read_with_options(&text, &create_target_options("Renew")).unwrap();
        assert_eq!((list_feature_names(&dataset), dataset.labels.codes.len()), (names.into(), 40));
        assert_eq!(dataset.labels.classes.names, ["No", "Yes"]);
        assert_eq!(read_output_rows(&dataset, text, &[]), format_rows(&dataset.features));
    }
}

#[test]
fn test_text_that_contains_a_totals_token_is_data() {
    assert_eq!(read_table("text,y\nfine,1\nbad,0\ntotal waste,0\n").labels.codes.len(), 3);
    let rows =
        generate_lines("id,year,title,y", 12, |row| format!("{},2024,t{row},{}", row + 1, row % 2));
    assert_eq!(read_table(rows + "13,2024,Total Recall,1\n").labels.codes.len(), 13);
}

#[test]
fn test_row_of_dashes_below_the_header_is_not_a_class_or_predicted() {
    for (row, expected) in [("-,-,", &["-", "1 2", "3 4"][..]), ("---,---,---", &["1 2", "3 4"])] {
        let text = format!("x,z,y\n{row}\n1,2,a\n3,4,b\n");
        assert_eq!(list_labels(&read_table(&text)), ["a", "b"]);
        assert_eq!(read_output_rows(&read_model(), text, &[]), expected);
    }
}
