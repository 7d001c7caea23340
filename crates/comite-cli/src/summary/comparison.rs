//! The summary of a comparison of learners.

use comite::evaluation::{
    CrossValidation, MeanAndDeviation, PairwiseComparison, RankSummary, SIGNIFICANCE_LEVEL,
};
use comite::metrics::Metric;
use comite_io::TrainingSet;

use super::layout::{KeyValueList, TextTable};
use crate::format::{format_count, format_duration, format_metric, format_unlabeled_note};

pub struct Comparison {
    pub learner_specs: Vec<String>,
    pub metric: Metric,
    pub datasets: Vec<DatasetResult>,
    pub rank_summary: Option<RankSummary>,
}

/// The results of all learners on one dataset.
pub struct DatasetResult {
    pub name: String,
    pub target: String,
    pub row_count: usize,
    unlabeled_count: usize,
    pub cross_validation: CrossValidation,
    best_learner_index: Option<usize>,
    pub pairwise_tests: Vec<PairwiseComparison>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// The result of one learner on one dataset.
pub struct LearnerResult<'a> {
    pub spec: &'a str,
    pub score: Option<MeanAndDeviation>,
    pub error: Option<MeanAndDeviation>,
    pub fit_seconds: f64,
    pub is_best: bool,
    pub test_against_best: Option<&'a PairwiseComparison>,
}

impl DatasetResult {
    pub fn new(name: String, data: &TrainingSet, results: CrossValidation, metric: Metric) -> Self {
        Self {
            name,
            target: data.target.clone(),
            row_count: data.labels.codes.len(),
            unlabeled_count: data.unlabeled_count,
            best_learner_index: results.find_best_learner(metric),
            pairwise_tests: results.compare_pairs(metric),
            cross_validation: results,
            notes: data.notes.clone(),
            warnings: Vec::new(),
        }
    }

    /// Counts the folds of all repeats.
    pub fn count_splits(&self) -> usize {
        self.cross_validation.fold_results.first().map_or(0, Vec::len)
    }

    pub fn summarize_dataset(&self) -> KeyValueList {
        let mut list = KeyValueList::default();
        list.add_entry("Target", format!("{} in {}", self.target, self.name));
        let rows = format_count(self.row_count, "row");
        let splits = format_count(self.count_splits(), "split");
        let threads = format_count(self.cross_validation.threads_per_fit, "thread");
        list.add_entry("Tested on", format!("{splits} of {rows}; each fit is timed on {threads}"));
        list.add_entries("Note", format_unlabeled_note(self.unlabeled_count));
        list.add_entries("Note", &self.notes);
        list
    }
}

impl LearnerResult<'_> {
    pub fn is_significantly_worse(&self) -> bool {
        self.test_against_best.is_some_and(PairwiseComparison::is_significant)
    }

    pub fn format_mean_and_sd(&self, metric: Metric) -> [String; 2] {
        let values = [
            self.score.map(|score| score.mean),
            self.score.and_then(|score| score.standard_deviation),
        ];
        values.map(|value| format_metric(metric, value))
    }
}

impl Comparison {
    pub fn new(learner_specs: Vec<String>, metric: Metric, datasets: Vec<DatasetResult>) -> Self {
        let results = datasets.iter().map(|dataset| &dataset.cross_validation);
        Self {
            rank_summary: RankSummary::from_results(results, metric),
            learner_specs,
            metric,
            datasets,
        }
    }

    pub fn format_metric_name(&self) -> String {
        self.metric.name().replace('_', " ")
    }

    pub fn get_results<'a>(&'a self, dataset: &'a DatasetResult) -> Vec<LearnerResult<'a>> {
        let DatasetResult { cross_validation, best_learner_index, pairwise_tests, .. } = dataset;
        let results = self.learner_specs.iter().enumerate().map(|(index, spec)| LearnerResult {
            spec,
            score: cross_validation.summarize_metric(index, self.metric),
            error: cross_validation.summarize_metric(index, Metric::Error),
            fit_seconds: cross_validation.mean_fit_seconds(index),
            is_best: *best_learner_index == Some(index),
            test_against_best: best_learner_index
                .and_then(|best| PairwiseComparison::find_pair(pairwise_tests, best, index)),
        });
        results.collect()
    }

    pub fn build_result_table(&self, dataset: &DatasetResult) -> TextTable {
        let metric_name = self.format_metric_name();
        let mut table = TextTable::new(["learner", &metric_name, "sd", "fit time", "versus best"]);
        table.numeric_columns = 1..4;
        for result in self.get_results(dataset) {
            let [mean, sd] = result.format_mean_and_sd(self.metric);
            let fit_time = format_duration(result.fit_seconds);
            let significance = format_significance(result.is_best, result.test_against_best);
            table.add_row([result.spec.into(), mean, sd, fit_time, significance]);
        }
        table
    }

    /// Returns the footnote on the significance test, if any pair was tested.
    pub fn format_footnote(&self) -> Option<String> {
        let test = "the corrected resampled t-test, after Holm's adjustment";
        let has_tests = self.datasets.iter().any(|dataset| !dataset.pairwise_tests.is_empty());
        has_tests.then(|| format!("* Significant difference: p < {SIGNIFICANCE_LEVEL} in {test}."))
    }

    pub fn summarize_ranks(&self, ranks: &RankSummary) -> (KeyValueList, TextTable) {
        let mut list = KeyValueList::default();
        let datasets = format_count(ranks.dataset_count, "data set");
        let method = "pairs by Wilcoxon's test, after Holm's adjustment";
        list.add_entry("Ranks", format!("over {datasets}; {method}"));
        if let Some(test) = ranks.friedman {
            let prefix = if test.p_value < SIGNIFICANCE_LEVEL { "" } else { "no " };
            let details = format!("χ² = {:.2}, {}", test.statistic, format_p_value(test.p_value));
            list.add_entry("Friedman", format!("{prefix}significant difference ({details})"));
        }
        let min_count = ranks.count_required_datasets();
        if ranks.dataset_count < min_count {
            let note = format!("no pair can be significant with fewer than {min_count} data sets");
            list.add_entry("Note", note);
        }
        let mut table = TextTable::new(["learner", "mean rank", "versus best"]);
        table.numeric_columns = 1..2;
        let order = ranks.sort_by_rank();
        for &index in &order {
            let test = PairwiseComparison::find_pair(&ranks.comparisons, order[0], index);
            let rank = format!("{:.2}", ranks.mean_ranks[index]);
            let significance = format_significance(index == order[0], test);
            table.add_row([self.learner_specs[index].clone(), rank, significance]);
        }
        (list, table)
    }

    pub fn to_text(&self) -> String {
        let mut blocks = Vec::new();
        for dataset in &self.datasets {
            blocks.push(dataset.summarize_dataset().to_string());
            blocks.push(self.build_result_table(dataset).to_string());
        }
        blocks.extend(self.format_footnote());
        let ranks = self.rank_summary.as_ref().map(|ranks| self.summarize_ranks(ranks));
        blocks.extend(ranks.map(|(list, table)| format!("{list}\n\n{table}")));
        blocks.join("\n\n")
    }
}

fn format_significance(is_best: bool, test_against_best: Option<&PairwiseComparison>) -> String {
    match test_against_best {
        _ if is_best => "best".into(),
        Some(test) if test.is_significant() => {
            format!("* worse ({})", format_p_value(test.adjusted_p))
        }
        Some(test) => format!("not significant ({})", format_p_value(test.adjusted_p)),
        None => "not tested".into(),
    }
}

fn format_p_value(p_value: f64) -> String {
    if p_value < 0.001 { "p < 0.001".into() } else { format!("p = {p_value:.3}") }
}
