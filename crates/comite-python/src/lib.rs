//! The Python binding. It converts arguments, results and errors, and contains no training logic.

mod attributes;
mod distributed;
mod error;
mod features;
mod learner;
mod model;
mod schema_options;
mod threads;
mod training_data;

use pyo3::prelude::*;

#[cfg(not(target_os = "macos"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _comite {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::attributes::{describe_committees, get_attribute};
    #[pymodule_export]
    use crate::distributed::{TrainingPlan, create_plan};
    #[pymodule_export]
    use crate::learner::Learner;
    #[pymodule_export]
    use crate::model::{Model, from_bytes, load_model};
    #[pymodule_export]
    use crate::training_data::validate_label_codes;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the CLI and returns its exit status. `arguments` starts with the program name.
    #[pyfunction]
    fn run_cli(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| comite_cli::run(arguments))
    }
}
