//! These tests cover what an engine keeps beyond its window. That is its memory, TRS's context and
//! the leading action.

use super::*;
use crate::WINDOW;
use crate::model::{Shape, StreamPolicy};
use crate::testing::streams::{chances, frame, last, remembering};
use crate::testing::{SMALL, assert_close, lively_model};

fn with_context(mut model: Model) -> Model {
    model.metadata.policy.trs_context = true;
    model
}

fn run(steps: std::ops::Range<usize>) -> impl Iterator<Item = (usize, Vec<f32>)> {
    steps.map(|step| (step, frame(step, SMALL.dim)))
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
        [after(|_| {}, 1_000_000), after(|engine| engine.report_gap(1_000_000), 0)],
        [&fresh[..]; 2]
    );
}

#[test]
fn a_repeat_or_a_blank_is_distrusted_and_a_still_wearer_is_not() {
    let mut engine =
        Engine::new(&with_context(lively_model(Shape { trs: false, ..SMALL }, 0)), Device::Cpu)
            .unwrap();
    let [a, b] = [0, 1].map(|step| frame(step, SMALL.dim));
    let nudged = |share: f32| a.iter().zip(&b).map(|(a, b)| a + share * b).collect::<Vec<_>>();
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
    let trusted = said.reliability[3..].iter().map(|share| share.round() as u8).collect::<Vec<_>>();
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
        (state, engine.scorer.past().unwrap().inputs()[1].to_vec())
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
    let predictions = |policy| {
        let mut model = remembering(SMALL, 1);
        model.metadata.policy = policy;
        let mut engine = Engine::new(&model, Device::Cpu).unwrap();
        run(0..300).map(|frame| last(&mut engine, [frame])).collect::<Vec<_>>().split_off(WINDOW)
    };
    let plain = predictions(StreamPolicy::default());
    assert!(plain.iter().all(|said| said.leading == said.actions[0] && said.state == State::Ready));
    let unsure_below = f64::from(plain[0].actions[0].p);
    let steady =
        predictions(StreamPolicy { unsure_below, lead_margin: 0.5, ..StreamPolicy::default() });
    for (steady, plain) in steady.iter().zip(&plain) {
        assert!(steady.actions == plain.actions && 1.5 * steady.leading.p >= plain.actions[0].p);
        assert_eq!(steady.state == State::Unsure, f64::from(steady.leading.p) < unsure_below);
    }
    let changes = |all: &[Prediction]| {
        all.windows(2).filter(|pair| pair[0].leading.noun != pair[1].leading.noun).count()
    };
    assert!(
        changes(&steady) < changes(&plain) && steady.iter().any(|said| said.state == State::Unsure)
    );
}

#[test]
fn remembering_allocates_nothing() {
    let mut engine = Engine::new(&with_context(remembering(SMALL, 0)), Device::Cpu).unwrap();
    let frames = run(0..40).collect::<Vec<_>>();
    let push_all =
        || frames.iter().for_each(|(step, frame)| _ = engine.push(0.25 * *step as f64, frame));
    assert_eq!(allocation_counter::measure(push_all).count_total, 0);
}

#[test]
fn a_memory_is_saved_whole() {
    let (model, folder) = (with_context(remembering(SMALL, 0)), tempfile::tempdir().unwrap());
    let path = folder.path().join("model");
    std::fs::write(&path, model.to_bytes().unwrap()).unwrap();
    let said = |model: &Model| last(&mut Engine::new(model, Device::Cpu).unwrap(), run(0..30));
    assert_eq!(said(&Model::load(&path).unwrap()), said(&model));

    let mut wrong = model;
    wrong.memory.as_mut().unwrap().facts.actions[1] = (SMALL.verbs, 0);
    std::fs::write(&path, wrong.to_bytes().unwrap()).unwrap();
    assert!(Model::load(&path).unwrap_err().to_string().contains("`memory.actions`"));
}
