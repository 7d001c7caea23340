//! A trained SVM.

use crate::Result;
use crate::calibration::Link;
use crate::check_invariant;
use crate::kernel::Kernel;
use crate::kernel::{KernelMachine, KernelModel};
use crate::linalg::LinearLayer;
use crate::linalg::Matrix;
use crate::multiclass::{count_pairs, iter_pairs};

use crate::solvers::smo::{DualTerm, Gram, SmoSolution};
use crate::training::Scorer;

/// A trained SVM: a binary classifier for each pair of classes, over shared support vectors.
#[derive(Debug, Clone, PartialEq)]
pub struct SvmModel {
    /// The support vectors' indices in the training data, sorted by class and then by index.
    pub support_indices: Vec<usize>,
    /// The number of support vectors in each class.
    pub support_counts: Vec<usize>,
    /// One for each pair of classes: (0, 1), (0, 2), …, (1, 2), …
    pub solutions: Vec<DualSolution>,
    /// Whether the scores break a tied vote.
    pub break_ties: bool,
    /// Computes the scores.
    pub decision_function: DecisionFunction,
}

/// The dual solution for one pair of classes. Its score is positive for the second class.
#[derive(Debug, Clone, PartialEq)]
pub struct DualSolution {
    /// Positions in [`SvmModel::support_indices`].
    pub support_positions: Vec<u32>,
    /// yα for each of them.
    pub coefficients: Vec<f64>,
    /// The intercept, for preprocessed rows.
    pub bias: f64,
    /// The number of SMO iterations.
    pub iteration_count: u64,
    /// Whether the KKT violation fell below `tol`.
    pub converged: bool,
}

/// The representation of the solutions that predicts fastest.
#[derive(Debug, Clone, PartialEq)]
pub enum DecisionFunction {
    /// A kernel expansion for each pair.
    Kernel(KernelModel),
    /// A weight vector for each pair.
    Linear(LinearLayer),
    /// The input columns are the kernel values.
    Precomputed,
}

impl SvmModel {
    pub(crate) fn new(gram: &Gram<'_>, smo_solutions: Vec<SmoSolution>, break_ties: bool) -> Self {
        let data = gram.data;
        let mut is_support = vec![false; data.row_count()];
        smo_solutions
            .iter()
            .flat_map(|pair| &pair.terms)
            .for_each(|term| is_support[term.row as usize] = true);
        let mut support_indices: Vec<usize> =
            (0..data.row_count()).filter(|&row| is_support[row]).collect();
        support_indices.sort_by_key(|&row| data.labels[row]);
        let (mut support_positions, mut support_counts) =
            (vec![0; data.row_count()], vec![0; data.class_count]);
        for (position, &row) in (0..).zip(&support_indices) {
            support_positions[row] = position;
            support_counts[data.labels[row] as usize] += 1;
        }
        let decision_function = DecisionFunction::new(gram, &smo_solutions);
        let convert_solution = |SmoSolution { terms, bias, iteration_count, converged }| {
            let remapped = terms.into_iter().map(|DualTerm { row, coefficient }| {
                (support_positions[row as usize], coefficient)
            });
            let (support_positions, coefficients) = remapped.unzip();
            DualSolution { support_positions, coefficients, bias, iteration_count, converged }
        };
        let solutions = smo_solutions.into_iter().map(convert_solution).collect();
        let support_indices =
            support_indices.into_iter().map(|row| data.source_indices[row]).collect();
        Self { support_indices, support_counts, solutions, break_ties, decision_function }
    }

    /// The coefficients in LIBSVM's `sv_coef` layout: a row for each opposing class, a column for
    /// each support vector, and signs that are positive for a pair's first class.
    pub fn compute_libsvm_coefficients(&self) -> ndarray::Array2<f64> {
        let class_count = self.support_counts.len();
        let mut dual_coef = ndarray::Array2::zeros((class_count - 1, self.support_indices.len()));
        for ((first, second), solution) in iter_pairs(class_count).zip(&self.solutions) {
            for (&position, &coefficient) in
                solution.support_positions.iter().zip(&solution.coefficients)
            {
                let opponent_index = if coefficient > 0.0 { first } else { second - 1 };
                dual_coef[[opponent_index, position as usize]] = -coefficient;
            }
        }
        dual_coef
    }

    /// With the linear kernel, each pair's (weights on the preprocessed columns, bias).
    pub fn compute_hyperplanes(&self) -> Option<Vec<(Vec<f64>, f64)>> {
        let DecisionFunction::Linear(layer) = &self.decision_function else { return None };
        let build_hyperplane = |(pair, solution): (usize, &DualSolution)| {
            (
                layer.iter_hyperplane(pair).take(layer.input_count).map(f64::from).collect(),
                solution.bias,
            )
        };
        Some(self.solutions.iter().enumerate().map(build_hyperplane).collect())
    }

    fn compute_precomputed_scores(&self, values: &[f32], scores: &mut [f64]) {
        for (score, solution) in scores.iter_mut().zip(&self.solutions) {
            let get_value =
                |position: u32| f64::from(values[self.support_indices[position as usize]]);
            let terms = solution.support_positions.iter().zip(&solution.coefficients);
            *score = solution.bias
                + terms
                    .map(|(&position, coefficient)| coefficient * get_value(position))
                    .sum::<f64>();
        }
    }
}

impl DecisionFunction {
    fn new(gram: &Gram<'_>, smo_solutions: &[SmoSolution]) -> Self {
        let build_hyperplane = |pair: &SmoSolution| {
            gram.sum_scaled_rows(&pair.terms)
                .into_iter()
                .chain([pair.bias])
                .map(|x| x as f32)
                .collect()
        };
        let build_machine = |pair: &SmoSolution| KernelMachine {
            terms: pair.terms.iter().map(|term| (term.row, term.coefficient as f32)).collect(),
            bias: pair.bias,
        };
        match gram.kernel {
            None => Self::Precomputed,
            Some(Kernel::Linear) => Self::Linear(LinearLayer::from_hyperplanes(
                &smo_solutions.iter().map(build_hyperplane).collect::<Vec<_>>(),
            )),
            Some(kernel) => {
                let machines: Vec<_> = smo_solutions.iter().map(build_machine).collect();
                Self::Kernel(KernelModel::new(kernel, &gram.data.matrix, &machines))
            }
        }
    }
}

impl Scorer for SvmModel {
    fn output_count(&self) -> usize {
        self.solutions.len()
    }

    fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        match &self.decision_function {
            DecisionFunction::Kernel(model) => model.compute_scores(matrix, rows, scores),
            DecisionFunction::Linear(layer) => layer.compute_tile_scores(matrix, rows, scores),
            DecisionFunction::Precomputed => {
                for (&row, row_scores) in rows.iter().zip(scores.chunks_mut(self.output_count())) {
                    self.compute_precomputed_scores(matrix.row(row as usize).dense, row_scores);
                }
            }
        }
    }

    fn get_score_scale(&self) -> Option<f64> {
        Some(1.0)
    }

    fn create_default_link(&self, _: f64) -> Link {
        Link::create_voting(self.support_counts.len(), self.break_ties)
    }

    fn validate(&self, template: &Matrix, class_count: usize) -> Result<()> {
        let machines = count_pairs(class_count);
        let has_valid_positions = |solution: &DualSolution| {
            solution.support_positions.len() == solution.coefficients.len()
                && solution
                    .support_positions
                    .iter()
                    .all(|&position| (position as usize) < self.support_indices.len())
        };
        let has_valid_counts =
            self.support_counts.len() == class_count && self.solutions.len() == machines;
        check_invariant(
            has_valid_counts && self.solutions.iter().all(has_valid_positions),
            "support vector counts or positions are inconsistent",
        )?;
        match &self.decision_function {
            DecisionFunction::Kernel(model) => model.validate(template, machines),
            DecisionFunction::Linear(layer) => check_invariant(
                layer.has_shape(template.column_count(), machines),
                "the hyperplanes have the wrong shape",
            ),
            DecisionFunction::Precomputed => {
                let is_in_bounds =
                    self.support_indices.iter().all(|&row| row < template.dense_count());
                check_invariant(
                    is_in_bounds,
                    "a support vector index exceeds the precomputed kernel's column count",
                )
            }
        }
    }
}
