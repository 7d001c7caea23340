//! Which classes have rows, and how the rows are weighted.

use serde::{Deserialize, Serialize};

use super::input::Training;
use super::params::ClassWeight;
use crate::data::Classes;
use crate::{Error, Result};

/// Statistics of the whole data set, on which all its partitions must agree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ClassWeighting {
    /// The codes of the classes that have rows of positive weight.
    pub present_classes: Vec<u32>,
    /// The weight of each class, by code.
    pub class_weights: Vec<f64>,
    /// The mean of sample weight times class weight, where that is positive.
    pub mean_weight: f64,
}

impl ClassWeighting {
    pub fn from_rows(training: &Training<'_>, class_weight: Option<&ClassWeight>) -> Result<Self> {
        let codes = &training.labels.codes;
        let sample_weights = (0..codes.len()).map(|row| training.get_weight(row));
        let classes = &training.labels.classes;
        let totals = sum_class_weights(codes, sample_weights.clone(), classes.len());
        let weighting = Self::from_totals(classes, &totals, codes.len(), class_weight)?;
        let weights = sample_weights
            .zip(codes)
            .map(|(weight, &code)| weight * weighting.class_weights[code as usize])
            .filter(|&weight| weight > 0.0);
        let row_count = weights.clone().count() as f64;
        // Dividing each term keeps the sum of very large weights finite.
        Ok(Self { mean_weight: weights.map(|weight| weight / row_count).sum(), ..weighting })
    }

    /// `totals` holds the sum of each class's sample weights over `row_count` rows.
    pub fn from_totals(
        classes: &Classes,
        totals: &[f64],
        row_count: usize,
        class_weight: Option<&ClassWeight>,
    ) -> Result<Self> {
        let class_weights = compute_class_weights(classes, totals, class_weight)?;
        let weighted = totals.iter().zip(&class_weights).map(|(total, weight)| total * weight);
        let present = (0..).zip(weighted.clone()).filter(|&(_, total)| total > 0.0);
        Ok(Self {
            present_classes: present.map(|(code, _)| code).collect(),
            mean_weight: weighted.sum::<f64>() / row_count as f64,
            class_weights,
        })
    }
}

/// The sum of `weights` for each class.
pub(super) fn sum_class_weights(
    labels: &[u32],
    weights: impl Iterator<Item = f64>,
    class_count: usize,
) -> Vec<f64> {
    let mut totals = vec![0.0; class_count];
    labels.iter().zip(weights).for_each(|(&label, weight)| totals[label as usize] += weight);
    totals
}

fn compute_class_weights(
    classes: &Classes,
    totals: &[f64],
    class_weight: Option<&ClassWeight>,
) -> Result<Vec<f64>> {
    let mut weights = vec![1.0; classes.len()];
    match class_weight {
        None => {}
        Some(ClassWeight::Balanced) => {
            let present_count = totals.iter().filter(|&&total| total > 0.0).count();
            let mean_total = totals.iter().sum::<f64>() / present_count as f64;
            let balance = |&total: &f64| if total > 0.0 { mean_total / total } else { 0.0 };
            weights = totals.iter().map(balance).collect();
        }
        Some(ClassWeight::ByName(by_name)) => {
            // A fold may lack a rare class, so an unknown key is only an error while some class
            // has no key.
            let is_known = |name: &&String| classes.find_code(name).is_some();
            let is_complete = by_name.keys().filter(is_known).count() == classes.len();
            for (name, &weight) in by_name.iter().filter(|(name, _)| !is_complete || is_known(name))
            {
                weights[find_class_code(classes, "a key of class_weight", name)? as usize] = weight;
            }
        }
    }
    Ok(weights)
}

/// The code of the class `name`, which is the value of `parameter`.
pub(super) fn find_class_code(classes: &Classes, parameter: &str, name: &str) -> Result<u32> {
    classes.find_code(name).ok_or_else(|| {
        let allowed = format!("one of the classes ({})", classes.names.join(", "));
        Error::parameter(parameter, allowed, name)
    })
}
