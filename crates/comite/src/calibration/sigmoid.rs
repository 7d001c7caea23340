//! Platt scaling: a sigmoid fitted to held-out scores of two classes.

use serde::{Deserialize, Serialize};

use crate::linalg::Strip;
use crate::linalg::apply_sigmoid;

/// The priors are N(2, 2²) on the slope and N(0, 2²) on the intercept. They suit scores whose
/// class means lie near ±1; without them, a few rows can reverse a model's ranking.
const PRIOR_PRECISION: f64 = 0.25;
const MIN_SLOPE: f64 = 0.25;

/// A class with no held-out row, such as one with a single row, would get probability 0. It gets
/// a pseudo-observation with this score on its own side.
const PSEUDO_SCORE: f32 = 0.25;

/// Platt's sigmoid: the logit of a score is `slope × score + intercept`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sigmoid {
    /// The factor on the score.
    pub slope: f64,
    /// The logit of score 0.
    pub intercept: f64,
}

/// A held-out row of a binary problem.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct BinaryScore {
    pub score: f32,
    pub positive: bool,
    pub weight: f32,
}

impl Sigmoid {
    /// The sigmoid used when there are no held-out scores.
    pub(crate) const DEFAULT: Self = Self { slope: 2.0, intercept: 0.0 };

    /// The logit of `score`.
    #[inline]
    pub fn logit(&self, score: f64) -> f64 {
        self.slope * score + self.intercept
    }

    /// The maximum a posteriori sigmoid, by Newton's method on Platt's smoothed targets.
    pub(crate) fn fit(rows: &[BinaryScore]) -> Self {
        let has_class =
            |positive: bool| rows.iter().any(|row| row.positive == positive && row.weight > 0.0);
        if has_class(true) != has_class(false) {
            let positive = has_class(false);
            let score = if positive { PSEUDO_SCORE } else { -PSEUDO_SCORE };
            return Self::fit(&[rows, &[BinaryScore { score, positive, weight: 1.0 }]].concat());
        }
        let positive_count = rows.iter().filter(|row| row.positive).count() as f64;
        let negative_count = rows.len() as f64 - positive_count;
        let targets =
            [1.0 / (negative_count + 2.0), (positive_count + 1.0) / (positive_count + 2.0)];
        let mut sigmoid = Self::DEFAULT;
        let mut current = sigmoid.compute_derivatives(rows, targets);
        for _ in 0..50 {
            let mut step = current.compute_newton_step(sigmoid.slope - MIN_SLOPE);
            // Half of this Newton decrement is the expected gain in log likelihood.
            while -current.differentiate_along(step) > 1e-3 {
                let candidate = sigmoid.add_step(step);
                let next = candidate.compute_derivatives(rows, targets);
                // The loss is convex, so a step that has not overshot by much has lowered it.
                if next.differentiate_along(step) < -0.5 * current.differentiate_along(step) {
                    (sigmoid, current) = (candidate, next);
                    break;
                }
                step = step.map(|size| size / 2.0);
            }
            let last_step = current.compute_newton_step(sigmoid.slope - MIN_SLOPE);
            if -current.differentiate_along(last_step) <= 0.05 {
                return sigmoid.add_step(last_step);
            }
        }
        sigmoid
    }

    fn add_step(self, [slope, intercept]: [f64; 2]) -> Self {
        Self { slope: self.slope + slope, intercept: self.intercept + intercept }
    }

    fn compute_derivatives(&self, rows: &[BinaryScore], targets: [f64; 2]) -> Derivatives {
        let mut gradient = [self.slope - Self::DEFAULT.slope, self.intercept]
            .map(|deviation| deviation * PRIOR_PRECISION);
        let mut hessian = [PRIOR_PRECISION, 0.0, PRIOR_PRECISION];
        let mut probabilities =
            Strip::from_values(rows.iter().map(|row| self.logit(row.score.into()) as f32));
        apply_sigmoid(&mut probabilities);
        for (row, &probability) in rows.iter().zip(Strip::flatten(&probabilities)) {
            let [score, weight, probability] = [row.score, row.weight, probability].map(f64::from);
            let residual = weight * (probability - targets[usize::from(row.positive)]);
            let curvature = weight * probability * (1.0 - probability);
            gradient[0] += residual * score;
            gradient[1] += residual;
            hessian[0] += curvature * score * score;
            hessian[1] += curvature * score;
            hessian[2] += curvature;
        }
        Derivatives { gradient, hessian }
    }
}

/// Derivatives of the loss by slope and by intercept.
struct Derivatives {
    gradient: [f64; 2],
    /// The upper triangle.
    hessian: [f64; 3],
}

impl Derivatives {
    fn differentiate_along(&self, step: [f64; 2]) -> f64 {
        self.gradient[0] * step[0] + self.gradient[1] * step[1]
    }

    /// The Newton step, constrained to lower the slope by at most `max_decrease`.
    fn compute_newton_step(&self, max_decrease: f64) -> [f64; 2] {
        let ([by_slope, by_intercept], [ss, si, ii]) = (self.gradient, self.hessian);
        let slope = ((si * by_intercept - ii * by_slope) / (ss * ii - si * si)).max(-max_decrease);
        [slope, -(by_intercept + si * slope) / ii]
    }
}
