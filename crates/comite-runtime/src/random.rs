//! Seeded random numbers that are the same on every platform.

use rand::SeedableRng;
use rand::seq::SliceRandom;

/// A named generator, because `StdRng` may change between versions.
pub type Generator = rand_pcg::Pcg64Mcg;

/// Derives an independent seed for each `stream` from `seed`.
pub fn derive_seed(seed: u64, stream: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(&stream.to_le_bytes(), seed)
}

/// Creates a generator from `seed`.
pub fn create_generator(seed: u64) -> Generator {
    Generator::seed_from_u64(seed)
}

/// Collects `items` in a random order determined by `seed`.
pub fn shuffle_items<T>(items: impl IntoIterator<Item = T>, seed: u64) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.shuffle(&mut create_generator(seed));
    items
}
