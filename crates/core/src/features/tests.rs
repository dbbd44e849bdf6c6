//! These tests load backbones from damaged files. They also check that a batch gives the same
//! features as its pictures do alone.

use std::fs;

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use super::*;
use crate::compute::Compute;
use crate::testing::backbones::tiny;

#[test]
fn a_batch_gives_the_frames_that_its_pictures_give_alone() {
    let backbone = Arc::new(Backbone::thumbnail("2x1".parse().ok()).unwrap());
    let mut featurizer = Featurizer::new(backbone.clone(), 0.5);
    let batch = [(0.0, 10), (0.5, 90), (2.0, 250)].map(|(t_s, red)| {
        let step = featurizer.place(t_s).step.unwrap();
        featurizer.prepare(step, &Pixels::rgb(&[red, 0, 0, 0, 0, 0], 2, 1, 6).unwrap()).unwrap()
    });
    let alone =
        batch.each_ref().map(|prepared| backbone.extract_one(prepared, Threads::All).unwrap());
    assert_eq!(backbone.extract(&batch, Threads::All).unwrap(), alone);
    assert_eq!(batch.map(|prepared| prepared.step().index), [0, 1, 4]);
    assert!(alone[2].t_s == 2.0 && alone[2].features != alone[1].features);
}

#[test]
fn streams_on_one_thread_each_get_the_features_of_all_threads() {
    let compute = Compute { threads: std::num::NonZeroU16::new(2), ..Compute::default() };
    let (path, size) = (tiny("mobilenet.weights"), "64x48".parse().ok());
    let variant = Variant { size, ..Variant::default() };
    let backbone = Backbone::load(path.to_str().unwrap(), variant, &compute, never_fetch).unwrap();
    assert_eq!([1, 2].map(|streams| backbone.threads_for(streams)), [Threads::All, Threads::One]);
    let step = Sampler::new(1.0).place(0.0).step.unwrap();
    let stream = |red: u8| {
        let bytes = [red, 0, 0, 0, 99, 0];
        let picture = backbone.prepare(step, &Pixels::rgb(&bytes, 2, 1, 6).unwrap()).unwrap();
        let expected = backbone.extract_one(&picture, Threads::All).unwrap();
        (0..20).all(|_| backbone.extract_one(&picture, Threads::One).unwrap() == expected)
    };
    std::thread::scope(|scope| {
        let streams = [0, 60, 120, 180, 240].map(|red| scope.spawn(move || stream(red)));
        assert!(streams.into_iter().all(|stream| stream.join().unwrap()));
    });
}

#[test]
fn a_read_out_that_a_backbone_cannot_give_is_refused() {
    for (choice, blocks, part) in [
        (tiny("dinov2-deep.weights"), 3, "it has 2 blocks, not 3"),
        (tiny("mobilenet.weights"), 1, "only DINOv2 can stop early"),
        (THUMBNAIL.into(), 1, "the thumbnail has no blocks"),
    ] {
        let readout =
            crate::backbones::Readout { blocks: std::num::NonZeroU8::new(blocks), grid: None };
        let variant = Variant { size: None, readout };
        let loaded =
            Backbone::load(choice.to_str().unwrap(), variant, &Compute::default(), never_fetch);
        assert!(loaded.map(drop).unwrap_err().to_string().contains(part), "{part}");
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_tensor() {
    let [resnet, dinov2] =
        ["resnet-basic.weights", "dinov2.weights"].map(|name| fs::read(tiny(name)).unwrap());
    let file = SafeTensors::deserialize(&resnet).unwrap();
    let [bias, filter] = ["bn1.bias", "conv1.weight"].map(|name| file.tensor(name).unwrap());
    let nans = vec![0xff; bias.data().len()];
    let nans = TensorView::new(bias.dtype(), bias.shape().to_vec(), &nans).unwrap();
    let changed = |whole: &[u8], name: &str, to: Option<&TensorView>| {
        let file = SafeTensors::deserialize(whole).unwrap();
        let kept = file.iter().filter(|(stored, _)| *stored != name);
        safetensors::serialize(kept.chain(to.map(|to| (name, to.clone()))), None).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("weights");
    for (bytes, part) in [
        (changed(&resnet, "layer2.1.bn2.weight", None), "`layer2.1.bn2.weight` is missing"),
        (changed(&resnet, "layer2.1.conv1.weight", None), "`layer2.1.bn1.bias` is no part"),
        (
            changed(&resnet, "layer1.0.se.fc1.bias", Some(&bias)),
            "`layer1.0.se.fc1.bias` is no part",
        ),
        (changed(&resnet, "bn1.bias", Some(&nans)), "`bn1.bias` holds NaN"),
        (
            changed(&resnet, "layer1.0.conv2.weight", Some(&filter)),
            "is [64, 3, 7, 7], not [64, 4, 7, 7]",
        ),
        (changed(&resnet, "conv1.weight", Some(&bias)), "`conv1.weight` has the shape [64]"),
        (
            changed(&dinov2, "layernorm.weight", Some(&bias)),
            "`layernorm.weight` is [64], not [128]",
        ),
        (resnet[..resnet.len() - 1].to_vec(), "cut short in tensor"),
        (b"PK\x03\x04 a checkpoint".to_vec(), "TorchScript"),
    ] {
        fs::write(&path, bytes).unwrap();
        let error = Backbone::load(
            path.to_str().unwrap(),
            Variant::default(),
            &Compute::default(),
            never_fetch,
        )
        .err()
        .unwrap();
        assert!(error.to_string().contains(part), "{error}");
    }
}
