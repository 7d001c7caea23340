//! The metrics that depend only on the order of one class's scores.

use super::arithmetic::checked_divide;

/// The cumulative true and false positives at each distinct threshold, in decreasing order.
#[derive(Debug, Clone, PartialEq)]
pub struct Ranking {
    thresholds: Vec<PositiveCounts>,
}

/// The total weight of the rows whose score is at or above a threshold.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct PositiveCounts {
    false_positives: f64,
    true_positives: f64,
}

impl Ranking {
    /// Ranks rows given as (score, is positive, weight).
    pub fn new(rows: impl IntoIterator<Item = (f64, bool, f64)>) -> Self {
        let mut rows: Vec<_> = rows.into_iter().filter(|&(_, _, weight)| weight > 0.0).collect();
        rows.sort_unstable_by(|(a, ..), (b, ..)| b.total_cmp(a));
        let mut counts = PositiveCounts::default();
        let mut thresholds = vec![counts];
        for tied in rows.chunk_by(|(a, ..), (b, ..)| a == b) {
            for &(_, is_positive, weight) in tied {
                if is_positive {
                    counts.true_positives += weight;
                } else {
                    counts.false_positives += weight;
                }
            }
            thresholds.push(counts);
        }
        Self { thresholds }
    }

    /// The area under the ROC curve; `None` unless both classes are present.
    pub fn compute_auc(&self) -> Option<f64> {
        let points = self.compute_roc_curve()?;
        Some(points.array_windows().map(|&[(x0, y0), (x1, y1)]| (x1 - x0) * y0.midpoint(y1)).sum())
    }

    /// The mean precision over the positive rows; `None` if there are none.
    pub fn compute_average_precision(&self) -> Option<f64> {
        let terms = self.thresholds.array_windows().map(|[previous, current]| {
            let PositiveCounts { false_positives, true_positives } = *current;
            let precision = true_positives / (false_positives + true_positives);
            (true_positives - previous.true_positives) * precision
        });
        checked_divide(terms.sum(), self.thresholds.last()?.true_positives)
    }

    /// The points (false positive rate, true positive rate); `None` if a class is absent.
    pub fn compute_roc_curve(&self) -> Option<Vec<(f64, f64)>> {
        let totals = self.thresholds.last()?;
        let compute_rates = |counts: &PositiveCounts| {
            checked_divide(counts.false_positives, totals.false_positives)
                .zip(checked_divide(counts.true_positives, totals.true_positives))
        };
        self.thresholds.iter().map(compute_rates).collect()
    }
}
