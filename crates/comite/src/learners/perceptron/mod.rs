//! Rosenblatt's perceptron, one-vs-rest for more than two classes.

mod model;
mod params;
mod update_rule;

pub use model::LinearModel;
pub use params::{Penalty, PerceptronParams, Variant};

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Map, Value};

use crate::linalg::{LANES, LinearLayer};
use crate::multiclass::count_class_outputs;
use crate::params::OneOrMany;
use crate::preprocessing::Preprocessor;
use crate::training::{CommonParams, Scorer, TrainedScorer, Trainer, TrainingSet};
use crate::{Control, Error, Result, parallel};
use update_rule::{HyperplaneFit, TrainingRun};

impl Trainer for PerceptronParams {
    type Scorer = LinearModel;

    fn common(&self) -> &CommonParams {
        &self.common
    }

    /// Remaps a list of initial weights from the input columns to the preprocessed ones.
    fn resolve_params(
        &self,
        preprocessor: &Preprocessor,
        data: &TrainingSet,
        _: &mut Map<String, Value>,
    ) -> Result<Self> {
        let specified = &self.initial_weights.0;
        if specified.len() <= 1 {
            return Ok(self.clone());
        }
        let (stride, output_count) =
            (preprocessor.input_count + 1, count_class_outputs(data.class_count));
        if specified.len() != stride * output_count || !preprocessor.categorical_columns.is_empty()
        {
            let allowed =
                format!("one number or, if all columns are numeric, {}", stride * output_count);
            return Err(Error::parameter(
                "initial_weights",
                allowed,
                format!("{} numbers", specified.len()),
            ));
        }
        let remapped = specified.chunks(stride).flat_map(|hyperplane| {
            let mut remapped = vec![0.0; data.matrix.column_count()];
            remapped.push(hyperplane[stride - 1]);
            for column in &preprocessor.numeric_columns {
                remapped[column.output_index as usize] = hyperplane[column.input_index as usize];
            }
            remapped
        });
        Ok(Self { initial_weights: OneOrMany(remapped.collect()), ..self.clone() })
    }

    fn train(
        &self,
        data: &TrainingSet,
        seed: u64,
        control: &Control,
    ) -> Result<TrainedScorer<LinearModel>> {
        self.train_from(&self.initialize_model(data), data, &data.list_row_indices(), seed, control)
    }
}

impl PerceptronParams {
    pub(crate) fn initialize_model(&self, data: &TrainingSet) -> LinearModel {
        let (stride, output_count) =
            (data.matrix.column_count() + 1, count_class_outputs(data.class_count));
        let get_initial_weight = |output: usize, input: usize| {
            let is_used = input + 1 < stride || self.fit_intercept;
            let specified = self.initial_weights.get(output * stride + input).filter(|_| is_used);
            (specified.unwrap_or(0.0) / self.eta0) as f32
        };
        let create_hyperplane =
            |output| (0..stride).map(|input| get_initial_weight(output, input)).collect();
        let layer = LinearLayer::from_hyperplanes(
            &(0..output_count).map(create_hyperplane).collect::<Vec<_>>(),
        );
        LinearModel {
            layer,
            learning_rate: self.eta0,
            last_iterate: None,
            step_counts: vec![0.0; output_count],
            epoch_errors: vec![],
            last_epoch_count: 0,
        }
    }

    /// Continues training `initial`. `row_indices` may contain repeats; early stopping ignores it.
    pub(crate) fn train_from(
        &self,
        initial: &LinearModel,
        data: &TrainingSet,
        row_indices: &[u32],
        seed: u64,
        control: &Control,
    ) -> Result<TrainedScorer<LinearModel>> {
        let split = self.epochs.early_stopping.then(|| self.epochs.split_rows(data, seed));
        let (training_rows, validation_rows) =
            split.as_ref().map_or((row_indices, &[][..]), |(a, b)| (a, b));
        let seed = seed.wrapping_add(initial.epoch_errors.len() as u64);
        let output_count = initial.output_count();
        let control = control.create_subtask(1.0 / output_count.div_ceil(LANES) as f64);
        let run = TrainingRun {
            params: self,
            initial,
            data,
            training_rows,
            validation_rows,
            seed,
            control: &control,
        };
        let fits: Vec<HyperplaneFit> = if output_count == 1 {
            run.train_hyperplanes::<1>(0..1)?
        } else {
            // Each group gets a fraction of the time limit, so that no class is left untrained.
            let pending_count = AtomicUsize::new(output_count.div_ceil(LANES));
            let train_group = |first: usize| {
                let round_count =
                    pending_count.fetch_sub(1, Relaxed).div_ceil(parallel::count_threads());
                let run = TrainingRun {
                    control: &control.limit_time_to_fraction(1.0 / round_count as f64),
                    ..run
                };
                run.train_hyperplanes::<LANES>(first..output_count.min(first + LANES))
            };
            parallel::try_map((0..output_count).step_by(LANES), train_group)?
                .into_iter()
                .flatten()
                .collect()
        };
        let unconverged = fits.iter().filter(|fit| !fit.converged);
        let min_epoch_count = unconverged.map(|fit| fit.epoch_errors.len()).min();
        let scorer = self.build_model(initial, fits)?;
        let warning = min_epoch_count.and_then(|count| self.epochs.create_warning(count));
        Ok(TrainedScorer { scorer, warning })
    }

    fn build_model(&self, initial: &LinearModel, fits: Vec<HyperplaneFit>) -> Result<LinearModel> {
        let epoch_count = fits.iter().map(|fit| fit.epoch_errors.len()).max().unwrap_or(0);
        // A hyperplane that stopped earlier contributes the error of its last epoch.
        let compute_epoch_error = |epoch: usize| {
            let errors = fits.iter().filter_map(|hyperplane| {
                hyperplane.epoch_errors.get(epoch).or(hyperplane.epoch_errors.last())
            });
            errors.sum::<f64>() / fits.len() as f64
        };
        let epoch_errors = initial
            .epoch_errors
            .iter()
            .copied()
            .chain((0..epoch_count).map(compute_epoch_error))
            .collect();
        let step_counts = fits.iter().map(|fit| fit.step_count).collect();
        let (weights, last_iterate): (Vec<_>, Vec<_>) =
            fits.into_iter().map(|fit| (fit.weights, fit.last_iterate)).unzip();
        if weights.iter().flatten().any(|weight| !weight.is_finite()) {
            return Err(Error::data(
                "the weights overflowed; scale the columns or the sample weights",
            ));
        }
        let last_iterate = (self.variant == Variant::Averaged)
            .then(|| LinearLayer::from_hyperplanes(&last_iterate));
        Ok(LinearModel {
            layer: LinearLayer::from_hyperplanes(&weights),
            learning_rate: self.eta0,
            last_iterate,
            step_counts,
            epoch_errors,
            last_epoch_count: epoch_count,
        })
    }
}
