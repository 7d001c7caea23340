//! The steps of a partitioned committee fit, which `comite.dask` distributes over workers.

use comite::estimator::{DatasetCounts, DistributedFit, PartitionData};
use comite::evaluation::{HoldoutRemedies, check_holdout};
use comite::{Control, Error};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::features::PyFeatures;
use crate::learner::{HOLDOUT_REMEDIES, Learner};
use crate::model::Model;
use crate::threads::{run_interruptible, run_without_gil};
use crate::training_data::{InputMetadata, PyTrainingData, TrainingDataView};

/// The state that all workers share.
#[pyclass(frozen, module = "comite._comite")]
#[derive(Clone, Serialize, Deserialize)]
pub struct TrainingPlan {
    inner: DistributedFit,
    metadata: InputMetadata,
}

/// Mirrors `Partition` in `comite/_inputs.py`.
#[derive(FromPyObject)]
struct PyPartition<'py> {
    partition_index: usize,
    data: PyTrainingData<'py>,
    row_indices: PyReadonlyArray1<'py, usize>,
}

/// A view of [`PyPartition`] that can be read without the GIL.
struct PartitionView<'a> {
    partition_index: usize,
    data: TrainingDataView<'a>,
    row_indices: Vec<usize>,
}

impl PyPartition<'_> {
    fn view(&self) -> Result<PartitionView<'_>> {
        Ok(PartitionView {
            partition_index: self.partition_index,
            data: self.data.view()?,
            row_indices: self.row_indices.as_array().to_vec(),
        })
    }
}

type PartitionIndices<'py> = Bound<'py, PyArray1<i64>>;

fn serialize_value<'py>(py: Python<'py>, value: &impl Serialize) -> Result<Bound<'py, PyBytes>> {
    Ok(PyBytes::new(py, &rmp_serde::to_vec_named(value).map_err(Error::data)?))
}

fn deserialize_value<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(bytes).map_err(Error::data)?)
}

/// Creates a plan from a sample. `row_count` and `class_weight_sums` describe the full data set.
#[pyfunction]
pub fn create_plan(
    py: Python<'_>,
    learner: &Learner,
    sample: PyTrainingData<'_>,
    row_count: usize,
    class_weight_sums: Vec<f64>,
    n_jobs: Option<i64>,
) -> Result<TrainingPlan> {
    let comite::Learner::Committee(params) = &learner.inner else {
        return Err(Error::data("distributed training requires the committee learner").into());
    };
    let sample = sample.view()?;
    let counts = DatasetCounts { row_count, class_totals: class_weight_sums };
    run_interruptible(py, n_jobs, None, |context| {
        let ((inner, warnings), mut metadata) =
            sample.infer_schema_and_fit(context, |sample, schema| {
                let inner = DistributedFit::new(params, sample, counts, context)?;
                let time = "sort by it, drop it from X and fit locally with cv=TimeSeriesSplit()";
                let remedies = HoldoutRemedies { time, ..HOLDOUT_REMEDIES };
                Ok((inner, check_holdout(&learner.inner, sample, schema, remedies, context)?))
            })?;
        metadata.warnings.extend(warnings);
        Ok(TrainingPlan { inner, metadata })
    })
}

#[pymethods]
impl TrainingPlan {
    #[new]
    fn from_bytes(bytes: &[u8]) -> Result<Self> {
        deserialize_value(bytes)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyBytes>,)> {
        Ok((serialize_value(py, self)?,))
    }

    #[getter]
    fn partition_count(&self) -> usize {
        self.inner.partition_count()
    }

    /// Returns the indices of the partitions that the hyperparameter search uses.
    fn get_search_partitions(&self) -> Vec<usize> {
        self.inner.search_partitions().to_vec()
    }

    /// Returns each row's primary partition, and its overlap partition or -1.
    fn assign_partitions<'py>(
        &self,
        py: Python<'py>,
        features: PyFeatures<'_>,
    ) -> Result<(PartitionIndices<'py>, PartitionIndices<'py>)> {
        let view = features.view();
        let assignments = run_interruptible(py, Some(1), None, |context| {
            let (features, _) = view.apply_schema(self.metadata.schema.as_ref())?;
            Ok(self.inner.assign_rows(features.view(), context)?)
        })?;
        let (primary, overlap): (Vec<_>, Vec<_>) = assignments
            .iter()
            .map(|row| (i64::from(row.primary), row.overlap.map_or(-1, i64::from)))
            .unzip();
        Ok((primary.into_pyarray(py), overlap.into_pyarray(py)))
    }

    /// Returns a copy of the plan with the hyperparameters selected on `partitions`.
    fn search_hyperparameters(
        &self,
        py: Python<'_>,
        partitions: Vec<PyPartition<'_>>,
        n_jobs: Option<i64>,
    ) -> Result<Self> {
        let mut plan = self.clone();
        self.run_on_partitions(py, &partitions, n_jobs, |partitions, context| {
            plan.inner.refine_search(partitions, context)
        })?;
        Ok(plan)
    }

    /// Returns the serialized fit result, for [`Self::assemble_model`].
    fn train_partition<'py>(
        &self,
        py: Python<'py>,
        partition: PyPartition<'_>,
    ) -> Result<Bound<'py, PyBytes>> {
        let result = self.run_on_partitions(py, &[partition], Some(1), |partitions, context| {
            self.inner.train_partition(&partitions[0], context)
        })?;
        serialize_value(py, &result)
    }

    fn assemble_model(&self, py: Python<'_>, results: Vec<Bound<'_, PyBytes>>) -> Result<Model> {
        let results = results.iter().map(|bytes| deserialize_value(bytes.as_bytes()));
        let results = results.collect::<Result<_>>()?;
        run_without_gil(py, || {
            Ok(self.metadata.clone().attach_to(self.inner.assemble_model(results)?).into())
        })
    }
}

impl TrainingPlan {
    /// Converts `partitions` with the sample's schema and runs `task` on them.
    fn run_on_partitions<T: Send>(
        &self,
        py: Python<'_>,
        partitions: &[PyPartition<'_>],
        n_jobs: Option<i64>,
        task: impl FnOnce(&[PartitionData<'_>], &Control) -> comite::Result<T> + Send,
    ) -> Result<T> {
        let views = partitions.iter().map(PyPartition::view).collect::<Result<Vec<_>>>()?;
        run_interruptible(py, n_jobs, None, |context| {
            let schema = self.metadata.schema.as_ref();
            let converted = views.iter().map(|view| view.data.features.apply_schema(schema));
            let converted = converted.collect::<comite::Result<Vec<_>>>()?;
            let partitions =
                views.iter().zip(&converted).map(|(view, (features, _))| PartitionData {
                    partition_index: view.partition_index,
                    training: view.data.to_training_set(features),
                    row_indices: &view.row_indices,
                });
            Ok(task(&partitions.collect::<Vec<_>>(), context)?)
        })
    }
}
