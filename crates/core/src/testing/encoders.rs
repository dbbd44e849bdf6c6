//! These checks hold the encoder on every back end to the logits of the first. They cover each
//! precision, and windows alone or in a batch.

use proptest::prelude::*;

use crate::compute::{Backend, Compute, EncoderKind, Runtime, Target};
use crate::encoder::{FirstQkv, Logits, Window};
use crate::model::Shape;
use crate::testing::{
    SMALL, any_shape, assert_close, gaussian, lively_model, relative_error, seeded,
};
use crate::{Model, Precision, WINDOW};

/// Each window's tokens hold the positions, and its q, k and v are those that `backend` expects.
fn windows(
    model: &Model,
    backend: &Backend,
    paddings: &[[bool; WINDOW]],
    seed: u64,
) -> Vec<Window> {
    let first_qkv = FirstQkv::new(
        &model.weights,
        backend.processor.clone(),
        backend.description.precision.into(),
    )
    .unwrap();
    let one = |(seed, &(mut padded)): (u64, &[bool; WINDOW])| {
        padded[seed as usize % WINDOW] = false;
        let scores = gaussian(seed, "scores", WINDOW);
        let suppression =
            std::array::from_fn(|j| if padded[j] { 1.0 } else { scores[j].abs().tanh() });
        let (mut tokens, mut cache) =
            (gaussian(seed, "tokens", WINDOW * model.shape().width), first_qkv.cache());
        (0..WINDOW).for_each(|_| cache.note_frame());
        first_qkv.catch_up(&mut cache, &tokens);
        forelook_kernels::add(&mut tokens, model.weights.layers().position);
        let mut qkv = vec![f32::NAN; 3 * tokens.len()];
        first_qkv.complete(&cache, &tokens, &mut qkv);
        Window { tokens, qkv, suppression, padded }
    };
    (seed..).zip(paddings).map(one).collect()
}

/// Every window's logits end to end, from batches of `size`.
fn encode(model: &Model, compute: &Compute, paddings: &[[bool; WINDOW]], size: usize) -> Vec<f32> {
    let mut backend = Backend::new(&model.weights, compute).unwrap();
    let (windows, mut logits) =
        (windows(model, &backend, paddings, 0), vec![Logits::new(model.shape()); paddings.len()]);
    for (windows, logits) in windows.chunks(size).zip(logits.chunks_mut(size)) {
        backend.encoder.encode(&windows.iter().collect::<Vec<_>>(), logits).unwrap();
    }
    logits.into_iter().flat_map(|logits| [logits.verbs, logits.nouns].concat()).collect()
}

pub fn lower_precisions_stay_near_f32_and_the_same_in_any_batch_on_any_threads(
    computes: &[Compute],
) {
    // The model is large enough to be shared between threads.
    let model =
        lively_model(Shape { width: 256, feed_forward: 500, heads: 4, nouns: 40, ..SMALL }, 0);
    let paddings = [[false; WINDOW]; 3];
    let exact = encode(&model, &computes[0], &paddings, 1);
    for compute in computes {
        for (precision, errors) in [
            (Precision::F32, 0.0..1e-5),
            (Precision::F16, 1e-5..2e-3),
            (Precision::Int8, 2e-3..0.04),
        ] {
            let compute = Compute { precision, threads: 3.try_into().ok(), ..compute.clone() };
            let Ok(backend) = Backend::new(&model.weights, &compute) else {
                assert!(precision == Precision::Int8 && compute.encoder == EncoderKind::Torch);
                continue;
            };
            let batched = encode(&model, &compute, &paddings, 3);
            let error = relative_error(&batched, &exact);
            assert!(
                errors.contains(&error) && backend.description.threads == 3,
                "{}: {error}",
                backend.description
            );
            if backend.encoder.batch_size() > 1 {
                assert_eq!(batched, encode(&model, &compute.for_worker(), &paddings, 1));
            }
        }
    }
}

pub fn every_encoder_and_kernel_agrees_alone_or_in_a_batch(computes: &[Compute]) {
    proptest!(seeded(48), |(shape in any_shape(), paddings in any::<[[bool; WINDOW]; 11]>(), seed in any::<u64>())| {
        let (model, mut first) = (lively_model(shape, seed), None);
        for compute in computes {
            let [batched, alone] = [11, 1].map(|size| encode(&model, compute, &paddings, size));
            let expected = first.get_or_insert_with(|| batched.clone());
            assert_close(&batched, expected, 1e-4);
            assert_close(&alone, expected, 1e-4);
            prop_assert!(compute.runtime().unwrap() == Runtime::Accelerator(Target::Cpu) || alone == batched);
        }
    });
}
