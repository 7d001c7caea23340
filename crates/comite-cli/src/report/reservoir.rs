//! Seeded reservoir sampling of a stream's rows.

use comite::data::{Column, OwnedFeatures, Table, Values};
use comite::evaluation::OwnedTraining;
use comite::split::Holdout;
use comite::{Labels, Model, Result, random};
use comite_io::Batch;

const CAPACITY: usize = 2000;

/// Retains the rows with the smallest random keys.
#[derive(Default)]
pub struct ReservoirSampler {
    features: Option<OwnedFeatures>,
    rows: Vec<SampledRow>,
    input_row_count: u64,
}

struct SampledRow {
    key: u64,
    /// The row's index in the features that it will be selected from.
    index: usize,
    label: u32,
    weight: f64,
}

impl ReservoirSampler {
    /// `labels` has each row's class index, or `None` for an unlabeled row.
    pub fn add_batch(&mut self, batch: &Batch, labels: &[Option<u32>]) -> Result<()> {
        let rows = labels.iter().enumerate().filter_map(|(index, &label)| {
            let key = random::derive_seed(0, self.input_row_count + index as u64);
            let weight = batch.weights.as_ref().map_or(1.0, |weights| weights[index]);
            Some(SampledRow { key, index, label: label?, weight })
        });
        let mut rows: Vec<_> = rows.collect();
        let mut features = batch.features.view().select_rows(&retain_smallest_keys(&mut rows));
        if let Some(previous) = self.features.take() {
            features = concatenate_features(previous, features)?;
        }
        self.input_row_count += labels.len() as u64;
        self.rows.extend(rows);
        self.rows.iter_mut().enumerate().for_each(|(index, row)| row.index = index);
        self.features = Some(features.view().select_rows(&retain_smallest_keys(&mut self.rows)));
        Ok(())
    }

    pub fn into_sample(self, model: &Model) -> Option<OwnedTraining> {
        let (codes, weights) = self.rows.iter().map(|row| (row.label, row.weight)).unzip();
        Some(OwnedTraining {
            features: self.features?,
            labels: Labels { classes: model.classes.clone(), codes },
            weights: Some(weights),
            holdout: Holdout::Random,
        })
    }
}

/// Truncates `rows` to [`CAPACITY`], and returns the indices of those that remain.
fn retain_smallest_keys(rows: &mut Vec<SampledRow>) -> Vec<usize> {
    rows.sort_unstable_by_key(|row| row.key);
    rows.truncate(CAPACITY);
    rows.iter().map(|row| row.index).collect()
}

/// Concatenates the rows of two batches of one file.
fn concatenate_features(top: OwnedFeatures, bottom: OwnedFeatures) -> Result<OwnedFeatures> {
    match (top, bottom) {
        (OwnedFeatures::Table(top), OwnedFeatures::Table(bottom)) => {
            let row_count = top.rows() + bottom.rows();
            let columns =
                (top.into_columns().into_iter().zip(bottom.into_columns())).map(|(a, b)| Column {
                    name: a.name,
                    values: concatenate_values(a.values, b.values),
                });
            Ok(OwnedFeatures::Table(Table::new(row_count, columns.collect())?))
        }
        (OwnedFeatures::Sparse(mut top), OwnedFeatures::Sparse(bottom)) => {
            for row in 0..bottom.row_count() {
                top.push_row(&mut bottom.row(row).collect::<Vec<_>>())?;
            }
            Ok(OwnedFeatures::Sparse(top))
        }
        _ => unreachable!("a file's batches are all tables or all sparse"),
    }
}

fn concatenate_values(top: Values, bottom: Values) -> Values {
    match (top, bottom) {
        (Values::Numbers(top), Values::Numbers(bottom)) => Values::Numbers([top, bottom].concat()),
        (Values::Categories(top), Values::Categories(bottom)) => {
            let values = [&top, &bottom].map(|part| (0..part.codes.len()).map(|row| part.get(row)));
            Values::Categories(values.into_iter().flatten().collect())
        }
        _ => unreachable!("the model's schema gives a column one type in every batch"),
    }
}
