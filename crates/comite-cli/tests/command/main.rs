//! End-to-end tests of the `comite` binary, each in its own temporary directory.

mod compare;
mod edge_cases;
mod evaluate;
mod frozen;
mod predict;
#[cfg(unix)]
mod process;
mod public_data;
mod report;
mod support;
mod train;
