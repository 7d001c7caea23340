//! Selects the number of rounds from held-out losses.

use super::config::BOOSTING;

/// The stopping rule on one sequence of losses.
#[derive(Debug, Clone, Copy)]
pub(super) struct EarlyStopping {
    pub best_round_count: usize,
    best_loss: f64,
    pub is_stopped: bool,
}

impl Default for EarlyStopping {
    fn default() -> Self {
        Self { best_round_count: 0, best_loss: f64::INFINITY, is_stopped: false }
    }
}

impl EarlyStopping {
    /// Records the loss after `round_count` rounds. Returns whether that count is the new best.
    pub fn record_loss(&mut self, round_count: usize, loss: f64) -> bool {
        if self.is_stopped {
            return false;
        }
        let is_best = loss < self.best_loss * (1.0 - BOOSTING.min_relative_improvement);
        if is_best {
            (self.best_round_count, self.best_loss) = (round_count, loss);
        }
        let max_rounds_without_improvement = BOOSTING.min_rounds_without_improvement
            + (BOOSTING.fraction_without_improvement * self.best_round_count as f64) as usize;
        self.is_stopped = round_count - self.best_round_count >= max_rounds_without_improvement;
        is_best
    }
}
