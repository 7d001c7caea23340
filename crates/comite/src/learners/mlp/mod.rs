//! The multi-layer perceptron.

mod backprop;
mod full_batch;
mod mini_batch;
mod network;

mod params;

pub use network::Network;
pub use params::{Activation, BatchSize, Loss, MlpParams, Schedule, Solver};

use crate::training::CommonParams;
use crate::training::TrainingSet;
use crate::training::{TrainedScorer, Trainer};
use crate::{Control, Result};

impl Trainer for MlpParams {
    type Scorer = Network;

    fn common(&self) -> &CommonParams {
        &self.common
    }

    fn train(
        &self,
        data: &TrainingSet,
        seed: u64,
        control: &Control,
    ) -> Result<TrainedScorer<Network>> {
        let mut trained =
            self.train_from(Network::initialize(self, data, seed)?, data, seed, control)?;
        // The optimizer state is twice the size of the weights, and only `partial_fit` needs it.
        trained.scorer.optimizer = None;
        Ok(trained)
    }
}

impl MlpParams {
    /// Continues training `network`.
    pub(crate) fn train_from(
        &self,
        mut network: Network,
        data: &TrainingSet,
        seed: u64,
        control: &Control,
    ) -> Result<TrainedScorer<Network>> {
        let previous_count = network.epoch_losses.len();
        let warning = match self.solver {
            Solver::Lbfgs => full_batch::train_network(self, &mut network, data, control)?,
            Solver::Adam | Solver::Sgd => {
                mini_batch::train_network(self, &mut network, data, seed, control)?
            }
        };
        let epoch_count = network.epoch_losses.len() - previous_count;
        control.advance(1.0 - epoch_count as f64 / self.epochs.max_iter as f64);
        Ok(TrainedScorer { scorer: network, warning })
    }
}
