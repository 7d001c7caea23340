use comite::Control;
use comite_io::{Error, ReadOptions, TrainingSet, parse_codes, read_training};

use crate::support::*;

fn list_unique_boards(dataset: &TrainingSet) -> Vec<(String, &str)> {
    let mut boards: Vec<_> =
        format_rows(&dataset.features).into_iter().zip(list_labels(dataset)).collect();
    boards.sort();
    boards.dedup();
    boards
}

fn read_boards(source: impl Into<comite_io::Source>) -> TrainingSet {
    let options =
        ReadOptions { codes: parse_codes("x=1,o=-1,b=0").unwrap(), ..ReadOptions::default() };
    read_training(source, &options, &Control::default()).unwrap()
}

#[test]
fn test_tic_tac_toe_has_every_terminal_board() {
    let dataset = read_boards("example:tic-tac-toe");
    let boards = list_unique_boards(&dataset);
    assert_eq!((dataset.labels.codes.len(), boards.len()), (958, 958));
    assert_eq!(boards.iter().filter(|(_, label)| *label == "positive").count(), 626);
    assert!(boards.contains(&("1 1 1 -1 -1 0 0 0 0".into(), "positive")));
}

#[test]
#[ignore = "needs COMITE_DATA"]
fn test_tic_tac_toe_matches_the_uci_data_set() {
    let published = read_boards(get_data_directory().join("raw/tic-tac-toe.data"));
    assert_eq!(
        list_unique_boards(&read_boards("example:tic-tac-toe")),
        list_unique_boards(&published)
    );
}

#[test]
fn test_examples_have_no_notes_or_warnings() {
    let read_example = |name| {
        read_training(format!("example:{name}"), &ReadOptions::default(), &Control::default())
    };
    for dataset in ["tic-tac-toe", "spirals"].map(|name| read_example(name).unwrap()) {
        assert!(
            dataset.notes.is_empty()
                && dataset.warnings.is_empty()
                && dataset.labels.classes.len() == 2
        );
    }
    assert!(
        matches!(read_example("chess"), Err(Error::Usage(message)) if message.contains("example:spirals"))
    );
}
