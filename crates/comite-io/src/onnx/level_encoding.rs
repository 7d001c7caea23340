//! [`LevelEncoding`] as operators.

use comite::learners::boosted_trees::LevelEncoding;

use super::graph::{Graph, TensorId};
use super::preprocessing::FeatureTensors;
use crate::error::Result;

/// A column for each of `encodings`, if there are any. Each sum has one non-zero term, so the
/// values are exact, which a comparison with a split's threshold requires.
pub fn encode_levels(
    graph: &Graph,
    encodings: &[LevelEncoding],
    features: FeatureTensors,
) -> Result<Option<TensorId>> {
    if encodings.is_empty() {
        return Ok(None);
    }
    let entries = encodings.iter().enumerate().flat_map(|(index, encoding)| {
        let levels = (encoding.first_output_index as usize..).zip(&encoding.values);
        levels.take(encoding.values.len() - 1).map(move |(column, &value)| (column, index, value))
    });
    let shape = [features.column_count, encodings.len()];
    let known_values = graph.multiply_matrix(features.values, shape, entries.clone())?;
    let ones = entries.map(|(column, index, _)| (column, index, 1.0));
    let level_counts = graph.multiply_matrix(features.values, shape, ones)?;
    let unknown_values =
        encodings.iter().map(|encoding| encoding.values[encoding.values.len() - 1].into());
    let is_known = graph.apply_scalar("Greater", level_counts, 0.0);
    Ok(Some(graph.apply_op("Where", &[is_known, known_values, graph.add_doubles(unknown_values)])))
}
