//! Limited-memory BFGS with a backtracking line search.

use std::collections::VecDeque;

use crate::Result;
use crate::linalg::{LaneGroup, add_scaled, dot};

/// The number of correction pairs that approximate the inverse Hessian.
const HISTORY_SIZE: usize = 10;

/// The constant c₁ of the Armijo (sufficient decrease) condition.
const ARMIJO_CONSTANT: f64 = 1e-4;

/// After this many halvings of a step, a decrease is below single precision.
const MAX_BACKTRACKS: usize = 25;

/// The objective's value and gradient at `weights`.
pub(crate) struct Evaluation {
    pub weights: Vec<LaneGroup>,
    pub loss: f64,
    pub gradient: Vec<LaneGroup>,
}

/// The vectors s and y of one iteration, and s·y.
struct CorrectionPair {
    step: Vec<LaneGroup>,
    gradient_delta: Vec<LaneGroup>,
    curvature: f32,
}

pub(crate) struct Lbfgs {
    pub current: Evaluation,
    history: VecDeque<CorrectionPair>,
}

impl Lbfgs {
    pub fn new(initial: Evaluation) -> Self {
        Self { current: initial, history: VecDeque::new() }
    }

    /// Returns `false` if not even steepest descent decreases the loss.
    pub fn run_iteration(
        &mut self,
        mut objective: impl FnMut(Vec<LaneGroup>) -> Result<Evaluation>,
    ) -> Result<bool> {
        let direction = self.compute_direction();
        let (slope, mut step_size) =
            (f64::from(compute_dot(&self.current.gradient, &direction)), 1.0);
        for _ in 0..if slope < 0.0 { MAX_BACKTRACKS } else { 0 } {
            let next =
                objective(compute_axpy(step_size as f32, &direction, &self.current.weights))?;
            if next.loss < self.current.loss + ARMIJO_CONSTANT * step_size * slope {
                self.accept_step(next);
                return Ok(true);
            }
            step_size /= 2.0;
        }
        // The history may have given a bad direction, so restart without it.
        Ok(!std::mem::take(&mut self.history).is_empty())
    }

    /// The infinity norm of the current gradient.
    pub fn compute_gradient_norm(&self) -> f32 {
        LaneGroup::flatten(&self.current.gradient)
            .iter()
            .fold(0.0, |max, value| value.abs().max(max))
    }

    fn accept_step(&mut self, next: Evaluation) {
        let step = compute_axpy(-1.0, &self.current.weights, &next.weights);
        let gradient_delta = compute_axpy(-1.0, &self.current.gradient, &next.gradient);
        let curvature = compute_dot(&step, &gradient_delta);
        // Only positive curvature keeps the approximation positive definite.
        if curvature > f32::EPSILON * compute_dot(&gradient_delta, &gradient_delta) {
            self.history.push_back(CorrectionPair { step, gradient_delta, curvature });
            self.history.drain(..self.history.len().saturating_sub(HISTORY_SIZE));
        }
        self.current = next;
    }

    /// Nocedal's two-loop recursion.
    fn compute_direction(&self) -> Vec<LaneGroup> {
        let gradient = &self.current.gradient;
        let mut direction = scale_vector(gradient, -1.0);
        let mut alphas = Vec::new();
        for pair in self.history.iter().rev() {
            let alpha = compute_dot(&pair.step, &direction) / pair.curvature;
            add_scaled(&mut direction, &pair.gradient_delta, -alpha);
            alphas.push(alpha);
        }
        let initial_scale = match self.history.back() {
            Some(last) => last.curvature / compute_dot(&last.gradient_delta, &last.gradient_delta),
            None => compute_dot(gradient, gradient).sqrt().recip(),
        };
        direction = scale_vector(&direction, initial_scale);
        for (pair, alpha) in self.history.iter().zip(alphas.into_iter().rev()) {
            let beta = compute_dot(&pair.gradient_delta, &direction) / pair.curvature;
            add_scaled(&mut direction, &pair.step, alpha - beta);
        }
        direction
    }
}

fn compute_dot(left: &[LaneGroup], right: &[LaneGroup]) -> f32 {
    dot(LaneGroup::flatten(left), LaneGroup::flatten(right))
}

pub(crate) fn scale_vector(values: &[LaneGroup], factor: f32) -> Vec<LaneGroup> {
    values.iter().map(|lanes| LaneGroup(lanes.0.map(|value| factor * value))).collect()
}

/// `a × x + y`
fn compute_axpy(a: f32, x: &[LaneGroup], y: &[LaneGroup]) -> Vec<LaneGroup> {
    let mut sums = y.to_vec();
    add_scaled(&mut sums, x, a);
    sums
}
