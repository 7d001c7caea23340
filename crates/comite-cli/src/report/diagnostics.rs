//! Learner-specific sections: the training curve and the distances between members.

use comite::Model;
use maud::Markup;

use super::chart::{Series, render_line_chart};
use super::html::{SectionWidth, render_heatmap, render_section};
use crate::summary::layout::TextTable;
use crate::summary::model::{CommitteeEntry, iter_committees};

const MAX_MEMBERS: usize = 30;

pub fn render_sections(model: &Model) -> impl Iterator<Item = Markup> {
    [render_training_curve(model), render_member_distances(model)].into_iter().flatten()
}

fn render_training_curve(model: &Model) -> Option<Markup> {
    let curve = model.curve()?;
    let points = (1u32..).map(f64::from).zip(curve.values.iter().copied()).collect();
    let series = Series { name: "training rows".into(), points };
    let chart = render_line_chart(curve.step, curve.measure, series);
    let caption = format!("The {} in each {}.", curve.measure, curve.step);
    Some(render_section(SectionWidth::Column, "Training", &caption, chart))
}

fn render_member_distances(model: &Model) -> Option<Markup> {
    let mut entries = iter_committees(model.as_blend()?);
    let CommitteeEntry { kind, committee, .. } = entries.next()?;
    let member_count = Some(committee.n_members.min(MAX_MEMBERS)).filter(|&count| count > 1)?;
    let get_distance = |i: usize, j: usize| committee.distances[i * committee.n_members + j] as f64;
    let labels = (1..=member_count).map(|number| number.to_string());
    let mut table = TextTable::new([String::new()].into_iter().chain(labels.clone()));
    for (i, label) in labels.enumerate() {
        let format_value =
            |j| if i == j { "".into() } else { format!("{:.2}", get_distance(i, j)) };
        table.add_row([label].into_iter().chain((0..member_count).map(format_value)));
    }
    let max_distance = committee.distances.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    let heatmap = render_heatmap(&table, |i, j| (get_distance(i, j) / max_distance as f64).powi(4));
    let name = if entries.next().is_some() { "first " } else { "" }.to_owned() + kind.name();
    let caption = format!(
        "From 0 (identical) to 2 (opposite). The members of the {name} were selected with min_distance={:.3}.",
        committee.min_distance
    );
    let width = if member_count > 10 { SectionWidth::Full } else { SectionWidth::Column };
    Some(render_section(width, "Distances between members", &caption, heatmap))
}
