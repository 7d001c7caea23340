//! Calibration of one class pair of a one-vs-one model.

use super::sigmoid::{BinaryScore, Sigmoid};

/// The prior slope among more than two classes. Coupling flat sigmoids would let the many pairs
/// that do not concern a row outweigh the one that does.
const COUPLING_SLOPE: f64 = 8.0;

/// With this many held-out rows, a pair's own sigmoid and the prior have equal weight.
const PRIOR_ROW_COUNT: f64 = 50.0;

/// One sigmoid for each component of a blend, such that their logits sum to a calibrated one.
/// `scores` holds each component's held-out scores of the same rows; `None` gives the defaults.
pub(crate) fn fit_pair_sigmoids(
    scores: Option<&[&[BinaryScore]]>,
    component_count: usize,
    class_count: usize,
) -> Vec<Sigmoid> {
    match scores {
        Some(scores) if class_count > 2 => fit_for_coupling(scores),
        Some(scores) => fit_blend(scores),
        None => {
            let slope = if class_count > 2 { COUPLING_SLOPE } else { Sigmoid::DEFAULT.slope };
            vec![Sigmoid { slope: slope / component_count as f64, intercept: 0.0 }; component_count]
        }
    }
}

/// Sigmoids that ignore the scores, and whose logits sum to `logit`.
pub(crate) fn create_constant_sigmoids(logit: f64, component_count: usize) -> Vec<Sigmoid> {
    vec![Sigmoid { slope: 0.0, intercept: logit / component_count as f64 }; component_count]
}

/// The slopes below and above score 0 of a link that keeps the sign of every score. Fitting each
/// row together with its mirror image leaves no intercept.
pub(super) fn fit_pair_slopes(rows: impl Iterator<Item = BinaryScore>) -> [f64; 2] {
    let mut sides = [Vec::new(), Vec::new()];
    for BinaryScore { score, positive, weight } in rows {
        let weight = weight / 2.0;
        let mirrored = BinaryScore { score: -score, positive: !positive, weight };
        sides[usize::from(score > 0.0)].extend([BinaryScore { score, positive, weight }, mirrored]);
    }
    sides.map(|rows| Sigmoid::fit(&rows).slope)
}

fn fit_blend(scores: &[&[BinaryScore]]) -> Vec<Sigmoid> {
    let sigmoids: Vec<Sigmoid> = scores.iter().map(|rows| Sigmoid::fit(rows)).collect();
    if scores.len() == 1 {
        return sigmoids;
    }
    // A mean of calibrated logits is underconfident, so it is calibrated again.
    let factor = 1.0 / (scores.len() as f64 * Sigmoid::DEFAULT.slope);
    let blend_row = |(index, &row): (usize, &BinaryScore)| {
        let terms = sigmoids.iter().zip(scores);
        let mean = terms.map(|(sigmoid, rows)| factor * sigmoid.logit(rows[index].score.into()));
        BinaryScore { score: mean.sum::<f64>() as f32, ..row }
    };
    let outer = Sigmoid::fit(&scores[0].iter().enumerate().map(blend_row).collect::<Vec<_>>());
    let compose = |inner: &Sigmoid| Sigmoid {
        slope: outer.slope * factor * inner.slope,
        intercept: outer.slope * factor * inner.intercept + outer.intercept / scores.len() as f64,
    };
    sigmoids.iter().map(compose).collect()
}

/// Few rows give a flat and noisy sigmoid however well they are separated, and coupling would sum
/// that noise. So it is shrunk towards the prior, in proportion to the pair's Youden index.
fn fit_for_coupling(scores: &[&[BinaryScore]]) -> Vec<Sigmoid> {
    let compute_recall = |positive: bool| {
        let rows = scores.iter().copied().flatten().filter(|row| row.positive == positive);
        match rows.clone().count() {
            0 => 1.0,
            count => rows.filter(|row| (row.score > 0.0) == positive).count() as f64 / count as f64,
        }
    };
    let youden_index = (compute_recall(true) + compute_recall(false) - 1.0).max(0.0);
    let shrinkage = youden_index * PRIOR_ROW_COUNT / (PRIOR_ROW_COUNT + scores[0].len() as f64);
    let shrink = |Sigmoid { slope, intercept }| Sigmoid {
        slope: (1.0 - shrinkage) * slope + shrinkage * COUPLING_SLOPE / scores.len() as f64,
        intercept: (1.0 - shrinkage) * intercept,
    };
    fit_blend(scores).into_iter().map(shrink).collect()
}
