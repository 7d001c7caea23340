//! Assembles sections into the report of a model or of a comparison.

use comite::evaluation::OwnedTraining;
use comite::metrics::LabeledPredictions;
use comite::{Control, Model, Result, Training};
use maud::{Markup, html};

use super::html::{SectionWidth, render_list, render_page, render_section, render_table};
use super::importance::ImportanceAccumulator;
use super::{critical_difference, cross_validation, decision_boundary, diagnostics, metrics};
use crate::summary::comparison::{Comparison, DatasetResult};
use crate::summary::evaluation::EvaluationSummary;
use crate::summary::layout::KeyValueList;

pub struct ModelReport<'a> {
    pub title: String,
    pub summary: KeyValueList,
    pub model: &'a Model,
}

impl ModelReport<'_> {
    /// Computes the metrics by cross-validation on `data`, the model's training set.
    pub fn render_with_cross_validation(
        &self,
        data: &Training,
        context: &Control,
    ) -> Result<String> {
        let sections =
            cross_validation::render_sections(self.model, data, &context.create_subtask(0.95))?;
        let (labels, context) = (&data.labels.codes, context.create_subtask(0.05));
        let boundary = decision_boundary::render_plot(self.model, data.features, labels, &context)?;
        Ok(self.assemble_page(boundary.into_iter().chain(sections)))
    }

    /// `sample` has some or all of the rows of `predictions`.
    pub fn render_with_test_set(
        &self,
        predictions: &LabeledPredictions<'_>,
        evaluation: &EvaluationSummary,
        sample: &OwnedTraining,
        context: &Control,
    ) -> Result<String> {
        let mut sections = metrics::render_sections(predictions, evaluation, "On the test set.");
        let mut importance = ImportanceAccumulator::new(self.model.column_count());
        importance.add_fold(self.model, sample, 1, &context.create_subtask(0.8))?;
        sections.push(importance.render_ranking(self.model));
        let (features, labels) = (sample.features.view(), &sample.labels.codes);
        let boundary = decision_boundary::render_plot(
            self.model,
            features,
            labels,
            &context.create_subtask(0.2),
        )?;
        Ok(self.assemble_page(boundary.into_iter().chain(sections)))
    }

    fn assemble_page(&self, sections: impl Iterator<Item = Markup>) -> String {
        let summary = render_section(SectionWidth::Full, "Model", "", render_list(&self.summary));
        let diagnostics = diagnostics::render_sections(self.model);
        render_page(&self.title, [summary].into_iter().chain(sections).chain(diagnostics))
    }
}

pub fn render_comparison(comparison: &Comparison) -> String {
    let rank_section = comparison.rank_summary.as_ref().map(|ranks| {
        let (list, table) = comparison.summarize_ranks(ranks);
        let diagram = critical_difference::render_diagram(ranks, &comparison.learner_specs);
        let caption = "Mean ranks; 1 is best. A bar joins learners with no significant difference.";
        let body = html! { (diagram) (render_list(&list)) (render_table(&table, &[])) };
        render_section(SectionWidth::Full, "Critical-difference diagram", caption, body)
    });
    let sections = comparison.datasets.iter().map(|dataset| render_dataset(comparison, dataset));
    let title = format!("Learners compared by {}", comparison.format_metric_name());
    render_page(&title, rank_section.into_iter().chain(sections))
}

fn render_dataset(comparison: &Comparison, dataset: &DatasetResult) -> Markup {
    let results = comparison.get_results(dataset);
    let means = results.iter().map(|result| result.score.map_or(0.0, |score| score.mean));
    let max_mean = means.clone().fold(f64::MIN_POSITIVE, f64::max);
    let bar_lengths: Vec<f64> = means.map(|mean| mean / max_mean).collect();
    let mut list = dataset.summarize_dataset();
    list.add_entries("Warning", &dataset.warnings);
    let body = html! {
        (render_list(&list))
        (render_table(&comparison.build_result_table(dataset), &bar_lengths))
        @if let Some(footnote) = comparison.format_footnote() { p { (footnote) } }
    };
    render_section(SectionWidth::Full, &dataset.name, "", body)
}
