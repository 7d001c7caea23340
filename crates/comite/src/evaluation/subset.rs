//! Subsets of the training data.

use std::collections::HashMap;

use crate::data::OwnedFeatures;
use crate::estimator::{Model, Prediction};
use crate::metrics::LabeledPredictions;
use crate::split::{Holdout, Split, compute_stratified_order, duplicates::find_duplicate_groups};
use crate::training::Training;
use crate::{Error, Labels, Result};

/// An owned subset of the rows of a [`Training`].
#[derive(Debug, Clone)]
pub struct OwnedTraining {
    /// The features of the selected rows.
    pub features: OwnedFeatures,
    /// Their labels.
    pub labels: Labels,
    /// Their sample weights, if any.
    pub weights: Option<Vec<f64>>,
    /// The splitting strategy, restricted to them.
    pub holdout: Holdout,
}

impl OwnedTraining {
    /// Copies the rows at `row_indices`, which must be distinct.
    pub fn from_rows(data: &Training<'_>, row_indices: &[usize]) -> Self {
        Self {
            features: data.features.select_rows(row_indices),
            labels: data.labels.select_rows(row_indices),
            weights: data
                .weights
                .map(|weights| row_indices.iter().map(|&row| weights[row]).collect()),
            holdout: data.holdout.select_rows(row_indices),
        }
    }

    /// Borrows the subset.
    pub fn as_training(&self) -> Training<'_> {
        Training {
            features: self.features.view(),
            labels: &self.labels,
            weights: self.weights.as_deref(),
            holdout: self.holdout.clone(),
        }
    }

    /// Pairs a model's prediction for these rows with their labels.
    pub fn score_prediction<'a>(
        &'a self,
        model: &Model,
        prediction: &'a Prediction,
    ) -> LabeledPredictions<'a> {
        LabeledPredictions {
            logits: prediction.logits.view(),
            predicted: &prediction.codes,
            labels: &self.labels.codes,
            weights: self.weights.as_deref(),
            positive_class: model.positive_class.unwrap_or(1),
        }
    }
}

/// Splits into a stratified training sample and a test set, both in the original row order. With
/// times, the sample is the earliest rows. Groups and equal times are never divided, so the sample
/// may have fewer than `train_row_count` rows. No test row duplicates a training row.
pub fn create_sample_split(
    data: &Training<'_>,
    train_row_count: usize,
    seed: u64,
) -> Result<Split> {
    let labels = &data.labels.codes;
    data.holdout.validate(labels.len())?;
    if train_row_count >= labels.len() {
        let row_count = labels.len();
        return Err(Error::data(format!(
            "training on {train_row_count} of {row_count} rows leaves no test rows"
        )));
    }
    let duplicates = find_duplicate_groups(data.features, labels);
    let is_sampled = match &data.holdout {
        Holdout::Time(times) => {
            let (_, &mut split_time, _) =
                times.clone().select_nth_unstable_by(train_row_count, f64::total_cmp);
            times.iter().map(|&time| time < split_time).collect()
        }
        Holdout::Groups(groups) => sample_groups(labels, groups, train_row_count, seed),
        _ => sample_groups(labels, &duplicates, train_row_count, seed),
    };
    let (train, mut test): (Vec<usize>, _) = (0..labels.len()).partition(|&row| is_sampled[row]);
    if train.is_empty() {
        let message = format!(
            "cannot sample {train_row_count} training rows: every group, or the earliest time, has more"
        );
        return Err(Error::Data(message));
    }
    let mut is_trained_on = vec![false; labels.len()];
    train.iter().for_each(|&row| is_trained_on[duplicates[row] as usize] = true);
    test.retain(|&row| !is_trained_on[duplicates[row] as usize]);
    if test.is_empty() {
        return Err(Error::data(format!(
            "every row outside the {train_row_count} training rows duplicates one of them, which leaves no test rows"
        )));
    }
    Ok(Split { train, test })
}

/// A row mask for a stratified sample of complete groups, with at most `capacity` rows.
pub(super) fn sample_groups(
    labels: &[u32],
    groups: &[u32],
    mut capacity: usize,
    seed: u64,
) -> Vec<bool> {
    let (mut group_indices, mut rows_by_group) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (row, group) in groups.iter().enumerate() {
        let index = *group_indices.entry(group).or_insert(rows_by_group.len());
        rows_by_group.resize(rows_by_group.len().max(index + 1), Vec::new());
        rows_by_group[index].push(row);
    }
    let first_labels: Vec<u32> =
        rows_by_group.iter().map(|group_rows| labels[group_rows[0]]).collect();
    let mut is_sampled = vec![false; labels.len()];
    for group in compute_stratified_order(&first_labels, 1, seed) {
        let group_rows = &rows_by_group[group as usize];
        if let Some(remaining) = capacity.checked_sub(group_rows.len()) {
            capacity = remaining;
            group_rows.iter().for_each(|&row| is_sampled[row] = true);
        }
    }
    is_sampled
}
