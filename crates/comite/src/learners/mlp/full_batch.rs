//! Full-batch training with L-BFGS.

use super::backprop::Backprop;
use super::network::{Network, check_finite_loss};
use super::params::MlpParams;
use crate::linalg::{LaneGroup, add_scaled};
use crate::solvers::lbfgs::{Evaluation, Lbfgs, scale_vector};
use crate::solvers::optimizer::{create_zeros_like, run_tasks};
use crate::training::TrainingSet;
use crate::{Control, Result, Warning, WarningKind};

/// Propagating this many rows at a time keeps their activations in cache.
const CHUNK_SIZE: usize = 512;

/// The mean loss plus the penalty, as a function of all layers' concatenated weights.
struct Objective<'a> {
    network: &'a mut Network,
    backprop: Backprop<'a>,
    rows: Vec<u32>,
    alpha: f64,
    evaluation_count: usize,
}

/// Returns the warning, unless training converged.
pub(super) fn train_network(
    params: &MlpParams,
    network: &mut Network,
    data: &TrainingSet,
    control: &Control,
) -> Result<Option<Warning>> {
    let mut objective = Objective::new(network, data, params.alpha);
    let mut solver = Lbfgs::new(objective.evaluate_at(objective.get_weights(), control)?);
    check_finite_loss(solver.current.loss)?;
    let (mut converged, mut iteration_count) = (false, 0);
    while iteration_count < params.epochs.max_iter {
        let run_iteration = |control: &Control| {
            solver.run_iteration(|weights| objective.evaluate_at(weights, control))
        };
        let Some(can_continue) = control.run_step(iteration_count == 0, run_iteration)? else {
            break;
        };
        (converged, iteration_count) = (!can_continue, iteration_count + 1);
        objective.network.epoch_losses.push(solver.current.loss);
        control.advance(1.0 / params.epochs.max_iter as f64);
        let gradient_norm = f64::from(solver.compute_gradient_norm());
        converged |= params.epochs.tol.is_some_and(|tol| gradient_norm <= tol);
        if converged || objective.evaluation_count >= params.max_fun {
            break;
        }
    }
    objective.set_weights(&solver.current.weights);
    if !converged && objective.evaluation_count >= params.max_fun {
        let message = format!(
            "lbfgs did not converge in max_fun={} loss evaluations; increase max_fun",
            params.max_fun
        );
        return Ok(Some(Warning::new(WarningKind::Convergence, message)));
    }
    Ok(params.epochs.create_warning(iteration_count).filter(|_| !converged))
}

impl<'a> Objective<'a> {
    fn new(network: &'a mut Network, data: &'a TrainingSet, alpha: f64) -> Self {
        let backprop = Backprop::new(network, data, CHUNK_SIZE.min(data.row_count()));
        Self { network, backprop, rows: data.list_row_indices(), alpha, evaluation_count: 0 }
    }

    fn get_weights(&self) -> Vec<LaneGroup> {
        self.network.layers.iter().flat_map(|layer| layer.values.iter().copied()).collect()
    }

    fn set_weights(&mut self, weights: &[LaneGroup]) {
        let values = self.network.layers.iter_mut().flat_map(|layer| &mut layer.values);
        values.zip(weights).for_each(|(value, &weight)| *value = weight);
    }

    fn evaluate_at(&mut self, weights: Vec<LaneGroup>, control: &Control) -> Result<Evaluation> {
        self.set_weights(&weights);
        self.evaluation_count += 1;
        let layers = &self.network.layers;
        let mut gradients = create_zeros_like(layers);
        let mut loss = self.alpha / 2.0 * self.network.sum_squared_weights();
        let mut total_weight = 0.0;
        for rows in self.rows.chunks(CHUNK_SIZE) {
            let (loss_sum, weight) = self.backprop.propagate_batch(self.network, rows, control)?;
            (loss, total_weight) = (loss + loss_sum, total_weight + weight);
            let tasks = gradients.iter_mut().enumerate();
            run_tasks(self.backprop.task_count, tasks, |(index, gradient)| {
                self.backprop.add_gradient(
                    index,
                    0..layers[index].input_count + 1,
                    gradient,
                    control,
                );
            });
            control.check_cancelled()?;
        }
        for (gradient, layer) in gradients.iter_mut().zip(layers) {
            let penalized = &layer.values[..layer.input_count * layer.groups_per_row()];
            add_scaled(gradient, penalized, self.alpha as f32);
        }
        let gradient = scale_vector(&gradients.concat(), (1.0 / total_weight) as f32);
        Ok(Evaluation { weights, loss: loss / total_weight, gradient })
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::super::params::{Activation, Loss};
    use super::*;
    use crate::linalg::Matrix;
    use crate::params::OneOrMany;
    use crate::random;

    /// Weighted rows with three dense and four sparse columns.
    fn create_data(class_count: usize) -> TrainingSet {
        let (mut generator, mut matrix) = (random::create_generator(1), Matrix::new(3, 4));
        for _ in 0..13 {
            let draw_value = |column| match generator.random::<f32>() * 2.0 - 1.0 {
                value if column >= 3 && value < 0.0 => 0.0,
                value => value,
            };
            matrix.push_vector(&(0..7).map(draw_value).collect::<Vec<_>>());
        }
        let labels = (0..13).map(|row| row % class_count as u32).collect();
        let weights = (0..13).map(|row| 0.5 + (row % 4) as f32).collect();
        TrainingSet { weights, ..TrainingSet::from_labels(matrix, labels, class_count) }
    }

    fn check_gradient(params: &MlpParams, class_count: usize) {
        let (data, control) = (create_data(class_count), Control::default());
        let mut network = Network::initialize(params, &data, 3).unwrap();
        let mut objective = Objective::new(&mut network, &data, 0.3);
        let evaluation = objective.evaluate_at(objective.get_weights(), &control).unwrap();
        let gradient = LaneGroup::flatten(&evaluation.gradient);
        // Only padding weights are exactly 0.
        let unpadded = LaneGroup::flatten(&evaluation.weights)
            .iter()
            .enumerate()
            .filter(|&(_, &weight)| weight != 0.0);
        let mut mismatch_count = 0;
        for (index, _) in unpadded {
            let [below, above] = [-2e-3, 2e-3].map(|delta| {
                let mut weights = evaluation.weights.clone();
                LaneGroup::flatten_mut(&mut weights)[index] += delta;
                objective.evaluate_at(weights, &control).unwrap().loss
            });
            let error = ((above - below) / 4e-3 - f64::from(gradient[index])).abs();
            mismatch_count += usize::from(error > 2e-4);
            assert!(error < 3e-2, "weight {index} has a gradient error of {error} with {params:?}");
        }
        // A finite difference across ReLU's kink does not approximate the derivative.
        assert!(
            mismatch_count <= if params.activation == Activation::Relu { 12 } else { 0 },
            "{mismatch_count}: {params:?}"
        );
        assert!(gradient.iter().any(|slope| slope.abs() > 0.02));
    }

    #[test]
    fn test_gradients_match_finite_differences() {
        use Activation::*;
        for activation in [Relu, Tanh, Logistic, Identity] {
            for (loss, class_count) in [Loss::LogLoss, Loss::SquaredError]
                .into_iter()
                .flat_map(|loss| [(loss, 2), (loss, 3)])
            {
                for hidden in [vec![], vec![18, 5]] {
                    let hidden_layer_sizes = OneOrMany(hidden);
                    let params =
                        MlpParams { hidden_layer_sizes, activation, loss, ..MlpParams::default() };
                    check_gradient(&params, class_count);
                }
            }
        }
    }
}
