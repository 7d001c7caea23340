//! Loads arbitrary bytes as a model file, then behind a valid header of each format version. A
//! model that loads must predict without a panic.
#![no_main]

use comite::{Control, Model};
use comite_io::model_file::{HEADER_SIZE, VERSION, encode_header, from_bytes};
use comite_io::{BatchOptions, BatchReader, ReadOptions, Source};

const DATA_FILES: [&[u8]; 2] =
    [include_bytes!("../seeds/plain.csv"), include_bytes!("../seeds/rows.svm")];

fn predict_data_files(model: &Model) {
    let batch_options = BatchOptions {
        schema: model.schema.as_ref(),
        feature_count: model.column_count(),
        ..BatchOptions::default()
    };
    let options = ReadOptions { threads: Some(1), ..ReadOptions::default() };
    for data in DATA_FILES {
        let source = Source::Memory { name: "data".into(), bytes: data.into() };
        let batches = BatchReader::open(source, batch_options, &options, &Control::default());
        for batch in batches.into_iter().flatten().flatten() {
            let Ok(prediction) = model.predict(batch.features.view()) else { continue };
            assert!(prediction.codes.iter().all(|&code| (code as usize) < model.classes.len()));
            prediction.probabilities();
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = from_bytes(bytes);
    let body = bytes.get(HEADER_SIZE..).unwrap_or_default();
    for version in 1..=VERSION {
        if let Ok(model) = from_bytes(&[&encode_header(version, body), body].concat()) {
            predict_data_files(&model);
        }
    }
});
