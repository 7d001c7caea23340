//! The statistics of a training column, with which new data is compared.

use crate::schema::Field;
use crate::table::Categories;

/// The number of values from which a magnitude is estimated.
const SAMPLE_SIZE: usize = 256;

/// Evenly spaced row indices. The step is odd, so that alternating rows are both sampled.
pub fn sample_row_indices(row_count: usize, sample_size: usize) -> impl Iterator<Item = usize> {
    (0..row_count).step_by((row_count / sample_size.max(1)) | 1)
}

/// The values that are not missing, in a sample of the rows.
pub(crate) fn sample_numbers(
    row_count: usize,
    get_number: impl Fn(usize) -> f64,
) -> impl Iterator<Item = f64> {
    sample_row_indices(row_count, SAMPLE_SIZE).map(get_number).filter(|number| number.is_finite())
}

/// The minimum and the maximum, if they differ. NaN is ignored.
pub(crate) fn compute_range(numbers: &[f64]) -> Option<[f64; 2]> {
    // Independent accumulators let the comparisons vectorize.
    const LANES: usize = 8;
    let (mut minima, mut maxima) = ([f64::MAX; LANES], [f64::MIN; LANES]);
    let mut update_bounds = |numbers: &[f64]| {
        for ((min, max), &x) in minima.iter_mut().zip(&mut maxima).zip(numbers) {
            (*min, *max) = (if *min > x { x } else { *min }, if *max < x { x } else { *max });
        }
    };
    let (blocks, remainder) = numbers.as_chunks::<LANES>();
    blocks.iter().for_each(|block| update_bounds(block));
    update_bounds(remainder);
    let (min, max) = (minima.into_iter().reduce(f64::min)?, maxima.into_iter().reduce(f64::max)?);
    (min < max).then_some([min, max])
}

/// The moments of `ln |x|` over non-zero values. A change of unit shifts only the mean.
#[derive(Debug, Default)]
pub(crate) struct LogMoments {
    count: usize,
    sum: f64,
    square_sum: f64,
}

impl LogMoments {
    /// With fewer values, the moments are unreliable.
    pub const MIN_COUNT: usize = 10;

    pub fn add_number(&mut self, number: f64) {
        if number != 0.0 {
            let logarithm = number.abs().ln();
            self.count += 1;
            self.sum += logarithm;
            self.square_sum += logarithm * logarithm;
        }
    }

    /// The mean and the standard deviation.
    pub fn compute_moments(&self) -> Option<[f64; 2]> {
        let mean = self.sum / self.count as f64;
        let variance = self.square_sum / self.count as f64 - mean * mean;
        (self.count >= Self::MIN_COUNT).then(|| [mean, variance.max(0.0).sqrt()])
    }
}

impl Field {
    /// Sets the statistics of a numeric column from its training values.
    pub fn profile_numbers(&mut self, numbers: &[f64]) {
        let mut moments = LogMoments::default();
        sample_numbers(numbers.len(), |row| numbers[row]).for_each(|x| moments.add_number(x));
        let missing_count = numbers.iter().filter(|number| number.is_nan()).count();
        self.range = compute_range(numbers);
        self.log_magnitude = moments.compute_moments();
        self.missing_rate = missing_count as f64 / numbers.len().max(1) as f64;
    }

    pub(crate) fn profile_categories(&mut self, categories: &Categories) {
        let counts = categories.count_levels();
        let value_count = counts.iter().sum::<usize>() as f64;
        // Good-Turing: new levels are as frequent as singletons. Two standard errors are added.
        let singleton_count = counts.iter().filter(|&&count| count == 1).count() as f64;
        let max_new_count = singleton_count + 2.0 * singleton_count.sqrt();
        self.levels.clone_from(&categories.levels);
        self.levels.sort_unstable();
        self.new_level_rate = (max_new_count / value_count.max(1.0)).min(1.0);
        self.missing_rate = 1.0 - value_count / categories.codes.len().max(1) as f64;
    }
}
