//! These random numbers repeat across runs, machines and dependency upgrades. Each generator is
//! made from a seed and the name of its purpose.

use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};

/// The algorithm is named outright, since `StdRng` may change between versions.
pub type Generator = rand_chacha::ChaCha8Rng;

/// Each `purpose` gets its own stream, so drawing more for one never shifts another.
pub fn generator(seed: u64, purpose: &str) -> Generator {
    let mut generator = Generator::seed_from_u64(seed);
    generator.set_stream(crc32fast::hash(purpose.as_bytes()).into());
    generator
}

/// `count` draws from the standard normal distribution.
pub fn gaussian(seed: u64, purpose: &str, count: usize) -> Vec<f32> {
    StandardNormal.sample_iter(generator(seed, purpose)).take(count).collect()
}
