//! The transformer of categorical columns: one-hot encoding.

use serde::{Deserialize, Serialize};

use super::config::PREPROCESSING;
use crate::Features;
use crate::data::{Categories, Values};

/// A one-hot encoded input column, with one output per level.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CategoricalColumn {
    /// The column's index in the input.
    pub input_index: u32,
    /// The output index of the first level.
    pub first_output_index: u32,
    /// Sorted. `None` is the missing value, which is a level if it occurred in training. An unknown
    /// category is encoded as all zeros.
    pub levels: Vec<Option<String>>,
    /// The index of the most frequent level.
    pub mode_index: u32,
}

/// Maps the codes of a categorical column to the outputs of the training levels.
pub(super) struct OneHotEncoder<'a> {
    pub codes: &'a [u32],
    /// The output index for each code, then for the missing value.
    pub outputs: Vec<Option<u32>>,
}

impl<'a> OneHotEncoder<'a> {
    pub fn new(column: &CategoricalColumn, categories: &'a Categories) -> Self {
        let find_output = |name: Option<&String>| {
            let level = column.levels.binary_search_by(|level| level.as_ref().cmp(&name)).ok()?;
            Some(column.first_output_index + level as u32)
        };
        Self {
            codes: &categories.codes,
            outputs: categories.levels.iter().map(Some).chain([None]).map(find_output).collect(),
        }
    }
}

pub(super) fn fit_categorical_columns(features: Features<'_>) -> Vec<CategoricalColumn> {
    let Features::Table(table) = features else { return Vec::new() };
    let columns = (0..).zip(table.columns());
    columns
        .filter_map(|(input_index, column)| match &column.values {
            Values::Categories(categories) => fit_categorical_column(input_index, categories),
            Values::Numbers(_) => None,
        })
        .collect()
}

fn fit_categorical_column(input_index: u32, categories: &Categories) -> Option<CategoricalColumn> {
    let missing_code = categories.levels.len();
    let mut counts = vec![0usize; missing_code + 1];
    categories.codes.iter().for_each(|&code| counts[missing_code.min(code as usize)] += 1);
    let names = categories.levels.iter().map(Some).chain([None]);
    let mut level_counts: Vec<_> =
        counts.into_iter().zip(names).filter(|&(count, _)| count > 0).collect();
    level_counts.sort_by_key(|&(count, name)| (std::cmp::Reverse(count), name));
    level_counts.truncate(PREPROCESSING.max_level_count);
    let &(_, mode) = level_counts.first()?;
    let mut levels: Vec<_> = level_counts.into_iter().map(|(_, name)| name.cloned()).collect();
    levels.sort();
    let mode_index = levels.partition_point(|level| level.as_ref() < mode) as u32;
    Some(CategoricalColumn { input_index, first_output_index: 0, levels, mode_index })
}
