//! The default model: committees and boosted trees, blended with weights from held-out rows.

mod candidates;
mod combine;
mod config;
mod distributed;
mod fit;
mod model;
mod trainer;

pub(crate) use distributed::{DistributedBlend, ScoredRows};
pub(crate) use fit::fit_blend;
pub use model::{BlendComponent, BlendModel, ComponentModel};
