//! Encoding detection, and transcoding to UTF-8.

use std::io::{Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::DataErrorKind;
use crate::source::ByteStream;
use crate::{Error, Result};

/// The number of bytes from which the encoding is detected.
const SAMPLE_BYTES: usize = 4 << 20;
/// The detector receives about this many bytes of lines that are not ASCII.
const DETECTION_BYTES: usize = 32 << 10;
/// Python's names for the encodings that have another WHATWG label.
const LABEL_ALIASES: [(&str, &str); 7] = [
    ("cp874", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("cp65001", "utf-8"),
    ("macroman", "macintosh"),
];

/// Transcodes `stream` from the encoding of its byte-order mark, or else of `label`, or else the
/// detected one; that is `None` if the sample is ASCII. The caller must validate the output: UTF-8
/// input is passed through unchecked, and an invalid sequence in another encoding becomes U+FFFD.
pub fn decode_stream(
    mut stream: ByteStream,
    label: Option<&str>,
) -> Result<(ByteStream, Option<&'static Encoding>)> {
    let specified = label.map(parse_encoding_label).transpose()?;
    let mut sample = Vec::with_capacity(SAMPLE_BYTES);
    stream.by_ref().take(SAMPLE_BYTES as u64).read_to_end(&mut sample)?;
    let marked = Encoding::for_bom(&sample).map(|(encoding, _)| encoding);
    // The mark may refine a label such as utf-16, which does not name the byte order.
    if let Some((marked, specified)) = marked.zip(specified)
        && marked.name().get(..5) != specified.name().get(..5)
    {
        let (marked, specified) = (marked.name(), specified.name());
        let message = format!("--encoding is {specified}, but the byte-order mark says {marked}");
        return Err(Error::with_kind(DataErrorKind::Encoding, message));
    }
    let encoding = marked.or(specified).or_else(|| detect_encoding(&sample));
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(encoding.filter(|&encoding| encoding != UTF_8))
        .bom_sniffing(false)
        .build(Cursor::new(sample).chain(stream));
    Ok((Box::new(decoded), encoding))
}

/// Text that is partly UTF-8 is detected as UTF-8, so that its invalid bytes are an error.
fn detect_encoding(sample: &[u8]) -> Option<&'static Encoding> {
    match str::from_utf8(sample) {
        Ok(text) => return (!text.is_ascii()).then_some(UTF_8),
        // The sample ends within a character. If that is its only one, it is examined again later.
        Err(error) if error.error_len().is_none() && sample.len() == SAMPLE_BYTES => {
            return (!sample[..error.valid_up_to()].is_ascii()).then_some(UTF_8);
        }
        Err(_) => {}
    }
    let lines = sample.split_inclusive(|byte| b"\r\n".contains(byte));
    let mut lines = lines.filter(|line| !line.is_ascii());
    let (mut detector, mut fed_bytes) = (EncodingDetector::new(Iso2022JpDetection::Deny), 0);
    for line in lines.clone() {
        detector.feed(line, false);
        fed_bytes += line.len();
        if fed_bytes > DETECTION_BYTES {
            break;
        }
    }
    // Without a Western top-level domain, Portuguese is detected as Windows-1250.
    let guess = detector.guess(Some(b"br"), Utf8Detection::Deny);
    let is_utf8 = |bytes: &[u8]| str::from_utf8(bytes).is_ok();
    let runs = sample.split(u8::is_ascii).filter(|run| !run.is_empty());
    let is_mostly_utf8 = runs.map(|run| if is_utf8(run) { 1 } else { -1 }).sum::<i32>() > 0;
    // These bytes start the accented letters and the punctuation of UTF-8.
    let has_utf8_line = guess.is_single_byte()
        && lines.any(|line| is_utf8(line) && memchr::memchr2(0xc3, 0xe2, line).is_some());
    Some(if is_mostly_utf8 || has_utf8_line { UTF_8 } else { guess })
}

/// Accepts WHATWG labels and Python's variants, such as `utf_8`, `latin-1` and `utf-8-sig`.
fn parse_encoding_label(label: &str) -> Result<&'static Encoding> {
    let dashed = label.to_ascii_lowercase().replace('_', "-").replace("-sig", "");
    let compact = dashed.replace('-', "");
    let alias = LABEL_ALIASES.iter().find(|(alias, _)| *alias == compact);
    let label = alias.map_or(label, |(_, label)| label);
    [label.to_owned(), compact, dashed.replace("16-", "16"), dashed]
        .iter()
        .find_map(|variant| Encoding::for_label_no_replacement(variant.as_bytes()))
        .ok_or_else(|| {
            Error::Usage(format!("unknown encoding {label:?}; specify a WHATWG label, such as utf-8, utf-16 or windows-1252, or convert the file to UTF-8"))
        })
}
