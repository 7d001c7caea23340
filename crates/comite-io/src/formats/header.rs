//! Header detection: title rows, column names, and the first data row.

use comite::typing::{Schema, find_names, is_missing_number};
use foldhash::{HashMap, HashSet};

use super::header_evidence::HeaderEvidence;
use super::reader::{ReadPurpose, RowReader, TableFile};
use super::sample::{SampleRow, find_modal_field_count};
use super::survey::find_survey_header;
use crate::{Error, Result, limits};

/// The header must be within this many rows of the start.
const MAX_HEADER_ROWS: usize = 40;
/// The maximum number of rows of units or questions below the header.
const MAX_ANNOTATION_ROWS: usize = 3;
#[rustfmt::skip]
const UNITS: [&str; 32] = [
    "mm", "cm", "m", "km", "in", "ft", "mg", "g", "kg", "lb", "ml", "l", "ms", "s", "sec", "min",
    "h", "days", "years", "yr", "hz", "v", "w", "kw", "kwh", "pa", "bar", "mmhg", "bpm", "ppm",
    "usd", "eur",
];

#[derive(Default)]
pub struct TableHeader {
    pub names: Vec<String>,
    pub duplicate_names: Vec<String>,
    pub has_header: bool,
    /// The raw header fields, if an equal row can only be a repeated header.
    pub header_fields: Option<Vec<String>>,
    /// The index of the first data row in the sample.
    pub data_start: usize,
    /// The first line of the last title or header row; 0 if there is none.
    pub last_skipped_line: u64,
    pub notes: Vec<String>,
    ambiguous_lines: Vec<u64>,
    warnings: Vec<String>,
}

impl TableHeader {
    /// `specified` is the user's `header` option; `location_unit` is `line` or `row`.
    pub fn detect(
        rows: &[SampleRow],
        specified: Option<bool>,
        purpose: ReadPurpose,
        location_unit: &str,
    ) -> Result<Self> {
        if rows.is_empty() {
            return Err(Error::data("the file is empty"));
        }
        let search = HeaderSearch::new(rows, purpose.model_schema);
        limits::check_column_count(rows.iter().map(|row| row.fields.len()).max().unwrap_or(0))?;
        let survey =
            find_survey_header(rows, purpose.model_schema).filter(|_| specified != Some(false));
        let header = match (&survey, specified) {
            (Some(survey), _) => Some(survey.index),
            (_, Some(false)) => None,
            (_, Some(true)) => search.find_header().or(Some(search.find_table_start())),
            (_, None) => search.find_header(),
        };
        let table_start = header.unwrap_or_else(|| search.find_first_row(purpose.is_prediction));
        let describe_row = |row: &SampleRow| format!("{location_unit} {}", row.line);
        let mut result =
            Self { has_header: header.is_some(), data_start: table_start, ..Self::default() };
        if !rows[..table_start].iter().all(SampleRow::is_comment) {
            result
                .notes
                .push(format!("skipped the text above {}", describe_row(&rows[table_start])));
        }
        if let Some(index) = header {
            let (certain_end, possible_end) = match &survey {
                Some(survey) => (survey.data_start, survey.data_start),
                None => search.find_annotation_end(index),
            };
            result.data_start = if purpose.is_prediction { certain_end } else { possible_end };
            let format_note = |row| format!("skipped {}, a further header row", describe_row(row));
            result.notes.extend(rows[index + 1..result.data_start].iter().map(format_note));
            for row in rows[result.data_start..possible_end].iter().filter(|_| specified.is_none())
            {
                result.ambiguous_lines.push(row.line);
                result.warnings.push(format!(
                    "{} has text in place of every number, so it may be a further header row and \
                     gets no prediction; --header reads it as data",
                    describe_row(row)
                ));
            }
            if purpose.is_prediction && specified.is_none() && search.may_be_data(index) {
                result.warnings.push(format!(
                    "{} is read as the header, but may be data; specify --header or --no-header",
                    describe_row(&rows[index])
                ));
            }
        }
        let (skipped_rows, data_rows) = rows.split_at(result.data_start);
        result.last_skipped_line = skipped_rows.last().map_or(0, |row| row.line);
        let header = header.map(|index| &rows[index]);
        let name_row = survey.as_ref().map(|survey| &survey.names).or(header);
        (result.names, result.duplicate_names) =
            deduplicate_names(search.extract_names(name_row, data_rows));
        result.header_fields = header
            .filter(|row| row.cannot_be_data(&data_rows.iter().collect::<Vec<_>>()))
            .map(|row| row.fields.iter().map(|field| field.to_string()).collect());
        Ok(result)
    }

    pub fn into_file(
        self,
        format: String,
        location_unit: &'static str,
        reader: impl RowReader + 'static,
    ) -> TableFile {
        let Self { names, duplicate_names, has_header, notes, ambiguous_lines, warnings, .. } =
            self;
        let file = TableFile::new(format, names, duplicate_names, location_unit, reader);
        TableFile { has_header, notes, ambiguous_lines, warnings, ..file }
    }
}

fn is_unit(field: &str) -> bool {
    let is_known = |part: &str| UNITS.contains(&&*part.to_lowercase());
    field.contains("---")
        || field.starts_with(['(', '[', '%', '°', 'µ', '$', '€', '£'])
        || field.split('/').any(is_known)
}

fn is_question(field: &str) -> bool {
    field.ends_with('?') && field.split_whitespace().count() > 2
}

struct HeaderSearch<'a> {
    rows: &'a [SampleRow<'a>],
    model_schema: Option<&'a Schema>,
    modal_field_count: usize,
    /// The median number of non-empty fields in a row.
    median_non_empty: usize,
}

impl<'a> HeaderSearch<'a> {
    fn new(rows: &'a [SampleRow<'a>], model_schema: Option<&'a Schema>) -> Self {
        let mut non_empty_counts: Vec<usize> =
            rows.iter().map(|row| row.iter_non_empty().count()).collect();
        non_empty_counts.sort_unstable();
        Self {
            rows,
            model_schema,
            modal_field_count: find_modal_field_count(rows),
            median_non_empty: non_empty_counts[non_empty_counts.len() / 2],
        }
    }

    fn collect_evidence(&self, index: usize) -> HeaderEvidence {
        HeaderEvidence::collect(&self.rows[index], &self.rows[index + 1..], self.model_schema)
    }

    fn is_mostly_empty(&self, row: &SampleRow) -> bool {
        row.iter_non_empty().count() * 2 <= self.median_non_empty
    }

    /// The first row that is not a title or a comment.
    fn find_table_start(&self) -> usize {
        let is_title = |row: &SampleRow| {
            let is_ragged = row.fields.len() != self.modal_field_count;
            let is_single_string =
                row.count_used_fields() == 1 && row.fields[0].contains(char::is_alphabetic);
            let is_data =
                row.iter_non_empty().next().is_some_and(|field| field.parse::<f64>().is_ok());
            (is_ragged && row.is_comment())
                || (self.is_mostly_empty(row)
                    && !is_data
                    && (is_ragged || is_single_string && self.modal_field_count > 2))
        };
        self.rows.iter().position(|row| !is_title(row)).unwrap_or(0)
    }

    /// The first data row of a table without a header. In prediction, a title is skipped only if a
    /// blank line follows it.
    fn find_first_row(&self, is_prediction: bool) -> usize {
        let start = self.find_table_start();
        if !is_prediction || start == 0 || self.rows[start].line > self.rows[start - 1].line + 1 {
            return start;
        }
        let is_comment =
            |row: &&SampleRow| row.is_comment() && row.fields.len() != self.modal_field_count;
        self.rows[..start].iter().take_while(is_comment).count()
    }

    /// Returns the end of the rows below the header at `index` that are certainly units or
    /// questions, and the end of those that may be.
    fn find_annotation_end(&self, index: usize) -> (usize, usize) {
        let (mut certain_end, mut end) = (index + 1, index + 1);
        while let Some(row) = self.rows.get(end).filter(|_| end <= index + MAX_ANNOTATION_ROWS) {
            let evidence = self.collect_evidence(end);
            let has_questions = evidence.has_no_data_values()
                && evidence.has_positive_evidence()
                && row.iter_non_empty().any(is_question);
            // A dash stands for no unit, and a longer rule underlines a header.
            let has_dashes = evidence.has_no_data_values()
                && row.iter_non_empty().all(|field| field.bytes().all(|byte| byte == b'-'));
            if !has_questions && !has_dashes && !evidence.is_annotation_row() {
                break;
            }
            let has_units = evidence.is_annotation_row()
                && row.iter_non_empty().all(|field| is_unit(field) || is_missing_number(field));
            let is_repeated_header = row.fields == self.rows[index].fields;
            if certain_end == end && (has_questions || has_units || is_repeated_header) {
                certain_end += 1;
            }
            end += 1;
        }
        (certain_end, end)
    }

    /// Whether the header at `index` is only a guess, for a model without column names.
    fn may_be_data(&self, index: usize) -> bool {
        let has_number =
            |row: &SampleRow| row.iter_non_empty().any(|field| field.parse::<f64>().is_ok());
        let has_fraction = |row: &SampleRow| row.iter_non_empty().any(|field| field.contains('.'));
        let (header, data_rows) = (&self.rows[index], &self.rows[index + 1..]);
        !self.model_schema.is_some_and(|schema| schema.named)
            && !self.collect_evidence(index).is_conclusive()
            && !(has_number(header) && data_rows.iter().any(has_fraction))
    }

    /// Returns the index of the row that has the model's feature names; otherwise of the last row
    /// that is classified as a header and has more distinct fields than any row above it.
    fn find_header(&self) -> Option<usize> {
        let iter_candidates = || self.rows.iter().enumerate().take(MAX_HEADER_ROWS);
        if let Some((index, _)) = iter_candidates()
            .take(self.find_table_start() + 8)
            .find(|(_, row)| self.has_feature_names(row))
        {
            return Some(index);
        }
        let (mut header, mut best_rank) = (None, 0);
        for (index, row) in iter_candidates().filter(|(_, row)| !self.is_mostly_empty(row)) {
            let distinct_count = row.iter_non_empty().collect::<HashSet<_>>().len();
            // A title with too many fields has the lowest rank.
            let comment_field_count = usize::from(row.fields[0] == "#");
            let is_within_table =
                row.count_used_fields() <= self.modal_field_count + comment_field_count;
            let rank = if is_within_table {
                2 * (distinct_count - comment_field_count) + usize::from(!row.is_comment())
            } else {
                1
            };
            if rank > best_rank && (is_within_table || !row.is_comment()) {
                let evidence = self.collect_evidence(index);
                if evidence.is_header() && (best_rank <= 1 || evidence.has_positive_evidence()) {
                    header = Some(index);
                }
                best_rank = rank;
            }
        }
        header
    }

    fn has_feature_names(&self, row: &SampleRow) -> bool {
        let Some(schema) = self.model_schema.filter(|schema| schema.named) else { return false };
        let feature_names: Vec<&str> = schema.features().map(|field| field.name.as_str()).collect();
        !feature_names.is_empty()
            && row.fields.len() >= feature_names.len()
            && !find_names(&row.fields, &feature_names).contains(&None)
    }

    /// Returns a name, possibly empty, for each column that has a name or a value.
    fn extract_names(&self, header: Option<&SampleRow>, data_rows: &[SampleRow]) -> Vec<String> {
        let modal_field_count =
            if data_rows.is_empty() { 0 } else { find_modal_field_count(data_rows) };
        let mut column_count = data_rows
            .iter()
            .map(SampleRow::count_used_fields)
            .max()
            .unwrap_or(0)
            .min(modal_field_count);
        let Some(header) = header else {
            let column_counts =
                self.model_schema.map(|schema| [schema.columns.len(), schema.feature_count()]);
            if column_counts.is_some_and(|column_counts| {
                column_counts.contains(&modal_field_count) && !column_counts.contains(&column_count)
            }) {
                column_count = modal_field_count;
            }
            return vec![String::new(); column_count];
        };
        let fields = &header.fields[..header.count_used_fields()];
        let mut names: Vec<String> = fields.iter().map(|field| field.trim().into()).collect();
        // NumPy writes its header as a comment.
        if names[0] == "#" && names.len() == column_count + 1 {
            names.remove(0);
        } else if let Some(name) =
            names[0].strip_prefix("# ").filter(|name| !name.starts_with("of "))
        {
            names[0] = name.into();
        }
        // R writes no header field for its row names.
        let first_fields: HashSet<_> = data_rows.iter().map(|row| &row.fields[0]).collect();
        if header.fields.len() + 1 == column_count && first_fields.len() == data_rows.len() {
            names.insert(0, String::new());
        } else if header.fields.len() < column_count {
            column_count = header.fields.len();
        }
        names.resize(column_count.max(names.len()), String::new());
        names
    }
}

/// The name of an unnamed column.
pub fn format_positional_name(index: usize) -> String {
    format!("column {}", index + 1)
}

/// Names an unnamed column by its position, and suffixes duplicates as pandas does: `x`, `x.1`.
/// Returns all names, and those that were duplicated.
pub fn deduplicate_names(mut names: Vec<String>) -> (Vec<String>, Vec<String>) {
    let mut duplicate_counts = HashMap::<String, usize>::default();
    for (index, name) in names.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format_positional_name(index);
        }
        while let Some(count) = duplicate_counts.get_mut(name) {
            *count += 1;
            *name = format!("{name}.{count}");
        }
        duplicate_counts.insert(name.clone(), 0);
    }
    let duplicate_names =
        names.iter().filter(|&name| duplicate_counts[name] > 0).cloned().collect();
    (names, duplicate_names)
}
