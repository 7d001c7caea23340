//! `--report`: a self-contained HTML page.

mod chart;
mod critical_difference;
mod cross_validation;
mod decision_boundary;
mod diagnostics;
mod html;
mod importance;
mod metrics;
mod pages;
mod reservoir;

pub use pages::{ModelReport, render_comparison};
pub use reservoir::ReservoirSampler;
