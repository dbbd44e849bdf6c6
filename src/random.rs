//! Random numbers that repeat across runs, machines and dependency upgrades.

use rand::SeedableRng;

/// Named outright, since `StdRng` may change between versions.
pub type Generator = rand_chacha::ChaCha8Rng;

/// Each `purpose` gets its own stream, so drawing more for one never shifts another.
pub fn generator(seed: u64, purpose: &str) -> Generator {
    let mut generator = Generator::seed_from_u64(seed);
    generator.set_stream(crc32fast::hash(purpose.as_bytes()).into());
    generator
}
