//! The parameters that scikit-learn resolves on all rows, whatever their weights.

use super::learner::Learner;
use crate::training::{ClassWeight, Training};
use crate::{Control, Labels, Result};

impl Learner {
    /// A copy in which the SVM's and the perceptron's `class_weight=balanced`, and the SVM's
    /// unscaled `gamma=scale`, ignore the sample weights, as in scikit-learn.
    pub(super) fn resolve_unweighted_params(
        &self,
        training: &Training<'_>,
        control: &Control,
    ) -> Result<Self> {
        training.check_shapes()?;
        let mut resolved = self.clone();
        let (Self::Svm(_) | Self::Perceptron(_), Some(weights)) = (self, training.weights) else {
            return Ok(resolved);
        };
        if self.common().class_weight == Some(ClassWeight::Balanced) {
            resolved.common_mut().class_weight = Some(balance_row_counts(training.labels));
        }
        if let Self::Svm(params) = &mut resolved
            && params.has_pooled_gamma()
            && weights.contains(&0.0)
        {
            params.fit_pooled_gamma(training.features, control)?;
        }
        Ok(resolved)
    }
}

fn balance_row_counts(labels: &Labels) -> ClassWeight {
    let counts = labels.count_classes();
    let present = labels.classes.names.iter().zip(counts).filter(|&(_, count)| count > 0);
    let mean_count = labels.codes.len() as f64 / present.clone().count() as f64;
    ClassWeight::ByName(
        present.map(|(name, count)| (name.clone(), mean_count / count as f64)).collect(),
    )
}
