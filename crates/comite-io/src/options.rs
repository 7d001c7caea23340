//! Reader options, and parsers for their text forms.

use comite::typing::{DateOrder, DecimalSeparator, quote_value};

use crate::{Error, Result};

/// Reader options. `None` means detect from the file. A column is specified by name or by one-based
/// position.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadOptions {
    /// The target column; the last column by default.
    pub target: Option<String>,
    /// Columns to exclude.
    pub ignore: Vec<String>,
    /// Columns to read as categorical, overriding type inference.
    pub categorical: Vec<String>,
    /// Columns to read as numeric, overriding type inference.
    pub numeric: Vec<String>,
    /// Columns to read as dates, overriding type inference.
    pub date: Vec<String>,
    /// The column of sample weights.
    pub weight: Option<String>,
    /// The column of group ids; the rows of a group share a fold.
    pub group: Option<String>,
    /// The column that orders the rows in time.
    pub time: Option<String>,
    /// A worksheet, by name or by one-based position.
    pub sheet: Option<String>,
    /// The field delimiter; see [`parse_delimiter`]. A space matches any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// The decimal separator.
    pub decimal: Option<DecimalSeparator>,
    /// The order of day and month in dates.
    pub date_order: Option<DateOrder>,
    /// Whether the file has a header row.
    pub header: Option<bool>,
    /// A label of the WHATWG Encoding Standard, such as `latin1` or `utf-16le`.
    pub encoding: Option<String>,
    /// The first feature index of a LIBSVM file: 0 or 1.
    pub index_base: Option<u32>,
    /// Strings to read as numbers; see [`parse_codes`].
    pub codes: Vec<(String, f64)>,
    /// The thread count; all cores by default.
    pub threads: Option<usize>,
}

/// Parses a delimiter: one character, `\t`, or a name such as `tab`.
pub fn parse_delimiter(text: &str) -> Result<u8> {
    match text.to_ascii_lowercase().as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" | b"spaces" | b"whitespace" => Ok(b' '),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        b"bar" | b"pipe" => Ok(b'|'),
        &[byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err(Error::Usage(format!(
            "the delimiter must be one punctuation character, tab or space; got {}",
            quote_value(text)
        ))),
    }
}

/// Parses a mapping from strings to numbers, such as `x=1,o=-1,b=0`.
pub fn parse_codes(text: &str) -> Result<Vec<(String, f64)>> {
    let mut codes: Vec<(String, f64)> = Vec::new();
    for pair in text.split(',') {
        let create_error =
            |reason| Error::Usage(format!("the code {} {reason}", quote_value(pair)));
        let (token, number) = pair.rsplit_once('=').unwrap_or((pair, ""));
        let (token, number) = (token.trim(), number.trim().parse::<f64>().ok());
        let number = number.filter(|number| number.is_finite() && !token.is_empty());
        let number =
            number.ok_or_else(|| create_error("must be WORD=NUMBER, as in x=1,o=-1,b=0"))?;
        if token.parse::<f64>().is_ok_and(f64::is_finite) {
            return Err(create_error("maps a number; only non-numeric strings can be coded"));
        }
        if codes.iter().any(|(existing, _)| existing == token) {
            return Err(create_error("repeats a string"));
        }
        codes.push((token.into(), number));
    }
    Ok(codes)
}
