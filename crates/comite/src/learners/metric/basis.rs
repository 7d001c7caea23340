//! The monotone functions of one column that its warp is a weighted sum of.

use super::config::METRIC;

/// The value itself, its rank, and the accumulated gain of the trees' splits.
pub(super) const BASIS_COUNT: usize = 3;

/// A column's quantiles, and the fraction of the rows that each represents.
pub(super) struct Quantiles {
    pub knots: Vec<f32>,
    fractions: Vec<f64>,
}

impl Quantiles {
    /// `None` for a constant column.
    pub fn new(mut values: Vec<f32>) -> Option<Self> {
        values.sort_unstable_by(f32::total_cmp);
        let runs: Vec<&[f32]> = values.chunk_by(|a, b| a == b).collect();
        let spacing = match runs.len() <= METRIC.max_knot_count {
            true => 1,
            false => values.len().div_ceil(METRIC.max_knot_count),
        };
        let (mut knots, mut fractions, mut pending_count) = (Vec::new(), Vec::new(), 0);
        for (index, run) in runs.iter().enumerate() {
            pending_count += run.len();
            // A frequent value keeps both neighbors as knots, so that the warp can isolate it.
            let mut neighborhood = runs[index.saturating_sub(1)..runs.len().min(index + 2)].iter();
            let is_end = index == 0 || index + 1 == runs.len();
            if is_end || pending_count >= spacing || neighborhood.any(|run| run.len() >= spacing) {
                knots.push(run[0]);
                fractions.push(std::mem::take(&mut pending_count) as f64 / values.len() as f64);
            }
        }
        (knots.len() > 1).then_some(Self { knots, fractions })
    }

    /// Each basis at the knots, standardized. `splits` yields thresholds with their gains.
    pub fn compute_bases(
        &self,
        splits: impl Iterator<Item = (f32, f32)>,
    ) -> [Vec<f32>; BASIS_COUNT] {
        let mut gains = vec![0.0; self.knots.len()];
        for (threshold, gain) in splits {
            let upper = self.knots.partition_point(|&knot| knot <= threshold);
            gains[upper.clamp(1, self.knots.len() - 1)] += f64::from(gain);
        }
        let previous = [0.0].iter().chain(&self.fractions);
        let ranks = accumulate(previous.zip(&self.fractions).map(|(a, b)| a.midpoint(*b)));
        let warped = match gains.iter().any(|&gain| gain > 0.0) {
            true => accumulate(gains.iter().map(|gain| gain.sqrt())),
            false => ranks.clone(),
        };
        let linear = self.knots.iter().map(|&knot| f64::from(knot)).collect();
        [linear, ranks, warped].map(|values| self.standardize(&values))
    }

    fn standardize(&self, values: &[f64]) -> Vec<f32> {
        let pairs = values.iter().zip(&self.fractions);
        let mean: f64 = pairs.clone().map(|(value, fraction)| value * fraction).sum();
        let variance: f64 = pairs.map(|(value, fraction)| (value - mean).powi(2) * fraction).sum();
        values.iter().map(|value| ((value - mean) / variance.sqrt()) as f32).collect()
    }
}

fn accumulate(increments: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut total = 0.0;
    let add = |increment| {
        total += increment;
        total
    };
    increments.map(add).collect()
}
