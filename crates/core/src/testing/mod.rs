//! The unit tests of the core and of the application share these helpers. They give small random
//! models, the method in f64, and the checks that every back end must pass.
#![allow(clippy::unwrap_used, clippy::expect_used)]

pub mod backbones;
pub mod encoders;
pub mod oracle;
pub mod pictures;
pub mod streams;

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use forelook_kernels::kernels;
pub use forelook_kernels::testing::{assert_close, relative_error, seeded};
use proptest::prelude::*;

use crate::Model;
use crate::compute::{Compute, EncoderKind};
use crate::model::{Graph, Shape, Weights};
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

/// Most of these shapes have sizes that no vector width divides.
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

/// A file of the repository, by its path from the top.
pub fn repository_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Each kernel that this CPU runs, fastest first.
pub fn every_kernel() -> Vec<Compute> {
    let on = |kernel: forelook_kernels::Kernel| Compute {
        encoder: EncoderKind::Cpu,
        kernel: Some(kernel.name().to_owned()),
        ..Compute::default()
    };
    kernels().into_iter().map(on).collect()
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

/// Defines a test for each check that every back end must pass. Some checks hold each of the
/// `computes` to the first.
#[macro_export]
macro_rules! back_end_tests {
    ($computes:expr) => {
        $crate::back_end_tests!($computes;
            encoders::lower_precisions_stay_near_f32_and_the_same_in_any_batch_on_any_threads,
            encoders::every_encoder_and_kernel_agrees_alone_or_in_a_batch,
            streams::streaming_equals_batch_with_any_padding,
            streams::a_stream_with_gaps_equals_the_definition_on_every_encoder,
            backbones::narrow_backbones_match_their_originals,
            backbones::any_frame_size_runs_or_is_refused_alike_on_every_back_end,
            #[ignore = "needs FORELOOK_BACKBONES"]
            backbones::real_backbones_match_their_originals
        );
    };
    ($computes:expr; $($(#[$attribute:meta])* $module:ident::$check:ident),*) => {$(
        #[test]
        $(#[$attribute])*
        fn $check() {
            $crate::testing::$module::$check(&$computes);
        }
    )*};
}

#[cfg(test)]
mod on_every_kernel {
    back_end_tests!(super::every_kernel());
}
