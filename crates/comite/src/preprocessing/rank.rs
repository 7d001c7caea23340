//! The rank term of [`Scaling::Rank`](super::Scaling::Rank).

use serde::{Deserialize, Serialize};

use super::config::PREPROCESSING;
use super::scaler::ColumnValues;

/// A non-decreasing, piecewise linear function that is constant beyond its outer knots.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RankTable {
    /// Quantiles of the column, strictly increasing.
    pub knots: Vec<f64>,
    /// The function's value at each knot.
    pub values: Vec<f64>,
}

impl RankTable {
    /// Fits the rank of a value, standardized to mean 0 and standard deviation `deviation`. Equal
    /// values get their mean rank. `column` must not be constant.
    pub(super) fn fit(column: &ColumnValues, deviation: f64) -> Self {
        let mut non_zero = column.non_zero.clone();
        non_zero.sort_unstable_by(f64::total_cmp);
        let negative_count = non_zero.partition_point(|&x| x < 0.0);
        // Zeros stay implicit, so that the cost of a sparse column does not grow with the row count.
        let get_quantile = |rank: usize| match rank.checked_sub(negative_count) {
            None => non_zero[rank],
            Some(offset) if offset < column.zero_count => 0.0,
            Some(_) => non_zero[rank - column.zero_count],
        };
        let count_rows = |predicate: &dyn Fn(&f64) -> bool| {
            non_zero.partition_point(predicate) + usize::from(predicate(&0.0)) * column.zero_count
        };
        let segment_count = PREPROCESSING.rank_segment_count;
        let ranks = (0..=segment_count).map(|index| index * (column.len() - 1) / segment_count);
        let mut knots: Vec<f64> = ranks.map(get_quantile).collect();
        knots.dedup();
        let compute_mean_rank = |knot: &f64| {
            (count_rows(&|x| x < knot) as f64).midpoint(count_rows(&|x| x <= knot) as f64)
        };
        let mut table = Self { values: knots.iter().map(compute_mean_rank).collect(), knots };

        let compute_moment = |apply: &dyn Fn(f64) -> f64| {
            let sum: f64 = non_zero.iter().map(|&x| apply(table.interpolate(x))).sum();
            (sum + column.zero_count as f64 * apply(table.interpolate(0.0))) / column.len() as f64
        };
        let mean = compute_moment(&|rank| rank);
        let variance = compute_moment(&|rank| (rank - mean).powi(2));
        let factor = if variance > 0.0 { deviation / variance.sqrt() } else { 0.0 };
        table.values.iter_mut().for_each(|value| *value = (*value - mean) * factor);
        table
    }

    /// Half the distance between two knots; the whole distance could overflow.
    pub fn compute_half_width(start: f64, end: f64) -> f64 {
        (end / 2.0 - start / 2.0).max(f64::MIN_POSITIVE)
    }

    pub(super) fn interpolate(&self, x: f64) -> f64 {
        let end = self.knots.partition_point(|&knot| knot <= x);
        let start = end.saturating_sub(1);
        if end == 0 || end == self.knots.len() {
            return self.values[start];
        }
        let half_width = Self::compute_half_width(self.knots[start], self.knots[end]);
        let fraction = (x / 2.0 - self.knots[start] / 2.0) / half_width;
        self.values[start] + fraction * (self.values[end] - self.values[start])
    }

    pub(super) fn is_valid(&self) -> bool {
        !self.knots.is_empty() && self.knots.len() == self.values.len()
    }
}
