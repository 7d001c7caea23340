//! Solves the SVM dual of one pair of classes by decomposition.
//!
//! Each outer iteration selects a working set of maximal violators, runs SMO on it while its kernel
//! values are in the CPU cache, and updates the other rows' gradients with one tile product. So
//! there is no kernel cache. Shrinking deactivates rows that are far from the margin; their
//! gradients are reconstructed before the final optimality check.

mod gram;
mod subproblem;

pub(crate) use gram::{DualTerm, Gram, add_scaled_row};

use crate::kernel::Kernel;
use crate::linalg::Strip;
use crate::{Control, Result};
use subproblem::{Coefficient, Subproblem};

/// The kernel matrix of a working set of this size fits the L2 cache.
const WORKING_SET_SIZE: usize = 512;

/// Above this many multiplications per kernel value, the working set is halved, so that fewer
/// values are computed and never used.
const EXPENSIVE_KERNEL_COST: usize = 100;

/// Up to this many active rows form a single working set.
const MAX_FULL_SET_SIZE: usize = 1024;

/// A subproblem ends when its KKT violation has decreased by this factor.
const PARTIAL_SET_REDUCTION: f64 = 0.1;

/// The same factor, for a working set that contains all active rows.
const FULL_SET_REDUCTION: f64 = 1e-4;

/// Bounds the time between two checks for cancellation and timeout.
const MAX_SUBPROBLEM_ITERATIONS: u64 = 50_000;

/// The iteration limit if `max_iterations` is `None`.
const DEFAULT_MAX_ITERATIONS: u64 = 500_000_000;

/// The same for an infinite C, whose dual is unbounded unless the classes are separable.
const HARD_MARGIN_MAX_ITERATIONS: u64 = 10_000_000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct SmoConfig {
    /// The upper bound on α, for a row of weight 1.
    pub c: f64,
    /// The KKT violation below which the solver has converged.
    pub tolerance: f64,
    pub shrinking: bool,
    pub max_iterations: Option<u64>,
}

/// The solution for one pair of classes.
pub(crate) struct SmoSolution {
    /// The non-zero coefficients yα.
    pub terms: Vec<DualTerm>,
    pub bias: f64,
    pub iteration_count: u64,
    pub converged: bool,
}

/// Dual variables, as parallel arrays.
#[derive(Default)]
struct Variables {
    rows: Vec<u32>,
    coefficients: Vec<Coefficient>,
    gradient: Vec<f64>,
}

/// The variables that one shrinking step deactivated.
struct InactiveSet {
    variables: Variables,
    /// The length of the update log at that step.
    log_offset: usize,
}

/// The solution is optimal when `high <= low`.
#[derive(Clone, Copy)]
struct GradientRange {
    /// The minimum gradient among the coefficients that can increase.
    low: f64,
    /// The maximum gradient among the coefficients that can decrease.
    high: f64,
}

struct Solver<'a> {
    gram: &'a Gram<'a>,
    control: &'a Control,
    active: Variables,
    inactive_sets: Vec<InactiveSet>,
    /// The coefficient deltas that are not yet in the inactive rows' gradients.
    update_log: Vec<DualTerm>,
    /// Indices into `active`.
    working_set: Vec<u32>,
    working_set_size: usize,
    /// Whether the working set contains all active rows, and so need not be selected again.
    is_full_set: bool,
    subproblem: Subproblem,
}

/// Solves the dual over `rows`, with y = 1 for `positive_class` and y = −1 otherwise.
pub(crate) fn solve_dual(
    config: &SmoConfig,
    gram: &Gram<'_>,
    rows: Vec<u32>,
    positive_class: u32,
    control: &Control,
) -> Result<SmoSolution> {
    let SmoConfig { c, tolerance, shrinking, max_iterations } = *config;
    let default_limit =
        if c.is_finite() { DEFAULT_MAX_ITERATIONS } else { HARD_MARGIN_MAX_ITERATIONS };
    let max_iterations = max_iterations.unwrap_or(default_limit);
    let mut solver = Solver::new(gram, Variables::new(gram, rows, positive_class, c), control);
    let (mut iteration_count, mut progress, mut is_stalled) = (0, 0.0, false);
    let converged = loop {
        control.check_cancelled()?;
        let range = solver.active.find_gradient_range();
        let violation = range.high - range.low;
        if violation < tolerance && !solver.inactive_sets.is_empty() {
            solver.reconstruct_gradient()?;
        } else if violation < tolerance
            || is_stalled
            || iteration_count >= max_iterations
            || (iteration_count > 0 && control.is_timed_out())
        {
            break violation < tolerance;
        } else {
            if shrinking {
                solver.shrink_active_set(range);
            }
            let limit = MAX_SUBPROBLEM_ITERATIONS.min(max_iterations - iteration_count);
            let inner_count = solver.solve_subproblem(range, tolerance, limit)?;
            (iteration_count, is_stalled) = (iteration_count + inner_count, inner_count == 0);
            // The violation decreases about geometrically from 2, and early subproblems cost most.
            let fraction = (2.0 / violation).ln() / (2.0 / tolerance).ln();
            let fraction = fraction.clamp(0.0, 1.0).sqrt().max(progress);
            control.advance(fraction - std::mem::replace(&mut progress, fraction));
        }
    };
    control.advance(1.0 - progress);
    let terms = (solver.inactive_sets.iter().map(|set| &set.variables))
        .chain([&solver.active])
        .flat_map(|variables| variables.rows.iter().zip(&variables.coefficients))
        .map(|(&row, coefficient)| DualTerm { row, coefficient: coefficient.value })
        .filter(|term| term.coefficient != 0.0)
        .collect();
    Ok(SmoSolution { terms, bias: solver.active.compute_bias(), iteration_count, converged })
}

impl<'a> Solver<'a> {
    fn new(gram: &'a Gram<'a>, active: Variables, control: &'a Control) -> Self {
        let is_expensive = gram.estimate_cost() > EXPENSIVE_KERNEL_COST;
        Self {
            gram,
            control,
            active,
            inactive_sets: Vec::new(),
            update_log: Vec::new(),
            working_set: Vec::new(),
            working_set_size: if is_expensive { WORKING_SET_SIZE / 2 } else { WORKING_SET_SIZE },
            is_full_set: false,
            subproblem: Subproblem::default(),
        }
    }

    /// Optimizes one working set, and returns the number of SMO iterations.
    fn solve_subproblem(
        &mut self,
        GradientRange { low, high }: GradientRange,
        tolerance: f64,
        max_iterations: u64,
    ) -> Result<u64> {
        if !self.is_full_set {
            self.is_full_set = self.active.rows.len() <= MAX_FULL_SET_SIZE;
            self.working_set = match self.is_full_set {
                true => (0..self.active.rows.len() as u32).collect(),
                false => self.select_working_set(),
            };
            let rows = self.working_set.iter().map(|&index| self.active.rows[index as usize]);
            self.subproblem.set_rows(self.gram, rows);
        }
        // Centering preserves the gradients' differences in single precision.
        let (active, center) = (&self.active, (low + high) / 2.0);
        let indices = self.working_set.iter().map(|&index| index as usize);
        self.subproblem.load_state(
            indices.clone().map(|index| active.coefficients[index]),
            indices.map(|index| (active.gradient[index] - center) as f32),
        );
        let reduction = if self.is_full_set { FULL_SET_REDUCTION } else { PARTIAL_SET_REDUCTION };
        let tolerance = (0.95 * tolerance).max(reduction * (high - low));
        let iteration_count =
            self.subproblem.run_smo(self.gram, tolerance as f32, max_iterations, self.control)?;
        self.update_gradient(center)?;
        Ok(iteration_count)
    }

    /// Copies the subproblem's coefficients back, and updates the active rows' gradients.
    fn update_gradient(&mut self, center: f64) -> Result<()> {
        let Variables { rows, coefficients, gradient } = &mut self.active;
        let mut deltas = Vec::new();
        for (&index, &new) in self.working_set.iter().zip(&self.subproblem.coefficients) {
            let old = std::mem::replace(&mut coefficients[index as usize], new);
            if new.value != old.value {
                deltas.push(DualTerm {
                    row: rows[index as usize],
                    coefficient: new.value - old.value,
                });
            }
        }
        if self.is_full_set && self.gram.kernel != Some(Kernel::Linear) {
            for (value, &centered) in
                gradient.iter_mut().zip(Strip::flatten(&self.subproblem.gradient))
            {
                *value = f64::from(centered) + center;
            }
        } else {
            self.gram.add_product(&deltas, rows, gradient, self.control)?;
        }
        if !self.inactive_sets.is_empty() {
            self.update_log.extend(deltas);
        }
        if self.update_log.len() > 4 * self.gram.data.row_count() {
            self.compact_log();
        }
        Ok(())
    }

    /// Keeps the previous working set's free variables, which prevents zigzagging, and adds the
    /// maximal violators of both directions alternately.
    fn select_working_set(&self) -> Vec<u32> {
        let (Variables { coefficients, gradient, .. }, size) =
            (&self.active, self.working_set_size);
        let free =
            self.working_set.iter().rev().filter(|&&index| coefficients[index as usize].is_free());
        let mut selected: Vec<u32> = free.take(size / 2).copied().collect();
        selected.reverse();
        let mut is_selected = vec![false; gradient.len()];
        selected.iter().for_each(|&index| is_selected[index as usize] = true);
        let up = find_smallest_keys(size, gradient.len(), |index| {
            if coefficients[index].max_increase() > 0.0 { gradient[index] } else { f64::INFINITY }
        });
        let down = find_smallest_keys(size, gradient.len(), |index| {
            if coefficients[index].max_decrease() > 0.0 { -gradient[index] } else { f64::INFINITY }
        });
        let violators = (0..size)
            .flat_map(|rank| [up.get(rank), down.get(rank)])
            .flatten()
            .filter(|&&index| !std::mem::replace(&mut is_selected[index as usize], true));
        selected.extend(violators.take(size - selected.len()));
        selected
    }

    /// Deactivates the bounded variables that are in no violating pair, if over an eighth are.
    fn shrink_active_set(&mut self, GradientRange { low, high }: GradientRange) {
        let Variables { rows, coefficients, gradient } = &self.active;
        let can_shrink = |index: usize| {
            let (coefficient, gradient) = (coefficients[index], gradient[index]);
            ((gradient > high) & (coefficient.max_decrease() <= 0.0))
                | ((gradient < low) & (coefficient.max_increase() <= 0.0))
        };
        let count = gradient.len();
        if self.is_full_set || (0..count).filter(|&index| can_shrink(index)).count() <= count / 8 {
            return;
        }
        let (mut active, mut inactive) = (Variables::default(), Variables::default());
        let mut new_indices = vec![None; count];
        for (index, new_index) in new_indices.iter_mut().enumerate() {
            *new_index = (!can_shrink(index)).then_some(active.rows.len() as u32);
            let destination = if new_index.is_some() { &mut active } else { &mut inactive };
            destination.rows.push(rows[index]);
            destination.coefficients.push(coefficients[index]);
            destination.gradient.push(gradient[index]);
        }
        self.working_set =
            self.working_set.iter().filter_map(|&index| new_indices[index as usize]).collect();
        self.inactive_sets
            .push(InactiveSet { variables: inactive, log_offset: self.update_log.len() });
        self.active = active;
    }

    /// Applies the update log to the inactive rows' gradients, and reactivates those rows.
    fn reconstruct_gradient(&mut self) -> Result<()> {
        let mut deltas = Vec::new();
        while let Some(InactiveSet { mut variables, log_offset }) = self.inactive_sets.pop() {
            deltas.extend(self.update_log.drain(log_offset..));
            merge_deltas(&mut deltas);
            self.gram.add_product(
                &deltas,
                &variables.rows,
                &mut variables.gradient,
                self.control,
            )?;
            self.active.rows.extend(variables.rows);
            self.active.coefficients.extend(variables.coefficients);
            self.active.gradient.extend(variables.gradient);
        }
        self.is_full_set = false;
        Ok(())
    }

    /// Bounds the log's memory by merging the deltas since the last shrinking step.
    fn compact_log(&mut self) {
        let log_offset = self.inactive_sets.last().map_or(0, |set| set.log_offset);
        if self.update_log.len() - log_offset > 2 * self.active.rows.len() {
            let mut deltas = self.update_log.split_off(log_offset);
            merge_deltas(&mut deltas);
            self.update_log.extend(deltas);
        }
    }
}

impl Variables {
    fn new(gram: &Gram<'_>, rows: Vec<u32>, positive_class: u32, c: f64) -> Self {
        let get_sign =
            |row: u32| if gram.data.labels[row as usize] == positive_class { 1.0 } else { -1.0 };
        let create_zero = |&row: &u32| Coefficient {
            value: 0.0,
            bound: get_sign(row) * c * gram.data.get_weight(row as usize),
        };
        let gradient = rows.iter().map(|&row| -get_sign(row)).collect();
        Self { coefficients: rows.iter().map(create_zero).collect(), gradient, rows }
    }

    fn find_gradient_range(&self) -> GradientRange {
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for (coefficient, &gradient) in self.coefficients.iter().zip(&self.gradient) {
            if (gradient < low) & (coefficient.max_increase() > 0.0) {
                low = gradient;
            }
            if (gradient > high) & (coefficient.max_decrease() > 0.0) {
                high = gradient;
            }
        }
        GradientRange { low, high }
    }

    /// The bias that puts the free support vectors on the margin.
    fn compute_bias(&self) -> f64 {
        let mut gradients: Vec<f64> = (self.coefficients.iter().zip(&self.gradient))
            .filter_map(|(coefficient, &gradient)| coefficient.is_free().then_some(gradient))
            .collect();
        if gradients.is_empty() {
            // In a fold, a class may have no rows, and then one end of the range is infinite.
            let GradientRange { low, high } = self.find_gradient_range();
            gradients.extend([low, high].into_iter().filter(|end| end.is_finite()));
        }
        -gradients.iter().sum::<f64>() / gradients.len().max(1) as f64
    }
}

/// The indices in `0..index_count` of the `count` smallest finite keys, in ascending key order.
fn find_smallest_keys(
    count: usize,
    index_count: usize,
    get_key: impl Fn(usize) -> f64,
) -> Vec<u32> {
    struct Entry {
        key: f64,
        index: u32,
    }
    let compare = |a: &Entry, b: &Entry| a.key.total_cmp(&b.key).then(a.index.cmp(&b.index));
    let (mut entries, mut threshold) = (Vec::with_capacity(3 * count), f64::INFINITY);
    for index in 0..index_count {
        let key = get_key(index);
        if key < threshold {
            entries.push(Entry { key, index: index as u32 });
            if entries.len() == 3 * count {
                let (_, largest, _) = entries.select_nth_unstable_by(count - 1, compare);
                threshold = largest.key;
                entries.truncate(count);
            }
        }
    }
    if entries.len() > count {
        entries.select_nth_unstable_by(count - 1, compare);
        entries.truncate(count);
    }
    entries.sort_unstable_by(compare);
    entries.into_iter().map(|entry| entry.index).collect()
}

/// Sums the deltas of each row, and drops the zero sums.
fn merge_deltas(deltas: &mut Vec<DualTerm>) {
    deltas.sort_by_key(|delta| delta.row);
    *deltas = deltas
        .chunk_by(|a, b| a.row == b.row)
        .map(|group| DualTerm {
            row: group[0].row,
            coefficient: group.iter().map(|delta| delta.coefficient).sum(),
        })
        .filter(|delta| delta.coefficient != 0.0)
        .collect();
}
