//! What the unit tests share.

pub mod oracle;

use std::convert::Infallible;
use std::path::Path;

use heed::types::{Bytes, Str};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::encoder::cpu::kernels;
use crate::encoder::{Compute, Device, EncoderKind};
use crate::model::{Graph, Model, Shape, Weights};
pub use crate::random::gaussian;

pub const SMALL: Shape = Shape {
    dim: 12,
    width: 16,
    layers: 2,
    heads: 2,
    feed_forward: 24,
    verbs: 3,
    nouns: 4,
    trs: true,
};

/// The same cases on every run, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` asks for others.
pub fn seeded(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |asked| asked.parse().unwrap());
    let rng_seed = match ProptestConfig::default().rng_seed {
        RngSeed::Random => RngSeed::Fixed(2026),
        chosen => chosen,
    };
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Mostly sizes that no vector width divides.
pub fn any_shape() -> impl Strategy<Value = Shape> {
    let blocks = (1..4usize, 1..4usize, 3..20usize, 1..50usize);
    (1..40usize, blocks, 1..8usize, 1..20usize, prop::bool::weighted(0.8)).prop_map(
        |(dim, (layers, heads, head_width, feed_forward), verbs, nouns, trs)| Shape {
            dim,
            width: heads * head_width,
            layers,
            heads,
            feed_forward,
            verbs,
            nouns,
            trs,
        },
    )
}

/// Each kernel of the cpu encoder, and the torch encoder on the CPU and on any GPU.
pub fn every_compute() -> Vec<Compute> {
    let cpu = kernels().into_iter().map(|kernel| Compute {
        encoder: EncoderKind::Cpu,
        kernel: Some(kernel.name().to_owned()),
        ..Compute::default()
    });
    let devices = [Device::Cpu, Device::Cuda(0)].into_iter();
    let present = devices
        .filter(|&device| cfg!(feature = "torch") && crate::encoder::torch::find(device).is_ok());
    let threads = std::num::NonZeroU16::new(1);
    let torch = present.map(|device| Compute {
        device,
        encoder: EncoderKind::Torch,
        threads,
        ..Compute::default()
    });
    cpu.chain(torch).collect()
}

/// A model in which every tensor matters. Fresh weights would hide a slip in positions or norms.
pub fn lively_model(shape: Shape, seed: u64) -> Model {
    let Ok(weights) = Weights::collect(shape, |spec| {
        let (centre, spread) = match *spec.dims {
            [_, inputs] if spec.name != "position" => (0.0, (inputs as f32).sqrt().recip()),
            [_] if spec.name.ends_with("weight") || spec.name.ends_with("beta") => (1.0, 0.3),
            _ => (0.0, 0.5),
        };
        let draws = gaussian(seed, &spec.name, spec.len());
        Ok::<_, Infallible>(draws.iter().map(|draw| centre + spread * draw).collect())
    });
    let graph = Graph { values: gaussian(seed, "graph", shape.verbs * shape.nouns) };
    Model { weights, graph, ..Model::untrained(shape, seed) }
}

/// Within `tolerance`: absolute up to 1, and relative beyond.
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

/// Adds `entries` to the LMDB in `folder`, which is made if need be.
#[allow(unsafe_code)]
pub fn write_lmdb(folder: &Path, entries: impl IntoIterator<Item = (String, Vec<f32>)>) {
    std::fs::create_dir_all(folder).unwrap();
    // SAFETY: the folder is a test's own, and nothing else has it open.
    let env = unsafe { heed::EnvOpenOptions::new().map_size(1 << 26).open(folder) }.unwrap();
    let written =
        env.create_databases_and_commit(env.write_txn().unwrap(), |creator, transaction| {
            let database = creator.create_database::<Str, Bytes>(transaction, None)?;
            for (key, values) in entries {
                database.put(transaction, &key, bytemuck::cast_slice(&values))?;
            }
            heed::Result::Ok(heed::CommitOrAbort::<(), ()>::Commit(()))
        });
    written.unwrap();
}
