//! What every Comite crate needs to run: errors and warnings, cancellation and progress, the
//! thread pool, seeds, and SIMD dispatch.
//!
//! This crate is internal and unstable. The root of `comite` re-exports the stable part.

#![warn(missing_docs)]

mod control;
mod error;
pub mod parallel;
pub mod random;
pub mod simd;

pub use control::Control;
pub use error::{Error, Remedy, Result, Warning, WarningKind, check_invariant};
