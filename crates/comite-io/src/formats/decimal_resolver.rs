//! Detection of each column's decimal separator from the first rows that contain one.

use comite::typing::{
    DecimalDetector, DecimalSeparator, DeclaredType, RawColumn, format_column_name, quote_value,
};

use super::reader::ColumnRequest;
use super::sample::SampleRow;
use crate::{Error, Result};

#[derive(Clone, Default)]
struct ColumnState {
    evidence: DecimalDetector,
    first_ambiguous_line: u64,
    /// The separator with which an ambiguous value was parsed; it must not change afterwards.
    committed: Option<DecimalSeparator>,
}

pub struct DecimalResolver {
    specified: Option<DecimalSeparator>,
    columns: Vec<ColumnState>,
    names: Vec<String>,
    /// The separator of the majority of the columns that have one.
    majority: Option<DecimalSeparator>,
    delimiter: Option<u8>,
}

impl DecimalResolver {
    /// `delimiter` is `None` for a sheet.
    pub fn new(
        data_rows: &[SampleRow],
        names: &[String],
        specified: Option<DecimalSeparator>,
        delimiter: Option<u8>,
    ) -> Self {
        let mut decimal_resolver = Self {
            specified,
            columns: vec![Default::default(); names.len()],

            names: names.to_vec(),
            majority: None,
            delimiter,
        };
        if decimal_resolver.is_undetermined() {
            data_rows.iter().for_each(|row| {
                decimal_resolver.add_row(row.line, row.fields.iter().map(|field| &**field))
            });
            decimal_resolver.update_majority();
        }
        decimal_resolver
    }

    /// Whether the separator depends on rows not yet seen.
    pub fn is_undetermined(&self) -> bool {
        self.specified.or(self.majority).is_none()
    }

    /// Collects evidence from a row, before the row is parsed.
    pub fn add_row<'a>(&mut self, line: u64, fields: impl Iterator<Item = &'a str>) {
        for (field, ColumnState { evidence, first_ambiguous_line, .. }) in
            fields.zip(&mut self.columns)
        {
            if evidence.ambiguous_value.is_none() {
                *first_ambiguous_line = line;
            }
            evidence.observe(field);
        }
    }

    fn update_majority(&mut self) {
        let count = |separator| {
            self.columns
                .iter()
                .filter(|column| column.evidence.detect_separator() == Some(separator))
                .count()
        };
        self.majority = match (count(DecimalSeparator::Point), count(DecimalSeparator::Comma)) {
            (0, 0) => None,
            (points, commas) => Some(if commas > points {
                DecimalSeparator::Comma
            } else {
                DecimalSeparator::Point
            }),
        };
    }

    pub fn get_default_separator(&self) -> DecimalSeparator {
        self.specified.or(self.majority).unwrap_or_default()
    }

    /// Sets the decimal separator of each requested column.
    pub fn assign_separators(
        &mut self,
        requests: &[ColumnRequest],
        columns: &mut [RawColumn],
    ) -> Result<()> {
        if let Some(specified) = self.specified {
            columns.iter_mut().for_each(|column| column.decimal = specified);
            return Ok(());
        }
        self.update_majority();
        let is_training_dialect = self.is_training_dialect(requests);
        for (column, request) in columns.iter_mut().zip(requests) {
            let committed = self.columns[request.column].committed;
            let known = committed.or(request.training_decimal.filter(|_| is_training_dialect));
            column.decimal = known.map_or_else(|| self.detect_separator(request), Ok)?;
            let is_text = request.declared == DeclaredType::Categories;
            if !is_text && self.columns[request.column].evidence.ambiguous_value.is_some() {
                self.columns[request.column].committed = Some(column.decimal);
            }
        }
        Ok(())
    }

    /// Whether some columns have their separator of training, and none has the other one.
    fn is_training_dialect(&self, requests: &[ColumnRequest]) -> bool {
        let agreements = requests.iter().filter_map(|request| {
            let detected = self.columns[request.column].evidence.detect_separator()?;
            Some(detected == request.training_decimal?)
        });
        agreements.reduce(|a, b| a && b).unwrap_or(false)
    }

    fn detect_separator(&self, request: &ColumnRequest) -> Result<DecimalSeparator> {
        let ColumnState { evidence, first_ambiguous_line: line, .. } =
            &self.columns[request.column];
        if let Some(separator) = evidence.detect_separator().or(self.majority) {
            return Ok(separator);
        }
        let is_text = request.declared == DeclaredType::Categories;
        let Some(field) = evidence.ambiguous_value.as_ref().filter(|_| !is_text) else {
            return Ok(DecimalSeparator::Point);
        };
        let observed =
            if field.contains(',') { DecimalSeparator::Comma } else { DecimalSeparator::Point };
        // A comma delimiter implies decimal points, and a semicolon usually implies decimal commas.
        // The training separator may come from another dialect, so it does not override them.
        let (is_comma_delimited, is_semicolon_delimited) =
            (self.delimiter == Some(b','), self.delimiter == Some(b';'));
        let is_trained_with_comma = request.training_decimal == Some(DecimalSeparator::Comma);
        let may_be_thousands = is_trained_with_comma
            || (request.training_decimal.is_none() && evidence.has_short_integer);
        match observed {
            DecimalSeparator::Point
                if is_comma_delimited || !(is_semicolon_delimited || may_be_thousands) =>
            {
                Ok(DecimalSeparator::Point)
            }
            DecimalSeparator::Comma if is_comma_delimited && !is_trained_with_comma => {
                Ok(DecimalSeparator::Point)
            }
            DecimalSeparator::Comma if !is_comma_delimited && is_trained_with_comma => {
                Ok(DecimalSeparator::Comma)
            }
            _ => Err(Error::at_location(
                format!("line {line}, {}", format_column_name(&self.names[request.column])),
                format!(
                    "{} has an ambiguous decimal or thousands separator; specify the decimal \
                     separator with --decimal . or --decimal ,",
                    quote_value(field)
                ),
            )),
        }
    }
}
