//! A preprocessor as a list of column transformers. Each has a module that fits it, a method of
//! `MatrixBuilder` that applies it, and a form in the model file and in ONNX.

use super::numeric::NumericColumn;
use super::one_hot::CategoricalColumn;
use super::preprocessor::Preprocessor;

/// One step of a [`Preprocessor`], from some input columns to some output columns.
#[derive(Debug, Clone, Copy)]
pub enum ColumnTransformer<'a> {
    /// Imputes and scales each column.
    Numeric(&'a [NumericColumn]),
    /// Encodes one column with an output for each level.
    OneHot(&'a CategoricalColumn),
    /// Marks the missing values of those columns that have an `indicator_index`.
    MissingIndicator(&'a [NumericColumn]),
}

/// An output column, and the input column that it is computed from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OutputColumn {
    /// The column's index in the input.
    pub input_index: usize,
    /// The column's index in the output.
    pub output_index: usize,
}

impl ColumnTransformer<'_> {
    /// The outputs, in the order in which the transformer computes them.
    pub fn list_outputs(self) -> Vec<OutputColumn> {
        let create_output = |input_index: u32, output_index: usize| OutputColumn {
            input_index: input_index as usize,
            output_index,
        };
        match self {
            Self::Numeric(columns) => columns
                .iter()
                .map(|column| create_output(column.input_index, column.output_index as usize))
                .collect(),
            Self::OneHot(column) => (column.first_output_index as usize..)
                .take(column.levels.len())
                .map(|output_index| create_output(column.input_index, output_index))
                .collect(),
            Self::MissingIndicator(columns) => columns
                .iter()
                .filter_map(|column| {
                    Some(create_output(column.input_index, column.indicator_index? as usize))
                })
                .collect(),
        }
    }

    pub(super) fn is_valid(self) -> bool {
        match self {
            Self::Numeric(columns) => {
                columns.iter().flat_map(|column| &column.scaler.rank).all(|table| table.is_valid())
            }
            Self::OneHot(column) => (column.mode_index as usize) < column.levels.len(),
            Self::MissingIndicator(_) => true,
        }
    }
}

impl Preprocessor {
    /// The transformers. Some may have no outputs.
    pub fn iter_transformers(&self) -> impl Iterator<Item = ColumnTransformer<'_>> {
        std::iter::once(ColumnTransformer::Numeric(&self.numeric_columns))
            .chain(self.categorical_columns.iter().map(ColumnTransformer::OneHot))
            .chain([ColumnTransformer::MissingIndicator(&self.numeric_columns)])
    }

    /// The outputs of all transformers.
    pub fn list_outputs(&self) -> Vec<OutputColumn> {
        self.iter_transformers().flat_map(ColumnTransformer::list_outputs).collect()
    }
}
