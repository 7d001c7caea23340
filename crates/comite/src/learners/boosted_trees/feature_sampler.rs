//! Selects the features that each tree may split on.

use rand::RngExt;
use rand::seq::index;

use super::config::BOOSTING;
use super::grower::LeafSplit;
use crate::random::Generator;

/// Samples features uniformly or, when only a small fraction is affordable, by their gains.
pub(super) struct FeatureSampler {
    sample_size: usize,
    is_weighted: bool,
    /// The gain of each feature at the root, in the last screening.
    root_gains: Vec<f32>,
    /// The gain of each feature's splits so far.
    split_gains: Vec<f32>,
}

impl FeatureSampler {
    pub fn new(feature_count: usize, max_features: Option<f64>) -> Self {
        let fraction = max_features.unwrap_or(BOOSTING.feature_fraction);
        let requested_size = (fraction * feature_count as f64).ceil() as usize;
        let max_size = BOOSTING.max_sampled_feature_count + feature_count.isqrt();
        let is_weighted = max_features.is_none() && requested_size > max_size;
        Self {
            sample_size: if is_weighted { max_size } else { requested_size },
            is_weighted,
            root_gains: Vec::new(),
            split_gains: vec![0.0; feature_count],
        }
    }

    /// Whether [`set_root_gains`](Self::set_root_gains) must be called before this round.
    pub fn needs_screening(&self, round: usize) -> bool {
        self.is_weighted && round.is_multiple_of(BOOSTING.screening_interval)
    }

    pub fn set_root_gains(&mut self, gains: Vec<f32>) {
        self.root_gains = gains;
    }

    pub fn record_splits(&mut self, splits: &[LeafSplit]) {
        for LeafSplit { split, .. } in splits {
            self.split_gains[split.feature_index] += split.gain;
        }
    }

    pub fn sample_features(&self, generator: &mut Generator) -> Vec<usize> {
        let feature_count = self.split_gains.len();
        if !self.is_weighted {
            return index::sample(generator, feature_count, self.sample_size).into_vec();
        }
        let size = self.sample_size as f32;
        let uniform_fraction = BOOSTING.uniform_feature_fraction;
        let compute_scale = |gains: &[f32]| {
            0.5 * (1.0 - uniform_fraction) * size / gains.iter().sum::<f32>().max(1e-20)
        };
        let (root_scale, split_scale) =
            (compute_scale(&self.root_gains), compute_scale(&self.split_gains));
        let uniform_probability = uniform_fraction * size / feature_count as f32;
        let is_sampled = |&index: &usize| {
            let gain = root_scale * self.root_gains[index] + split_scale * self.split_gains[index];
            generator.random::<f32>()
                < (uniform_probability + gain).min(BOOSTING.max_feature_probability)
        };
        (0..feature_count).filter(is_sampled).collect()
    }
}
