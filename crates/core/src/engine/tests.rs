//! These tests give the engine streams of features. They check its window, its states and its
//! refusals, and that a step allocates nothing.

use proptest::prelude::*;

use super::*;
use crate::WINDOW;
use crate::model::Shape;
use crate::testing::streams::frames;
use crate::testing::{SMALL, any_shape, every_kernel, lively_model, seeded};

fn cpu_engine(model: &Model) -> Engine {
    Engine::new(model, Device::Cpu).unwrap()
}

fn stream(engine: &mut Engine, frames: &[Vec<f32>]) -> Vec<Option<Prediction>> {
    let push = |(step, frame): (usize, &Vec<f32>)| {
        engine.push(0.25 * step as f64, frame).unwrap().cloned()
    };
    frames.iter().enumerate().map(push).collect()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_prediction_depends_on_its_window_alone(shape in any_shape(), cutoff in WINDOW..25, seed: u64) {
        let model = lively_model(shape, seed);
        let (original, mut changed) = (frames(shape, 30, seed), frames(shape, 30, !seed));
        let window = cutoff + 1 - WINDOW..=cutoff;
        changed[window.clone()].clone_from_slice(&original[window]);
        let [before, after] = [original, changed].map(|all| stream(&mut cpu_engine(&model), &all));
        prop_assert_eq!(&before[cutoff], &after[cutoff]);
    }
}

#[test]
fn skipping_snapshots_changes_no_later_window_at_any_precision() {
    let (model, frames) = (lively_model(SMALL, 0), frames(SMALL, 30, 0));
    for precision in [Precision::F32, Precision::F16, Precision::Int8] {
        let options = Options { device: Device::Cpu, precision, ..Options::default() };
        let [each, few] = [&(0..30).collect::<Vec<_>>()[..], &[2, 5, 6, 25, 29]].map(|taken| {
            let Engine { mut scorer, mut snapshot, .. } =
                Engine::with_options(&model, options).unwrap();
            for (step, frame) in frames.iter().enumerate() {
                scorer.push(0.25 * step as f64, frame, None).unwrap();
                if taken.contains(&step) {
                    scorer.snapshot(&mut snapshot);
                }
            }
            snapshot.window.qkv
        });
        assert!(!each.is_empty() && each == few);
    }
}

#[test]
fn a_reset_engine_is_as_new() {
    let model = lively_model(SMALL, 0);
    let mut used = cpu_engine(&model);
    stream(&mut used, &frames(SMALL, 14, 1));
    used.report_gap(3);
    used.reset();
    let next = frames(SMALL, 12, 2);
    assert_eq!(stream(&mut used, &next), stream(&mut cpu_engine(&model), &next));
}

#[test]
fn the_state_is_warming_until_the_window_fills() {
    let model = lively_model(Shape { trs: false, ..SMALL }, 0);
    let predictions = stream(&mut cpu_engine(&model), &frames(SMALL, 11, 0));
    let states: Vec<_> = predictions.iter().flatten().map(|prediction| prediction.state).collect();
    assert_eq!(states, [[State::Warming; 9].as_slice(), &[State::Ready; 2]].concat());
}

#[test]
fn a_window_that_is_mostly_lost_is_unsure() {
    let mut engine = cpu_engine(&lively_model(Shape { trs: false, ..SMALL }, 0));
    let state_at = |t_s| engine.push(t_s, &[1.0; SMALL.dim]).unwrap().unwrap().state;
    let states = [0.0, 60.0, 60.25, 60.5, 60.75, 61.0].map(state_at);
    assert_eq!(states[1..], [[State::Unsure; 4].as_slice(), &[State::Ready]].concat());
}

#[test]
fn a_window_that_cannot_be_trusted_is_unsure() {
    let mut snapshot = cpu_engine(&lively_model(SMALL, 0)).snapshot;
    snapshot.window.suppression = [0.99; WINDOW];
    let mut prediction = Prediction::blank();
    let mut decoder = Decoder::new(&lively_model(SMALL, 0));
    decoder.decode(&snapshot, &Logits::new(SMALL), &mut Lead::default(), &mut prediction).unwrap();
    assert_eq!(prediction.state, State::Unsure);
}

#[test]
fn a_refused_frame_leaves_the_stream_as_it_was() {
    let (model, frames) = (lively_model(SMALL, 0), frames(SMALL, 3, 0));
    let mut engine = cpu_engine(&model);
    let message = engine.push(0.0, &[0.0; 5]).unwrap_err().to_string();
    assert!(message.contains("has 5 values, but the model has 12"), "{message}");
    assert!(engine.push(f64::NAN, &frames[0]).is_err());
    assert_eq!(stream(&mut engine, &frames), stream(&mut cpu_engine(&model), &frames));
}

#[test]
fn a_step_on_the_cpu_allocates_nothing() {
    let (model, frames) = (lively_model(SMALL, 0), frames(SMALL, 25, 0));
    let own = every_kernel().into_iter();
    for compute in
        own.flat_map(|compute| [compute.clone(), Compute { precision: Precision::Int8, ..compute }])
    {
        let mut engine = Engine::with(&model, &compute, Default::default()).unwrap();
        let allocations = allocation_counter::measure(|| {
            for (step, frame) in frames.iter().enumerate() {
                assert!(engine.push(0.3 * step as f64, frame).unwrap().is_some());
            }
        });
        assert_eq!(allocations.count_total, 0);
    }
}

#[test]
fn devices_parse_as_the_flag_spells_them() {
    let parsed =
        ["auto", "cpu", "cuda", "cuda:3", "mps"].map(|name| name.parse::<Device>().unwrap());
    assert_eq!(parsed, [Device::Auto, Device::Cpu, Device::Cuda(0), Device::Cuda(3), Device::Mps]);
    assert!("cuda:x".parse::<Device>().is_err());
}
