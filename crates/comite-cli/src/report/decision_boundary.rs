//! The decision boundary section, for data with exactly two numeric columns.

use std::ops::Range;

use comite::data::{Column, Table, Values};
use comite::split::compute_stratified_order;
use comite::{Control, Features, Model, Result};
use maud::Markup;
use plotters::prelude::*;

use super::chart::{Axes, get_color, render_chart};
use super::html::{SectionWidth, render_section};

/// The number of predictions along each axis.
const GRID_SIZE: usize = 160;

const MAX_POINTS: usize = 1000;

pub fn render_plot(
    model: &Model,
    features: Features<'_>,
    labels: &[u32],
    context: &Control,
) -> Result<Option<Markup>> {
    let Features::Table(table) = features else { return Ok(None) };
    let [
        Column { name: x_label, values: Values::Numbers(xs) },
        Column { name: y_label, values: Values::Numbers(ys) },
    ] = table.columns()
    else {
        return Ok(None);
    };
    let rows =
        compute_stratified_order(labels, 5, 0).into_iter().take(MAX_POINTS).map(|row| row as usize);
    let rows: Vec<usize> = rows.filter(|&row| (xs[row] + ys[row]).is_finite()).collect();
    let Some((x, y)) = compute_axis_range(xs, &rows).zip(compute_axis_range(ys, &rows)) else {
        return Ok(None);
    };
    let build_column = |name: &String, range: &Range<f64>, stride: usize| {
        let steps = (0..GRID_SIZE * GRID_SIZE).map(|index| index / stride % GRID_SIZE);
        let centers = steps.map(|step| to_coordinate(range, step as f64 + 0.5));
        Column { name: name.clone(), values: Values::Numbers(centers.collect()) }
    };
    let columns = vec![build_column(x_label, &x, 1), build_column(y_label, &y, GRID_SIZE)];
    let grid = Table::new(GRID_SIZE * GRID_SIZE, columns)?;
    let classes = model.predict_with((&grid).into(), context)?.codes;
    let axes = Axes { x_label, y_label, x_range: x.clone(), y_range: y.clone() };
    let body = render_chart(axes, &model.classes.names, |plot| {
        plot.draw_series(build_regions(&classes, &x, &y))?;
        let build_marker = |&row: &usize| {
            Circle::new((xs[row], ys[row]), 2, get_color(labels[row] as usize).filled())
        };
        plot.draw_series(rows.iter().map(build_marker)).map(drop)
    });
    let caption = "The background shows the predicted class, and each point a row's true class.";
    Ok(Some(render_section(SectionWidth::Column, "Decision boundary", caption, body)))
}

/// Returns the padded range of `values` at `rows`, unless it is too narrow or too wide to draw.
fn compute_axis_range(values: &[f64], rows: &[usize]) -> Option<Range<f64>> {
    let values = rows.iter().map(|&row| values[row]);
    let (min, max) = (values.clone().reduce(f64::min)?, values.reduce(f64::max)?);
    let padding = (max - min) * 0.05;
    let is_drawable = (1e-12..1e100).contains(&padding) && padding > max.abs() * 1e-12;
    is_drawable.then_some(min - padding..max + padding)
}

fn to_coordinate(range: &Range<f64>, grid_position: f64) -> f64 {
    range.start + (range.end - range.start) * grid_position / GRID_SIZE as f64
}

/// Run-length encodes each row of the grid as rectangles.
fn build_regions(classes: &[u32], x: &Range<f64>, y: &Range<f64>) -> Vec<Rectangle<(f64, f64)>> {
    let to_point = |i: usize, j: usize| (to_coordinate(x, i as f64), to_coordinate(y, j as f64));
    // Opaque colors, since adjacent translucent rectangles show seams.
    let lighten_color = |RGBColor(r, g, b)| RGBColor(190 + r / 4, 190 + g / 4, 190 + b / 4);
    let mut regions = Vec::new();
    for (row, row_classes) in classes.chunks(GRID_SIZE).enumerate() {
        let mut start = 0;
        for run in row_classes.chunk_by(|a, b| a == b) {
            let (end, color) = (start + run.len(), lighten_color(get_color(run[0] as usize)));
            let corners = [to_point(start, row), to_point(end, GRID_SIZE.min(row + 2))];
            regions.push(Rectangle::new(corners, color.filled()));
            start = end;
        }
    }
    regions
}
