//! Conversions for the records whose layout differs from that of their runtime types.

use std::slice::Chunks;

use comite::kernel::Term;
use comite::learners::mlp;
use comite::solvers::optimizer;
use comite::{linalg, preprocessing};

use super::{
    Learner, LinearLayer, Model, Network, Optimizer, Preprocessor, SparseValues, Task, Transformer,
};
use crate::model_file::convert::{Convert, Result, check_length, create_invalid_error};

impl Convert<Model> for comite::Model {
    fn convert(self) -> Result<Model> {
        Ok(Model {
            task: Task::Classification {
                classes: self.classes.convert()?,
                present_classes: self.present_classes,
                positive_class: self.positive_class,
                threshold: self.threshold,
            },
            schema: self.schema.convert()?,
            preprocessor: self.preprocessor.convert()?,
            predictor: self.predictor.convert()?,
            summary: self.summary.convert()?,
            extras: self.extras,
        })
    }
}

impl Convert<comite::Model> for Model {
    fn convert(self) -> Result<comite::Model> {
        let Task::Classification { classes, present_classes, positive_class, threshold } =
            self.task;
        Ok(comite::Model {
            classes: classes.convert()?,
            present_classes,
            positive_class,
            threshold,
            schema: self.schema.convert()?,
            preprocessor: self.preprocessor.convert()?,
            predictor: self.predictor.convert()?,
            summary: self.summary.convert()?,
            extras: self.extras,
        })
    }
}

impl Convert<Learner> for comite::Learner {
    fn convert(self) -> Result<Learner> {
        Ok(Learner { name: self.name().into(), params: self.get_params() })
    }
}

impl Convert<comite::Learner> for Learner {
    fn convert(mut self) -> Result<comite::Learner> {
        let mut learner = comite::Learner::from_name(&self.name).map_err(create_invalid_error)?;
        for (name, default) in learner.get_params() {
            if let Some(value) = self.params.remove(&name).filter(|value| *value != default) {
                learner.set_param(&name, value).map_err(create_invalid_error)?;
            }
        }
        Ok(learner)
    }
}

impl Convert<Preprocessor> for preprocessing::Preprocessor {
    fn convert(self) -> Result<Preprocessor> {
        Ok(Preprocessor {
            scaling: self.scaling.convert()?,
            input_count: self.input_count,
            dense_count: self.dense_count,
            sparse_count: self.sparse_count,
            transformers: vec![
                Transformer::Numeric(self.numeric_columns.convert()?),
                Transformer::OneHot(self.categorical_columns.convert()?),
            ],
        })
    }
}

impl Convert<preprocessing::Preprocessor> for Preprocessor {
    fn convert(self) -> Result<preprocessing::Preprocessor> {
        let (mut numeric_columns, mut categorical_columns) = (Vec::new(), Vec::new());
        for transformer in self.transformers {
            match transformer {
                Transformer::Numeric(columns) => numeric_columns.append(&mut columns.convert()?),
                Transformer::OneHot(columns) => categorical_columns.append(&mut columns.convert()?),
            }
        }
        Ok(preprocessing::Preprocessor {
            scaling: self.scaling.convert()?,
            input_count: self.input_count,
            dense_count: self.dense_count,
            sparse_count: self.sparse_count,
            numeric_columns,
            categorical_columns,
        })
    }
}

impl SparseValues {
    fn from_entries<T: Copy>(entries: &[T], split: impl Fn(T) -> (u32, f32)) -> Self {
        Self {
            indices: entries.iter().map(|&entry| split(entry).0).collect(),
            values: entries.iter().map(|&entry| split(entry).1).collect(),
        }
    }

    fn into_entries<T>(self, join: impl Fn((u32, f32)) -> T) -> Result<Vec<T>> {
        check_length("values", self.values.0.len(), self.indices.0.len())?;
        Ok(self.indices.0.into_iter().zip(self.values.0).map(join).collect())
    }
}

impl Convert<SparseValues> for Vec<(u32, f32)> {
    fn convert(self) -> Result<SparseValues> {
        Ok(SparseValues::from_entries(&self, |entry| entry))
    }
}

impl Convert<Vec<(u32, f32)>> for SparseValues {
    fn convert(self) -> Result<Vec<(u32, f32)>> {
        self.into_entries(|entry| entry)
    }
}

impl Convert<SparseValues> for Vec<Term> {
    fn convert(self) -> Result<SparseValues> {
        Ok(SparseValues::from_entries(&self, |Term { position, coefficient }| {
            (position, coefficient)
        }))
    }
}

impl Convert<Vec<Term>> for SparseValues {
    fn convert(self) -> Result<Vec<Term>> {
        self.into_entries(|(position, coefficient)| Term { position, coefficient })
    }
}

impl LinearLayer {
    fn iter_hyperplanes(&self) -> Result<Chunks<'_, f32>> {
        if self.output_count == 0 {
            return Err(create_invalid_error("output_count is 0, expected at least 1"));
        }
        let length = self.input_count.saturating_add(1);
        check_length("weights", self.weights.0.len(), length.saturating_mul(self.output_count))?;
        Ok(self.weights.0.chunks(length))
    }

    /// The MLP pads even a single output to a SIMD vector, which a linear model does not.
    fn into_mlp_layer(self) -> Result<linalg::LinearLayer> {
        let hyperplanes = self.iter_hyperplanes()?;
        let mut layer = linalg::LinearLayer::zeros(self.input_count, self.output_count);
        for (output, hyperplane) in hyperplanes.enumerate() {
            for (input, &weight) in hyperplane.iter().enumerate() {
                *layer.get_weight_mut(input, output) = weight;
            }
        }
        Ok(layer)
    }
}

impl Convert<LinearLayer> for linalg::LinearLayer {
    fn convert(self) -> Result<LinearLayer> {
        let weights =
            (0..self.output_count).flat_map(|output| self.iter_hyperplane(output)).collect();
        Ok(LinearLayer { input_count: self.input_count, output_count: self.output_count, weights })
    }
}

impl Convert<linalg::LinearLayer> for LinearLayer {
    fn convert(self) -> Result<linalg::LinearLayer> {
        let hyperplanes: Vec<_> = self.iter_hyperplanes()?.map(<[f32]>::to_vec).collect();
        Ok(linalg::LinearLayer::from_hyperplanes(&hyperplanes))
    }
}

impl Convert<Network> for mlp::Network {
    fn convert(self) -> Result<Network> {
        let convert_moments = |moments: Vec<_>| -> Result<Vec<_>> {
            let pairs = self.layers.iter().zip(moments);
            pairs
                .map(|(layer, values)| linalg::LinearLayer { values, ..*layer }.convert())
                .collect()
        };
        let convert_optimizer = |optimizer: optimizer::Optimizer| {
            Ok(Optimizer {
                first_moments: convert_moments(optimizer.first_moments)?,
                second_moments: convert_moments(optimizer.second_moments)?,
                step_count: optimizer.step_count,
                learning_rate: optimizer.learning_rate,
            })
        };
        Ok(Network {
            optimizer: self.optimizer.map(convert_optimizer).transpose()?,
            layers: self.layers.convert()?,
            activation: self.activation.convert()?,
            loss: self.loss.convert()?,
            epoch_losses: self.epoch_losses,
            validation_scores: self.validation_scores,
            rows_seen: self.rows_seen,
        })
    }
}

impl Convert<mlp::Network> for Network {
    fn convert(self) -> Result<mlp::Network> {
        let layers = self.layers.into_iter().map(LinearLayer::into_mlp_layer);
        Ok(mlp::Network {
            layers: layers.collect::<Result<_>>()?,
            activation: self.activation.convert()?,
            loss: self.loss.convert()?,
            optimizer: self.optimizer.convert()?,
            epoch_losses: self.epoch_losses,
            validation_scores: self.validation_scores,
            rows_seen: self.rows_seen,
        })
    }
}

impl Convert<optimizer::Optimizer> for Optimizer {
    fn convert(self) -> Result<optimizer::Optimizer> {
        let convert_moments = |moments: Vec<LinearLayer>| -> Result<Vec<_>> {
            moments.into_iter().map(|layer| Ok(layer.into_mlp_layer()?.values)).collect()
        };
        Ok(optimizer::Optimizer {
            first_moments: convert_moments(self.first_moments)?,
            second_moments: convert_moments(self.second_moments)?,
            step_count: self.step_count,
            learning_rate: self.learning_rate,
        })
    }
}
