//! The tests of all Forelook's crates share these helpers. They give seeded property tests,
//! comparisons of floats, and each operation in f64.
#![allow(clippy::unwrap_used)]

pub mod oracle;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

/// Gives the same cases on every run, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` asks for
/// others.
pub fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |asked| asked.parse().unwrap());
    let rng_seed = match ProptestConfig::default().rng_seed {
        RngSeed::Random => RngSeed::Fixed(2026),
        chosen => chosen,
    };
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// The `tolerance` is absolute for values up to 1, and relative beyond.
#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(actual: &[f32], expected: &[T], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        let expected: f64 = expected.into();
        let error = (f64::from(actual) - expected).abs();
        assert!(
            error <= tolerance * expected.abs().max(1.0),
            "[{index}] is {actual}, not {expected}"
        );
    }
}

/// The length of the difference, as a share of the length of `expected`.
pub fn relative_error<T: Copy + Into<f64>>(actual: &[f32], expected: &[T]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let pairs = actual
        .iter()
        .zip(expected)
        .map(|(&actual, &expected)| (f64::from(actual), expected.into()));
    let (error, size) =
        pairs.fold((0.0, 1e-50), |(error, size), (a, b)| (error + (a - b).powi(2), size + b * b));
    (error / size).sqrt()
}
