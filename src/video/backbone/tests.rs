//! Each backbone against its Python original, on cases from `tests/backbones/originals.py`.

use std::fs;
use std::num::NonZeroU16;

use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use super::design::Tensors;
use super::*;
use crate::encoder::{Place, Precision, Target};
use crate::testing::{every_compute, oracle, relative_error};

fn tiny(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/backbones/tiny", name].iter().collect()
}

fn assert_matches_its_original(weights: &Path, computes: Vec<Compute>) {
    let bytes = fs::read(weights.with_extension("case")).unwrap();
    let mut case = Tensors::parse(&bytes).unwrap();
    let dims @ [_, _, height, width] = case.dims("input").unwrap();
    let (pixels, planes) = (height * width, case.take("input", &dims).unwrap());
    let interleave =
        |frame: &[f32]| Vec::from_iter((0..3 * pixels).map(|at| frame[at % 3 * pixels + at / 3]));
    let input = Vec::from_iter(planes.chunks(3 * pixels).flat_map(interleave));
    let dims = SafeTensors::deserialize(&bytes).unwrap().tensor("output").unwrap().shape().to_vec();
    let expected = oracle::widen(&case.take("output", &dims).unwrap());

    let size = FrameSize { width: width as u32, height: height as u32 };
    let parsed = Weights::parse(fs::read(weights).unwrap()).unwrap().0;
    for (compute, precision) in computes
        .iter()
        .flat_map(|it| [Precision::F32, Precision::F16, Precision::Int8].map(|each| (it, each)))
    {
        let compute = Compute { precision, threads: NonZeroU16::new(2), ..compute.clone() };
        let tolerance = match (compute.place(), precision) {
            (Err(_), _) => continue,
            (Ok(Place::OwnKernels | Place::Torch(Target::Cpu)), Precision::F32) => 1e-5,
            (Ok(Place::OwnKernels), Precision::F16) => 4e-3,
            // A cosine of 0.99.
            (_, Precision::Int8) => 0.14,
            // All of its maps are halves, and a GPU's convolutions round to ten bits even in f32.
            _ => 2e-2,
        };
        let (mut network, running) = parsed.network(size, &compute).unwrap();
        let error = relative_error(&network.forward(&input).unwrap(), &expected);
        let report = format!("{} on {running}: error {error:.1e}", weights.display());
        #[allow(clippy::print_stderr)]
        {
            eprintln!("{report}");
        }
        assert!(error < tolerance, "{report}");
    }
}

#[test]
fn narrow_backbones_match_their_originals() {
    let scripted = cfg!(feature = "torch").then_some("torchscript");
    for name in
        ["resnet-basic", "resnet-bottleneck", "dinov2", "bn-inception"].into_iter().chain(scripted)
    {
        assert_matches_its_original(&tiny(&format!("{name}.weights")), every_compute());
    }
}

#[test]
#[ignore = "needs FORELOOK_BACKBONES"]
fn real_backbones_match_their_originals() {
    let folder =
        PathBuf::from(std::env::var_os("FORELOOK_BACKBONES").expect("set FORELOOK_BACKBONES"));
    for name in ["resnet18.a1_in1k", "resnet50.a1_in1k", "dinov2-small", "bn-inception"] {
        assert_matches_its_original(&folder.join(format!("{name}.weights")), every_compute());
    }
}

#[test]
fn any_frame_size_runs_or_is_refused_alike_on_every_back_end() {
    for name in ["resnet-basic", "dinov2", "bn-inception"] {
        let path = tiny(&format!("{name}.weights"));
        for size in ["1x1", "7x9", "8x8", "30x17", "32x32", "40x32", "61x67"] {
            let features = every_compute().into_iter().map(|compute| {
                let backbone = Backbone::load(path.to_str().unwrap(), size.parse().ok(), &compute)
                    .inspect_err(|error| {
                        assert!(error.to_string().contains("--frame-size"), "{error}")
                    })
                    .ok()?;
                let picture =
                    Picture::from_fn(50, 40, |x, y| [5 * x as u8, 6 * y as u8, 99].into());
                Some(backbone.features(&backbone.prepare(&picture).unwrap()).unwrap())
            });
            let features = Vec::from_iter(features);
            assert!(size != "32x32" || features[0].is_some());
            for other in &features[1..] {
                let error =
                    other.as_ref().zip(features[0].as_ref()).map(|(a, b)| relative_error(a, b));
                assert!(
                    other.is_some() == features[0].is_some() && error < Some(2e-2),
                    "{name} {size}"
                );
            }
        }
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_tensor() {
    let [resnet, dinov2] =
        ["resnet-basic.weights", "dinov2.weights"].map(|it| fs::read(tiny(it)).unwrap());
    let file = SafeTensors::deserialize(&resnet).unwrap();
    let [bias, filter] = ["bn1.bias", "conv1.weight"].map(|name| file.tensor(name).unwrap());
    let nans = vec![0xff; bias.data().len()];
    let nans = TensorView::new(bias.dtype(), bias.shape().to_vec(), &nans).unwrap();
    let changed = |whole: &[u8], name: &str, to: Option<&TensorView>| {
        let file = SafeTensors::deserialize(whole).unwrap();
        let kept = file.iter().filter(|(own, _)| *own != name);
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
        let error =
            Backbone::load(path.to_str().unwrap(), None, &Compute::default()).err().unwrap();
        assert!(error.to_string().contains(part), "{error}");
    }
}
