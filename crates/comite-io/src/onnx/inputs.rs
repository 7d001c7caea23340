//! The graph's inputs: one matrix, or one for each column if some are text.

use comite::Model;
use comite::typing::{Field, Kind, Role};

use super::graph::{Graph, TensorId};
use super::proto::DataType;

/// The source of each of the model's features.
pub struct Inputs {
    /// The numeric columns in double precision, if there are any.
    pub numeric_matrix: Option<TensorId>,
    pub features: Vec<FeatureSource>,
    /// The columns that a caller passes, in order, if the model has their names.
    pub column_names: Vec<String>,
}

pub enum FeatureSource {
    /// A column index in [`Inputs::numeric_matrix`].
    Numeric(usize),
    Text(TensorId, Field),
}

impl Inputs {
    /// Declares the inputs of `model` in `graph`.
    pub fn from_model(graph: &Graph, model: &Model) -> Self {
        let table_schema = model.schema.as_ref().filter(|schema| schema.sparse.is_none());
        let fields: Vec<Field> = match table_schema {
            Some(schema) => schema.inputs().cloned().collect(),
            None if model.preprocessor.categorical_columns.is_empty() => {
                let count = model.column_count();
                let data_type = select_float_type(&create_positional_fields(model));
                return Self::declare_matrix(graph, data_type, count, 0..count, Vec::new());
            }
            None => create_positional_fields(model),
        };
        if fields.iter().any(is_text) {
            return Self::declare_columns(graph, fields);
        }
        let indices = (0..fields.len()).filter(|&index| fields[index].role == Role::Feature);
        let is_named = table_schema.is_some_and(|schema| schema.named);
        let names = fields.iter().filter(|_| is_named).map(|field| field.name.clone()).collect();
        Self::declare_matrix(graph, select_float_type(&fields), fields.len(), indices, names)
    }

    fn declare_matrix(
        graph: &Graph,
        data_type: DataType,
        column_count: usize,
        feature_indices: impl Iterator<Item = usize>,
        column_names: Vec<String>,
    ) -> Self {
        let input = graph.add_input("X", data_type, column_count);
        Self {
            numeric_matrix: Some(graph.cast_values(input, DataType::Double)),
            features: feature_indices.map(FeatureSource::Numeric).collect(),
            column_names,
        }
    }

    fn declare_columns(graph: &Graph, mut fields: Vec<Field>) -> Self {
        fields.retain(|field| field.role == Role::Feature);
        let column_names = fields.iter().map(|field| field.name.clone()).collect();
        let mut numeric_columns = Vec::new();
        let declare_column = |field: Field| {
            if is_text(&field) {
                return FeatureSource::Text(
                    graph.add_input(&field.name, DataType::String, 1),
                    field,
                );
            }
            let data_type = select_float_type(std::slice::from_ref(&field));
            let input = graph.add_input(&field.name, data_type, 1);
            numeric_columns.push(graph.cast_values(input, DataType::Double));
            FeatureSource::Numeric(numeric_columns.len() - 1)
        };
        let features = fields.into_iter().map(declare_column).collect();
        let numeric_matrix =
            (!numeric_columns.is_empty()).then(|| graph.concat_columns(&numeric_columns));
        Self { numeric_matrix, features, column_names }
    }
}

/// Single precision would round a date to five minutes, and Unix seconds to two.
fn select_float_type(fields: &[Field]) -> DataType {
    let needs_double = |field: &Field| {
        field.kind == Kind::Date
            || (field.role == Role::Feature && field.range.is_some_and(has_large_offset))
    };
    if fields.iter().any(needs_double) { DataType::Double } else { DataType::Float }
}

/// Whether a range is so far from zero that rounding to `f32` would change the probabilities.
fn has_large_offset([min, max]: [f64; 2]) -> bool {
    let magnitude = min.abs().max(max.abs());
    let has_exact_integers = magnitude <= f64::from(1 << f32::MANTISSA_DIGITS);
    let max_offset_ratio = if has_exact_integers { 4096.0 } else { 4.0 };
    min < max && magnitude > max_offset_ratio * (max - min)
}

fn is_text(field: &Field) -> bool {
    matches!(field.kind, Kind::Category | Kind::Text)
}

/// For a model that has no schema.
fn create_positional_fields(model: &Model) -> Vec<Field> {
    let create_field = |index: usize| Field { name: (index + 1).to_string(), ..Field::default() };
    let mut fields: Vec<Field> = (0..model.column_count()).map(create_field).collect();
    for column in &model.preprocessor.categorical_columns {
        fields[column.input_index as usize].kind = Kind::Category;
    }
    for column in &model.preprocessor.numeric_columns {
        fields[column.input_index as usize].range = Some([column.scaler.low, column.scaler.high]);
    }
    fields
}
