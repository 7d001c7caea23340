//! [`LearnedMetric`] as operators.

use comite::learners::metric::{ColumnWarp, LearnedMetric};
use comite::preprocessing::RankTable;

use super::graph::{Graph, TensorId};
use super::interpolation::add_interpolated_values;
use super::level_encoding::encode_levels;
use super::preprocessing::FeatureTensors;
use crate::error::Result;

pub fn transform_features(
    graph: &Graph,
    metric: &LearnedMetric,
    features: FeatureTensors,
) -> Result<FeatureTensors> {
    let blocks = [
        warp_columns(graph, &metric.warps, features.values),
        encode_levels(graph, &metric.encodings, features)?,
    ];
    let values = graph.concat_columns(&Vec::from_iter(blocks.into_iter().flatten()));
    let squared_norms = graph.reduce_rows("ReduceSumSquare", values);
    Ok(FeatureTensors { values, column_count: metric.output_count(), squared_norms })
}

fn warp_columns(graph: &Graph, warps: &[ColumnWarp], values: TensorId) -> Option<TensorId> {
    if warps.is_empty() {
        return None;
    }
    let widen_values = |values: &[f32]| values.iter().copied().map(f64::from).collect();
    let create_table = |warp: &ColumnWarp| RankTable {
        knots: widen_values(&warp.knots),
        values: widen_values(&warp.values),
    };
    let tables: Vec<_> = warps.iter().map(create_table).collect();
    let tables: Vec<_> = tables.iter().map(Some).collect();
    let inputs = graph.select_columns(values, warps.iter().map(|warp| warp.column_index as usize));
    let outputs = add_interpolated_values(graph, &tables, inputs, graph.add_scalar(0.0));
    Some(graph.round_to_single(outputs))
}
