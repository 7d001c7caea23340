//! The cached-kernel solver, for problems small enough to cache every kernel row.
//!
//! All runs process a block of rows in turn, so that its kernel rows stay in the CPU cache. A run's
//! pass updates only that block's scores; its updates are then applied to the other scores
//! together.

use rand::seq::SliceRandom;

use super::kernel_cache::KernelCache;
use super::member::Member;
use super::problem::{BinaryProblem, RunConfig};
use super::state::{Block, PerceptronState};
use super::visit_orders::VisitOrders;
use crate::kernel::{Kernel, add_rows};
use crate::linalg::{Strip, TILE_ROWS};
use crate::{Control, Result, parallel, random};

struct CachedSolver<'a> {
    problem: &'a BinaryProblem<'a>,
    cache: KernelCache<'a>,
    visit_orders: VisitOrders,
    mean_diagonal: f32,
    /// The seed of the block order.
    seed: u64,
}

/// A perceptron in training.
struct Run {
    state: PerceptronState,
    signs: Vec<f32>,
    coefficients: Vec<f32>,
    scores: Vec<Strip>,
}

pub(crate) fn solve(
    problem: &BinaryProblem<'_>,
    kernel: &Kernel,
    mean_diagonal: f32,
    configs: &[RunConfig],
    control: &Control,
) -> Result<Vec<Member>> {
    let cache = KernelCache::new(problem.matrix, kernel, &problem.row_indices)
        .with_products(problem.products.as_deref());
    let seed = configs[0].seed;
    let solver = CachedSolver {
        problem,
        cache,
        visit_orders: VisitOrders::new(TILE_ROWS, seed),
        mean_diagonal,
        seed: !seed,
    };
    // Runs are independent, so the result does not depend on the thread count.
    let groups = configs.chunks(configs.len().div_ceil(parallel::count_idle_threads()));
    let members = parallel::try_map(groups, |configs| solver.train_runs(configs, control))?;
    control.advance(1.0);
    Ok(members.into_iter().flatten().collect())
}

impl CachedSolver<'_> {
    fn train_runs(&self, configs: &[RunConfig], control: &Control) -> Result<Vec<Member>> {
        let mut runs: Vec<Run> = configs.iter().map(|&config| self.start_run(config)).collect();
        let mut blocks: Vec<usize> = (0..self.problem.row_count().div_ceil(TILE_ROWS)).collect();
        let (mut generator, mut updates) = (random::create_generator(self.seed), Vec::new());
        let mut unfinished: Vec<&mut Run> = runs.iter_mut().collect();
        while !unfinished.is_empty() {
            unfinished.iter_mut().for_each(|run| run.state.start_epoch());
            blocks.shuffle(&mut generator);
            for &block in &blocks {
                control.check_cancelled()?;
                unfinished.iter_mut().for_each(|run| self.process_block(run, block, &mut updates));
            }
            let has_time = !control.is_timed_out();
            unfinished.retain(|Run { state, .. }| {
                has_time && state.epoch_updates > 0 && state.has_epochs_left()
            });
        }
        let create_member = |Run { state, coefficients, scores, .. }| {
            let scores = Strip::flatten(&scores)[..self.problem.row_count()].to_vec();
            state.create_member(coefficients, scores, state.epoch_updates == 0)
        };
        Ok(runs.into_iter().map(create_member).collect())
    }

    fn start_run(&self, config: RunConfig) -> Run {
        let (row_count, mut signs) =
            (self.problem.row_count(), self.problem.get_fold_signs(config.fold));
        signs.resize(row_count.next_multiple_of(TILE_ROWS), f32::NAN);
        let state = PerceptronState::new(config, self.mean_diagonal);
        Run { state, signs, coefficients: vec![0.0; row_count], scores: Strip::zeros(row_count) }
    }

    fn process_block<'a>(
        &'a self,
        run: &mut Run,
        block: usize,
        updates: &mut Vec<(&'a [Strip], f32)>,
    ) {
        let Run { state, signs, coefficients, scores } = run;
        let (offset, mut block_scores) = (block * TILE_ROWS, [scores[block]]);
        let order = self.visit_orders.sample(&mut state.generator);
        let rows = Block {
            offset,
            signs: &signs[offset..],
            weights: &self.problem.weights[offset..],
            scores: &mut block_scores,
        };
        updates.clear();
        state.run_pass(rows, order, &self.cache, |index, kernel_row, delta| {
            coefficients[offset + index] += delta;
            updates.push((kernel_row, delta));
        });
        if !updates.is_empty() {
            add_rows(scores, updates);
            [scores[block]] = block_scores;
        }
    }
}
