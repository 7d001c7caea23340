//! Applying a schema to new data.

use comite_runtime::{Error, Result, Warning};

use crate::categories::match_training_levels;
use crate::date::DateOrder;
use crate::drift::DriftDetector;
use crate::message::{RowFormatter, format_row_number};
use crate::numeric_converter::NumericConverter;
use crate::raw_column::RawColumn;
use crate::schema::{Field, Kind, Schema};
use crate::table::{Column, Table, Values};

/// Applies a [`Schema`] to successive batches of rows.
#[derive(Debug)]
pub struct Converter {
    features: Vec<FeatureState>,
    codes: Vec<(String, f64)>,
}

#[derive(Debug)]
struct FeatureState {
    field: Field,
    converter: NumericConverter,
    drift: DriftDetector,
}

impl Converter {
    /// If `date_order` is `None`, dates have the order of training unless they contradict it.
    pub fn new(schema: &Schema, date_order: Option<DateOrder>) -> Self {
        let create_state = |field: &Field| FeatureState {
            field: field.clone(),
            converter: NumericConverter::new(date_order),
            drift: DriftDetector::default(),
        };
        Self {
            features: schema.features().map(create_state).collect(),
            codes: schema.codes.clone(),
        }
    }

    /// Converts one column for each of the schema's features, in their order.
    pub fn convert(&mut self, columns: Vec<RawColumn>, format_row: RowFormatter) -> Result<Table> {
        let (actual, expected) = (columns.len(), self.features.len());
        if actual != expected {
            return Err(Error::data(format!("the model needs {expected} columns; got {actual}")));
        }
        let row_count = columns.first().map_or(0, RawColumn::row_count);
        let mut converted = Vec::with_capacity(expected);
        for (FeatureState { field, converter, drift }, raw) in self.features.iter_mut().zip(columns)
        {
            let values = match field.kind {
                Kind::Category | Kind::Text => {
                    let categories = match_training_levels(raw, field);
                    drift.observe_categories(&categories, field);
                    Values::Categories(categories)
                }
                _ => {
                    let symbols = raw.symbols.clone();
                    let numbers = converter.convert_column(raw, field, &self.codes, format_row)?;
                    drift.observe_symbols(&symbols, &numbers);
                    drift.observe_numbers(numbers.len(), |row| numbers[row], field);
                    Values::Numbers(numbers)
                }
            };
            converted.push(Column { name: field.name.clone(), values });
        }
        Table::new(row_count, converted)
    }

    /// Warnings about invalid values and drift in all batches so far.
    pub fn warnings(&self) -> Vec<Warning> {
        let warnings = self.features.iter().flat_map(|FeatureState { field, converter, drift }| {
            [converter.create_warning(field), drift.create_warning(field)]
        });
        warnings.flatten().collect()
    }
}

impl Schema {
    /// Matches `columns` to the features by name, and converts them. For columns that are already
    /// in the order of [`features`](Self::features), use a [`Converter`].
    pub fn apply(&self, mut columns: Vec<RawColumn>) -> Result<(Table, Vec<Warning>)> {
        let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
        let indices = self.find_features(&names)?;
        let features = indices.into_iter().map(|index| std::mem::take(&mut columns[index]));
        let mut converter = Converter::new(self, None);
        Ok((converter.convert(features.collect(), &format_row_number)?, converter.warnings()))
    }
}
