//! Warns where random folds may understate the error, with the estimate that other folds give.

use ndarray::Axis;

use super::subset::{OwnedTraining, sample_groups};
use crate::data::{OwnedFeatures, Table};
use crate::split::{Dependence, Holdout, detect_dependence};
use crate::typing::{Schema, format_column_name};
use crate::{Control, Learner, Result, Training, Warning, WarningKind};

/// The second estimate comes from a fit on at most this many rows, which bounds its cost.
const MAX_SAMPLE_ROWS: usize = 10_000;

/// The fraction of `time_limit` that this fit may add.
const TIME_LIMIT_FRACTION: f64 = 0.05;

/// What the user of a front end does to select other folds, as imperative clauses.
#[derive(Debug, Clone, Copy)]
pub struct HoldoutRemedies {
    /// How to make a column the groups.
    pub groups: &'static str,
    /// How to make a column the time.
    pub time: &'static str,
}

/// A warning for a repeating id with one label each, and for a sorted date column. Each costs a
/// fit of `learner` without that column and with the folds that it defines.
pub fn check_holdout(
    learner: &Learner,
    data: &Training<'_>,
    schema: Option<&Schema>,
    remedies: HoldoutRemedies,
    control: &Control,
) -> Result<Vec<Warning>> {
    if data.holdout != Holdout::Random || data.features.column_count() < 2 {
        return Ok(Vec::new());
    }
    data.check_shapes()?;
    let create_warning = |dependence: Dependence| {
        let name = format_column_name(&data.features.get_column_name(dependence.column));
        let problem = match dependence.holdout {
            Holdout::Time(_) => format!(
                "the rows are sorted by {name}, so random folds train on the future; if new rows are later, {}",
                remedies.time
            ),
            _ => format!(
                "{name} repeats with one label for each value, like an id, so random folds may leak; if new rows have new values, {}",
                remedies.groups
            ),
        };
        let estimate = describe_estimate(learner, data, dependence, control);
        control.check_cancelled()?;
        Ok(Warning::new(WarningKind::Data, problem + &estimate.unwrap_or_default()))
    };
    detect_dependence(data.features, &data.labels.codes, schema)
        .into_iter()
        .map(create_warning)
        .collect()
}

/// `None` if those folds give no estimate.
fn describe_estimate(
    learner: &Learner,
    data: &Training<'_>,
    Dependence { column, holdout }: Dependence,
    control: &Control,
) -> Option<String> {
    let (labels, mut learner) = (&data.labels.codes, learner.clone());
    let common = learner.common_mut();
    common.calibrate = true;
    common.time_limit = common.time_limit.map(|seconds| seconds * TIME_LIMIT_FRACTION);
    let rows: Vec<usize> = match &holdout {
        Holdout::Groups(groups) => {
            let is_sampled = sample_groups(labels, groups, MAX_SAMPLE_ROWS, common.random_state);
            (0..labels.len()).filter(|&row| is_sampled[row]).collect()
        }
        _ => (0..labels.len()).step_by(labels.len().div_ceil(MAX_SAMPLE_ROWS)).collect(),
    };
    let mut sample = OwnedTraining::from_rows(&Training { holdout, ..data.clone() }, &rows);
    sample.features = remove_column(sample.features, column)?;
    let model = learner.fit_with(&sample.as_training(), &control.create_subtask(0.0)).ok()?;
    let estimate =
        format!(", which estimates an error of {:.1}%", 100.0 * model.summary.held_out_error?);
    Some(match model.summary.row_count {
        count if count < labels.len() => format!("{estimate} on a sample of {count} rows"),
        _ => estimate,
    })
}

fn remove_column(features: OwnedFeatures, column: usize) -> Option<OwnedFeatures> {
    let others: Vec<usize> =
        (0..features.view().column_count()).filter(|&other| other != column).collect();
    Some(match features {
        OwnedFeatures::F32(array) => OwnedFeatures::F32(array.select(Axis(1), &others)),
        OwnedFeatures::F64(array) => OwnedFeatures::F64(array.select(Axis(1), &others)),
        OwnedFeatures::Sparse(_) => return None,
        OwnedFeatures::Table(table) => {
            let (row_count, mut columns) = (table.rows(), table.into_columns());
            columns.remove(column);
            OwnedFeatures::Table(Table::new(row_count, columns).ok()?)
        }
    })
}
