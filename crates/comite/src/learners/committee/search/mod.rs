//! Hyperparameter search by successive halving on held-out scores.

mod config;
mod coupling;
mod evaluator;
mod halving;
mod sampling;
pub(crate) mod scaling;
mod scorer;
pub(crate) mod space;

pub(crate) use halving::{HyperparameterSearch, SearchResult};
pub(crate) use sampling::{compute_sample_order, take_sample};
