//! Fuzzes the text readers through `describe_data`, `read_training` and `BatchReader`.
#![no_main]

use comite::Control;
use comite_io::{BatchReader, ReadOptions, Source, BatchOptions, describe_data, read_training};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Third-party parsers read these formats; libFuzzer aborts on the panics that we catch.
    if [&b"PAR1"[..], b"PK", b"\xd0\xcf"].iter().any(|magic| bytes.starts_with(magic)) {
        return;
    }
    // The length selects the options, so that every input remains an ordinary data file.
    let options = ReadOptions {
        target: (bytes.len() % 3 == 1).then(|| "1".into()),
        header: [None, None, None, Some(true), Some(false)][bytes.len() % 5],
        weight: (bytes.len() % 7 == 1).then(|| "2".into()),
        time: (bytes.len() % 11 == 1).then(|| "3".into()),
        threads: Some(1),
        ..ReadOptions::default()
    };
    let create_source = |bytes: &[u8]| Source::Memory { name: "input".into(), bytes: bytes.into() };
    let control = Control::default();
    let _ = describe_data(create_source(bytes), &options, &control);
    let Ok(dataset) = read_training(create_source(bytes), &options, &control) else { return };
    assert_eq!(dataset.features.view().row_count(), dataset.labels.codes.len());
    let feature_count = dataset.features.view().column_count();
    let (schema, passthrough_columns) = (Some(&dataset.schema), &["1".into()]);
    let batch_options = BatchOptions { schema, feature_count, passthrough_columns, read_labels: true, ..BatchOptions::default() };
    for input in [bytes, &bytes[bytes.len() / 2..]] {
        let batches = BatchReader::open(create_source(input), batch_options, &options, &control).into_iter().flatten();
        batches.flatten().for_each(|batch| assert_eq!(batch.features.view().column_count(), feature_count));
    }
});
