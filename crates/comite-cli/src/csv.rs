//! CSV output, escaped against formula injection.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Formats fields, and counts those that the formula guard changes.
pub struct CsvFormatter {
    guards_formulas: bool,
    guarded_count: AtomicUsize,
}

impl CsvFormatter {
    pub fn new(guards_formulas: bool) -> Self {
        Self { guards_formulas, guarded_count: AtomicUsize::new(0) }
    }

    /// Appends `field` to `output`, quoted if necessary. The formula guard prefixes an apostrophe if
    /// a spreadsheet would evaluate it.
    pub fn push_field(&self, output: &mut String, field: &str) {
        let is_guarded = self.guards_formulas && is_formula(field);
        if is_guarded {
            self.guarded_count.fetch_add(1, Relaxed);
        }
        let prefix = if is_guarded { "'" } else { "" };
        // Spreadsheets in many locales also split at semicolons and tabs.
        if field.bytes().any(|byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\n' | b'\r')) {
            output.extend(["\"", prefix, &field.replace('"', "\"\""), "\""]);
        } else {
            output.extend([prefix, field]);
        }
    }

    /// Joins escaped fields, and appends a newline.
    pub fn format_record(&self, fields: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut record = String::new();
        for (index, field) in fields.into_iter().enumerate() {
            record.extend((index > 0).then_some(','));
            self.push_field(&mut record, field.as_ref());
        }
        record + "\n"
    }

    pub fn get_guarded_count(&self) -> usize {
        self.guarded_count.load(Relaxed)
    }
}

fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    let Some(rest) = text.strip_prefix(['+', '-']) else { return text.starts_with(['=', '@']) };
    // A signed number in any locale's format is data, and so are signs alone, such as - and ++.
    let is_number = rest.bytes().all(|byte| b"0123456789.,% ".contains(&byte))
        || text.parse::<f64>().is_ok_and(f64::is_finite);
    !(is_number || rest.bytes().all(|byte| b"+-".contains(&byte)))
}

#[cfg(test)]
mod tests {
    use super::CsvFormatter;

    fn escape_field(field: &str) -> String {
        let mut output = String::new();
        CsvFormatter::new(true).push_field(&mut output, field);
        output
    }

    #[test]
    fn test_formulas_are_escaped_and_data_is_unchanged() {
        for formula in ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "-x"] {
            assert_eq!(escape_field(formula), format!("'{formula}"));
        }
        for data in ["-1", "+1", "-1.5e-3", "+", "-", "--", "<=50K", "a=b", "-5%", ""] {
            assert_eq!(escape_field(data), data);
        }
        assert_eq!(escape_field("-1,5"), "\"-1,5\"");
        assert_eq!(escape_field("=\"a\""), "\"'=\"\"a\"\"\"");
    }
}
