//! A trained model of any learner.

use std::path::PathBuf;

use comite::calibration::{Threshold, count_votes};
use comite::estimator::Predictor;
use comite::typing::Schema;
use comite::{Control, Error, Features, Prediction};
use comite_io::{model_file, onnx};
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyArray2};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::json;

use crate::error::{Result, WarningRecord, convert_warnings};
use crate::features::PyFeatures;
use crate::threads::{run_interruptible, run_without_gil};
use crate::training_data::{LABEL_DTYPE_KEY, SCHEMA_PARAMS_KEY};

/// A trained model. It is immutable, so threads may share it.
#[pyclass(frozen, module = "comite._comite")]
pub struct Model {
    pub inner: comite::Model,
}

impl From<comite::Model> for Model {
    fn from(inner: comite::Model) -> Self {
        Self { inner }
    }
}

type WithWarnings<T> = (T, Vec<WarningRecord>);
type ScoreMatrix<'py> = Bound<'py, PyArray2<f64>>;

#[pymethods]
impl Model {
    /// Returns the class index of each row.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        features: PyFeatures<'py>,
        n_jobs: Option<i64>,
    ) -> Result<WithWarnings<Bound<'py, PyArray1<u32>>>> {
        let (codes, warnings) =
            self.run_prediction(py, &features, n_jobs, |prediction| prediction.codes)?;
        Ok((codes.into_pyarray(py), warnings))
    }

    fn predict_proba<'py>(
        &self,
        py: Python<'py>,
        features: PyFeatures<'py>,
        n_jobs: Option<i64>,
    ) -> Result<WithWarnings<ScoreMatrix<'py>>> {
        let (probabilities, warnings) =
            self.run_prediction(py, &features, n_jobs, |prediction| prediction.probabilities())?;
        Ok((probabilities.into_pyarray(py), warnings))
    }

    fn predict_logits<'py>(
        &self,
        py: Python<'py>,
        features: PyFeatures<'py>,
        n_jobs: Option<i64>,
    ) -> Result<WithWarnings<ScoreMatrix<'py>>> {
        let (logits, warnings) = self
            .run_prediction(py, &features, n_jobs, |prediction| prediction.decision_function())?;
        Ok((logits.into_pyarray(py), warnings))
    }

    /// Returns the learner's scores before calibration.
    fn predict_raw_scores<'py>(
        &self,
        py: Python<'py>,
        features: PyFeatures<'py>,
        n_jobs: Option<i64>,
    ) -> Result<WithWarnings<ScoreMatrix<'py>>> {
        let (scores, warnings) =
            self.run_on_features(py, &features, n_jobs, |features, context| {
                self.inner.scores(features, context)
            })?;
        Ok((scores.into_pyarray(py), warnings))
    }

    /// Returns an SVM's one-vs-one votes per class, with ties broken. A class without training
    /// rows has -1.
    fn predict_votes<'py>(
        &self,
        py: Python<'py>,
        features: PyFeatures<'py>,
        n_jobs: Option<i64>,
    ) -> Result<WithWarnings<ScoreMatrix<'py>>> {
        let comite::Model { classes, present_classes, .. } = &self.inner;
        let (votes, warnings) =
            self.run_on_features(py, &features, n_jobs, |features, context| {
                let scores = self.inner.scores(features, context)?;
                let mut votes = Array2::from_elem((scores.nrows(), classes.len()), -1.0);
                let mut counts = vec![0.0; present_classes.len()];
                for (row_scores, mut row_votes) in scores.rows().into_iter().zip(votes.rows_mut()) {
                    count_votes(row_scores.as_slice().unwrap_or_default(), true, &mut counts);
                    for (&class, &count) in present_classes.iter().zip(&counts) {
                        row_votes[class as usize] = count;
                    }
                }
                Ok(votes)
            })?;
        Ok((votes.into_pyarray(py), warnings))
    }

    /// Returns a boosted model that uses only its first `round_count` rounds.
    fn truncate_rounds(&self, round_count: usize) -> Result<Self> {
        let mut truncated = self.inner.clone();
        let Predictor::AdaBoost(adaboost) = &mut truncated.predictor else {
            return Err(Error::data("the model is not an AdaBoost model").into());
        };
        adaboost.scorer.truncate_rounds(round_count);
        Ok(truncated.into())
    }

    /// Returns a copy that predicts the positive class from the probability `threshold` up, or the
    /// most probable class if it is `None`. The estimates for the previous threshold are dropped.
    fn replace_threshold(&self, threshold: Option<f64>) -> Result<Self> {
        if self.inner.positive_class.is_none() {
            let count = self.inner.classes.len();
            let message = format!("threshold_ needs two classes, and there are {count}");
            return Err(Error::data(message).into());
        }
        let mut model = self.inner.clone();
        model.threshold = threshold;
        model.summary.learner.common_mut().threshold = threshold.map(Threshold::Probability);
        (model.summary.held_out_error, model.summary.at_threshold) = (None, None);
        Ok(model.into())
    }

    /// Returns the parameters and the fitted attributes of every estimator, as a JSON object.
    fn get_metadata(&self) -> String {
        let comite::Model { summary, classes, threshold, extras, .. } = &self.inner;
        let schema = self.get_dense_schema();
        let list_names =
            |schema: &Schema| schema.inputs().map(|field| field.name.clone()).collect::<Vec<_>>();
        json!({
            "learner": summary.learner.name(),
            "params": summary.learner.get_params(),
            "best_params": summary.best_params,
            "held_out_error": summary.held_out_error,
            "threshold": threshold,
            "class_names": classes.names,
            "label_kind": classes.kind,
            "label_dtype": extras.get(LABEL_DTYPE_KEY),
            "schema_params": extras.get(SCHEMA_PARAMS_KEY),
            "feature_count": schema.map_or(self.inner.column_count(), |schema| schema.inputs().count()),
            "feature_names": schema.filter(|schema| schema.named).map(list_names),
        })
        .to_string()
    }

    fn get_fit_warnings(&self) -> Vec<WarningRecord> {
        convert_warnings(&self.inner.summary.warnings)
    }

    /// Returns the index in `names` of each feature, matched as the CLI matches columns.
    fn find_features(&self, names: Vec<String>) -> Result<Vec<usize>> {
        Ok(self.get_dense_schema().unwrap_or(&Schema::default()).find_features(&names)?)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        run_without_gil(py, || Ok(model_file::save(&self.inner, &path)?))
    }

    fn to_onnx(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        run_without_gil(py, || Ok(onnx::save(&self.inner, &path)?))
    }

    /// Pickles the model as the bytes of its model file.
    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> Result<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        let bytes = run_without_gil(py, || Ok(model_file::to_bytes(&self.inner)))?;
        Ok((py.import("comite._comite")?.getattr("from_bytes")?, (PyBytes::new(py, &bytes),)))
    }
}

impl Model {
    /// Returns the schema, unless it describes a sparse file.
    pub fn get_dense_schema(&self) -> Option<&Schema> {
        self.inner.schema.as_ref().filter(|schema| schema.sparse.is_none())
    }

    /// Converts `features` with the training schema and runs `task` on them.
    fn run_on_features<T: Send>(
        &self,
        py: Python<'_>,
        features: &PyFeatures<'_>,
        n_jobs: Option<i64>,
        task: impl FnOnce(Features<'_>, &Control) -> comite::Result<T> + Send,
    ) -> Result<WithWarnings<T>> {
        let view = features.view();
        let task = |context: &Control| {
            let (features, warnings) = view.apply_schema(self.get_dense_schema())?;
            Ok((task(features.view(), context)?, convert_warnings(&warnings)))
        };
        // For a small batch, spawning a thread costs more than the prediction.
        if self.inner.is_small_batch(view.row_count()) {
            run_without_gil(py, || task(&Control::default()))
        } else {
            run_interruptible(py, n_jobs, None, task)
        }
    }

    fn run_prediction<T: Send>(
        &self,
        py: Python<'_>,
        features: &PyFeatures<'_>,
        n_jobs: Option<i64>,
        extract_output: impl FnOnce(Prediction) -> T + Send,
    ) -> Result<WithWarnings<T>> {
        self.run_on_features(py, features, n_jobs, |features, context| {
            Ok(extract_output(self.inner.predict_with(features, context)?))
        })
    }
}

/// Reads a model file.
#[pyfunction]
pub fn load_model(py: Python<'_>, path: PathBuf) -> Result<Model> {
    run_without_gil(py, || Ok(model_file::load(&path)?.into()))
}

/// Reads the bytes of a model file. Saved pickles refer to this function by name.
#[pyfunction]
pub fn from_bytes(py: Python<'_>, bytes: &[u8]) -> Result<Model> {
    run_without_gil(py, || Ok(model_file::from_bytes(bytes)?.into()))
}
