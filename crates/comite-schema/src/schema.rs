//! The type and role of each training column.

use std::fmt::{self, Display};

use comite_runtime::{Error, Result};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::column_names::find_names;
use crate::date::DateOrder;
use crate::decimal::DecimalSeparator;
use crate::message::format_list;

/// The metadata needed to convert new data as the training data was converted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// Every training column in order, including unused ones. Empty for a sparse file.
    pub columns: Vec<Field>,
    /// Whether the names come from the data. If not, columns are matched by position.
    pub named: bool,
    /// The name of the target. For a data frame, it is not among `columns`.
    pub target: Option<String>,
    /// A user-specified mapping from strings to numbers.
    pub codes: Vec<(String, f64)>,
    /// The layout of a LIBSVM file.
    pub sparse: Option<SparseLayout>,
}

/// The mapping from the indices of a LIBSVM file to columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SparseLayout {
    /// The index of the first column: 0 or 1.
    pub base: u32,
    /// The number of columns.
    pub width: usize,
}

/// One column of a [`Schema`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The column's name.
    pub name: String,
    /// The type of its values.
    pub kind: Kind,
    /// Its use in training.
    pub role: Role,
    /// The categories, sorted. Variants in new data are matched to them.
    pub levels: Vec<String>,
    /// The suffix of every number, such as `kg`.
    pub unit: Option<String>,
    /// The decimal separator in the training data.
    pub decimal: DecimalSeparator,
    /// The order of day and month, if the training data determined it.
    pub date_order: Option<DateOrder>,
    /// The minimum and the maximum, if they differ.
    pub range: Option<[f64; 2]>,
    /// Whether any number had a percent sign.
    pub percentages: bool,
    /// The currency symbols of the numbers.
    pub currencies: Vec<String>,
    /// Like `date_order`, for dates such as 01.02.2024.
    pub dotted_date_order: Option<DateOrder>,
    /// A two-digit year is one of the hundred from this year.
    pub first_year: Option<i16>,
    /// Whether a censored value such as `<0.1` is invalid, as it was for a format 1 model.
    pub rejects_censored_values: bool,
    /// The mean and the standard deviation of `ln |x|`, over the non-zero numbers.
    pub log_magnitude: Option<[f64; 2]>,
    /// The fraction of the values that are missing.
    pub missing_rate: f64,
    /// An upper estimate of the fraction of new values that are not among `levels`.
    pub new_level_rate: f64,
}

/// The data type of a column. All but categories and text are converted to numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Integers or floats.
    #[default]
    Number,
    /// Converted to 0 and 1.
    Boolean,
    /// Converted to days since 30 December 1899.
    Date,
    /// Strings that repeat.
    Category,
    /// Strings that are not used as a feature.
    Text,
}

/// The use of a column, or the reason why it is dropped.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// An input of the model.
    #[default]
    Feature,
    /// The class labels.
    Target,
    /// The sample weights.
    Weight,
    /// The groups for cross-validation.
    Group,
    /// The order for time-based splits.
    Time,
    /// Excluded by the user.
    Ignored,
    /// Dropped: sequential integers.
    RowNumber,
    /// Dropped: nearly all values are distinct.
    Id,
    /// Dropped: natural-language text.
    FreeText,
    /// Dropped: all values are missing.
    Empty,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Category => "category",
            Self::Text => "text",
        })
    }
}

impl Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Feature => "feature",
            Self::Target => "target",
            Self::Weight => "weight",
            Self::Group => "group",
            Self::Time => "time",
            Self::Ignored => "ignored",
            Self::RowNumber => "running number",
            Self::Id => "id",
            Self::FreeText => "free text",
            Self::Empty => "no values",
        })
    }
}

impl Role {
    /// Whether type inference, rather than the user, excluded the column.
    pub fn is_dropped(self) -> bool {
        matches!(self, Self::RowNumber | Self::Id | Self::FreeText | Self::Empty)
    }
}

impl Schema {
    /// The columns that the model uses, in order.
    pub fn features(&self) -> impl Iterator<Item = &Field> + Clone {
        self.columns.iter().filter(|field| field.role == Role::Feature)
    }

    /// The columns of an input matched by position: the features and the dropped columns. A data
    /// frame, whose target is not among `columns`, also keeps its ignored columns.
    pub fn inputs(&self) -> impl Iterator<Item = &Field> + Clone {
        let is_frame = self.columns.iter().all(|field| field.role != Role::Target);
        self.columns
            .iter()
            .filter(move |field| is_frame || field.role == Role::Feature || field.role.is_dropped())
    }

    /// The number of columns that the model uses.
    pub fn feature_count(&self) -> usize {
        self.sparse.map_or_else(|| self.features().count(), |sparse| sparse.width)
    }

    /// The index in `names` of each feature. Fails if a feature is absent or duplicated.
    pub fn find_features(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        // Unused columns are matched too, so that none is mistaken for a similarly named feature.
        let queries: Vec<&str> = self.columns.iter().map(|field| field.name.as_str()).collect();
        let (mut indices, mut absent) = (Vec::new(), Vec::new());
        for (field, index) in self.columns.iter().zip(find_names(names, &queries)) {
            match index {
                _ if field.role != Role::Feature => {}
                Some(index) => indices.push(index),
                None => absent.push(&field.name),
            }
        }
        if !absent.is_empty() {
            return Err(Error::data(format!(
                "the model needs {} {}, but the data has only {}",
                if absent.len() == 1 { "the column" } else { "the columns" },
                format_list(absent),
                format_list(names.iter().map(AsRef::as_ref)),
            )));
        }
        let mut counts = HashMap::<&str, usize>::default();
        names.iter().for_each(|name| *counts.entry(name.as_ref()).or_default() += 1);
        let matched_names = indices.iter().map(|&index| names[index].as_ref());
        self.reject_duplicate_names(matched_names.filter(|name| counts[name] > 1))?;
        Ok(indices)
    }

    /// Fails for each of `duplicates`, the feature names that new data repeats, unless the training
    /// data repeated it too.
    pub fn reject_duplicate_names(
        &self,
        duplicates: impl Iterator<Item = impl Display>,
    ) -> Result<()> {
        let mut duplicates = duplicates.peekable();
        if duplicates.peek().is_none() {
            return Ok(());
        }
        let names: HashSet<&str> = self.columns.iter().map(|field| &*field.name).collect();
        match format_list(duplicates.filter(|name| !names.contains(&*format!("{name}.1")))) {
            list if list.is_empty() => Ok(()),
            list => Err(Error::data(format!(
                "more than one column is named {list}; rename the one that is not a feature"
            ))),
        }
    }
}
