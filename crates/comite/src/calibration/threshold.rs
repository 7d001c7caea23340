//! Decision thresholds on the probability of the positive class.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::metrics::{ConfusionMatrix, Metric};
use crate::params::is_positive;

/// The standard normal quantile of a 95% interval.
const INTERVAL_QUANTILE: f64 = 1.96;

/// A target is uncertain if the interval extends this far below it.
const MAX_TARGET_SHORTFALL: f64 = 0.1;

/// When to predict the positive class. Written `0.2`, `recall=0.9`, `precision=0.9`, `cost=5:1`,
/// `f1`, `balanced_accuracy` or `mcc`.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// When its probability is at least this.
    Probability(f64),
    /// The highest threshold with this recall.
    Recall(f64),
    /// The lowest threshold with this precision.
    Precision(f64),
    /// The threshold with the lowest total cost.
    Cost {
        /// The cost of a false negative.
        false_negative: f64,
        /// The cost of a false positive.
        false_positive: f64,
    },
    /// The threshold that maximizes F1, balanced accuracy or MCC.
    Metric(Metric),
}

/// A held-out row of a binary problem.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BinaryPrediction {
    /// The predicted probability of the positive class.
    pub probability: f64,
    pub is_positive: bool,
    pub weight: f64,
}

/// The threshold that a rule selects.
pub(crate) struct SelectedThreshold {
    pub probability: f64,
    /// False if no threshold satisfies the rule, and this is the nearest.
    pub meets_target: bool,
    /// The 95% interval of the recall or precision, if too few rows support the rule's target.
    pub wide_interval: Option<[f64; 2]>,
}

/// A threshold, and the weight of the true and of the false positives at it.
#[derive(Clone, Copy)]
struct OperatingPoint {
    probability: f64,
    true_positives: f64,
    false_positives: f64,
}

impl OperatingPoint {
    fn compute_precision(&self) -> f64 {
        self.true_positives / (self.true_positives + self.false_positives)
    }
}

impl Threshold {
    /// The rule that maximizes `metric`; `None` if predicting the most probable class does.
    pub(crate) fn from_metric(metric: Metric) -> Option<Self> {
        matches!(metric, Metric::F1 | Metric::BalancedAccuracy | Metric::Mcc)
            .then_some(Self::Metric(metric))
    }

    pub(crate) fn is_in_range(self) -> bool {
        match self {
            Self::Probability(probability) => (0.0..=1.0).contains(&probability),
            Self::Metric(metric) => Self::from_metric(metric).is_some(),
            Self::Recall(target) | Self::Precision(target) => target > 0.0 && target <= 1.0,
            Self::Cost { false_negative, false_positive } => {
                is_positive(false_negative) && is_positive(false_positive)
            }
        }
    }

    /// Whether it is selected on held-out scores.
    pub(crate) fn needs_held_out(self) -> bool {
        !matches!(self, Self::Probability(_))
    }

    /// `None` if the rule needs held-out positives and there are none.
    pub(crate) fn select(self, rows: Vec<BinaryPrediction>) -> Option<SelectedThreshold> {
        if let Self::Probability(probability) = self {
            return Some(SelectedThreshold {
                probability,
                meets_target: true,
                wide_interval: None,
            });
        }
        let points = list_operating_points(rows.clone());
        let positives = points.last().map(|last| last.true_positives).filter(|&sum| sum > 0.0)?;
        // The rows that select a threshold overestimate its recall or precision. Counting one more
        // row as an error removes that bias, as in conformal prediction.
        let row_weight = positives / rows.iter().filter(|row| row.is_positive).count() as f64;
        let selected = match self {
            Self::Probability(_) => None,
            Self::Metric(metric) => find_best_point(metric, &points).map(|(point, _)| point),
            Self::Recall(target) => {
                let required = (target * (positives + row_weight)).min(positives);
                points.iter().find(|point| point.true_positives >= required)
            }
            Self::Precision(target) => {
                let find_lowest = |extra_weight: f64| {
                    points.iter().rfind(|point| {
                        let false_positives = point.false_positives + extra_weight;
                        OperatingPoint { false_positives, ..**point }.compute_precision() >= target
                    })
                };
                find_lowest(row_weight).or_else(|| find_lowest(0.0))
            }
            Self::Cost { false_negative, false_positive } => {
                let compute_cost = |point: &OperatingPoint| {
                    false_positive * point.false_positives - false_negative * point.true_positives
                };
                points.iter().min_by(|a, b| compute_cost(a).total_cmp(&compute_cost(b)))
            }
        };
        let find_nearest = || {
            points[1..]
                .iter()
                .max_by(|a, b| a.compute_precision().total_cmp(&b.compute_precision()))
        };
        let probability = selected.or_else(find_nearest)?.probability;
        let wide_interval = self.find_wide_interval(&rows, probability);
        Some(SelectedThreshold { probability, meets_target: selected.is_some(), wide_interval })
    }

    fn find_wide_interval(self, rows: &[BinaryPrediction], threshold: f64) -> Option<[f64; 2]> {
        let is_predicted = |row: &BinaryPrediction| row.probability >= threshold;
        let (target, trials): (f64, Vec<_>) = match self {
            Self::Recall(target) => (target, rows.iter().filter(|row| row.is_positive).collect()),
            Self::Precision(target) => {
                (target, rows.iter().filter(|row| is_predicted(row)).collect())
            }
            _ => return None,
        };
        let outcomes =
            trials.into_iter().map(|row| (row.is_positive && is_predicted(row), row.weight));
        let [low, high] = compute_wilson_interval(outcomes);
        (low < target - MAX_TARGET_SHORTFALL).then_some([low, high])
    }
}

/// The value of `metric` at its best threshold; `None` if it is undefined for `rows`.
pub(crate) fn maximize_metric(metric: Metric, rows: Vec<BinaryPrediction>) -> Option<f64> {
    find_best_point(metric, &list_operating_points(rows)).map(|(_, value)| value)
}

fn find_best_point(metric: Metric, points: &[OperatingPoint]) -> Option<(&OperatingPoint, f64)> {
    let OperatingPoint { true_positives: positives, false_positives: negatives, .. } =
        *points.last()?;
    let mut confusion = ConfusionMatrix::new(2, []);
    let values = points.iter().filter_map(|point| {
        let OperatingPoint { true_positives, false_positives, .. } = *point;
        confusion.counts[0].copy_from_slice(&[negatives - false_positives, false_positives]);
        confusion.counts[1].copy_from_slice(&[positives - true_positives, true_positives]);
        let value = match metric {
            Metric::F1 => confusion.compute_f1(1),
            Metric::Mcc => confusion.compute_mcc(),
            _ => confusion.compute_balanced_accuracy(),
        };
        Some((point, value?))
    });
    values.max_by(|(_, a), (_, b)| a.total_cmp(b))
}

/// Wilson's interval of a rate, from (is success, weight) pairs, at their effective sample size.
fn compute_wilson_interval(outcomes: impl Iterator<Item = (bool, f64)> + Clone) -> [f64; 2] {
    let total: f64 = outcomes.clone().map(|(_, weight)| weight).sum();
    let (mut rate, mut inverse_count) = (0.0, 0.0);
    for (is_success, weight) in outcomes {
        rate += f64::from(is_success) * weight / total;
        inverse_count += (weight / total).powi(2);
    }
    let prior = INTERVAL_QUANTILE.powi(2) * inverse_count;
    let radius = (prior * (rate * (1.0 - rate)).max(0.0) + prior * prior / 4.0).sqrt();
    [-radius, radius].map(|offset| (rate + prior / 2.0 + offset) / (1.0 + prior))
}

/// Every distinct threshold, from the highest. Each lies midway between two rows.
fn list_operating_points(mut rows: Vec<BinaryPrediction>) -> Vec<OperatingPoint> {
    rows.sort_by(|a, b| b.probability.total_cmp(&a.probability));
    let probability = rows.first().map_or(1.0, |row| row.probability).midpoint(1.0);
    let mut point = OperatingPoint { probability, true_positives: 0.0, false_positives: 0.0 };
    let mut points = vec![point];
    for (index, row) in rows.iter().enumerate() {
        match row.is_positive {
            true => point.true_positives += row.weight,
            false => point.false_positives += row.weight,
        }
        let next = rows.get(index + 1).map(|next| next.probability);
        if next != Some(row.probability) {
            point.probability = row.probability.midpoint(next.unwrap_or(0.0));
            points.push(point);
        }
    }
    points
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse_number = |text: &str| text.trim().parse::<f64>().ok();
        let threshold = match text.split_once('=') {
            None => parse_number(text)
                .map(Self::Probability)
                .or_else(|| Self::from_metric(serde_json::from_value(text.into()).ok()?)),
            Some(("recall", target)) => parse_number(target).map(Self::Recall),
            Some(("precision", target)) => parse_number(target).map(Self::Precision),
            Some(("cost", costs)) => {
                costs.split_once(':').and_then(|(false_negative, false_positive)| {
                    Some(Self::Cost {
                        false_negative: parse_number(false_negative)?,
                        false_positive: parse_number(false_positive)?,
                    })
                })
            }
            Some(_) => None,
        };
        threshold
            .ok_or_else(|| "expected a probability, recall=R, precision=P, cost=FN:FP, f1, balanced_accuracy or mcc".into())
    }
}

impl Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Probability(probability) => write!(f, "{probability}"),
            Self::Metric(metric) => f.write_str(metric.name()),
            Self::Recall(target) => write!(f, "recall={target}"),
            Self::Precision(target) => write!(f, "precision={target}"),
            Self::Cost { false_negative, false_positive } => {
                write!(f, "cost={false_negative}:{false_positive}")
            }
        }
    }
}

impl Serialize for Threshold {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Probability(probability) => serializer.serialize_f64(*probability),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Threshold {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Representation {
            Number(f64),
            Text(String),
        }
        match Representation::deserialize(deserializer)? {
            Representation::Number(probability) => Ok(Self::Probability(probability)),
            Representation::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::RngExt;

    use super::*;
    use crate::random;

    /// Scores are uniform in each class, so the true recall of a threshold t is 1 − t.
    fn generate_rows(positive_count: usize, seed: u64) -> Vec<BinaryPrediction> {
        let mut generator = random::create_generator(seed);
        let create_row = |index| BinaryPrediction {
            probability: generator.random(),
            is_positive: index < positive_count,
            weight: 1.0,
        };
        (0..1000).map(create_row).collect()
    }

    #[test]
    fn test_recall_threshold_is_unbiased_with_few_positives() {
        let compute_recall = |seed| {
            1.0 - Threshold::Recall(0.75).select(generate_rows(16, seed)).unwrap().probability
        };
        // The 12th of 16 positives would give 12/17.
        let mean = (0..500).map(compute_recall).sum::<f64>() / 500.0;
        assert!((0.75..0.79).contains(&mean), "{mean}");
    }

    #[test]
    fn test_interval_is_reported_only_for_few_positives() {
        let find_interval =
            |count| Threshold::Recall(0.9).select(generate_rows(count, 0)).unwrap().wide_interval;
        let [low, high] = find_interval(10).unwrap();
        assert!((low - 0.7225).abs() < 1e-3 && (high - 1.0).abs() < 1e-9, "{low} {high}");
        assert_eq!(find_interval(200), None);
    }

    #[test]
    fn test_metric_rule_equals_exhaustive_search() {
        let mut generator = random::create_generator(0);
        for name in ["f1", "balanced_accuracy", "mcc"].repeat(10) {
            let rule: Threshold = name.parse().unwrap();
            let Threshold::Metric(metric) = rule else { panic!("{name} parsed as {rule}") };
            let draw_row = |_| {
                let probability = f64::from(generator.random_range(1..20)) / 20.0;
                let is_positive = generator.random_bool(probability / 2.0);
                BinaryPrediction { probability, is_positive, weight: generator.random() }
            };
            let rows: Vec<_> = (0..60).map(draw_row).collect();
            let (labels, weights): (Vec<u32>, Vec<f64>) =
                rows.iter().map(|row| (u32::from(row.is_positive), row.weight)).unzip();
            let compute_loss = |threshold: f64| {
                let logits = Array2::from_shape_fn((rows.len(), 2), |(row, class)| {
                    [threshold, rows[row].probability][class]
                });
                metric.compute_loss(logits.view(), &labels, Some(&weights), 1)
            };
            let losses = (0..=40).map(|step| compute_loss(f64::from(step) / 40.0));
            let selected = rule.select(rows.clone()).unwrap().probability;
            assert!(compute_loss(selected) <= losses.fold(1.0, f64::min) + 1e-12, "{rule}");
        }
    }
}
