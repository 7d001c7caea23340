//! Serializes a comparison as JSON, CSV and LaTeX.

use comite::evaluation::{FoldResult, PairwiseComparison, SIGNIFICANCE_LEVEL};
use comite::metrics::Metric;
use serde_json::{Map, Value, json};

use super::comparison::{Comparison, DatasetResult, LearnerResult};
use crate::csv::CsvFormatter;
use crate::format::{format_duration, sanitize_text};

impl Comparison {
    pub fn to_json(&self) -> Value {
        let [mut results, mut tests, mut ranks, mut notes] = [const { Vec::new() }; 4];
        for dataset in &self.datasets {
            let DatasetResult { name, cross_validation, pairwise_tests, .. } = dataset;
            for (result, fold_results) in
                self.get_results(dataset).iter().zip(&cross_validation.fold_results)
            {
                let mut json = Value::Object(self.build_record(dataset, result));
                json["target"] = json!(dataset.target);
                json["rows"] = json!(dataset.row_count);
                json["threads_per_fit"] = json!(cross_validation.threads_per_fit);
                json["folds"] = fold_results.iter().map(encode_fold).collect();
                results.push(json);
            }
            let encode_test = |pair| self.encode_pairwise_test("corrected_t", Some(name), pair);
            tests.extend(pairwise_tests.iter().map(encode_test));
            notes.extend(dataset.notes.iter().map(|note| json!(format!("{name}: {note}"))));
        }
        if let Some(summary) = &self.rank_summary {
            tests.extend(summary.friedman.map(|test| {
                json!({
                    "test": "friedman",
                    "data": null,
                    "learners": self.learner_specs,
                    "statistic": test.statistic,
                    "p_value": test.p_value,
                    "significant": test.p_value < SIGNIFICANCE_LEVEL,
                })
            }));
            let encode_test = |pair| self.encode_pairwise_test("wilcoxon", None, pair);
            tests.extend(summary.comparisons.iter().map(encode_test));
            for (spec, rank) in self.learner_specs.iter().zip(&summary.mean_ranks) {
                ranks.push(json!({"learner": spec, "mean_rank": rank}));
            }
        }
        json!({
            "metric": self.metric,
            "results": results,
            "tests": tests,
            "ranks": ranks,
            "notes": notes,
            "warnings": Vec::from_iter(self.datasets.iter().flat_map(|dataset| &dataset.warnings)),
        })
    }

    /// Returns the fields of a CSV record, in order. The JSON has them too.
    fn build_record(&self, dataset: &DatasetResult, result: &LearnerResult) -> Map<String, Value> {
        let mut record = Map::new();
        let mut set_field = |name: &str, value| record.insert(name.into(), value);
        set_field("data", json!(dataset.name));
        set_field("learner", json!(result.spec));
        for (metric, score) in [(self.metric, result.score), (Metric::Error, result.error)] {
            set_field(metric.name(), json!(score.map(|score| score.mean)));
            set_field(
                &format!("{}_sd", metric.name()),
                json!(score.and_then(|score| score.standard_deviation)),
            );
        }
        set_field("fit_seconds", json!(result.fit_seconds));
        set_field("best", json!(result.is_best));
        set_field("p_against_best", json!(result.test_against_best.map(|test| test.adjusted_p)));
        set_field("worse_than_best", json!(result.is_significantly_worse()));
        record
    }

    fn encode_pairwise_test(
        &self,
        test_name: &str,
        dataset: Option<&str>,
        pair: &PairwiseComparison,
    ) -> Value {
        json!({
            "test": test_name,
            "data": dataset,
            "learners": [self.learner_specs[pair.first], self.learner_specs[pair.second]],
            "difference": pair.difference,
            "statistic": pair.test.statistic,
            "p_value": pair.test.p_value,
            "p_holm": pair.adjusted_p,
            "significant": pair.is_significant(),
        })
    }

    pub fn to_csv(&self) -> String {
        let mut text = String::new();
        for dataset in &self.datasets {
            for result in self.get_results(dataset) {
                let record = self.build_record(dataset, &result);
                if text.is_empty() {
                    text += &CsvFormatter::new(true).format_record(record.keys());
                }
                text += &CsvFormatter::new(true).format_record(record.into_values().map(|value| {
                    match value {
                        Value::Null => String::new(),
                        Value::String(text) => text,
                        _ => value.to_string(),
                    }
                }));
            }
        }
        text
    }

    /// Returns a `tabular` environment that requires no LaTeX package.
    pub fn to_latex(&self) -> String {
        let mut text = String::from("% Bold: the best mean on a data set.\n");
        text.extend(self.format_footnote().map(|footnote| format!("% {footnote}\n")));
        text += "\\begin{tabular}{llrr}\n\\hline\n";
        let metric_name = self.format_metric_name();
        text += &format!("data & learner & {metric_name} $\\pm$ sd & fit time \\\\\n");
        for dataset in &self.datasets {
            text += "\\hline\n";
            for result in self.get_results(dataset) {
                let [mean, sd] = result.format_mean_and_sd(self.metric).map(|s| escape_latex(&s));
                let mean = if result.is_best { format!("\\textbf{{{mean}}}") } else { mean };
                let marker = if result.is_significantly_worse() { "$^*$" } else { "" };
                let (name, spec) = (escape_latex(&dataset.name), escape_latex(result.spec));
                let time = format_duration(result.fit_seconds);
                text += &format!("{name} & {spec} & {mean} $\\pm$ {sd}{marker} & {time} \\\\\n");
            }
        }
        text + "\\hline\n\\end{tabular}\n"
    }
}

fn encode_fold(fold: &FoldResult) -> Value {
    let mut json = json!({
        "train_rows": fold.train_row_count,
        "test_rows": fold.test_row_count,
        "best_params": fold.best_params,
    });
    Metric::ALL.into_iter().for_each(|metric| json[metric.name()] = json!(fold.get_score(metric)));
    json
}

fn escape_latex(text: &str) -> String {
    let escape_char = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        // At the start of a line, these would be parsed as part of the preceding `\\`.
        '[' | '*' => format!("{{{c}}}"),
        '\\' => "\\textbackslash{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        _ => c.into(),
    };
    sanitize_text(text).chars().map(escape_char).collect()
}
