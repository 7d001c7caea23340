//! Validates the training data, and reduces it to what every learner may assume.

use std::borrow::Cow;

use super::class_weighting::{ClassWeighting, find_class_code};
use super::input::Training;
use super::params::CommonParams;
use crate::data::{Classes, LabelKind, OwnedFeatures, gather_values};
use crate::multiclass::group_rows_by_class;
use crate::split::{Folds, Holdout, find_duplicate_groups};
use crate::{Control, Error, Features, Labels, Result, Warning, WarningKind, random};

/// Labels that name the positive class, whatever its size.
const POSITIVE_LABELS: [&str; 6] = ["yes", "y", "true", "positive", "pos", "+"];

/// Keeps softness divided by a weight finite.
const MIN_WEIGHT: f64 = 1e-12;

/// Training data in which every row has a positive weight.
pub(crate) struct ValidatedData<'a> {
    source_features: Features<'a>,
    /// A copy without the rows of weight 0, if there were any.
    filtered_features: Option<OwnedFeatures>,
    holdout: Cow<'a, Holdout>,
    pub classes: &'a Classes,
    /// Each row's index in the caller's data.
    pub source_indices: Vec<usize>,
    /// Indices into `present_classes`.
    pub labels: Vec<u32>,
    /// The caller's codes of the classes that have rows.
    pub present_classes: Vec<u32>,
    /// Sample weight times class weight, scaled to mean 1.
    pub weights: Vec<f32>,
    /// The mean of `weights` before scaling.
    pub mean_weight: f64,
    /// The weight of each class in `present_classes`.
    pub class_weights: Vec<f64>,
    /// With two classes, the one that metrics count as positive.
    pub positive_class: Option<u32>,
}

impl<'a> ValidatedData<'a> {
    /// A whole data set, which must have at least two classes.
    pub fn new(training: &'a Training<'_>, common: &CommonParams) -> Result<Self> {
        Self::validate(training, common, false)
    }

    /// One batch of a stream, in which every class counts as present.
    pub fn from_batch(training: &'a Training<'_>, common: &CommonParams) -> Result<Self> {
        Self::validate(training, common, true)
    }

    fn validate(training: &'a Training<'_>, common: &CommonParams, is_batch: bool) -> Result<Self> {
        training.check_shapes()?;
        let classes = &training.labels.classes;
        let mut weighting = ClassWeighting::from_rows(training, common.class_weight.as_ref())?;
        match weighting.present_classes[..] {
            [] => {
                return Err(Error::data(
                    "all weights are zero, so there are no rows to learn from",
                ));
            }
            _ if is_batch => weighting.present_classes = (0..classes.len() as u32).collect(),
            [code] => {
                let name = &classes.names[code as usize];
                return Err(Error::data(format!(
                    "there is only one class ({name}) to learn from; at least two are needed"
                )));
            }
            _ => {}
        }
        let data = Self::from_weighting(training, &weighting);
        Ok(Self { positive_class: data.find_positive_class(common)?, ..data })
    }

    /// Some or all rows of the data set that `weighting` describes. Their shapes must be checked.
    pub fn from_weighting(training: &'a Training<'_>, weighting: &ClassWeighting) -> Self {
        let Labels { classes, codes } = training.labels;
        let ClassWeighting { present_classes, class_weights, mean_weight } = weighting;
        let get_weight = |row: usize| training.get_weight(row) * class_weights[codes[row] as usize];
        let get_label = |row: usize| present_classes.partition_point(|&code| code < codes[row]);
        let rows: Vec<usize> = (0..codes.len()).filter(|&row| get_weight(row) > 0.0).collect();
        let is_filtered = rows.len() < codes.len();
        Self {
            source_features: training.features.reborrow(),
            filtered_features: is_filtered.then(|| training.features.select_rows(&rows)),
            holdout: match is_filtered {
                true => Cow::Owned(training.holdout.select_rows(&rows)),
                false => Cow::Borrowed(&training.holdout),
            },
            classes,
            labels: rows.iter().map(|&row| get_label(row) as u32).collect(),
            weights: rows
                .iter()
                .map(|&row| (get_weight(row) / mean_weight).max(MIN_WEIGHT) as f32)
                .collect(),
            source_indices: rows,
            present_classes: present_classes.clone(),
            mean_weight: *mean_weight,
            class_weights: gather_values(class_weights, present_classes),
            positive_class: None,
        }
    }

    pub fn features(&self) -> Features<'_> {
        self.filtered_features.as_ref().map_or(self.source_features.reborrow(), OwnedFeatures::view)
    }

    pub fn row_count(&self) -> usize {
        self.labels.len()
    }

    /// The caller's row count, which includes the rows of weight 0.
    pub fn source_row_count(&self) -> usize {
        self.source_features.row_count()
    }

    pub fn class_count(&self) -> usize {
        self.present_classes.len()
    }

    /// The folds of the caller's holdout rule.
    pub fn create_folds(&self, common: &CommonParams, control: &Control) -> Result<Folds> {
        let seed = random::derive_seed(common.random_state, u64::MAX);
        // On millions of rows each step is long enough to delay cancellation.
        let duplicates = find_duplicate_groups(self.features(), &self.labels);
        control.check_cancelled()?;
        let folds =
            Folds::from_duplicates(&duplicates, &self.labels, &self.holdout, common.cv, seed);
        control.check_cancelled()?;
        Ok(folds.retain_known_classes(&self.labels))
    }

    /// Turns calibration off if groups, times or splits never hold out a sizeable class, since
    /// the link would learn never to predict it.
    pub fn restrict_calibration(
        &self,
        common: &mut CommonParams,
        control: &Control,
    ) -> Result<Option<Warning>> {
        if !common.calibrate || *self.holdout == Holdout::Random {
            return Ok(None);
        }
        let folds = self.create_folds(common, control)?;
        let min_row_count = (self.row_count() / (10 * self.class_count())).max(10);
        let is_untested = |rows: &Vec<u32>| {
            rows.len() >= min_row_count
                && rows.iter().all(|&row| folds.get_test_fold(row as usize).is_none())
        };
        let class =
            group_rows_by_class(&self.labels, self.class_count()).iter().position(is_untested);
        common.calibrate = class.is_none();
        Ok(class.map(|class| {
            let name = &self.classes.names[self.present_classes[class] as usize];
            let message = format!(
                "no fold both trains and tests on class {name}, so the probabilities are not \
                 calibrated; are the rows sorted or grouped by class?"
            );
            Warning::new(WarningKind::Data, message)
        }))
    }

    /// `pos_label`; else a label such as "yes", the greater number, or the rarer string.
    fn find_positive_class(&self, common: &CommonParams) -> Result<Option<u32>> {
        let classes = self.classes;
        match (classes.len(), &common.pos_label) {
            (2, Some(name)) => return find_class_code(classes, "pos_label", name).map(Some),
            (2, None) => {}
            (_, _) if common.threshold.is_none() => return Ok(None),
            (count, _) => {
                let message = format!("threshold needs two classes, and there are {count}");
                return Err(Error::data(message));
            }
        }
        let is_positive =
            |name: &String| POSITIVE_LABELS.iter().any(|label| name.eq_ignore_ascii_case(label));
        let second_count = self.labels.iter().filter(|&&label| label == 1).count();
        let by_count = classes.kind != LabelKind::Text || 2 * second_count <= self.row_count();
        Ok(Some(classes.names.iter().position(is_positive).unwrap_or(by_count.into()) as u32))
    }
}
