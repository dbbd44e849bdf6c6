//! These are the cases that `benches/criterion.rs` times. Each runs one kernel or one stage of the
//! engine, on random values.

use std::hint::black_box;
use std::num::NonZeroU16;
use std::sync::Arc;

use forelook_core::camera::Inspector;
use forelook_core::compute::{Backend, Compute};
use forelook_core::encoder::Logits;
use forelook_core::engine::{Decoder, Embedder, Lead, Scorer};
use forelook_core::features::{Backbone, Featurizer};
use forelook_core::random::gaussian;
use forelook_core::{Device, Precision, Prediction, WINDOW};
use forelook_kernels::{
    Affine, Epilogue, Extent, Filter, PackedFilter, Packer, Processor, Sequences, Workspace,
    kernels,
};

use super::feeds::RandomRows;
use crate::picture::{Picture, pixels};
use crate::recipe::Recipe;
use crate::{Error, Result};

const PRECISIONS: [Precision; 3] = [Precision::F32, Precision::F16, Precision::Int8];

/// One thing to time, on one thread.
pub struct Case {
    /// The case's name, whose parts are joined by slashes.
    pub name: String,
    /// The work in one run. It is absent where the case is not mostly a matrix product.
    pub multiply_adds: Option<u64>,
    /// Runs the case once.
    pub run: Box<dyn FnMut() -> Result<()>>,
}

/// Builds every case, ready to run.
pub fn cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for kernel in kernels() {
        let processor = Processor::new(kernel, 1)?;
        cases.extend([attention(&processor, 10, 512), attention(&processor, 145, 384)]);
        for precision in PRECISIONS {
            // The sizes are those of a window, a frame of DINOv2's tokens, and the middle of a
            // ResNet.
            for (height, width, channels, outputs, side) in
                [(1, 10, 512, 1024, 1), (1, 145, 384, 1536, 1), (28, 28, 128, 128, 3)]
            {
                cases.push(product(
                    &processor,
                    precision,
                    Extent { height, width, channels },
                    outputs,
                    side,
                )?);
            }
        }
    }
    for recipe in ["paper", "stream"] {
        for precision in PRECISIONS {
            cases.extend(stages(recipe, precision)?);
        }
    }
    let backbone = Arc::new(Backbone::thumbnail("224x126".parse().ok())?);
    let mut featurizer = Featurizer::new(backbone.clone(), 0.25);
    let step =
        featurizer.place(0.0).step.ok_or_else(|| Error::bug("the first frame is no step"))?;
    let draw = |width, height| Picture::from_fn(width, height, |x, y| [x as u8, y as u8, 0].into());
    for (width, height) in [(720, 405), (1280, 720), (1920, 1080)] {
        let (picture, mut inspector, mut t_s) = (draw(width, height), Inspector::default(), 0.0);
        cases.push(case(format!("stage/checks/{width}x{height}"), None, move || {
            t_s += 0.25;
            inspector.inspect(t_s, &pixels(&picture)?).map(|evidence| _ = black_box(evidence))
        }));
    }
    let picture = draw(1280, 720);
    cases.push(case("stage/scale/1280x720".to_owned(), None, move || {
        backbone.prepare(step, &pixels(&picture)?).map(drop)
    }));
    Ok(cases)
}

fn case(
    name: String,
    multiply_adds: Option<usize>,
    run: impl FnMut() -> Result<()> + 'static,
) -> Case {
    Case { name, multiply_adds: multiply_adds.map(|count| count as u64), run: Box::new(run) }
}

/// Builds the case of a linear layer if `side` is 1, and otherwise of a convolution.
fn product(
    processor: &Processor,
    precision: Precision,
    extent: Extent,
    outputs: usize,
    side: usize,
) -> Result<Case> {
    let weights = outputs * side * side * extent.channels;
    let layer = Affine { weight: gaussian(0, "weights", weights), bias: vec![0.0; outputs] };
    let (filter, mut packer) = (
        Filter { layer, side, stride: 1, padding: side / 2, is_depthwise: false },
        Packer::default(),
    );
    let linear = packer.add(filter.layer.borrowed(), precision);
    let convolution = (side > 1).then(|| PackedFilter::new(&filter, precision, &mut packer));
    let (arena, processor, mut workspace) =
        (packer.finish()?, processor.clone(), Workspace::default());
    let (x, mut y) = (gaussian(0, "x", extent.values()), vec![0.0; extent.pixels() * outputs]);
    let kind = if side > 1 { "convolution" } else { "linear" };
    let name = format!(
        "{kind}/{}x{}x{outputs}/{}/{precision}",
        extent.pixels(),
        extent.channels,
        processor.kernel().name()
    );
    Ok(case(name, Some(extent.pixels() * weights), move || {
        match &convolution {
            Some(filter) => processor.convolve(
                (&arena, filter),
                (&x, extent),
                Epilogue::Relu,
                &mut y,
                &mut workspace,
            ),
            None => processor.linear(
                arena.panels(linear),
                None,
                &x,
                Epilogue::Gelu,
                &mut y,
                &mut workspace,
            ),
        }
        Ok(_ = black_box(&y))
    }))
}

fn attention(processor: &Processor, tokens: usize, width: usize) -> Case {
    let sequences =
        Sequences { count: 1, tokens, queries: tokens, width, heads: width / 64, key_bias: None };
    let (qkv, mut mixed) = (gaussian(0, "qkv", 3 * tokens * width), vec![0.0; tokens * width]);
    let (processor, mut workspace) = (processor.clone(), Workspace::default());
    let name = format!("attention/{tokens}x{width}/{}", processor.kernel().name());
    case(name, Some(2 * tokens * tokens * width), move || {
        processor.attend(sequences, &qkv, &mut mixed, &mut workspace);
        Ok(_ = black_box(&mixed))
    })
}

fn stages(recipe: &str, precision: Precision) -> Result<Vec<Case>> {
    let model = Recipe::load(recipe, &[])?.untrained(1024, 19, 51);
    let compute = Compute {
        device: Device::Cpu,
        precision,
        threads: Some(NonZeroU16::MIN),
        ..Compute::default()
    };
    let embedder = Embedder::new(&model, &Backend::new(&model.weights, &compute)?)?;
    let (mut scorer, rows, mut steps) =
        (Scorer::new(Arc::new(embedder), &model, Default::default()), RandomRows::new(&model), 0);
    let mut snapshot = scorer.blank_snapshot();
    let mut score = move |snapshot: &mut _| {
        steps += 1;
        let frame = rows.frame(steps);
        scorer.push(frame.t_s, &frame.features, None).map(|_| scorer.snapshot(snapshot))
    };
    (0..WINDOW).try_for_each(|_| score(&mut snapshot))?;

    let (name, mut cases) =
        (|stage: &str| format!("stage/{stage}/{recipe}/{precision}"), Vec::new());
    for batch in [1, 8] {
        let (mut backend, window) =
            (Backend::new(&model.weights, &compute)?, snapshot.window.clone());
        let mut logits = vec![Logits::new(model.shape()); batch];
        let encode = move || backend.encoder.encode(&vec![&window; batch], &mut logits);
        cases.push(case(name(&format!("encoder-of-{batch}")), None, encode));
    }
    if precision == Precision::F32 {
        let (mut decoder, snapshot, logits) =
            (Decoder::new(&model), snapshot.clone(), Logits::new(model.shape()));
        let (mut lead, mut prediction) = (Lead::of(&model), Prediction::blank());
        cases.push(case(name("decoder"), None, move || {
            decoder.decode(&snapshot, &logits, &mut lead, &mut prediction)
        }));
    }
    cases.push(case(name("scorer"), None, move || score(&mut snapshot)));
    Ok(cases)
}
