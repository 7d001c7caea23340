//! Class labels of any type, and their codes.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::table::count_codes;

/// The data type of the training labels, which predictions also have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LabelKind {
    /// Strings.
    Text,
    /// Integers.
    Integer,
    /// Floating-point numbers.
    Float,
    /// `true` and `false`.
    Boolean,
}

/// The classes of a problem, sorted. The code of a class is its index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Classes {
    /// The data type of the labels.
    pub kind: LabelKind,
    /// The text of each class, as it appears in the training data.
    pub names: Vec<String>,
}

/// A class for each row.
#[derive(Debug, Clone, PartialEq)]
pub struct Labels {
    /// The distinct classes.
    pub classes: Classes,
    /// An index into `classes` for each row.
    pub codes: Vec<u32>,
}

impl Classes {
    /// The number of classes.
    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether there are no classes.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// The code of a label. Numbers match by value, so `1`, `+1` and `1.0` are one class.
    pub fn find_code(&self, label: &str) -> Option<u32> {
        let has_same_value = |name: &String| match self.kind {
            LabelKind::Text => false,
            LabelKind::Boolean => name.eq_ignore_ascii_case(label),
            LabelKind::Integer | LabelKind::Float => {
                name.parse::<f64>().is_ok_and(|value| label.parse() == Ok(value))
            }
        };
        let exact = self.names.iter().position(|name| name == label);
        exact.or_else(|| self.names.iter().position(has_same_value)).map(|code| code as u32)
    }
}

impl Labels {
    /// Encodes string labels.
    pub fn from_text<S: AsRef<str>>(labels: &[S]) -> Self {
        let strings: Vec<&str> = labels.iter().map(AsRef::as_ref).collect();
        Self::from_values(LabelKind::Text, &strings)
    }

    /// Encodes integer labels.
    pub fn from_integers(labels: &[i64]) -> Self {
        Self::from_values(LabelKind::Integer, labels)
    }

    fn from_values<T: Ord + ToString>(kind: LabelKind, labels: &[T]) -> Self {
        let distinct: Vec<&T> = labels.iter().collect::<BTreeSet<_>>().into_iter().collect();
        let codes = labels
            .iter()
            .map(|label| distinct.partition_point(|&other| other < label) as u32)
            .collect();
        let names = distinct.iter().map(|label| label.to_string()).collect();
        Self { classes: Classes { kind, names }, codes }
    }

    /// The number of rows in each class. Missing labels are not counted.
    pub fn count_classes(&self) -> Vec<usize> {
        count_codes(&self.codes, self.classes.len())
    }

    /// The labels of the specified rows. All classes are retained.
    pub fn select_rows(&self, row_indices: &[usize]) -> Self {
        Self {
            classes: self.classes.clone(),
            codes: row_indices.iter().map(|&row| self.codes[row]).collect(),
        }
    }
}
