//! The linear solver: a run keeps a weight vector, so an epoch is linear in the row count.

use rand::seq::SliceRandom;

use super::member::Member;
use super::problem::{BinaryProblem, RunConfig};
use super::state::{PerceptronState, Update};
use crate::simd;
use crate::{Control, Result, parallel};

pub(crate) fn solve(
    problem: &BinaryProblem<'_>,
    mean_diagonal: f32,
    runs: &[RunConfig],
    control: &Control,
) -> Result<Vec<Member>> {
    parallel::try_map(runs, |&run| {
        let member = train_run(problem, PerceptronState::new(run, mean_diagonal), control);
        control.advance(1.0 / runs.len() as f64);
        member
    })
}

fn train_run(
    problem: &BinaryProblem<'_>,
    mut state: PerceptronState,
    control: &Control,
) -> Result<Member> {
    let signs = problem.get_fold_signs(state.config.fold);
    let mut order: Vec<usize> =
        (0..problem.row_count()).filter(|&index| !signs[index].is_nan()).collect();
    let mut weights = vec![0.0; problem.matrix.column_count()];
    let (mut coefficients, mut slacks) =
        (vec![0.0; problem.row_count()], vec![0.0; problem.row_count()]);
    let get_row = |index: usize| problem.matrix.row(problem.row_indices[index] as usize);
    loop {
        control.check_cancelled()?;
        state.start_epoch();
        order.shuffle(&mut state.generator);
        simd::run_vectorized(
            #[inline(always)]
            || {
                for &index in &order {
                    let residual = state.compute_margin_residual(
                        signs[index],
                        get_row(index).dot(&weights) + slacks[index],
                    );
                    if residual <= 0.0 {
                        let Update { delta, slack } = state.update(
                            signs[index],
                            problem.weights[index],
                            get_row(index).squared_norm,
                            residual,
                        );
                        get_row(index).add_to(&mut weights, delta);
                        coefficients[index] += delta;
                        slacks[index] += slack;
                    }
                }
            },
        );
        if state.epoch_updates == 0 || !state.has_epochs_left() || control.is_timed_out() {
            let scores = (0..problem.row_count())
                .map(|index| get_row(index).dot(&weights) + slacks[index])
                .collect();
            return Ok(state.create_member(coefficients, scores, state.epoch_updates == 0));
        }
    }
}
