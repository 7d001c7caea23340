//! Random orders in which to visit a block.

use rand::RngExt;

use crate::random;
use crate::random::Generator;

/// Shuffling for each pass would cost more than the pass, so a pass uses a random rotation of one
/// of a few permutations.
const PERMUTATION_COUNT: usize = 8;

pub(crate) struct VisitOrders {
    /// Each permutation repeated twice, so that every rotation of it is a slice.
    permutations: Vec<Vec<u16>>,
}

impl VisitOrders {
    pub fn new(row_count: usize, seed: u64) -> Self {
        let create_permutation = |index: usize| {
            random::shuffle_items(0..row_count as u16, random::derive_seed(seed, index as u64))
                .repeat(2)
        };
        Self { permutations: (0..PERMUTATION_COUNT).map(create_permutation).collect() }
    }

    pub fn sample(&self, generator: &mut Generator) -> &[u16] {
        let permutation =
            &self.permutations[generator.random_range(0..PERMUTATION_COUNT as u32) as usize];
        let row_count = permutation.len() / 2;
        &permutation[generator.random_range(0..row_count as u32) as usize..][..row_count]
    }
}
