//! Stopping criteria for the solvers that train in epochs.

use crate::params::{declare_params, is_non_negative};
use crate::split::compute_stratified_order;
use crate::training::{TrainingSet, create_timeout_warning};
use crate::{Warning, WarningKind, random};

declare_params! {
    /// The parameters of a learner that trains in epochs. The defaults are the perceptron's.
    pub struct EpochParams {
        max_iter: usize = 1000,
            "the maximum number of epochs", "an integer, at least 1",
            |params| params.max_iter >= 1;
        tol: Option<f64> = Some(1e-3),
            "the minimum change that counts as an improvement; none runs all max_iter epochs",
            "a number, at least 0, or none",
            |params| params.tol.is_none_or(is_non_negative);
        n_iter_no_change: usize = 5,
            "the number of epochs without improvement after which training stops",
            "an integer, at least 1",
            |params| params.n_iter_no_change >= 1;
        shuffle: bool = true,
            "shuffle the rows in each epoch", "true or false";
        early_stopping: bool = false,
            "measure improvement by validation accuracy instead of training loss", "true or false";
        validation_fraction: f64 = 0.1,
            "the fraction of rows that early_stopping holds out",
            "a number from 0 up to, but not including, 1",
            |params| (0.0..1.0).contains(&params.validation_fraction);
    }
}

impl EpochParams {
    /// The parameters for one epoch over all rows of a batch.
    pub(crate) fn limit_to_one_epoch(&self) -> Self {
        Self { max_iter: 1, tol: None, early_stopping: false, ..*self }
    }

    /// The sorted training row indices, and the validation row indices. Every class keeps a
    /// training row.
    pub(crate) fn split_rows(&self, data: &TrainingSet, seed: u64) -> (Vec<u32>, Vec<u32>) {
        if !self.early_stopping {
            return (data.list_row_indices(), Vec::new());
        }
        let (row_count, seed) = (data.row_count(), random::derive_seed(seed, u64::MAX - 1));
        let mut training_rows = compute_stratified_order(&data.labels, 1, seed);
        let validation_count = (row_count as f64 * self.validation_fraction).ceil() as usize;
        let training_count = (row_count - validation_count).max(data.class_count.min(row_count));
        let validation_rows = training_rows.split_off(training_count);
        training_rows.sort_unstable();
        (training_rows, validation_rows)
    }

    /// The warning for training that stopped after `epoch_count` epochs without converging. Only a
    /// timeout does so before `max_iter`.
    pub(crate) fn create_warning(&self, epoch_count: usize) -> Option<Warning> {
        if epoch_count < self.max_iter {
            return Some(create_timeout_warning());
        }
        let message = format!(
            "training did not converge in max_iter={epoch_count} epochs; increase max_iter"
        );
        self.tol.map(|_| Warning::new(WarningKind::Convergence, message))
    }
}

/// Counts the epochs since the loss last decreased by more than the tolerance.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Plateau {
    best_loss: f64,
    pub epoch_count: usize,
}

impl Plateau {
    pub const START: Self = Self { best_loss: f64::INFINITY, epoch_count: 0 };

    /// Returns whether `loss` is the lowest so far.
    pub fn record_loss(&mut self, loss: f64, tol: Option<f64>) -> bool {
        let is_stalled = tol.is_some_and(|tol| loss > self.best_loss - tol);
        self.epoch_count = if is_stalled { self.epoch_count + 1 } else { 0 };
        let is_best = loss < self.best_loss;
        self.best_loss = self.best_loss.min(loss);
        is_best
    }
}
