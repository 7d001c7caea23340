//! The committee and the other learners, through the library's public interface.

mod edge_cases;
mod folds;
mod held_out;
mod learners;
mod partitions;
mod preprocessing;
mod properties;
mod samples;
