//! The fitted attributes that are specific to one learner.

use comite::Error;
use comite::estimator::Predictor;
use comite::kernel::KernelKind;
use comite::learners::committee::CommitteeModel;
use comite::learners::svm::SvmModel;
use comite::multiclass::iter_pairs;
use comite::typing::Role;
use numpy::ndarray::{Array2, ArrayView1};
use numpy::{IntoPyArray, ToPyArray};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::error::Result;
use crate::model::Model;

/// Returns a JSON list with an object per partition, hyperparameter set and class pair.
#[pyfunction]
pub fn describe_committees(model: &Model) -> Result<String> {
    let committee_model =
        model.inner.as_committee().ok_or_else(|| Error::data("the model is not a committee"))?;
    let mut descriptions = Vec::new();
    for (partition_index, partition) in committee_model.partitions.iter().enumerate() {
        let get_class =
            |index: usize| model.inner.present_classes[partition.classes[index] as usize];
        for component in &partition.components {
            let hyperparameters = &component.hyperparameters;
            let (kernel, gamma) = KernelKind::from_kernel(&hyperparameters.kernel);
            let committees = iter_pairs(partition.classes.len()).zip(&component.committees);
            descriptions.extend(committees.map(|((first, second), committee)| {
                json!({
                    "cell": partition_index,
                    "classes": [get_class(first), get_class(second)],
                    "kernel": kernel,
                    "gamma": gamma,
                    "softness": hyperparameters.softness,
                    "margin": hyperparameters.margin,
                    "n_members": committee.n_members,
                    "min_distance": committee.min_distance,
                    "distances": committee.distances,
                })
            }));
        }
    }
    Ok(Value::from(descriptions).to_string())
}

/// Returns the fitted attribute `name`, or `None` if the model does not have it.
#[pyfunction]
pub fn get_attribute<'py>(
    py: Python<'py>,
    model: &Model,
    name: &str,
) -> PyResult<Bound<'py, PyAny>> {
    match (&model.inner.predictor, name) {
        (_, "training_curve") => {
            model.inner.curve().map(|curve| curve.values.to_pyarray(py)).into_bound_py_any(py)
        }
        (_, "threshold") => model.inner.threshold.into_bound_py_any(py),
        (_, "trained_class_indices") => (&model.inner.present_classes).into_bound_py_any(py),
        (Predictor::Perceptron(perceptron), "hyperplanes") => {
            convert_hyperplanes(py, model, Some(perceptron.scorer.compute_hyperplanes()))
        }
        (Predictor::Perceptron(perceptron), "samples_seen") => {
            perceptron.scorer.rows_seen().into_bound_py_any(py)
        }
        (Predictor::Perceptron(perceptron), "epoch_count") => {
            perceptron.scorer.last_epoch_count.into_bound_py_any(py)
        }
        (Predictor::Mlp(mlp), "layers") => {
            let layers = unscale_first_layer(model, mlp.scorer.export_weights());
            let layers =
                layers.map(|layers| layers.into_iter().map(|layer| layer.into_pyarray(py)));
            layers.map(Vec::from_iter).into_bound_py_any(py)
        }
        (Predictor::Mlp(mlp), "validation_scores") => {
            (&mlp.scorer.validation_scores).into_bound_py_any(py)
        }
        (Predictor::Mlp(mlp), "samples_seen") => mlp.scorer.rows_seen.into_bound_py_any(py),
        (Predictor::AdaBoost(adaboost), "estimator_weights") => {
            adaboost.scorer.estimator_weights.to_pyarray(py).into_bound_py_any(py)
        }
        (Predictor::AdaBoost(adaboost), "feature_importances") => {
            let importances = adaboost.scorer.compute_importances(&model.inner.preprocessor);
            let importances = importances.map(|values| expand_to_input_columns(model, values));
            importances.map(|values| values.into_pyarray(py)).into_bound_py_any(py)
        }
        (Predictor::Svm(svm), _) => get_svm_attribute(py, model, &svm.scorer, name),
        (_, "hyperplanes") => convert_hyperplanes(
            py,
            model,
            model.inner.as_committee().and_then(CommitteeModel::compute_hyperplanes),
        ),
        (_, "support_indices") => {
            let indices = model.inner.as_committee().map(CommitteeModel::list_support_indices);
            indices.map(|indices| indices.into_pyarray(py)).into_bound_py_any(py)
        }
        _ => py.None().into_bound_py_any(py),
    }
}

fn get_svm_attribute<'py>(
    py: Python<'py>,
    model: &Model,
    svm: &SvmModel,
    name: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let mut solutions = svm.solutions.iter();
    match name {
        "support_indices" => svm.support_indices.to_pyarray(py).into_bound_py_any(py),
        "support_counts" => (&svm.support_counts).into_bound_py_any(py),
        "dual_coefficients" => {
            svm.compute_libsvm_coefficients().into_pyarray(py).into_bound_py_any(py)
        }
        "biases" => Vec::from_iter(solutions.map(|pair| pair.bias)).into_bound_py_any(py),
        "iteration_counts" => {
            Vec::from_iter(solutions.map(|pair| pair.iteration_count)).into_bound_py_any(py)
        }
        "converged" => solutions.all(|pair| pair.converged).into_bound_py_any(py),
        "hyperplanes" => convert_hyperplanes(py, model, svm.compute_hyperplanes()),
        _ => py.None().into_bound_py_any(py),
    }
}

fn convert_hyperplanes<'py>(
    py: Python<'py>,
    model: &Model,
    hyperplanes: Option<Vec<(Vec<f64>, f64)>>,
) -> PyResult<Bound<'py, PyAny>> {
    let matrix = hyperplanes.and_then(|hyperplanes| unscale_hyperplanes(model, hyperplanes));
    matrix.map(|matrix| matrix.into_pyarray(py)).into_bound_py_any(py)
}

/// Each layer has a column per unit, whose last element is the bias.
fn unscale_first_layer(model: &Model, mut layers: Vec<Array2<f64>>) -> Option<Vec<Array2<f64>>> {
    let split_bias = |unit: ArrayView1<'_, f64>| {
        (unit.iter().take(unit.len() - 1).copied().collect(), unit[unit.len() - 1])
    };
    let hyperplanes = layers[0].columns().into_iter().map(split_bias).collect();
    layers[0] = unscale_hyperplanes(model, hyperplanes)?.reversed_axes();
    Some(layers)
}

/// Returns a row per hyperplane: its weights in the units of X, then its bias. Returns `None` if
/// the preprocessing is not affine.
fn unscale_hyperplanes(model: &Model, hyperplanes: Vec<(Vec<f64>, f64)>) -> Option<Array2<f64>> {
    let (row_count, mut values) = (hyperplanes.len(), Vec::new());
    for (weights, bias) in hyperplanes {
        let (weights, bias) = model.inner.preprocessor.convert_to_input_units(&weights, bias)?;
        values.extend(expand_to_input_columns(model, weights).into_iter().chain([bias]));
    }
    Array2::from_shape_vec((row_count, values.len().checked_div(row_count)?), values).ok()
}

/// Expands one value per feature to one per column of X, with 0 for each ignored column.
fn expand_to_input_columns(model: &Model, values: Vec<f64>) -> Vec<f64> {
    let Some(schema) = model.get_dense_schema() else { return values };
    let mut values = values.into_iter();
    let mut take_value = |role| if role == Role::Feature { values.next() } else { None };
    schema.inputs().map(|field| take_value(field.role).unwrap_or(0.0)).collect()
}
