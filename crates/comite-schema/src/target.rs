//! Checking that a target holds classes, and not identifiers or continuous values.

use comite_runtime::Remedy;

use crate::labels::{LabelKind, Labels};

/// The maximum number of classes. One-vs-one training is quadratic in it.
pub const MAX_CLASSES: usize = 1000;
/// With fewer rows, mostly distinct labels may be intended.
const MIN_ID_ROWS: usize = 20;
/// With fewer rows, even entirely distinct labels may be intended.
const MIN_UNIQUE_ROWS: usize = 6;
/// More classes than this, with under two rows each, are never intended.
const MAX_SMALL_CLASSES: usize = 100;
/// More numeric classes than this suggest a continuous target, unless they are consecutive.
const MAX_NUMERIC_CLASSES: usize = 30;
/// More non-integer classes than this indicate a continuous target.
const MAX_FRACTIONAL_CLASSES: usize = 20;
/// The same limit, if the classes have under two rows each.
const MAX_SMALL_FRACTIONAL_CLASSES: usize = 4;

/// Which targets [`validate_target`] rejects. Each level includes the previous ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TargetCheck {
    /// Those with more than [`MAX_CLASSES`] classes. For a target declared categorical.
    ClassLimitOnly,
    /// Near-certain identifiers. For a caller whose users cannot override the check.
    Lenient,
    /// Probable identifiers and continuous values.
    Strict,
}

/// Why a target was rejected. The message is a predicate, to follow the target's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// Most labels are distinct.
    #[error("has {class_count} distinct values in {row_count} rows; is it an id or a measurement?")]
    Identifier {
        /// The number of distinct labels.
        class_count: usize,
        /// The number of labeled rows.
        row_count: usize,
    },
    /// The labels appear to be a regression target.
    #[error("has {class_count} distinct values in {row_count} rows; is it a measurement?")]
    Continuous {
        /// The number of distinct labels.
        class_count: usize,
        /// The number of labeled rows.
        row_count: usize,
    },
    /// There are more than [`MAX_CLASSES`] classes.
    #[error("has {class_count} classes, and the limit is {MAX_CLASSES}")]
    TooManyClasses {
        /// The number of classes.
        class_count: usize,
    },
}

impl TargetError {
    /// How the user can override the check.
    pub fn remedy(self) -> Option<Remedy> {
        (!matches!(self, Self::TooManyClasses { .. })).then_some(Remedy::DeclareCategorical)
    }
}

/// Checks that `labels` are plausible classes. Missing labels are ignored, and classes without
/// rows count only toward [`MAX_CLASSES`].
pub fn validate_target(labels: &Labels, check: TargetCheck) -> Result<(), TargetError> {
    let mut counts = labels.count_classes();
    counts.retain(|&count| count > 0);
    let (class_count, row_count) = (counts.len(), counts.iter().sum());
    if check == TargetCheck::Strict && is_continuous(labels, &counts) {
        return Err(TargetError::Continuous { class_count, row_count });
    }
    if is_identifier(class_count, row_count, check) {
        return Err(TargetError::Identifier { class_count, row_count });
    }
    match labels.classes.len() {
        ..=MAX_CLASSES => Ok(()),
        class_count => Err(TargetError::TooManyClasses { class_count }),
    }
}

fn is_identifier(class_count: usize, row_count: usize, check: TargetCheck) -> bool {
    let (is_unique, is_mostly_distinct) = (class_count == row_count, class_count * 2 > row_count);
    match check {
        TargetCheck::ClassLimitOnly => false,
        TargetCheck::Lenient => {
            (is_unique && row_count > MIN_ID_ROWS)
                || (is_mostly_distinct && class_count > MAX_SMALL_CLASSES)
        }
        TargetCheck::Strict => {
            (is_unique && row_count >= MIN_UNIQUE_ROWS)
                || (is_mostly_distinct && row_count >= MIN_ID_ROWS)
        }
    }
}

fn is_continuous(labels: &Labels, counts: &[usize]) -> bool {
    let (class_count, row_count) = (counts.len(), counts.iter().sum());
    let values: Option<Vec<f64>> =
        labels.classes.names.iter().map(|name| name.replace(',', ".").parse().ok()).collect();
    let is_fractional = values.is_some_and(|values| values.iter().any(|x| x.fract() != 0.0));
    let max_fractional_classes = if class_count * 2 > row_count {
        MAX_SMALL_FRACTIONAL_CLASSES
    } else {
        MAX_FRACTIONAL_CLASSES
    };
    let singleton_count = counts.iter().filter(|&&count| count == 1).count();
    (is_fractional && class_count > max_fractional_classes)
        || (has_many_numeric_classes(labels) && singleton_count * 10 >= class_count)
}

/// Whether the classes are many numbers that are not consecutive from 0 or 1, as codes would be.
pub fn has_many_numeric_classes(labels: &Labels) -> bool {
    let classes = &labels.classes;
    let max = classes.names.last().and_then(|name| name.parse::<f64>().ok());
    let is_consecutive =
        max.is_some_and(|max| (-1.0..=0.0).contains(&(max - classes.len() as f64)));
    classes.len() > MAX_NUMERIC_CLASSES
        && matches!(classes.kind, LabelKind::Integer | LabelKind::Float)
        && !is_consecutive
}
