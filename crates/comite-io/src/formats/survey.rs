//! The multi-row headers of survey exports.

use std::borrow::Cow;

use comite::typing::{Schema, normalize_name};

use super::header_evidence::is_known_category;
use super::sample::{SampleRow, parse_numeric};

/// SurveyMonkey writes one of these below a question that has a single column.
const RESPONSE_LABELS: [&str; 2] = ["Response", "Open-Ended Response"];
const MAX_SEARCHED_ROWS: usize = 8;

pub struct SurveyHeader<'a> {
    /// The index in the sample of the first header row.
    pub index: usize,
    pub data_start: usize,
    /// The column names, as one row.
    pub names: SampleRow<'a>,
}

pub fn find_survey_header<'a>(
    rows: &[SampleRow<'a>],
    model_schema: Option<&Schema>,
) -> Option<SurveyHeader<'a>> {
    let mut indices = 1..rows.len().min(MAX_SEARCHED_ROWS);
    // Qualtrics writes the names, the questions, and then a JSON object for each column.
    let is_import_id = |field: &str| field.starts_with('{') && field.contains("ImportId");
    if let Some(last) =
        indices.clone().find(|&index| rows[index].iter_non_empty().any(is_import_id))
    {
        let index = last.saturating_sub(2);
        return Some(SurveyHeader { index, data_start: last + 1, names: rows[index].clone() });
    }
    let last = indices.find(|&index| has_answer_labels(rows, index, model_schema))?;
    let names = join_names(&rows[last - 1], &rows[last]);
    Some(SurveyHeader { index: last - 1, data_start: last + 1, names })
}

/// Whether the row at `index` labels the answer columns of the questions in the row above it.
fn has_answer_labels(rows: &[SampleRow], index: usize, model_schema: Option<&Schema>) -> bool {
    let (questions, labels, data_rows) = (&rows[index - 1], &rows[index], &rows[index + 1..]);
    if questions.fields.len() != labels.fields.len()
        || questions.iter_non_empty().take(1).any(|field| parse_numeric(field).is_some())
    {
        return false;
    }
    let is_value = |(column, field): (usize, &Cow<str>)| {
        !field.is_empty()
            && (parse_numeric(field).is_some()
                || is_known_category(model_schema, field)
                || data_rows.iter().any(|row| row.fields.get(column) == Some(field)))
    };
    let mut fields = labels.fields.iter().enumerate();
    let has_response_label =
        fields.clone().any(|entry| RESPONSE_LABELS.contains(&&**entry.1) && !is_value(entry));
    let is_below_id = index == 1
        && labels.fields[0].is_empty()
        && normalize_name(&questions.fields[0]).ends_with("id");
    // A question that spans several columns is written only above the first.
    let mut spanned = questions.fields.iter().zip(&labels.fields).filter(|(q, _)| q.is_empty());
    let has_spanning_question =
        spanned.clone().count() > 0 && spanned.all(|(_, label)| !label.is_empty());
    match has_response_label {
        true => is_below_id || (index == 1 || labels.fields[0].is_empty()) && !fields.any(is_value),
        false => is_below_id && has_spanning_question,
    }
}

/// Names each column of a question that spans several as `question: label`.
fn join_names<'a>(questions: &SampleRow<'a>, labels: &SampleRow<'a>) -> SampleRow<'a> {
    let mut question = "";
    let join_name = |(column, field): (usize, &Cow<'a, str>)| {
        let label = &labels.fields[column];
        let continues = |column: usize| {
            questions.fields.get(column).is_some_and(|field| field.is_empty())
                && !labels.fields[column].is_empty()
        };
        if !field.is_empty() {
            question = &questions.fields[column];
        }
        let is_spanning = !label.is_empty() && (continues(column) || continues(column + 1));
        if is_spanning && !RESPONSE_LABELS.contains(&&**label) {
            format!("{question}: {label}").into()
        } else {
            field.clone()
        }
    };
    let fields = questions.fields.iter().enumerate().map(join_name).collect();
    SampleRow { line: questions.line, fields }
}
