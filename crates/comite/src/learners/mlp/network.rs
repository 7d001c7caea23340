//! A network, and its forward pass.

use bytemuck::cast_slice_mut;
use ndarray::Array2;
use pulp::{Simd, WithSimd};
use rand::RngExt;

use super::params::{Activation, Loss, MlpParams};
use crate::calibration::Link;
use crate::calibration::Sigmoid;
use crate::check_invariant;
use crate::linalg::LinearLayer;
use crate::linalg::Matrix;
use crate::linalg::tanh;
use crate::linalg::{LANES, LaneGroup, LeftOperand};
use crate::multiclass::count_class_outputs;
use crate::simd;
use crate::solvers::optimizer::Optimizer;
use crate::training::Scorer;
use crate::training::TrainingSet;
use crate::{Error, Result, random};

/// With gradients and moments, a network of this many weights takes 16 GB to train.
const MAX_WEIGHT_COUNT: usize = 1 << 30;

/// A trained multi-layer perceptron. Its scores are the output layer's pre-activations.
#[derive(Debug, Clone, PartialEq)]
pub struct Network {
    /// The hidden layers, then the output layer.
    pub layers: Vec<LinearLayer>,
    /// The hidden layers' activation function.
    pub activation: Activation,
    /// The training loss.
    pub loss: Loss,
    /// Kept between calls to `partial_fit`.
    pub optimizer: Option<Optimizer>,
    /// Each epoch's mean loss, penalty included.
    pub epoch_losses: Vec<f64>,
    /// With early stopping, each epoch's validation accuracy.
    pub validation_scores: Vec<f64>,
    /// The number of rows that training has visited.
    pub rows_seen: u64,
}

/// The buffers of a forward pass.
#[derive(Default)]
pub(crate) struct Activations {
    /// The rows' dense parts.
    pub dense: Vec<f32>,
    /// Each layer's outputs, row-major. The last layer's are pre-activations.
    pub outputs: Vec<Vec<LaneGroup>>,
}

impl Network {
    pub(crate) fn initialize(params: &MlpParams, data: &TrainingSet, seed: u64) -> Result<Self> {
        let hidden = &params.hidden_layer_sizes.0[..];
        let sizes =
            [&[data.matrix.column_count()], hidden, &[count_class_outputs(data.class_count)]]
                .concat();
        let weight_count: usize = sizes.windows(2).map(|shape| shape[0] * shape[1]).sum();
        if weight_count > MAX_WEIGHT_COUNT {
            let allowed = format!("small enough for at most {MAX_WEIGHT_COUNT} weights");
            return Err(Error::parameter(
                "hidden_layer_sizes",
                allowed,
                format!("{weight_count} weights"),
            ));
        }
        let mut generator = random::create_generator(seed);
        let draw_layer = |shape: &[usize]| {
            let gain = if params.activation == Activation::Logistic { 2.0 } else { 6.0 };
            let glorot_bound = (gain / (shape[0] + shape[1]) as f64).sqrt();
            let low = params.initial_weights.get(0).unwrap_or(-glorot_bound);
            let high = params.initial_weights.get(1).unwrap_or(glorot_bound);
            let mut layer = LinearLayer::zeros(shape[0], shape[1]);
            for input in 0..=shape[0] {
                for output in 0..shape[1] {
                    *layer.get_weight_mut(input, output) =
                        (low + (high - low) * generator.random::<f64>()) as f32;
                }
            }
            layer
        };
        let layers = sizes.windows(2).map(draw_layer).collect();
        let MlpParams { activation, loss, .. } = *params;
        let (optimizer, epoch_losses, validation_scores, rows_seen) = Default::default();
        Ok(Self { layers, activation, loss, optimizer, epoch_losses, validation_scores, rows_seen })
    }

    /// See [`LinearLayer::select_inputs`].
    pub(crate) fn select_inputs(&mut self, sources: &[Option<u32>]) {
        let layer = &mut self.layers[0];
        if let Some(Optimizer { first_moments, second_moments, .. }) = &mut self.optimizer {
            for moments in [&mut first_moments[0], &mut second_moments[0]] {
                let values = std::mem::take(moments);
                *moments = LinearLayer { values, ..*layer }.select_inputs(sources).values;
            }
        }
        *layer = layer.select_inputs(sources);
    }

    pub(crate) fn weight_count(&self) -> usize {
        self.layers.iter().map(LinearLayer::weight_count).sum()
    }

    /// Each layer's weight matrix: a row for each input, a last row of biases, and a column for
    /// each unit.
    pub fn export_weights(&self) -> Vec<Array2<f64>> {
        let export_layer = |layer: &LinearLayer| {
            let (values, stride) =
                (LaneGroup::flatten(&layer.values), layer.groups_per_row() * LANES);
            let get_weight = |(input, unit): (usize, usize)| values[input * stride + unit].into();
            Array2::from_shape_fn((layer.input_count + 1, layer.output_count), get_weight)
        };
        self.layers.iter().map(export_layer).collect()
    }

    pub(crate) fn run_forward(&self, matrix: &Matrix, rows: &[u32], activations: &mut Activations) {
        let Activations { dense, outputs } = activations;
        outputs.resize(self.layers.len(), Vec::new());
        self.layers[0].apply_to_rows((matrix, rows), dense, &mut outputs[0]);
        for (index, pair) in self.layers.windows(2).enumerate() {
            let (previous, next) = outputs.split_at_mut(index + 1);
            simd::dispatch(ApplyActivation {
                activation: self.activation,
                values: &mut previous[index],
            });
            let values = LaneGroup::flatten(&previous[index]);
            let input =
                LeftOperand { values, stride: pair[0].groups_per_row() * LANES, transposed: false };
            pair[1].apply(input, pair[1].input_count, rows.len(), &mut next[0]);
        }
    }

    /// Whether the output units are tanh. Then (1 + tanh z) / 2 is the logistic function of 2z.
    pub(crate) fn has_tanh_outputs(&self) -> bool {
        (self.loss, self.activation) == (Loss::SquaredError, Activation::Tanh)
    }

    fn get_logit_scale(&self) -> f64 {
        if self.has_tanh_outputs() { 2.0 } else { 1.0 }
    }

    /// Excludes the biases.
    pub(crate) fn sum_squared_weights(&self) -> f64 {
        let weights = self
            .layers
            .iter()
            .flat_map(|layer| &layer.values[..layer.input_count * layer.groups_per_row()]);
        weights.map(|lanes| f64::from(crate::linalg::dot(&lanes.0, &lanes.0))).sum()
    }
}

impl Scorer for Network {
    fn output_count(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.output_count)
    }

    fn compute_tile_scores(&self, matrix: &Matrix, rows: &[u32], scores: &mut [f64]) {
        let (mut activations, last) = (Activations::default(), self.layers.len() - 1);
        self.run_forward(matrix, rows, &mut activations);
        self.layers[last].copy_without_padding(&activations.outputs[last], scores);
    }

    fn get_score_scale(&self) -> Option<f64> {
        Some(Sigmoid::DEFAULT.slope / self.get_logit_scale())
    }

    fn create_default_link(&self, _: f64) -> Link {
        Link::create_proportional(self.output_count(), self.get_logit_scale())
    }

    fn validate(&self, template: &Matrix, class_count: usize) -> Result<()> {
        let inputs = [template.column_count()]
            .into_iter()
            .chain(self.layers.iter().map(|layer| layer.output_count));
        let has_valid_shape = |(layer, inputs): (&LinearLayer, usize)| {
            layer.groups_per_row() > 0 && layer.has_shape(inputs, layer.output_count)
        };
        let are_layers_valid = self.layers.iter().zip(inputs).all(has_valid_shape);
        let is_optimizer_valid =
            self.optimizer.as_ref().is_none_or(|state| state.matches_shapes(&self.layers));
        check_invariant(
            are_layers_valid
                && is_optimizer_valid
                && self.output_count() == count_class_outputs(class_count),
            "the layer or optimizer shapes are inconsistent",
        )
    }
}

/// Returns `loss`, or an error if training has diverged.
pub(super) fn check_finite_loss(loss: f64) -> Result<f64> {
    if loss.is_finite() {
        return Ok(loss);
    }
    Err(Error::data(
        "the network's weights overflowed; scale the columns, or decrease learning_rate_init",
    ))
}

struct ApplyActivation<'a> {
    activation: Activation,
    values: &'a mut [LaneGroup],
}

impl WithSimd for ApplyActivation<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (zero, half) = (simd.splat_f32s(0.0), simd.splat_f32s(0.5));
        for value in cast_slice_mut::<_, S::f32s>(self.values) {
            *value = match self.activation {
                Activation::Relu => simd.max_f32s(*value, zero),
                Activation::Tanh => tanh(simd, *value),
                Activation::Logistic => {
                    simd.mul_add_e_f32s(half, tanh(simd, simd.mul_f32s(half, *value)), half)
                }
                Activation::Identity => return,
            };
        }
    }
}
