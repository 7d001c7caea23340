//! Export of a model as an ONNX graph of standard operators.
//!
//! The graph takes the `f32` matrix `X` or, if some columns are text, one input of shape
//! (rows, 1) for each column. It returns `label` and the matrix `probabilities`.

mod blend;
mod committee;
mod graph;
mod inputs;
mod interpolation;
mod kernel;
mod level_encoding;
mod metric;
mod outputs;
mod preprocessing;
mod proto;
mod trees;

use std::path::Path;

use comite::Model;
use comite::estimator::Predictor;
use prost::Message;

use crate::atomic_file::write_atomic;
use crate::error::{Error, Result};
use graph::{Graph, MAX_FILE_SIZE, ML_DOMAIN, TensorId, create_size_error};
use inputs::Inputs;
use preprocessing::FeatureTensors;
use proto::{MetadataEntry, ModelProto, OperatorSet};

// Old enough for deployed runtimes, and new enough for double precision.
const IR_VERSION: i64 = 8;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 15), (ML_DOMAIN, 2)];
const MAX_INPUT_COLUMNS: usize = 1 << 22;

/// Writes the graph to `path` atomically: after a failure, an existing file is unchanged.
pub fn save(model: &Model, path: impl AsRef<Path>) -> Result<()> {
    write_atomic(path, &to_bytes(model)?)
}

/// Serializes `model` as an ONNX file. It must be a committee, a kernel perceptron or boosted trees.
pub fn to_bytes(model: &Model) -> Result<Vec<u8>> {
    encode_model(model).map_err(|error| error.in_file("ONNX export"))
}

fn compute_logits(graph: &Graph, model: &Model, features: FeatureTensors) -> Result<TensorId> {
    match &model.predictor {
        Predictor::Committee(blend) => {
            blend::compute_logits(graph, blend, model.present_classes.len(), features)
        }
        Predictor::BoostedTrees(trees) => trees::compute_logits(graph, trees, features),
        _ => Err(Error::data(format!(
            "the learner must be committee, kernel-perceptron or boosted-trees; got {}",
            model.summary.learner.name()
        ))),
    }
}

fn encode_model(model: &Model) -> Result<Vec<u8>> {
    if model.column_count() > MAX_INPUT_COLUMNS {
        let count = model.column_count();
        return Err(Error::data(format!(
            "the graph's input is dense, so {count} columns exceed the limit of {MAX_INPUT_COLUMNS}"
        )));
    }
    let graph = Graph::default();
    let inputs = Inputs::from_model(&graph, model);
    let features = preprocessing::transform_inputs(&graph, &model.preprocessor, &inputs)?;
    outputs::add_outputs(&graph, model, compute_logits(&graph, model, features)?);
    let create_entry = |key: &str, names: &[String]| MetadataEntry {
        key: key.into(),
        value: serde_json::Value::from(names).to_string(),
    };
    let proto = ModelProto {
        ir_version: IR_VERSION,
        producer_name: "comite".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        graph: Some(graph.into_proto()),
        opset_import: OPERATOR_SETS
            .map(|(domain, version)| OperatorSet { domain: domain.into(), version })
            .into(),
        metadata_props: vec![
            create_entry("classes", &model.classes.names),
            create_entry("columns", &inputs.column_names),
        ],
    };
    if proto.encoded_len() > MAX_FILE_SIZE {
        Err(create_size_error())
    } else {
        Ok(proto.encode_to_vec())
    }
}
