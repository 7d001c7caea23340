//! Mini-batch training with Adam or SGD.

use rand::seq::SliceRandom;

use super::backprop::Backprop;

use super::network::{Network, check_finite_loss};
use super::params::{BatchSize, MlpParams, Schedule, Solver};
use crate::linalg::LaneGroup;
use crate::multiclass::predict_class;
use crate::solvers::Plateau;
use crate::solvers::optimizer::{Algorithm, Optimizer, OptimizerConfig, create_zeros_like};
use crate::training::Scorer;
use crate::training::TrainingSet;
use crate::{Control, Result, Warning, random};

/// The adaptive schedule stops at this learning rate.
const MIN_LEARNING_RATE: f64 = 1e-6;

struct MiniBatchTrainer<'a> {
    params: &'a MlpParams,
    optimizer: Optimizer,
    config: OptimizerConfig,
    backprop: Backprop<'a>,
    batch_size: usize,
    gradients: Vec<Vec<LaneGroup>>,
    has_stepped: bool,
}

/// Returns the warning, unless training converged.
pub(super) fn train_network(
    params: &MlpParams,
    network: &mut Network,
    data: &TrainingSet,
    seed: u64,
    control: &Control,
) -> Result<Option<Warning>> {
    let (mut order, validation_rows) = params.epochs.split_rows(data, seed);
    let mut generator = random::create_generator(random::derive_seed(seed, network.rows_seen));
    let mut trainer = MiniBatchTrainer::new(params, network, data);
    let (mut plateau, mut best_layers, mut converged) = (Plateau::START, None, false);
    let previous_count = network.epoch_losses.len();
    for _ in 0..params.epochs.max_iter {
        if params.epochs.shuffle {
            order.shuffle(&mut generator);
        }
        let Some(loss) = trainer.run_epoch(network, &order, control)? else { break };
        network.epoch_losses.push(loss);
        control.advance(1.0 / params.epochs.max_iter as f64);
        if validation_rows.is_empty() {
            plateau.record_loss(loss, params.epochs.tol);
        } else {
            let accuracy = compute_accuracy(network, data, &validation_rows, control)?;
            network.validation_scores.push(accuracy);
            if plateau.record_loss(-accuracy, params.epochs.tol) {
                best_layers = Some(network.layers.clone());
            }
        }
        converged = !trainer.update_learning_rate(network.rows_seen, &mut plateau);
        if converged || control.is_timed_out() {
            break;
        }
    }
    network.layers = best_layers.unwrap_or(std::mem::take(&mut network.layers));
    network.optimizer = Some(trainer.optimizer);
    let epoch_count = network.epoch_losses.len() - previous_count;
    Ok(params.epochs.create_warning(epoch_count).filter(|_| !converged))
}

impl<'a> MiniBatchTrainer<'a> {
    fn new(params: &'a MlpParams, network: &mut Network, data: &'a TrainingSet) -> Self {
        let batch_size = match params.batch_size {
            BatchSize::Auto => 200,
            BatchSize::Rows(size) => size,
        };
        let create_optimizer = || Optimizer::new(&network.layers, params.learning_rate_init);
        let mut optimizer = network.optimizer.take().unwrap_or_else(create_optimizer);
        if params.learning_rate == Schedule::Constant {
            optimizer.learning_rate = params.learning_rate_init;
        }
        let backprop = Backprop::new(network, data, batch_size.min(data.row_count()));
        let MlpParams { beta_1, beta_2, epsilon, momentum, alpha, .. } = *params;
        let algorithm = if params.solver == Solver::Adam {
            Algorithm::Adam { learning_rate: params.learning_rate_init, beta_1, beta_2, epsilon }
        } else {
            Algorithm::Sgd { momentum, nesterov: params.nesterovs_momentum }
        };
        let config = OptimizerConfig { algorithm, alpha, task_count: backprop.task_count };
        Self {
            params,
            optimizer,
            config,
            backprop,
            batch_size,
            gradients: create_zeros_like(&network.layers),
            has_stepped: false,
        }
    }

    /// Returns the mean loss. The penalty is computed once, on the weights at the end of the epoch.
    /// `None` if the deadline allowed no step; the first epoch always takes one.
    fn run_epoch(
        &mut self,
        network: &mut Network,
        order: &[u32],
        control: &Control,
    ) -> Result<Option<f64>> {
        let (mut loss, mut penalty_factor, mut row_count) = (0.0, 0.0, 0);
        for batch in order.chunks(self.batch_size) {
            let is_required = row_count == 0 && !self.has_stepped;
            let propagate =
                |control: &Control| self.backprop.propagate_batch(network, batch, control);
            let Some((loss_sum, weight)) = control.run_step(is_required, propagate)? else { break };
            self.optimizer.update_weights(
                &self.config,
                &mut network.layers,
                &mut self.gradients,
                weight,
                |layer, inputs, gradient| {
                    self.backprop.add_gradient(layer, inputs, gradient, control)
                },
            );
            control.check_cancelled()?;
            loss += loss_sum / weight * batch.len() as f64;
            penalty_factor += batch.len() as f64 / weight;
            row_count += batch.len();
        }
        if row_count == 0 {
            return Ok(None);
        }
        self.has_stepped = true;
        network.rows_seen = network.rows_seen.saturating_add(row_count as u64);
        let penalty = self.params.alpha / 2.0 * network.sum_squared_weights();
        check_finite_loss((loss + penalty_factor * penalty) / row_count as f64).map(Some)
    }

    /// Sets the next epoch's learning rate, and returns whether training continues.
    fn update_learning_rate(&mut self, rows_seen: u64, plateau: &mut Plateau) -> bool {
        let MlpParams { solver, learning_rate, learning_rate_init, power_t, .. } = *self.params;
        let is_stalled = plateau.epoch_count > self.params.epochs.n_iter_no_change;
        let rate = &mut self.optimizer.learning_rate;
        match (solver, learning_rate) {
            (Solver::Sgd, Schedule::InvScaling) => {
                *rate = learning_rate_init / (rows_seen as f64 + 1.0).powf(power_t);
            }
            (Solver::Sgd, Schedule::Adaptive) if is_stalled && *rate > MIN_LEARNING_RATE => {
                *rate /= 5.0;
                plateau.epoch_count = 0;
                return true;
            }
            _ => {}
        }
        !is_stalled
    }
}

fn compute_accuracy(
    network: &dyn Scorer,
    data: &TrainingSet,
    validation_rows: &[u32],
    control: &Control,
) -> Result<f64> {
    let scores =
        network.compute_scores(&data.matrix, validation_rows, &control.create_subtask(0.0))?;
    let score_rows = scores.as_slice().unwrap_or_default().chunks(network.output_count());
    let (mut correct_weight, mut total_weight) = (0.0, 0.0);
    for (&row, row_scores) in validation_rows.iter().zip(score_rows) {
        let weight = data.get_weight(row as usize);
        correct_weight +=
            weight * f64::from(predict_class(row_scores) == data.labels[row as usize]);
        total_weight += weight;
    }
    Ok(correct_weight / total_weight)
}
