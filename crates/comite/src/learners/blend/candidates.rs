//! Which candidates a fit trains: from the parameters, the shape of the data, and held-out losses.

use super::config::BLEND;
use crate::learners::committee::{CommitteeParams, ComponentKind};
use crate::preprocessing::{Preprocessor, Scaling};
use crate::training::{TrainingSet, ValidatedData};

/// Whether a candidate is trained, and whether it may be dropped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Inclusion {
    Excluded,
    Optional,
    Required,
}

/// The candidates of one fit.
#[derive(Debug, Clone, Copy)]
pub(super) struct CandidateSet {
    /// In the order of [`ComponentKind`]'s variants.
    inclusions: [Inclusion; 4],
}

impl CandidateSet {
    pub fn new(params: &CommitteeParams, data: &ValidatedData<'_>) -> Self {
        use Inclusion::{Excluded, Optional, Required};
        let CommitteeParams { kernel, gamma, softness, combine, components, .. } = params;
        // Any of these asks for the paper's method alone.
        let is_specified =
            kernel.len() + gamma.len() + softness.len() + components.len() > 0 || combine.is_some();
        let is_automatic = !is_specified
            && params.common.calibrate
            && data.features().column_count() <= BLEND.max_columns_per_row * data.row_count()
            && data.row_count() >= BLEND.min_rows_per_class * data.class_count()
            && data.class_count() <= BLEND.max_class_count;
        let resolve = |choice: Option<bool>| match choice {
            Some(true) => Required,
            None if is_automatic => Optional,
            _ => Excluded,
        };
        let (metric, trees) = (resolve(params.metric_learning), resolve(params.boosting));
        if components.len() == 0 {
            let is_blend = is_automatic && (metric, trees) != (Excluded, Excluded);
            return Self {
                inclusions: [Optional, metric, if is_blend { Optional } else { Excluded }, trees],
            };
        }
        let find = |kind| if components.0.contains(&kind) { Required } else { Excluded };
        let metric = match params.metric_learning {
            None => find(ComponentKind::MetricCommittee),
            Some(_) => metric,
        };
        let (committee, linear) =
            (find(ComponentKind::Committee), find(ComponentKind::LinearCommittee));
        Self { inclusions: [committee, metric, linear, trees] }
    }

    pub fn includes(&self, kind: ComponentKind) -> bool {
        self.inclusions[kind as usize] != Inclusion::Excluded
    }

    pub fn requires(&self, kind: ComponentKind) -> bool {
        self.inclusions[kind as usize] == Inclusion::Required
    }

    /// Whether any candidate but the plain committee may be dropped.
    pub fn has_choices(&self) -> bool {
        self.inclusions[1..].contains(&Inclusion::Optional)
    }

    /// Whether there is any candidate but the plain committee.
    pub fn is_blend(&self) -> bool {
        self.inclusions[1..] != [Inclusion::Excluded; 3]
    }

    /// Drops a candidate, unless it is required.
    pub fn exclude(&mut self, kind: ComponentKind) {
        if !self.requires(kind) {
            self.inclusions[kind as usize] = Inclusion::Excluded;
        }
    }

    /// Drops every optional candidate but the plain committee.
    pub fn retain_committee_only(&mut self) {
        use ComponentKind::{BoostedTrees, LinearCommittee, MetricCommittee};
        [MetricCommittee, LinearCommittee, BoostedTrees]
            .into_iter()
            .for_each(|kind| self.exclude(kind));
    }
}

/// Whether the columns are many graded values of one unit, as pixels and spectra are. No single
/// one of them says much, so a kernel suits them better than splits or weights do.
pub(super) fn are_columns_homogeneous(
    preprocessor: &Preprocessor,
    training_set: &TrainingSet,
) -> bool {
    if preprocessor.input_count < BLEND.min_signal_column_count
        || !preprocessor.categorical_columns.is_empty()
        || !matches!(preprocessor.scaling, Scaling::None | Scaling::Range)
    {
        return false;
    }
    let matrix = &training_set.matrix;
    let rows = (0..matrix.row_count()).step_by(matrix.row_count().div_ceil(64));
    let values = rows.flat_map(|row| matrix.row(row).iter_values());
    let mut values: Vec<(usize, u32)> =
        values.map(|(column, value)| (column, value.to_bits())).collect();
    values.sort_unstable();
    values.dedup();
    let value_counts = values.chunk_by(|(a, _), (b, _)| a == b).map(<[_]>::len);
    // A binary column has at most two values.
    4 * value_counts.clone().filter(|&count| count > 2).count() > value_counts.count()
}
