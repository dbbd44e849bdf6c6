//! These tests check the learner's loss against the f64 oracle.
//! They also check our optimiser against the one in libtorch.

use forelook_core::model::Shape;
use forelook_core::testing::{
    SMALL, any_shape, assert_close, gaussian, lively_model, oracle, seeded,
};
use forelook_core::{Device, Model};
use proptest::prelude::*;

use super::*;
use crate::recipe::Recipe;
use crate::torch::{find, to_values};

fn learner(model: &Model, change: &str) -> Learner {
    let recipe = Recipe::load("paper", &[change.to_owned()]).unwrap();
    let target = find(Device::Auto).unwrap();
    Learner::new(&model.weights, None, recipe.network.dropout, &recipe.optimiser, target, 1)
        .unwrap()
}

/// Padded positions hold NaN, which would show if they leaked.
fn one_clip(shape: Shape, padded: [bool; WINDOW], corrupted: [bool; WINDOW], seed: u64) -> Batch {
    let mut frames = gaussian(seed, "clip", WINDOW * shape.dim);
    for (frame, _) in frames.chunks_mut(shape.dim).zip(padded).filter(|(_, is_padded)| *is_padded) {
        frame.fill(f32::NAN);
    }
    let pairs = vec![Some((shape.verbs - 1, shape.nouns / 2))];
    Batch {
        verdicts: Vec::new(),
        frames,
        padded: vec![padded],
        corrupted: vec![corrupted],
        context: Vec::new(),
        pairs,
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_loss_is_both_cross_entropies_and_trs_on_real_frames(
        shape in any_shape(),
        mut padded: [bool; WINDOW],
        corrupted: [bool; WINDOW],
        real in 0..WINDOW,
        seed: u64,
    ) {
        padded[real] = false;
        let mut model = lively_model(shape, seed);
        model.metadata.lambda = 0.0;
        let batch = one_clip(shape, padded, corrupted, seed);
        let clip = std::array::from_fn(|j| (!padded[j]).then_some(&batch.frames[j * shape.dim..][..shape.dim]));
        let answer = oracle::predict(&model, &clip);

        let (verb, noun) = batch.pairs[0].unwrap();
        let surprise = |j: usize| -if corrupted[j] { 1.0 - answer.reliability[j] } else { answer.reliability[j] }.ln();
        let surprises: Vec<f64> = (0..WINDOW).filter(|&j| !padded[j]).map(surprise).collect();
        let trs_loss = if shape.trs { surprises.iter().sum::<f64>() / surprises.len() as f64 } else { 0.0 };
        let expected = -answer.pairs[verb * shape.nouns + noun].ln() + 0.5 * trs_loss;

        let loss = learner(&model, "trs_loss_weight=0.5").loss(&batch, Mode::Infer).unwrap();
        assert_close(&to_values(&loss).unwrap(), &[expected], 1e-4);
    }
}

#[test]
fn a_step_clips_its_gradients_and_moves_every_tensor() {
    let model = lively_model(SMALL, 0);
    let mut learner = learner(&model, "gradient_clip=0.25");
    let every_third = std::array::from_fn(|j| j % 3 == 0);
    learner.step(&one_clip(SMALL, std::array::from_fn(|j| j < 2), every_third, 0)).unwrap();

    // After one step, the running mean is a tenth of the clipped gradient.
    let squares = learner.moments().unwrap().mean.into_iter().map(|mean| (10.0 * mean).powi(2));
    assert_close(&[squares.sum::<f32>().sqrt()], &[0.25], 1e-4);
    for (after, before) in learner.weights().unwrap().tensors().iter().zip(model.weights.tensors())
    {
        assert!(after.values != before.values, "{}", before.spec.name);
    }
}

#[test]
fn our_adamw_takes_the_steps_of_libtorchs() {
    let model = lively_model(SMALL, 0);
    let changes =
        ["learning_rate=0.01", "weight_decay=0.5", "gradient_clip=1e9"].map(str::to_owned);
    let recipe = Recipe::load("paper", &changes).unwrap();
    let target = find(Device::Auto).unwrap();
    let network = || Network::new(&model.weights, target, Mode::Train { dropout: 0.0 }).unwrap();
    let (ours, theirs) = (network(), network());
    let mut our_optimiser = AdamW::new(&ours, None, &recipe.optimiser).unwrap();
    let mut their_optimiser = tch::COptimizer::adamw(0.01, 0.9, 0.999, 0.5, 1e-8, false).unwrap();
    theirs
        .parameters()
        .iter()
        .for_each(|parameter| their_optimiser.add_parameters(parameter, 0).unwrap());

    for step in 0..6 {
        // The smallest gradients are near epsilon, so that a misplaced epsilon would show.
        let gradient = |parameter: &Tensor| {
            Tensor::from_slice(&gaussian(step, "gradient", parameter.numel()))
                .to_device(parameter.device())
                .view_as(parameter)
                .pow_tensor_scalar(3)
                * 1e-5
        };
        let gradients: Vec<_> = ours.parameters().iter().map(gradient).collect();
        our_optimiser.step(&gradients).unwrap();
        their_optimiser.zero_grad().unwrap();
        theirs
            .parameters()
            .iter()
            .zip(gradients)
            .for_each(|(parameter, by)| (parameter * by).sum(None).backward());
        their_optimiser.step().unwrap();
    }
    assert_close(&ours.to_weights().unwrap().flat(), &theirs.to_weights().unwrap().flat(), 2e-6);
}
