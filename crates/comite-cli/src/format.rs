//! Formatting of numbers and user-supplied text for display.

use comite::metrics::Metric;

/// `12,345`
pub fn format_integer(value: usize) -> String {
    indicatif::HumanCount(value as u64).to_string()
}

/// `1 row`, `2 rows`
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_integer(count), if count == 1 { "" } else { "s" })
}

/// Uses more decimal places near 0% and 100%, so that a small error rate is not rounded to zero.
pub fn format_percent(fraction: f64) -> String {
    let precision = match fraction.abs().min((1.0 - fraction).abs()) {
        0.0 | 0.001.. => 1,
        0.0001.. => 2,
        _ => 4,
    };
    format!("{:.precision$}%", 100.0 * fraction)
}

/// A percentage, or `n/a` for an undefined rate.
pub fn format_rate(rate: Option<f64>) -> String {
    rate.map_or("n/a".into(), format_percent)
}

pub fn format_metric(metric: Metric, value: Option<f64>) -> String {
    match (metric, value) {
        (Metric::Error | Metric::BalancedAccuracy, _) | (_, None) => format_rate(value),
        (_, Some(value)) => format!("{value:.3}"),
    }
}

pub fn format_duration(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.1} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        _ => format!("{:.1} min", seconds / 60.0),
    }
}

/// The note on skipped rows, if there are any.
pub fn format_unlabeled_note(row_count: usize) -> Option<String> {
    (row_count > 0).then(|| format!("skipped {} with no label", format_count(row_count, "row")))
}

/// Replaces control characters, which a terminal would interpret.
pub fn sanitize_text(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Quotes `text`, if necessary, as a single POSIX shell argument.
pub fn quote_shell_argument(text: &str) -> String {
    let is_safe = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:=+/".contains(c));
    if is_safe { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
