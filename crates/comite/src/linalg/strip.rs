//! An aligned array of values that is a multiple of every SIMD vector width.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::Simd;

/// The number of rows in a tile, the unit of vectorized work.
pub const TILE_ROWS: usize = 64;

/// One value for each row of a tile.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Strip(pub [f32; TILE_ROWS]);

impl Strip {
    /// The strip of zeros.
    pub const ZERO: Self = Self([0.0; TILE_ROWS]);

    /// Enough zeroed strips to hold `value_count` values.
    pub fn zeros(value_count: usize) -> Vec<Self> {
        vec![Self::ZERO; value_count.div_ceil(TILE_ROWS)]
    }

    /// Strips that hold `values`, padded with zeros.
    pub fn from_values(values: impl ExactSizeIterator<Item = f32>) -> Vec<Self> {
        let mut strips = Self::zeros(values.len());
        Self::flatten_mut(&mut strips)
            .iter_mut()
            .zip(values)
            .for_each(|(element, value)| *element = value);
        strips
    }

    /// Views `strips` as one slice of values.
    #[inline(always)]
    pub fn flatten(strips: &[Self]) -> &[f32] {
        cast_slice(strips)
    }

    /// Views `strips` as one mutable slice of values.
    #[inline(always)]
    pub fn flatten_mut(strips: &mut [Self]) -> &mut [f32] {
        cast_slice_mut(strips)
    }

    /// The strip as panels of `W` vectors.
    #[inline(always)]
    pub(crate) fn panels<S: Simd, const W: usize>(&self) -> &[[S::f32s; W]] {
        cast_slice(std::slice::from_ref(self))
    }

    #[inline(always)]
    pub(crate) fn panels_mut<S: Simd, const W: usize>(&mut self) -> &mut [[S::f32s; W]] {
        cast_slice_mut(std::slice::from_mut(self))
    }
}
