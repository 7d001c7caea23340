//! Learns one metric for each fold, from that fold's training rows only, and averages them.

use std::collections::{BTreeMap, BTreeSet};

use super::basis::{BASIS_COUNT, Quantiles};
use super::config::METRIC;
use super::model::{ColumnWarp, LearnedMetric};
use super::relevance::{BasisWeights, RelevanceProblem};
use crate::learners::boosted_trees::{LevelEncoding, SplitGain};
use crate::linalg::Matrix;
use crate::preprocessing::Preprocessor;
use crate::split::compute_stratified_order;
use crate::training::{TargetEncoder, TrainingSet};
use crate::{Control, Result, parallel, random};

/// The metric of the final model, and the training set under it and under each fold's own.
pub(crate) struct MetricFit {
    pub metric: LearnedMetric,
    pub training_set: TrainingSet,
}

/// One output column of a metric. Warps sort before encodings, as in [`LearnedMetric`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Output {
    /// A numeric column, which the trees' thresholds refer to.
    Numeric { input_index: u32, column_index: u32 },
    /// One level of a categorical column, or a missing-value indicator.
    Binary { input_index: u32, column_index: u32 },
    /// One output of the target encoder of the categorical column at `position`.
    Encoding { input_index: u32, position: usize, output_index: usize },
}

type OutputWeights = BTreeMap<Output, BasisWeights>;

struct MetricLearner<'a> {
    preprocessor: &'a Preprocessor,
    training_set: &'a TrainingSet,
    /// The rows whose values, but not labels, give the quantiles and the level frequencies.
    sample: Matrix,
    seed: u64,
}

/// The standardized bases of some outputs, as fitted on one subset of the rows.
struct Bases {
    warps: Vec<(u32, Vec<f32>, [Vec<f32>; BASIS_COUNT])>,
    /// Each with its cross-fitted value for every row.
    encodings: Vec<(LevelEncoding, Vec<f32>)>,
}

/// `fold_splits` holds the splits of each fold's trees, or with no folds those of all rows. The
/// transformed rows keep about their total variance, so that a specified γ keeps its meaning.
/// `None` if no column varies.
pub(crate) fn fit_metric(
    preprocessor: &Preprocessor,
    training_set: &TrainingSet,
    fold_splits: &[Vec<SplitGain>],
    seed: u64,
    control: &Control,
) -> Result<Option<MetricFit>> {
    let TrainingSet { matrix, folds, .. } = training_set;
    let all_rows = training_set.list_row_indices();
    let stride = all_rows.len().div_ceil(METRIC.max_sample_size);
    let sample_rows: Vec<u32> = all_rows.iter().copied().step_by(stride).collect();
    let learner = MetricLearner {
        preprocessor,
        training_set,
        sample: matrix.select_rows(&sample_rows),
        seed,
    };
    let total_variance = learner.sample.compute_total_variance() as f32;

    let initial_weights = parallel::map(fold_splits, |splits| learner.initialize_weights(splits));
    let columns: BTreeSet<u32> = initial_weights
        .iter()
        .flat_map(|weights| weights.keys().filter_map(Output::get_column))
        .collect();
    let quantiles = parallel::map(columns, |column| {
        let values =
            (0..learner.sample.row_count()).map(|row| learner.sample.row(row).get_value(column));
        Some((column, Quantiles::new(values.collect())?))
    });
    let quantiles: BTreeMap<u32, Quantiles> = quantiles.into_iter().flatten().collect();

    let fold_results =
        parallel::try_map(initial_weights.into_iter().enumerate(), |(fold, mut weights)| {
            weights.retain(|output, _| {
                output.get_column().is_none_or(|column| quantiles.contains_key(&column))
            });
            if weights.is_empty() {
                return Ok(None);
            }
            let is_training_row =
                |&row: &u32| folds.is_empty() || folds.is_training_row(fold, row as usize);
            let rows: Vec<u32> = all_rows.iter().copied().filter(is_training_row).collect();
            let create_bases =
                |weights: &_| learner.create_bases(weights, &quantiles, &fold_splits[fold], &rows);
            learner.refine_weights(&create_bases(&weights), &mut weights, &rows, fold, control)?;
            prune_outputs(&mut weights);
            let fold_matrix = match folds.is_empty() {
                true => None,
                false => Some(
                    create_bases(&weights).transform(&weights, total_variance, matrix, control)?.1,
                ),
            };
            control.advance(1.0 / fold_splits.len() as f64);
            Ok(Some((weights, fold_matrix)))
        })?;
    let Some(fold_results) = fold_results.into_iter().collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let (fold_weights, fold_matrices): (Vec<_>, Vec<_>) = fold_results.into_iter().unzip();

    let mut weights = average_weights(&fold_weights);
    prune_outputs(&mut weights);
    let bases = learner.create_bases(&weights, &quantiles, &fold_splits.concat(), &all_rows);
    let (metric, matrix) = bases.transform(&weights, total_variance, matrix, control)?;
    let mut training_set = training_set.select_with_matrix(&all_rows, matrix);
    training_set.fold_matrices = fold_matrices.into_iter().flatten().collect();
    Ok(Some(MetricFit { metric, training_set }))
}

impl Output {
    fn get_column(&self) -> Option<u32> {
        match *self {
            Self::Numeric { column_index, .. } | Self::Binary { column_index, .. } => {
                Some(column_index)
            }
            Self::Encoding { .. } => None,
        }
    }

    fn get_input(&self) -> u32 {
        let (Self::Numeric { input_index, .. }
        | Self::Binary { input_index, .. }
        | Self::Encoding { input_index, .. }) = *self;
        input_index
    }
}

impl MetricLearner<'_> {
    /// Gives each input column a variance in proportion to its gain.
    fn initialize_weights(&self, splits: &[SplitGain]) -> OutputWeights {
        let Preprocessor { numeric_columns, categorical_columns, input_count, .. } =
            self.preprocessor;
        let mut gains = vec![0.0; *input_count];
        splits.iter().for_each(|split| gains[split.input_index as usize] += split.gain);
        let total_gain = gains.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let prior =
            METRIC.prior_gain_fraction / (numeric_columns.len() + categorical_columns.len()) as f32;
        let get_deviation =
            |input_index: u32| (gains[input_index as usize] / total_gain + prior).sqrt();
        let mut frequencies = vec![0.0; self.sample.column_count()];
        for row in 0..self.sample.row_count() {
            self.sample.row(row).add_to(&mut frequencies, 1.0 / self.sample.row_count() as f32);
        }

        let mut weights = OutputWeights::new();
        for column in numeric_columns {
            let (input_index, deviation) = (column.input_index, get_deviation(column.input_index));
            let output = Output::Numeric { input_index, column_index: column.output_index };
            weights.insert(output, METRIC.basis_weights.map(|weight| weight * deviation));
            if let Some(column_index) = column.indicator_index {
                weights.insert(
                    Output::Binary { input_index, column_index },
                    [deviation / 2.0, 0.0, 0.0],
                );
            }
        }
        for (position, column) in categorical_columns.iter().enumerate() {
            let (input_index, mut deviation) =
                (column.input_index, get_deviation(column.input_index));
            if column.levels.len() > METRIC.max_unencoded_level_count {
                deviation /= 2f32.sqrt();
                let output_count = TargetEncoder::count_outputs(self.training_set.class_count);
                for output_index in 0..output_count {
                    let output = Output::Encoding { input_index, position, output_index };
                    weights.insert(output, [deviation / (output_count as f32).sqrt(), 0.0, 0.0]);
                }
            }
            let frequencies =
                &frequencies[column.first_output_index as usize..][..column.levels.len()];
            // The second of two levels is the complement of the first.
            let frequencies = if frequencies.len() == 2 { &frequencies[..1] } else { frequencies };
            let variances =
                frequencies.iter().map(|frequency| (frequency * (1.0 - frequency)).max(0.0));
            let total_variance = variances.clone().sum::<f32>().max(f32::MIN_POSITIVE);
            for (column_index, variance) in (column.first_output_index..).zip(variances) {
                let weight = deviation * (variance / total_variance).sqrt();
                weights.insert(Output::Binary { input_index, column_index }, [weight, 0.0, 0.0]);
            }
        }
        prune_outputs(&mut weights);
        let factor =
            (METRIC.initial_variance / weights.values().map(compute_variance).sum::<f32>()).sqrt();
        weights.values_mut().flatten().for_each(|weight| *weight *= factor);
        weights
    }

    /// Reads the labels of `rows` only.
    fn create_bases(
        &self,
        weights: &OutputWeights,
        quantiles: &BTreeMap<u32, Quantiles>,
        splits: &[SplitGain],
        rows: &[u32],
    ) -> Bases {
        let mut thresholds: BTreeMap<u32, Vec<(f32, f32)>> = BTreeMap::new();
        for split in splits {
            let entry = thresholds.entry(split.input_index).or_default();
            entry.extend(split.threshold.map(|threshold| (threshold, split.gain)));
        }
        let mut bases = Bases { warps: Vec::new(), encodings: Vec::new() };
        let mut encoders = BTreeMap::new();
        for output in weights.keys() {
            match *output {
                Output::Numeric { input_index, column_index }
                | Output::Binary { input_index, column_index } => {
                    let quantiles = &quantiles[&column_index];
                    let splits = thresholds.get(&input_index).into_iter().flatten().copied();
                    bases.warps.push((
                        column_index,
                        quantiles.knots.clone(),
                        quantiles.compute_bases(splits),
                    ));
                }
                Output::Encoding { position, output_index, .. } => {
                    let column = &self.preprocessor.categorical_columns[position];
                    let TargetEncoder { table, row_values } = encoders
                        .entry(position)
                        .or_insert_with(|| TargetEncoder::fit(column, self.training_set, rows));
                    let (table, row_values) =
                        (table.column(output_index), row_values.column(output_index));
                    let (prior, deviation) =
                        (table[table.len() - 1], row_values.std(0.0).max(1e-6));
                    let standardize = |value: &f32| (value - prior) / deviation;
                    let values = table.iter().map(standardize).collect();
                    let encoding =
                        LevelEncoding { first_output_index: column.first_output_index, values };
                    bases.encodings.push((encoding, row_values.iter().map(standardize).collect()));
                }
            }
        }
        bases
    }

    fn refine_weights(
        &self,
        bases: &Bases,
        weights: &mut OutputWeights,
        rows: &[u32],
        fold: usize,
        control: &Control,
    ) -> Result<()> {
        let seed = random::derive_seed(self.seed, fold as u64);
        let labels: Vec<u32> =
            rows.iter().map(|&row| self.training_set.labels[row as usize]).collect();
        let order = compute_stratified_order(&labels, METRIC.max_batch_size, seed);
        let rows: Vec<u32> =
            order.iter().take(METRIC.max_sample_size).map(|&index| rows[index as usize]).collect();
        let sample = self.training_set.select_rows(&rows);
        let transform_basis = |basis: usize| {
            let unit: BasisWeights = std::array::from_fn(|index| f32::from(index == basis));
            let metric = bases.combine(std::iter::repeat(unit));
            metric.transform_with(&sample.matrix, control, |encoding, row| {
                unit[0] * bases.encodings[encoding].1[rows[row] as usize]
            })
        };
        let inputs: BTreeSet<u32> = weights.keys().map(Output::get_input).collect();
        let problem = RelevanceProblem {
            sample: &sample,
            bases: [transform_basis(0)?, transform_basis(1)?, transform_basis(2)?],
            groups: weights
                .keys()
                .map(|output| inputs.range(..output.get_input()).count())
                .collect(),
        };
        let mut values: Vec<BasisWeights> = weights.values().copied().collect();
        problem.optimize(&mut values, seed, control)?;
        weights.values_mut().zip(values).for_each(|(weights, refined)| *weights = refined);
        Ok(())
    }
}

impl Bases {
    /// The metric whose outputs are weighted sums of their bases.
    fn combine(&self, mut weights: impl Iterator<Item = BasisWeights>) -> LearnedMetric {
        let warps =
            self.warps.iter().zip(&mut weights).map(|((column_index, knots, bases), weights)| {
                let sum_bases = |knot: usize| {
                    bases.iter().zip(weights).map(|(basis, weight)| weight * basis[knot]).sum()
                };
                let values = (0..knots.len()).map(sum_bases).collect();
                ColumnWarp { column_index: *column_index, knots: knots.clone(), values }
            });
        let warps = warps.collect();
        let encodings = self.encodings.iter().zip(weights).map(|((encoding, _), [weight, ..])| {
            let values = encoding.values.iter().map(|value| weight * value).collect();
            LevelEncoding { values, ..*encoding }
        });
        LearnedMetric { warps, encodings: encodings.collect() }
    }

    /// The metric scaled to `total_variance`, and the training rows under it.
    fn transform(
        &self,
        weights: &OutputWeights,
        total_variance: f32,
        matrix: &Matrix,
        control: &Control,
    ) -> Result<(LearnedMetric, Matrix)> {
        let factor = (total_variance / weights.values().map(compute_variance).sum::<f32>()).sqrt();
        let weights: Vec<BasisWeights> =
            weights.values().map(|own| own.map(|weight| factor * weight)).collect();
        let metric = self.combine(weights.iter().copied());
        let matrix = metric.transform_with(matrix, control, |encoding, row| {
            weights[self.warps.len() + encoding][0] * self.encodings[encoding].1[row]
        })?;
        Ok((metric, matrix))
    }
}

/// An upper bound, which is close since the bases are strongly correlated.
fn compute_variance(weights: &BasisWeights) -> f32 {
    weights.iter().sum::<f32>().powi(2)
}

/// Keeps the outputs with the most variance.
fn prune_outputs(weights: &mut OutputWeights) {
    let total: f32 = weights.values().map(compute_variance).sum();
    let mut outputs = Vec::from_iter(std::mem::take(weights));
    outputs.sort_by(|(_, a), (_, b)| compute_variance(b).total_cmp(&compute_variance(a)));
    outputs.truncate(METRIC.max_column_count);
    let total = total.min(outputs.iter().map(|(_, own)| compute_variance(own)).sum());
    outputs.retain(|(_, own)| compute_variance(own) > METRIC.min_variance_fraction * total);
    weights.extend(outputs);
}

/// The root mean square up to a common factor, which averages the squared distances.
fn average_weights(fold_weights: &[OutputWeights]) -> OutputWeights {
    let mut sums = OutputWeights::new();
    for (&output, weights) in fold_weights.iter().flatten() {
        let sums = sums.entry(output).or_default();
        sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight * weight);
    }
    sums.values_mut().flatten().for_each(|sum| *sum = sum.sqrt());
    sums
}
