//! Conversion of the feature containers that `comite/_inputs.py` produces.

use comite::data::{OwnedFeatures, SparseRows};
use comite::typing::{
    Converter, DecimalSeparator, DeclaredType, DriftDetector, Field, Kind, RawColumn, Role, Schema,
    TypedTable, infer, sample_row_indices,
};
use comite::{Error, Features, Result, Warning, parallel};
use numpy::ndarray::ArrayView1;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::schema_options::SchemaOptions;

/// The number of values from which the columns of a matrix are profiled.
const PROFILE_VALUE_COUNT: usize = 1 << 18;
const MIN_PROFILE_ROWS: usize = 128;

/// NumPy arrays, borrowed for the duration of a call.
#[derive(FromPyObject)]
pub enum PyFeatures<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    Csr {
        column_count: usize,
        indptr: PyReadonlyArray1<'py, i64>,
        indices: PyReadonlyArray1<'py, u32>,
        data: PyReadonlyArray1<'py, f64>,
    },
    Columns(Vec<PyColumn<'py>>),
}

#[derive(FromPyObject)]
pub enum PyColumn<'py> {
    Numeric { kind: String, values: PyReadonlyArray1<'py, f64> },
    String { codes: PyReadonlyArray1<'py, i64>, vocabulary: Vocabulary },
}

/// The distinct values of a column, and their format. Mirrors `Vocabulary` in `comite/_columns.py`.
#[derive(FromPyObject)]
pub struct Vocabulary {
    is_categorical: bool,
    strings: Vec<String>,
    /// Sorted. These strings were Python numbers, so they have a decimal point.
    number_indices: Vec<usize>,
    decimal: Option<String>,
    date_order: Option<String>,
}

/// A view of [`PyFeatures`] that can be read without the GIL.
pub enum FeaturesView<'a> {
    Dense(Features<'a>),
    Csr(CsrView<'a>),
    Columns(Vec<ColumnView<'a>>),
}

pub struct CsrView<'a> {
    column_count: usize,
    indptr: ArrayView1<'a, i64>,
    indices: ArrayView1<'a, u32>,
    data: ArrayView1<'a, f64>,
}

pub enum ColumnView<'a> {
    Numeric { kind: &'a str, values: ArrayView1<'a, f64> },
    String { codes: ArrayView1<'a, i64>, vocabulary: &'a Vocabulary },
}

/// Features in a representation that the core crate accepts.
pub enum CowFeatures<'a> {
    Borrowed(Features<'a>),
    Owned(OwnedFeatures),
}

impl CowFeatures<'_> {
    pub fn view(&self) -> Features<'_> {
        match self {
            Self::Borrowed(features) => features.reborrow(),
            Self::Owned(features) => features.view(),
        }
    }
}

impl PyFeatures<'_> {
    pub fn view(&self) -> FeaturesView<'_> {
        match self {
            Self::F64(array) => FeaturesView::Dense(array.as_array().into()),
            Self::F32(array) => FeaturesView::Dense(array.as_array().into()),
            Self::Csr { column_count, indptr, indices, data } => FeaturesView::Csr(CsrView {
                column_count: *column_count,
                indptr: indptr.as_array(),
                indices: indices.as_array(),
                data: data.as_array(),
            }),
            Self::Columns(columns) => {
                FeaturesView::Columns(columns.iter().map(PyColumn::view).collect())
            }
        }
    }
}

impl PyColumn<'_> {
    fn view(&self) -> ColumnView<'_> {
        match self {
            Self::Numeric { kind, values } => {
                ColumnView::Numeric { kind, values: values.as_array() }
            }
            Self::String { codes, vocabulary } => {
                ColumnView::String { codes: codes.as_array(), vocabulary }
            }
        }
    }
}

/// Names an unnamed column by its 1-based index, as the core crate's messages do.
fn format_column_name(index: usize) -> String {
    (index + 1).to_string()
}

fn get_column_name(names: Option<&[String]>, index: usize) -> String {
    names.and_then(|names| names.get(index).cloned()).unwrap_or_else(|| format_column_name(index))
}

impl FeaturesView<'_> {
    pub fn row_count(&self) -> usize {
        match self {
            Self::Dense(features) => features.row_count(),
            Self::Csr(matrix) => matrix.indptr.len().saturating_sub(1),
            Self::Columns(columns) => columns.first().map_or(0, ColumnView::row_count),
        }
    }

    pub fn column_count(&self) -> usize {
        match self {
            Self::Dense(features) => features.column_count(),
            Self::Csr(matrix) => matrix.column_count,
            Self::Columns(columns) => columns.len(),
        }
    }

    /// Infers column types as for a file. Returns `None` for a sparse matrix, and for an unnamed
    /// numeric one, unless `column_types` changes its columns.
    pub fn infer_types(
        &self,
        names: Option<&[String]>,
        options: &SchemaOptions,
    ) -> Result<Option<TypedTable>> {
        let is_matrix = matches!((self, names), (Self::Csr(_), _) | (Self::Dense(_), None));
        if is_matrix && options.column_types.iter().all(|(_, kind)| kind == "numeric") {
            return Ok(None);
        }
        let mut hints = options.create_hints(|index| get_column_name(names, index));
        hints.keep_all_columns |= is_matrix;
        let columns = parallel::try_map(0..self.column_count(), |index| {
            let name = get_column_name(names, index);
            let is_categorical = hints.categorical.contains(&name);
            self.read_column(index, name, is_categorical, None)
        })?;
        let mut inferred = infer(columns, &hints)?;
        inferred.schema.named = names.is_some();
        if !options.records_ranges {
            inferred.schema.columns.iter_mut().for_each(|field| field.range = None);
        }
        Ok(Some(inferred))
    }

    /// Creates the schema of a numeric matrix, if it has names or ranges to record.
    pub fn describe_matrix(
        &self,
        names: Option<&[String]>,
        options: &SchemaOptions,
    ) -> Option<Schema> {
        let profiled = match self {
            Self::Dense(matrix) if options.records_ranges => Some(matrix),
            _ => names.map(|_| None)?,
        };
        let sample_size = (PROFILE_VALUE_COUNT / self.column_count().max(1)).max(MIN_PROFILE_ROWS);
        let create_field = |index| {
            let mut field = Field { name: get_column_name(names, index), ..Field::default() };
            if let Some(matrix) = profiled {
                let rows = sample_row_indices(matrix.row_count(), sample_size);
                field.profile_numbers(&Vec::from_iter(
                    rows.map(|row| get_value(matrix, row, index)),
                ));
            }
            field
        };
        let columns = (0..self.column_count()).map(create_field).collect();
        Some(Schema { columns, named: names.is_some(), ..Schema::default() })
    }

    /// Returns a dense or sparse matrix without type conversion.
    pub fn to_matrix(&self) -> Result<CowFeatures<'_>> {
        match self {
            Self::Dense(matrix) => Ok(CowFeatures::Borrowed(matrix.reborrow())),
            Self::Csr(matrix) => {
                Ok(CowFeatures::Owned(OwnedFeatures::Sparse(matrix.to_sparse_rows()?)))
            }
            Self::Columns(_) => Err(Error::data("X is not a numeric matrix")),
        }
    }

    /// Converts the features for a model trained with `schema`, and checks them against it. There
    /// must be one column per input column of the schema, or one per feature.
    pub fn apply_schema(&self, schema: Option<&Schema>) -> Result<(CowFeatures<'_>, Vec<Warning>)> {
        let numeric_schema;
        let schema = match (self, schema.filter(|schema| schema.sparse.is_none())) {
            (Self::Csr(_), _) => return Ok((self.to_matrix()?, Vec::new())),
            (_, Some(schema)) => schema,
            (_, None) => {
                numeric_schema = create_numeric_schema(self.column_count());
                &numeric_schema
            }
        };
        let needs_no_conversion = schema.feature_count() == self.column_count()
            && schema.features().all(|field| matches!(field.kind, Kind::Number | Kind::Boolean));
        let (Self::Dense(matrix), true) = (self, needs_no_conversion) else {
            return self.convert_to_table(schema);
        };
        let check_column = |(index, field)| {
            let mut detector = DriftDetector::default();
            detector.observe_numbers(
                matrix.row_count(),
                |row| get_value(matrix, row, index),
                field,
            );
            detector.create_warning(field)
        };
        Ok((self.to_matrix()?, schema.features().enumerate().filter_map(check_column).collect()))
    }

    fn convert_to_table(&self, schema: &Schema) -> Result<(CowFeatures<'_>, Vec<Warning>)> {
        let column_count = self.column_count();
        let has_only_features = schema.feature_count() == column_count;
        let fields =
            schema.inputs().filter(|field| !has_only_features || field.role == Role::Feature);
        let expected_count = fields.clone().count();
        if column_count != expected_count {
            return Err(Error::data(format!(
                "X has {column_count} columns, but the model expects {expected_count}"
            )));
        }
        let features = fields.enumerate().filter(|(_, field)| field.role == Role::Feature);
        let columns = parallel::try_map(features, |(index, field)| {
            let is_categorical = field.kind == Kind::Category;
            self.read_column(index, field.name.clone(), is_categorical, Some(field.decimal))
        })?;
        let mut converter = Converter::new(schema, None);
        let table = converter.convert(columns, &|row| format!("row {}", row + 1))?;
        Ok((CowFeatures::Owned(OwnedFeatures::Table(table)), converter.warnings()))
    }

    fn read_column(
        &self,
        index: usize,
        name: String,
        is_categorical: bool,
        training_decimal: Option<DecimalSeparator>,
    ) -> Result<RawColumn> {
        match self {
            Self::Dense(matrix) => {
                let values = (0..matrix.row_count()).map(|row| get_value(matrix, row, index));
                Ok(RawColumn::numbers(name, values.collect()))
            }
            Self::Columns(columns) => {
                columns[index].to_raw_column(name, is_categorical, training_decimal)
            }
            Self::Csr(_) => Err(Error::data("column_types must be 'numeric' for a sparse matrix")),
        }
    }
}

#[inline]
fn get_value(matrix: &Features<'_>, row: usize, column: usize) -> f64 {
    match matrix {
        Features::F64(array) => array[[row, column]],
        Features::F32(array) => array[[row, column]].into(),
        _ => unreachable!("a dense view holds an array"),
    }
}

fn create_numeric_schema(column_count: usize) -> Schema {
    let create_field = |index| Field { name: format_column_name(index), ..Field::default() };
    Schema { columns: (0..column_count).map(create_field).collect(), ..Schema::default() }
}

impl ColumnView<'_> {
    fn row_count(&self) -> usize {
        match self {
            Self::Numeric { values, .. } => values.len(),
            Self::String { codes, .. } => codes.len(),
        }
    }

    fn to_raw_column(
        &self,
        name: String,
        is_categorical: bool,
        training_decimal: Option<DecimalSeparator>,
    ) -> Result<RawColumn> {
        Ok(match *self {
            Self::Numeric { kind: "datetime", values } => RawColumn::dates(name, values.to_vec()),
            Self::Numeric { kind: "boolean", values } => {
                let values = values.iter().map(|&value| (!value.is_nan()).then_some(value != 0.0));
                RawColumn::booleans(name, values)
            }
            Self::Numeric { values, .. } => RawColumn::numbers(name, values.to_vec()),
            Self::String { codes, vocabulary } => {
                let mut column =
                    vocabulary.to_raw_column(name, is_categorical, training_decimal)?;
                // The code -1 is out of range, and so a missing value.
                column.select_rows(codes.iter().map(|&code| code as usize));
                column
            }
        })
    }
}

impl Vocabulary {
    /// Returns a column with one row for each distinct value.
    fn to_raw_column(
        &self,
        name: String,
        is_categorical: bool,
        training_decimal: Option<DecimalSeparator>,
    ) -> Result<RawColumn> {
        let declared_type = match is_categorical || self.is_categorical {
            true => DeclaredType::Categories,
            false => DeclaredType::Unknown,
        };
        let values = self.strings.iter().enumerate().map(|(index, text)| {
            let is_number = self.number_indices.binary_search(&index).is_ok();
            (text.as_str(), is_number.then(|| text.parse::<f64>().ok()).flatten())
        });
        let mut column = RawColumn::new(name, declared_type, DecimalSeparator::Point);
        column.date_order = self.date_order.as_deref().map(str::parse).transpose()?;
        match &self.decimal {
            Some(specified) => column.decimal = specified.parse()?,
            None => {
                let strings = values.clone().filter(|(_, number)| number.is_none());
                column.detect_decimal(strings.map(|(text, _)| text), training_decimal);
            }
        }
        for (text, number) in values {
            match number {
                Some(number) => column.push_number(number),
                None => column.push_text(text),
            }
        }
        Ok(column)
    }
}

impl CsrView<'_> {
    fn to_sparse_rows(&self) -> Result<SparseRows> {
        let Self { column_count, indptr, indices, data } = *self;
        if u32::try_from(column_count).is_err() {
            return Err(Error::data(format!("X must have under 2^32 columns; got {column_count}")));
        }
        let row_offsets = indptr.iter().map(|&offset| offset as usize).collect();
        SparseRows::from_parts(column_count, row_offsets, indices.to_vec(), data.to_vec())
    }
}
