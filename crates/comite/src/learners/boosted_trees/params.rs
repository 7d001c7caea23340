//! The parameters of boosted trees.

use crate::params::{declare_params, is_non_negative, is_positive};
use crate::training::CommonParams;

declare_params! {
    /// The parameters of gradient-boosted trees. `None` means selected from the size of the data.
    pub struct BoostedTreesParams {
        n_estimators: Option<usize> = None,
            "the number of trees; with early_stopping, the maximum", "an integer, at least 1",
            |params| params.n_estimators != Some(0);
        learning_rate: f64 = 0.1,
            "the factor on each tree's leaf values", "a number above 0 and up to 1",
            |params| is_positive(params.learning_rate) && params.learning_rate <= 1.0;
        max_leaf_nodes: Option<usize> = None,
            "the maximum number of leaves of a tree", "an integer from 2 to 256",
            |params| params.max_leaf_nodes.is_none_or(|count| (2..=256).contains(&count));
        min_samples_leaf: Option<usize> = None,
            "the minimum number of training rows in a leaf", "an integer, at least 1",
            |params| params.min_samples_leaf != Some(0);
        l2_regularization: f64 = 0.3,
            "the L2 penalty on leaf values", "a number from 0 to 1e12",
            |params| is_non_negative(params.l2_regularization) && params.l2_regularization <= 1e12;
        max_features: Option<f64> = None,
            "the fraction of the features that each tree may split on",
            "a number above 0 and up to 1",
            |params| params.max_features.is_none_or(|value| is_positive(value) && value <= 1.0);
        early_stopping: bool = true,
            "select the number of trees on held-out rows", "true or false";
    }
    flatten {
        common: CommonParams = CommonParams::default();
    }
}
