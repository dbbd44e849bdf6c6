//! Each backbone against its Python original, on cases from `tests/backbones/originals.py`.

use std::fs;
use std::path::PathBuf;

use super::*;
use crate::encoder::{Device, torch};

fn tiny(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/backbones/tiny", name].iter().collect()
}

fn cosine(a: &[f32], b: &[f32]) -> f64 {
    let dot = |a: &[f32], b: &[f32]| {
        a.iter().zip(b).map(|(a, b)| f64::from(*a) * f64::from(*b)).sum::<f64>()
    };
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn assert_matches_its_original(weights: &Path) {
    let bytes = fs::read(weights.with_extension("case")).unwrap();
    let mut case = Tensors::parse(&bytes, tch::Device::Cpu).unwrap();
    let (input, output) = (case.take("input").unwrap(), case.take("output").unwrap());
    let (_, _, height, width) = input.size4().unwrap();
    let size = FrameSize { width: width as u32, height: height as u32 };
    let (input, expected) =
        (to_values(&input.permute([0, 2, 3, 1])).unwrap(), to_values(&output).unwrap());

    for target in [Target::Cpu, torch::find(Device::Auto).unwrap()] {
        let actual = load(weights, target, 1).unwrap().network.forward(&input, size).unwrap();
        assert_eq!(actual.len(), expected.len());
        let largest = expected.iter().fold(0f32, |most, value| most.max(value.abs()));
        let error = actual.iter().zip(&expected).fold(0f32, |most, (a, b)| most.max((a - b).abs()))
            / largest;
        let cosine = cosine(&actual, &expected);
        let report = format!(
            "{} on {target}: 1 - cosine {:.1e}, error {error:.1e}",
            weights.display(),
            1.0 - cosine
        );
        #[allow(clippy::print_stderr)]
        {
            eprintln!("{report}");
        }
        // A GPU's convolutions round to ten bits.
        let tolerance = if target == Target::Cpu { 1e-4 } else { 2e-2 };
        assert!(cosine > 0.9999 && error < tolerance, "{report}");
    }
}

#[test]
fn narrow_backbones_match_their_originals() {
    for name in ["resnet-basic", "resnet-bottleneck", "dinov2", "bn-inception", "torchscript"] {
        assert_matches_its_original(&tiny(&format!("{name}.weights")));
    }
}

#[test]
#[ignore = "needs FORELOOK_BACKBONES"]
fn real_backbones_match_their_originals() {
    let folder =
        PathBuf::from(std::env::var_os("FORELOOK_BACKBONES").expect("set FORELOOK_BACKBONES"));
    for name in ["resnet18.a1_in1k", "resnet50.a1_in1k", "dinov2-small", "bn-inception"] {
        assert_matches_its_original(&folder.join(format!("{name}.weights")));
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_tensor() {
    let whole = fs::read(tiny("resnet-basic.weights")).unwrap();
    let file = safetensors::SafeTensors::deserialize(&whole).unwrap();
    let bias = file.tensor("bn1.bias").unwrap();
    let nans = vec![0xff; bias.data().len()];
    let nans =
        safetensors::tensor::TensorView::new(bias.dtype(), bias.shape().to_vec(), &nans).unwrap();
    let changed = |name: &str, to| {
        let kept = file.iter().filter(|(own, _)| *own != name);
        safetensors::serialize(kept.chain(Option::map(to, |to| (name, to))), None).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    for (bytes, part) in [
        (changed("layer2.1.bn2.weight", None), "`layer2.1.bn2.weight` is missing"),
        (changed("layer2.1.conv1.weight", None), "`layer2.1.bn1.bias` is no part"),
        (changed("layer1.0.se.fc1.bias", Some(bias.clone())), "`layer1.0.se.fc1.bias` is no part"),
        (changed("bn1.bias", Some(nans)), "`bn1.bias` holds NaN"),
        (whole[..whole.len() - 1].to_vec(), "not a whole safetensors file"),
        (b"PK\x03\x04 a checkpoint".to_vec(), "convert_tsn.py"),
    ] {
        fs::write(folder.path().join("weights"), bytes).unwrap();
        let error = load(&folder.path().join("weights"), Target::Cpu, 1).err().unwrap().to_string();
        assert!(error.contains(part), "{error}");
    }
}
