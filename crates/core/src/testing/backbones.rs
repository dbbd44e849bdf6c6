//! These checks compare each backbone with its Python original. The cases come from
//! `tests/backbones/originals.py`.

use std::fs;
use std::num::{NonZeroU8, NonZeroU16};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use safetensors::SafeTensors;

use super::{oracle, relative_error, repository_file};
use crate::backbones::design::Tensors;
use crate::backbones::{BackboneWeights, Readout};
use crate::compute::{Compute, Runtime, Target};
use crate::error::Setting;
use crate::features::{Backbone, Featurizer, Variant, never_fetch};
use crate::picture::{FrameSize, Preprocessing};
use crate::{Pixels, Precision};

pub fn tiny(name: &str) -> PathBuf {
    repository_file("tests/backbones/tiny").join(name)
}

pub fn assert_matches_its_original(weights: &Path, computes: &[Compute]) {
    assert_gives(weights, ("output", Readout::default()), computes);
}

/// `output` names what the original gave with this read-out.
fn assert_gives(weights: &Path, (output, readout): (&str, Readout), computes: &[Compute]) {
    let bytes = fs::read(weights.with_extension("case")).unwrap();
    let mut case = Tensors::parse(&bytes).unwrap();
    let dims @ [_, _, height, width] = case.dims("input").unwrap();
    let (pixels, planes) = (height * width, case.take("input", &dims).unwrap());
    let interleave = |frame: &[f32]| {
        (0..3 * pixels).map(|at| frame[at % 3 * pixels + at / 3]).collect::<Vec<_>>()
    };
    let input = planes.chunks(3 * pixels).flat_map(interleave).collect::<Vec<_>>();
    let dims = SafeTensors::deserialize(&bytes).unwrap().tensor(output).unwrap().shape().to_vec();
    let expected = oracle::widen(&case.take(output, &dims).unwrap());

    let size = FrameSize { width: width as u32, height: height as u32 };
    let (mut parsed, usual) = BackboneWeights::parse(fs::read(weights).unwrap()).unwrap();
    let steps = Preprocessing { size, readout, ..usual };
    parsed.fit_to(readout).unwrap();
    for (compute, precision) in
        computes.iter().flat_map(|compute| Precision::ALL.map(|precision| (compute, precision)))
    {
        let compute = Compute { precision, threads: NonZeroU16::new(2), ..compute.clone() };
        let tolerance = match (compute.runtime(), precision) {
            (Err(_), _) => continue,
            (Ok(Runtime::OwnKernels | Runtime::Accelerator(Target::Cpu)), Precision::F32) => 1e-5,
            (Ok(Runtime::OwnKernels), Precision::F16) => 4e-3,
            // This is a cosine of 0.99.
            (_, Precision::Int8) => 0.14,
            // All of its maps are halves, and a GPU's convolutions round to ten bits even in f32.
            _ => 2e-2,
        };
        let (mut network, running) = compute.backbone(&parsed, &steps).unwrap();
        let error = relative_error(&network.forward(&input).unwrap(), &expected);
        let report = format!("{} on {running}: error {error:.1e}", weights.display());
        #[allow(clippy::print_stderr)]
        {
            eprintln!("{report}");
        }
        assert!(error < tolerance, "{report}");
        if let Some(mut copy) = network.on_one_thread() {
            assert_eq!(copy.forward(&input).unwrap(), network.forward(&input).unwrap());
        }
    }
}

pub fn narrow_backbones_match_their_originals(computes: &[Compute]) {
    for name in ["resnet-basic", "resnet-bottleneck", "dinov2", "bn-inception", "mobilenet"] {
        assert_matches_its_original(&tiny(&format!("{name}.weights")), computes);
    }
    let grid = "3x2".parse().ok();
    assert_gives(&tiny("mobilenet.weights"), ("pooled", Readout { blocks: None, grid }), computes);
    let readout = Readout { blocks: NonZeroU8::new(1), grid };
    assert_gives(&tiny("dinov2-deep.weights"), ("pooled", readout), computes);
}

pub fn real_backbones_match_their_originals(computes: &[Compute]) {
    let folder =
        PathBuf::from(std::env::var_os("FORELOOK_BACKBONES").expect("set FORELOOK_BACKBONES"));
    for name in [
        "resnet18.a1_in1k",
        "resnet50.a1_in1k",
        "dinov2-small",
        "bn-inception",
        "mobilenetv4_conv_small.e2400_r224_in1k",
    ] {
        assert_matches_its_original(&folder.join(format!("{name}.weights")), computes);
    }
}

pub fn any_frame_size_runs_or_is_refused_alike_on_every_back_end(computes: &[Compute]) {
    for name in ["resnet-basic", "dinov2", "bn-inception", "mobilenet"] {
        let path = tiny(&format!("{name}.weights"));
        for size in ["1x1", "7x9", "8x8", "30x17", "32x32", "40x32", "61x67"] {
            let variant = Variant { size: size.parse().ok(), ..Variant::default() };
            let features = computes.iter().map(|compute| {
                let backbone =
                    Backbone::load(path.to_str().unwrap(), variant, compute, never_fetch)
                        .inspect_err(|error| {
                            assert_eq!(error.setting(), Some(Setting::FrameSize), "{error}")
                        })
                        .ok()?;
                let bytes: Vec<u8> =
                    (0..40).flat_map(|y| (0..50).flat_map(move |x| [5 * x, 6 * y, 99])).collect();
                let pixels = Pixels::rgb(&bytes, 50, 40, 150).unwrap();
                Some(
                    Featurizer::new(Arc::new(backbone), 1.0)
                        .push(0.0, &pixels)
                        .unwrap()
                        .unwrap()
                        .features,
                )
            });
            let features = features.collect::<Vec<_>>();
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
