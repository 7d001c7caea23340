//! `comite export`: writes a model as an ONNX graph.

use std::path::PathBuf;

use clap::Args;
use comite_io::{model_file, onnx};

use crate::error::Result;
use crate::output::Output;

#[derive(Args)]
pub struct ExportCommand {
    /// The model file of a committee, a kernel perceptron or boosted trees
    model: PathBuf,
    /// The output file
    #[arg(short, long, value_name = "FILE.onnx")]
    output: PathBuf,
}

impl ExportCommand {
    pub fn run(&self) -> Result<()> {
        let model = model_file::load(&self.model)?;
        let output = Output::create(&self.output, &[&self.model])?;
        output.write(&onnx::to_bytes(&model)?)?;
        output.commit_file(true)
    }
}
