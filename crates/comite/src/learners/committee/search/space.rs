//! The grid of candidate hyperparameters. Values that the user specified are never changed.

use super::config::SEARCH;
use crate::kernel::{Gamma, KernelKind};
use crate::learners::committee::params::{CommitteeParams, Hyperparameters};

/// Grid coordinates: γ = 2^`log2_gamma` × the base γ, softness ≈ 10^(`softness` / 2), and
/// margin ≈ 10^(`margin` / 2).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct GridPoint {
    pub kind: KernelKind,
    pub log2_gamma: i32,
    pub softness: i32,
    pub margin: i32,
}

/// The grid for one component of a blend, on one matrix.
#[derive(Debug, Clone, Copy)]
pub(super) struct SearchSpace<'a> {
    params: &'a CommitteeParams,
    /// The index into the user's parameter lists.
    component_index: usize,
    base_gamma: f64,
    /// The value of γ = "scale" on all rows; it differs from `base_gamma` in a partition.
    scale_gamma: f64,
    includes_linear: bool,
}

/// Maps …, −2, −1, 0, 1, 2, … to …, 0.1, 0.3, 1, 3, 10, …
fn convert_half_decades(step: i32) -> f64 {
    [1.0, 3.0][step.rem_euclid(2) as usize] / 10f64.powi(-step.div_euclid(2))
}

/// Rounds so that the printed value of γ reproduces the model exactly.
fn round_to_three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

impl GridPoint {
    /// The adjacent points along γ and softness. The Laplace kernel takes the square root of γ,
    /// so its step is doubled.
    pub fn iter_neighbors(self, gamma_step: i32) -> impl Iterator<Item = Self> {
        let step = if self.kind == KernelKind::Laplace { 2 * gamma_step } else { gamma_step };
        [(step, 0), (0, -1), (-step, 0), (0, 1)]
            .into_iter()
            .map(move |(gamma_offset, softness_offset)| Self {
                log2_gamma: self.log2_gamma + gamma_offset,
                softness: self.softness + softness_offset,
                ..self
            })
            .filter(|point| {
                SEARCH.log2_gamma_range.contains(&point.log2_gamma)
                    && SEARCH.softness_range.contains(&point.softness)
            })
    }

    /// The adjacent points along the margin.
    pub fn iter_margin_neighbors(self) -> impl Iterator<Item = Self> {
        let neighbors = [-1, 1].map(|offset| Self { margin: self.margin + offset, ..self });
        neighbors.into_iter().filter(|point| SEARCH.margin_range.contains(&point.margin))
    }
}

impl<'a> SearchSpace<'a> {
    pub fn new(params: &'a CommitteeParams, component_index: usize, scale_gamma: f64) -> Self {
        Self {
            params,
            component_index,
            base_gamma: scale_gamma,
            scale_gamma,
            includes_linear: false,
        }
    }

    /// Centers the grid on `base_gamma`.
    pub fn with_base_gamma(self, base_gamma: f64) -> Self {
        Self { base_gamma, ..self }
    }

    /// Includes the linear kernel, unless a specified γ implies a nonlinear one.
    pub fn with_linear(self, is_allowed: bool) -> Self {
        Self { includes_linear: is_allowed && self.params.gamma.0.is_empty(), ..self }
    }

    /// Whether the user's parameters leave nothing to search.
    pub fn is_fully_specified(&self) -> bool {
        let CommitteeParams { kernel, gamma, softness, .. } = self.params;
        let is_linear = kernel.get(self.component_index) == Some(KernelKind::Linear);
        !kernel.0.is_empty() && (is_linear || !gamma.0.is_empty()) && !softness.0.is_empty()
    }

    /// The hyperparameters at `point`, overridden by those that the user specified.
    pub fn resolve_point(&self, point: GridPoint) -> Hyperparameters {
        let (params, index) = (self.params, self.component_index);
        let gamma = match params.gamma.get(index) {
            None => round_to_three_digits(self.base_gamma * f64::from(point.log2_gamma).exp2()),
            Some(Gamma::Auto) => unreachable!("validation rejects gamma=auto"),
            Some(Gamma::Scale) => self.scale_gamma,
            Some(Gamma::Value(gamma)) => gamma,
        };
        let kind = params.kernel.get(index).unwrap_or(point.kind);
        let softness = params.softness.get(index);
        let margin = if softness.is_some() { 0.0 } else { convert_half_decades(point.margin) };
        Hyperparameters {
            kernel: kind
                .create_kernel(gamma, params.degree, params.coef0)
                .expect("validation rejects a precomputed kernel"),
            softness: softness.unwrap_or(convert_half_decades(point.softness)),
            margin: params.margin.get(index).unwrap_or(margin),
        }
    }

    /// The point used when no rows can be held out.
    pub fn get_default_point(&self) -> GridPoint {
        self.create_point(KernelKind::Rbf, 0, -1)
    }

    /// Two points, one of which suits most data, on which scalings are compared.
    pub fn list_scaling_points(&self) -> [GridPoint; 2] {
        [self.create_point(KernelKind::Rbf, 1, -1), self.create_point(KernelKind::Laplace, 0, -2)]
    }

    /// The initial points. A kernel with a small γ varies little, so it needs less softness.
    pub fn list_coarse_grid(&self) -> Vec<GridPoint> {
        use KernelKind::{Laplace, Linear, Rbf};
        let nonlinear = [
            (Rbf, -4, -3),
            (Rbf, -2, -2),
            (Rbf, 0, -2),
            (Rbf, 2, -2),
            (Rbf, 4, -2),
            (Laplace, -2, -3),
            (Laplace, 2, -2),
        ];
        (nonlinear.into_iter().chain(self.includes_linear.then_some((Linear, 0, -2))))
            .flat_map(|(kind, log2_gamma, softness)| {
                [softness, softness + 2].map(|step| self.create_point(kind, log2_gamma, step))
            })
            .collect()
    }

    fn create_point(&self, kind: KernelKind, log2_gamma: i32, softness: i32) -> GridPoint {
        let kind = self.params.kernel.get(self.component_index).unwrap_or(kind);
        GridPoint { kind, log2_gamma, softness, margin: 0 }
    }
}
