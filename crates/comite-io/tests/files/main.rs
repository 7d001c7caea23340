//! Integration tests of the public API.

mod arff;
mod atomic_file;
mod binary_formats;
mod column_types;
mod dialects;
mod errors;
mod examples;
mod long_files;
mod model_file;
mod options;
mod prediction;
mod real_files;
mod round_trip;
mod rows;
mod sparse_formats;
mod support;
mod targets;
