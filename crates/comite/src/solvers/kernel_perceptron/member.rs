//! A trained perceptron, with its balancing, norm, margin and distance to another. All are computed
//! from the scores F without kernel evaluations: ⟨w_p, w_q⟩ = a_p · F_q.

/// A trained perceptron.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Member {
    pub coefficients: Vec<f32>,
    /// F, without the bias. On a row that it did not train on, this is a held-out score.
    pub scores: Vec<f32>,
    pub bias: f32,
    pub converged: bool,
    /// The number of updates, which measures the cost of training.
    pub update_count: usize,
}

impl Member {
    /// The minimum score of a positive row and the maximum of a negative one, without the bias.
    /// `signs` is NaN for the rows that the member did not train on.
    fn find_boundary_scores(&self, signs: &[f32]) -> (f32, f32) {
        let (mut positive, mut negative) = (f32::INFINITY, f32::NEG_INFINITY);
        for (&sign, &score) in signs.iter().zip(&self.scores) {
            positive = positive.min(if sign > 0.0 { score } else { f32::INFINITY });
            negative = negative.max(if sign < 0.0 { score } else { f32::NEG_INFINITY });
        }
        (positive, negative)
    }

    /// Sets the bias so that the nearest rows of both classes are equally distant. A member that
    /// has not converged has no margin to center, and keeps its bias.
    pub(crate) fn balance(&mut self, signs: &[f32]) {
        let (positive, negative) = self.find_boundary_scores(signs);
        let bias = -positive.midpoint(negative);
        if self.converged && bias.is_finite() {
            self.bias = bias;
        }
    }

    fn compute_inner_product(&self, other: &Self) -> f64 {
        let ((coefficients, coefficient_remainder), (scores, score_remainder)) =
            (self.coefficients.as_chunks::<8>(), other.scores.as_chunks::<8>());
        let mut sums = [0.0; 8];
        for (coefficients, scores) in coefficients.iter().zip(scores) {
            (0..8).for_each(|lane| {
                sums[lane] += f64::from(coefficients[lane]) * f64::from(scores[lane])
            });
        }
        let remainder = coefficient_remainder
            .iter()
            .zip(score_remainder)
            .map(|(&a, &score)| f64::from(a) * f64::from(score));
        sums.into_iter().chain(remainder).sum()
    }

    /// The norm of the weight vector, or 1 if that is zero, so that it is a valid divisor.
    pub(crate) fn compute_norm(&self) -> f64 {
        let squared_norm = self.compute_inner_product(self);
        if squared_norm > 0.0 { squared_norm.sqrt() } else { 1.0 }
    }

    /// The distance from the boundary to the nearest row; 0 if a row is on the wrong side.
    pub(crate) fn compute_geometric_margin(&self, signs: &[f32]) -> f64 {
        let (positive, negative) = self.find_boundary_scores(signs);
        f64::from((positive + self.bias).min(-(negative + self.bias))).max(0.0)
            / self.compute_norm()
    }
}

/// The distances between members scaled to unit norm, from 0 to 2.
#[derive(Debug, Default)]
pub(crate) struct Distances {
    norms: Vec<f64>,
    /// For each member, its distances to the earlier ones.
    lower_triangle: Vec<Vec<f64>>,
}

impl Distances {
    /// Adds the distances of the members appended since the last call.
    pub fn extend(&mut self, members: &[Member]) {
        let known_count = self.len();
        self.norms.extend(members[known_count..].iter().map(Member::compute_norm));
        let compute_distance = |later: usize, earlier: usize| {
            let cosine = members[later].compute_inner_product(&members[earlier])
                / (self.norms[later] * self.norms[earlier]);
            (2.0 - 2.0 * cosine).clamp(0.0, 4.0).sqrt()
        };
        let rows = (known_count..members.len())
            .map(|later| (0..later).map(|earlier| compute_distance(later, earlier)).collect());
        self.lower_triangle.extend(rows);
    }

    pub fn len(&self) -> usize {
        self.lower_triangle.len()
    }

    pub fn get_distance(&self, first: usize, second: usize) -> f64 {
        if first == second {
            0.0
        } else {
            self.lower_triangle[first.max(second)][first.min(second)]
        }
    }
}
