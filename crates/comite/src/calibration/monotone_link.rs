//! A monotone piecewise-linear correction of logits, for the tails of a sigmoid.

use ndarray::{Array2, ArrayView2};

/// Improbable classes get this log probability at least, so that one row cannot decide a fit.
pub const MIN_LOG_PROBABILITY: f64 = -50.0;

/// An increasing piecewise-linear function through the origin. It applies to the log odds of two
/// classes, or to the log probability of each of more.
#[derive(Debug, Clone, PartialEq)]
pub struct MonotoneLink {
    /// Where the slope changes, in increasing order.
    pub knots: Vec<f64>,
    /// One more than there are knots.
    pub slopes: Vec<f64>,
}

impl Default for MonotoneLink {
    fn default() -> Self {
        Self { knots: Vec::new(), slopes: vec![1.0] }
    }
}

impl MonotoneLink {
    /// Adds `weight` times the link's output to `sums`.
    pub(crate) fn add_outputs(&self, inputs: &[f64], weight: f64, sums: &mut [f64]) {
        for (segment, slope) in self.slopes.iter().enumerate() {
            let lengths = measure_segment(&self.knots, segment, inputs);
            sums.iter_mut().zip(lengths).for_each(|(sum, length)| *sum += weight * slope * length);
        }
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.slopes.len() == self.knots.len() + 1 && self.knots.is_sorted()
    }
}

/// For each input, the signed length of the part of a segment that lies between it and 0.
pub(super) fn measure_segment(
    knots: &[f64],
    segment: usize,
    inputs: &[f64],
) -> impl Iterator<Item = f64> {
    let low = segment.checked_sub(1).map_or(f64::MIN, |previous| knots[previous]);
    let high = knots.get(segment).copied().unwrap_or(f64::MAX);
    let origin = low.max(0.0).min(high);
    inputs.iter().map(move |input| input.max(low).min(high) - origin)
}

/// A link's inputs: each row's log odds with two classes, else its classes' log probabilities.
pub(crate) fn convert_to_link_inputs(logits: ArrayView2<'_, f64>) -> Vec<f64> {
    if logits.ncols() == 2 {
        return logits.rows().into_iter().map(|row| row[1] - row[0]).collect();
    }
    let mut inputs = Vec::with_capacity(logits.len());
    for row in logits.rows() {
        let max = row.fold(f64::MIN, |max, &logit| max.max(logit));
        let total = max + row.iter().map(|logit| (logit - max).exp()).sum::<f64>().ln();
        inputs.extend(row.iter().map(|logit| (logit - total).max(MIN_LOG_PROBABILITY)));
    }
    inputs
}

/// The logits of values in the layout of [`convert_to_link_inputs`].
pub(crate) fn convert_to_logits(values: &[f64], class_count: usize) -> Array2<f64> {
    match class_count {
        2 => Array2::from_shape_fn((values.len(), 2), |(row, class)| [0.0, values[row]][class]),
        _ => Array2::from_shape_fn((values.len() / class_count, class_count), |(row, class)| {
            values[row * class_count + class]
        }),
    }
}
