//! The Rust side of `benchmarks/python_calls.py`: times one fit and one prediction.
//!
//! Arguments: a file of f32 rows, a file of i64 labels, and the parameters as a JSON object.

use std::error::Error;
use std::time::Instant;

use comite::{Labels, Learner, Training};
use ndarray::ArrayView2;
use serde_json::{Map, Value, json};

fn read_array<T, const N: usize>(path: &str, parse: fn([u8; N]) -> T) -> std::io::Result<Vec<T>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().copied().map(parse).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [values, labels, params] = &arguments[..] else {
        return Err("usage: time_calls ROWS LABELS PARAMS".into());
    };
    let (values, labels) =
        (read_array(values, f32::from_ne_bytes)?, read_array(labels, i64::from_ne_bytes)?);
    let rows = ArrayView2::from_shape((labels.len(), values.len() / labels.len()), &values)?;
    let mut learner = Learner::default();
    for (key, value) in serde_json::from_str::<Map<String, Value>>(params)? {
        learner.set_param(&key, value)?;
    }

    let start = Instant::now();
    let model = learner.fit(&Training::new(rows, &Labels::from_integers(&labels)))?;
    let fit_seconds = start.elapsed().as_secs_f64();
    let start = Instant::now();
    std::hint::black_box(model.predict(rows)?.probabilities());
    println!("{}", json!([fit_seconds, start.elapsed().as_secs_f64()]));
    Ok(())
}
