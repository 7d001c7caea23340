//! Compares the solvers with a reference f64 perceptron that recomputes every score.

use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::kernel_cache::DotProducts;
use super::row_block::BLOCK_ROWS;
use super::visit_orders::VisitOrders;
use super::{BinaryProblem, Member, RunConfig, blocked, cached, linear};
use crate::kernel::Kernel;
use crate::linalg::{Matrix, TILE_ROWS};
use crate::simd;
use crate::split::{Folds, Holdout};
use crate::{Control, parallel, random};

const KERNELS: [Kernel; 4] = [
    Kernel::Rbf { gamma: 0.3 },
    Kernel::Laplace { gamma: 0.3 },
    Kernel::Poly { gamma: 0.2, coef0: 1.0, degree: 3 },
    Kernel::Linear,
];

/// Noisy rows with a dense and a sparse part.
struct Dataset {
    vectors: Vec<Vec<f64>>,
    matrix: Matrix,
    signs: Vec<f32>,
    weights: Vec<f32>,
    folds: Folds,
}

impl Dataset {
    fn new(row_count: usize, seed: u64) -> Self {
        let mut generator = random::create_generator(seed);
        let mut matrix = Matrix::new(3, 6);
        let (mut vectors, mut signs, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..row_count {
            let mut sample_value = |column| {
                if column < 3 || generator.random_bool(0.3) {
                    generator.random_range(-2.0..2.0)
                } else {
                    0.0f32
                }
            };
            let vector: Vec<f32> = (0..9).map(&mut sample_value).collect();
            let score = vector[0]
                + 0.4 * vector[1] * vector[2]
                + vector[4]
                + generator.random_range(-0.5..0.5);
            signs.push(score.signum());
            weights.push(generator.random_range(0.5..1.5));
            matrix.push_vector(&vector);
            vectors.push(vector.into_iter().map(f64::from).collect());
        }
        let features = ndarray::Array2::from_shape_fn((row_count, 1), |(row, _)| row as f64);
        let folds =
            Folds::new(features.view().into(), &vec![0; row_count], &Holdout::Random, 4, seed);
        Self { vectors, matrix, signs, weights, folds }
    }

    fn create_problem(&self) -> BinaryProblem<'_> {
        let row_indices = (0..self.signs.len() as u32).collect();
        BinaryProblem {
            matrix: &self.matrix,
            folds: &self.folds,
            row_indices,
            signs: self.signs.clone(),
            weights: self.weights.clone(),
            products: None,
        }
    }

    fn compute_kernel_value(&self, kernel: &Kernel, first: usize, second: usize) -> f64 {
        let iter_pairs = || self.vectors[first].iter().zip(&self.vectors[second]);
        let product: f64 = iter_pairs().map(|(x, z)| x * z).sum();
        let distance: f64 = iter_pairs().map(|(x, z)| (x - z).powi(2)).sum();
        match *kernel {
            Kernel::Rbf { gamma } => (-gamma * distance).exp(),
            Kernel::Laplace { gamma } => (-(gamma * distance).sqrt()).exp(),
            Kernel::Poly { gamma, coef0, degree } => (gamma * product + coef0).powi(degree as i32),
            _ => product,
        }
    }

    fn compute_mean_diagonal(&self, kernel: &Kernel) -> f64 {
        (0..self.signs.len()).map(|row| self.compute_kernel_value(kernel, row, row)).sum::<f64>()
            / self.signs.len() as f64
    }

    /// Fᵢ from the definition.
    fn compute_score(
        &self,
        kernel: &Kernel,
        mean_diagonal: f64,
        run: &RunConfig,
        coefficients: &[f64],
        row: usize,
    ) -> f64 {
        let terms = coefficients.iter().enumerate().filter(|&(_, &a)| a != 0.0);
        let slack = f64::from(run.softness / self.weights[row]) * mean_diagonal * coefficients[row];
        terms.map(|(other, a)| a * self.compute_kernel_value(kernel, other, row)).sum::<f64>()
            + slack
    }

    /// The coefficients and bias, or `None` if a row was within rounding error of the margin.
    /// `order` returns each epoch's row order.
    fn train_reference(
        &self,
        kernel: &Kernel,
        run: &RunConfig,
        mut order: impl FnMut() -> Vec<usize>,
    ) -> Option<(Vec<f64>, f64)> {
        let mean_diagonal = self.compute_mean_diagonal(kernel);
        let (mut coefficients, mut bias) = (vec![0.0; self.signs.len()], 0.0);
        let mut updates: Vec<f64> = Vec::new();
        while updates.len() < run.max_epochs && updates.last() != Some(&0.0) {
            let learning_rate = updates.last().map_or(1.0, |last| {
                ((last + 100.0) / (updates[0] + 100.0)).powf(0.6).clamp(0.05, 1.0)
            });
            let remaining_fraction = 1.0 - updates.len() as f64 / run.max_epochs as f64;
            let decay_factor =
                if run.softness > 0.0 { (4.0 * remaining_fraction).min(1.0).powi(2) } else { 1.0 };
            let mut count = 0.0;
            for row in order()
                .into_iter()
                .filter(|&row| run.fold.is_none_or(|fold| self.folds.is_training_row(fold, row)))
            {
                let sign = f64::from(self.signs[row]);
                let violation = f64::from(run.margin)
                    - sign
                        * (self.compute_score(kernel, mean_diagonal, run, &coefficients, row)
                            + bias);
                if violation != 0.0 && violation.abs() < 1e-4 {
                    return None;
                }
                if violation >= 0.0 {
                    let softness = f64::from(run.softness / self.weights[row]);
                    let relative_diagonal =
                        (self.compute_kernel_value(kernel, row, row) / mean_diagonal).max(1.0);
                    let step = sign * decay_factor * (learning_rate + 0.5 * violation)
                        / (relative_diagonal + softness);
                    coefficients[row] += step / mean_diagonal;
                    bias += 0.1 * step;
                    count += 1.0;
                }
            }
            updates.push(count);
        }
        Some((coefficients, bias))
    }
}

fn create_runs(seed: u64, max_epochs: usize) -> Vec<RunConfig> {
    let hyperparameters =
        [(0.0, 0.0, None), (0.3, 0.0, None), (0.3, 1.0, Some(1)), (2.0, 0.3, Some(0))];
    let create_run = |(index, (softness, margin, fold))| RunConfig {
        softness,
        margin,
        fold,
        max_epochs,
        seed: random::derive_seed(seed, index),
    };
    (0..).zip(hyperparameters).map(create_run).collect()
}

/// Checks `members` against the reference perceptron, and returns how many could be compared.
fn compare_with_reference<F: FnMut() -> Vec<usize>>(
    data: &Dataset,
    kernel: &Kernel,
    runs: &[RunConfig],
    members: &[Member],
    create_order: impl Fn(&RunConfig) -> F,
) -> usize {
    let check = |(run, member): (&RunConfig, &Member)| {
        let (coefficients, bias) = data.train_reference(kernel, run, create_order(run))?;
        for (&expected, &actual) in
            coefficients.iter().zip(&member.coefficients).chain([(&bias, &member.bias)])
        {
            let is_close = (expected == 0.0) == (actual == 0.0)
                && (expected - f64::from(actual)).abs() < 1e-3 * (1.0 + expected.abs());
            assert!(is_close, "{kernel:?}, {run:?}: expected {expected}, got {actual}");
        }
        Some(())
    };
    runs.iter().zip(members).filter_map(check).count()
}

fn check_cached_solver() {
    let row_count = 5 * TILE_ROWS / 2;
    for (seed, kernel) in (0..).zip(&KERNELS) {
        let (data, runs) = (Dataset::new(row_count, seed), create_runs(seed, 8));
        let solve = |problem: &BinaryProblem<'_>| {
            cached::solve(
                problem,
                kernel,
                data.compute_mean_diagonal(kernel) as f32,
                &runs,
                &Control::default(),
            )
            .unwrap()
        };
        let mut problem = data.create_problem();
        let members = solve(&problem);
        let visit_orders = &VisitOrders::new(TILE_ROWS, runs[0].seed);
        let compared_count = compare_with_reference(&data, kernel, &runs, &members, |run| {
            let (mut run_generator, mut block_generator) =
                (random::create_generator(run.seed), random::create_generator(!runs[0].seed));
            let mut blocks = [0, TILE_ROWS, 2 * TILE_ROWS];
            move || {
                blocks.shuffle(&mut block_generator);
                let block = |start: usize| {
                    visit_orders
                        .sample(&mut run_generator)
                        .iter()
                        .map(move |&row| start + usize::from(row))
                };
                blocks.into_iter().flat_map(block).filter(|&row| row < row_count).collect()
            }
        });
        assert!(compared_count >= 2, "{kernel:?}");
        problem.products = Some(
            DotProducts::new(problem.matrix, &problem.row_indices, &Control::default())
                .unwrap()
                .into(),
        );
        assert_eq!(parallel::with_threads(Some(3), || solve(&problem)), members, "{kernel:?}");
    }
}

fn check_blocked_solver() {
    // Two and a half blocks are too few for shrinking.
    let row_count = 5 * BLOCK_ROWS / 2;
    for (seed, kernel) in (0..).zip(&KERNELS) {
        let (data, runs) = (Dataset::new(row_count, seed), create_runs(seed, 3));
        let members = blocked::solve(
            &data.create_problem(),
            kernel,
            data.compute_mean_diagonal(kernel) as f32,
            &runs,
            &Control::default(),
        )
        .unwrap();
        let visit_orders = &VisitOrders::new(BLOCK_ROWS, runs[0].seed);
        let compared_count = compare_with_reference(&data, kernel, &runs, &members, |run| {
            let mut generator = random::create_generator(run.seed);
            move || {
                let block = |start: usize| {
                    visit_orders
                        .sample(&mut generator)
                        .iter()
                        .map(move |&row| start + usize::from(row))
                };
                (0..row_count)
                    .step_by(BLOCK_ROWS)
                    .flat_map(block)
                    .filter(|&row| row < row_count)
                    .collect()
            }
        });
        assert!(compared_count >= 2, "{kernel:?}");
    }
}

fn check_linear_solver() {
    let (data, runs, kernel) = (Dataset::new(70, 0), create_runs(0, 12), &Kernel::Linear);
    let members = linear::solve(
        &data.create_problem(),
        data.compute_mean_diagonal(kernel) as f32,
        &runs,
        &Control::default(),
    )
    .unwrap();
    let compared_count = compare_with_reference(&data, kernel, &runs, &members, |run| {
        let mut generator = random::create_generator(run.seed);
        let mut order: Vec<usize> = (0..70)
            .filter(|&row| run.fold.is_none_or(|fold| data.folds.is_training_row(fold, row)))
            .collect();
        move || {
            order.shuffle(&mut generator);
            order.clone()
        }
    });
    assert!(compared_count >= 2);
}

/// The instruction set is selected once per process, so this test runs itself in a child process
/// for each. The test harness names a test's thread after the test.
#[test]
fn test_solvers_match_reference_with_every_instruction_set() {
    const CHILD_VARIABLE: &str = "COMITE_TEST_CHILD";
    const CONFIRMATION: &str = "solvers verified with";
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        check_cached_solver();
        check_blocked_solver();
        check_linear_solver();
        println!("{CONFIRMATION} {}", simd::get_instruction_set().unwrap());
        return;
    }
    for instruction_set in simd::list_instruction_sets() {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
            .envs([(CHILD_VARIABLE, "1"), ("COMITE_SIMD", instruction_set)])
            .output()
            .unwrap();
        let expected = format!("{CONFIRMATION} {instruction_set}");
        let is_confirmed = String::from_utf8_lossy(&output.stdout).contains(&expected);
        assert!(
            output.status.success() && is_confirmed,
            "{instruction_set}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn test_shrinking_ends_with_exact_scores_and_no_violations() {
    let data = Dataset::new(6000, 1);
    let (problem, kernel, runs) = (data.create_problem(), &KERNELS[0], &create_runs(1, 1000)[1..]);
    for (run, member) in runs.iter().zip(problem.solve(kernel, runs, &Control::default()).unwrap())
    {
        assert!(member.converged);
        let coefficients: Vec<f64> = member.coefficients.iter().map(|&a| a.into()).collect();
        for row in (0..problem.row_count()).step_by(7) {
            let score = data.compute_score(kernel, 1.0, run, &coefficients, row);
            assert!((score - f64::from(member.scores[row])).abs() < 2e-3, "row {row}");
        }
        assert_eq!(count_violations(&problem, run, &member), 0);
    }
}

fn count_violations(problem: &BinaryProblem<'_>, run: &RunConfig, member: &Member) -> usize {
    (0..problem.row_count())
        .filter(|&row| {
            problem.get_sign(row, run.fold) * (member.scores[row] + member.bias) <= run.margin
        })
        .count()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn test_converged_member_has_no_violations_and_is_balanced(seed: u64, row_count in 30..200usize, kernel in 0..4usize) {
        let (data, runs) = (Dataset::new(row_count, seed), create_runs(seed, 1000));
        let problem = data.create_problem();
        for (run, mut member) in runs.iter().zip(problem.solve(&KERNELS[kernel], &runs, &Control::default()).unwrap()) {
            prop_assert!(member.converged || run.softness == 0.0);
            let (signs, bias) = (problem.get_fold_signs(run.fold), member.bias);
            prop_assert!(!member.converged || count_violations(&problem, run, &member) == 0);
            member.balance(&signs);
            let compute_class_margin = |sign: f32| {
                let class_rows = (0..row_count).filter(|&row| signs[row] == sign);
                class_rows.map(|row| sign * (member.scores[row] + member.bias)).fold(f32::MAX, f32::min)
            };
            if member.converged {
                prop_assert!(compute_class_margin(1.0) > 0.0 && (compute_class_margin(1.0) - compute_class_margin(-1.0)).abs() < 1e-4);
            } else {
                prop_assert_eq!(member.bias, bias);
            }
        }
    }

    #[test]
    fn test_hard_margin_distances_match_weight_vectors(seed: u64, row_count in 30..100usize) {
        let data = Dataset::new(row_count, seed);
        let runs = [0, 1].map(|index| RunConfig { seed: random::derive_seed(seed, index), ..create_runs(seed, 20)[0] });
        let members = data.create_problem().solve(&Kernel::Linear, &runs, &Control::default()).unwrap();
        let weights = |member: &Member| -> Vec<f64> {
            (0..9).map(|column| data.vectors.iter().zip(&member.coefficients).map(|(x, &a)| x[column] * f64::from(a)).sum()).collect()
        };
        let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>();
        let (first, second) = (weights(&members[0]), weights(&members[1]));
        for (vector, &score) in data.vectors.iter().zip(&members[0].scores) {
            prop_assert!((dot(vector, &first) - f64::from(score)).abs() < 1e-3);
        }
        let cosine = dot(&first, &second) / (dot(&first, &first) * dot(&second, &second)).sqrt();
        let mut distances = super::Distances::default();
        distances.extend(&members);
        prop_assert!((distances.get_distance(0, 1) - (2.0 - 2.0 * cosine).sqrt()).abs() < 2e-3);
    }
}
