//! String normalization, and the tokens for missing values and booleans.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Missing in any column.
const MISSING_TOKENS: [&str; 17] = [
    "", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "<null>", "\\n", "#n/a", "#div/0!",
    "#value!", "#ref!", "#num!", "#name?",
];

/// Missing in a numeric column, but valid categories otherwise.
const NUMERIC_MISSING_TOKENS: [&str; 14] = [
    "-", "--", "–", "—", ".", "..", "...", "none", "nil", "missing", "unknown", "nd", "n.d.",
    "-nan",
];

/// Trims `text`, replaces CRLF and non-breaking spaces, and applies Unicode NFC.
pub(crate) fn normalize_text(text: &str) -> Cow<'_, str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}');
    if text.is_ascii() && !text.contains('\r') {
        return Cow::Borrowed(text);
    }
    let replace_nbsp = |c| if c == '\u{a0}' { ' ' } else { c };
    Cow::Owned(text.replace("\r\n", "\n").nfc().map(replace_nbsp).collect())
}

/// Applies Unicode NFKC and converts to lowercase, for case-insensitive comparison.
pub fn fold_case(text: &str) -> String {
    text.nfkc().flat_map(char::to_lowercase).collect()
}

/// Whether `text` is a common token for a missing value, such as `NA` or `null`.
pub fn is_missing(text: &str) -> bool {
    // These are the symbol for sodium and two first names.
    !matches!(text, "Na" | "Nan" | "Nat") && matches_any(text, &MISSING_TOKENS)
}

/// Whether `text` is a token for a missing value in a numeric column, such as `unknown`.
pub fn is_missing_number(text: &str) -> bool {
    matches_any(text, &MISSING_TOKENS) || matches_any(text, &NUMERIC_MISSING_TOKENS)
}

/// Ignores ASCII case.
pub(crate) fn matches_any(text: &str, tokens: &[&str]) -> bool {
    tokens.iter().any(|token| token.eq_ignore_ascii_case(text))
}

/// Accepts only the tokens from which a boolean column is inferred.
pub(crate) fn parse_strict_boolean(text: &str) -> Option<bool> {
    matches_any(text, &["true", "false"]).then(|| text.len() == "true".len())
}

/// Accepts all tokens that are valid in a column known to be boolean.
pub(crate) fn parse_lenient_boolean(text: &str) -> Option<bool> {
    let is_true = matches_any(text, &["true", "t", "yes", "y"]);
    (is_true || matches_any(text, &["false", "f", "no", "n"])).then_some(is_true)
}
