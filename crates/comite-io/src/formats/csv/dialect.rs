//! The syntax of a delimited file.

/// How fields are delimited and quoted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Dialect {
    /// A space matches any run of spaces and tabs.
    pub delimiter: u8,
    pub quotes: [u8; 2],
    /// Whether a backslash escapes the next character inside quotes.
    pub backslash_escapes: bool,
}

impl Dialect {
    /// Returns the delimiter's name for messages.
    pub fn describe_delimiter(self) -> String {
        match self.delimiter {
            b',' => "commas".into(),
            b';' => "semicolons".into(),
            b'\t' => "tabs".into(),
            b'|' => "bars".into(),
            b' ' => "spaces".into(),
            byte => format!("{:?}", char::from(byte)),
        }
    }
}
