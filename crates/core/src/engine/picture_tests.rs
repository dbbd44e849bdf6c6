//! These tests give the engine pictures, as a program that embeds it would. They also check that
//! each failure has a kind to match.

use super::*;
use crate::model::{Extractor, Shape};
use crate::picture::FrameSize;
use crate::testing::{SMALL, lively_model, repository_file};

const FPS: f64 = 30.0;
const SIZE: FrameSize = FrameSize { width: 16, height: 10 };

fn model_of(backbone: &Backbone) -> Model {
    let mut model = lively_model(Shape { dim: backbone.dim, ..SMALL }, 0);
    model.metadata.extractor = Some(backbone.extractor.clone());
    model
}

fn thumbnail() -> Backbone {
    Backbone::thumbnail("2x2".parse().ok()).unwrap()
}

fn bytes(frame: usize) -> Vec<u8> {
    (0..3 * (SIZE.width * SIZE.height) as usize)
        .map(|at| ((at + frame).pow(2) % 251) as u8)
        .collect()
}

fn pixels(bytes: &[u8]) -> Pixels<'_> {
    Pixels::rgb(bytes, SIZE.width, SIZE.height, 3 * SIZE.width as usize).unwrap()
}

fn stream(engine: &mut Engine, frames: usize) -> Vec<Prediction> {
    let push =
        |frame| engine.push_picture(frame as f64 / FPS, &pixels(&bytes(frame))).unwrap().cloned();
    (0..frames).filter_map(push).collect()
}

#[test]
fn each_step_predicts_from_the_last_picture_at_or_before_it() {
    let model = model_of(&thumbnail());
    let said = stream(&mut Engine::for_pictures(&model, None, Options::default()).unwrap(), 91);

    let mut of_features = Engine::new(&model, Device::Cpu).unwrap();
    let expected = (0..=12).map(|step| {
        let t_s = step as f64 * model.step_s();
        let mut alone = Featurizer::new(Arc::new(thumbnail()), model.step_s());
        let frame = alone.push(0.0, &pixels(&bytes((t_s * FPS) as usize))).unwrap().unwrap();
        of_features.push(t_s, &frame.features).unwrap().unwrap().clone()
    });
    assert_eq!(said, expected.collect::<Vec<_>>());
}

#[test]
fn after_a_reset_or_a_refused_time_pictures_give_what_a_new_engine_does() {
    let model = model_of(&thumbnail());
    let new = || Engine::for_pictures(&model, None, Options::default()).unwrap();
    let mut used = new();
    stream(&mut used, 50);
    used.reset();
    let refusal = used.push_picture(f64::NAN, &pixels(&bytes(0))).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::InvalidTime);
    assert_eq!(stream(&mut used, 100), stream(&mut new(), 100));
}

#[test]
fn each_failure_has_a_kind_to_match_and_names_no_flag() {
    let [resnet, dinov2] = ["resnet-basic", "dinov2"]
        .map(|name| repository_file(&format!("tests/backbones/tiny/{name}.weights")));
    let own = Backbone::load(
        resnet.to_str().unwrap(),
        crate::features::Variant { size: "32x32".parse().ok(), ..Default::default() },
        &Compute::default(),
        never_fetch,
    )
    .unwrap();
    let (model, of_features) = (model_of(&own), lively_model(SMALL, 0));
    let mut moved = model_of(&own);
    moved.metadata.extractor =
        Some(Extractor { path: Some("gone".into()), ..own.extractor.clone() });
    let pictures = |model, weights: Option<&Path>| {
        Engine::for_pictures(model, weights, Options::default()).map(drop)
    };
    assert!(pictures(&model, None).is_ok() && pictures(&moved, Some(&resnet)).is_ok());

    let mut engine = Engine::new(&of_features, Device::Cpu).unwrap();
    let int8_on_a_gpu =
        Options { device: Device::Cuda(0), precision: Precision::Int8, ..Options::default() };
    for (result, kind) in [
        (Model::load("gone").map(drop), ErrorKind::Io(std::io::ErrorKind::NotFound)),
        (Model::load(&resnet).map(drop), ErrorKind::InvalidFile),
        (Engine::new(&model, Device::Cuda(0)).map(drop), ErrorKind::DeviceUnavailable),
        (Engine::with_options(&model, int8_on_a_gpu).map(drop), ErrorKind::InvalidOption),
        ("tpu".parse::<Device>().map(drop), ErrorKind::InvalidOption),
        (engine.push(0.0, &[0.0; 5]).map(drop), ErrorKind::FeatureWidth { expected: 12, found: 5 }),
        (engine.push_picture(0.0, &pixels(&bytes(0))).map(drop), ErrorKind::NoBackbone),
        (pictures(&of_features, None), ErrorKind::NoBackbone),
        (pictures(&moved, None), ErrorKind::BackboneMissing),
        (pictures(&model, Some("gone".as_ref())), ErrorKind::BackboneMissing),
        (never_fetch("some/backbone").map(drop), ErrorKind::BackboneMissing),
        (pictures(&model, Some(&dinov2)), ErrorKind::WrongExtractor),
        (pictures(&model, Some(&repository_file("README.md"))), ErrorKind::InvalidFile),
    ] {
        let error = result.unwrap_err();
        assert!(error.kind() == kind && !error.to_string().contains("--"), "{error:?}");
    }
}
