//! The transformer of numeric columns: imputation and scaling.

use std::ops::Range;

use foldhash::HashMap;
use ndarray::{ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::scaler::{ColumnValues, MAX_TRANSFORMED_VALUE, Scaler, Scaling};
use super::transform::create_infinity_error;
use crate::data::{SparseRows, Values};
use crate::{Control, Error, Features, Result, parallel};

/// A numeric input column, with one output for its value and at most one for its absence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NumericColumn {
    /// The column's index in the input.
    pub input_index: u32,
    /// The column's index in the output.
    pub output_index: u32,
    /// The transform of its values.
    pub scaler: Scaler,
    /// The index of the output that is [`Scaling::get_indicator_value`] where the value is missing,
    /// and 0 elsewhere. Indicators follow all other outputs, in input order.
    pub indicator_index: Option<u32>,
}

/// The number of values that one task copies from an array.
const VALUES_PER_TASK: usize = 1 << 20;

/// A fitted numeric column whose output index is not assigned yet.
pub(super) struct FittedColumn {
    pub column: NumericColumn,
    pub density: f64,
    /// The maximum absolute value.
    pub magnitude: f64,
    pub missing_fraction: f64,
    /// Whether only its missing values carry information.
    pub is_constant: bool,
}

pub(super) struct NumericFitter<'a> {
    pub features: Features<'a>,
    pub scaling: Scaling,
    pub control: &'a Control,
}

impl NumericFitter<'_> {
    pub fn fit_columns(&self) -> Result<Vec<FittedColumn>> {
        let (row_count, column_count) = (self.features.row_count(), self.features.column_count());
        if let Features::Sparse(sparse) = self.features {
            return self.fit_sparse_columns(sparse);
        }
        let step = (VALUES_PER_TASK / row_count.max(1)).min(column_count.div_ceil(4)).clamp(1, 64);
        let groups =
            (0..column_count).step_by(step).map(|start| start..column_count.min(start + step));
        let fitted = parallel::try_map(groups, |group| {
            self.control.check_cancelled()?;
            let columns = match self.features {
                Features::F32(array) => collect_array_columns(array, group.clone()),
                Features::F64(array) => collect_array_columns(array, group.clone()),
                Features::Table(table) => table.columns()[group.clone()]
                    .iter()
                    .map(|column| collect_table_column(&column.values))
                    .collect(),
                Features::Sparse(_) => Vec::new(),
            };
            let fit = |(input_index, column)| self.fit_column(input_index, column).transpose();
            group.zip(columns).filter_map(fit).collect::<Result<Vec<_>>>()
        })?;
        Ok(fitted.into_iter().flatten().collect())
    }

    /// Takes time proportional to the entry count, regardless of the column count.
    fn fit_sparse_columns(&self, sparse: &SparseRows) -> Result<Vec<FittedColumn>> {
        let mut columns: HashMap<u32, Vec<f64>> = HashMap::default();
        for row in 0..sparse.row_count() {
            self.control.check_cancelled()?;
            let entries = sparse.row(row).filter(|&(_, x)| x != 0.0);
            entries.for_each(|(input_index, x)| columns.entry(input_index).or_default().push(x));
        }
        let mut columns = Vec::from_iter(columns);
        columns.sort_unstable_by_key(|&(input_index, _)| input_index);
        let fit = |(input_index, mut non_zero): (u32, Vec<f64>)| {
            let zero_count = sparse.row_count() - non_zero.len();
            non_zero.retain(|x| !x.is_nan());
            self.fit_column(input_index as usize, ColumnValues { non_zero, zero_count }).transpose()
        };
        columns.into_iter().filter_map(fit).collect()
    }

    /// Returns `None` for a column that is constant and complete, or has no values.
    fn fit_column(&self, input_index: usize, column: ColumnValues) -> Result<Option<FittedColumn>> {
        self.control.check_cancelled()?;
        let (min, max) = column.find_min_max();
        let magnitude = min.abs().max(max.abs());
        if magnitude.is_infinite() {
            return Err(create_infinity_error(self.features, input_index));
        }
        let is_unscaled = self.scaling == Scaling::None;
        if is_unscaled && magnitude > MAX_TRANSFORMED_VALUE {
            let name = self.features.get_column_name(input_index);
            return Err(Error::data(format!(
                "column {name}: magnitude {magnitude:e} exceeds {MAX_TRANSFORMED_VALUE:e}, the limit for scaling=none; use another scaling"
            )));
        }
        let row_count = self.features.row_count();
        let missing_count = row_count - column.len();
        let is_constant = min == max;
        let has_no_output = column.non_zero.is_empty() || (is_constant && !is_unscaled);
        if column.len() == 0 || (has_no_output && missing_count == 0) {
            return Ok(None);
        }
        let (density, scaler) = match has_no_output {
            true => (0.0, Scaler::from_constant(min)),
            false => (
                1.0 - column.zero_count as f64 / row_count as f64,
                Scaler::fit(self.scaling, column),
            ),
        };
        let input_index = input_index as u32;
        Ok(Some(FittedColumn {
            column: NumericColumn { input_index, output_index: 0, scaler, indicator_index: None },
            density,
            magnitude,
            missing_fraction: missing_count as f64 / row_count as f64,
            is_constant,
        }))
    }
}

/// Collects non-zero values without branching, since the positions of zeros are unpredictable.
struct Collector {
    values: Vec<f64>,
    non_zero_count: usize,
    zero_count: usize,
}

impl Collector {
    fn new(row_count: usize) -> Self {
        Self { values: vec![0.0; row_count], non_zero_count: 0, zero_count: 0 }
    }

    #[inline(always)]
    fn push(&mut self, x: f64) {
        self.values[self.non_zero_count] = x;
        self.non_zero_count += usize::from(x.abs() > 0.0);
        self.zero_count += usize::from(x == 0.0);
    }

    fn finish(mut self) -> ColumnValues {
        self.values.truncate(self.non_zero_count);
        ColumnValues { non_zero: self.values, zero_count: self.zero_count }
    }
}

fn collect_array_columns<T: Copy + Into<f64>>(
    array: ArrayView2<'_, T>,
    columns: Range<usize>,
) -> Vec<ColumnValues> {
    let mut collectors: Vec<_> = columns.clone().map(|_| Collector::new(array.nrows())).collect();
    for row in array.slice(s![.., columns]).rows() {
        collectors
            .iter_mut()
            .enumerate()
            .for_each(|(column, collector)| collector.push(row[column].into()));
    }
    collectors.into_iter().map(Collector::finish).collect()
}

fn collect_table_column(values: &Values) -> ColumnValues {
    let Values::Numbers(numbers) = values else { return ColumnValues::default() };
    let mut collector = Collector::new(numbers.len());
    numbers.iter().for_each(|&x| collector.push(x));
    collector.finish()
}
