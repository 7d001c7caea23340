//! The matrix product of the linear layers. Each result is summed in one fixed order, so it does
//! not depend on the other rows or on how the work is split.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::simd;

/// The number of f32 lanes in the widest SIMD vector. Rows are padded to a multiple of it.
pub(crate) const LANES: usize = 16;

/// Rows of the result that are held in registers at once.
const GROUP_ROWS: usize = 4;

/// Values on one cache line.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct LaneGroup(pub [f32; LANES]);

impl LaneGroup {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn flatten(groups: &[Self]) -> &[f32] {
        cast_slice(groups)
    }

    #[inline(always)]
    pub fn flatten_mut(groups: &mut [Self]) -> &mut [f32] {
        cast_slice_mut(groups)
    }
}

/// The left operand of a product: rows that start `stride` values apart, or their transpose.
#[derive(Clone, Copy)]
pub(crate) struct LeftOperand<'a> {
    pub values: &'a [f32],
    pub stride: usize,
    pub transposed: bool,
}

/// `out += left × right`, where `right` and `out` have rows of `group_count` [`LaneGroup`]s.
pub(crate) fn add_product(
    left: LeftOperand<'_>,
    right: &[LaneGroup],
    group_count: usize,
    out: &mut [LaneGroup],
) {
    if !right.is_empty() {
        simd::dispatch(Product { left, right, group_count, out });
    }
}

struct Product<'a> {
    left: LeftOperand<'a>,
    right: &'a [LaneGroup],
    group_count: usize,
    out: &'a mut [LaneGroup],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let vector_count = self.group_count * LANES / S::F32_LANES;
        let (right, out) = (cast_slice(self.right), cast_slice_mut(self.out));
        let mut panels = Panels::<S> { simd, left: self.left, right, vector_count, out };
        let max_panel_vectors = if S::REGISTER_COUNT >= 32 { 4 } else { 3 };
        for start in (0..vector_count).step_by(max_panel_vectors) {
            match max_panel_vectors.min(vector_count - start) {
                4 => panels.multiply_panel::<4>(start),
                3 => panels.multiply_panel::<3>(start),
                2 => panels.multiply_panel::<2>(start),
                _ => panels.multiply_panel::<1>(start),
            }
        }
    }
}

struct Panels<'a, S: Simd> {
    simd: S,
    left: LeftOperand<'a>,
    right: &'a [S::f32s],
    /// The number of SIMD vectors in a row of `right` or `out`.
    vector_count: usize,
    out: &'a mut [S::f32s],
}

impl<S: Simd> Panels<'_, S> {
    /// Computes the `W` vectors from `start` in every row.
    #[inline(always)]
    fn multiply_panel<const W: usize>(&mut self, start: usize) {
        let row_count = self.out.len() / self.vector_count;
        for group in 0..row_count / GROUP_ROWS {
            self.multiply_block::<GROUP_ROWS, W>(group * GROUP_ROWS, start);
        }
        for row in row_count - row_count % GROUP_ROWS..row_count {
            self.multiply_block::<1, W>(row, start);
        }
    }

    #[inline(always)]
    fn multiply_block<const N: usize, const W: usize>(&mut self, first_row: usize, start: usize) {
        let Self {
            simd,
            left: LeftOperand { values, stride, transposed },
            right,
            vector_count,
            ..
        } = *self;
        let inner_dimension = right.len() / vector_count;
        let mut sums = [[simd.splat_f32s(0.0); W]; N];
        for row in 0..N {
            sums[row].copy_from_slice(&self.out[(first_row + row) * vector_count + start..][..W]);
        }
        macro_rules! accumulate {
            (|$step:ident, $row:ident| $factor:expr) => {
                for $step in 0..inner_dimension {
                    let vectors = &right[$step * vector_count + start..][..W];
                    for $row in 0..N {
                        let factor = simd.splat_f32s($factor);
                        for vector in 0..W {
                            sums[$row][vector] =
                                simd.mul_add_e_f32s(vectors[vector], factor, sums[$row][vector]);
                        }
                    }
                }
            };
        }
        if transposed {
            accumulate!(|step, row| values[step * stride + first_row..][..N][row]);
        } else {
            let mut rows: [&[f32]; N] = [&[]; N];
            for row in 0..N {
                rows[row] = &values[(first_row + row) * stride..][..inner_dimension];
            }
            accumulate!(|step, row| rows[row][step]);
        }
        for row in 0..N {
            self.out[(first_row + row) * vector_count + start..][..W].copy_from_slice(&sums[row]);
        }
    }
}

/// `sums += factor × values`
#[inline(always)]
pub(crate) fn add_scaled(sums: &mut [LaneGroup], values: &[LaneGroup], factor: f32) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum = LaneGroup(scaled_sum(sum.0, value.0, factor));
    }
}

#[inline(always)]
pub(crate) fn scaled_sum<const L: usize>(
    mut sums: [f32; L],
    values: [f32; L],
    factor: f32,
) -> [f32; L] {
    for lane in 0..L {
        sums[lane] += factor * values[lane];
    }
    sums
}
