//! Ratios and means that may be undefined.

/// The quotient, or `None` if it is not finite.
pub(crate) fn checked_divide(numerator: f64, denominator: f64) -> Option<f64> {
    Some(numerator / denominator).filter(|quotient| quotient.is_finite())
}

/// The mean, or `None` if there are no values.
pub(crate) fn compute_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    checked_divide(sum, count)
}
