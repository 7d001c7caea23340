//! A table of named numeric and categorical columns.

use comite_runtime::{Error, Result};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// Named columns of equal length.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Table {
    row_count: usize,
    columns: Vec<Column>,
}

/// One column of a [`Table`].
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    /// The column's name.
    pub name: String,
    /// One value for each row.
    pub values: Values,
}

/// The values of a column.
#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    /// Numbers, with NaN for a missing value.
    Numbers(Vec<f64>),
    /// Strings.
    Categories(Categories),
}

/// Dictionary-encoded strings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Categories {
    /// The distinct strings. No result depends on their order.
    pub levels: Vec<String>,
    /// An index into `levels` for each row, or [`Categories::MISSING`].
    pub codes: Vec<u32>,
}

/// The frequency of each code below `code_count`.
pub(crate) fn count_codes(codes: &[u32], code_count: usize) -> Vec<usize> {
    // An extra bin for missing values avoids an unpredictable branch.
    let mut counts = vec![0; code_count + 1];
    codes.iter().for_each(|&code| counts[code_count.min(code as usize)] += 1);
    counts.truncate(code_count);
    counts
}

impl Categories {
    /// The code of a missing value.
    pub const MISSING: u32 = u32::MAX;

    /// The number of rows that have each level.
    pub fn count_levels(&self) -> Vec<usize> {
        count_codes(&self.codes, self.levels.len())
    }

    /// The string in `row`, or `None` if it is missing.
    pub fn get(&self, row: usize) -> Option<&str> {
        self.levels.get(self.codes[row] as usize).map(String::as_str)
    }
}

impl<'a> FromIterator<Option<&'a str>> for Categories {
    fn from_iter<I: IntoIterator<Item = Option<&'a str>>>(values: I) -> Self {
        let mut levels = IndexSet::<&str, RandomState>::default();
        let mut intern = |text| {
            let (index, _) = levels.insert_full(text);
            index as u32
        };
        let codes =
            values.into_iter().map(|value| value.map_or(Self::MISSING, &mut intern)).collect();
        Self { levels: levels.into_iter().map(String::from).collect(), codes }
    }
}

impl Values {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Categories(categories) => categories.codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The specified rows, in that order.
    pub fn select_rows(&self, row_indices: &[usize]) -> Self {
        let rows = row_indices.iter();
        match self {
            Self::Numbers(numbers) => Self::Numbers(rows.map(|&row| numbers[row]).collect()),
            Self::Categories(Categories { levels, codes }) => Self::Categories(Categories {
                levels: levels.clone(),
                codes: rows.map(|&row| codes[row]).collect(),
            }),
        }
    }
}

impl Table {
    /// Fails unless every column has `row_count` rows, which is explicit because there may be no
    /// columns.
    pub fn new(row_count: usize, columns: Vec<Column>) -> Result<Self> {
        match columns.iter().find(|column| column.values.len() != row_count) {
            Some(Column { name, values }) => Err(Error::data(format!(
                "column {name} has {} rows, expected {row_count}",
                values.len()
            ))),
            None => Ok(Self { row_count, columns }),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_count
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Consumes the table and returns its columns.
    pub fn into_columns(self) -> Vec<Column> {
        self.columns
    }

    /// The specified rows, in that order.
    pub fn select_rows(&self, row_indices: &[usize]) -> Self {
        let select = |column: &Column| Column {
            name: column.name.clone(),
            values: column.values.select_rows(row_indices),
        };
        Self { row_count: row_indices.len(), columns: self.columns.iter().map(select).collect() }
    }
}
