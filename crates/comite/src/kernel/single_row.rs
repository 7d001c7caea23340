//! An expansion's sums for one row and many outputs, as when a multiclass model serves a request.
//!
//! A single row's kernel values all fit in the cache, so each output is traversed once instead of
//! once per chunk. The operations and their order match the tiled path, and so does the result.

use pulp::Simd;

use super::expansion::Term;
use super::tile::add_scaled;
use crate::linalg::Strip;

/// Outputs summed together, to hide the latency of each output's dependent additions.
pub(super) const INTERLEAVED_OUTPUTS: usize = 4;

/// Adds each output's terms to the first element of its strip. `values` has the kernel value of
/// each position.
#[inline(always)]
pub(super) fn accumulate_outputs<S: Simd>(
    simd: S,
    outputs: &[Vec<Term>],
    values: &[f32],
    sums: &mut [Strip],
) {
    for (outputs, sums) in
        outputs.chunks(INTERLEAVED_OUTPUTS).zip(sums.chunks_mut(INTERLEAVED_OUTPUTS))
    {
        let mut term_count = 0;
        if let ([a, b, c, d], [sum_a, sum_b, sum_c, sum_d]) = (outputs, &mut *sums) {
            let mut destinations = [
                get_first_vector::<S>(sum_a),
                get_first_vector::<S>(sum_b),
                get_first_vector::<S>(sum_c),
                get_first_vector::<S>(sum_d),
            ];
            let mut totals =
                [*destinations[0], *destinations[1], *destinations[2], *destinations[3]];
            for (((a, b), c), d) in a.iter().zip(b).zip(c).zip(d) {
                add_term(simd, &mut totals[0], a, values);
                add_term(simd, &mut totals[1], b, values);
                add_term(simd, &mut totals[2], c, values);
                add_term(simd, &mut totals[3], d, values);
                term_count += 1;
            }
            destinations
                .iter_mut()
                .zip(totals)
                .for_each(|(destination, total)| **destination = total);
        }
        for (terms, sum) in outputs.iter().zip(sums) {
            let mut total = *get_first_vector::<S>(sum);
            for term in &terms[term_count..] {
                add_term(simd, &mut total, term, values);
            }
            *get_first_vector::<S>(sum) = total;
        }
    }
}

#[inline(always)]
fn get_first_vector<S: Simd>(sum: &mut Strip) -> &mut [S::f32s; 1] {
    &mut sum.panels_mut::<S, 1>()[0]
}

#[inline(always)]
fn add_term<S: Simd>(simd: S, total: &mut [S::f32s; 1], term: &Term, values: &[f32]) {
    add_scaled(simd, total, &[simd.splat_f32s(values[term.position as usize])], term.coefficient);
}
