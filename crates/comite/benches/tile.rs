//! The dense tile compared with the processor's measured peak: `cargo bench -p comite --bench tile`.

use std::hint::black_box;
use std::time::Instant;

use comite::kernel::{Expansion, Kernel, KernelProduct, compute_kernel_products};
use comite::linalg::Matrix;
use comite::{Control, parallel, random, simd};
use pulp::{Simd, WithSimd};
use rand::RngExt;

const ROW_COUNT: usize = 4096;

/// Independent multiply-adds with nothing to load; returns the operations done.
struct Peak;

impl WithSimd for Peak {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        const ACCUMULATOR_COUNT: usize = 12;
        const STEP_COUNT: usize = 200_000;
        let (factor, addend) = (simd.splat_f32s(black_box(0.5)), simd.splat_f32s(black_box(1.0)));
        let mut sums = black_box([addend; ACCUMULATOR_COUNT]);
        for _ in 0..STEP_COUNT {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, factor, addend);
            }
        }
        black_box(sums);
        (2 * ACCUMULATOR_COUNT * STEP_COUNT * S::F32_LANES) as f64
    }
}

/// The best throughput of `work`, which returns its operation count, in 10⁹ operations per second,
/// on one thread and on all.
fn measure_throughput(work: impl Fn() -> f64 + Sync) -> [f64; 2] {
    let measure_once = || {
        let start = Instant::now();
        let operation_count: f64 = work();
        operation_count / start.elapsed().as_secs_f64() / 1e9
    };
    [Some(1), None].map(|thread_count| {
        parallel::with_threads(thread_count, || (0..9).map(|_| measure_once()).fold(0.0, f64::max))
    })
}

/// The throughput of RBF kernel values, summed into one output.
fn measure_kernel_throughput(column_count: usize) -> [f64; 2] {
    let (mut generator, mut matrix) = (random::create_generator(0), Matrix::new(column_count, 0));
    for _ in 0..ROW_COUNT {
        matrix.push_vector(&(0..column_count).map(|_| generator.random()).collect::<Vec<f32>>());
    }
    let rows: Vec<u32> = (0..ROW_COUNT as u32).collect();
    let expansion = Expansion::from_terms(rows.iter().map(|&row| (row, 1.0)));
    let kernel = Kernel::Rbf { gamma: 1.0 / column_count as f64 };
    let products = [KernelProduct { kernel: &kernel, source: &matrix, expansion: &expansion }];
    measure_throughput(|| {
        let (mut sums, control) = (vec![0.0; ROW_COUNT], Control::default());
        compute_kernel_products(&products, &matrix, &rows, &mut sums, &control, |block, sums| {
            sums.copy_from_slice(block.get_output(0));
        })
        .expect("the benchmark is not cancelled");
        black_box(sums);
        (ROW_COUNT * ROW_COUNT) as f64
    })
}

fn main() -> comite::Result<()> {
    println!("{}, {} cores\n", simd::get_instruction_set()?, parallel::count_available_threads());
    println!(
        "| work | one core, GFLOP/s | of peak | all cores, GFLOP/s | speedup | ns a value, one core |"
    );
    println!("| --- | --- | --- | --- | --- | --- |");
    let [peak, threaded] =
        measure_throughput(|| parallel::map(0..64, |_| simd::dispatch(Peak)).into_iter().sum());
    println!("| peak | {peak:.0} | | {threaded:.0} | {:.2}× | |", threaded / peak);
    for column_count in [784, 100, 10] {
        let values = measure_kernel_throughput(column_count);
        let [serial, threaded] = values.map(|rate| 2.0 * column_count as f64 * rate);
        let (percent_of_peak, speedup, nanoseconds) =
            (100.0 * serial / peak, threaded / serial, 1.0 / values[0]);
        println!(
            "| {column_count} columns | {serial:.0} | {percent_of_peak:.0}% | {threaded:.0} | {speedup:.2}× | {nanoseconds:.2} |"
        );
    }
    Ok(())
}
