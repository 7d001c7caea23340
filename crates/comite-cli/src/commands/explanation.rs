//! The columns that `predict --explain` adds.

use comite::estimator::FeatureEffect;
use comite::{Control, Model};
use comite_io::Batch;

use crate::csv::CsvFormatter;
use crate::error::{CliError, Result};

pub struct ExplanationFormatter<'a> {
    model: &'a Model,
    top_k: usize,
    csv: &'a CsvFormatter,
    /// Empty if the features are only numbered; there may then be a hundred million.
    names: Vec<&'a str>,
    first_number: usize,
}

impl<'a> ExplanationFormatter<'a> {
    pub fn new(model: &'a Model, top_k: Option<usize>, csv: &'a CsvFormatter) -> Self {
        let layout = model.schema.as_ref().and_then(|schema| schema.sparse);
        let fields = model.schema.iter().flat_map(|schema| schema.features());
        Self {
            model,
            top_k: top_k.unwrap_or(0).min(model.column_count()),
            csv,
            names: fields.map(|field| &*field.name).collect(),
            first_number: layout.map_or(1, |layout| layout.base as usize),
        }
    }

    pub fn iter_column_names(&self) -> impl Iterator<Item = String> {
        (1..=self.top_k).flat_map(|rank| [format!("reason_{rank}"), format!("effect_{rank}")])
    }

    /// Returns each row's fields, each preceded by a comma; no rows without `--explain`.
    pub fn format_batch(&self, batch: &Batch, context: &Control) -> Result<Vec<String>> {
        if self.top_k == 0 {
            return Ok(Vec::new());
        }
        let format_pair = |attribution: Option<&FeatureEffect>| match attribution {
            Some(FeatureEffect { column, effect, .. }) => {
                let mut text = String::from(",");
                match self.names.get(*column) {
                    Some(name) => self.csv.push_field(&mut text, name),
                    None => text += &(self.first_number + column).to_string(),
                }
                text + "," + zmij::Buffer::new().format(*effect as f32)
            }
            None => ",,".into(),
        };
        let format_row = |row: Vec<_>| (0..self.top_k).map(|i| format_pair(row.get(i))).collect();
        let rows = self.model.explain(batch.features.view(), self.top_k, context);
        let rows = rows.map_err(|error| CliError::from_core("--explain", error))?;
        Ok(rows.into_iter().map(format_row).collect())
    }
}
