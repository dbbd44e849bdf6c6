//! These checks hold an engine on any back end to what the method defines, through gaps and lost
//! frames. The expected values are worked out afresh in f64.

use std::sync::Arc;

use forelook_kernels::Affine;
use proptest::prelude::*;

use super::{any_shape, assert_close, gaussian, lively_model, oracle, seeded};
use crate::compute::Compute;
use crate::model::{Memory, Shape};
use crate::{Action, Engine, Model, Prediction, WINDOW};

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

pub fn frames(shape: Shape, count: usize, seed: u64) -> Vec<Vec<f32>> {
    gaussian(seed, "frames", count * shape.dim).chunks(shape.dim).map(<[f32]>::to_vec).collect()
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

const HALF_LIVES_S: [f64; 3] = [0.5, 2.0, 30.0];

pub fn remembering(shape: Shape, seed: u64) -> Model {
    let memory = Memory::untrained(shape, shape.dim.min(5), HALF_LIVES_S.into());
    Model { memory: Some(memory), ..lively_model(shape, seed) }
}

pub fn frame(step: usize, dim: usize) -> Vec<f32> {
    gaussian(step as u64, "frame", dim)
}

/// The last prediction for `frames`, each with its step.
pub fn last(
    engine: &mut Engine,
    frames: impl IntoIterator<Item = (usize, Vec<f32>)>,
) -> Prediction {
    let push = |(step, frame): (usize, Vec<f32>)| {
        engine.push(0.25 * step as f64, &frame).unwrap().cloned()
    };
    frames.into_iter().filter_map(push).last().unwrap()
}

pub fn chances(prediction: &Prediction) -> Vec<f32> {
    prediction.actions.iter().map(|action| action.p).collect()
}

/// The read-out, from the definition: a sum over every past frame, each with its age and weight.
fn recalled(memory: &Memory, past: &[(f64, f64, Vec<f32>)]) -> Vec<f64> {
    let apply = |layer: &Affine<Vec<f32>>, x: &[f64]| -> Vec<f64> {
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
            let components = apply(
                &memory.projection,
                &frame.iter().map(|value| f64::from(*value)).collect::<Vec<_>>(),
            );
            sum.iter_mut().zip(components).for_each(|(sum, value)| *sum += weight * value);
            total += weight;
        }
        sum.into_iter().map(|value| value / total).collect::<Vec<_>>()
    };
    let means = HALF_LIVES_S.map(mean);
    let band = |at: usize| {
        let slower = |component: usize| means.get(at + 1).map_or(0.0, |next| next[component]);
        let band = means[at]
            .iter()
            .enumerate()
            .map(|(component, value)| value - slower(component))
            .collect::<Vec<_>>();
        let length = (band.iter().map(|value| value * value).sum::<f64>() + 0.0025).sqrt();
        band.into_iter().map(move |value| value / length)
    };
    apply(&memory.readout, &(0..means.len()).flat_map(band).collect::<Vec<_>>())
}

pub fn streaming_equals_batch_with_any_padding(computes: &[Compute]) {
    proptest!(seeded(64), |(shape in any_shape(), steps in any_steps(), seed in any::<u64>())| {
        let (model, frames) = (lively_model(shape, seed), frames(shape, steps.len(), seed));
        for compute in computes {
            let mut engine = Engine::with(&model, compute, Default::default()).unwrap();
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
    });
}

pub fn a_stream_with_gaps_equals_the_definition_on_every_encoder(computes: &[Compute]) {
    proptest!(seeded(32), |(shape in any_shape(), gaps in prop::collection::vec(prop_oneof![6 => Just(1usize), 1 => 2..40usize], 1..60), seed in any::<u64>())| {
        let model = remembering(shape, seed);
        let steps = gaps.iter().scan(0, |step, gap| Some(std::mem::replace(step, *step + gap))).collect::<Vec<_>>();
        let (now, frames) = (steps[steps.len() - 1], steps.iter().map(|&step| (step, frame(step, shape.dim))));
        let frames = frames.collect::<Vec<_>>();
        let weigh = |(step, frame): &(usize, Vec<f32>)| {
            let alone = std::array::from_fn(|at| (at == WINDOW - 1).then_some(&frame[..]));
            (0.25 * (now - step) as f64, oracle::predict(&model, &alone).reliability[WINDOW - 1], frame.clone())
        };
        let memory = model.memory.as_ref().unwrap();
        let recalled = recalled(memory, &frames.iter().map(weigh).collect::<Vec<_>>());
        let window = std::array::from_fn(|at| frames.iter().find(|(step, _)| step + WINDOW - 1 == now + at).map(|(_, frame)| &frame[..]));
        let weight = |(pair, p): (usize, &f64)| {
            let action = memory.facts.actions.iter().position(|&(verb, noun)| verb * shape.nouns + noun == pair);
            p.sqrt() * action.map_or(-1.0, |action| 0.3 * (recalled[action] / 0.15).asinh()).exp()
        };
        let mut expected = oracle::predict(&model, &window).pairs.iter().enumerate().map(weight).collect::<Vec<_>>();
        let total: f64 = expected.iter().sum();
        expected.sort_by(|a, b| b.total_cmp(a));
        let expected = expected.iter().take(5).map(|weight| weight / total).collect::<Vec<_>>();
        for compute in computes {
            let said = last(&mut Engine::with(&model, compute, Default::default()).unwrap(), frames.clone());
            assert_close(&chances(&said), &expected, 2e-4);
        }
    });
}
