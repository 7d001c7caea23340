//! Regularized logistic regression on a few features that are themselves logits.

use crate::multiclass::softmax_rows;

const MAX_ITERATIONS: usize = 30;

/// A Newton step that expects a smaller gain in log likelihood is the last.
const MIN_GAIN: f64 = 0.1;

/// The rows that a link or a blend is fitted on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LabeledRows<'a> {
    pub class_count: usize,
    pub labels: &'a [u32],
    /// A row of weight 0 is skipped.
    pub weights: &'a [f32],
}

/// A model whose logits are Σ θ_f × feature f, with a Gaussian prior and lower bounds on θ.
pub(super) struct LogitRegression {
    /// Each holds a value for every row and class; with two classes, only the second class's.
    pub features: Vec<Vec<f64>>,
    pub prior_mean: Vec<f64>,
    /// A symmetric matrix.
    pub prior_precision: Vec<Vec<f64>>,
    pub lower_bounds: Vec<f64>,
}

/// The negative log likelihood, with its derivatives.
pub(super) struct Objective {
    loss: f64,
    gradient: Vec<f64>,
    pub hessian: Vec<Vec<f64>>,
}

impl LogitRegression {
    pub fn compute_logits(&self, coefficients: &[f64]) -> Vec<f64> {
        let mut logits = vec![0.0; self.features[0].len()];
        for (feature, coefficient) in self.features.iter().zip(coefficients) {
            logits.iter_mut().zip(feature).for_each(|(logit, value)| *logit += coefficient * value);
        }
        logits
    }

    /// The maximum a posteriori coefficients, by a projected Newton method from `initial`.
    pub fn fit(&self, rows: LabeledRows<'_>, initial: &[f64]) -> Vec<f64> {
        let mut coefficients = initial.to_vec();
        let mut current = self.evaluate_posterior(rows, &coefficients);
        for _ in 0..MAX_ITERATIONS {
            let mut step = self.compute_newton_step(&current, &coefficients);
            loop {
                let candidate: Vec<f64> =
                    coefficients.iter().zip(&step).map(|(a, b)| a + b).collect();
                let gain =
                    -0.5 * step.iter().zip(&current.gradient).map(|(a, b)| a * b).sum::<f64>();
                if !gain.is_finite() {
                    return coefficients;
                } else if gain < MIN_GAIN {
                    return candidate;
                }
                let next = self.evaluate_posterior(rows, &candidate);
                if next.loss < current.loss {
                    (coefficients, current) = (candidate, next);
                    break;
                }
                step.iter_mut().for_each(|size| *size /= 2.0);
            }
        }
        coefficients
    }

    pub fn evaluate_likelihood(&self, rows: LabeledRows<'_>, coefficients: &[f64]) -> Objective {
        let (size, class_count) = (coefficients.len(), rows.class_count);
        let probabilities = compute_probabilities(self.compute_logits(coefficients), class_count);
        let (mut loss, mut gradient) = (0.0, vec![0.0; size]);
        let (mut hessian, mut deviations) = (vec![vec![0.0; size]; size], vec![0.0; size]);
        let mut add_outer_product = |vector: &[f64], factor: f64| {
            for (row, value) in hessian.iter_mut().zip(vector) {
                row.iter_mut().zip(vector).for_each(|(sum, other)| *sum += factor * value * other);
            }
        };
        let mut means = vec![0.0; size];
        for (row, probabilities) in probabilities.chunks(class_count).enumerate() {
            let (label, weight) = (rows.labels[row] as usize, f64::from(rows.weights[row]));
            if weight == 0.0 {
                continue;
            }
            loss -= weight * probabilities[label].max(f64::MIN_POSITIVE).ln();
            if let [negative, positive] = *probabilities {
                for (index, feature) in self.features.iter().enumerate() {
                    deviations[index] = feature[row];
                    gradient[index] += weight * (positive - label as f64) * feature[row];
                }
                add_outer_product(&deviations, weight * negative * positive);
                continue;
            }
            let offset = row * class_count;
            for (index, feature) in self.features.iter().enumerate() {
                means[index] =
                    probabilities.iter().zip(&feature[offset..]).map(|(p, x)| p * x).sum();
                gradient[index] += weight * (means[index] - feature[offset + label]);
            }
            // Improbable classes add almost nothing to the curvature.
            for (class, probability) in probabilities.iter().enumerate().filter(|&(_, &p)| p > 1e-4)
            {
                for (index, feature) in self.features.iter().enumerate() {
                    deviations[index] = feature[offset + class] - means[index];
                }
                add_outer_product(&deviations, weight * probability);
            }
        }
        Objective { loss, gradient, hessian }
    }

    fn evaluate_posterior(&self, rows: LabeledRows<'_>, coefficients: &[f64]) -> Objective {
        let mut objective = self.evaluate_likelihood(rows, coefficients);
        let offsets: Vec<f64> =
            coefficients.iter().zip(&self.prior_mean).map(|(a, b)| a - b).collect();
        for (row, precisions) in self.prior_precision.iter().enumerate() {
            for (column, precision) in precisions.iter().enumerate() {
                objective.loss += 0.5 * precision * offsets[row] * offsets[column];
                objective.gradient[row] += precision * offsets[column];
                objective.hessian[row][column] += precision;
            }
        }
        objective
    }

    /// Minimizes the quadratic model within the bounds, by coordinate descent.
    fn compute_newton_step(&self, objective: &Objective, coefficients: &[f64]) -> Vec<f64> {
        let mut step = vec![0.0; coefficients.len()];
        for _ in 0..500 {
            let mut max_change: f64 = 0.0;
            for (index, curvatures) in objective.hessian.iter().enumerate() {
                let slope = objective.gradient[index]
                    + curvatures.iter().zip(&step).map(|(a, b)| a * b).sum::<f64>();
                let min_step = self.lower_bounds[index] - coefficients[index];
                let next = (step[index] - slope / curvatures[index]).max(min_step);
                max_change = max_change.max((next - step[index]).abs());
                step[index] = next;
            }
            if max_change < 1e-5 {
                break;
            }
        }
        step
    }
}

/// A probability for every row and class, from logits in the layout of the features.
pub(super) fn compute_probabilities(mut logits: Vec<f64>, class_count: usize) -> Vec<f64> {
    if class_count == 2 {
        logits = logits.into_iter().flat_map(|logit| [0.0, logit]).collect();
    }
    softmax_rows(&mut logits, class_count);
    logits
}
