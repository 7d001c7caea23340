//! Conversion of the arguments of `fit`.

use comite::data::{Classes, LabelKind, OwnedFeatures};
use comite::split::{Holdout, Split};
use comite::typing::{Schema, TargetCheck, detect_target_leakage, format_list, validate_target};
use comite::{Control, Error, Labels, Training, Warning, WarningKind};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Result, append_remedy};
use crate::features::{CowFeatures, FeaturesView, PyFeatures};
use crate::schema_options::SchemaOptions;

/// The key of the labels' NumPy dtype in a model's extras. Saved models contain it.
pub const LABEL_DTYPE_KEY: &str = "numpy_label_type";
/// The key of the estimator's `column_types`, `decimal` and `date_order`, likewise.
pub const SCHEMA_PARAMS_KEY: &str = "schema_params";

/// Mirrors `TrainingData` in `comite/_inputs.py`.
#[derive(FromPyObject)]
pub struct PyTrainingData<'py> {
    features: PyFeatures<'py>,
    feature_names: Option<Vec<String>>,
    target_name: Option<String>,
    label_kind: String,
    label_dtype: String,
    class_names: Vec<String>,
    label_codes: PyReadonlyArray1<'py, u32>,
    sample_weight: Option<PyReadonlyArray1<'py, f64>>,
    group_codes: Option<PyReadonlyArray1<'py, u32>>,
    splits: Option<Vec<PySplit<'py>>>,
    schema_options: SchemaOptions,
}

#[derive(FromPyObject)]
struct PySplit<'py> {
    train_indices: PyReadonlyArray1<'py, usize>,
    test_indices: PyReadonlyArray1<'py, usize>,
}

/// A view of [`PyTrainingData`] that can be read without the GIL.
pub struct TrainingDataView<'a> {
    pub features: FeaturesView<'a>,
    labels: Labels,
    sample_weight: Option<Vec<f64>>,
    holdout: Holdout,
    feature_names: Option<&'a [String]>,
    target_name: Option<&'a str>,
    label_dtype: &'a str,
    pub schema_options: &'a SchemaOptions,
}

/// The properties of the Python inputs that a model stores.
#[derive(Clone, Serialize, Deserialize)]
pub struct InputMetadata {
    pub schema: Option<Schema>,
    pub warnings: Vec<Warning>,
    label_dtype: String,
    schema_params: Option<String>,
}

/// Raises `ValueError` if the class indices `codes` are almost certainly identifiers.
#[pyfunction]
pub fn validate_label_codes(codes: PyReadonlyArray1<'_, u32>, class_count: usize) -> Result<()> {
    // The lenient check uses only the class counts.
    let classes = Classes { kind: LabelKind::Text, names: vec![String::new(); class_count] };
    check_target(&Labels { classes, codes: codes.as_array().to_vec() }, TargetCheck::Lenient)
}

fn check_target(labels: &Labels, check: TargetCheck) -> Result<()> {
    Ok(validate_target(labels, check).map_err(|error| Error::data(format!("y {error}")))?)
}

impl PyTrainingData<'_> {
    pub fn view(&self) -> Result<TrainingDataView<'_>> {
        let convert_split = |split: &PySplit<'_>| Split {
            train: split.train_indices.as_array().to_vec(),
            test: split.test_indices.as_array().to_vec(),
        };
        let holdout = match (&self.splits, &self.group_codes) {
            (Some(splits), None) => Holdout::Splits(splits.iter().map(convert_split).collect()),
            (Some(splits), Some(group_codes)) => Holdout::GroupedSplits(
                splits.iter().map(convert_split).collect(),
                group_codes.as_array().to_vec(),
            ),
            (None, Some(group_codes)) => Holdout::Groups(group_codes.as_array().to_vec()),
            (None, None) => Holdout::Random,
        };
        let kind = serde_json::from_value(self.label_kind.as_str().into())?;
        let classes = Classes { kind, names: self.class_names.clone() };
        Ok(TrainingDataView {
            features: self.features.view(),
            labels: Labels { classes, codes: self.label_codes.as_array().to_vec() },
            sample_weight: self.sample_weight.as_ref().map(|weights| weights.as_array().to_vec()),
            holdout,
            feature_names: self.feature_names.as_deref(),
            target_name: self.target_name.as_deref(),
            label_dtype: &self.label_dtype,
            schema_options: &self.schema_options,
        })
    }
}

impl TrainingDataView<'_> {
    /// Infers the schema and calls `fit` on the converted data.
    pub fn infer_schema_and_fit<T>(
        self,
        context: &Control,
        fit: impl FnOnce(&Training<'_>, Option<&Schema>) -> comite::Result<T>,
    ) -> Result<(T, InputMetadata)> {
        check_target(&self.labels, TargetCheck::ClassLimitOnly)?;
        context.set_stage("reading");
        let (features, metadata) = self.infer_schema()?;
        Ok((fit(&self.to_training_set(&features), metadata.schema.as_ref())?, metadata))
    }

    pub fn to_training_set<'a>(&'a self, features: &'a CowFeatures<'_>) -> Training<'a> {
        Training {
            features: features.view(),
            labels: &self.labels,
            weights: self.sample_weight.as_deref(),
            holdout: self.holdout.clone(),
        }
    }

    fn infer_schema(&self) -> Result<(CowFeatures<'_>, InputMetadata)> {
        let (names, options) = (self.feature_names, self.schema_options);
        let create_metadata = |schema, warnings| InputMetadata {
            schema,
            warnings,
            label_dtype: self.label_dtype.into(),
            schema_params: options.serialized_params.clone(),
        };
        let Some(mut inferred) = self.features.infer_types(names, options)? else {
            let schema = self.features.describe_matrix(names, options);
            return Ok((self.features.to_matrix()?, create_metadata(schema, Vec::new())));
        };
        if inferred.table.columns().is_empty() {
            let notes =
                format_list(inferred.notes.iter().map(|note| append_remedy(note, note.remedy)));
            return Err(Error::data(format!("X has no usable feature column; {notes}")).into());
        }
        inferred.schema.target = self.target_name.map(Into::into);
        // Python prints no training summary, so the summary's notes become warnings.
        let notes = inferred.notes.iter().chain(&inferred.ambiguities);
        let notes =
            notes.map(|note| Warning::new(WarningKind::Data, append_remedy(note, note.remedy)));
        let leakage_warnings = detect_target_leakage(&inferred.table, &self.labels);
        let warnings = notes.chain(inferred.warnings).chain(leakage_warnings).collect();
        let metadata = create_metadata(Some(inferred.schema), warnings);
        Ok((CowFeatures::Owned(OwnedFeatures::Table(inferred.table)), metadata))
    }
}

impl InputMetadata {
    pub fn attach_to(self, mut model: comite::Model) -> comite::Model {
        model.schema = self.schema;
        model.summary.warnings.splice(..0, self.warnings);
        model.extras.insert(LABEL_DTYPE_KEY.into(), self.label_dtype);
        model.extras.extend(self.schema_params.map(|params| (SCHEMA_PARAMS_KEY.into(), params)));
        model
    }
}
