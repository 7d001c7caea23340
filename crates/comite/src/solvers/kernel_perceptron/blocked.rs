//! The blocked solver, for large problems: all runs process the same block at the same time, and
//! share an update log.
//!
//! Before a block's pass, the pending log entries are applied to its scores as one kernel product.
//! Memory is rows × runs. Shrinking deactivates rows that are far from every run's margin; their
//! scores are reconstructed from the summed deltas when the active rows have converged.

use super::kernel_cache::KernelCache;
use super::member::Member;
use super::problem::{BinaryProblem, RunConfig};
use super::row_block::{BLOCK_ROWS, BLOCK_TILES, RowBlock, apply_updates};
use super::state::{Block, PerceptronState};
use super::visit_orders::VisitOrders;
use crate::kernel::{Expansion, Kernel, KernelProduct, Term};
use crate::linalg::Strip;
use crate::{Control, Result, parallel};

/// Shrinking costs about as much as this many log entries, so an epoch with fewer skips it.
const MIN_UPDATES_TO_SHRINK: usize = 150;

/// A row whose margin residual exceeds this in every run seldom violates the margin again.
const SHRINK_RESIDUAL: f32 = 0.4;

/// Runs that train only on the active rows drift on the inactive ones. While updates are frequent,
/// all rows are reactivated after this many epochs, and then at increasing intervals.
const INITIAL_UNSHRINK_INTERVAL: usize = 8;
const MAX_UNSHRINK_INTERVAL: usize = 18;

/// An active set of at most this many blocks is not shrunk.
const MIN_ACTIVE_BLOCKS: usize = 3;

/// Rows deactivated together, with the coefficients at the time when their scores were last valid.
struct InactiveSet {
    indices: Vec<u32>,
    /// The rows that stayed active. Only their coefficients can change.
    active_indices: Vec<u32>,
    /// Row-major: a row for each of `active_indices`, a column for each run.
    coefficients: Vec<f32>,
}

/// The state of all runs, which only the serial passes change.
struct Runs<'a> {
    problem: &'a BinaryProblem<'a>,
    kernel: &'a Kernel,
    visit_orders: VisitOrders,
    states: Vec<PerceptronState>,
    /// Whether each run still has violations among the active rows, and epochs left.
    is_running: Vec<bool>,
    /// Row-major: a row for each row of the problem, a column for each run.
    coefficients: Vec<f32>,
}

struct BlockedSolver<'a> {
    runs: Runs<'a>,
    control: &'a Control,
    /// Has the layout of the coefficients. Stale for a row while it is in `active`.
    scores: Vec<f32>,
    active: Vec<RowBlock>,
    inactive_sets: Vec<InactiveSet>,
    /// The fraction of the progress that is not yet reported.
    remaining_progress: f64,
}

pub(crate) fn solve(
    problem: &BinaryProblem<'_>,
    kernel: &Kernel,
    mean_diagonal: f32,
    configs: &[RunConfig],
    control: &Control,
) -> Result<Vec<Member>> {
    let zeros = vec![0.0; problem.row_count() * configs.len()];
    let runs = Runs {
        problem,
        kernel,
        visit_orders: VisitOrders::new(BLOCK_ROWS, configs[0].seed),
        states: configs.iter().map(|&config| PerceptronState::new(config, mean_diagonal)).collect(),
        is_running: vec![true; configs.len()],
        coefficients: zeros.clone(),
    };
    let mut solver = BlockedSolver {
        runs,
        control,
        scores: zeros,
        active: Vec::new(),
        inactive_sets: Vec::new(),
        remaining_progress: 1.0,
    };
    solver.active = solver.load_blocks(&(0..problem.row_count() as u32).collect::<Vec<_>>());
    let mut unshrink_interval = INITIAL_UNSHRINK_INTERVAL;
    loop {
        let mut epoch_count = 0;
        while solver.runs.is_running.contains(&true) {
            let update_count = solver.run_epoch()?;
            epoch_count += 1;
            if update_count >= MIN_UPDATES_TO_SHRINK && epoch_count >= unshrink_interval {
                unshrink_interval =
                    (unshrink_interval + unshrink_interval / 2).min(MAX_UNSHRINK_INTERVAL);
                break;
            } else if update_count >= MIN_UPDATES_TO_SHRINK {
                solver.shrink();
            }
        }
        solver.unshrink()?;
        let converged = solver.check_convergence();
        let should_continue = |(state, &converged): (&PerceptronState, &bool)| {
            !converged && state.has_epochs_left() && !control.is_timed_out()
        };
        solver.runs.is_running =
            solver.runs.states.iter().zip(&converged).map(should_continue).collect();
        if !solver.runs.is_running.contains(&true) {
            return Ok(solver.into_members(&converged));
        }
        solver.shrink();
    }
}

impl BlockedSolver<'_> {
    fn load_blocks(&self, indices: &[u32]) -> Vec<RowBlock> {
        let Runs { problem, states, .. } = &self.runs;
        parallel::map(indices.chunks(BLOCK_ROWS), |indices| {
            RowBlock::load(problem, indices, &self.scores, states.len())
        })
    }

    fn store_blocks(&mut self, blocks: &[RowBlock]) {
        blocks.iter().for_each(|block| block.store(&mut self.scores, self.runs.states.len()));
    }

    fn store_active(&mut self) {
        let blocks = std::mem::take(&mut self.active);
        self.store_blocks(&blocks);
    }

    /// One pass over the active rows, which leaves their scores current. Returns the log's length.
    fn run_epoch(&mut self) -> Result<usize> {
        let Self { runs, control, active, remaining_progress, .. } = self;
        let (source, kernel) = (runs.problem.matrix, runs.kernel);
        runs.states
            .iter_mut()
            .zip(&runs.is_running)
            .filter(|&(_, &is_running)| is_running)
            .for_each(|(state, _)| state.start_epoch());
        let mut log = Expansion::empty(runs.states.len());
        let group_size = parallel::count_threads().max(2);
        // The number of epochs is not known in advance, but each costs less than the previous one.
        let progress_per_block = 0.15 * *remaining_progress / active.len() as f64;
        *remaining_progress *= 0.85;
        let mut remaining = &mut active[..];
        while !remaining.is_empty() && (log.row_indices.is_empty() || !control.is_timed_out()) {
            control.check_cancelled()?;
            let current;
            (current, remaining) = remaining.split_at_mut(group_size.min(remaining.len()));
            let next_count = group_size.min(remaining.len());
            let product = KernelProduct { kernel, source, expansion: &log };
            // The passes are serial, so the other threads update the next blocks' scores meanwhile.
            let (new_updates, prefetch_result) = parallel::join(
                || runs.process_blocks(current, &log),
                || apply_updates(&mut remaining[..next_count], product, control),
            );
            prefetch_result?;
            log.append(new_updates);
            control.advance(progress_per_block * current.len() as f64);
        }
        apply_updates(active, KernelProduct { kernel, source, expansion: &log }, control)?;
        active.iter_mut().for_each(|block| block.cursor = 0);
        for (is_running, state) in runs.is_running.iter_mut().zip(&runs.states) {
            *is_running &=
                state.epoch_updates > 0 && state.has_epochs_left() && !control.is_timed_out();
        }

        control.check_cancelled().map(|()| log.row_indices.len())
    }

    /// Deactivates the rows whose residual exceeds [`SHRINK_RESIDUAL`] in every unfinished run, if
    /// they are at least a sixth of the active rows.
    fn shrink(&mut self) {
        if self.active.len() <= MIN_ACTIVE_BLOCKS {
            return;
        }
        let Runs { states, is_running, coefficients, .. } = &self.runs;
        let residuals = parallel::map(&self.active, |block| {
            block.compute_min_residuals(states, |run| is_running[run])
        });
        let (mut active_indices, mut inactive_indices) = (Vec::new(), Vec::new());
        for (block, residuals) in self.active.iter().zip(residuals) {
            for (&index, residual) in block.indices.iter().zip(residuals) {
                if residual > SHRINK_RESIDUAL {
                    &mut inactive_indices
                } else {
                    &mut active_indices
                }
                .push(index);
            }
        }
        if inactive_indices.len() * 5 < active_indices.len() {
            return;
        }
        let run_count = states.len();
        let mut previous = Vec::with_capacity(active_indices.len() * run_count);
        active_indices.iter().for_each(|&index| {
            previous.extend_from_slice(&coefficients[index as usize * run_count..][..run_count])
        });
        self.store_active();
        self.active = self.load_blocks(&active_indices);
        self.inactive_sets.push(InactiveSet {
            indices: inactive_indices,
            active_indices,
            coefficients: previous,
        });
    }

    /// Reactivates every row, and reconstructs its scores.
    fn unshrink(&mut self) -> Result<()> {
        if self.inactive_sets.is_empty() {
            return Ok(());
        }
        self.store_active();
        for InactiveSet { indices, active_indices, coefficients } in
            std::mem::take(&mut self.inactive_sets)
        {
            let deltas = self.runs.compute_deltas(&active_indices, &coefficients);

            let mut blocks = self.load_blocks(&indices);
            apply_updates(&mut blocks, self.runs.create_product(&deltas), self.control)?;
            self.store_blocks(&blocks);
        }
        self.active =
            self.load_blocks(&(0..self.runs.problem.row_count() as u32).collect::<Vec<_>>());
        Ok(())
    }

    /// Whether each run has no margin violation on the active rows.
    fn check_convergence(&self) -> Vec<bool> {
        let states = &self.runs.states;
        parallel::map(0..states.len(), |run| {
            let has_no_violation = |block: &RowBlock| {
                block
                    .compute_min_residuals(states, |other| other == run)
                    .iter()
                    .all(|&residual| residual > 0.0)
            };
            self.active.iter().all(has_no_violation)
        })
    }

    fn into_members(mut self, converged: &[bool]) -> Vec<Member> {
        self.store_active();
        self.control.advance(self.remaining_progress);
        let Runs { states, coefficients, .. } = &self.runs;
        parallel::map(0..states.len(), |run| {
            let get_column =
                |values: &[f32]| values[run..].iter().step_by(states.len()).copied().collect();
            states[run].create_member(
                get_column(coefficients),
                get_column(&self.scores),
                converged[run],
            )
        })
    }
}

impl Runs<'_> {
    fn create_product<'a>(&'a self, expansion: &'a Expansion) -> KernelProduct<'a> {
        KernelProduct { kernel: self.kernel, source: self.problem.matrix, expansion }
    }

    /// Runs a pass over each of `blocks` in order, and returns the entries to append to `log`.
    fn process_blocks(&mut self, blocks: &mut [RowBlock], log: &Expansion) -> Expansion {
        let mut new_updates = Expansion::empty(self.states.len());
        for block in blocks {
            self.create_product(log).accumulate(block.as_accumulator(block.cursor));
            self.create_product(&new_updates).accumulate(block.as_accumulator(0));
            self.process_block(block, &mut new_updates);
            block.cursor = log.row_indices.len() + new_updates.row_indices.len();
        }
        new_updates
    }

    fn process_block(&mut self, block: &mut RowBlock, log: &mut Expansion) {
        let run_count = self.states.len();
        let cache = KernelCache::new(self.problem.matrix, self.kernel, &block.rows);
        let mut positions = [u32::MAX; BLOCK_ROWS];
        for (run, state) in
            self.states.iter_mut().enumerate().filter(|&(run, _)| self.is_running[run])
        {
            let mut scores = [Strip::ZERO; BLOCK_TILES];
            scores
                .iter_mut()
                .zip(block.scores.chunks(run_count))
                .for_each(|(strip, tile)| *strip = tile[run]);
            let order = self.visit_orders.sample(&mut state.generator);
            let rows = Block {
                offset: 0,
                signs: block.get_signs(state.config.fold),
                weights: &block.weights,
                scores: &mut scores,
            };
            let terms = &mut log.outputs[run];
            let first_new_term = terms.len();
            state.run_pass(rows, order, &cache, |offset, _, delta| {
                if positions[offset] == u32::MAX {
                    positions[offset] = log.row_indices.len() as u32;
                    log.row_indices.push(block.rows[offset]);
                }
                terms.push(Term { position: positions[offset], coefficient: delta });
                self.coefficients[block.indices[offset] as usize * run_count + run] += delta;
            });
            terms[first_new_term..].sort_unstable_by_key(|term| term.position);
            block
                .scores
                .chunks_mut(run_count)
                .zip(scores)
                .for_each(|(tile, strip)| tile[run] = strip);
        }
    }

    /// The differences between the coefficients at `indices` and their `previous` values.
    fn compute_deltas(&self, indices: &[u32], previous: &[f32]) -> Expansion {
        let run_count = self.states.len();
        let mut deltas = Expansion::empty(run_count);
        for (&index, previous) in indices.iter().zip(previous.chunks(run_count)) {
            let current = &self.coefficients[index as usize * run_count..][..run_count];
            if current == previous {
                continue;
            }
            for run in (0..run_count).filter(|&run| current[run] != previous[run]) {
                deltas.outputs[run].push(Term {
                    position: deltas.row_indices.len() as u32,
                    coefficient: current[run] - previous[run],
                });
            }
            deltas.row_indices.push(self.problem.row_indices[index as usize]);
        }
        deltas
    }
}
