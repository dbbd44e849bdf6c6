use proptest::prelude::*;

use super::*;
use crate::model::{Shape, WINDOW};
use crate::testing::{
    SMALL, any_shape, assert_close, every_compute, gaussian, lively_model, oracle, seeded,
};

/// What happens at one step of a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Frame,
    Unusable(f32),
    /// No frame comes, and only the next one's time shows it.
    Missing,
    ReportedLost,
}

fn any_steps() -> impl Strategy<Value = Vec<Step>> {
    let unusable = prop::sample::select(vec![f32::NAN, f32::INFINITY, -3e38, 1e7]);
    let lost = prop_oneof![
        unusable.prop_map(Step::Unusable),
        Just(Step::Missing),
        Just(Step::ReportedLost)
    ];
    let run = prop_oneof![
        2 => (1..12usize).prop_map(|length| vec![Step::Frame; length]),
        1 => prop::collection::vec(lost, 1..13),
    ];
    prop::collection::vec(run, 1..6).prop_map(|runs| runs.concat())
}

fn frames(shape: Shape, count: usize, seed: u64) -> Vec<Vec<f32>> {
    gaussian(seed, "frames", count * shape.dim).chunks(shape.dim).map(<[f32]>::to_vec).collect()
}

fn cpu_engine(model: &Model) -> Engine {
    Engine::new(model, Device::Cpu).unwrap()
}

fn stream(engine: &mut Engine, frames: &[Vec<f32>]) -> Vec<Option<Prediction>> {
    let push = |(step, frame): (usize, &Vec<f32>)| {
        engine.push(0.25 * step as f64, frame).unwrap().cloned()
    };
    frames.iter().enumerate().map(push).collect()
}

fn assert_is(prediction: &Prediction, expected: &oracle::Answer, model: &Model) {
    let index = |names: &[Arc<str>], name: &str| names.iter().position(|n| **n == *name).unwrap();
    let pair = |Action { verb, noun, .. }: &Action| {
        index(model.verbs(), verb) * model.nouns().len() + index(model.nouns(), noun)
    };
    let said: Vec<f32> = prediction.actions.iter().map(|action| action.p).collect();
    let of_those: Vec<f64> = prediction.actions.iter().map(|a| expected.pairs[pair(a)]).collect();
    let mut best = expected.pairs.clone();
    best.sort_by(|a, b| b.total_cmp(a));
    best.truncate(5);
    assert_close(&said, &of_those, 1e-4);
    assert_close(&said, &best, 1e-4);
    assert_close(&prediction.reliability, &expected.reliability, 1e-5);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn streaming_equals_batch_with_any_padding(shape in any_shape(), steps in any_steps(), seed: u64) {
        let (model, frames) = (lively_model(shape, seed), frames(shape, steps.len(), seed));
        for compute in every_compute() {
            let mut engine = Engine::with(&model, &compute).unwrap();
            for (now, (step, frame)) in steps.iter().zip(&frames).enumerate() {
                let mut frame = frame.clone();
                match *step {
                    Step::Frame => {}
                    Step::Unusable(value) => frame[now % shape.dim] = value,
                    Step::Missing => continue,
                    Step::ReportedLost => {
                        engine.report_gap(1);
                        continue;
                    }
                }
                let clip: [Option<&[f32]>; WINDOW] = std::array::from_fn(|position| {
                    let then = (now + 1 + position).checked_sub(WINDOW)?;
                    (steps[then] == Step::Frame).then_some(&frames[then][..])
                });
                let prediction = engine.push(0.25 * now as f64, &frame).unwrap();
                prop_assert_eq!(prediction.is_some(), clip.iter().any(Option::is_some));
                if let Some(prediction) = prediction {
                    prop_assert_eq!(prediction.padded, clip.map(|frame| frame.is_none()));
                    assert_is(prediction, &oracle::predict(&model, &clip), &model);
                }
            }
        }
    }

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
        let [each, few] = [&Vec::from_iter(0..30)[..], &[2, 5, 6, 25, 29]].map(|taken| {
            let Engine { mut scorer, mut snapshot, .. } =
                Engine::with_options(&model, options).unwrap();
            for (step, frame) in frames.iter().enumerate() {
                scorer.push(0.25 * step as f64, frame).unwrap();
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
    let own = every_compute().into_iter().filter(|compute| compute.kernel.is_some());
    for compute in own.flat_map(|it| [it.clone(), Compute { precision: Precision::Int8, ..it }]) {
        let mut engine = Engine::with(&model, &compute).unwrap();
        let allocations = allocation_counter::measure(|| {
            for (step, frame) in frames.iter().enumerate() {
                assert!(engine.push(0.3 * step as f64, frame).unwrap().is_some());
            }
        });
        assert_eq!(allocations.count_total, 0);
    }
}
