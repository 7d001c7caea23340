//! The subcommands.

pub mod compare;
pub mod evaluate;
mod explanation;
pub mod export;
pub mod inspect;
pub mod predict;
mod prediction_stream;
pub mod train;
