//! Scaling of one numeric column: clip, warp, shift, multiply.

use std::f64::consts::FRAC_1_SQRT_2;

use serde::{Deserialize, Serialize};

use super::config::PREPROCESSING;
use super::rank::RankTable;

/// The maximum magnitude of a transformed value, which keeps squared norms finite in f32.
pub const MAX_TRANSFORMED_VALUE: f64 = 1e15;

/// The method that scales numeric columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scaling {
    /// Unit variance.
    Standard,
    /// Unit range, which does not amplify columns that are almost all zero.
    Range,
    /// Unit variance after an asinh transform that compresses heavy tails. Binary columns are
    /// weighted like one-hot encoded ones.
    Asinh,
    /// The mean of the standardized value and the standardized rank, which spreads out dense
    /// ranges and still keeps outliers apart.
    Rank,
    /// No scaling.
    None,
}

impl Scaling {
    /// Whether a hyperplane in the scaled columns is a hyperplane in the input columns.
    pub fn is_affine(self) -> bool {
        !matches!(self, Self::Asinh | Self::Rank)
    }

    /// The output of a missing-value indicator. It is not standardized, so a column with few
    /// missing values has little weight; one that is half missing weighs as much as a scaled column.
    pub fn get_indicator_value(self) -> f32 {
        if matches!(self, Self::Range | Self::None) { 1.0 } else { 2.0 }
    }
}

/// Computes `(warp(clip(x)) − shift) × factor + rank(x)`, after imputing a missing x.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scaler {
    /// The lower clipping bound.
    pub low: f64,
    /// The upper clipping bound.
    pub high: f64,
    /// The nonlinear transform, for [`Scaling::Asinh`].
    pub warp: Option<AsinhWarp>,
    /// The offset subtracted after warping.
    pub shift: f64,
    /// The multiplier applied after the shift.
    pub factor: f64,
    /// The additive term, for [`Scaling::Rank`].
    pub rank: Option<RankTable>,
    /// Replaces a missing value: the input that is transformed to the column's mean.
    pub imputation_value: f64,
}

/// `asinh((x − median) / spread)`
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct AsinhWarp {
    /// The column's median.
    pub median: f64,
    /// The median of the non-zero absolute deviations from `median`.
    pub spread: f64,
}

/// A column's non-missing values, with the zeros stored as a count.
#[derive(Debug, Default)]
pub(crate) struct ColumnValues {
    pub non_zero: Vec<f64>,
    pub zero_count: usize,
}

impl ColumnValues {
    pub fn len(&self) -> usize {
        self.non_zero.len() + self.zero_count
    }

    /// The minimum and the maximum; NaN if there are no values.
    pub fn find_min_max(&self) -> (f64, f64) {
        let start = if self.zero_count > 0 { 0.0 } else { f64::NAN };
        self.non_zero.iter().fold((start, start), |(low, high), &x| (low.min(x), high.max(x)))
    }

    /// Sums offsets from the first value, so that the mean of a constant column is exact.
    fn compute_mean(&self) -> f64 {
        let first = self.non_zero.first().copied().unwrap_or(0.0);
        let sum =
            self.non_zero.iter().map(|x| x - first).sum::<f64>() - self.zero_count as f64 * first;
        first + sum / self.len() as f64
    }

    /// The values at `ranks` in sorted order. Selects in a copy, to keep the order of later sums.
    fn find_order_statistics<const N: usize>(&self, ranks: [usize; N]) -> [f64; N] {
        let negative_count = self.non_zero.iter().filter(|&&x| x < 0.0).count();
        let mut values = self.non_zero.clone();
        ranks.map(|rank| match rank {
            _ if (negative_count..negative_count + self.zero_count).contains(&rank) => 0.0,
            _ => {
                let rank = if rank < negative_count { rank } else { rank - self.zero_count };
                select_nth_value(&mut values, rank)
            }
        })
    }

    /// Bounds that only outliers exceed.
    fn compute_clip_bounds(&self) -> Option<(f64, f64)> {
        let trimmed_count = (self.len() / PREPROCESSING.trimmed_value_divisor).max(1);
        let [low, high] =
            self.find_order_statistics([trimmed_count, self.len() - 1 - trimmed_count]);
        let range = high - low;
        (low < high).then(|| ((low - range).max(f64::MIN), (high + range).min(f64::MAX)))
    }

    /// Returns `mean`, or the median if outliers have moved the mean so far that subtracting it
    /// would lose the precision of the inliers.
    fn compute_robust_center(&self, mean: f64) -> f64 {
        let sort_distinct = |values: &[f64]| {
            let mut values = [values, &[0.0][..self.zero_count.min(1)]].concat();
            values.sort_unstable_by(f64::total_cmp);
            values.dedup();
            values
        };
        // A small sample usually rules that out, which avoids a full sort.
        let sample = sort_distinct(
            &self.non_zero[..self.non_zero.len().min(PREPROCESSING.spacing_sample_size)],
        );
        let spacing = sample.array_windows().map(|[low, high]| high - low).reduce(f64::min);
        if spacing.is_some_and(|spacing| {
            sample.iter().any(|x| (x - mean).abs() <= PREPROCESSING.max_mean_spacings * spacing)
        }) {
            return mean;
        }
        // A sentinel such as −99999 counts once, however frequent it is.
        let distinct_values = Self { non_zero: sort_distinct(&self.non_zero), zero_count: 0 };
        match (distinct_values.len() > 1).then(|| distinct_values.fit_warp()) {
            Some(AsinhWarp { median, spread })
                if (mean - median).abs() > PREPROCESSING.max_mean_deviations * spread =>
            {
                median
            }
            _ => mean,
        }
    }

    fn fit_warp(&self) -> AsinhWarp {
        let [median] = self.find_order_statistics([self.len() / 2]);
        let zeros = std::iter::repeat_n(&0.0, if median == 0.0 { 0 } else { self.zero_count });
        let deviations = self.non_zero.iter().chain(zeros).map(|x| (x - median).abs());
        let mut deviations: Vec<f64> = deviations.filter(|&deviation| deviation > 0.0).collect();
        let middle = deviations.len() / 2;
        AsinhWarp { median, spread: select_nth_value(&mut deviations, middle) }
    }
}

impl Scaler {
    /// Fits a centering scaler. `column` must not be constant, unless `scaling` is `None`.
    pub(crate) fn fit(scaling: Scaling, mut column: ColumnValues) -> Self {
        if scaling == Scaling::None {
            let imputation_value = column.compute_mean();
            let (low, high, shift) =
                (f64::MIN, f64::MAX, column.compute_robust_center(imputation_value));
            return Self {
                low,
                high,
                warp: None,
                shift,
                factor: 1.0,
                rank: None,
                imputation_value,
            };
        }
        let (low, high) = column.compute_clip_bounds().unwrap_or((f64::MIN, f64::MAX));
        let warp = (scaling == Scaling::Asinh).then(|| column.fit_warp());
        let rank = (scaling == Scaling::Rank).then(|| RankTable::fit(&column, 0.5));
        let mut scaler =
            Self { low, high, warp, shift: 0.0, factor: 1.0, rank, imputation_value: 0.0 };

        let (min, max) = column.find_min_max();
        let (min, max) = (scaler.clip_and_warp(min), scaler.clip_and_warp(max));
        // Moments are computed on values mapped to [0, 1], so that no input overflows.
        let half_range = (max / 2.0 - min / 2.0).max(f64::MIN_POSITIVE);
        let to_unit = |x: f64| (scaler.clip_and_warp(x) / 2.0 - min / 2.0) / half_range;
        column.non_zero.iter_mut().for_each(|x| *x = to_unit(*x));
        let zero = if column.zero_count > 0 { to_unit(0.0) } else { 0.0 };
        let (zero_count, count) = (column.zero_count as f64, column.len() as f64);
        let mean = (column.non_zero.iter().sum::<f64>() + zero_count * zero) / count;
        let sum_of_squares = column.non_zero.iter().map(|x| (x - mean).powi(2)).sum::<f64>();
        let deviation = ((sum_of_squares + zero_count * (zero - mean).powi(2)) / count).sqrt();

        let is_endpoint = |x: &f64| *x == 0.0 || *x == 1.0;
        let is_binary = is_endpoint(&zero) && column.non_zero.iter().all(is_endpoint);

        scaler.shift = min + mean * half_range + mean * half_range;
        scaler.imputation_value =
            warp.map_or(scaler.shift, |warp| warp.median + warp.spread * scaler.shift.sinh());
        scaler.factor = match scaling {
            // A binary column is weighted like a one-hot encoded one, however imbalanced it is.
            Scaling::Asinh if is_binary => FRAC_1_SQRT_2 / half_range,
            Scaling::Range => 0.5 / half_range,
            _ => (0.5 / half_range / deviation).min(f64::MAX),
        };
        if scaling == Scaling::Rank {
            scaler.factor /= 2.0;
            scaler.imputation_value = scaler.find_root(min, max);
        }
        scaler
    }

    /// The input between `low` and `high` that is transformed to 0, by bisection.
    fn find_root(&self, mut low: f64, mut high: f64) -> f64 {
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = low.midpoint(high);
            *(if self.transform(middle) < 0.0 { &mut low } else { &mut high }) = middle;
        }
        high
    }

    /// Creates a scaler that maps every input to 0, for a column whose only value is `value`.
    pub(crate) fn from_constant(value: f64) -> Self {
        Self {
            low: value,
            high: value,
            warp: None,
            shift: value,
            factor: 0.0,
            rank: None,
            imputation_value: value,
        }
    }

    /// Sets the shift so that 0 maps to 0, as sparse storage requires.
    pub(crate) fn preserve_zero(&mut self) {
        self.shift = self.clip_and_warp(0.0);
        if let Some(table) = &mut self.rank {
            // Only at a knot is the interpolated value exact.
            if let Err(index) = table.knots.binary_search_by(|knot| knot.total_cmp(&0.0)) {
                let value = table.interpolate(0.0);
                table.values.insert(index, value);
                table.knots.insert(index, 0.0);
            }
            let offset = table.interpolate(0.0);
            table.values.iter_mut().for_each(|value| *value -= offset);
        }
    }

    #[inline(always)]
    fn clip_and_warp(&self, x: f64) -> f64 {
        let x = clip(x, self.low, self.high);
        self.warp.map_or(x, |warp| asinh((x - warp.median) / warp.spread))
    }

    /// Transforms one value; NaN is imputed.
    #[inline(always)]
    pub fn transform(&self, x: f64) -> f32 {
        let x = if x.is_nan() { self.imputation_value } else { x };
        let scaled = (self.clip_and_warp(x) - self.shift) * self.factor;
        round_output(self.rank.as_ref().map_or(scaled, |table| scaled + table.interpolate(x)))
    }
}

#[inline(always)]
pub(super) fn round_output(value: f64) -> f32 {
    clip(value, -MAX_TRANSFORMED_VALUE, MAX_TRANSFORMED_VALUE) as f32
}

fn select_nth_value(values: &mut [f64], rank: usize) -> f64 {
    let (_, &mut value, _) = values.select_nth_unstable_by(rank, f64::total_cmp);
    value
}

/// `clamp` without its check, in a form that compiles to two instructions.
#[inline(always)]
pub(super) fn clip(x: f64, low: f64, high: f64) -> f64 {
    let x = if x > low { x } else { low };
    if x < high { x } else { high }
}

/// Several times faster than `f64::asinh`, whose accuracy near zero is lost in f32 anyway.
#[inline]
fn asinh(x: f64) -> f64 {
    let magnitude = x.abs().min(1e150);
    (magnitude + (magnitude * magnitude + 1.0).sqrt()).ln().copysign(x)
}
