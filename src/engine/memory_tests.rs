use proptest::prelude::*;

use super::*;
use crate::model::{Conduct, Memory, Shape, WINDOW};
use crate::testing::{
    SMALL, any_shape, assert_close, every_compute, gaussian, lively_model, oracle, seeded,
};

const HALF_LIVES_S: [f64; 3] = [0.5, 2.0, 30.0];

fn remembering(shape: Shape, seed: u64) -> Model {
    let memory = Memory::untrained(shape, shape.dim.min(5), HALF_LIVES_S.into());
    Model { memory: Some(memory), ..lively_model(shape, seed) }
}

fn with_context(mut model: Model) -> Model {
    model.metadata.conduct.trs_context = true;
    model
}

fn frame(step: usize, dim: usize) -> Vec<f32> {
    gaussian(step as u64, "frame", dim)
}

/// The last prediction for `frames`, each with its step.
fn last(engine: &mut Engine, frames: impl IntoIterator<Item = (usize, Vec<f32>)>) -> Prediction {
    let push = |(step, frame): (usize, Vec<f32>)| {
        engine.push(0.25 * step as f64, &frame).unwrap().cloned()
    };
    frames.into_iter().filter_map(push).last().unwrap()
}

fn run(steps: std::ops::Range<usize>) -> impl Iterator<Item = (usize, Vec<f32>)> {
    steps.map(|step| (step, frame(step, SMALL.dim)))
}

fn chances(prediction: &Prediction) -> Vec<f32> {
    prediction.actions.iter().map(|action| action.p).collect()
}

/// The read-out, from the definition: a sum over every past frame, each with its age and weight.
fn recalled(memory: &Memory, past: &[(f64, f64, Vec<f32>)]) -> Vec<f64> {
    let apply = |layer: &crate::model::Affine<Vec<f32>>, x: &[f64]| -> Vec<f64> {
        let dot = |row: &[f32]| row.iter().zip(x).map(|(w, x)| f64::from(*w) * x).sum::<f64>();
        layer
            .weight
            .chunks(x.len())
            .zip(&layer.bias)
            .map(|(row, bias)| dot(row) + f64::from(*bias))
            .collect()
    };
    let mean = |half_life_s: f64| {
        let (mut sum, mut total) = (vec![0.0; memory.components()], 0.02);
        for (age_s, reliability, frame) in past {
            let weight = reliability * 0.5f64.powf(age_s / half_life_s);
            let components =
                apply(&memory.projection, &Vec::from_iter(frame.iter().map(|it| f64::from(*it))));
            sum.iter_mut().zip(components).for_each(|(sum, it)| *sum += weight * it);
            total += weight;
        }
        Vec::from_iter(sum.into_iter().map(|it| it / total))
    };
    let means = HALF_LIVES_S.map(mean);
    let band = |at: usize| {
        let slower = |component: usize| means.get(at + 1).map_or(0.0, |it| it[component]);
        let band = Vec::from_iter(
            means[at].iter().enumerate().map(|(component, it)| it - slower(component)),
        );
        let length = (band.iter().map(|it| it * it).sum::<f64>() + 0.0025).sqrt();
        band.into_iter().map(move |it| it / length)
    };
    apply(&memory.readout, &Vec::from_iter((0..means.len()).flat_map(band)))
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_stream_with_gaps_equals_the_definition_on_every_encoder(
        shape in any_shape(),
        gaps in prop::collection::vec(prop_oneof![6 => Just(1usize), 1 => 2..40usize], 1..60),
        seed: u64,
    ) {
        let model = remembering(shape, seed);
        let steps = Vec::from_iter(gaps.iter().scan(0, |step, gap| Some(std::mem::replace(step, *step + gap))));
        let (now, frames) = (steps[steps.len() - 1], steps.iter().map(|&step| (step, frame(step, shape.dim))));
        let frames = Vec::from_iter(frames);
        let weigh = |(step, frame): &(usize, Vec<f32>)| {
            let alone = std::array::from_fn(|at| (at == WINDOW - 1).then_some(&frame[..]));
            (0.25 * (now - step) as f64, oracle::predict(&model, &alone).reliability[WINDOW - 1], frame.clone())
        };
        let memory = model.memory.as_ref().unwrap();
        let recalled = recalled(memory, &Vec::from_iter(frames.iter().map(weigh)));
        let window = std::array::from_fn(|at| frames.iter().find(|it| it.0 + WINDOW - 1 == now + at).map(|it| &it.1[..]));
        let weight = |(pair, p): (usize, &f64)| {
            let action = memory.facts.actions.iter().position(|it| it.0 * shape.nouns + it.1 == pair);
            p.sqrt() * action.map_or(-1.0, |action| 0.3 * (recalled[action] / 0.15).asinh()).exp()
        };
        let mut expected = Vec::from_iter(oracle::predict(&model, &window).pairs.iter().enumerate().map(weight));
        let total: f64 = expected.iter().sum();
        expected.sort_by(|a, b| b.total_cmp(a));
        let expected = Vec::from_iter(expected.iter().take(5).map(|it| it / total));
        for compute in every_compute() {
            let said = last(&mut Engine::with(&model, &compute).unwrap(), frames.clone());
            assert_close(&chances(&said), &expected, 2e-4);
        }
    }
}

#[test]
fn the_past_counts_until_it_is_forgotten_reset_or_long_gone() {
    let model = remembering(SMALL, 0);
    let after = |between: fn(&mut Engine), gap: usize| {
        let mut engine = Engine::new(&model, Device::Cpu).unwrap();
        last(&mut engine, run(0..30));
        between(&mut engine);
        chances(&last(&mut engine, run(30..45).map(|(step, frame)| (step + gap, frame))))
    };
    let fresh = chances(&last(&mut Engine::new(&model, Device::Cpu).unwrap(), run(30..45)));
    assert!((after(|_| {}, 0)[0] - fresh[0]).abs() > 1e-3);
    assert_eq!([after(Engine::forget, 0), after(Engine::reset, 0)], [&fresh[..]; 2]);
    assert_eq!(
        [after(|_| {}, 1_000_000), after(|it| it.report_gap(1_000_000), 0)],
        [&fresh[..]; 2]
    );
}

#[test]
fn a_repeat_or_a_blank_is_distrusted_and_a_still_wearer_is_not() {
    let mut engine =
        Engine::new(&with_context(lively_model(Shape { trs: false, ..SMALL }, 0)), Device::Cpu)
            .unwrap();
    let [a, b] = [0, 1].map(|step| frame(step, SMALL.dim));
    let nudged = |share: f32| Vec::from_iter(a.iter().zip(&b).map(|(a, b)| a + share * b));
    let frames = [
        a.clone(),
        a.clone(),
        nudged(1e-6),
        nudged(1e-3),
        b.clone(),
        a.clone(),
        vec![0.0; SMALL.dim],
    ];
    let said = last(&mut engine, frames.into_iter().enumerate());
    let trusted = Vec::from_iter(said.reliability[3..].iter().map(|it| it.round() as u8));
    assert_eq!(trusted, [1, 0, 0, 1, 1, 0, 0]);
}

#[test]
fn a_frozen_camera_is_unsure_and_does_not_poison_the_memory() {
    let model = with_context(remembering(SMALL, 0));
    let remembered_after = |meanwhile: Vec<f32>| {
        let mut engine = Engine::new(&model, Device::Cpu).unwrap();
        let state =
            last(&mut engine, run(0..30).chain((30..50).map(|step| (step, meanwhile.clone()))))
                .state;
        last(&mut engine, run(50..55));
        (state, engine.scorer.remembered().to_vec())
    };
    let (_, lost) = remembered_after(vec![f32::NAN; SMALL.dim]);
    for bad in [frame(29, SMALL.dim), vec![0.0; SMALL.dim]] {
        let (state, remembered) = remembered_after(bad);
        assert_eq!(state, State::Unsure);
        assert_close(&remembered, &lost, 2e-3);
    }
}

#[test]
fn the_leading_action_changes_less_than_the_best_and_is_unsure_if_unlikely() {
    let predictions = |conduct| {
        let mut model = remembering(SMALL, 1);
        model.metadata.conduct = conduct;
        let mut engine = Engine::new(&model, Device::Cpu).unwrap();
        Vec::from_iter(run(0..300).map(|frame| last(&mut engine, [frame]))).split_off(WINDOW)
    };
    let plain = predictions(Conduct::default());
    assert!(plain.iter().all(|it| it.leading == it.actions[0] && it.state == State::Ready));
    let unsure_below = f64::from(plain[0].actions[0].p);
    let steady = predictions(Conduct { unsure_below, lead_margin: 0.5, ..Conduct::default() });
    for (steady, plain) in steady.iter().zip(&plain) {
        assert!(steady.actions == plain.actions && 1.5 * steady.leading.p >= plain.actions[0].p);
        assert_eq!(steady.state == State::Unsure, f64::from(steady.leading.p) < unsure_below);
    }
    let changes = |all: &[Prediction]| {
        all.windows(2).filter(|it| it[0].leading.noun != it[1].leading.noun).count()
    };
    assert!(
        changes(&steady) < changes(&plain) && steady.iter().any(|it| it.state == State::Unsure)
    );
}

#[test]
fn remembering_allocates_nothing() {
    let mut engine = Engine::new(&with_context(remembering(SMALL, 0)), Device::Cpu).unwrap();
    let frames = Vec::from_iter(run(0..40));
    let push_all = || frames.iter().for_each(|(step, it)| _ = engine.push(0.25 * *step as f64, it));
    assert_eq!(allocation_counter::measure(push_all).count_total, 0);
}

#[test]
fn a_memory_is_saved_whole() {
    let (model, folder) = (with_context(remembering(SMALL, 0)), tempfile::tempdir().unwrap());
    let path = folder.path().join("model");
    model.save(&path).unwrap();
    let said = |model: &Model| last(&mut Engine::new(model, Device::Cpu).unwrap(), run(0..30));
    assert_eq!(said(&Model::load(&path).unwrap()), said(&model));

    let mut wrong = model;
    wrong.memory.as_mut().unwrap().facts.actions[1] = (SMALL.verbs, 0);
    wrong.save(&path).unwrap();
    assert!(Model::load(&path).unwrap_err().to_string().contains("`memory.actions`"));
}
