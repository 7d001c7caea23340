//! Extends a preprocessor with the columns and categories that first occur in a later batch.

use super::config::PREPROCESSING;
use super::one_hot::CategoricalColumn;
use super::preprocessor::Preprocessor;
use crate::{Control, Features, Result};

/// A preprocessor with additional outputs. The previous outputs keep their values.
pub(crate) struct Extension {
    pub preprocessor: Preprocessor,
    /// For each output, its index before the extension; `None` for a new one.
    pub previous_indices: Vec<Option<u32>>,
}

impl Preprocessor {
    /// Inserts an input column that has no outputs yet.
    pub fn insert_input(&mut self, input_index: usize) {
        let numeric = self.numeric_columns.iter_mut().map(|column| &mut column.input_index);
        let categorical = self.categorical_columns.iter_mut().map(|column| &mut column.input_index);
        for index in numeric.chain(categorical) {
            *index += u32::from(*index as usize >= input_index);
        }
        self.input_count += 1;
    }

    /// Fits the columns that were empty or constant so far on `batch`, and adds its new categories.
    /// `None` if there is nothing to add.
    pub(crate) fn extend(
        &self,
        batch: Features<'_>,
        control: &Control,
    ) -> Result<Option<Extension>> {
        let fitted_count =
            self.numeric_columns.iter().filter(|column| column.scaler.factor != 0.0).count();
        if fitted_count == self.input_count || batch.column_count() != self.input_count {
            return Ok(None);
        }
        let fitted = Self::fit_with(batch, self.scaling, false, control)?;
        let merged = self.merge_columns(&fitted);
        Ok((merged != *self).then(|| self.assign_outputs(&merged, fitted.dense_count)))
    }

    fn count_outputs(&self) -> u32 {
        (self.dense_count + self.sparse_count) as u32
    }

    /// The union of the columns. The output indices of `other` are offset to follow those of `self`.
    fn merge_columns(&self, other: &Self) -> Self {
        let (mut merged, offset) = (self.clone(), self.count_outputs());
        for mut column in other.numeric_columns.iter().cloned() {
            column.output_index += offset;
            column.indicator_index = column.indicator_index.map(|index| index + offset);
            match self
                .numeric_columns
                .binary_search_by_key(&column.input_index, |known| known.input_index)
            {
                Ok(position) => {
                    let known = &mut merged.numeric_columns[position];
                    if known.scaler.factor == 0.0 && column.scaler.factor != 0.0 {
                        (known.output_index, known.scaler) = (column.output_index, column.scaler);
                    }
                }
                Err(_) => merged.numeric_columns.push(column),
            }
        }
        for column in &other.categorical_columns {
            match self.find_categorical_column(column.input_index) {
                Some(position) => merged.categorical_columns[position].add_levels(&column.levels),
                None => merged.categorical_columns.push(CategoricalColumn {
                    first_output_index: column.first_output_index + offset,
                    ..column.clone()
                }),
            }
        }
        merged.numeric_columns.sort_by_key(|column| column.input_index);
        merged.categorical_columns.sort_by_key(|column| column.input_index);
        merged
    }

    fn find_categorical_column(&self, input_index: u32) -> Option<usize> {
        self.categorical_columns
            .binary_search_by_key(&input_index, |column| column.input_index)
            .ok()
    }

    /// Numbers the outputs of `merged`, the dense ones first. Each keeps its storage format.
    fn assign_outputs(&self, merged: &Self, batch_dense_count: usize) -> Extension {
        let offset = self.count_outputs();
        let is_dense = |index: u32| match index.checked_sub(offset) {
            None => (index as usize) < self.dense_count,
            Some(index) => (index as usize) < batch_dense_count,
        };
        let (mut preprocessor, mut previous_indices) = (merged.clone(), Vec::new());
        for is_dense_pass in [true, false] {
            // This is the dense count when the second pass begins.
            preprocessor.dense_count = previous_indices.len();
            for (source, target) in
                merged.numeric_columns.iter().zip(&mut preprocessor.numeric_columns)
            {
                let indicator = source.indicator_index.zip(target.indicator_index.as_mut());
                for (index, target) in
                    [(source.output_index, &mut target.output_index)].into_iter().chain(indicator)
                {
                    if is_dense(index) == is_dense_pass {
                        *target = previous_indices.len() as u32;
                        previous_indices.push((index < offset).then_some(index));
                    }
                }
            }
            for (source, target) in
                merged.categorical_columns.iter().zip(&mut preprocessor.categorical_columns)
            {
                if is_dense(source.first_output_index) == is_dense_pass {
                    target.first_output_index = previous_indices.len() as u32;
                    previous_indices.extend(source.levels.iter().map(|level| {
                        let known = &self.categorical_columns
                            [self.find_categorical_column(source.input_index)?];
                        Some(
                            known.first_output_index
                                + known.levels.binary_search(level).ok()? as u32,
                        )
                    }));
                }
            }
        }
        preprocessor.sparse_count = previous_indices.len() - preprocessor.dense_count;
        Extension { preprocessor, previous_indices }
    }
}

impl CategoricalColumn {
    fn add_levels(&mut self, levels: &[Option<String>]) {
        for level in levels {
            if let Err(position) = self.levels.binary_search(level)
                && self.levels.len() < PREPROCESSING.max_level_count
            {
                self.levels.insert(position, level.clone());
                self.mode_index += u32::from(position as u32 <= self.mode_index);
            }
        }
    }
}
