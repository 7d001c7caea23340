//! Two-dimensional charts, as inline SVG.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// The colorblind-safe palette of Okabe and Ito.
pub const PALETTE: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(60, 60, 60),
    RGBColor(200, 190, 30),
];

/// A series with more points than this is drawn without markers.
const MAX_MARKERS: usize = 30;

pub struct Axes<'a> {
    pub x_label: &'a str,
    pub y_label: &'a str,
    pub x_range: Range<f64>,
    pub y_range: Range<f64>,
}

pub struct Series {
    pub name: String,
    /// `(x, y)` pairs, as `plotters` takes them.
    pub points: Vec<(f64, f64)>,
}

pub fn get_color(index: usize) -> RGBColor {
    PALETTE.get(index).copied().unwrap_or_else(|| {
        // The hue advances by the golden angle, so that consecutive colors differ.
        let (red, green, blue) = HSLColor((index as f64 * 0.382).fract(), 0.6, 0.45).rgb();
        RGBColor(red, green, blue)
    })
}

/// Renders the axes, the data that `draw` plots, and a legend.
pub fn render_chart(
    axes: Axes,
    legend: &[String],
    draw: impl Fn(&mut Plot) -> DrawResult,
) -> Markup {
    let label = format!("{} versus {}", axes.y_label, axes.x_label);
    let mut svg = String::new();
    let format_style = |RGBColor(red, green, blue)| format!("background:rgb({red},{green},{blue})");
    // Drawing to a string fails only if an axis has an empty range.
    let is_drawn = draw_svg(&mut svg, axes, draw).is_ok();
    html! {
        @if is_drawn { div role="img" aria-label=(label) { (PreEscaped(svg)) } }
        ul { @for (index, name) in legend.iter().enumerate() { li { span style=(format_style(get_color(index))) {} (name) } } }
    }
}

fn draw_svg(svg: &mut String, axes: Axes, draw: impl Fn(&mut Plot) -> DrawResult) -> DrawResult {
    let area = SVGBackend::with_string(svg, (400, 330)).into_drawing_area();
    let mut plot = ChartBuilder::on(&area)
        .margin_top(10)
        .margin_left(4)
        .margin_right(16)
        .x_label_area_size(42)
        .y_label_area_size(54)
        .build_cartesian_2d(axes.x_range, axes.y_range)?;
    plot.configure_mesh()
        .x_desc(axes.x_label)
        .y_desc(axes.y_label)
        .x_labels(6)
        .y_labels(6)
        .x_label_formatter(&format_tick)
        .y_label_formatter(&format_tick)
        .max_light_lines(0)
        .bold_line_style(RGBColor(232, 235, 240))
        .axis_style(RGBColor(150, 158, 170))
        .label_style(("sans-serif", 15))
        .draw()?;
    draw(&mut plot)?;
    area.present()
}

fn format_tick(&value: &f64) -> String {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e-4..1e7 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

fn draw_lines(plot: &mut Plot, series: &[Series]) -> DrawResult {
    for (index, Series { points, .. }) in series.iter().enumerate() {
        let mut decimated = points.clone();
        // Consecutive points on the same pixel would only increase the file size.
        decimated.dedup_by_key(|point| plot.backend_coord(point));
        let line = LineSeries::new(decimated, get_color(index).filled().stroke_width(2));
        plot.draw_series(line.point_size(if points.len() <= MAX_MARKERS { 3 } else { 0 }))?;
    }
    Ok(())
}

/// Renders lines in the unit square, over its diagonal.
pub fn render_unit_chart(x_label: &str, y_label: &str, series: &[Series]) -> Markup {
    let legend: Vec<String> = series.iter().map(|series| series.name.clone()).collect();
    render_chart(Axes { x_label, y_label, x_range: 0.0..1.0, y_range: 0.0..1.0 }, &legend, |plot| {
        plot.draw_series(LineSeries::new([(0.0, 0.0), (1.0, 1.0)], RGBColor(170, 176, 186)))?;
        draw_lines(plot, series)
    })
}

/// Renders one line, on axes that start at 0.
pub fn render_line_chart(x_label: &str, y_label: &str, series: Series) -> Markup {
    let x_range = 0.0..series.points.iter().map(|&(x, _)| x).fold(1e-3, f64::max) * 1.05;
    let y_range = 0.0..series.points.iter().map(|&(_, y)| y).fold(1e-3, f64::max) * 1.05;
    let (legend, series) = ([series.name.clone()], [series]);
    let axes = Axes { x_label, y_label, x_range, y_range };
    render_chart(axes, &legend, |plot| draw_lines(plot, &series))
}
