//! The default model: a weighted sum of committees and boosted trees.

use std::collections::BTreeSet;

use ndarray::Array2;
use serde_json::Value;

use crate::calibration::{MonotoneLink, convert_to_link_inputs, convert_to_logits};
use crate::learners::boosted_trees::BoostedTreesModel;
use crate::learners::committee::{CommitteeModel, ComponentKind};
use crate::learners::metric::LearnedMetric;
use crate::linalg::Matrix;
use crate::{Control, Result, check_invariant};

/// With two classes, the log odds are `intercept` + Σ weight × link(a component's log odds). With
/// more, a class's logit is Σ weight × link(a component's log probability).
#[derive(Debug, Clone, PartialEq)]
pub struct BlendModel {
    /// At least one is a committee.
    pub components: Vec<BlendComponent>,
    /// Always 0 with more than two classes.
    pub intercept: f64,
}

/// One term of a [`BlendModel`].
#[derive(Debug, Clone, PartialEq)]
pub struct BlendComponent {
    /// Computes logits from preprocessed rows.
    pub model: ComponentModel,
    /// Corrects their tails.
    pub link: MonotoneLink,
    /// At least 0. The weights need not sum to 1.
    pub weight: f64,
}

/// The models that can be blended.
#[derive(Debug, Clone, PartialEq)]
pub enum ComponentModel {
    /// A committee on the preprocessed rows.
    Committee(CommitteeModel),
    /// A committee on the rows that `metric` transforms.
    MetricCommittee {
        /// Transforms the preprocessed rows.
        metric: LearnedMetric,
        /// Trained on the transformed rows.
        committee: CommitteeModel,
    },
    /// A committee with the linear kernel.
    LinearCommittee(CommitteeModel),
    /// Gradient-boosted trees.
    BoostedTrees(BoostedTreesModel),
}

impl From<CommitteeModel> for BlendModel {
    /// The blend whose logits are exactly the committee's.
    fn from(committee: CommitteeModel) -> Self {
        let model = ComponentModel::Committee(committee);
        let component = BlendComponent { model, link: MonotoneLink::default(), weight: 1.0 };
        Self { components: vec![component], intercept: 0.0 }
    }
}

impl BlendModel {
    /// The committee, if the blend's logits are exactly its own.
    pub fn as_plain_committee(&self) -> Option<&CommitteeModel> {
        match &self.components[..] {
            [BlendComponent { model: ComponentModel::Committee(committee), link, weight: 1.0 }]
                if *link == MonotoneLink::default() && self.intercept == 0.0 =>
            {
                Some(committee)
            }
            _ => None,
        }
    }

    /// Each committee among the components.
    pub fn iter_committees(&self) -> impl Iterator<Item = (ComponentKind, &CommitteeModel)> {
        let models = self.components.iter().map(|component| &component.model);
        models.filter_map(|model| Some((model.kind(), model.as_committee()?)))
    }

    /// The training rows that have a coefficient in any committee, in order.
    pub fn list_support_indices(&self) -> Vec<usize> {
        let rows = self.iter_committees().flat_map(|(_, model)| model.list_support_indices());
        BTreeSet::from_iter(rows).into_iter().collect()
    }

    /// A JSON object from every candidate's name to its fraction of the weight; 0 if it is absent.
    pub fn encode_weights(&self) -> Value {
        use ComponentKind::{BoostedTrees, Committee, LinearCommittee, MetricCommittee};
        let zeros = [Committee, MetricCommittee, LinearCommittee, BoostedTrees].map(|it| (it, 0.0));
        let weights = zeros.into_iter().chain(self.list_weights());
        weights.map(|(kind, weight)| (kind.name(), weight)).collect()
    }

    /// Each component's fraction of the total weight.
    pub fn list_weights(&self) -> Vec<(ComponentKind, f64)> {
        let total: f64 = self.components.iter().map(|component| component.weight).sum();
        let equal = 1.0 / self.components.len() as f64;
        let normalize = |BlendComponent { model, weight, .. }: &BlendComponent| {
            (model.kind(), if total > 0.0 { weight / total } else { equal })
        };
        self.components.iter().map(normalize).collect()
    }

    pub(crate) fn compute_logits(&self, matrix: &Matrix, control: &Control) -> Result<Array2<f64>> {
        if let Some(committee) = self.as_plain_committee() {
            return committee.compute_logits(matrix, control);
        }
        let class_count = self.iter_committees().next().map_or(0, |(_, first)| first.class_count);
        let values_per_row = if class_count == 2 { 1 } else { class_count };
        let mut sums = vec![self.intercept; matrix.row_count() * values_per_row];
        let active = self.components.iter().filter(|component| component.weight > 0.0);
        let subtask = control.create_subtask(1.0 / active.clone().count().max(1) as f64);
        for BlendComponent { model, link, weight } in active {
            let logits = model.compute_logits(matrix, &subtask)?;
            link.add_outputs(&convert_to_link_inputs(logits.view()), *weight, &mut sums);
        }
        Ok(convert_to_logits(&sums, class_count))
    }

    pub(crate) fn validate(&self, layout: &Matrix, class_count: usize) -> Result<()> {
        check_invariant(self.iter_committees().next().is_some(), "the blend has no committee")?;
        self.components.iter().try_for_each(|BlendComponent { model, link, .. }| {
            check_invariant(
                link.is_valid(),
                "a link's knots are unsorted or do not match its slopes",
            )?;
            match model {
                ComponentModel::Committee(committee)
                | ComponentModel::LinearCommittee(committee) => {
                    committee.validate(layout, class_count)
                }
                ComponentModel::MetricCommittee { metric, committee } => {
                    metric.validate(layout.column_count())?;
                    committee.validate(&Matrix::new(metric.output_count(), 0), class_count)
                }
                ComponentModel::BoostedTrees(trees) => trees.validate(layout, class_count),
            }
        })
    }
}

impl ComponentModel {
    /// Which of the candidates this is.
    pub fn kind(&self) -> ComponentKind {
        match self {
            Self::Committee(_) => ComponentKind::Committee,
            Self::MetricCommittee { .. } => ComponentKind::MetricCommittee,
            Self::LinearCommittee(_) => ComponentKind::LinearCommittee,
            Self::BoostedTrees(_) => ComponentKind::BoostedTrees,
        }
    }

    fn as_committee(&self) -> Option<&CommitteeModel> {
        match self {
            Self::Committee(committee)
            | Self::MetricCommittee { committee, .. }
            | Self::LinearCommittee(committee) => Some(committee),
            Self::BoostedTrees(_) => None,
        }
    }

    pub(crate) fn compute_logits(&self, matrix: &Matrix, control: &Control) -> Result<Array2<f64>> {
        match self {
            Self::Committee(committee) | Self::LinearCommittee(committee) => {
                committee.compute_logits(matrix, control)
            }
            Self::MetricCommittee { metric, committee } => {
                committee.compute_logits(&metric.transform(matrix, control)?, control)
            }
            Self::BoostedTrees(trees) => trees.compute_logits(matrix, control),
        }
    }
}
