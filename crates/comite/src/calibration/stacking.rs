//! Stacking: fits each component's link, and the blend's weights, on held-out logits.

use super::logit_regression::{LabeledRows, LogitRegression, compute_probabilities};
use super::monotone_link::{MonotoneLink, measure_segment};
use crate::parallel;

struct StackingConfig {
    /// Quantiles of the Fisher information, closer together in the tails, where a sigmoid errs.
    knot_quantiles: [f64; 5],
    /// Keeps a link strictly increasing, so that it changes no ranking.
    min_slope: f64,
    /// The identity link counts as this much information; a row adds p(1 − p).
    link_prior_information: f64,
    /// The precision of the prior that draws adjacent slopes together.
    slope_change_precision: f64,
    /// The precision of the prior that draws the weights towards equal ones.
    weight_precision: f64,
    intercept_precision: f64,
}

const STACKING: StackingConfig = StackingConfig {
    knot_quantiles: [0.06, 0.25, 0.5, 0.75, 0.94],
    min_slope: 0.05,
    link_prior_information: 15.0,
    slope_change_precision: 2.0,
    weight_precision: 10.0,
    intercept_precision: 25.0,
};

/// A blend's logit is `intercept` plus the sum of each component's weight times its link's output.
pub(crate) struct Stack {
    pub links: Vec<MonotoneLink>,
    pub is_kept: Vec<bool>,
    /// 0 for a component that was dropped.
    pub weights: Vec<f64>,
    /// Always 0 with more than two classes.
    pub intercept: f64,
    /// The blend's output for each row, from links and weights fitted without that row's part.
    pub cross_fitted: Vec<f64>,
}

/// `inputs` holds each component's held-out link inputs, and `parts` each row's part for
/// cross-fitting. `select` says, from the weights of all components, which to keep.
pub(crate) fn fit_stack(
    inputs: &[Vec<f64>],
    rows: LabeledRows<'_>,
    parts: &[u8],
    select: impl Fn(&[f64]) -> Vec<bool>,
) -> Stack {
    let problems = parallel::map(inputs, |inputs| LinkProblem::new(inputs, rows));
    let link_coefficients = parallel::map(&problems, |problem| {
        problem.regression.fit(rows, &problem.regression.prior_mean)
    });
    let create_blend = |coefficients: &[Vec<f64>], is_kept: &[bool]| {
        let kept = problems.iter().zip(coefficients).zip(is_kept).filter(|&(_, &is_kept)| is_kept);
        let outputs = kept.map(|((problem, link), _)| problem.regression.compute_logits(link));
        create_blend_regression(outputs.collect(), rows.class_count)
    };
    let all = vec![true; inputs.len()];
    let blend = create_blend(&link_coefficients, &all);
    let full_coefficients = blend.fit(rows, &blend.prior_mean);

    let part_count = parts.iter().max().map_or(0, |last| last + 1);
    let mut cross_fitted = vec![0.0; inputs[0].len()];
    let values_per_row = (cross_fitted.len() / parts.len().max(1)).max(1);
    let part_outputs = parallel::map(0..part_count, |part| {
        let weights = rows.weights.iter().zip(parts);
        let weights: Vec<f32> =
            weights.map(|(&weight, &own)| weight * f32::from(own != part)).collect();
        let rows = LabeledRows { weights: &weights, ..rows };
        let links = problems.iter().zip(&link_coefficients);
        let links: Vec<_> =
            links.map(|(problem, initial)| problem.regression.fit(rows, initial)).collect();
        let blend = create_blend(&links, &all);
        blend.compute_logits(&blend.fit(rows, &full_coefficients))
    });
    for (index, value) in cross_fitted.iter_mut().enumerate() {
        *value = part_outputs[usize::from(parts[index / values_per_row])][index];
    }

    let is_kept = select(&full_coefficients[..inputs.len()]);
    let blend = create_blend(&link_coefficients, &is_kept);
    let mut coefficients = blend.fit(rows, &blend.prior_mean).into_iter();
    let mut take_weight = |&is_kept: &bool| if is_kept { coefficients.next() } else { None };
    let weights: Vec<f64> =
        is_kept.iter().map(|is_kept| take_weight(is_kept).unwrap_or(0.0)).collect();
    let mut intercept = coefficients.next().unwrap_or(0.0);
    let mut links = Vec::new();
    for ((problem, mut slopes), weight) in problems.into_iter().zip(link_coefficients).zip(&weights)
    {
        intercept += weight * slopes.split_off(problem.knots.len() + 1).iter().sum::<f64>();
        links.push(MonotoneLink { knots: problem.knots, slopes });
    }
    Stack { links, is_kept, weights, intercept, cross_fitted }
}

/// The regression whose coefficients are a link's slopes and, with two classes, an intercept.
struct LinkProblem {
    knots: Vec<f64>,
    regression: LogitRegression,
}

impl LinkProblem {
    fn new(inputs: &[f64], rows: LabeledRows<'_>) -> Self {
        let probabilities = compute_probabilities(inputs.to_vec(), rows.class_count);
        let values_per_row = if rows.class_count == 2 { 1 } else { rows.class_count };
        let stride = rows.class_count / values_per_row;
        let mut informative: Vec<(f64, f64)> = (0..inputs.len())
            .map(|index| {
                let probability = probabilities[index * stride];
                let weight = f64::from(rows.weights[index / values_per_row]);
                (inputs[index], weight * probability * (1.0 - probability))
            })
            .filter(|&(_, information)| information > 1e-4)
            .collect();
        informative.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
        let total: f64 = informative.iter().map(|(_, information)| information).sum();
        let (mut knots, mut sum) = (Vec::new(), 0.0);
        for (input, information) in informative {
            sum += information;
            if STACKING
                .knot_quantiles
                .get(knots.len())
                .is_some_and(|quantile| sum > quantile * total)
            {
                knots.push(input);
            }
        }
        knots.dedup();

        let segments =
            (0..=knots.len()).map(|segment| measure_segment(&knots, segment, inputs).collect());
        let mut regression =
            create_regression(segments.collect(), 1.0, STACKING.min_slope, rows.class_count);
        // Zellner's g-prior, which shrinks alike at any scale. The ridge term covers empty segments.
        let factor = STACKING.link_prior_information * (2 / stride) as f64 / total.max(1.0);
        let mut precision = regression.evaluate_likelihood(rows, &regression.prior_mean).hessian;
        for (index, row) in precision.iter_mut().enumerate() {
            row.iter_mut().for_each(|value| *value *= factor);
            row[index] += 0.1;
        }
        for index in 0..knots.len() {
            for (row, column) in [(index, index + 1), (index + 1, index)] {
                precision[row][row] += STACKING.slope_change_precision;
                precision[row][column] -= STACKING.slope_change_precision;
            }
        }
        regression.prior_precision = precision;
        Self { knots, regression }
    }
}

/// A single component's weight stays 1, since its link is already fitted.
fn create_blend_regression(outputs: Vec<Vec<f64>>, class_count: usize) -> LogitRegression {
    let count = outputs.len();
    let mut regression = create_regression(outputs, 1.0 / count as f64, 0.0, class_count);
    let size = regression.features.len();
    let create_row = |index: usize| {
        let mut row = vec![0.0; size];
        row[index] = match (count, index < count) {
            (1, _) => f64::from(f32::MAX),
            (_, true) => STACKING.weight_precision,
            (_, false) => STACKING.intercept_precision,
        };
        row
    };
    regression.prior_precision = (0..size).map(create_row).collect();
    regression
}

/// With two classes, a free intercept follows the features.
fn create_regression(
    mut features: Vec<Vec<f64>>,
    mean: f64,
    lower_bound: f64,
    class_count: usize,
) -> LogitRegression {
    let (mut prior_mean, mut lower_bounds) =
        (vec![mean; features.len()], vec![lower_bound; features.len()]);
    if class_count == 2 {
        features.push(vec![1.0; features[0].len()]);
        prior_mean.push(0.0);
        lower_bounds.push(f64::NEG_INFINITY);
    }
    LogitRegression { features, prior_mean, prior_precision: Vec::new(), lower_bounds }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random;

    /// Returns true log odds, uniform noise of the same range, and labels.
    fn generate_rows(row_count: usize, seed: u64) -> (Vec<f64>, Vec<f64>, Vec<u32>) {
        let mut generator = random::create_generator(seed);
        let mut draw = || Vec::from_iter((0..row_count).map(|_| generator.random::<f64>()));
        let [logits, noise] =
            [draw(), draw()].map(|values| Vec::from_iter(values.iter().map(|x| 8.0 * x - 5.0)));
        let labels =
            logits.iter().zip(draw()).map(|(logit, x)| u32::from(x * (1.0 + (-logit).exp()) < 1.0));
        let labels = labels.collect();
        (logits, noise, labels)
    }

    fn fit_all(inputs: &[Vec<f64>], labels: &[u32]) -> Stack {
        let rows = LabeledRows { class_count: 2, labels, weights: &vec![1.0; labels.len()] };
        let parts: Vec<u8> = (0..labels.len()).map(|row| (row % 5) as u8).collect();
        fit_stack(inputs, rows, &parts, |weights| vec![true; weights.len()])
    }

    #[test]
    fn test_link_recovers_a_compressed_tail() {
        for seed in 0..3 {
            let (logits, _, labels) = generate_rows(20_000, seed);
            let compress = |logit: &f64| logit.max(-2.0) + (logit + 2.0).min(0.0) / 2.0;
            let stack = fit_all(&[logits.iter().map(compress).collect()], &labels);
            let mut outputs = [stack.intercept; 2];
            stack.links[0].add_outputs(&[compress(&-4.0), 1.0], stack.weights[0], &mut outputs);
            assert!(
                (outputs[0] + 4.0).abs() < 0.35 && (outputs[1] - 1.0).abs() < 0.2,
                "{outputs:?}"
            );
        }
    }

    #[test]
    fn test_noise_does_not_move_the_blend() {
        let (logits, noise, labels) = generate_rows(5000, 0);
        let stack = fit_all(&[logits.clone(), noise], &labels);
        let errors =
            stack.cross_fitted.iter().zip(&logits).map(|(output, logit)| (output - logit).abs());
        assert!(errors.sum::<f64>() < 0.2 * logits.len() as f64);
    }

    #[test]
    fn test_cross_fitted_output_ignores_the_labels_of_its_part() {
        let (logits, noise, mut labels) = generate_rows(500, 0);
        let inputs = [logits, noise];
        let original = fit_all(&inputs, &labels).cross_fitted;
        labels.iter_mut().step_by(5).for_each(|label| *label = 1 - *label);
        let flipped = fit_all(&inputs, &labels).cross_fitted;
        let sum_changes = |part: usize| -> f64 {
            original.iter().zip(&flipped).skip(part).step_by(5).map(|(a, b)| (a - b).abs()).sum()
        };
        // The start of the optimization differs, and so does its result within the tolerance.
        assert!(sum_changes(0) < 0.1 * sum_changes(1), "{} {}", sum_changes(0), sum_changes(1));
    }
}
