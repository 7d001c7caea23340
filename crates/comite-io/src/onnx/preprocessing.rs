//! [`Preprocessor`] as operators. Double precision keeps columns with a large offset accurate.

use std::collections::{BTreeMap, BTreeSet};

use comite::data::Values;
use comite::preprocessing::{
    CategoricalColumn, ColumnTransformer, MAX_TRANSFORMED_VALUE, NumericColumn, Preprocessor,
    RankTable, Scaler, Scaling,
};
use comite::typing::{Converter, Field, RawColumn, Schema};

use super::graph::{Graph, TensorId};
use super::inputs::{FeatureSource, Inputs};
use super::proto::{Attribute, DataType};
use crate::error::{Error, Result};

/// The strings that the graph reads as a missing value.
const MISSING_TOKENS: [&str; 10] =
    ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>"];

/// The level index of an unknown category.
const UNKNOWN_LEVEL: i64 = -1;

/// The preprocessed feature matrix.
#[derive(Clone, Copy)]
pub struct FeatureTensors {
    /// In the preprocessor's output order. With no outputs, this is one column of zeros.
    pub values: TensorId,
    pub column_count: usize,
    /// A matrix of one column.
    pub squared_norms: TensorId,
}

pub fn transform_inputs(
    graph: &Graph,
    preprocessor: &Preprocessor,
    inputs: &Inputs,
) -> Result<FeatureTensors> {
    let (mut blocks, mut output_indices) = (Vec::new(), Vec::new());
    for transformer in preprocessor.iter_transformers() {
        let outputs = transformer.list_outputs();
        if outputs.is_empty() {
            continue;
        }
        let select_inputs = || {
            select_numeric_inputs(graph, inputs, outputs.iter().map(|output| output.input_index))
        };
        blocks.push(match transformer {
            ColumnTransformer::Numeric(columns) => scale_columns(graph, columns, select_inputs()?),
            ColumnTransformer::OneHot(column) => {
                match inputs.features.get(column.input_index as usize) {
                    Some(FeatureSource::Text(text, field)) => {
                        encode_one_hot(graph, *text, column, field)?
                    }
                    _ => return Err(create_mismatch_error()),
                }
            }
            ColumnTransformer::MissingIndicator(_) => {
                mark_missing_values(graph, preprocessor.scaling, select_inputs()?)
            }
        });
        output_indices.extend(outputs.iter().map(|output| output.output_index));
    }
    let mut order: Vec<usize> = (0..output_indices.len()).collect();
    order.sort_by_key(|&index| output_indices[index]);
    let values = match blocks[..] {
        [] => create_zero_column(graph, inputs)?,
        _ => graph.select_columns(graph.concat_columns(&blocks), order),
    };
    let mut squared_norms = graph.reduce_rows("ReduceSumSquare", values);
    if let Some(dropped_norms) = compute_dropped_norms(graph, preprocessor, inputs)? {
        squared_norms = graph.apply_op("Add", &[squared_norms, dropped_norms]);
    }
    Ok(FeatureTensors { values, column_count: output_indices.len().max(1), squared_norms })
}

fn create_mismatch_error() -> Error {
    comite::Error::InvalidModel("the schema's column types do not match the preprocessor".into())
        .into()
}

fn select_numeric_inputs(
    graph: &Graph,
    inputs: &Inputs,
    input_indices: impl IntoIterator<Item = usize>,
) -> Result<TensorId> {
    let find_column = |input_index| match inputs.features.get(input_index) {
        Some(&FeatureSource::Numeric(column_index)) => Some(column_index),
        _ => None,
    };
    let indices: Option<Vec<usize>> = input_indices.into_iter().map(find_column).collect();
    let (matrix, indices) = inputs.numeric_matrix.zip(indices).ok_or_else(create_mismatch_error)?;
    Ok(graph.select_columns(matrix, indices))
}

fn scale_columns(graph: &Graph, columns: &[NumericColumn], values: TensorId) -> TensorId {
    let add_constants = |get_value: fn(&Scaler) -> f64| {
        graph.add_doubles(columns.iter().map(|column| get_value(&column.scaler)))
    };
    let apply_constants = |operator, values, get_value: fn(&Scaler) -> f64| {
        graph.apply_op(operator, &[values, add_constants(get_value)])
    };
    let is_missing = graph.apply_op("IsNaN", &[values]);
    let imputation_values = add_constants(|scaler| scaler.imputation_value);
    let imputed = graph.apply_op("Where", &[is_missing, imputation_values, values]);
    let values = apply_constants("Max", imputed, |scaler| scaler.low);
    let mut values = apply_constants("Min", values, |scaler| scaler.high);
    if columns.iter().any(|column| column.scaler.warp.is_some()) {
        let centered =
            apply_constants("Sub", values, |scaler| scaler.warp.map_or(0.0, |warp| warp.median));
        let ratios =
            apply_constants("Div", centered, |scaler| scaler.warp.map_or(1.0, |warp| warp.spread));
        let has_warp =
            graph.cast_values(add_constants(|scaler| scaler.warp.is_some().into()), DataType::Bool);
        values = graph.apply_op("Where", &[has_warp, compute_asinh(graph, ratios), values]);
    }
    let values = apply_constants("Sub", values, |scaler| scaler.shift);
    let values = apply_constants("Mul", values, |scaler| scaler.factor);
    let values = add_rank_terms(graph, columns, imputed, values);
    let values = graph.clip_values(values, MAX_TRANSFORMED_VALUE);
    // Rounded like the support vectors, so that a training row is at distance 0 from itself.
    graph.cast_values(graph.cast_values(values, DataType::Float), DataType::Double)
}

/// Adds each column's [`RankTable`] at `inputs` to `sums`, as one clipped ramp for each segment.
fn add_rank_terms(
    graph: &Graph,
    columns: &[NumericColumn],
    inputs: TensorId,
    sums: TensorId,
) -> TensorId {
    let tables: Vec<_> = columns.iter().map(|column| column.scaler.rank.as_ref()).collect();
    let Some(knot_count) = tables.iter().flatten().map(|table| table.knots.len()).max() else {
        return sums;
    };
    let first_values = tables.iter().map(|table| table.map_or(0.0, |table| table.values[0]));
    let mut sums = graph.apply_per_column("Add", sums, first_values);
    let halves = graph.apply_scalar("Mul", inputs, 0.5);
    for end in 1..knot_count {
        // A column without this segment gets a ramp of height 0.
        let apply_segment = |operator, values, padding, get_value: &dyn Fn(&RankTable) -> f64| {
            let constants = tables.iter().map(|table| {
                table.filter(|table| end < table.knots.len()).map_or(padding, get_value)
            });
            graph.apply_per_column(operator, values, constants)
        };
        let offsets = apply_segment("Sub", halves, 0.0, &|table| table.knots[end - 1] / 2.0);
        let fractions = apply_segment("Div", offsets, 1.0, &|table| {
            RankTable::compute_half_width(table.knots[end - 1], table.knots[end])
        });
        let fractions = graph.apply_scalar("Min", graph.apply_scalar("Max", fractions, 0.0), 1.0);
        let terms = apply_segment("Mul", fractions, 0.0, &|table| {
            table.values[end] - table.values[end - 1]
        });
        sums = graph.apply_op("Add", &[sums, terms]);
    }
    sums
}

fn mark_missing_values(graph: &Graph, scaling: Scaling, values: TensorId) -> TensorId {
    let is_missing = graph.cast_values(graph.apply_op("IsNaN", &[values]), DataType::Double);
    graph.apply_scalar("Mul", is_missing, scaling.get_indicator_value().into())
}

/// Runtimes implement `Asinh` only in single precision.
fn compute_asinh(graph: &Graph, values: TensorId) -> TensorId {
    let magnitudes = graph.apply_scalar("Min", graph.apply_op("Abs", &[values]), 1e150);
    let squares = graph.apply_op("Mul", &[magnitudes, magnitudes]);
    let roots = graph.apply_op("Sqrt", &[graph.apply_scalar("Add", squares, 1.0)]);
    let logarithms = graph.apply_op("Log", &[graph.apply_op("Add", &[magnitudes, roots])]);
    graph.apply_op("Mul", &[logarithms, graph.apply_op("Sign", &[values])])
}

/// Without scaling, columns that were all zero in training still contribute to squared norms.
fn compute_dropped_norms(
    graph: &Graph,
    preprocessor: &Preprocessor,
    inputs: &Inputs,
) -> Result<Option<TensorId>> {
    let is_dropped = |&index: &usize| {
        let columns = &preprocessor.numeric_columns;
        matches!(inputs.features[index], FeatureSource::Numeric(_))
            && columns.binary_search_by_key(&index, |column| column.input_index as usize).is_err()
    };
    let dropped_indices: Vec<usize> = (0..inputs.features.len()).filter(is_dropped).collect();
    if preprocessor.scaling != Scaling::None || dropped_indices.is_empty() {
        return Ok(None);
    }
    let values = select_numeric_inputs(graph, inputs, dropped_indices)?;
    let is_missing = graph.apply_op("IsNaN", &[values]);
    let values = graph.apply_op("Where", &[is_missing, graph.add_scalar(0.0), values]);
    Ok(Some(graph.reduce_rows("ReduceSumSquare", graph.clip_values(values, MAX_TRANSFORMED_VALUE))))
}

/// For a model whose columns were all constant.
fn create_zero_column(graph: &Graph, inputs: &Inputs) -> Result<TensorId> {
    let first_column = match inputs.features.first().ok_or_else(create_mismatch_error)? {
        FeatureSource::Text(text, _) => *text,
        FeatureSource::Numeric(_) => select_numeric_inputs(graph, inputs, [0])?,
    };
    let zeros = graph.apply_op("ConstantOfShape", &[graph.apply_op("Shape", &[first_column])]);
    Ok(graph.cast_values(zeros, DataType::Double))
}

fn encode_one_hot(
    graph: &Graph,
    text: TensorId,
    column: &CategoricalColumn,
    field: &Field,
) -> Result<TensorId> {
    let (keys, values) = build_level_map(column, field)?.into_iter().unzip();
    let attributes = [
        Attribute::from_strings("keys_strings", keys),
        Attribute::from_ints("values_int64s", values),
        Attribute::from_int("default_int64", UNKNOWN_LEVEL),
    ];
    let level_indices = graph.apply_op_with("LabelEncoder", &[text], attributes);
    let all_indices = graph.add_integers(0..column.levels.len() as i64);
    Ok(graph.cast_values(graph.apply_op("Equal", &[level_indices, all_indices]), DataType::Double))
}

/// Maps strings to level indices. ONNX operators cannot normalize text, so the common variants of
/// each level are listed, and [`Converter`] determines the level of each.
fn build_level_map(column: &CategoricalColumn, field: &Field) -> Result<BTreeMap<String, i64>> {
    let variants = column.levels.iter().flatten().flat_map(|level| list_variants(level));
    let keys: BTreeSet<String> = variants.chain(MISSING_TOKENS.map(String::from)).collect();
    let raw = RawColumn::categorical(&field.name, keys.iter().map(|key| Some(&**key)).collect());
    let schema = Schema { columns: vec![field.clone()], ..Schema::default() };
    let table = Converter::new(&schema, None).convert(vec![raw], &|row| row.to_string())?;
    let Values::Categories(categories) = &table.columns()[0].values else {
        return Err(create_mismatch_error());
    };
    let find_level = |row| {
        let index =
            column.levels.binary_search_by(|level| level.as_deref().cmp(&categories.get(row)));
        index.map_or(UNKNOWN_LEVEL, |index| index as i64)
    };
    let entries = keys.into_iter().zip((0..).map(find_level));
    Ok(entries.filter(|(key, index)| *index != UNKNOWN_LEVEL || key.is_empty()).collect())
}

fn list_variants(level: &str) -> Vec<String> {
    let mut characters = level.chars();
    let initial: String = characters.next().into_iter().flat_map(char::to_uppercase).collect();
    let capitalized = initial + &characters.as_str().to_lowercase();
    let padded = [format!(" {level}"), format!("{level} ")];
    let cased = [level.into(), level.to_lowercase(), level.to_uppercase(), capitalized];
    let numeric = level
        .parse::<f64>()
        .into_iter()
        .flat_map(|value| [format!("{value}"), format!("{value:?}")]);
    cased.into_iter().chain(padded).chain(numeric).collect()
}
