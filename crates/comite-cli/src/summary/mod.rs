//! Summaries of models, evaluations and comparisons, for the terminal, JSON and the report.

pub mod comparison;
mod comparison_export;
pub mod evaluation;
pub mod layout;
pub mod model;
