//! Reads a training file and prints its size and the time taken; `benchmarks/reading.py` uses it.

use std::time::Instant;

use comite::Control;
use comite_io::{ReadOptions, read_training};

// The same allocator as the CLI and the Python package.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("usage: read DATA [TARGET]")?;
    let options = ReadOptions { target: arguments.next(), ..ReadOptions::default() };
    let start = Instant::now();
    let dataset = read_training(path, &options, &Control::default())?;
    let seconds = start.elapsed().as_secs_f64();
    let features = dataset.features.view();
    println!("{seconds:.4} s, {} rows, {} columns", features.row_count(), features.column_count());
    dataset.notes.iter().for_each(|note| eprintln!("note: {note}"));
    dataset.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}
