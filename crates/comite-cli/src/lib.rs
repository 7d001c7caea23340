//! The `comite` command, as a library so that the Python package can install it too.

mod accumulator;
mod args;
mod cli;
mod commands;
mod console;
mod csv;
mod error;
mod format;
mod help;
mod interrupt;
mod learner_spec;
mod output;
mod report;
mod summary;

pub use cli::run;
