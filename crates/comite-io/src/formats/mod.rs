//! The file formats. Each is detected from the contents, not from the extension.

mod applicability;
mod arff;
mod csv;
mod decimal_resolver;
mod encoding;
mod excel;
mod header;
mod header_evidence;
pub mod libsvm;
mod locations;
mod parquet;
mod reader;
mod sample;
mod survey;
mod text;

use comite::Control;

use applicability::{Format, reject_inapplicable_options};
pub use header::format_positional_name;
pub use locations::RowLocations;
pub use reader::{ColumnRequest, ColumnUsage, ReadPurpose, TableFile};
use text::TextBuffer;

use crate::error::{DataErrorKind, catch_panic};
use crate::{Error, ReadOptions, Result, Source};

/// A file with a detected format, positioned before its first row.
pub enum DataFile {
    Table(TableFile),
    Sparse(libsvm::LibsvmReader),
}

/// Magic bytes of formats that are detected only to name them in the error.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 16] = [
    (b"\x04\x22\x4d\x18", "LZ4; decompress it first, or pipe it in from lz4cat"),
    (b"7z\xbc\xaf", "a 7-Zip archive; extract it first"),
    (b"Rar!\x1a\x07", "a RAR archive; extract it first"),
    (b"\xff\xfe\0\0", "UTF-32 text; convert it to UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32 text; convert it to UTF-8"),
    (b"\x89HDF", "HDF5; save the table as Parquet or CSV"),
    (b"$FL2@(#)", "an SPSS file; save it as CSV"),
    (b"<stata_d", "a Stata file; save it as CSV"),
    (b"Obj\x01", "Avro; save it as Parquet or CSV"),
    (b"\xfd7zXZ\0", "xz; decompress it first, or pipe it in from xzcat"),
    (b"\x28\xb5\x2f\xfd", "Zstandard; decompress it first, or pipe it in from zstdcat"),
    (b"ARROW1", "Arrow (Feather); save it as Parquet or CSV"),
    (b"\x93NUMPY", "a NumPy array; fit it from Python, or save it as CSV"),
    (b"SQLite f", "an SQLite database; export the table as CSV"),
    (b"%PDF-", "a PDF document, not a table"),
    (b"\x89COMITE", "a Comite model, not data"),
];

fn detect_unsupported_format(magic: &[u8]) -> Option<&'static str> {
    // The fourth byte is the block size.
    if let [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&'] = magic {
        return Some("bzip2; decompress it first, or pipe it in from bzcat");
    }
    let entry = UNSUPPORTED_FORMATS.iter().find(|(prefix, _)| magic.starts_with(prefix));
    entry.map(|(_, format)| *format)
}

pub fn open_file(
    source: Source,
    options: &ReadOptions,
    purpose: ReadPurpose,
    control: &Control,
) -> Result<DataFile> {
    let input = source.open(control)?;
    if let Some(format) = detect_unsupported_format(&input.magic) {
        return Err(Error::with_kind(
            DataErrorKind::UnsupportedFormat,
            format!("unsupported format: {format}"),
        ));
    }
    let is_zip = input.magic.starts_with(b"PK\x03\x04");
    if is_zip || input.magic.starts_with(b"\xd0\xcf\x11\xe0") {
        reject_inapplicable_options(Format::Excel, options)?;
        let file = input.into_file()?;
        return catch_panic(|| excel::open_workbook(file, is_zip, options, purpose, control))
            .map(DataFile::Table);
    }
    // A CSV header may also start with PAR1, but continues with printable bytes.
    if input.magic.starts_with(b"PAR1")
        && !input.magic.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
    {
        reject_inapplicable_options(Format::Parquet, options)?;
        let file = input.into_file()?;
        return catch_panic(|| parquet::open_parquet(file, options, purpose, control))
            .map(DataFile::Table);
    }
    let mut text = TextBuffer::new(input.stream, input.size, options.encoding.as_deref())?;
    let sample = text.peek_sample()?;
    let expects_libsvm = (purpose.model_schema)
        .is_some_and(|schema| schema.sparse.is_some() && schema.feature_count() > 1);
    if arff::is_arff(sample) {
        reject_inapplicable_options(Format::Arff, options)?;
        arff::open_arff(text, options).map(DataFile::Table)
    } else if options.delimiter.is_none() && libsvm::is_libsvm(sample, expects_libsvm) {
        reject_inapplicable_options(Format::Libsvm, options)?;
        libsvm::LibsvmReader::new(text, options.index_base).map(DataFile::Sparse)
    } else {
        reject_inapplicable_options(Format::Delimited, options)?;
        csv::open_csv(text, options, purpose).map(DataFile::Table)
    }
}
