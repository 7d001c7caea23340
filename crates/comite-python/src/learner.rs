//! A learner, constructed from its name and parameters.

use comite::evaluation::{HoldoutRemedies, check_holdout};
use comite::typing::Role;
use pyo3::prelude::*;
use serde_json::{Map, Value};

use crate::error::Result;
use crate::features::FeaturesView;
use crate::model::Model;
use crate::schema_options::SchemaOptions;
use crate::threads::run_interruptible;
use crate::training_data::PyTrainingData;

pub const HOLDOUT_REMEDIES: HoldoutRemedies = HoldoutRemedies {
    groups: "pass it to fit as groups, and not in X",
    time: "sort by it, drop it from X and set cv=TimeSeriesSplit()",
};

/// A learner with validated parameters.
#[pyclass(frozen, module = "comite._comite")]
pub struct Learner {
    pub inner: comite::Learner,
}

/// The documentation of one parameter, which Python receives as a dict.
#[derive(IntoPyObject)]
struct ParameterHelp {
    name: &'static str,
    range: &'static str,
    description: &'static str,
}

#[pymethods]
impl Learner {
    /// `params` is a JSON object.
    #[new]
    fn new(name: &str, params: &str) -> Result<Self> {
        let mut inner = comite::Learner::from_name(name)?;
        let defaults = inner.get_params();
        for (key, value) in serde_json::from_str::<Map<String, Value>>(params)? {
            // Each `set_param` serializes all parameters, which is measurable in a small fit.
            if defaults.get(&key) != Some(&value) {
                inner.set_param(&key, value)?;
            }
        }
        inner.validate()?;
        Ok(Self { inner })
    }

    /// Returns all parameters as a JSON object.
    fn get_params(&self) -> String {
        Value::from(self.inner.get_params()).to_string()
    }

    fn describe_params(&self) -> Vec<ParameterHelp> {
        let help = self.inner.list_params().into_iter().map(|spec| ParameterHelp {
            name: spec.name,
            range: spec.allowed,
            description: spec.help,
        });
        help.collect()
    }

    fn fit(
        &self,
        py: Python<'_>,
        data: PyTrainingData<'_>,
        n_jobs: Option<i64>,
        progress_callback: Option<Py<PyAny>>,
    ) -> Result<Model> {
        let data = data.view()?;
        run_interruptible(py, n_jobs, progress_callback.as_ref(), |context| {
            // Type inference counts towards the time limit.
            let context = &context.with_time_limit(self.inner.common().time_limit);
            let (model, metadata) =
                data.infer_schema_and_fit(context, |training_set, schema| {
                    let mut model = self.inner.fit_with(training_set, context)?;
                    if model.summary.held_out_error.is_some() {
                        let warnings = check_holdout(
                            &self.inner,
                            training_set,
                            schema,
                            HOLDOUT_REMEDIES,
                            context,
                        )?;
                        model.summary.warnings.extend(warnings);
                    }
                    Ok(model)
                })?;
            Ok(metadata.attach_to(model).into())
        })
    }

    /// Continues training `model` for one epoch if `single_epoch`, otherwise until it stops.
    /// Without a model, it trains a new one for one epoch.
    fn fit_incrementally(
        &self,
        py: Python<'_>,
        model: Option<&Model>,
        data: PyTrainingData<'_>,
        single_epoch: bool,
        n_jobs: Option<i64>,
    ) -> Result<Model> {
        let data = data.view()?;
        run_interruptible(py, n_jobs, None, |context| {
            let Some(model) = model else {
                let (model, metadata) = data.infer_schema_and_fit(context, |batch, _| {
                    self.inner.partial_fit(None, batch, context)
                })?;
                return Ok(metadata.attach_to(model).into());
            };
            let extended = add_arrived_columns(model, &data.features, data.schema_options)?;
            let model = extended.as_ref().unwrap_or(model);
            let (features, warnings) = data.features.apply_schema(model.get_dense_schema())?;
            let batch = data.to_training_set(&features);
            let mut updated = match single_epoch {
                true => self.inner.partial_fit(Some(&model.inner), &batch, context)?,
                false => self.inner.fit_from(&model.inner, &batch, context)?,
            };
            updated.summary.warnings.extend(warnings);
            Ok(updated.into())
        })
    }
}

/// Returns a copy of `model` whose schema includes the columns that have their first values in
/// `batch`; `None` if no column was empty so far.
fn add_arrived_columns(
    model: &Model,
    batch: &FeaturesView<'_>,
    options: &SchemaOptions,
) -> Result<Option<Model>> {
    let Some(schema) = model.get_dense_schema() else { return Ok(None) };
    if schema.inputs().all(|field| field.role != Role::Empty)
        || schema.inputs().count() != batch.column_count()
    {
        return Ok(None);
    }
    let names: Vec<String> = schema.inputs().map(|field| field.name.clone()).collect();
    let Some(inferred) = batch.infer_types(Some(&names), options)? else { return Ok(None) };
    let (mut extended, mut schema) = (model.inner.clone(), schema.clone());
    let has_only_inputs = names.len() == schema.columns.len();
    let fields = schema
        .columns
        .iter_mut()
        .filter(|field| has_only_inputs || field.role == Role::Feature || field.role.is_dropped());
    let mut feature_index = 0;
    for (field, arrived) in fields.zip(inferred.schema.columns) {
        if (field.role, arrived.role) == (Role::Empty, Role::Feature) {
            *field = arrived;
            extended.preprocessor.insert_input(feature_index);
        }
        feature_index += usize::from(field.role == Role::Feature);
    }
    extended.schema = Some(schema);
    Ok(Some(extended.into()))
}
