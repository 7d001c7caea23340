//! Piecewise-linear functions of columns as operators.

use comite::preprocessing::RankTable;

use super::graph::{Graph, TensorId};

/// Adds each column's table at `inputs` to `sums`, as one clipped ramp for each segment.
pub fn add_interpolated_values(
    graph: &Graph,
    tables: &[Option<&RankTable>],
    inputs: TensorId,
    sums: TensorId,
) -> TensorId {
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
